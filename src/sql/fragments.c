/* The pieces of SQL that the C and Python APIs take in place of whole statements. */
#include "sql/select.h"

/* The text is copied, since what is parsed from it points into it. */
static lochan_status start_parser(lch_parser *parser, lch_arena *arena, const char *text,
                                  lochan_error *err) {
    const char *copy = lch_arena_string(arena, text);
    LCH_NEED(copy);
    lch_parser_init(parser, arena, lch_span_of(copy));
    return LOCHAN_OK;
}

static lochan_status expect_end(const lch_parser *parser, lochan_error *err) {
    if (parser->token.kind == LCH_TOKEN_END)
        return LOCHAN_OK;
    return lch_expected(parser, "the end of the text", err);
}

lochan_status lch_sql_parse_table(lch_context *ctx, lch_arena *arena,
                                  const lch_sql_session *session, const char *text,
                                  lch_address *address, const char **format, lochan_error *err) {
    lch_run run = {.ctx = ctx, .arena = arena, .session = session};
    lch_sql_name name;
    LCH_TRY(lch_name_from_text(arena, text, &name, err));
    return lch_resolve_address(&run, &name, address, format, err);
}

lochan_status lch_sql_parse_spec(lch_arena *arena, const lch_field *schema, const char *text,
                                 lch_spec *out, lochan_error *err) {
    lch_parser parser;
    lch_sql_partitioning partitioning = {0};
    LCH_TRY(start_parser(&parser, arena, text, err));
    bool enclosed = lch_accept(&parser, "(");
    if (parser.token.kind != LCH_TOKEN_END && !lch_peek(&parser, ")"))
        LCH_TRY(lch_parse_partitioning(&parser, NULL, &partitioning, err));
    if (enclosed)
        LCH_TRY(lch_expect(&parser, ")", err));
    LCH_TRY(expect_end(&parser, err));
    lch_run run = {.arena = arena, .text = parser.text};
    return lch_resolve_partitioning(&run, schema, &partitioning, out, err);
}

lochan_status lch_sql_alter(lch_transaction *txn, const char *clauses, lochan_error *err) {
    lch_parser parser;
    lch_alteration alteration = {0};
    LCH_TRY(start_parser(&parser, &txn->arena, clauses, err));
    while (parser.token.kind != LCH_TOKEN_END) {
        LCH_TRY(lch_parse_alter_clause(&parser, &alteration, err));
        if (!lch_accept(&parser, ";"))
            LCH_TRY(expect_end(&parser, err));
    }
    return lch_apply_alteration(txn, &alteration, NULL, err);
}

lochan_status lch_sql_update(lch_transaction *txn, const char *assignments, const char *condition,
                             const lch_write_options *options, lch_write_result *result,
                             lochan_error *err) {
    lch_parser parser;
    lch_row_statement update = {0};
    LCH_TRY(start_parser(&parser, &txn->arena, assignments, err));
    LCH_TRY(lch_parse_assignments(&parser, &update.assignments, &update.assignment_count, err));
    LCH_TRY(expect_end(&parser, err));
    if (condition)
        LCH_TRY(lch_expr_from_text(&txn->arena, condition, &update.where.condition, err));
    return lch_update(txn, &update.where, update.assignments, update.assignment_count, options,
                      result, err);
}

/* A bare name stands for target.name = source.name, and commas for AND. */
static lochan_status parse_merge_on(lch_arena *arena, const char *text, lch_merge_request *merge,
                                    lochan_error *err) {
    lch_parser parser;
    LCH_TRY(start_parser(&parser, arena, text, err));
    do {
        const lch_expr *part;
        LCH_TRY(lch_parse_expr(&parser, &part, err));
        if (part->kind == LCH_EXPR_COLUMN && part->depth == 1) {
            const char *target[] = {merge->target_alias, part->names[0]};
            const char *source[] = {merge->source_alias, part->names[0]};
            LCH_NEED(part = lch_expr_binary(arena, "=", lch_expr_path(arena, target, 2),
                                            lch_expr_path(arena, source, 2)));
        }
        LCH_NEED(merge->on = merge->on ? lch_expr_binary(arena, "and", merge->on, part) : part);
    } while (lch_accept(&parser, ","));
    return expect_end(&parser, err);
}

lochan_status lch_sql_merge(lch_transaction *txn, const lch_sql_merge_request *request,
                            const lch_write_options *options, lch_write_result *result,
                            lochan_error *err) {
    lch_parser parser;
    lch_row_statement parsed = {0};
    LCH_TRY(start_parser(&parser, &txn->arena, request->clauses, err));
    LCH_TRY(lch_parse_merge_clauses(&parser, &parsed, err));
    LCH_TRY(expect_end(&parser, err));
    lch_merge_request merge = {
        .target_alias = request->target_alias ? request->target_alias : "target",
        .source_alias = request->source_alias ? request->source_alias : "source",
        .source = request->source,
        .clauses = parsed.clauses,
        .clause_count = parsed.clause_count};
    LCH_TRY(parse_merge_on(&txn->arena, request->on, &merge, err));
    return lch_merge(txn, &merge, options, result, err);
}

static lochan_status parse_scan(lch_arena *arena, const lch_sql_scan_request *request,
                                lch_select *out, lch_span *columns_text, lochan_error *err) {
    lch_parser parser;
    *out = (lch_select){.limit = request->limit};
    if (request->columns) {
        LCH_TRY(start_parser(&parser, arena, request->columns, err));
        parser.now = request->now_us ? request->now_us : parser.now;
        LCH_TRY(lch_parse_select_list(&parser, out, err));
        LCH_TRY(expect_end(&parser, err));
        *columns_text = parser.text;
    }
    if (!request->condition)
        return LOCHAN_OK;
    LCH_TRY(start_parser(&parser, arena, request->condition, err));
    parser.now = request->now_us ? request->now_us : parser.now;
    LCH_TRY(lch_parse_expr(&parser, &out->where, err));
    if (parser.token.kind != LCH_TOKEN_END)
        return lch_expected(&parser, "an operator or the end of the expression", err);
    return LOCHAN_OK;
}

lochan_status lch_sql_scan_goes_by_row(lch_arena *arena, const lch_sql_scan_request *request,
                                       bool *out, lochan_error *err) {
    lch_select select;
    LCH_TRY(parse_scan(arena, request, &select, &(lch_span){0}, err));
    *out = select.limit < 0 && !select.distinct;
    for (size_t i = 0; *out && i < select.item_count; i++)
        *out = !select.items[i].value || !lch_find_aggregate(select.items[i].value);
    return LOCHAN_OK;
}

lochan_status lch_sql_scan(lch_context *ctx, lch_arena *arena, const lch_table *table,
                           const lch_sql_scan_request *request, bool tally_all, lch_source **rows,
                           const lch_plan **plan, lochan_error *err) {
    lch_run run = {.ctx = ctx, .arena = arena};
    lch_select select;
    LCH_TRY(lch_table_defer(arena, lch_table_retain(table), err));
    LCH_TRY(parse_scan(arena, request, &select, &run.text, err));

    lch_query_input input = {0};
    lch_query_plan planned = {.tally_all = tally_all};
    lch_source *selected;
    LCH_TRY(lch_input_at(ctx, table, &request->as_of, &input, err));
    if (!request->limit && !plan)
        input.version = NULL; /* only the schema is asked for, so no file need be planned */
    LCH_TRY(lch_select_from(&run, &select, &input, &planned, &selected, err));
    if (rows)
        *rows = selected;
    if (plan)
        *plan = planned.plan;
    return LOCHAN_OK;
}
