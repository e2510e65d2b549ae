/* INSERT, DELETE, UPDATE and MERGE. */
#include "sql/syntax.h"

lochan_status lch_parse_insert(lch_parser *parser, lch_statement *out, lochan_error *err) {
    lch_insert *insert = &out->insert;
    out->kind = LCH_SQL_INSERT;
    insert->overwrite = lch_accept(parser, "OVERWRITE");
    if (!insert->overwrite && !lch_accept(parser, "INTO"))
        return lch_expected(parser, "INTO or OVERWRITE", err);
    lch_accept(parser, "TABLE");
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    insert->dynamic = insert->overwrite && lch_accept(parser, "DYNAMIC");
    if (lch_accept(parser, "PARTITION ("))
        LCH_TRY(
            lch_parse_partition_values(parser, &insert->partition, &insert->partition_count, err));
    insert->by_name = lch_accept(parser, "BY NAME");
    if (!insert->by_name && lch_peek(parser, "(") && !lch_peek(parser, "( SELECT") &&
        !lch_peek(parser, "( VALUES ("))
        LCH_TRY(lch_parse_column_list(parser, &insert->columns, err));
    return lch_parse_query(parser, &out->query, err);
}

static lochan_status parse_target(lch_parser *parser, lch_statement *out, lochan_error *err) {
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    if (lch_peek(parser, "SET") || lch_peek(parser, "USING"))
        return LOCHAN_OK;
    return lch_parse_alias(parser, &out->rows.where.alias, err);
}

static lochan_status parse_where(lch_parser *parser, lch_statement *out, lochan_error *err) {
    if (!lch_accept(parser, "WHERE"))
        return LOCHAN_OK;
    return lch_parse_expr(parser, &out->rows.where.condition, err);
}

lochan_status lch_parse_delete(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->kind = LCH_SQL_DELETE;
    LCH_TRY(lch_expect(parser, "FROM", err));
    LCH_TRY(parse_target(parser, out, err));
    return parse_where(parser, out, err);
}

lochan_status lch_parse_truncate(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->kind = LCH_SQL_DELETE;
    LCH_TRY(lch_expect(parser, "TABLE", err));
    return lch_parse_table_name(parser, &out->name, err);
}

lochan_status lch_parse_assignments(lch_parser *parser, lch_assignment **out, size_t *count,
                                    lochan_error *err) {
    do {
        lch_assignment assignment;
        LCH_TRY(lch_parse_name_path(parser, "a column name", &assignment.column, err));
        LCH_TRY(lch_expect(parser, "=", err));
        LCH_TRY(lch_parse_expr(parser, &assignment.value, err));
        LCH_PUSH(parser->arena, *out, *count, assignment);
    } while (lch_accept(parser, ","));
    return LOCHAN_OK;
}

lochan_status lch_parse_update(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->kind = LCH_SQL_UPDATE;
    LCH_TRY(parse_target(parser, out, err));
    LCH_TRY(lch_expect(parser, "SET", err));
    LCH_TRY(
        lch_parse_assignments(parser, &out->rows.assignments, &out->rows.assignment_count, err));
    return parse_where(parser, out, err);
}

/* [(columns)] VALUES (values) */
static lochan_status parse_inserted_row(lch_parser *parser, lch_assignment **out, size_t *count,
                                        lochan_error *err) {
    lch_name_path *columns = NULL;
    size_t column_count = 0;
    if (lch_accept(parser, "(")) {
        do {
            lch_name_path column;
            LCH_TRY(lch_parse_name_path(parser, "a column name", &column, err));
            LCH_PUSH(parser->arena, columns, column_count, column);
        } while (lch_accept(parser, ","));
        LCH_TRY(lch_expect(parser, ")", err));
    }
    lch_parser values_start = *parser;
    LCH_TRY(lch_expect(parser, "VALUES (", err));
    do {
        lch_assignment assignment = {0};
        if (*count < column_count)
            assignment.column = columns[*count];
        LCH_TRY(lch_parse_expr(parser, &assignment.value, err));
        LCH_PUSH(parser->arena, *out, *count, assignment);
    } while (lch_accept(parser, ","));
    LCH_TRY(lch_expect(parser, ")", err));
    if (column_count && column_count != *count)
        return lch_syntax_error(&values_start, err,
                                "INSERT needs a value for each column: it names %zu and gives %zu",
                                column_count, *count);
    return LOCHAN_OK;
}

