/* ALTER TABLE. */
#include "sql/syntax.h"

static const lch_refusal refused_clauses[] = {
    {"ADD PARTITION", "write ADD PARTITION FIELD to change the partitioning, or for a Hive table, "
                      "ADD PARTITION (column = value)"},
    {"DROP PARTITION", "write DROP PARTITION FIELD to change the partitioning, or for a Hive "
                       "table, DROP PARTITION (column = value)"},
    {"SET IDENTIFIER FIELDS", "identifier fields cannot be set: name the keys in MERGE INTO"},
    {"SET LOCATION", "SET LOCATION is not supported: use CREATE TABLE ... LOCATION ... AS SELECT"},
};

static lochan_status add_clause(lch_parser *parser, lch_alteration *out,
                                const lch_alter_clause *clause, lochan_error *err) {
    LCH_PUSH(parser->arena, out->clauses, out->count, *clause);
    return LOCHAN_OK;
}

static lochan_status add_column_edit(lch_parser *parser, lch_alteration *out, lch_column_edit edit,
                                     lochan_error *err) {
    return add_clause(parser, out, &(lch_alter_clause){LCH_CLAUSE_COLUMN, .column = edit}, err);
}

static lochan_status parse_position(lch_parser *parser, lch_column_edit *edit, lochan_error *err) {
    edit->first = lch_accept(parser, "FIRST");
    if (!edit->first && lch_accept(parser, "AFTER"))
        return lch_expect_name(parser, "a column name", &edit->after, err);
    return LOCHAN_OK;
}

static lochan_status parse_new_column(lch_parser *parser, lch_column_edit *edit,
                                      lochan_error *err) {
    lch_field *field;
    LCH_NEW(parser->arena, field, 1);
    edit->field = field;
    LCH_TRY(lch_parse_name_path(parser, "a column name", &edit->column, err));
    LCH_TRY(lch_parse_type(parser, field, err));
    field->name = edit->column.names[edit->column.count - 1];
    LCH_TRY(lch_parse_column_options(parser, field, err));
    return parse_position(parser, edit, err);
}

static lochan_status parse_add_columns(lch_parser *parser, lch_alteration *out, lochan_error *err) {
    bool lenient = lch_accept(parser, "IF NOT EXISTS");
    bool enclosed = lch_accept(parser, "(");
    do {
        lch_column_edit edit = {LCH_ADD_COLUMN, .lenient = lenient};
        LCH_TRY(parse_new_column(parser, &edit, err));
        LCH_TRY(add_column_edit(parser, out, edit, err));
    } while (lch_accept(parser, ","));
    return enclosed ? lch_expect(parser, ")", err) : LOCHAN_OK;
}

static lochan_status parse_drop_columns(lch_parser *parser, lch_alteration *out,
                                        lochan_error *err) {
    bool lenient = lch_accept(parser, "IF EXISTS");
    bool enclosed = lch_accept(parser, "(");
    do {
        lch_column_edit edit = {LCH_DROP_COLUMN, .lenient = lenient};
        LCH_TRY(lch_parse_name_path(parser, "a column name", &edit.column, err));
        LCH_TRY(add_column_edit(parser, out, edit, err));
    } while (lch_accept(parser, ","));
    return enclosed ? lch_expect(parser, ")", err) : LOCHAN_OK;
}

static lochan_status parse_rename_column(lch_parser *parser, lch_alteration *out,
                                         lochan_error *err) {
    lch_column_edit edit = {LCH_RENAME_COLUMN};
    LCH_TRY(lch_parse_name_path(parser, "a column name", &edit.column, err));
    LCH_TRY(lch_expect(parser, "TO", err));
    LCH_TRY(lch_expect_name(parser, "the new name", &edit.text, err));
    return add_column_edit(parser, out, edit, err);
}

