/* Chooses the slice of each file group. An overlay's `native` is its lch_hudi_file, and a slice's
 * is the lch_version that was planned. */
#pragma once

#include "table/plan.h"

lochan_status lch_hudi_plan(lch_context *ctx, lch_arena *arena, lch_plan *plan, lochan_error *err);
