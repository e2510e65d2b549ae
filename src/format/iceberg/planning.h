/* Walks a snapshot's manifests for a scan. */
#pragma once

#include "table/format.h"

/* A slice's `native` is its path as recorded. */
lochan_status lch_iceberg_plan(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                               lochan_error *err);
