/* The %XX escapes of URIs and of partition folders. */
#pragma once

#include "base/span.h"

/* Writes at most text.size bytes, and returns how many. A % without two digits stays. */
static inline size_t lch_percent_decode(char *out, lch_span text) {
    size_t size = 0;
    for (const char *at = text.data, *end = at + text.size; at < end; at++) {
        bool coded =
            *at == '%' && end - at > 2 && lch_hex_digit(at[1]) >= 0 && lch_hex_digit(at[2]) >= 0;
        out[size++] = coded ? (char)(lch_hex_digit(at[1]) * 16 + lch_hex_digit(at[2])) : *at;
        at += coded ? 2 : 0;
    }
    return size;
}
