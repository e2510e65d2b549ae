/* The path of a partition, and what it says for certain about its rows. */
#pragma once

#include "format/hudi/state.h"
#include "table/plan.h"

/* Gives the table its spec, and an empty one for folders whose values are in doubt. */
lochan_status lch_hudi_read_specs(lch_table *table, lochan_error *err);

/* The folder, below the table's, of the rows with these values under its spec. */
lochan_status lch_hudi_partition_path(lch_arena *arena, const lch_table *table,
                                      const lch_value *values, const char **out, lochan_error *err);

/* Whether a folder can be named after a value of the type, as every writer would. */
bool lch_hudi_has_plain_text(lch_type type);

/* Sets the slice's spec and partition, and gives bounds for each of plan->filter->columns. */
lochan_status lch_hudi_read_partition(lch_arena *arena, const lch_plan *plan, const char *path,
                                      lch_slice *slice, lch_bounds **bounds, lochan_error *err);
