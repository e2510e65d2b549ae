/* Conditions that hold for all the rows of some partitions, and for few others. */
#pragma once

#include "expr/expr.h"
#include "table/table.h"

/* The unbound name of a field that lies under structs alone. NULL when memory runs out. */
const lch_expr *lch_column_by_id(lch_arena *arena, const lch_field *schema, int32_t id);

/* That `value` lies between the first two columns of a batch of one row. NULL likewise. */
const lch_expr *lch_cover_range(lch_arena *arena, const lch_expr *value,
                                const lch_vector *extremes);

/* Narrows `*condition`, which is unbound or NULL, to the rows that have one of `values` for a field
 * of the table's spec. `arena` retains the values. */
lochan_status lch_cover_partitions(lch_arena *arena, const lch_table *table,
                                   const lch_partition_field *field, const lch_vector *values,
                                   const lch_expr **condition, lochan_error *err);
