#include "base/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void lch_base64_encode(lch_buffer *out, lch_span bytes) {
    for (size_t at = 0; at < bytes.size; at += 3) {
        size_t count = LCH_MIN(bytes.size - at, 3);
        uint32_t bits = 0;
        for (size_t i = 0; i < count; i++)
            bits |= (uint32_t)(uint8_t)bytes.data[at + i] << (16 - 8 * i);
        char group[4] = {'=', '=', '=', '='};
        for (size_t i = 0; i <= count; i++)
            group[i] = alphabet[bits >> (18 - 6 * i) & 63];
        lch_buffer_add(out, group, sizeof group);
    }
}

bool lch_base64_decode(lch_buffer *out, lch_span text) {
    if (text.size % 4 != 0)
        return false;
    for (int padding = 0; padding < 2 && text.size && text.data[text.size - 1] == '='; padding++)
        text.size--;
    uint32_t bits = 0, held = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *found = memchr(alphabet, text.data[i], sizeof alphabet - 1);
        if (!found)
            return false;
        bits = bits << 6 | (uint32_t)(found - alphabet);
        held += 6;
        if (held >= 8) {
            held -= 8;
            lch_buffer_byte(out, (int)(bits >> held & 0xff));
        }
    }
    return true;
}
