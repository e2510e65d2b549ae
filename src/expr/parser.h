/* The SQL lexer and the steps that the parsers of expressions, types and statements share. */
#pragma once

#include "expr/expr.h"

typedef enum {
    LCH_TOKEN_END,
    LCH_TOKEN_WORD,   /* a keyword or a bare name */
    LCH_TOKEN_QUOTED, /* a name in backticks or double quotes */
    LCH_TOKEN_STRING,
    LCH_TOKEN_NUMBER, /* with no sign, and with its suffix if it has one */
    LCH_TOKEN_SYMBOL, /* one character, or one of <=> <= >= <> != == => || :: */
    LCH_TOKEN_BROKEN  /* a quote or comment that never ends; nothing accepts it */
} lch_token_kind;

typedef struct {
    lch_token_kind kind;
    lch_span text; /* as written, quotes included */
} lch_token;

/* Tokens are read on demand. Copy the struct to look ahead or to go back. */
typedef struct {
    lch_arena *arena; /* for all that is parsed; may be changed between statements */
    lch_span text;
    lch_token token;          /* the next one, not yet taken */
    const char *previous_end; /* where the last token taken ends */
    int depth;
    int64_t now; /* when the statement began, in microseconds, so that now() has one value in it */
} lch_parser;

/* `text` must outlive the expressions parsed from it, whose errors point into it. */
void lch_parser_init(lch_parser *parser, lch_arena *arena, lch_span text);
void lch_parser_advance(lch_parser *parser);

/* `words` is one or more keywords or symbols with spaces between, such as "IF NOT EXISTS" or "(".
 * Case is ignored, and either all are taken or none. */
bool lch_peek(const lch_parser *parser, const char *words);
bool lch_accept(lch_parser *parser, const char *words);
lochan_status lch_expect(lch_parser *parser, const char *words, lochan_error *err);

/* Whether a name is next that can be an alias without AS: quoted, or not a word like FROM. */
bool lch_peek_alias(const lch_parser *parser);

/* Any word or quoted name. `what` is for the error: "a table name". */
lochan_status lch_expect_name(lch_parser *parser, const char *what, const char **out,
                              lochan_error *err);
/* Names joined by dots. A dot that no name follows, as in `t.*`, is left. */
lochan_status lch_expect_path(lch_parser *parser, const char *what, const char ***names,
                              size_t *count, lochan_error *err);
/* A string's text, with '' and backslash escapes resolved. It holds no NUL. */
lochan_status lch_expect_string(lch_parser *parser, const char *what, const char **out,
                                lochan_error *err);
lochan_status lch_expect_integer(lch_parser *parser, const char *what, int64_t *out,
                                 lochan_error *err); /* may be negative */

/* Fails with "expected <what>, found <the next token>" and a caret. */
lochan_status lch_expected(const lch_parser *parser, const char *what, lochan_error *err);

/* Fails with a message and a caret under the next token. */
LCH_PRINTF(3, 4)
lochan_status lch_syntax_error(const lch_parser *parser, lochan_error *err, const char *format,
                               ...);

/* Adds the line, the column and a caret under `at` to a failure's message. Returns `status`. */
lochan_status lch_point_at(lochan_error *err, lochan_status status, lch_span text, const char *at);

lochan_status lch_parse_expr(lch_parser *parser, const lch_expr **out, lochan_error *err);

/* Sets only the type and children of `out`. Fields get no ids. */
lochan_status lch_parse_type(lch_parser *parser, lch_field *out, lochan_error *err);

/* name [:] type, then any of NOT NULL and COMMENT 'text'. Sets all of `out`. */
lochan_status lch_parse_column(lch_parser *parser, lch_field *out, lochan_error *err);

/* These take the whole of a text, which need not last. "id INT, name STRING" gives a schema. */
lochan_status lch_expr_from_text(lch_arena *arena, const char *text, const lch_expr **out,
                                 lochan_error *err);
lochan_status lch_type_from_text(lch_arena *arena, const char *text, lch_field *out,
                                 lochan_error *err);
lochan_status lch_columns_from_text(lch_arena *arena, const char *text, lch_field *out,
                                    lochan_error *err);
