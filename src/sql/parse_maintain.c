/* RESTORE, OPTIMIZE, VACUUM and CALL. */
#include "sql/syntax.h"

lochan_status lch_parse_restore(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->kind = LCH_SQL_RESTORE;
    lch_accept(parser, "TABLE");
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    lch_accept(parser, "TO");
    LCH_TRY(lch_parse_as_of(parser, &out->restore_to, err));
    if (!out->restore_to.value)
        return lch_expected(parser, "VERSION AS OF or TIMESTAMP AS OF", err);
    return LOCHAN_OK;
}

lochan_status lch_parse_optimize(lch_parser *parser, lch_statement *out, lochan_error *err) {
    static const lch_refusal zorder = {
        "ZORDER", "ZORDER BY is not supported: set an order with ALTER TABLE ... WRITE ORDERED BY"};
    out->kind = LCH_SQL_OPTIMIZE;
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    if (lch_accept(parser, "WHERE"))
        LCH_TRY(lch_parse_expr(parser, &out->rows.where.condition, err));
    return lch_refuse(parser, &zorder, 1, err);
}

lochan_status lch_parse_vacuum(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->kind = LCH_SQL_VACUUM;
    out->vacuum.retention_ms = -1;
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    for (;;) {
        if (out->vacuum.retention_ms < 0 && lch_accept(parser, "RETAIN"))
            LCH_TRY(lch_parse_duration(parser, &out->vacuum.retention_ms, err));
        else if (lch_accept(parser, "FORCE"))
            out->vacuum.force = true;
        else if (lch_accept(parser, "DRY RUN"))
            out->vacuum.dry_run = true;
        else
            return LOCHAN_OK;
    }
}

lochan_status lch_parse_call(lch_parser *parser, lch_statement *out, lochan_error *err) {
    lch_parser before = *parser;
    lch_name_path procedure;
    out->kind = LCH_SQL_ADD_FILES;
    out->name.at = parser->token.text.data;
    LCH_TRY(lch_parse_name_path(parser, "a procedure", &procedure, err));
    if (!lch_span_is(lch_span_of(procedure.names[procedure.count - 1]), "add_files"))
        return lch_syntax_error(&before, err,
                                "the only procedure is system.add_files: for the others use "
                                "OPTIMIZE, VACUUM or RESTORE TABLE");
    return lch_parse_arguments(parser, &out->arguments, err);
}
