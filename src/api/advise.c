#include "api/arguments.h"

#include "engine/advice/advice.h"
#include "sql/workload.h"

static lochan_status advise(lch_call *call, lochan_table *handle, const char *const *filters,
                            struct ArrowArrayStream *out, lochan_error *err) {
    lch_table *table;
    lch_workload workload;
    lch_source *rows;
    LCH_TRY(lch_call_table(call, handle, &table, err));
    LCH_TRY(lch_sql_workload(call->ctx, call->arena, table, filters, lch_list_length(filters),
                             &workload, err));
    LCH_TRY(
        lch_advise(call->ctx, call->arena, table, workload.conditions, workload.count, &rows, err));
    return lch_call_export(call, rows, out, err);
}

lochan_status lochan_table_advise(lochan_table *table, const char *const *filters,
                                  struct ArrowArrayStream *out, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = advise(&call, table, filters, out, call.err);
    return lch_call_end(&call);
}
