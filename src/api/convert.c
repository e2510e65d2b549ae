#include "api/arguments.h"

#include "api/give.h"
#include "engine/convert.h"

#include <lochan/convert.h>

static lochan_status read_target(lch_call *call, const char *name, const char *to, lch_address *out,
                                 lochan_error *err) {
    const char *format;
    LCH_TRY(lch_sql_parse_table(call->ctx, call->arena, &call->sql, name, out, &format, err));
    if (format && to && !lch_span_is(lch_span_of(format), to))
        return lch_fail(err, LOCHAN_INVALID, "the name says %s, but the new table is to be %s",
                        format, to);
    return LOCHAN_OK;
}

static lochan_status convert(lch_call *call, const char *table, const char *to,
                             const char *const *options, char **summary, lochan_error *err) {
    const lch_session *session = &call->catalog->session;
    lch_address address, target;
    const char *format, *line;
    lch_table *source;
    LCH_TRY(lch_call_options(call, options, "as format", err));
    const char *name = lch_call_option(call, "as");
    if (name)
        LCH_TRY(read_target(call, name, to, &target, err));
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
