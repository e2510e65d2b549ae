/* Compares two collections of rows. */
#pragma once

#include "column/stream.h"

/* Replaces each side with the rows that it has more often than the other, in no order. It works
 * through the rows in `buckets` parts, and holds `budget` bytes beside one part's distinct rows. */
lochan_status lch_cancel_common_rows(lch_context *ctx, lch_arena *arena, lch_source *sides[2],
                                     size_t buckets, int64_t budget, lochan_error *err);
