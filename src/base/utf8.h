/* The characters of UTF-8 text. What takes a text as a whole is declared in span.h. */
#pragma once

#include "base/span.h"

static inline bool lch_utf8_continues(char byte) {
    return ((uint8_t)byte & 0xc0) == 0x80;
}

/* The size of the character that starts a text, which is not empty and need not be valid. */
static inline size_t lch_utf8_step(lch_span text) {
    size_t size = 1;
    while (size < text.size && lch_utf8_continues(text.data[size]))
        size++;
    return size;
}

/* The code point of one character. */
uint32_t lch_utf8_decode(lch_span character);

/* The size of the character that starts a text, or 0 if it is not valid. */
size_t lch_utf8_first(lch_span text, uint32_t *point);

/* Writes at most four bytes, and returns how many. */
size_t lch_utf8_encode(uint32_t point, char *out);

/* Whether each of `count` texts is valid. They lie end to end, as in an Arrow array. */
bool lch_utf8_all_valid(const char *bytes, const int32_t *offsets, size_t count);
