/* SQL expressions. They live in arenas and never change, so trees share their parts. A tree is
 * parsed or built unbound; binding gives a typed copy that can be evaluated. */
#pragma once

#include "base/context.h"
#include "base/map.h"
#include "expr/cast.h"

/* The most levels in a tree. Each term of a + b + c adds one, but ANDs, ORs and lists are flat. */
#define LCH_MAX_EXPR_HEIGHT 1000

typedef enum {
    LCH_EXPR_COLUMN,
    LCH_EXPR_LITERAL,
    LCH_EXPR_CALL, /* a function or an operator */
    LCH_EXPR_CAST, /* of its one argument, to `field` */
    LCH_EXPR_SET,  /* its one argument IN `values` */
    LCH_EXPR_STAR  /* the argument of count(*) */
} lch_expr_kind;

typedef struct lch_expr {
    lch_expr_kind kind;
    lch_cast_mode cast_mode;
    lch_type type;          /* of the result: known for a literal or a cast, and once bound */
    const lch_field *field; /* the same, with what a nested type holds; always set once bound */

    /* CALL: a function in lower case, or one of these operators:
     *   + - * / % div || = != < <= > >= <=> negative not like ilike isnull isnotnull
     *   and, or: any number of arguments       in: the value, then the list
     *   case: condition, result, ..., [else]   []: value, subscript       .: value, name */
    const char *name;
    const struct lch_expr *const *arguments;
    size_t argument_count;
    bool distinct; /* as in count(DISTINCT x) */

    /* COLUMN: [qualifier,] column, members of structs. Binding drops the qualifier and gives the
     * child indexes in `steps`. With `steps` and no `names` it is a column by position. */
    const char *const *names;
    const uint32_t *steps;
    size_t depth;

    lch_value value;          /* LITERAL. A parsed CALL holds the time of its statement here */
    const lch_vector *values; /* SET */

    /* This folder's own. */
    const struct lch_function *function;
    const void *prepared;
    bool bare;               /* a call without brackets, which looks like a column */
    uint32_t height, weight; /* levels and nodes below, a shared node counting each time */
    lch_span source;         /* the SQL text that `at` points into, if it was parsed */
    const char *at;
} lch_expr;

/* Constructors copy strings and arrays. They give NULL when memory runs out or an argument is NULL,
 * so calls nest, and one LCH_NEED checks the outermost. */
const lch_expr *lch_expr_column(lch_arena *arena, const char *name);
const lch_expr *lch_expr_path(lch_arena *arena, const char *const *names, size_t depth);
const lch_expr *lch_expr_position(lch_arena *arena, size_t index); /* a top-level column */
const lch_expr *lch_expr_literal(lch_arena *arena, lch_type type, lch_value value);
const lch_expr *lch_expr_bool(lch_arena *arena, bool value);
const lch_expr *lch_expr_call(lch_arena *arena, const char *name, const lch_expr *const *arguments,
                              size_t count);
const lch_expr *lch_expr_unary(lch_arena *arena, const char *name, const lch_expr *argument);
const lch_expr *lch_expr_binary(lch_arena *arena, const char *name, const lch_expr *left,
                                const lch_expr *right);
/* `to` is borrowed. */
const lch_expr *lch_expr_cast(lch_arena *arena, const lch_expr *argument, const lch_field *to,
                              lch_cast_mode mode);
/* `value` IN the rows of a vector that is not nested, which the arena retains. Any length will do,
 * and the result prunes. */
const lch_expr *lch_expr_in_vector(lch_arena *arena, const lch_expr *value,
                                   const lch_vector *values);

static inline bool lch_expr_is_call(const lch_expr *expr, const char *name) {
    return expr->kind == LCH_EXPR_CALL && strcmp(expr->name, name) == 0;
}

/* Copies an unbound tree from the top down. Where `replace` sets `*out`, which starts as NULL, that
 * takes the node's place and is not entered. To only walk the tree, never set it. */
typedef lochan_status lch_expr_replacer(void *state, const lch_expr *expr, const lch_expr **out,
                                        lochan_error *err);
lochan_status lch_expr_rewrite(lch_arena *arena, const lch_expr *expr, lch_expr_replacer *replace,
                               void *state, const lch_expr **out, lochan_error *err);

/* Whether two trees, both bound or both unbound, are the same. Unbound names match in any case. */
bool lch_expr_equal(const lch_expr *a, const lch_expr *b);

/* SQL text that parses back to the same meaning. */
void lch_expr_format(lch_buffer *out, const lch_expr *expr);
void lch_format_literal(lch_buffer *out, lch_type type, const lch_value *value);
/* What Spark calls the result column of an unbound tree: "(a + 1)", "count(1)", "city". NULL when
 * memory runs out. */
const char *lch_expr_title(lch_arena *arena, const lch_expr *expr);

/* Adds a caret under the expression to a failure's message, if it was parsed. Returns `status`. */
lochan_status lch_expr_blame(const lch_expr *expr, lochan_status status, lochan_error *err);

/* What names mean. Only `schema` is needed. */
typedef struct {
    const lch_field *schema;
    /* Per top-level column, the table name or alias that may come before it, or NULL. Columns may
     * share a name if their qualifiers differ. `qualifier` is for all, when there is no array. */
    const char *const *qualifiers;
    const char *qualifier;
    /* Asked when `parent` (the schema, or a struct in it) has no child of this name. Gives the
     * index of the child to use instead, or LCH_NO_CHILD. */
    int (*find_missing)(void *state, const lch_field *parent, const char *name);
    void *state;
    bool tentative;  /* errors do not quote the statement, which takes a pass over its text */
    lch_map by_name; /* empty until lch_scope_index */
} lch_scope;

/* Lets a statement that names many columns find each without a search. */
lochan_status lch_scope_index(lch_arena *arena, lch_scope *scope, lochan_error *err);

/* Resolves names and types, and folds constants. `expr` stays unbound and can be bound again. The
 * result points into the schema. `scope` is NULL where there are no columns. */
lochan_status lch_expr_bind(lch_arena *arena, const lch_expr *expr, const lch_scope *scope,
                            const lch_expr **out, lochan_error *err);

/* The same for a WHERE or the like, which must be BOOLEAN. A NULL `expr` gives NULL. */
lochan_status lch_expr_bind_condition(lch_arena *arena, const lch_expr *expr,
                                      const lch_scope *scope, const lch_expr **out,
                                      lochan_error *err);

/* Sets `used[i]` for each top-level column that a bound tree reads, and clears none. */
void lch_expr_mark_columns(const lch_expr *expr, bool *used);

/* Gives a vector of the batch's length and the expression's type, perhaps dictionary-encoded.
 * Columns that are not used may be anything. Threads may call this at once. */
lochan_status lch_expr_evaluate(const lch_expr *expr, const lch_vector *batch, lch_vector **out,
                                lochan_error *err);

/* Binds and evaluates an unbound tree that has no columns. The result must not be nested: for
 * that, bind it and evaluate it over a batch of one row. */
lochan_status lch_expr_constant(lch_arena *arena, const lch_expr *expr, lch_type *type,
                                lch_value *value, lochan_error *err);
