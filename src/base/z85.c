#include "base/z85.h"

#define BASE 85

static const char alphabet[] =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

void lch_z85_encode(lch_buffer *out, lch_span bytes) {
    for (size_t at = 0; at < bytes.size; at += 4) {
        uint32_t word = 0;
        memcpy(&word, bytes.data + at, LCH_MIN(bytes.size - at, 4));
        word = __builtin_bswap32(word);
        char group[5];
        for (size_t i = sizeof group; i-- > 0; word /= BASE)
            group[i] = alphabet[word % BASE];
        lch_buffer_add(out, group, sizeof group);
    }
}

bool lch_z85_decode(lch_buffer *out, lch_span text) {
    if (text.size % 5 != 0)
        return false;
    for (size_t at = 0; at < text.size; at += 5) {
        uint64_t number = 0;
        for (size_t i = 0; i < 5; i++) {
            const char *found = memchr(alphabet, text.data[at + i], BASE);
            if (!found)
                return false;
            number = number * BASE + (uint64_t)(found - alphabet);
        }
        if (number > UINT32_MAX)
            return false;
        uint32_t word = __builtin_bswap32((uint32_t)number);
        lch_buffer_add(out, &word, sizeof word);
    }
    return true;
}
