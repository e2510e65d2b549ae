/* What the path of a partition says for certain about its rows. */
#pragma once

#include "format/hudi/state.h"
#include "table/plan.h"

/* Gives the table its spec, and an empty one for folders whose values are in doubt. */
lochan_status lch_hudi_read_specs(lch_table *table, lochan_error *err);

/* Sets the slice's spec and partition, and gives bounds for each of plan->filter->columns. */
lochan_status lch_hudi_read_partition(lch_arena *arena, const lch_plan *plan, const char *path,
                                      lch_slice *slice, lch_bounds **bounds, lochan_error *err);
