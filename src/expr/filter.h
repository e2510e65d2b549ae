/* A condition in the form that the pruner judges: a tree of tests, each of which says what the
 * condition could come to for some rows. */
#pragma once

#include "expr/compare.h"
#include "expr/prune.h"

/* A set of truth values. */
typedef unsigned lch_outcomes;
enum { LCH_IS_FALSE = 1, LCH_IS_NULL = 2, LCH_IS_TRUE = 4, LCH_IS_ANYTHING = 7 };

typedef enum {
    LCH_TEST_FIXED, /* `on_null`, whatever the rows */
    LCH_TEST_AND,
    LCH_TEST_OR,
    LCH_TEST_RELABEL, /* of one child: NOT, IS TRUE and the like */
    /* The rest test an operand. */
    LCH_TEST_ORDER, /* stands in one of `orders` to the one value; with none, is never true */
    LCH_TEST_AMONG,
    LCH_TEST_PREFIX
} lch_test_kind;

typedef struct lch_test {
    lch_test_kind kind;
    /* What a NULL operand, a match and a mismatch come to; for a RELABEL, the child's outcomes. */
    lch_outcomes on_null, on_true, on_false;
    struct lch_test *children;
    size_t child_count;

    const lch_expr *operand; /* a column, perhaps under functions that have a map_range */
    size_t column;           /* its place in the filter's columns */
    size_t number;           /* its place in `leaves` */
    unsigned orders;
    const lch_value *values; /* in order, and none NULL */
    size_t value_count;
} lch_test;

struct lch_filter_tests {
    lch_test conjuncts[LCH_MAX_CONJUNCTS];
    const lch_test **leaves;
    size_t leaf_count;
};

/* The one argument of a cast or call that bounds can be mapped through, or NULL. */
const lch_expr *lch_mapped_argument(const lch_expr *expr);
