/* CREATE, DROP, USE, SHOW and DESCRIBE. */
#include "sql/syntax.h"

#define NO_VIEWS "views are not supported: store the rows with CREATE TABLE ... AS SELECT"

static const lch_refusal refused_objects[] = {
    {"VIEW", NO_VIEWS},
    {"MATERIALIZED", NO_VIEWS},
    {"TEMPORARY", "temporary tables and views are not supported"},
    {"TEMP", "temporary tables and views are not supported"},
    {"INDEX", "indexes are not supported: partition the table, or use WRITE ORDERED BY"},
};

static const lch_refusal refused_constraints[] = {
    {"CONSTRAINT", LCH_CHECK_COMES_LATER},
    {"CHECK (", LCH_CHECK_COMES_LATER},
    {"PRIMARY KEY", "a PRIMARY KEY is not supported: keep keys unique with MERGE INTO"},
    {"FOREIGN KEY", "a FOREIGN KEY is not supported"},
};

static const lch_refusal refused_clauses[] = {
    {"CLUSTERED BY", "CLUSTERED BY is not supported: use PARTITIONED BY (bucket(N, column))"},
    {"CLUSTER BY", "CLUSTER BY is not supported: use ALTER TABLE ... WRITE ORDERED BY"},
    {"STORED AS", "only a Hive table takes STORED AS, and only PARQUET: load other files into it"},
    {"ROW FORMAT",
     "ROW FORMAT is not supported, since a Hive table holds Parquet: load text files into one"},
};

static bool accept_namespace(lch_parser *parser) {
    return lch_accept(parser, "NAMESPACE") || lch_accept(parser, "DATABASE") ||
           lch_accept(parser, "SCHEMA");
}

static lochan_status parse_namespace(lch_parser *parser, lch_sql_name *out, lochan_error *err) {
    out->at = parser->token.text.data;
    return lch_parse_name_path(parser, "a namespace", &out->parts, err);
}

static lochan_status parse_text_property(lch_parser *parser, const char *key, lch_options *out,
                                         lochan_error *err) {
    const char *text;
    LCH_TRY(lch_expect_string(parser, "text in single quotes", &text, err));
    return lch_options_set(out, parser->arena, key, text, err);
}

static lochan_status parse_create_namespace(lch_parser *parser, lch_statement *out,
                                            lochan_error *err) {
    out->kind = LCH_SQL_CREATE_NAMESPACE;
    out->lenient = lch_accept(parser, "IF NOT EXISTS");
    LCH_TRY(parse_namespace(parser, &out->name, err));
    for (;;) {
        if (lch_accept(parser, "COMMENT"))
            LCH_TRY(parse_text_property(parser, "comment", &out->properties, err));
        else if (lch_accept(parser, "LOCATION"))
            LCH_TRY(parse_text_property(parser, "location", &out->properties, err));
        else if (lch_accept(parser, "WITH PROPERTIES") || lch_accept(parser, "WITH DBPROPERTIES"))
            LCH_TRY(lch_parse_properties(parser, true, &out->properties, err));
        else
            return LOCHAN_OK;
    }
}

static lochan_status parse_column(lch_parser *parser, lch_field *columns, lochan_error *err) {
    lch_field column;
    lch_parser before = *parser;
    lochan_status status = lch_parse_column(parser, &column, err);
    /* A column may be called `constraint`, so look for one only in what is no column. */
    if (status == LOCHAN_INVALID)
        LCH_TRY(lch_refuse(&before, refused_constraints, LCH_COUNT(refused_constraints), err));
    LCH_TRY(status);
    LCH_TRY(lch_parse_column_options(parser, &column, err));
    LCH_PUSH(parser->arena, columns->children, columns->child_count, column);
    return LOCHAN_OK;
}

/* Hive's way: PARTITIONED BY (year INT) also declares the column. */
static bool peek_typed_column(lch_parser ahead) {
    lch_parser_advance(&ahead);
    return ahead.token.kind == LCH_TOKEN_WORD && !lch_peek(&ahead, "AS");
}

