/* Functions and operators are rows of tables, one table per file. This is what a row holds, and
 * what the binder and the evaluator offer to it. */
#pragma once

#include "expr/lanes.h"
#include "expr/scalar.h"
#include "expr/syntax.h"

/* A call over a batch. A literal has one row, but some argument has them all. */
typedef struct {
    const lch_expr *call;
    lch_vector **arguments;
    size_t rows;
    /* The rows that need a result, and the only ones that may raise an error. It leaves out
     * branches not taken and, unless the function takes NULLs, rows with a NULL argument. */
    const uint8_t *wanted;
} lch_operands;

/* Where an argument holds the value for a row. */
static inline size_t lch_row_in(const lch_vector *argument, size_t row) {
    return argument->length == 1 ? 0 : row;
}

/* A call over one row. A result of bytes is what `text` holds, unless the function sets it. */
typedef struct {
    const lch_expr *call;
    const lch_value *arguments;
    size_t count;
    int variant;
    lch_buffer *text;
} lch_row;

/* Arguments and results are typed by letters:
 *   b BOOLEAN   i BIGINT   I INT   d DOUBLE   n any number   s STRING   B BINARY   x either
 *   D DATE      T a timestamp      t a timestamp or a date   h a timestamp or a time
 *   a anything  c the common type of all the c's             = the first argument's type
 * Arguments after | may be left out, and * repeats the one before. */
typedef struct lch_function {
    const char *names; /* with spaces between */
    const char *parameters;
    char result; /* 0 if `bind` sets it */
    int variant; /* for code that serves several functions */

    /* One of these four computes it: the values of a fixed-width vector, a whole vector, a single
     * row, or everything, the arguments included. */
    lochan_status (*fill)(const lch_operands *in, void *values, lochan_error *err);
    lochan_status (*make)(const lch_operands *in, lch_vector **out, lochan_error *err);
    lochan_status (*row)(const lch_row *in, lch_value *out, lochan_error *err);
    lochan_status (*steer)(const lch_expr *call, const lch_vector *batch, const uint8_t *wanted,
                           lch_vector **out, lochan_error *err);

    bool takes_nulls;   /* otherwise a NULL argument gives NULL */
    bool takes_encoded; /* otherwise its arguments are flattened */

    /* Optional. Runs once the letters are applied, and may change anything about the call. */
    lochan_status (*bind)(lch_arena *arena, lch_expr *call, lochan_error *err);

    /* Optional, for pruning. Turns bounds of the one argument that is no literal into bounds of
     * the result, or gives false. */
    bool (*map_range)(const lch_expr *call, int64_t *least, int64_t *greatest);
} lch_function;

/* Each ends with an empty row. */
extern const lch_function lch_logic_functions[], lch_comparison_functions[], lch_set_functions[],
    lch_arithmetic_functions[], lch_math_functions[], lch_text_functions[], lch_match_functions[],
    lch_date_functions[], lch_date_part_functions[], lch_nested_functions[];

/* Binding. All expressions here are bound. */

static inline bool lch_is_literal(const lch_expr *expr) {
    return expr->kind == LCH_EXPR_LITERAL;
}

static inline bool lch_is_null_literal(const lch_expr *expr) {
    return lch_is_literal(expr) && !expr->value.present;
}

/* A call that is being bound owns its array of arguments. */
static inline const lch_expr **lch_arguments(lch_expr *call) {
    return (const lch_expr **)call->arguments;
}

lochan_status lch_bind_call(lch_arena *arena, const char *name, const lch_expr *const *arguments,
                            size_t count, const lch_expr **out, lochan_error *err);
/* Makes `call` a call of something else. */
lochan_status lch_rebind(lch_arena *arena, lch_expr *call, const char *name,
                         const lch_expr *const *arguments, size_t count, lochan_error *err);
lochan_status lch_bind_set(lch_arena *arena, lch_expr *set, lochan_error *err);

/* Replaces a call whose arguments are literals with its value, unless that raises an error. */
lochan_status lch_fold(lch_arena *arena, lch_expr *call, lochan_error *err);

lochan_status lch_bind_literal(lch_arena *arena, lch_type type, lch_value value,
                               const lch_expr **out, lochan_error *err);
lochan_status lch_become_literal(lch_arena *arena, lch_expr *call, lch_type type, lch_value value,
                                 lochan_error *err);
lochan_status lch_set_type(lch_arena *arena, lch_expr *call, lch_type type, lochan_error *err);
lochan_status lch_set_field(lch_arena *arena, lch_expr *call, const lch_field *field,
                            lochan_error *err); /* a copy that allows NULL */

/* These wrap `*expr` in a cast unless it has the type. */
lochan_status lch_bind_cast(lch_arena *arena, const lch_expr **expr, const lch_field *to,
                            lch_cast_mode mode, lochan_error *err);
lochan_status lch_coerce(lch_arena *arena, const lch_expr **expr, lch_type to, lochan_error *err);
/* To the type of a letter. */
lochan_status lch_coerce_argument(lch_arena *arena, lch_expr *call, size_t index, char letter,
                                  lochan_error *err);
/* Every `stride`th of `count` items, to their common type. */
lochan_status lch_unify(lch_arena *arena, const lch_expr **items, size_t count, size_t stride,
                        lochan_error *err);

/* Fails with "<the call> needs <what>, not <the argument's type>". */
lochan_status lch_wrong_type(const lch_expr *call, size_t index, const char *what,
                             lochan_error *err);
/* Fails unless the argument is a string literal other than NULL. */
lochan_status lch_literal_text(const lch_expr *call, size_t index, lch_span *out,
                               lochan_error *err);

/* Evaluating. A row that is not wanted may hold any value. */

/* A literal gives a vector of one row. */
lochan_status lch_evaluate(const lch_expr *expr, const lch_vector *batch, const uint8_t *wanted,
                           lch_vector **out, lochan_error *err);
/* Every row, and no dictionary. */
lochan_status lch_evaluate_flat(const lch_expr *expr, const lch_vector *batch,
                                const uint8_t *wanted, lch_vector **out, lochan_error *err);
/* Repeats a vector of one row. One of `rows` rows is just retained. */
lochan_status lch_broadcast(const lch_vector *vector, size_t rows, lch_vector **out,
                            lochan_error *err);

/* Whether a bound condition is true only where its first argument starts with a constant, and
 * whether that alone makes it true. */
bool lch_required_prefix(const lch_expr *expr, lch_value *prefix, bool *sufficient);
