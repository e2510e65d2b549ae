/* Encodes levels and dictionary codes in Parquet's mix of runs and bit-packed groups. */
#pragma once

#include "base/buffer.h"

/* The bits that numbers up to `largest` take, and at least 1. */
static inline unsigned lch_hybrid_width(uint32_t largest) {
    return 32 - (unsigned)__builtin_clz(largest | 1);
}

void lch_hybrid_write(lch_buffer *out, const uint32_t *values, size_t count, unsigned width);
void lch_hybrid_write_run(lch_buffer *out, uint32_t value, size_t count, unsigned width);
void lch_hybrid_write_bitmap(lch_buffer *out, const uint8_t *bitmap, size_t count);
