/* VACUUM: removes the slices that no retained version needs, and archives their instants. */
#pragma once

#include "table/format.h"

lochan_status lch_hudi_clean(lch_context *ctx, lch_arena *arena, const lch_table *table,
                             lch_cleaning *cleaning, lochan_error *err);
