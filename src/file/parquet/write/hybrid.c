#include "file/parquet/write/hybrid.h"

#include "base/bits.h"
#include "base/cpu.h"
#include "base/number.h"

#define GROUP 8 /* values that pack into a whole number of bytes */

LCH_INLINE uint64_t join_pair(const uint32_t *values, unsigned width) {
    return values[0] | (uint64_t)values[1] << width;
}

LCH_INLINE uint64_t join_four(const uint32_t *values, unsigned width) {
    return join_pair(values, width) | join_pair(values + 2, width) << (2 * width);
}

/* Each store is wider than what it adds, so the last one reaches into the padding. */
LCH_INLINE void pack_loop(char *out, const uint32_t *values, size_t groups, unsigned width) {
    for (; groups > 0; groups--, values += GROUP, out += width) {
        if (width <= 8) {
            uint64_t word = join_four(values, width) | join_four(values + 4, width) << (4 * width);
            memcpy(out, &word, sizeof word);
        } else if (width < 16) {
            uint64_t second = join_four(values + 4, width);
            uint64_t words[2] = {join_four(values, width) | second << (4 * width),
                                 second >> (64 - 4 * width)};
            memcpy(out, words, sizeof words);
        } else {
            lch_unsigned_wide pending = 0;
            for (unsigned pair = 0, bit = 0; pair < GROUP; pair += 2, bit += 2 * width) {
                pending |= (lch_unsigned_wide)join_pair(values + pair, width) << (bit % 8);
                memcpy(out + bit / 8, &pending, sizeof pending);
                pending >>= (bit % 8 + 2 * width) / 8 * 8;
            }
        }
    }
}
LCH_TWINS(pack, pack_loop, (char *out, const uint32_t *values, size_t groups, unsigned width),
          (out, values, groups, width))

/* Only the last call for a page may have a count that is no multiple of GROUP. */
static void write_packed(lch_buffer *out, const uint32_t *values, size_t count, unsigned width) {
    if (count == 0)
        return;
    size_t whole = count / GROUP, groups = (count + GROUP - 1) / GROUP;
    lch_buffer_varint(out, groups << 1 | 1);
    char *room = lch_buffer_reserve(out, groups * width);
    if (!room)
        return;
    pack(room, values, whole, width);
    if (groups > whole) {
        uint32_t last[GROUP] = {0};
        memcpy(last, values + whole * GROUP, count % GROUP * sizeof *values);
        pack(room + whole * width, last, 1, width);
    }
    out->size += groups * width;
}

void lch_hybrid_write_run(lch_buffer *out, uint32_t value, size_t count, unsigned width) {
    lch_buffer_varint(out, count << 1);
    lch_buffer_add(out, &value, (width + 7) / 8);
}

LCH_INLINE bool group_holds_only(const uint32_t *values, uint32_t value) {
    uint64_t pair = value | (uint64_t)value << 32;
    return ((lch_load64(values) ^ pair) | (lch_load64(values + 2) ^ pair) |
            (lch_load64(values + 4) ^ pair) | (lch_load64(values + 6) ^ pair)) == 0;
}

void lch_hybrid_write(lch_buffer *out, const uint32_t *values, size_t count, unsigned width) {
    /* A shorter run would save no bytes, and slow readers down. */
    size_t shortest_run = LCH_MAX(GROUP, 64 / width);
    size_t written = 0, at = 0;
    while (at + GROUP <= count) {
        uint32_t value = values[at];
        size_t end = at;
        if (value != values[at + GROUP - 1]) {
            at += GROUP;
            continue;
        }
        while (end + GROUP <= count && group_holds_only(values + end, value))
            end += GROUP;
        if (end - at < shortest_run) {
            at = LCH_MAX(end, at + GROUP);
            continue;
        }
        while (end < count && values[end] == value)
            end++;
        write_packed(out, values + written, at - written, width);
        lch_hybrid_write_run(out, value, end - at, width);
        written = at = end;
    }
    write_packed(out, values + written, count - written, width);
}

void lch_hybrid_write_bitmap(lch_buffer *out, const uint8_t *bitmap, size_t count) {
    lch_buffer_varint(out, lch_bitmap_bytes(count) << 1 | 1);
    lch_buffer_add(out, bitmap, count / 8);
    if (count % 8)
        lch_buffer_byte(out, bitmap[count / 8] & ((1 << (count % 8)) - 1));
}