static lochan_status parse_column_action(lch_parser *parser, lch_column_edit *edit,
                                         lochan_error *err) {
    if (lch_accept(parser, "TYPE") || lch_accept(parser, "SET DATA TYPE")) {
        lch_field *field;
        LCH_NEW(parser->arena, field, 1);
        field->name = edit->column.names[edit->column.count - 1];
        edit->kind = LCH_RETYPE_COLUMN;
        edit->field = field;
        return lch_parse_type(parser, field, err);
    }
    if (lch_accept(parser, "COMMENT")) {
        edit->kind = LCH_COMMENT_COLUMN;
        if (lch_accept(parser, "NULL"))
            return LOCHAN_OK;
        return lch_expect_string(parser, "text in single quotes", &edit->text, err);
    }
    if (lch_peek(parser, "FIRST") || lch_peek(parser, "AFTER")) {
        edit->kind = LCH_MOVE_COLUMN;
        return parse_position(parser, edit, err);
    }
    edit->kind = LCH_REQUIRE_COLUMN;
    edit->required = lch_accept(parser, "SET NOT NULL");
    if (edit->required || lch_accept(parser, "DROP NOT NULL"))
        return LOCHAN_OK;
    lch_parser ahead = *parser;
    if (lch_accept(&ahead, "SET") || lch_accept(&ahead, "DROP"))
        LCH_TRY(lch_refuse_column_extras(&ahead, err));
    return lch_expected(parser, "TYPE, COMMENT, FIRST, AFTER, SET NOT NULL or DROP NOT NULL", err);
}

static lochan_status parse_alter_columns(lch_parser *parser, lch_alteration *out,
                                         lochan_error *err) {
    do {
        lch_name_path column;
        LCH_TRY(lch_parse_name_path(parser, "a column name", &column, err));
        do {
            lch_column_edit edit = {.column = column};
            LCH_TRY(parse_column_action(parser, &edit, err));
            LCH_TRY(add_column_edit(parser, out, edit, err));
        } while (parser->token.kind == LCH_TOKEN_WORD);
    } while (lch_accept(parser, ","));
    return LOCHAN_OK;
}

static lochan_status parse_partition_edit(lch_parser *parser, lch_partition_edit edit,
                                          lch_alteration *out, lochan_error *err) {
    if (edit.kind != LCH_ADD_PARTITION_FIELD)
        LCH_TRY(lch_parse_term(parser, &edit.existing, err));
    if (edit.kind == LCH_REPLACE_PARTITION_FIELD)
        LCH_TRY(lch_expect(parser, "WITH", err));
    if (edit.kind == LCH_RENAME_PARTITION_FIELD) {
        LCH_TRY(lch_expect(parser, "TO", err));
        LCH_TRY(lch_expect_name(parser, "the new name", &edit.name, err));
    } else if (edit.kind != LCH_DROP_PARTITION_FIELD) {
        LCH_TRY(lch_parse_term(parser, &edit.added, err));
        if (lch_accept(parser, "AS"))
            LCH_TRY(lch_expect_name(parser, "the partition field's name", &edit.name, err));
    }
    return add_clause(parser, out, &(lch_alter_clause){LCH_CLAUSE_PARTITION, .partition = edit},
                      err);
}

static lochan_status parse_set_properties(lch_parser *parser, lch_alteration *out,
                                          lochan_error *err) {
    lch_alter_clause clause = {LCH_CLAUSE_SET};
    LCH_TRY(lch_parse_properties(parser, true, &clause.properties, err));
    return add_clause(parser, out, &clause, err);
}

static lochan_status parse_unset_properties(lch_parser *parser, lch_alteration *out,
                                            lochan_error *err) {
    lch_alter_clause clause = {LCH_CLAUSE_UNSET};
    lch_accept(parser, "IF EXISTS");
    LCH_TRY(lch_parse_properties(parser, false, &clause.properties, err));
    return add_clause(parser, out, &clause, err);
}

static lochan_status parse_ordered(lch_parser *parser, lch_alteration *out, lochan_error *err) {
    lch_alter_clause clause = {LCH_CLAUSE_ORDER};
    bool enclosed = lch_accept(parser, "(");
    do {
        lch_named_sort_field field;
        LCH_TRY(lch_parse_term(parser, &field.term, err));
        LCH_TRY(lch_parse_direction(parser, &field.descending, &field.nulls_first, err));
        LCH_PUSH(parser->arena, clause.order, clause.order_count, field);
    } while (lch_accept(parser, ","));
    if (enclosed)
        LCH_TRY(lch_expect(parser, ")", err));
    return add_clause(parser, out, &clause, err);
}

