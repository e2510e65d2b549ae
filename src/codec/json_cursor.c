#include "codec/json_cursor.h"

#include "base/number.h"
#include "base/utf8.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

static bool fail(lch_json_cursor *cursor) {
    cursor->failed = true;
    cursor->at = cursor->end;
    return false;
}

static bool take_word(lch_json_cursor *cursor, lch_span word) {
    bool found = lch_json_peek(cursor) == word.data[0] &&
                 (size_t)(cursor->end - cursor->at) >= word.size &&
                 memcmp(cursor->at, word.data, word.size) == 0;
    cursor->at += found ? word.size : 0;
    return found;
}

bool lch_json_take_null(lch_json_cursor *cursor) {
    return take_word(cursor, lch_span_of("null"));
}

/* The cursor is past the opening quote. */
static bool skip_string(lch_json_cursor *cursor) {
    for (const char *at = cursor->at; at < cursor->end; at++) {
        if (*at == '"') {
            cursor->at = at + 1;
            return true;
        }
        if (*at == '\\' && ++at == cursor->end)
            break;
    }
    return fail(cursor);
}

static bool take_key(lch_json_cursor *cursor, lch_span *key) {
    if (!lch_json_take(cursor, '"'))
        return fail(cursor);
    key->data = cursor->at;
    if (!skip_string(cursor))
        return false;
    key->size = (size_t)(cursor->at - key->data) - 1;
    return lch_json_take(cursor, ':') || fail(cursor);
}

bool lch_json_first_member(lch_json_cursor *cursor, lch_span *key) {
    if (lch_json_take(cursor, '{'))
        return !lch_json_take(cursor, '}') && take_key(cursor, key);
    if (!lch_json_take_null(cursor))
        fail(cursor);
    return false;
}

bool lch_json_later_member(lch_json_cursor *cursor, lch_span *key) {
    if (lch_json_take(cursor, ','))
        return take_key(cursor, key);
    if (!lch_json_take(cursor, '}'))
        fail(cursor);
    return false;
}

static void skip_nested(lch_json_cursor *cursor) {
    size_t depth = 0;
    while (cursor->at < cursor->end) {
        char symbol = *cursor->at++;
        if (symbol == '"')
            skip_string(cursor);
        else if (symbol == '{' || symbol == '[')
            depth++;
        else if ((symbol == '}' || symbol == ']') && --depth == 0)
            return;
    }
    fail(cursor);
}

lch_span lch_json_take_value(lch_json_cursor *cursor) {
    char first = lch_json_peek(cursor);
    const char *start = cursor->at;
    if (first == '{' || first == '[')
        skip_nested(cursor);
    else if (lch_json_take(cursor, '"'))
        skip_string(cursor);
    else
        while (cursor->at<cursor->end && * cursor->at> ' ' && *cursor->at != ',' &&
               *cursor->at != '}' && *cursor->at != ']')
            cursor->at++;
    if (cursor->at == start)
        fail(cursor);
    return (lch_span){start, (size_t)(cursor->at - start)};
}

void lch_json_take_int64(lch_json_cursor *cursor, int64_t *out) {
    if (!lch_json_take_null(cursor) && !lch_parse_int64(lch_json_take_value(cursor), out))
        fail(cursor);
}

void lch_json_take_bool(lch_json_cursor *cursor, bool *out) {
    if (take_word(cursor, lch_span_of("true")))
        *out = true;
    else if (take_word(cursor, lch_span_of("false")))
        *out = false;
    else if (!lch_json_take_null(cursor))
        fail(cursor);
}

/* The number of the escape \uXXXX at `at`, or -1. */
static int32_t escaped_unit(const char *at, const char *end) {
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    int32_t unit = 0;
    for (int i = 2; i < 6; i++) {
        if (lch_hex_digit(at[i]) < 0)
            return -1;
        unit = unit * 16 + lch_hex_digit(at[i]);
    }
    return unit;
}

int lch_json_take_escape(lch_json_cursor *cursor, char *out) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter =
        cursor->end - cursor->at >= 2 ? memchr(letters, cursor->at[1], sizeof letters - 1) : NULL;
    if (letter) {
        cursor->at += 2;
        return (int)lch_utf8_encode((uint32_t)meanings[letter - letters], out);
    }
    int32_t unit = escaped_unit(cursor->at, cursor->end);
    if (unit < 0)
        return LCH_JSON_UNKNOWN_ESCAPE;
    cursor->at += 6;
    if (unit < 0xd800 || unit > 0xdfff)
        return (int)lch_utf8_encode((uint32_t)unit, out);
    int32_t low = escaped_unit(cursor->at, cursor->end);
    if (unit >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
        return LCH_JSON_HALF_PAIR;
    cursor->at += 6;
    return (int)lch_utf8_encode((uint32_t)(0x10000 + (unit - 0xd800) * 0x400 + (low - 0xdc00)),
                                out);
}

/* Gives the end of what was written, or NULL. Strings that were cut short end in half a pair. */
static char *take_escape_as_text(lch_json_cursor *cursor, char *out) {
    int size = lch_json_take_escape(cursor, out);
    if (size == LCH_JSON_HALF_PAIR)
        return stpcpy(out, REPLACEMENT_CHARACTER);
    if (size == LCH_JSON_UNKNOWN_ESCAPE)
        return NULL;
    return *out ? out + size : stpcpy(out, LCH_JSON_NUL);
}

size_t lch_json_take_string(lch_json_cursor *cursor, char *out) {
    if (!lch_json_take(cursor, '"'))
        return fail(cursor);
    const char *at = cursor->at, *end = cursor->end;
    char *next = out;
    while (at < end && *at != '"' && *at != '\0') {
        if (*at != '\\') {
            *next++ = *at++;
        } else if (end - at >= 2 && at[1] == '"') {
            *next++ = '"';
            at += 2;
        } else {
            cursor->at = at;
            char *after = take_escape_as_text(cursor, next);
            if (!after)
                break;
            next = after;
            at = cursor->at;
        }
    }
    if (at < end && *at == '"')
        cursor->at = at + 1;
    else
        fail(cursor);
    *next = '\0';
    return (size_t)(next - out);
}
