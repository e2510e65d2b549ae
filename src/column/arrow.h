/* The Arrow C interfaces, in and out. Buffers cross with no copy wherever the layouts agree. */
#pragma once

#include "column/stream.h"

#include <lochan/arrow.h>

/* Ids and comments travel as the metadata keys PARQUET:field_id and doc, as PyIceberg has them.
 * Other string and list layouts, dictionaries and time units map to Lochan's own. */
lochan_status lch_schema_import(lch_arena *arena, const struct ArrowSchema *schema, lch_field *out,
                                lochan_error *err);
lochan_status lch_schema_export(const lch_field *schema, bool with_ids, struct ArrowSchema *out,
                                lochan_error *err);

/* `arena` takes the stream over, also on failure. Only the reading thread calls it. */
lochan_status lch_source_import(lch_context *ctx, lch_arena *arena, struct ArrowArrayStream *stream,
                                lch_source **out, lochan_error *err);

/* Exports plain arrays, without dictionaries. On success the stream owns `arena`, which is from
 * lch_arena_new and keeps `ctx` and the source alive. Arrays may outlive the stream. */
lochan_status lch_source_export(lch_context *ctx, lch_arena *arena, lch_source *source,
                                struct ArrowArrayStream *out, lochan_error *err);

/* Why an exported stream failed, or NULL if it did not or is not one of Lochan's. */
const lochan_error *lch_exported_error(const struct ArrowArrayStream *stream);
