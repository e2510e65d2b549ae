/* Single characters of UTF-8 text. */
#pragma once

#include "base/span.h"

static inline bool lch_is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

/* The size of the UTF-8 character that `text` starts with, or 0 if it is not valid. */
size_t lch_decode_character(lch_span text, uint32_t *code_point);

/* The letter that follows a backslash for a line break or a tab, or else 0. */
static inline char lch_escape_letter(uint32_t code_point) {
    return code_point == '\n' ? 'n' : code_point == '\r' ? 'r' : code_point == '\t' ? 't' : '\0';
}
