/* Finds the best layouts of up to three partition fields. */
#pragma once

#include "engine/advice/layout.h"

/* Screens many specs on `rough`, a trial with few rows and filters, and works out the best of them
 * on `exact`. Gives those that the format allows and that make no heap of tiny files, in no order,
 * each with its best sort order. */
lochan_status lch_search_layouts(lch_context *ctx, lch_arena *arena, const lch_trial *rough,
                                 const lch_trial *exact, lch_layout **out, size_t *count,
                                 lochan_error *err);

/* Whether two specs have the same fields, in any order. */
bool lch_same_fields(const lch_spec *a, const lch_spec *b);

/* By cost, with a little in favour of fewer fields and fewer files read. */
void lch_sort_layouts(lch_layout *layouts, size_t count);
