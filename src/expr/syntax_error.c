/* Errors that quote SQL text, with a caret under the place. */
#include "base/utf8.h"
#include "expr/parser.h"

#include <stdarg.h>
#include <stdio.h>

/* How much of a long line an error shows on each side of its caret, in bytes. */
#define CONTEXT_BYTES 60

/* Copies text for a terminal: no control characters, and nothing that is not UTF-8. */
static void copy_printable(char *out, lch_span text) {
    bool valid = lch_utf8_valid(text);
    for (size_t i = 0; i < text.size; i++) {
        unsigned char c = (unsigned char)text.data[i];
        out[i] = (char)(c < ' ' || c == 0x7f ? ' ' : c >= 0x80 && !valid ? '?' : c);
    }
    out[text.size] = '\0';
}

/* Overwrites the password of any URL in `shown`, which is a copy of the part `part` of `text`. */
static void hide_passwords(char *shown, lch_span part, lch_span text) {
    const char *end = text.data + text.size;
    for (const char *at = text.data; (at = memmem(at, (size_t)(end - at), "://", 3));) {
        const char *secret = NULL, *secret_end = NULL;
        for (at += 3; at < end && !strchr(secret ? "'\"` \n" : "'\"` \n/", *at); at++) {
            secret = !secret && *at == ':' ? at + 1 : secret;
            secret_end = secret && *at == '@' ? at : secret_end;
        }
        for (; secret_end && secret < secret_end; secret++)
            if (secret >= part.data && secret < part.data + part.size)
                shown[secret - part.data] = '*';
    }
}

lochan_status lch_point_at(lochan_error *err, lochan_status status, lch_span text, const char *at) {
    if (status == LOCHAN_OK || status == LOCHAN_NO_MEMORY)
        return status;
    const char *start = text.data, *end = at, *text_end = text.data + text.size;
    size_t line = 1, column = 1;
    for (const char *c = text.data; c < at; c++) {
        column += !lch_utf8_continues(*c);
        if (*c == '\n') {
            line++;
            column = 1;
            start = c + 1;
        }
    }
    while (start < at && (at - start > CONTEXT_BYTES || lch_utf8_continues(*start)))
        start++;
    while (end < text_end && end - at < CONTEXT_BYTES && *end != '\n')
        end++;
    while (end > at && end < text_end && lch_utf8_continues(*end))
        end--;
    char shown[2 * CONTEXT_BYTES + 1], message[sizeof err->message];
    lch_span part = {start, (size_t)(end - start)};
    copy_printable(shown, part);
    hide_passwords(shown, part, text);
    memcpy(message, err->message, sizeof message);
    lch_span kept = lch_utf8_cut(lch_span_of(message), sizeof message - 4 * CONTEXT_BYTES - 20);
    int indent = (int)lch_utf8_length((lch_span){shown, (size_t)(at - start)});
    return lch_fail(err, status, "%.*s (line %zu, column %zu)\n  %s\n  %*s^", (int)kept.size,
                    kept.data, line, column, shown, indent, "");
}

lochan_status lch_syntax_error(const lch_parser *parser, lochan_error *err, const char *format,
                               ...) {
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    lch_error_set(err, LOCHAN_INVALID, "%s", message);
    lch_point_at(err, LOCHAN_INVALID, parser->text, parser->token.text.data);
    return LOCHAN_INVALID;
}

lochan_status lch_expected(const lch_parser *parser, const char *what, lochan_error *err) {
    lch_token token = parser->token;
    if (token.kind == LCH_TOKEN_BROKEN)
        return lch_syntax_error(parser, err, "this %s is never closed",
                                token.text.data[0] == '/' ? "comment" : "quote");
    if (token.kind == LCH_TOKEN_END)
        return lch_syntax_error(parser, err, "expected %s, found the end of the text", what);
    char shown[CONTEXT_BYTES + 1];
    copy_printable(shown, lch_utf8_cut(token.text, CONTEXT_BYTES));
    const char *quote = token.kind == LCH_TOKEN_SYMBOL ? "'" : "";
    return lch_syntax_error(parser, err, "expected %s, found %s%s%s", what, quote, shown, quote);
}
