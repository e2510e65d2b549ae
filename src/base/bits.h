/* Bitmaps in Arrow's order, unaligned little-endian loads, and varints. */
#pragma once

#include "base/span.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "Lochan needs a little-endian machine");

static inline size_t lch_bitmap_bytes(size_t bits) {
    return (bits + 7) / 8;
}

static inline bool lch_bit(const uint8_t *bitmap, size_t index) {
    return (bitmap[index / 8] >> (index % 8)) & 1;
}

static inline void lch_bit_put(uint8_t *bitmap, size_t index, bool value) {
    unsigned shift = index % 8;
    bitmap[index / 8] = (uint8_t)((bitmap[index / 8] & ~(1U << shift)) | (unsigned)value << shift);
}

size_t lch_bits_count(const uint8_t *bitmap, size_t length);
void lch_bits_fill(uint8_t *bitmap, size_t start, size_t length, bool value);
void lch_bits_copy(uint8_t *to, size_t to_start, const uint8_t *from, size_t from_start,
                   size_t length);

static inline uint16_t lch_load16(const void *at) {
    uint16_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint32_t lch_load32(const void *at) {
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

static inline uint64_t lch_load64(const void *at) {
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* Turns bytes of 0 or 1 into bits, in place if need be. `flags` has room for a multiple of 8. */
static inline void lch_pack_flags(uint8_t *bits, uint8_t *flags, size_t count) {
    for (size_t i = count; i % 8; i++)
        flags[i] = 0;
    /* The product gathers the low bit of each byte in the top byte. */
    for (size_t i = 0; i < lch_bitmap_bytes(count); i++)
        bits[i] = (uint8_t)(lch_load64(flags + 8 * i) * UINT64_C(0x0102040810204080) >> 56);
}

static inline uint64_t lch_zigzag(int64_t value) {
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

static inline int64_t lch_unzigzag(uint64_t value) {
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

/* Takes an unsigned LEB128 number off the front of `input`. False if it is cut off or too long. */
static inline bool lch_take_varint(lch_span *input, uint64_t *out) {
    uint64_t value = 0;
    for (size_t i = 0; i < input->size && i < 10; i++) {
        uint8_t byte = (uint8_t)input->data[i];
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            input->data += i + 1;
            input->size -= i + 1;
            *out = value;
            return true;
        }
    }
    return false;
}
