/* The calls on a table that commit at once. */
#include "api/arguments.h"

#include "column/built.h"
#include "engine/inspect.h"
#include "engine/maintain.h"

#define MS_PER_HOUR 3600000.0

static lochan_status stage_restore(lch_transaction *txn, void *as_of, lochan_error *err) {
    return lch_restore(txn, as_of, err);
}

static lochan_status restore(lch_call *call, lochan_table *table, const char *const *options,
                             lochan_error *err) {
    lch_as_of as_of;
    LCH_TRY(lch_call_options(call, options, "version timestamp ref", err));
    LCH_TRY(lch_call_as_of(call, &as_of, err));
    if (as_of.kind == LCH_AT_CURRENT)
        return lch_fail(err, LOCHAN_INVALID, "give the version, timestamp or ref to restore");
    lch_table *before, *after;
    LCH_TRY(lch_call_table(call, table, &before, err));
    LCH_TRY(lch_transact(call->ctx, before, false, stage_restore, &as_of, &after, err));
    lch_table_handle_move(table, before, after);
    return LOCHAN_OK;
}

lochan_status lochan_table_restore(lochan_table *table, const char *const *options,
                                   lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = restore(&call, table, options, call.err);
    return lch_call_end(&call);
}

static lochan_status report_files(lch_call *call, const lch_write_result *result,
                                  struct ArrowArrayStream *out, lochan_error *err) {
    static lch_field columns[] = {
        {"files_removed", {LCH_INT64}}, {"files_added", {LCH_INT64}}, {"bytes_added", {LCH_INT64}}};
    static const lch_field schema = {
        "", {LCH_STRUCT}, .children = columns, .child_count = LCH_COUNT(columns)};
    lochan_status status;
    lch_builder row;
    lch_source *rows;
    LCH_CHECK(lch_builder_init(&row, &schema, err));
    lch_builder_value(&row.children[0], LCH_INTEGER(result->files_removed));
    lch_builder_value(&row.children[1], LCH_INTEGER(result->files_added));
    lch_builder_value(&row.children[2], LCH_INTEGER(result->bytes_added));
    lch_builder_end_row(&row);
    LCH_CHECK(lch_built_source(call->arena, &row, &schema, &rows, err));
    status = lch_call_export(call, rows, out, err);
done:
    lch_builder_free(&row);
    return status;
}

static lochan_status optimize(lch_call *call, lochan_table *table, const char *const *options,
                              struct ArrowArrayStream *report, lochan_error *err) {
    lch_where where = {0};
    lch_write_result result;
    lch_table *before, *after;
    LCH_TRY(lch_call_options(call, options, "filter", err));
    LCH_TRY(lch_call_filter(call, &where.condition, err));
    LCH_TRY(lch_call_table(call, table, &before, err));
    LCH_TRY(lch_optimize(call->ctx, before, &where, NULL, &result, &after, err));
    lch_table_handle_move(table, before, after);
    return report ? report_files(call, &result, report, err) : LOCHAN_OK;
}

lochan_status lochan_table_optimize(lochan_table *table, const char *const *options,
                                    struct ArrowArrayStream *report, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = optimize(&call, table, options, report, call.err);
    return lch_call_end(&call);
}

static lochan_status read_vacuum_request(lch_call *call, const char *const *options,
                                         lch_vacuum_request *out, lochan_error *err) {
    LCH_TRY(lch_call_options(call, options, "retain-hours force dry-run", err));
    LCH_TRY(lch_options_bool(&call->options, "force", false, &out->force, err));
    LCH_TRY(lch_options_bool(&call->options, "dry-run", false, &out->dry_run, err));
    const char *text = lch_call_option(call, "retain-hours");
    double hours = 0;
    if (text && !(lch_parse_double(lch_span_of(text), &hours) && hours >= 0 &&
                  hours * MS_PER_HOUR < 0x1p62))
        return lch_fail(err, LOCHAN_INVALID, "retain-hours must be a number from 0, not '%s'",
                        text);
    out->retention_ms = text ? (int64_t)(hours * MS_PER_HOUR) : -1;
    return LOCHAN_OK;
}

static lochan_status vacuum(lch_call *call, lochan_table *handle, const char *const *options,
                            struct ArrowArrayStream *report, lochan_error *err) {
    static const char *const columns[] = {"path"};
    lch_vacuum_request request;
    lch_vacuum_result result = {0};
    lch_table *table;
    lch_source *rows;
    LCH_TRY(read_vacuum_request(call, options, &request, err));
    LCH_TRY(lch_call_table(call, handle, &table, err));
    LCH_TRY(lch_vacuum(call->ctx, call->arena, table, &request, &result, err));
    if (!request.dry_run)
        lch_table_handle_move(handle, table, lch_table_retain(result.table));
    if (!report)
        return LOCHAN_OK;
    LCH_TRY(lch_text_rows_source(call->arena, &(lch_text_rows){result.paths, result.path_count},
                                 columns, 1, &rows, err));
    return lch_call_export(call, rows, report, err);
}

lochan_status lochan_table_vacuum(lochan_table *table, const char *const *options,
                                  struct ArrowArrayStream *report, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = vacuum(&call, table, options, report, call.err);
    return lch_call_end(&call);
}
