#include "api/call.h"

#include "column/arrow.h"
#include "engine/export.h"

const lochan_error *lochan_stream_error(const struct ArrowArrayStream *stream) {
    return lch_exported_error(stream);
}

/* To `path`, or if that is NULL to `descriptor`. */
static lochan_status write_rows(lch_call *call, const char *format_name, const char *path,
                                int descriptor, int64_t *count, lochan_error *err) {
    lochan_status status;
    lch_export_format format;
    lch_output *output;
    LCH_TRY(lch_export_format_of(format_name, path, &format, err));
    LCH_TRY(path ? lch_output_replace(call->ctx, path, &output, err)
                 : lch_output_borrow(descriptor, &output, err));
    LCH_CHECK(lch_export(call->ctx, call->rows, format, output, count, err));
    status = lch_output_finish(output, err);
done:
    lch_output_close(output);
    return status;
}

lochan_status lochan_stream_save(lochan_catalog *catalog, struct ArrowArrayStream *rows,
                                 const char *format, const char *path, int64_t *count,
                                 lochan_error *error) {
    lch_call call;
    if (lch_call_begin_with(&call, catalog, rows, error))
        call.status = write_rows(&call, format, path, -1, count, call.err);
    return lch_call_end(&call);
}

lochan_status lochan_stream_print(lochan_catalog *catalog, struct ArrowArrayStream *rows,
                                  const char *format, int descriptor, int64_t *count,
                                  lochan_error *error) {
    lch_call call;
    if (lch_call_begin_with(&call, catalog, rows, error))
        call.status = write_rows(&call, format, NULL, descriptor, count, call.err);
    return lch_call_end(&call);
}
