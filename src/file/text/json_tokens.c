#include "file/text/json_tokens.h"

#include "file/text/characters.h"

#define MOST_DEPTH 100 /* leaves room within LCH_MAX_DEPTH for what formats add */

static bool fail(lch_json_cursor *cursor, const char *problem) {
    if (!cursor->problem)
        cursor->problem = problem;
    return false;
}

static lch_span advance(lch_json_cursor *cursor, size_t size) {
    lch_span passed = {cursor->rest.data, size};
    cursor->rest = (lch_span){passed.data + size, cursor->rest.size - size};
    return passed;
}

/* The next byte that is not white space, or 0 at the end and after a problem. */
static char peek(lch_json_cursor *cursor) {
    for (; cursor->rest.size > 0 && !cursor->problem; advance(cursor, 1)) {
        char byte = cursor->rest.data[0];
        if (byte != ' ' && byte != '\t' && byte != '\n' && byte != '\r')
            return byte;
    }
    return '\0';
}

static bool take(lch_json_cursor *cursor, char byte) {
    return peek(cursor) == byte && advance(cursor, 1).size;
}

/* Reads \uXXXX. */
static bool take_code_unit(lch_json_cursor *cursor, uint32_t *out) {
    static const char digits[] = "0123456789abcdefABCDEF";
    const char *text = cursor->rest.data;
    if (cursor->rest.size < 6 || text[0] != '\\' || text[1] != 'u')
        return false;
    *out = 0;
    for (size_t i = 2; i < 6; i++) {
        const char *found = memchr(digits, text[i], sizeof digits - 1);
        if (!found)
            return false;
        *out = *out << 4 | (uint32_t)(found - digits - (found - digits >= 16 ? 6 : 0));
    }
    advance(cursor, 6);
    return true;
}

static void add_character(lch_buffer *out, uint32_t code_point) {
    int following = (code_point >= 0x80) + (code_point >= 0x800) + (code_point >= 0x10000);
    lch_buffer_byte(out, (int)(code_point >> (6 * following)) |
                             (following ? 0xff80 >> following & 0xff : 0));
    while (following-- > 0)
        lch_buffer_byte(out, 0x80 | (int)(code_point >> (6 * following) & 0x3f));
}

static bool take_escape(lch_json_cursor *cursor) {
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter =
        cursor->rest.size >= 2 ? memchr(letters, cursor->rest.data[1], sizeof letters - 1) : NULL;
    if (letter) {
        lch_buffer_byte(&cursor->unescaped, meanings[letter - letters]);
        advance(cursor, 2);
        return true;
    }
    uint32_t unit, low;
    if (!take_code_unit(cursor, &unit))
        return fail(cursor, "an unknown escape");
    if (unit >= 0xd800 && unit < 0xe000) {
        if (unit >= 0xdc00 || !take_code_unit(cursor, &low) || low < 0xdc00 || low >= 0xe000)
            return fail(cursor, "half of a surrogate pair");
        unit = 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
    }
    add_character(&cursor->unescaped, unit);
    return true;
}

/* Reads a string whose opening quote was taken. */
static lch_span take_string(lch_json_cursor *cursor) {
    cursor->unescaped.size = 0;
    for (bool escaped = false;; escaped = true) {
        const char *text = cursor->rest.data;
        size_t size = 0;
        while (size < cursor->rest.size && text[size] != '"' && text[size] != '\\')
            size++;
        if (size == cursor->rest.size) {
            fail(cursor, "a string that is never closed");
            return (lch_span){"", 0};
        }
        lch_span run = advance(cursor, size);
        bool closed = text[size] == '"';
        if (escaped || !closed)
            lch_buffer_add(&cursor->unescaped, run.data, run.size);
        if (closed) {
            advance(cursor, 1);
            return escaped ? lch_buffer_span(&cursor->unescaped) : run;
        }
        if (!take_escape(cursor))
            return run;
    }
}

static size_t skip_digits(lch_span text, size_t at) {
    while (at < text.size && lch_is_digit(text.data[at]))
        at++;
    return at;
}

