/* Tells statements apart by their first word. */
#include "sql/syntax.h"

static lochan_status parse_explain(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->kind = LCH_SQL_EXPLAIN;
    out->analyze = lch_accept(parser, "ANALYZE");
    return lch_parse_query(parser, &out->query, err);
}

static const struct {
    const char *word;
    lch_statement_parser *parse;
} families[] = {
    {"ALTER", lch_parse_alter},       {"CALL", lch_parse_call},
    {"CREATE", lch_parse_create},     {"DELETE", lch_parse_delete},
    {"DESC", lch_parse_describe},     {"DESCRIBE", lch_parse_describe},
    {"DROP", lch_parse_drop},         {"EXPLAIN", parse_explain},
    {"INSERT", lch_parse_insert},     {"MERGE", lch_parse_merge},
    {"MSCK", lch_parse_msck},         {"OPTIMIZE", lch_parse_optimize},
    {"REPAIR", lch_parse_repair},     {"REPLACE", lch_parse_replace},
    {"RESTORE", lch_parse_restore},   {"SHOW", lch_parse_show},
    {"TRUNCATE", lch_parse_truncate}, {"UPDATE", lch_parse_update},
    {"USE", lch_parse_use},           {"VACUUM", lch_parse_vacuum},
};

#define ONE_COMMIT_EACH                                                                            \
    "SQL transactions are not supported: each statement is one commit. To commit several changes " \
    "as one, use a transaction in C or Python"

static const lch_refusal refused_statements[] = {
    {"BEGIN", ONE_COMMIT_EACH},
    {"START TRANSACTION", ONE_COMMIT_EACH},
    {"COMMIT", ONE_COMMIT_EACH},
    {"ROLLBACK", ONE_COMMIT_EACH},
};

static lochan_status parse_body(lch_parser *parser, lch_statement *out, lochan_error *err) {
    if (lch_peek_query(parser)) {
        out->kind = LCH_SQL_SELECT;
        return lch_parse_query(parser, &out->query, err);
    }
    for (size_t i = 0; i < LCH_COUNT(families); i++)
        if (lch_accept(parser, families[i].word))
            return families[i].parse(parser, out, err);
    LCH_TRY(lch_refuse(parser, refused_statements, LCH_COUNT(refused_statements), err));
    return lch_expected(parser, "a statement such as SELECT, INSERT or CREATE TABLE", err);
}

static void skip_semicolons(lch_parser *parser) {
    while (lch_peek(parser, ";"))
        lch_parser_advance(parser);
}

lochan_status lch_parse_statement(lch_parser *parser, lch_statement *out, lochan_error *err) {
    memset(out, 0, sizeof *out);
    skip_semicolons(parser);
    if (parser->token.kind == LCH_TOKEN_END)
        return LOCHAN_OK;
    LCH_TRY(parse_body(parser, out, err));
    if (parser->token.kind != LCH_TOKEN_END && !lch_peek(parser, ";"))
        return lch_expected(parser, "the end of the statement", err);
    skip_semicolons(parser);
    return LOCHAN_OK;
}