static lochan_status parse_unordered(lch_parser *parser, lch_alteration *out, lochan_error *err) {
    return add_clause(parser, out, &(lch_alter_clause){LCH_CLAUSE_ORDER}, err);
}

static lochan_status parse_ref_age(lch_parser *parser, int64_t *out, lochan_error *err) {
    lch_parser before = *parser;
    LCH_TRY(lch_parse_duration(parser, out, err));
    return *out > 0 ? LOCHAN_OK : lch_syntax_error(&before, err, "a retention must be above 0");
}

/* n SNAPSHOTS, a length of time, or both */
static lochan_status parse_snapshot_retention(lch_parser *parser, lch_ref *ref, lochan_error *err) {
    lch_parser ahead = *parser;
    lch_parser_advance(&ahead);
    if (lch_accept(&ahead, "SNAPSHOTS")) {
        lch_parser before = *parser;
        LCH_TRY(lch_expect_integer(parser, "a number of snapshots", &ref->min_versions, err));
        if (ref->min_versions < 1 || ref->min_versions > INT32_MAX)
            return lch_syntax_error(&before, err, "a branch keeps from 1 to %d snapshots",
                                    INT32_MAX);
        *parser = ahead;
        if (parser->token.kind != LCH_TOKEN_NUMBER)
            return LOCHAN_OK;
    }
    return parse_ref_age(parser, &ref->max_version_age_ms, err);
}

static lochan_status parse_ref_kind(lch_parser *parser, lch_ref *ref, lochan_error *err) {
    ref->is_tag = lch_accept(parser, "TAG");
    if (ref->is_tag || lch_accept(parser, "BRANCH"))
        return LOCHAN_OK;
    return lch_expected(parser, "TAG or BRANCH", err);
}

static lochan_status parse_create_ref(lch_parser *parser, lch_ref_request request,
                                      lch_alteration *out, lochan_error *err) {
    lch_alter_clause clause = {LCH_CLAUSE_CREATE_REF, .ref = request};
    lch_ref *ref = &clause.ref.ref;
    LCH_TRY(parse_ref_kind(parser, ref, err));
    clause.ref.keep_existing = !request.replace && lch_accept(parser, "IF NOT EXISTS");
    LCH_TRY(lch_expect_name(parser, "a name", &ref->name, err));
    if (lch_accept(parser, "AS OF VERSION"))
        LCH_TRY(lch_parse_expr(parser, &clause.ref_at.value, err));
    if (lch_accept(parser, "RETAIN"))
        LCH_TRY(parse_ref_age(parser, &ref->max_age_ms, err));
    if (!ref->is_tag && lch_accept(parser, "WITH SNAPSHOT RETENTION"))
        LCH_TRY(parse_snapshot_retention(parser, ref, err));
    return add_clause(parser, out, &clause, err);
}

static lochan_status parse_drop_ref(lch_parser *parser, lch_alteration *out, lochan_error *err) {
    lch_alter_clause clause = {LCH_CLAUSE_DROP_REF};
    LCH_TRY(parse_ref_kind(parser, &clause.ref.ref, err));
    clause.if_exists = lch_accept(parser, "IF EXISTS");
    LCH_TRY(lch_expect_name(parser, "a name", &clause.ref.ref.name, err));
    return add_clause(parser, out, &clause, err);
}

static lochan_status parse_add_constraint(lch_parser *parser, lch_alteration *out,
                                          lochan_error *err) {
    lch_alter_clause clause = {LCH_CLAUSE_CONSTRAINT};
    LCH_TRY(lch_expect_name(parser, "the constraint's name", &clause.constraint.name, err));
    if (!lch_accept(parser, "CHECK"))
        return lch_expected(parser, "CHECK, the only kind of constraint", err);
    LCH_TRY(lch_parse_rule(parser, &clause.constraint.condition, err));
    return add_clause(parser, out, &clause, err);
}

