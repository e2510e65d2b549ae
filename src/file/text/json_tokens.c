#include "file/text/json_tokens.h"

#define MOST_DEPTH 100 /* leaves room within LCH_MAX_DEPTH for what formats add */

static bool fail(lch_json_tokens *tokens, const char *problem) {
    if (!tokens->problem)
        tokens->problem = problem;
    return false;
}

static lch_span rest_of(const lch_json_tokens *tokens) {
    return (lch_span){tokens->cursor.at, (size_t)(tokens->cursor.end - tokens->cursor.at)};
}

static lch_span advance(lch_json_tokens *tokens, size_t size) {
    tokens->cursor.at += size;
    return (lch_span){tokens->cursor.at - size, size};
}

/* The next byte that is not white space, or 0 at the end and after a problem. */
static char peek(lch_json_tokens *tokens) {
    return tokens->problem ? (char)0 : lch_json_peek(&tokens->cursor);
}

static bool take(lch_json_tokens *tokens, char byte) {
    return !tokens->problem && lch_json_take(&tokens->cursor, byte);
}

static bool take_escape(lch_json_tokens *tokens) {
    char character[4];
    int size = lch_json_take_escape(&tokens->cursor, character);
    if (size < 0)
        return fail(tokens,
                    size == LCH_JSON_HALF_PAIR ? "half of a surrogate pair" : "an unknown escape");
    lch_buffer_add(&tokens->unescaped, character, (size_t)size);
    return true;
}

/* Reads a string whose opening quote was taken. */
static lch_span take_string(lch_json_tokens *tokens) {
    tokens->unescaped.size = 0;
    for (bool escaped = false;; escaped = true) {
        const char *text = tokens->cursor.at;
        size_t size = 0;
        while (size < rest_of(tokens).size && text[size] != '"' && text[size] != '\\')
            size++;
        if (size == rest_of(tokens).size) {
            fail(tokens, "a string that is never closed");
            return (lch_span){"", 0};
        }
        lch_span run = advance(tokens, size);
        bool closed = text[size] == '"';
        if (escaped || !closed)
            lch_buffer_add(&tokens->unescaped, run.data, run.size);
        if (closed) {
            advance(tokens, 1);
            return escaped ? lch_buffer_span(&tokens->unescaped) : run;
        }
        if (!take_escape(tokens))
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
static lch_json_token take_word(lch_json_tokens *tokens) {
    static const char *const words[] = {"null", "true", "false", "NaN", "Infinity", "-Infinity"};
    size_t size = peek(tokens) ? number_size(rest_of(tokens)) : 0;
    if (size > 0)
        return (lch_json_token){LCH_JSON_WORD, advance(tokens, size)};
    for (size_t i = 0; i < LCH_COUNT(words) && !tokens->problem; i++) {
        size = strlen(words[i]);
        if (size <= rest_of(tokens).size && memcmp(tokens->cursor.at, words[i], size) == 0)
            return (lch_json_token){i ? LCH_JSON_WORD : LCH_JSON_NULL, advance(tokens, size)};
    }
    fail(tokens, "no value where one belongs");
    return (lch_json_token){LCH_JSON_NULL, advance(tokens, 0)};
}

lch_json_token lch_json_next_value(lch_json_tokens *tokens) {
    char byte = peek(tokens);
    if (take(tokens, '"'))
        return (lch_json_token){LCH_JSON_STRING, take_string(tokens)};
    if (byte != '{' && byte != '[')
        return take_word(tokens);
    if (++tokens->depth > MOST_DEPTH)
        fail(tokens, "values nested more than 100 deep");
    tokens->just_opened = true;
    return (lch_json_token){byte == '{' ? LCH_JSON_OBJECT : LCH_JSON_ARRAY, advance(tokens, 1)};
}

static bool next_within(lch_json_tokens *tokens, char closing) {
    bool first = tokens->just_opened;
    tokens->just_opened = false;
    if (take(tokens, closing)) {
        tokens->depth--;
        return false;
    }
    return (first && !tokens->problem) || take(tokens, ',') ||
           fail(tokens, "no comma or closing bracket where one belongs");
}

bool lch_json_next_item(lch_json_tokens *tokens) {
    return next_within(tokens, ']');
}

bool lch_json_next_member(lch_json_tokens *tokens, lch_span *key) {
    if (!next_within(tokens, '}'))
        return false;
    if (!take(tokens, '"'))
        return fail(tokens, "no key in double quotes where one belongs");
    *key = take_string(tokens);
    return take(tokens, ':') || fail(tokens, "a key without a colon");
}

lch_span lch_json_finish_value(lch_json_tokens *tokens, lch_json_token token) {
    if (token.kind < LCH_JSON_OBJECT)
        return token.text;
    lch_span key;
    while (token.kind == LCH_JSON_OBJECT ? lch_json_next_member(tokens, &key)
                                         : lch_json_next_item(tokens))
        lch_json_finish_value(tokens, lch_json_next_value(tokens));
    return (lch_span){token.text.data, (size_t)(tokens->cursor.at - token.text.data)};
}

lochan_status lch_json_tokens_end(lch_json_tokens *tokens, lochan_error *err) {
    LCH_TRY(lch_buffer_status(&tokens->unescaped, err));
    peek(tokens);
    if (rest_of(tokens).size > 0)
        fail(tokens, "more after the end of the value");
    if (!tokens->problem)
        return LOCHAN_OK;
    if (rest_of(tokens).size == 0)
        return lch_fail(err, LOCHAN_INVALID,
                        "the JSON ends early: each line must hold one whole object");
    return lch_fail(err, LOCHAN_INVALID, "the JSON has %s, at '%.*s'", tokens->problem,
                    LCH_SHOW(lch_utf8_cut(rest_of(tokens), 40)));
}
