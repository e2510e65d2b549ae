/* Turns the files of a version into slices. */
#pragma once

#include "table/format.h"

lochan_status lch_delta_plan(lch_context *ctx, lch_arena *arena, lch_plan *plan, lochan_error *err);
lochan_status lch_delta_plan_feed(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                                  lochan_error *err);
