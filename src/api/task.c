/* Scans that are divided among processes. */
#include "api/arguments.h"
#include "api/scan.h"
#include "api/worker.h"
#include "base/system.h"
#include "catalog/catalog.h"
#include "engine/scan_task.h"

lochan_catalog *lochan_table_catalog(lochan_table *table) {
    return table->catalog;
}

lochan_status lch_call_reach_storage(lch_call *call, const lch_table *detached, lochan_error *err) {
    const lch_address *address = &detached->address;
    if (!address->name)
        return LOCHAN_OK;
    return lch_catalog_grant_storage(call->ctx, call->catalog->session.catalog, address->namespace,
                                     address->name, detached->location, err);
}

static lochan_status read_split_options(lch_call *call, const char *const *options, int64_t *count,
                                        int64_t *most_bytes, lochan_error *err) {
    LCH_TRY(lch_call_options(call, options, "tasks task-size", err));
    LCH_TRY(lch_options_int(&call->options, "tasks", 1, count, err));
    if (*count < 1)
        return lch_fail(err, LOCHAN_INVALID, "tasks must be at least 1");
    const char *size = lch_options_get(&call->options, "task-size", "128MB");
    if (!lch_parse_size(lch_span_of(size), most_bytes) || *most_bytes < 1)
        return lch_fail(err, LOCHAN_INVALID, "task-size must be a size such as 128MB, not '%s'",
                        size);
    return LOCHAN_OK;
}

/* Copies the tasks, and after them their bytes, into one block. */
static lochan_status give_tasks(const lochan_task *tasks, size_t count, lochan_task **out,
                                lochan_error *err) {
    size_t size = count * sizeof *tasks;
    for (size_t i = 0; i < count; i++)
        size += tasks[i].bytes.size;
    lochan_task *block;
    LCH_NEED(block = lch_alloc(size));
    char *next = (char *)(block + count);
    for (size_t i = 0; i < count; i++) {
        block[i] = tasks[i];
        block[i].bytes.data = memcpy(next, tasks[i].bytes.data, tasks[i].bytes.size);
        next += tasks[i].bytes.size;
    }
    *out = block;
    return LOCHAN_OK;
}

static lochan_status split(lch_call *call, const lochan_scan *scan, const char *const *options,
                           lochan_task **out, size_t *out_count, lochan_error *err) {
    int64_t wanted, most_bytes;
    LCH_TRY(read_split_options(call, options, &wanted, &most_bytes, err));
    lch_sql_scan_request request = scan->request;
    request.now_us = lch_wall_clock_ms() * 1000;
    const lch_plan *plan;
    bool by_row;
    LCH_TRY(lch_sql_scan(call->ctx, call->arena, scan->table, &request, false, NULL, &plan, err));
    LCH_TRY(lch_sql_scan_goes_by_row(call->arena, &request, &by_row, err));

    lch_stretch *stretches;
    size_t count;
    LCH_TRY(lch_plan_balance(call->ctx, call->arena, plan, by_row ? (size_t)wanted : 1,
                             by_row ? most_bytes : INT64_MAX, &stretches, &count, err));
    lch_task_query query = {request.columns, request.condition, request.limit, request.now_us};
    lochan_task *tasks;
    LCH_NEW(call->arena, tasks, count);
    for (size_t i = 0; i < count; i++) {
        lch_span packed;
        LCH_TRY(lch_scan_task_pack(call->arena, plan, &stretches[i], &query, &packed, err));
        tasks[i] = (lochan_task){
            {packed.data, packed.size}, stretches[i].bytes, by_row ? stretches[i].rows : -1};
    }
    LCH_TRY(give_tasks(tasks, count, out, err));
    *out_count = count;
    return LOCHAN_OK;
}

lochan_status lochan_scan_split(const lochan_scan *scan, const char *const *options,
                                lochan_task **tasks, size_t *count, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, scan->catalog, error))
        call.status = split(&call, scan, options, tasks, count, call.err);
    return lch_call_end(&call);
}

static lochan_status read_task(lch_call *call, lochan_bytes task, struct ArrowArrayStream *out,
                               lochan_error *err) {
    lch_table *table;
    lch_task_query query;
    lch_source *rows;
    LCH_TRY(lch_scan_task_unpack(call->arena, &call->catalog->session, lch_span_of_bytes(task),
                                 &table, &query, err));
    LCH_TRY(lch_call_reach_storage(call, table, err));
    lch_sql_scan_request request = {.columns = query.columns,
                                    .condition = query.condition,
                                    .limit = query.limit,
                                    .now_us = query.now_us};
    LCH_TRY(lch_sql_scan(call->ctx, call->arena, table, &request, false, &rows, NULL, err));
    return lch_call_export(call, rows, out, err);
}

lochan_status lochan_task_read(lochan_catalog *catalog, lochan_bytes task,
                               struct ArrowArrayStream *out, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, catalog, error))
        call.status = read_task(&call, task, out, call.err);
    return lch_call_end(&call);
}
