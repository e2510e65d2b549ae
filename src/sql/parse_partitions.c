/* PARTITION (...), and the statements that register partitions. */
#include "sql/syntax.h"

lochan_status lch_parse_partition_values(lch_parser *parser, lch_partition_value **out,
                                         size_t *count, lochan_error *err) {
    do {
        lch_partition_value item = {.at = parser->token.text.data};
        LCH_TRY(lch_expect_name(parser, "a partition column", &item.column, err));
        if (lch_accept(parser, "="))
            LCH_TRY(lch_parse_expr(parser, &item.value, err));
        LCH_PUSH(parser->arena, *out, *count, item);
    } while (lch_accept(parser, ","));
    return lch_expect(parser, ")", err);
}

lochan_status lch_parse_partition_list(lch_parser *parser, lch_statement *out, lochan_error *err) {
    lch_partition_list *list = &out->partitions;
    do {
        lch_partition_clause clause = {0};
        LCH_TRY(lch_expect(parser, "PARTITION (", err));
        LCH_TRY(lch_parse_partition_values(parser, &clause.values, &clause.count, err));
        LCH_PUSH(parser->arena, list->clauses, list->count, clause);
        if (lch_peek(parser, "LOCATION"))
            return lch_syntax_error(parser, err,
                                    "a partition cannot have a LOCATION of its own: move its files "
                                    "to the folder column=value below the table's");
    } while (out->kind != LCH_SQL_SHOW_PARTITIONS &&
             (lch_accept(parser, ",") || lch_peek(parser, "PARTITION (")));
    return LOCHAN_OK;
}

bool lch_peek_registration(const lch_parser *parser) {
    return lch_peek(parser, "ADD PARTITION (") || lch_peek(parser, "ADD IF NOT EXISTS PARTITION") ||
           lch_peek(parser, "DROP PARTITION (") || lch_peek(parser, "DROP IF EXISTS PARTITION") ||
           lch_peek(parser, "RECOVER PARTITIONS");
}

lochan_status lch_parse_registration(lch_parser *parser, lch_statement *out, lochan_error *err) {
    if (lch_accept(parser, "RECOVER PARTITIONS")) {
        out->kind = LCH_SQL_REPAIR;
        out->repair.adds = true;
        return LOCHAN_OK;
    }
    bool drops = lch_peek(parser, "DROP");
    lch_parser_advance(parser);
    out->kind = drops ? LCH_SQL_DROP_PARTITIONS : LCH_SQL_ADD_PARTITIONS;
    out->lenient = lch_accept(parser, drops ? "IF EXISTS" : "IF NOT EXISTS");
    LCH_TRY(lch_parse_partition_list(parser, out, err));
    out->purge = drops && lch_accept(parser, "PURGE");
    return LOCHAN_OK;
}

lochan_status lch_parse_repair(lch_parser *parser, lch_statement *out, lochan_error *err) {
    out->kind = LCH_SQL_REPAIR;
    LCH_TRY(lch_expect(parser, "TABLE", err));
    LCH_TRY(lch_parse_table_name(parser, &out->name, err));
    out->repair.adds = !lch_accept(parser, "DROP PARTITIONS");
    out->repair.drops = !out->repair.adds || lch_accept(parser, "SYNC PARTITIONS");
    if (!out->repair.drops)
        lch_accept(parser, "ADD PARTITIONS");
    return LOCHAN_OK;
}

lochan_status lch_parse_msck(lch_parser *parser, lch_statement *out, lochan_error *err) {
    LCH_TRY(lch_expect(parser, "REPAIR", err));
    return lch_parse_repair(parser, out, err);
}
