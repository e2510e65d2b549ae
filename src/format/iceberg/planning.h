/* Walks a snapshot's manifests for a scan, and all snapshots' for a clean-up. */
#pragma once

#include "table/format.h"

/* A slice's `native` is its path as recorded. */
lochan_status lch_iceberg_plan(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                               lochan_error *err);

lochan_status lch_iceberg_reachable_files(lch_context *ctx, lch_arena *arena,
                                          const lch_table *table, const char ***paths,
                                          size_t *count, lochan_error *err);
