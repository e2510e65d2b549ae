#include "api/call.h"

#include "engine/convert.h"

#include <lochan/convert.h>

static lochan_status convert(lch_call *call, const char *table, const char *to,
                             const char *const *options, char **summary, lochan_error *err) {
    const lch_session *session = &call->catalog->session;
    lch_address address, target;
    const char *format, *line;
    lch_table *source;
    LCH_TRY(lch_call_options(call, options, "as format", err));
    const char *name = lch_call_option(call, "as");
    if (name)
        LCH_TRY(lch_call_address(call, name, &target, &format, err));
    LCH_TRY(lch_call_address(call, table, &address, &format, err));
    LCH_TRY(lch_session_open(call->ctx, call->arena, session, &address, format, &source, err));
    LCH_TRY(lch_convert_table(call->ctx, call->arena, session, source, to, name ? &target : NULL,
                              &line, err));
    /* The commit has landed, so the call succeeds even if there is no memory to say so. */
    if (summary && lch_give_text(line, summary, err) != LOCHAN_OK)
        *summary = NULL;
    return LOCHAN_OK;
}

lochan_status lochan_convert(lochan_catalog *catalog, const char *table, const char *to,
                             const char *const *options, char **summary, lochan_error *error) {
    lch_call call;
    if (lch_call_begin(&call, catalog, error))
        call.status = convert(&call, table, to, options, summary, call.err);
    return lch_call_end(&call);
}
