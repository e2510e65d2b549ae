#include "api/scan.h"

#include "api/arguments.h"
#include "engine/explain.h"
#include "engine/planned_files.h"

static lochan_status new_scan(lch_call *call, lochan_table *table, const char *const *options,
                              lochan_scan **out, lochan_error *err) {
    lochan_scan *scan;
    LCH_NEW(call->arena, scan, 1);
    lch_sql_scan_request *request = &scan->request;
    LCH_TRY(lch_call_options(call, options, "columns filter limit version timestamp ref", err));
    LCH_TRY(lch_call_as_of(call, &request->as_of, err));
    LCH_TRY(lch_options_int(&call->options, "limit", -1, &request->limit, err));
    if (request->limit < 0 && lch_call_option(call, "limit"))
        return lch_fail(err, LOCHAN_INVALID, "the limit cannot be negative");
    request->columns = lch_call_option(call, "columns");
    request->condition = lch_call_option(call, "filter");
    LCH_TRY(lch_call_table(call, table, &scan->table, err));
    scan->catalog = call->catalog;
    scan->arena = call->arena;
    call->arena = NULL;
    *out = scan;
    return LOCHAN_OK;
}

lochan_status lochan_scan_new(lochan_table *table, const char *const *options, lochan_scan **out,
                              lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = new_scan(&call, table, options, out, call.err);
    return lch_call_end(&call);
}

void lochan_scan_free(lochan_scan *scan) {
    if (scan)
        lch_arena_free(scan->arena);
}

typedef enum { ROWS, FILES, EXPLANATION } scan_result;

static lochan_status run(lch_call *call, const lochan_scan *scan, scan_result wanted,
                         struct ArrowArrayStream *out, lochan_error *err) {
    /* The stream may outlive the scan, and its errors quote the text. */
    lch_sql_scan_request request = scan->request;
    if (request.columns)
        LCH_NEED(request.columns = lch_arena_string(call->arena, request.columns));
    if (request.condition)
        LCH_NEED(request.condition = lch_arena_string(call->arena, request.condition));
    lch_source *rows = NULL;
    const lch_plan *plan = NULL;
    LCH_TRY(lch_sql_scan(call->ctx, call->arena, scan->table, &request, wanted == EXPLANATION,
                         wanted == ROWS ? &rows : NULL, wanted == ROWS ? NULL : &plan, err));
    if (wanted == FILES)
        LCH_TRY(lch_planned_files(call->arena, plan, &rows, err));
    else if (wanted == EXPLANATION)
        LCH_TRY(lch_explain(call->arena, plan, NULL, &rows, err));
    return lch_call_export(call, rows, out, err);
}

static lochan_status give(const lochan_scan *scan, scan_result wanted, struct ArrowArrayStream *out,
                          lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, scan->catalog, error))
        call.status = run(&call, scan, wanted, out, call.err);
    return lch_call_end(&call);
}

lochan_status lochan_scan_read(const lochan_scan *scan, struct ArrowArrayStream *out,
                               lochan_error *error) {
    return give(scan, ROWS, out, error);
}

lochan_status lochan_scan_files(const lochan_scan *scan, struct ArrowArrayStream *out,
                                lochan_error *error) {
    return give(scan, FILES, out, error);
}

lochan_status lochan_scan_explain(const lochan_scan *scan, struct ArrowArrayStream *out,
                                  lochan_error *error) {
    return give(scan, EXPLANATION, out, error);
}

static lochan_status count(lch_call *call, const lochan_scan *scan, int64_t *out,
                           lochan_error *err) {
    lch_sql_scan_request request = scan->request;
    request.columns = "count(*)";
    request.limit = -1;
    lch_source *rows;
    lch_vector *batch;
    LCH_TRY(lch_sql_scan(call->ctx, call->arena, scan->table, &request, false, &rows, NULL, err));
    LCH_TRY(lch_source_collect(call->ctx, rows, &batch, err));
    int64_t total = lch_vector_value(batch->children[0], 0).integer;
    lch_vector_release(batch);
    *out = scan->request.limit < 0 ? total : LCH_MIN(total, scan->request.limit);
    return LOCHAN_OK;
}

lochan_status lochan_scan_count(const lochan_scan *scan, int64_t *out, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, scan->catalog, error))
        call.status = count(&call, scan, out, call.err);
    return lch_call_end(&call);
}
