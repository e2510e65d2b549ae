/* Roaring bitmaps in their portable 64-bit form. */
#pragma once

#include "base/buffer.h"

/* Takes a bitmap off the front of `input`, and appends its members to `out` as ascending
 * int64. A few bytes can hold billions, so more than `limit` of them is LOCHAN_CORRUPT. */
lochan_status lch_roaring64_decode(lch_span *input, size_t limit, lch_buffer *out,
                                   lochan_error *err);

/* Appends the bitmap of `members`, which ascend without repeats and are not negative. */
void lch_roaring64_encode(lch_buffer *out, const int64_t *members, size_t count);