/* The size of the number that the text starts with, or 0. */
static size_t number_size(lch_span text) {
    size_t start = text.data[0] == '-', end = skip_digits(text, start);
    if (end > start && end < text.size && text.data[end] == '.')
        end = skip_digits(text, start = end + 1);
    if (end > start && end + 1 < text.size && (text.data[end] | 0x20) == 'e') {
        start = end + 1 + (text.data[end + 1] == '+' || text.data[end + 1] == '-');
        end = skip_digits(text, start);
    }
    return end > start ? end : 0;
}

/* Python writes NaN and Infinity bare, though JSON has no such words. */
static lch_json_token take_word(lch_json_cursor *cursor) {
    static const char *const words[] = {"null", "true", "false", "NaN", "Infinity", "-Infinity"};
    size_t size = peek(cursor) ? number_size(cursor->rest) : 0;
    if (size > 0)
        return (lch_json_token){LCH_TOKEN_WORD, advance(cursor, size)};
    for (size_t i = 0; i < LCH_COUNT(words) && !cursor->problem; i++) {
        size = strlen(words[i]);
        if (size <= cursor->rest.size && memcmp(cursor->rest.data, words[i], size) == 0)
            return (lch_json_token){i ? LCH_TOKEN_WORD : LCH_TOKEN_NULL, advance(cursor, size)};
    }
    fail(cursor, "no value where one belongs");
    return (lch_json_token){LCH_TOKEN_NULL, advance(cursor, 0)};
}

lch_json_token lch_json_next_value(lch_json_cursor *cursor) {
    char byte = peek(cursor);
    if (take(cursor, '"'))
        return (lch_json_token){LCH_TOKEN_STRING, take_string(cursor)};
    if (byte != '{' && byte != '[')
        return take_word(cursor);
    if (++cursor->depth > MOST_DEPTH)
        fail(cursor, "values nested more than 100 deep");
    cursor->just_opened = true;
    return (lch_json_token){byte == '{' ? LCH_TOKEN_OBJECT : LCH_TOKEN_ARRAY, advance(cursor, 1)};
}

static bool next_within(lch_json_cursor *cursor, char closing) {
    bool first = cursor->just_opened;
    cursor->just_opened = false;
    if (take(cursor, closing)) {
        cursor->depth--;
        return false;
    }
    return (first && !cursor->problem) || take(cursor, ',') ||
           fail(cursor, "no comma or closing bracket where one belongs");
}

bool lch_json_next_item(lch_json_cursor *cursor) {
    return next_within(cursor, ']');
}

bool lch_json_next_member(lch_json_cursor *cursor, lch_span *key) {
    if (!next_within(cursor, '}'))
        return false;
    if (!take(cursor, '"'))
        return fail(cursor, "no key in double quotes where one belongs");
    *key = take_string(cursor);
    return take(cursor, ':') || fail(cursor, "a key without a colon");
}

lch_span lch_json_finish_value(lch_json_cursor *cursor, lch_json_token token) {
    if (token.kind < LCH_TOKEN_OBJECT)
        return token.text;
    lch_span key;
    while (token.kind == LCH_TOKEN_OBJECT ? lch_json_next_member(cursor, &key)
                                          : lch_json_next_item(cursor))
        lch_json_finish_value(cursor, lch_json_next_value(cursor));
    return (lch_span){token.text.data, (size_t)(cursor->rest.data - token.text.data)};
}

lochan_status lch_json_cursor_end(lch_json_cursor *cursor, lochan_error *err) {
    LCH_TRY(lch_buffer_status(&cursor->unescaped, err));
    peek(cursor);
    if (cursor->rest.size > 0)
        fail(cursor, "more after the end of the value");
    if (!cursor->problem)
        return LOCHAN_OK;
    if (cursor->rest.size == 0)
        return lch_fail(err, LOCHAN_INVALID,
                        "the JSON ends early: each line must hold one whole object");
    return lch_fail(err, LOCHAN_INVALID, "the JSON has %s, at '%.*s'", cursor->problem,
                    LCH_SHOW(lch_utf8_cut(cursor->rest, 40)));
}