static lochan_status parse_merge_action(lch_parser *parser, lch_merge_clause *clause,
                                        lochan_error *err) {
    lch_assignment *assignments = NULL;
    if (clause->when == LCH_WHEN_NOT_MATCHED) {
        LCH_TRY(lch_expect(parser, "INSERT", err));
        clause->then = LCH_THEN_INSERT;
        clause->star = lch_accept(parser, "*");
        if (!clause->star)
            LCH_TRY(parse_inserted_row(parser, &assignments, &clause->assignment_count, err));
    } else if (lch_accept(parser, "UPDATE SET")) {
        clause->then = LCH_THEN_UPDATE;
        clause->star = clause->when == LCH_WHEN_MATCHED && lch_accept(parser, "*");
        if (!clause->star)
            LCH_TRY(lch_parse_assignments(parser, &assignments, &clause->assignment_count, err));
    } else if (lch_accept(parser, "DELETE")) {
        clause->then = LCH_THEN_DELETE;
    } else {
        return lch_expected(parser, "UPDATE SET or DELETE", err);
    }
    clause->assignments = assignments;
    return LOCHAN_OK;
}

static lochan_status parse_merge_clause(lch_parser *parser, lch_merge_clause *clause,
                                        lochan_error *err) {
    if (lch_accept(parser, "WHEN MATCHED"))
        clause->when = LCH_WHEN_MATCHED;
    else if (lch_accept(parser, "WHEN NOT MATCHED BY SOURCE"))
        clause->when = LCH_WHEN_NOT_MATCHED_BY_SOURCE;
    else if (lch_accept(parser, "WHEN NOT MATCHED BY TARGET") ||
             lch_accept(parser, "WHEN NOT MATCHED"))
        clause->when = LCH_WHEN_NOT_MATCHED;
    else
        return lch_expected(parser, "WHEN MATCHED or WHEN NOT MATCHED", err);
    if (lch_accept(parser, "AND"))
        LCH_TRY(lch_parse_expr(parser, &clause->condition, err));
    LCH_TRY(lch_expect(parser, "THEN", err));
    return parse_merge_action(parser, clause, err);
}

lochan_status lch_parse_merge_clauses(lch_parser *parser, lch_row_statement *out,
                                      lochan_error *err) {
    bool exhausted[LCH_WHEN_NOT_MATCHED_BY_SOURCE + 1] = {0};
    do {
        lch_parser before = *parser;
        lch_merge_clause clause = {0};
        LCH_TRY(parse_merge_clause(parser, &clause, err));
        if (exhausted[clause.when])
            return lch_syntax_error(&before, err,
                                    "this clause can never apply: only the last of its kind may "
                                    "leave out the condition");
        exhausted[clause.when] = !clause.condition;
        LCH_PUSH(parser->arena, out->clauses, out->clause_count, clause);
    } while (lch_peek(parser, "WHEN"));
    return LOCHAN_OK;
}

lochan_status lch_parse_merge(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->kind = LCH_SQL_MERGE;
    LCH_TRY(lch_expect(parser, "INTO", err));
    LCH_TRY(parse_target(parser, out, err));
    LCH_TRY(lch_expect(parser, "USING", err));
    LCH_TRY(lch_parse_from(parser, true, &out->rows.source, err));
    LCH_TRY(lch_expect(parser, "ON", err));
    LCH_TRY(lch_parse_expr(parser, &out->rows.where.condition, err));
    return lch_parse_merge_clauses(parser, &out->rows, err);
}
