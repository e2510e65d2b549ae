#include "codec/json_cursor.h"

#include "base/number.h"

#define REPLACEMENT_CHARACTER 0xfffd

static bool fail(lch_json_cursor *cursor) {
    cursor->failed = true;
    cursor->at = cursor->end;
    return false;
}

static bool take(lch_json_cursor *cursor, char symbol) {
    bool found = lch_json_peek(cursor) == symbol;
    cursor->at += found;
    return found;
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
    if (!take(cursor, '"'))
        return fail(cursor);
    key->data = cursor->at;
    if (!skip_string(cursor))
        return false;
    key->size = (size_t)(cursor->at - key->data) - 1;
    return take(cursor, ':') || fail(cursor);
}

bool lch_json_first_member(lch_json_cursor *cursor, lch_span *key) {
    if (take(cursor, '{'))
        return !take(cursor, '}') && take_key(cursor, key);
    if (!lch_json_take_null(cursor))
        fail(cursor);
    return false;
}

bool lch_json_later_member(lch_json_cursor *cursor, lch_span *key) {
    if (take(cursor, ','))
        return take_key(cursor, key);
    if (!take(cursor, '}'))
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
    else if (take(cursor, '"'))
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

static char *put_character(char *out, uint32_t point) {
    size_t size = point && point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        out[i] = (char)(0x80 | (point & 0x3f));
    out[0] = (char)(size == 1 ? point : (0xff00U >> size) | point);
    return out + size;
}

/* Takes any escape, and gives its character, or -1. */
static int32_t take_escape(lch_json_cursor *cursor) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    int32_t unit = escaped_unit(cursor->at, cursor->end);
    if (unit < 0) {
        const char *letter = memchr(letters, cursor->at[1], sizeof letters - 1);
        cursor->at += 2;
        return letter ? meanings[letter - letters] : -1;
    }
    cursor->at += 6;
    if (unit < 0xd800 || unit > 0xdfff)
        return unit;
    int32_t low = escaped_unit(cursor->at, cursor->end);
    if (unit >= 0xdc00 || low < 0xdc00 || low > 0xdfff)
        return REPLACEMENT_CHARACTER;
    cursor->at += 6;
    return 0x10000 + (unit - 0xd800) * 0x400 + (low - 0xdc00);
}

size_t lch_json_take_string(lch_json_cursor *cursor, char *out) {
    if (!take(cursor, '"'))
        return fail(cursor);
    const char *at = cursor->at, *end = cursor->end;
    char *next = out;
    while (at < end && *at != '"' && *at != '\0') {
        if (*at != '\\') {
            *next++ = *at++;
        } else if (end - at < 2) {
            break;
        } else if (at[1] == '"') {
            *next++ = '"';
            at += 2;
        } else {
            cursor->at = at;
            int32_t point = take_escape(cursor);
            if (point < 0)
                break;
            next = put_character(next, (uint32_t)point);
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
