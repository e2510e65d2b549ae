/* Writes a query's rows for people and other programs. */
#pragma once

#include "column/stream.h"
#include "storage/storage.h"

typedef enum {
    LCH_EXPORT_TABLE,
    LCH_EXPORT_CSV,
    LCH_EXPORT_JSON, /* one object a line */
    LCH_EXPORT_PARQUET
} lch_export_format;

/* The format called `name` in any case or, if that is NULL, the one that the extension of `path`
 * stands for, or else TABLE if that is NULL too. An unknown name or extension is LOCHAN_INVALID. */
lochan_status lch_export_format_of(const char *name, const char *path, lch_export_format *out,
                                   lochan_error *err);

/* Streams the source's rows in order. The caller finishes and closes `output`. `rows` (may be
 * NULL) gets their number. CSV obeys the setting escape-formulas. */
lochan_status lch_export(lch_context *ctx, lch_source *source, lch_export_format format,
                         lch_output *output, int64_t *rows, lochan_error *err);
