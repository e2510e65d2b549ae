#include "base/bits.h"

#include "base/cpu.h"

LCH_INLINE void count_words_loop(const uint8_t *bitmap, size_t words, size_t *out) {
    size_t count = 0;
    for (size_t i = 0; i < words; i++)
        count += (size_t)__builtin_popcountll(lch_load64(bitmap + 8 * i));
    *out = count;
}
LCH_TWINS(count_words, count_words_loop, (const uint8_t *bitmap, size_t words, size_t *out),
          (bitmap, words, out))

size_t lch_bits_count(const uint8_t *bitmap, size_t length) {
    size_t count;
    count_words(bitmap, length / 64, &count);
    for (size_t i = length / 64 * 64; i < length; i++)
        count += lch_bit(bitmap, i);
    return count;
}

void lch_bits_fill(uint8_t *bitmap, size_t start, size_t length, bool value) {
    size_t end = start + length;
    for (; start < end && start % 8; start++)
        lch_bit_put(bitmap, start, value);
    size_t whole = (end - start) / 8;
    if (whole)
        memset(bitmap + start / 8, value ? 0xff : 0, whole);
    for (start += 8 * whole; start < end; start++)
        lch_bit_put(bitmap, start, value);
}

void lch_bits_copy(uint8_t *to, size_t to_start, const uint8_t *from, size_t from_start,
                   size_t length) {
    for (; length && to_start % 8; length--)
        lch_bit_put(to, to_start++, lch_bit(from, from_start++));
    size_t whole = length / 8;
    unsigned shift = from_start % 8;
    if (whole) {
        uint8_t *out = to + to_start / 8;
        const uint8_t *in = from + from_start / 8;
        if (shift == 0)
            memcpy(out, in, whole);
        else
            for (size_t i = 0; i < whole; i++)
                out[i] = (uint8_t)(in[i] >> shift | in[i + 1] << (8 - shift));
    }
    for (size_t i = 8 * whole; i < length; i++)
        lch_bit_put(to, to_start + i, lch_bit(from, from_start + i));
}
