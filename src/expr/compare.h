/* Comparisons. An operator is the set of orders for which it is true: <= is LCH_LESS | LCH_EQUAL.
 */
#pragma once

#include "expr/function.h"

enum { LCH_LESS = 1, LCH_EQUAL = 2, LCH_GREATER = 4, LCH_ANY_ORDER = 7 };

static inline unsigned lch_order_bit(int order) {
    return order < 0 ? LCH_LESS : order > 0 ? LCH_GREATER : LCH_EQUAL;
}

/* The orders of a bound comparison, <=> included, or 0 for anything else. If just one operand is a
 * literal it is the second, and it mostly has the type of the first. */
unsigned lch_comparison_orders(const lch_expr *expr);

/* Sets a bit for each row of `left` that stands in one of `orders` to `right`, which has as many
 * rows or one. Both are flat. Bits are arbitrary where either is NULL. */
void lch_compare_vectors(const lch_vector *left, const lch_vector *right, unsigned orders,
                         uint8_t *bits);

/* Orders two rows of any types that compare, NULL first. */
int lch_compare_rows(const lch_vector *a, size_t a_row, const lch_vector *b, size_t b_row);

/* A literal is moved to the type of what it is compared with, which can then stay a bare column. */
bool lch_can_move(lch_type from, lch_type to);

/* Gives the value of `to` that is equal to `value` or else next to it, and how it compares with it.
 * `value` is not NULL. */
lochan_status lch_move_value(lch_arena *arena, lch_type from, lch_value value, lch_type to,
                             lch_value *out, int *order, lochan_error *err);

/* Casts two operands as far as lch_compare_vectors needs. */
lochan_status lch_make_comparable(lch_arena *arena, const lch_expr **pair, lochan_error *err);
