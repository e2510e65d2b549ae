/* Arrow streams, which carry all rows in and out. The arrays of a stream may outlive it, and each
 * is released on its own. The calls here release `rows`, also if they fail. */
#ifndef LOCHAN_STREAM_H
#define LOCHAN_STREAM_H

#include <lochan/arrow.h>
#include <lochan/catalog.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Why a stream's get_next failed, valid until it is released. NULL if it has not failed, or is not
 * one of Lochan's. */
LOCHAN_API const lochan_error *lochan_stream_error(const struct ArrowArrayStream *stream);

/* Writes the rows to a file, which appears whole or not at all. `format` is "table", "csv", "json"
 * (one object a line) or "parquet", or NULL to follow the extension. The catalog lends its settings
 * and callbacks. `count` may be NULL, and gets the number of rows. */
LOCHAN_API lochan_status lochan_stream_save(lochan_catalog *catalog, struct ArrowArrayStream *rows,
                                            const char *format, const char *path, int64_t *count,
                                            lochan_error *error);

/* The same to a file descriptor, which stays open. A NULL format is "table". */
LOCHAN_API lochan_status lochan_stream_print(lochan_catalog *catalog, struct ArrowArrayStream *rows,
                                             const char *format, int descriptor, int64_t *count,
                                             lochan_error *error);

#ifdef __cplusplus
}
#endif
#endif
