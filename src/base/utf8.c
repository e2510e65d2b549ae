#include "base/utf8.h"

#include "base/bits.h"
#include "base/cpu.h"

/* The size of the character that starts `text`, or 0 if it is not well formed. */
static size_t character_size(const char *text, size_t available) {
    uint8_t lead = (uint8_t)text[0];
    if (lead < 0x80)
        return 1;
    size_t size = lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf5 ? 4 : 0;
    if (!size || size > available)
        return 0;
    for (size_t i = 1; i < size; i++)
        if (!lch_utf8_continues(text[i]))
            return 0;
    uint8_t second = (uint8_t)text[1];
    bool overlong = (lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90);
    bool outside_unicode = (lead == 0xed && second > 0x9f) || (lead == 0xf4 && second > 0x8f);
    return overlong || outside_unicode ? 0 : size;
}

static bool is_ascii_block(const char *text) {
    uint64_t bits =
        lch_load64(text) | lch_load64(text + 8) | lch_load64(text + 16) | lch_load64(text + 24);
    return !(bits & 0x8080808080808080ULL);
}

size_t lch_utf8_valid_size(lch_span text) {
    size_t at = 0;
    while (at < text.size) {
        while (text.size - at >= 32 && is_ascii_block(text.data + at))
            at += 32;
        for (size_t stop = LCH_MIN(at + 32, text.size); at < stop;) {
            size_t size = character_size(text.data + at, text.size - at);
            if (!size)
                return at;
            at += size;
        }
    }
    return at;
}

bool lch_utf8_valid(lch_span text) {
    return lch_utf8_valid_size(text) == text.size;
}

size_t lch_utf8_length(lch_span text) {
    size_t length = 0;
    for (size_t i = 0; i < text.size; i++)
        length += !lch_utf8_continues(text.data[i]);
    return length;
}

lch_span lch_utf8_prefix(lch_span text, size_t code_points) {
    if (text.size <= code_points)
        return text;
    for (size_t i = 0; i < text.size; i++)
        if (!lch_utf8_continues(text.data[i]) && code_points-- == 0)
            return (lch_span){text.data, i};
    return text;
}

lch_span lch_utf8_cut(lch_span text, size_t max_bytes) {
    if (text.size <= max_bytes)
        return text;
    while (max_bytes && lch_utf8_continues(text.data[max_bytes]))
        max_bytes--;
    return (lch_span){text.data, max_bytes};
}

size_t lch_utf8_encode(uint32_t point, char *out) {
    static const uint8_t marks[] = {0, 0, 0xc0, 0xe0, 0xf0};
    size_t size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(marks[size] | point);
    return size;
}

uint32_t lch_utf8_decode(lch_span character) {
    uint32_t point = (uint8_t)character.data[0];
    if (character.size == 1 || character.size > 4)
        return point;
    point &= 0x7fU >> character.size;
    for (size_t i = 1; i < character.size; i++)
        point = point << 6 | (character.data[i] & 0x3f);
    return point;
}

size_t lch_utf8_first(lch_span text, uint32_t *point) {
    size_t size = character_size(text.data, text.size);
    *point = lch_utf8_decode((lch_span){text.data, LCH_MAX(size, 1)});
    return size;
}

LCH_INLINE void join_bits_loop(const uint8_t *bytes, size_t size, uint8_t *out) {
    uint8_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= bytes[i];
    *out = bits;
}
LCH_TWINS(join_bits, join_bits_loop, (const uint8_t *bytes, size_t size, uint8_t *out),
          (bytes, size, out))

/* Each is valid if they are as a whole, and none starts inside a character. */
bool lch_utf8_all_valid(const char *bytes, const int32_t *offsets, size_t count) {
    if (offsets[count] == offsets[0])
        return true;
    lch_span all = {bytes + offsets[0], (size_t)(offsets[count] - offsets[0])};
    uint8_t bits;
    join_bits((const uint8_t *)all.data, all.size, &bits);
    if (bits < 0x80)
        return true;
    bool split = false;
    for (size_t i = 1; i < count && offsets[i] < offsets[count]; i++)
        split |= lch_utf8_continues(bytes[offsets[i]]);
    return !split && lch_utf8_valid(all);
}
