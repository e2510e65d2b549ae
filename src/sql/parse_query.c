/* SELECT and VALUES. */
#include "sql/syntax.h"

#define ELSEWHERE(what)                                                                            \
    what " are not supported: a query reads one table. Use DuckDB, Polars or Spark, which take "   \
         "Lochan's Arrow streams"

static const lch_refusal joins[] = {
    {",", ELSEWHERE("joins")},     {"JOIN", ELSEWHERE("joins")},    {"INNER", ELSEWHERE("joins")},
    {"LEFT", ELSEWHERE("joins")},  {"RIGHT", ELSEWHERE("joins")},   {"FULL", ELSEWHERE("joins")},
    {"CROSS", ELSEWHERE("joins")}, {"NATURAL", ELSEWHERE("joins")}, {"SEMI", ELSEWHERE("joins")},
    {"ANTI", ELSEWHERE("joins")},  {"LATERAL", ELSEWHERE("joins")},
};

static const lch_refusal subqueries[] = {
    {"SELECT", ELSEWHERE("subqueries")},
    {"WITH", ELSEWHERE("subqueries (WITH)")},
};

static const lch_refusal endings[] = {
    {"WINDOW", ELSEWHERE("windows")},
    {"QUALIFY", ELSEWHERE("windows")},
    {"UNION", ELSEWHERE("subqueries joined by UNION")},
    {"INTERSECT", ELSEWHERE("subqueries joined by INTERSECT")},
    {"EXCEPT", ELSEWHERE("subqueries joined by EXCEPT")},
};

static const lch_refusal groupings[] = {
    {"ROLLUP (", ELSEWHERE("ROLLUP and CUBE")},    {"CUBE (", ELSEWHERE("ROLLUP and CUBE")},
    {"WITH ROLLUP", ELSEWHERE("ROLLUP and CUBE")}, {"WITH CUBE", ELSEWHERE("ROLLUP and CUBE")},
    {"GROUPING SETS", ELSEWHERE("GROUPING SETS")},
};

static const struct {
    const char *opening;
    int kind;
} table_functions[] = {
    {"read_csv (", LCH_FROM_CSV},
    {"table_changes (", LCH_FROM_CHANGES},
    {"hudi_query (", LCH_FROM_HUDI_QUERY},
    {"hudi_table_changes (", LCH_FROM_HUDI_CHANGES},
};

static lochan_status parse_row(lch_parser *parser, lch_sql_values *out, lochan_error *err) {
    bool enclosed = lch_accept(parser, "(");
    do {
        const lch_expr *cell;
        LCH_TRY(lch_parse_expr(parser, &cell, err));
        LCH_PUSH(parser->arena, out->cells, out->cell_count, cell);
    } while (enclosed && lch_accept(parser, ","));
    return enclosed ? lch_expect(parser, ")", err) : LOCHAN_OK;
}

static lochan_status parse_values(lch_parser *parser, lch_from *out, lochan_error *err) {
    lch_sql_values *values = &out->values;
    out->kind = LCH_FROM_VALUES;
    do {
        lch_parser row_start = *parser;
        size_t before = values->cell_count;
        LCH_TRY(parse_row(parser, values, err));
        size_t width = values->cell_count - before;
        if (before && width != values->width)
            return lch_syntax_error(&row_start, err,
                                    "the rows of VALUES differ in length: the first has %zu and "
                                    "this one %zu",
                                    values->width, width);
        values->width = width;
    } while (lch_accept(parser, ","));
    return LOCHAN_OK;
}

static lochan_status parse_from_aliases(lch_parser *parser, lch_from *out, lochan_error *err) {
    if (!lch_peek(parser, "AS") && !lch_peek_alias(parser))
        return LOCHAN_OK;
    LCH_TRY(lch_parse_alias(parser, &out->alias, err));
    if (lch_peek(parser, "("))
        return lch_parse_column_list(parser, &out->column_aliases, err);
    return LOCHAN_OK;
}

static lochan_status parse_enclosed_from(lch_parser *parser, bool may_be_query, lch_from *out,
                                         lochan_error *err) {
    if (lch_accept(parser, "VALUES")) {
        LCH_TRY(parse_values(parser, out, err));
        LCH_TRY(parse_from_aliases(parser, out, err));
    } else if (may_be_query) {
        out->kind = LCH_FROM_QUERY;
        LCH_TRY(lch_parse_query(parser, &out->query, err));
    } else {
        LCH_TRY(lch_refuse(parser, subqueries, LCH_COUNT(subqueries), err));
        return lch_expected(parser, "VALUES", err);
    }
    return lch_expect(parser, ")", err);
}

static lochan_status parse_named_from(lch_parser *parser, lch_from *out, lochan_error *err) {
    for (size_t i = 0; i < LCH_COUNT(table_functions); i++) {
        if (!lch_peek(parser, table_functions[i].opening))
            continue;
        out->kind = table_functions[i].kind;
        lch_parser_advance(parser);
        return lch_parse_arguments(parser, &out->arguments, err);
    }
    lch_parser before = *parser;
    out->kind = LCH_FROM_TABLE;
    LCH_TRY(lch_parse_table_name(parser, &out->table, err));
    if (lch_peek(parser, "("))
        return lch_syntax_error(
            &before, err,
            "unknown table function: there are read_csv, table_changes, hudi_query and "
            "hudi_table_changes, "
            "and a file is read by its path, as in FROM 'data.parquet'");
    return lch_parse_as_of(parser, &out->as_of, err);
}

