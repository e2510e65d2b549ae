/* Characters of UTF-8 text, and their case. */
#pragma once

#include "base/buffer.h"

/* Writes at most four bytes, and returns how many. */
size_t lch_utf8_encode(uint32_t point, char *out);

/* The bytes of the character at the start of a text that is not empty. */
static inline size_t lch_utf8_step(lch_span text) {
    size_t size = 1;
    while (size < text.size && ((uint8_t)text.data[size] & 0xc0) == 0x80)
        size++;
    return size;
}

/* The code point of one character. */
uint32_t lch_utf8_decode(lch_span character);

/* Appends the text in upper or lower case, one character for one. */
lochan_status lch_change_case(lch_buffer *out, lch_span text, bool upper, lochan_error *err);
