/* Walks JSON text without building a tree, for documents with many small objects. A fault sets
 * `failed` and ends the text, so check once, afterwards. What is passed over is checked only for
 * its quotes and brackets. */
#pragma once

#include "base/span.h"

/* Stands for U+0000 in text that a NUL ends, as in Java. lch_json_quote turns it back. */
#define LCH_JSON_NUL "\xc0\x80"

typedef struct {
    const char *at, *end;
    bool failed;
} lch_json_cursor;

static inline lch_json_cursor lch_json_cursor_over(lch_span text) {
    return (lch_json_cursor){text.data, text.data + text.size, false};
}

/* The first character of what comes next, or NUL at the end. */
static inline char lch_json_peek(lch_json_cursor *cursor) {
    for (; cursor->at < cursor->end; cursor->at++)
        if (*cursor->at != ' ' && *cursor->at != '\n' && *cursor->at != '\r' && *cursor->at != '\t')
            return *cursor->at;
    return '\0';
}

static inline bool lch_json_take(lch_json_cursor *cursor, char symbol) {
    bool found = lch_json_peek(cursor) == symbol;
    cursor->at += found;
    return found;
}

bool lch_json_take_null(lch_json_cursor *cursor); /* false, and no fault, for any other value */

/* Steps to the value of an object's first member, or of its next one. False after the last, and
 * for null in place of the object. `key` is as written between its quotes. */
bool lch_json_first_member(lch_json_cursor *cursor, lch_span *key);
bool lch_json_later_member(lch_json_cursor *cursor, lch_span *key);

#define LCH_JSON_EACH_MEMBER(cursor, key)                                                          \
    for (bool more_ = lch_json_first_member(cursor, key); more_;                                   \
         more_ = lch_json_later_member(cursor, key))

/* Whether a key is the string literal `word`. */
#define LCH_JSON_KEY_IS(key, word) lch_span_equal(key, (lch_span){word, sizeof(word) - 1})

lch_span lch_json_take_value(lch_json_cursor *cursor); /* any value, as it is written */

/* These leave `*out` as it is for null. */
void lch_json_take_int64(lch_json_cursor *cursor, int64_t *out);
void lch_json_take_bool(lch_json_cursor *cursor, bool *out);

/* Writes a string's content and a NUL to `out`, which needs no more room than the string takes
 * with its quotes, and may be its opening quote. Returns the size. */
size_t lch_json_take_string(lch_json_cursor *cursor, char *out);

/* Takes the escape that the cursor is at, and writes its character as up to 4 bytes of UTF-8.
 * Returns their number, or one of these. */
#define LCH_JSON_UNKNOWN_ESCAPE (-1)
#define LCH_JSON_HALF_PAIR (-2) /* a surrogate without its partner, which is taken */
int lch_json_take_escape(lch_json_cursor *cursor, char *out);

/* A cursor at the string of a key that a member gave. */
static inline lch_json_cursor lch_json_cursor_at_key(lch_span key) {
    return lch_json_cursor_over((lch_span){key.data - 1, key.size + 2});
}
