/* Reads tokens, and takes words, names and strings off the front of a text. */
#include "base/system.h"
#include "base/utf8.h"
#include "expr/syntax.h"

#include <stdio.h>

static bool is_word_part(char c) {
    return lch_is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           (unsigned char)c >= 0x80;
}

static bool looking_at(const char *at, const char *end, const char *text) {
    size_t size = strlen(text);
    return (size_t)(end - at) >= size && memcmp(at, text, size) == 0;
}

/* Stops at a comment that never ends. */
static const char *skip_blanks(const char *at, const char *end) {
    while (at < end) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
            at++;
        } else if (looking_at(at, end, "--")) {
            const char *newline = memchr(at, '\n', (size_t)(end - at));
            at = newline ? newline : end;
        } else if (looking_at(at, end, "/*")) {
            const char *close = at + 2;
            while (close < end && !looking_at(close, end, "*/"))
                close++;
            if (close == end)
                break;
            at = close + 2;
        } else {
            break;
        }
    }
    return at;
}

/* NULL if the quote is never closed. */
static const char *skip_quoted(const char *at, const char *end, bool escapes) {
    char quote = *at++;
    while (at < end) {
        bool pair = at + 1 < end && (*at == quote ? at[1] == quote : escapes && *at == '\\');
        if (!pair && *at == quote)
            return at + 1;
        at += pair ? 2 : 1;
    }
    return NULL;
}

static const char *skip_while(const char *at, const char *end, bool (*test)(char)) {
    while (at < end && test(*at))
        at++;
    return at;
}

static const char *skip_number(const char *at, const char *end) {
    at = skip_while(at, end, lch_is_digit);
    if (at < end && *at == '.')
        at = skip_while(at + 1, end, lch_is_digit);
    if (end - at > 2 && (*at | 0x20) == 'e' && (at[1] == '+' || at[1] == '-') &&
        lch_is_digit(at[2]))
        at += 2;
    return skip_while(at, end, is_word_part);
}

static const char *skip_symbol(const char *at, const char *end) {
    static const char *const long_symbols[] = {
        "<=>", "<=", ">=", "<>", "!=", "==", "=>", "||", "::"};
    for (size_t i = 0; i < LCH_COUNT(long_symbols); i++)
        if (looking_at(at, end, long_symbols[i]))
            return at + strlen(long_symbols[i]);
    return at + 1;
}

static lch_token read_token(const char *at, const char *end) {
    at = skip_blanks(at, end);
    if (at == end)
        return (lch_token){LCH_TOKEN_END, {at, 0}};
    bool raw = looking_at(at, end, "r'") || looking_at(at, end, "R'");
    lch_token_kind kind = LCH_TOKEN_SYMBOL;
    const char *stop = NULL;
    if (raw || *at == '\'') {
        kind = LCH_TOKEN_STRING;
        stop = skip_quoted(at + raw, end, !raw);
    } else if (*at == '`' || *at == '"') {
        kind = LCH_TOKEN_QUOTED;
        stop = skip_quoted(at, end, false);
    } else if (lch_is_digit(*at) || (*at == '.' && at + 1 < end && lch_is_digit(at[1]))) {
        kind = LCH_TOKEN_NUMBER;
        stop = skip_number(at, end);
    } else if (is_word_part(*at)) {
        kind = LCH_TOKEN_WORD;
        stop = skip_while(at, end, is_word_part);
    } else if (!looking_at(at, end, "/*")) {
        stop = skip_symbol(at, end);
    }
    if (!stop)
        return (lch_token){LCH_TOKEN_BROKEN, {at, (size_t)(end - at)}};
    return (lch_token){kind, {at, (size_t)(stop - at)}};
}

void lch_parser_init(lch_parser *parser, lch_arena *arena, lch_span text) {
    *parser = (lch_parser){.arena = arena,
                           .text = text,
                           .token = read_token(text.data, text.data + text.size),
                           .previous_end = text.data,
                           .now = lch_wall_clock_ms() * 1000};
}

