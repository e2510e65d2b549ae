/* What the files of the timeline hold. They are JSON or Avro, with the same members. */
#pragma once

#include "codec/json.h"
#include "format/hudi/state.h"

/* Any such file as JSON, which `arena` owns. An empty file gives NULL. */
lochan_status lch_hudi_read_document(lch_context *ctx, lch_arena *arena, const char *path,
                                     json_object **out, lochan_error *err);

/* Fills in a completed instant from the file at its path. */
lochan_status lch_hudi_read_commit(lch_context *ctx, lch_arena *arena, lch_hudi_instant *instant,
                                   lochan_error *err);

/* The oldest version whose files a clean, or its plan, leaves alone, or 0 if it does not say. */
lochan_status lch_hudi_read_clean(lch_context *ctx, lch_arena *arena, const char *path,
                                  lch_hudi_time *retained, lochan_error *err);
