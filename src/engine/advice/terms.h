/* The partition fields that are worth trying. */
#pragma once

#include "engine/advice/layout.h"

/* Transforms of the columns that the filters test, from coarse to as fine as `most_partitions`
 * allows, and only those that the table's format has. */
lochan_status lch_terms_to_try(lch_context *ctx, lch_arena *arena, const lch_trial *trial,
                               double most_partitions, lch_spec *out, lochan_error *err);
