/* Borrowed bytes or text, not ended by NUL. */
#pragma once

#include "base/status.h"

#include <string.h>

typedef struct {
    const char *data;
    size_t size;
} lch_span;

/* The arguments for "%.*s", shortened to suit a message. */
#define LCH_SHOW(span) (int)lch_utf8_cut(span, 200).size, (span).data

/* The bytes of an object, such as a number that is the key of a map. */
#define LCH_BYTES_AT(pointer) ((lch_span){(const char *)(pointer), sizeof *(pointer)})

static inline lch_span lch_span_of(const char *text) {
    return (lch_span){text, strlen(text)};
}

/* The caller has checked that it holds that many bytes. */
static inline lch_span lch_span_after(lch_span span, size_t bytes) {
    return (lch_span){span.data + bytes, span.size - bytes};
}

static inline bool lch_span_equal(lch_span a, lch_span b) {
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* Orders by unsigned bytes. */
static inline int lch_span_compare(lch_span a, lch_span b) {
    size_t shared = LCH_MIN(a.size, b.size);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

bool lch_span_is(lch_span span, const char *word); /* ignores ASCII case */
lch_span lch_span_trim(lch_span span);             /* drops ASCII white space at both ends */
bool lch_starts_with(const char *text, const char *prefix);
bool lch_ends_with(const char *text, const char *suffix);

static inline bool lch_is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static inline char lch_ascii_lower(char byte) {
    return byte >= 'A' && byte <= 'Z' ? (char)(byte | 0x20) : byte;
}

/* The value of a hexadecimal digit, or -1. */
static inline int lch_hex_digit(char digit) {
    int letter = digit | 0x20;
    return lch_is_digit(digit)              ? digit - '0'
           : letter >= 'a' && letter <= 'f' ? letter - 'a' + 10
                                            : -1;
}

bool lch_utf8_valid(lch_span text);
size_t lch_utf8_valid_size(lch_span text); /* the bytes before the first fault */
size_t lch_utf8_length(lch_span text);
lch_span lch_utf8_prefix(lch_span text, size_t code_points);
lch_span lch_utf8_cut(lch_span text, size_t max_bytes); /* never inside a character */
