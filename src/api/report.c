#include "api/arguments.h"

#include "engine/report/report.h"
#include "storage/storage.h"

static lochan_status save_page(lch_call *call, const lch_figures *figures, const char *path,
                               lochan_error *err) {
    lochan_status status;
    lch_buffer page = {0};
    lch_output *output = NULL;
    LCH_CHECK(lch_report_page(call->arena, figures, &page, err));
    LCH_CHECK(lch_output_replace(call->ctx, path, &output, err));
    LCH_CHECK(lch_output_write(output, (lch_span[]){lch_buffer_span(&page)}, 1, err));
    status = lch_output_finish(output, err);
done:
    lch_output_close(output);
    lch_buffer_free(&page);
    return status;
}

static lochan_status report(lch_call *call, lochan_table *handle, const char *path,
                            const char *const *options, lochan_error *err) {
    lch_table *table;
    const lch_plan *filtered = NULL;
    lch_figures figures;
    LCH_TRY(lch_call_options(call, options, "filter", err));
    LCH_TRY(lch_call_table(call, handle, &table, err));
    lch_sql_scan_request scan = {.condition = lch_call_option(call, "filter"), .limit = -1};
    if (scan.condition)
        LCH_TRY(lch_sql_scan(call->ctx, call->arena, table, &scan, false, NULL, &filtered, err));
    LCH_TRY(
        lch_table_figures(call->ctx, call->arena, table, scan.condition, filtered, &figures, err));
    return save_page(call, &figures, path, err);
}

lochan_status lochan_table_report(lochan_table *table, const char *path, const char *const *options,
                                  lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = report(&call, table, path, options, call.err);
    return lch_call_end(&call);
}
