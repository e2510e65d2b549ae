/* One schema for files whose columns differ. */
#pragma once

#include "column/field.h"

/* Widens `joined` to hold `other` too. Members of structs go by name, and one that either side
 * lacks may be NULL. `joined` may come to share parts of `other`. */
lochan_status lch_join_field(lch_arena *arena, lch_field *joined, const lch_field *other,
                             lochan_error *err);

/* Columns are found by name, so the second of two would silently get the values of the first. */
lochan_status lch_need_distinct_names(const lch_field *parent, lochan_error *err);