lochan_status lch_parse_from(lch_parser *parser, bool may_be_query, lch_from *out,
                             lochan_error *err) {
    out->at = parser->token.text.data;
    if (lch_accept(parser, "("))
        LCH_TRY(parse_enclosed_from(parser, may_be_query, out, err));
    else if (lch_accept(parser, "VALUES"))
        LCH_TRY(parse_values(parser, out, err));
    else
        LCH_TRY(parse_named_from(parser, out, err));
    LCH_TRY(lch_refuse(parser, joins, LCH_COUNT(joins), err));
    LCH_TRY(parse_from_aliases(parser, out, err));
    return lch_refuse(parser, joins, LCH_COUNT(joins), err);
}

static bool peek_qualified_star(lch_parser ahead) {
    while (ahead.token.kind == LCH_TOKEN_WORD || ahead.token.kind == LCH_TOKEN_QUOTED) {
        lch_parser_advance(&ahead);
        if (!lch_accept(&ahead, "."))
            return false;
        if (lch_peek(&ahead, "*"))
            return true;
    }
    return false;
}

static lochan_status parse_select_item(lch_parser *parser, lch_select_item *out,
                                       lochan_error *err) {
    *out = (lch_select_item){.at = parser->token.text.data};
    if (lch_accept(parser, "*"))
        return LOCHAN_OK;
    if (peek_qualified_star(*parser)) {
        LCH_TRY(lch_parse_name_path(parser, "a name", &out->star, err));
        return lch_expect(parser, ". *", err);
    }
    LCH_TRY(lch_parse_expr(parser, &out->value, err));
    return lch_parse_alias(parser, &out->alias, err);
}

lochan_status lch_parse_select_list(lch_parser *parser, lch_select *select, lochan_error *err) {
    do {
        lch_select_item item;
        LCH_TRY(parse_select_item(parser, &item, err));
        LCH_PUSH(parser->arena, select->items, select->item_count, item);
    } while (lch_accept(parser, ","));
    return LOCHAN_OK;
}

static lochan_status parse_group_by(lch_parser *parser, lch_select *select, lochan_error *err) {
    select->group_by_all = lch_accept(parser, "ALL");
    if (select->group_by_all)
        return LOCHAN_OK;
    do {
        const lch_expr *group;
        LCH_TRY(lch_refuse(parser, groupings, LCH_COUNT(groupings), err));
        LCH_TRY(lch_parse_expr(parser, &group, err));
        LCH_PUSH(parser->arena, select->groups, select->group_count, group);
    } while (lch_accept(parser, ","));
    return lch_refuse(parser, groupings, LCH_COUNT(groupings), err);
}

static lochan_status parse_order_by(lch_parser *parser, lch_select *select, lochan_error *err) {
    do {
        lch_order_item item;
        LCH_TRY(lch_parse_expr(parser, &item.value, err));
        LCH_TRY(lch_parse_direction(parser, &item.descending, &item.nulls_first, err));
        LCH_PUSH(parser->arena, select->order, select->order_count, item);
    } while (lch_accept(parser, ","));
    return LOCHAN_OK;
}

static lochan_status parse_row_count(lch_parser *parser, int64_t *out, lochan_error *err) {
    if (lch_peek(parser, "-"))
        return lch_syntax_error(parser, err, "a number of rows cannot be negative");
    return lch_expect_integer(parser, "a number of rows", out, err);
}

static lochan_status parse_select(lch_parser *parser, lch_select *select, lochan_error *err) {
    select->distinct = !lch_accept(parser, "ALL") && lch_accept(parser, "DISTINCT");
    LCH_TRY(lch_parse_select_list(parser, select, err));
    if (lch_accept(parser, "FROM"))
        LCH_TRY(lch_parse_from(parser, false, &select->from, err));
    if (lch_accept(parser, "WHERE"))
        LCH_TRY(lch_parse_expr(parser, &select->where, err));
    if (lch_accept(parser, "GROUP BY"))
        LCH_TRY(parse_group_by(parser, select, err));
    if (lch_accept(parser, "HAVING"))
        LCH_TRY(lch_parse_expr(parser, &select->having, err));
    return LOCHAN_OK;
}

static lochan_status parse_bare_query(lch_parser *parser, lch_select *select, lochan_error *err) {
    if (lch_peek(parser, "VALUES")) {
        LCH_TRY(lch_parse_from(parser, false, &select->from, err));
    } else if (lch_accept(parser, "SELECT")) {
        LCH_TRY(parse_select(parser, select, err));
    } else {
        LCH_TRY(lch_refuse(parser, subqueries, LCH_COUNT(subqueries), err));
        return lch_expected(parser, "SELECT or VALUES", err);
    }
    if (lch_accept(parser, "ORDER BY"))
        LCH_TRY(parse_order_by(parser, select, err));
    if (lch_accept(parser, "LIMIT") && !lch_accept(parser, "ALL"))
        LCH_TRY(parse_row_count(parser, &select->limit, err));
    if (lch_accept(parser, "OFFSET"))
        LCH_TRY(parse_row_count(parser, &select->offset, err));
    return lch_refuse(parser, endings, LCH_COUNT(endings), err);
}

bool lch_peek_query(const lch_parser *parser) {
    lch_parser ahead = *parser;
    lch_accept(&ahead, "(");
    return lch_peek(&ahead, "SELECT") || lch_peek(&ahead, "VALUES") || lch_peek(&ahead, "WITH");
}

lochan_status lch_parse_query(lch_parser *parser, const lch_select **out, lochan_error *err) {
    lch_select *select;
    LCH_NEW(parser->arena, select, 1);
    select->limit = -1;
    *out = select;
    if (!lch_accept(parser, "("))
        return parse_bare_query(parser, select, err);
    LCH_TRY(parse_bare_query(parser, select, err));
    LCH_TRY(lch_expect(parser, ")", err));
    return lch_refuse(parser, endings, LCH_COUNT(endings), err);
}
