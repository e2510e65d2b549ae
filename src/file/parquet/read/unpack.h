/* Bit-packed numbers, and the hybrid of them and runs that holds levels and dictionary codes.
 * Input and output must be followed by LCH_PADDING spare bytes. */
#pragma once

#include "base/bits.h"

/* The number at `index` among some of `width` bits, up to 64. */
static inline uint64_t lch_packed_at(const char *packed, unsigned width, size_t index) {
    size_t bit = index * width;
    unsigned shift = bit % 8;
    uint64_t word = lch_load64(packed + bit / 8) >> shift;
    if (width + shift > 64)
        word |= (uint64_t)(uint8_t)packed[bit / 8 + 8] << (64 - shift);
    return width < 64 ? word & ((UINT64_C(1) << width) - 1) : word;
}

typedef struct {
    lch_span rest;
    unsigned width;     /* up to 32 */
    size_t left;        /* in the current run */
    const char *packed; /* its numbers, or NULL if it repeats `value` */
    size_t index;       /* of the next packed number */
    uint32_t value;
} lch_hybrid_reader;

lch_hybrid_reader lch_hybrid_of_runs(lch_span bytes, unsigned width);
lch_hybrid_reader lch_hybrid_of_packed(lch_span bytes, unsigned width); /* one run, no header */

/* These are false if the input ends early, or a number is not below `limit`. */
bool lch_hybrid_read_words(lch_hybrid_reader *reader, uint32_t *out, size_t count, size_t limit);
bool lch_hybrid_read_bytes(lch_hybrid_reader *reader, uint8_t *out, size_t count, size_t limit);
bool lch_hybrid_skip(lch_hybrid_reader *reader, size_t count);

/* For a width of 1: puts the numbers in a bitmap from bit `start` on, and counts the ones. Later
 * bits are overwritten. */
bool lch_hybrid_read_bits(lch_hybrid_reader *reader, uint8_t *bitmap, size_t start, size_t count,
                          size_t *ones);
