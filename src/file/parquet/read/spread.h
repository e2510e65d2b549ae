/* Makes room for NULLs among values that were decoded side by side. */
#pragma once

#include "base/span.h"

/* Moves `count` values of `width` bytes, in place, to the set bits among `rows` bits of `validity`.
 * A NULL gets the value after it, so `values` holds one more than `count`, which is below `rows`.
 * That keeps offsets in order and codes in range. */
void lch_spread_values(void *values, size_t width, size_t count, const uint8_t *validity,
                       size_t rows);