lochan_status lch_parse_partitioning(lch_parser *parser, lch_field *columns,
                                     lch_sql_partitioning *out, lochan_error *err) {
    do {
        lch_sql_partition item = {.at = parser->token.text.data};
        lch_parser before = *parser;
        LCH_TRY(lch_parse_term(parser, &item.term, err));
        if (columns && peek_typed_column(before)) {
            *parser = before;
            LCH_TRY(parse_column(parser, columns, err));
        } else if (lch_accept(parser, "AS")) {
            LCH_TRY(lch_expect_name(parser, "the partition field's name", &item.name, err));
        }
        LCH_PUSH(parser->arena, out->items, out->count, item);
    } while (lch_accept(parser, ","));
    return LOCHAN_OK;
}

static lochan_status parse_table_clauses(lch_parser *parser, lch_statement *out,
                                         lochan_error *err) {
    lch_create *create = &out->create;
    for (;;) {
        if (!create->format && lch_accept(parser, "USING")) {
            LCH_TRY(lch_expect_name(parser, "a table format", &create->format, err));
        } else if ((!create->format || lch_span_is(lch_span_of(create->format), "hive")) &&
                   lch_accept(parser, "STORED AS PARQUET")) {
            create->format = "hive";
        } else if (!create->partitioning.count && lch_accept(parser, "PARTITIONED BY")) {
            LCH_TRY(lch_expect(parser, "(", err));
            LCH_TRY(lch_parse_partitioning(parser, &create->columns, &create->partitioning, err));
            LCH_TRY(lch_expect(parser, ")", err));
        } else if (!create->location && lch_accept(parser, "LOCATION")) {
            LCH_TRY(lch_expect_string(parser, "a path in single quotes", &create->location, err));
        } else if (lch_accept(parser, "COMMENT")) {
            LCH_TRY(parse_text_property(parser, "comment", &out->properties, err));
        } else if (lch_accept(parser, "TBLPROPERTIES")) {
            LCH_TRY(lch_parse_properties(parser, true, &out->properties, err));
        } else {
            return lch_refuse(parser, refused_clauses, LCH_COUNT(refused_clauses), err);
        }
    }
}

static lochan_status parse_create_table(lch_parser *parser, lch_statement *out, lochan_error *err) {
    lch_create *create = &out->create;
    out->kind = LCH_SQL_CREATE_TABLE;
    create->columns = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT)};
    if (create->replace && lch_peek(parser, "IF NOT EXISTS"))
        return lch_syntax_error(parser, err, "REPLACE and IF NOT EXISTS contradict each other");
    out->lenient = lch_accept(parser, "IF NOT EXISTS");
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    if (!lch_peek(parser, "( SELECT") && lch_accept(parser, "(")) {
        do
            LCH_TRY(parse_column(parser, &create->columns, err));
        while (lch_accept(parser, ","));
        LCH_TRY(lch_expect(parser, ")", err));
    }
    size_t listed = create->columns.child_count;
    LCH_TRY(parse_table_clauses(parser, out, err));
    if (!create->format && create->columns.child_count > listed)
        create->format = "hive";
    if (lch_accept(parser, "AS") || lch_peek_query(parser))
        return lch_parse_query(parser, &out->query, err);
    bool names_existing = create->location && !create->replace && !create->partitioning.count &&
                          !out->properties.count;
    if (!create->columns.child_count && !names_existing)
        return lch_expected(parser, "a list of columns or AS SELECT", err);
    return LOCHAN_OK;
}

static lochan_status expect_table(lch_parser *parser, lochan_error *err) {
    LCH_TRY(lch_refuse(parser, refused_objects, LCH_COUNT(refused_objects), err));
    return lch_accept(parser, "TABLE") ? LOCHAN_OK
                                       : lch_expected(parser, "TABLE or NAMESPACE", err);
}

lochan_status lch_parse_create(lch_parser *parser, lch_statement *out, lochan_error *err) {
    if (accept_namespace(parser))
        return parse_create_namespace(parser, out, err);
    out->create.replace = lch_accept(parser, "OR REPLACE");
    lch_accept(parser, "EXTERNAL");
    LCH_TRY(expect_table(parser, err));
    return parse_create_table(parser, out, err);
}

lochan_status lch_parse_replace(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->create.replace = out->create.must_exist = true;
    LCH_TRY(lch_expect(parser, "TABLE", err));
    return parse_create_table(parser, out, err);
}

