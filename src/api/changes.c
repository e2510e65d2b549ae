#include "api/arguments.h"

#include "api/give.h"
#include "engine/incremental.h"

static lochan_status changes_since(lch_call *call, lochan_table *handle, const char *const *options,
                                   struct ArrowArrayStream *out, char **cursor, lochan_error *err) {
    lch_table *table;
    lch_source *rows;
    const char *next;
    LCH_TRY(lch_call_options(call, options, "since to", err));
    LCH_TRY(lch_call_table(call, handle, &table, err));
    LCH_TRY(lch_changes_since(call->ctx, call->arena, table, lch_call_option(call, "since"),
                              lch_call_option(call, "to"), &rows, &next, err));
    char *copy = NULL;
    LCH_TRY(lch_give_text(cursor ? next : NULL, &copy, err));
    lochan_status status = out ? lch_call_export(call, rows, out, err) : LOCHAN_OK;
    if (status == LOCHAN_OK && cursor)
        *cursor = copy;
    else
        lch_free(copy);
    return status;
}

lochan_status lochan_table_changes_since(lochan_table *table, const char *const *options,
                                         struct ArrowArrayStream *out, char **cursor,
                                         lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, table->catalog, error))
        call.status = changes_since(&call, table, options, out, cursor, call.err);
    return lch_call_end(&call);
}