void lch_parser_advance(lch_parser *parser) {
    if (parser->token.kind == LCH_TOKEN_SYMBOL && parser->token.text.data[0] == ';')
        parser->now = lch_wall_clock_ms() * 1000;
    parser->previous_end = parser->token.text.data + parser->token.text.size;
    parser->token = read_token(parser->previous_end, parser->text.data + parser->text.size);
}

/* Whether `word` is the first of `words`. */
static bool leads(lch_span word, const char *words) {
    for (size_t i = 0; i < word.size; i++)
        if (!words[i] || lch_ascii_lower(word.data[i]) != lch_ascii_lower(words[i]))
            return false;
    return words[word.size] == ' ' || words[word.size] == '\0';
}

bool lch_word_among(lch_span word, const char *words) {
    while (!leads(word, words)) {
        words = strchr(words, ' ');
        if (!words)
            return false;
        words++;
    }
    return true;
}

static bool token_leads(lch_token token, const char *words) {
    return (token.kind == LCH_TOKEN_WORD || token.kind == LCH_TOKEN_SYMBOL) &&
           leads(token.text, words);
}

bool lch_accept(lch_parser *parser, const char *words) {
    if (!token_leads(parser->token, words))
        return false;
    lch_parser ahead = *parser;
    do {
        words += ahead.token.text.size;
        lch_parser_advance(&ahead);
        if (!*words++) {
            *parser = ahead;
            return true;
        }
    } while (token_leads(ahead.token, words));
    return false;
}

bool lch_peek(const lch_parser *parser, const char *words) {
    lch_parser ahead = *parser;
    return lch_accept(&ahead, words);
}

lochan_status lch_expect(lch_parser *parser, const char *words, lochan_error *err) {
    if (lch_accept(parser, words))
        return LOCHAN_OK;
    char quoted[64];
    snprintf(quoted, sizeof quoted, is_word_part(*words) ? "%s" : "'%s'", words);
    return lch_expected(parser, quoted, err);
}

bool lch_peek_alias(const lch_parser *parser) {
    if (parser->token.kind != LCH_TOKEN_WORD)
        return parser->token.kind == LCH_TOKEN_QUOTED;
    return !lch_is_reserved_word(parser->token.text) &&
           !lch_word_among(parser->token.text,
                           "ANTI CROSS EXCEPT FOR FULL GROUP INNER INTERSECT JOIN LATERAL LEFT "
                           "LIMIT MINUS NATURAL OFFSET ON ORDER OVER QUALIFY RIGHT SEMI SET UNION "
                           "USING VALUES WINDOW") &&
           !lch_peek(parser, "VERSION AS") && !lch_peek(parser, "TIMESTAMP AS");
}

/* Reads the four digits of \u, if they are there. */
static bool take_code_unit(const char **at, const char *end, uint32_t *out) {
    char bytes[2];
    if (end - *at < 6 || !looking_at(*at, end, "\\u") ||
        !lch_decode_hex((lch_span){*at + 2, 4}, bytes))
        return false;
    *out = (uint32_t)((uint8_t)bytes[0] << 8 | (uint8_t)bytes[1]);
    *at += 6;
    return true;
}

/* Resolves the escape at `*at` as Spark does, and gives the new end of the output. */
static char *unescape(const char **at, const char *end, char *out) {
    uint32_t point, low;
    if (take_code_unit(at, end, &point)) {
        const char *next = *at;
        if (point >> 10 == 0x36 && take_code_unit(&next, end, &low) && low >> 10 == 0x37) {
            point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
            *at = next;
        }
        return out + lch_utf8_encode(point, out);
    }
    static const char letters[] = "0bnrtZ", meanings[] = "\0\b\n\r\t\x1a";
    char letter = (*at)[1];
    const char *known = memchr(letters, letter, sizeof letters - 1);
    if (letter == '%' || letter == '_') /* left for LIKE */
        *out++ = '\\';
    *out++ = known ? meanings[known - letters] : letter;
    *at += 2;
    return out;
}