lochan_status lch_parse_drop(lch_parser *parser, lch_statement *out, lochan_error *err) {
    if (accept_namespace(parser)) {
        out->kind = LCH_SQL_DROP_NAMESPACE;
        out->lenient = lch_accept(parser, "IF EXISTS");
        LCH_TRY(parse_namespace(parser, &out->name, err));
        out->cascade = !lch_accept(parser, "RESTRICT") && lch_accept(parser, "CASCADE");
        return LOCHAN_OK;
    }
    LCH_TRY(expect_table(parser, err));
    out->kind = LCH_SQL_DROP_TABLE;
    out->lenient = lch_accept(parser, "IF EXISTS");
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    out->purge = lch_accept(parser, "PURGE");
    return LOCHAN_OK;
}

/* Takes a keyword only if a name follows, since it may be the name itself. */
static bool accept_before_name(lch_parser *parser, const char *word) {
    lch_parser ahead = *parser;
    if (!lch_accept(&ahead, word) || ahead.token.kind == LCH_TOKEN_END ||
        ahead.token.kind == LCH_TOKEN_SYMBOL)
        return false;
    *parser = ahead;
    return true;
}

static bool accept_namespace_before_name(lch_parser *parser) {
    return accept_before_name(parser, "NAMESPACE") || accept_before_name(parser, "DATABASE") ||
           accept_before_name(parser, "SCHEMA");
}

lochan_status lch_parse_use(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->kind = LCH_SQL_USE;
    accept_namespace_before_name(parser);
    return parse_namespace(parser, &out->name, err);
}

static lochan_status parse_listing(lch_parser *parser, lch_statement *out, lochan_error *err) {
    if (lch_accept(parser, "IN") || lch_accept(parser, "FROM"))
        LCH_TRY(parse_namespace(parser, &out->name, err));
    if (lch_accept(parser, "LIKE") || parser->token.kind == LCH_TOKEN_STRING)
        return lch_expect_string(parser, "a pattern in single quotes", &out->pattern, err);
    return LOCHAN_OK;
}

lochan_status lch_parse_show(lch_parser *parser, lch_statement *out, lochan_error *err) {
    if (lch_accept(parser, "NAMESPACES") || lch_accept(parser, "DATABASES") ||
        lch_accept(parser, "SCHEMAS")) {
        out->kind = LCH_SQL_SHOW_NAMESPACES;
        return parse_listing(parser, out, err);
    }
    if (lch_accept(parser, "TABLES")) {
        out->kind = LCH_SQL_SHOW_TABLES;
        return parse_listing(parser, out, err);
    }
    if (lch_accept(parser, "PARTITIONS"))
        out->kind = LCH_SQL_SHOW_PARTITIONS;
    else if (lch_accept(parser, "TBLPROPERTIES"))
        out->kind = LCH_SQL_SHOW_PROPERTIES;
    else if (lch_accept(parser, "CREATE TABLE"))
        out->kind = LCH_SQL_SHOW_CREATE;
    else
        return lch_expected(parser, "NAMESPACES, TABLES, PARTITIONS, TBLPROPERTIES or CREATE TABLE",
                            err);
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    if (out->kind == LCH_SQL_SHOW_PARTITIONS && lch_peek(parser, "PARTITION ("))
        return lch_parse_partition_list(parser, out, err);
    if (out->kind != LCH_SQL_SHOW_PROPERTIES || !lch_accept(parser, "("))
        return LOCHAN_OK;
    LCH_TRY(lch_parse_property_key(parser, &out->pattern, err));
    return lch_expect(parser, ")", err);
}

lochan_status lch_parse_describe(lch_parser *parser, lch_statement *out, lochan_error *err) {
    if (accept_namespace_before_name(parser)) {
        out->kind = LCH_SQL_DESCRIBE_NAMESPACE;
        accept_before_name(parser, "EXTENDED");
        return parse_namespace(parser, &out->name, err);
    }
    out->kind = accept_before_name(parser, "HISTORY") ? LCH_SQL_DESCRIBE_HISTORY : LCH_SQL_DESCRIBE;
    if (out->kind == LCH_SQL_DESCRIBE) {
        accept_before_name(parser, "TABLE");
        out->extended =
            accept_before_name(parser, "EXTENDED") || accept_before_name(parser, "FORMATTED");
    }
    return lch_parse_table_name(parser, &out->name, err);
}
