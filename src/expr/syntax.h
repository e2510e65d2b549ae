/* What the files that build trees share. */
#pragma once

#include "column/reserved.h"
#include "expr/parser.h"

/* A node with a copy of the arguments. NULL if memory runs out or an argument is NULL. */
lch_expr *lch_expr_node(lch_arena *arena, lch_expr_kind kind, const lch_expr *const *arguments,
                        size_t count);

/* A field of a type that is not nested. NULL when memory runs out. */
const lch_field *lch_field_of(lch_arena *arena, lch_type type);

lochan_status lch_expr_check_height(const lch_expr *expr, lochan_error *err);

/* For an operand that is to appear twice in a tree, as BETWEEN's does. */
lochan_status lch_expr_check_repeat(const lch_expr *expr, lochan_error *err);

/* Whether `word` is among `words`, which have spaces between them. Case is ignored. */
bool lch_word_among(lch_span word, const char *words);

/* Counts a level of nesting, which the caller takes off `depth` again. */
lochan_status lch_parser_descend(lch_parser *parser, lochan_error *err);

/* Takes a string token. Unlike lch_expect_string's, the text may hold NUL. */
lochan_status lch_take_string(lch_parser *parser, lch_span *out, lochan_error *err);

/* Takes a literal or an interval if one is next, and otherwise leaves `*out` NULL. */
lochan_status lch_accept_literal(lch_parser *parser, lch_expr **out, lochan_error *err);

/* The type and value that a number has as a literal, suffix and all. */
bool lch_number_from_text(lch_span text, lch_type *type, lch_value *value);

/* Writes half as many bytes as there are digits, rounded up. */
bool lch_decode_hex(lch_span digits, char *out);

/* A type that is named by one word. */
bool lch_type_from_word(lch_span word, lch_type *out);
