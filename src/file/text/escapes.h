/* How characters that would break a line of output are shown. */
#pragma once

#include "base/utf8.h"

/* The letter that follows a backslash for a line break or a tab, or else 0. */
static inline char lch_escape_letter(uint32_t code_point) {
    return code_point == '\n' ? 'n' : code_point == '\r' ? 'r' : code_point == '\t' ? 't' : '\0';
}