/* The text of the next token, without its quotes and with a NUL after it. */
static lochan_status token_text(const lch_parser *parser, lch_span *out, lochan_error *err) {
    lch_token token = parser->token;
    const char *at = token.text.data, *end = at + token.text.size;
    char *text;
    LCH_NEW(parser->arena, text, token.text.size + 1);
    bool escapes = *at == '\'';
    int quote = -1;
    if (token.kind != LCH_TOKEN_WORD) {
        quote = (unsigned char)*--end;
        at += token.kind == LCH_TOKEN_STRING && !escapes ? 2 : 1;
    }
    char *next = text;
    while (at < end) {
        if (escapes && *at == '\\') {
            next = unescape(&at, end, next);
        } else {
            *next++ = *at;
            at += (unsigned char)*at == quote ? 2 : 1;
        }
    }
    *out = (lch_span){text, (size_t)(next - text)};
    if (!lch_utf8_valid(*out))
        return lch_syntax_error(parser, err, "this text is not valid UTF-8");
    return LOCHAN_OK;
}

lochan_status lch_take_string(lch_parser *parser, lch_span *out, lochan_error *err) {
    LCH_TRY(token_text(parser, out, err));
    lch_parser_advance(parser);
    return LOCHAN_OK;
}

static lochan_status take_without_nul(lch_parser *parser, const char *what, const char **out,
                                      lochan_error *err) {
    lch_span text;
    LCH_TRY(token_text(parser, &text, err));
    if (strlen(text.data) != text.size)
        return lch_syntax_error(parser, err, "%s cannot hold a NUL character", what);
    lch_parser_advance(parser);
    *out = text.data;
    return LOCHAN_OK;
}

static bool at_name(const lch_parser *parser) {
    return parser->token.kind == LCH_TOKEN_WORD ||
           (parser->token.kind == LCH_TOKEN_QUOTED && parser->token.text.size > 2);
}

lochan_status lch_expect_name(lch_parser *parser, const char *what, const char **out,
                              lochan_error *err) {
    if (!at_name(parser))
        return lch_expected(parser, what, err);
    return take_without_nul(parser, what, out, err);
}

/* A table's name and the way to its deepest field. */
#define MAX_NAME_PARTS (2 * LCH_MAX_DEPTH)

lochan_status lch_expect_path(lch_parser *parser, const char *what, const char ***names,
                              size_t *count, lochan_error *err) {
    *names = NULL;
    *count = 0;
    for (;;) {
        const char *name = NULL;
        if (*count == MAX_NAME_PARTS)
            return lch_syntax_error(parser, err, "this name has more than %d parts",
                                    MAX_NAME_PARTS);
        LCH_TRY(lch_expect_name(parser, what, &name, err));
        LCH_PUSH(parser->arena, *names, *count, name);
        lch_parser ahead = *parser;
        if (!lch_accept(&ahead, ".") || !at_name(&ahead))
            return LOCHAN_OK;
        *parser = ahead;
    }
}

lochan_status lch_expect_string(lch_parser *parser, const char *what, const char **out,
                                lochan_error *err) {
    if (parser->token.kind != LCH_TOKEN_STRING)
        return lch_expected(parser, what, err);
    return take_without_nul(parser, what, out, err);
}

lochan_status lch_expect_integer(lch_parser *parser, const char *what, int64_t *out,
                                 lochan_error *err) {
    lch_parser ahead = *parser;
    bool negative = lch_accept(&ahead, "-");
    lch_span digits = ahead.token.text;
    char text[24];
    int size = snprintf(text, sizeof text, "%s%.*s", negative ? "-" : "",
                        (int)LCH_MIN(digits.size, sizeof text), digits.data);
    if (ahead.token.kind != LCH_TOKEN_NUMBER || size >= (int)sizeof text ||
        !lch_parse_int64(lch_span_of(text), out))
        return lch_expected(parser, what, err);
    lch_parser_advance(&ahead);
    *parser = ahead;
    return LOCHAN_OK;
}

lochan_status lch_parser_descend(lch_parser *parser, lochan_error *err) {
    if (parser->depth >= LCH_MAX_DEPTH)
        return lch_syntax_error(parser, err, "this is nested more than %d deep", LCH_MAX_DEPTH);
    parser->depth++;
    return LOCHAN_OK;
}
