/* Some specs would change a table's rows, which a sample cannot rule out. */
#pragma once

#include "engine/advice/layout.h"
#include "table/plan.h"

/* Drops the layouts under which rows would be merged or values lost, with a notice. `plan` has the
 * whole table, and `scheme` is its current one, which always stays. */
lochan_status lch_drop_lossy_layouts(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                                     const lch_spec *scheme, lch_layout *layouts, size_t *count,
                                     lochan_error *err);