static lochan_status parse_drop_constraint(lch_parser *parser, lch_alteration *out,
                                           lochan_error *err) {
    lch_alter_clause clause = {LCH_CLAUSE_CONSTRAINT, .if_exists = lch_accept(parser, "IF EXISTS")};
    LCH_TRY(lch_expect_name(parser, "the constraint's name", &clause.constraint.name, err));
    return add_clause(parser, out, &clause, err);
}

static const struct {
    const char *words;
    lochan_status (*parse)(lch_parser *parser, lch_alteration *out, lochan_error *err);
} plain_clauses[] = {
    {"ADD COLUMN", parse_add_columns},
    {"ADD COLUMNS", parse_add_columns},
    {"DROP COLUMN", parse_drop_columns},
    {"DROP COLUMNS", parse_drop_columns},
    {"RENAME COLUMN", parse_rename_column},
    {"ALTER COLUMN", parse_alter_columns},
    {"CHANGE COLUMN", parse_alter_columns},
    {"ADD CONSTRAINT", parse_add_constraint},
    {"DROP CONSTRAINT", parse_drop_constraint},
    {"SET TBLPROPERTIES", parse_set_properties},
    {"UNSET TBLPROPERTIES", parse_unset_properties},
    {"WRITE ORDERED BY", parse_ordered},
    {"WRITE LOCALLY ORDERED BY", parse_ordered},
    {"WRITE UNORDERED", parse_unordered},
};

static const struct {
    const char *words;
    lch_partition_edit edit;
} partition_clauses[] = {
    {"ADD PARTITION FIELD", {LCH_ADD_PARTITION_FIELD}},
    {"DROP PARTITION FIELD", {LCH_DROP_PARTITION_FIELD}},
    {"REPLACE PARTITION FIELD", {LCH_REPLACE_PARTITION_FIELD}},
    {"RENAME PARTITION FIELD", {LCH_RENAME_PARTITION_FIELD}},
};

lochan_status lch_parse_alter_clause(lch_parser *parser, lch_alteration *out, lochan_error *err) {
    for (size_t i = 0; i < LCH_COUNT(plain_clauses); i++)
        if (lch_accept(parser, plain_clauses[i].words))
            return plain_clauses[i].parse(parser, out, err);
    for (size_t i = 0; i < LCH_COUNT(partition_clauses); i++)
        if (lch_accept(parser, partition_clauses[i].words))
            return parse_partition_edit(parser, partition_clauses[i].edit, out, err);
    LCH_TRY(lch_refuse(parser, refused_clauses, LCH_COUNT(refused_clauses), err));

    if (lch_accept(parser, "CREATE")) {
        lch_ref_request request = {.replace = lch_accept(parser, "OR REPLACE")};
        return parse_create_ref(parser, request, out, err);
    }
    if (lch_accept(parser, "REPLACE")) {
        lch_ref_request request = {.replace = true, .must_exist = true};
        return parse_create_ref(parser, request, out, err);
    }
    if (lch_peek(parser, "DROP TAG") || lch_peek(parser, "DROP BRANCH")) {
        lch_parser_advance(parser);
        return parse_drop_ref(parser, out, err);
    }
    return lch_expected(parser,
                        "a change such as ADD COLUMN, DROP COLUMN, ADD PARTITION FIELD, SET "
                        "TBLPROPERTIES or CREATE TAG",
                        err);
}

lochan_status lch_parse_alter(lch_parser *parser, lch_statement *out, lochan_error *err) {
    LCH_TRY(lch_expect(parser, "TABLE", err));
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    if (lch_accept(parser, "RENAME TO")) {
        out->kind = LCH_SQL_RENAME_TABLE;
        return lch_parse_table_name(parser, &out->new_name, err);
    }
    if (lch_peek_registration(parser))
        return lch_parse_registration(parser, out, err);
    out->kind = LCH_SQL_ALTER_TABLE;
    out->alteration.at = parser->token.text.data;
    return lch_parse_alter_clause(parser, &out->alteration, err);
}
