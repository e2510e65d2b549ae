/* The loops behind comparisons. */
#include "expr/compare.h"

typedef struct {
    const void *left, *right;
    bool scalar; /* `right` is one value */
    uint8_t on_less, on_equal, on_greater;
} comparison;

#define PLAIN_LESS(a, b) ((a) < (b))
#define PLAIN_EQUAL(a, b) ((a) == (b))
#define REAL_LESS(a, b) (((a) < (b)) | (is_nan(b) & !is_nan(a)))
#define REAL_EQUAL(a, b) (((a) == (b)) | (is_nan(a) & is_nan(b)))
#define is_nan(a) (__builtin_isnan(a) != 0)

#define DECIDE(family, a, b)                                                                       \
    (uint8_t)(test.on_greater ^ (family##_LESS(a, b) & (test.on_less ^ test.on_greater)) ^         \
              (family##_EQUAL(a, b) & (test.on_equal ^ test.on_greater)))

// NOLINTBEGIN(bugprone-macro-parentheses)
#define COMPARE(type, family)                                                                      \
    do {                                                                                           \
        const type *left = (const type *)test.left + start, *right = test.right;                   \
        const type only = right[0];                                                                \
        if (test.scalar)                                                                           \
            for (size_t i = 0; i < count; i++)                                                     \
                flags[i] = DECIDE(family, left[i], only);                                          \
        else                                                                                       \
            for (size_t i = 0; i < count; i++)                                                     \
                flags[i] = DECIDE(family, left[i], right[start + i]);                              \
    } while (0)
// NOLINTEND(bugprone-macro-parentheses)

LCH_INLINE void compare_loop(lch_kind kind, comparison test, size_t start, size_t count,
                             uint8_t *restrict flags) {
    if (kind == LCH_INT32 || kind == LCH_DATE)
        COMPARE(int32_t, PLAIN);
    else if (kind == LCH_DOUBLE)
        COMPARE(double, REAL);
    else if (kind == LCH_FLOAT)
        COMPARE(float, REAL);
    else
        COMPARE(int64_t, PLAIN);
}
LCH_TWINS(compare_numbers, compare_loop,
          (lch_kind kind, comparison test, size_t start, size_t count, uint8_t *flags),
          (kind, test, start, count, flags))

static void compare_widened(const lch_vector *left, const lch_vector *right, comparison test,
                            size_t start, size_t count, uint8_t *flags) {
    int64_t left_room[LCH_CHUNK], right_room[LCH_CHUNK];
    test.left = lch_load_integers(left, start, count, left_room);
    test.right = lch_load_integers(right, start, test.scalar ? 1 : count, right_room);
    compare_numbers(LCH_INT64, test, 0, count, flags);
}

static void compare_decimals(comparison test, size_t start, size_t count, uint8_t *flags) {
    for (size_t i = 0; i < count; i++) {
        lch_wide left = lch_decimal_at(test.left, start + i);
        lch_wide right = lch_decimal_at(test.right, test.scalar ? 0 : start + i);
        flags[i] = DECIDE(PLAIN, left, right);
    }
}

static void compare_texts(const lch_vector *left, const lch_vector *right, comparison test,
                          size_t start, size_t count, uint8_t *flags) {
    bool ordered = test.on_less != test.on_greater;
    for (size_t i = 0; i < count; i++) {
        lch_span a = lch_vector_text(left, start + i);
        lch_span b = lch_vector_text(right, test.scalar ? 0 : start + i);
        int order = ordered ? lch_span_compare(a, b) : !lch_span_equal(a, b);
        flags[i] = DECIDE(PLAIN, order, 0);
    }
}

static void compare_booleans(const lch_vector *left, comparison test, uint8_t *bits) {
    const uint8_t *lefts = test.left, *rights = test.right;
    for (size_t i = 0; i < lch_bitmap_bytes(left->length); i++) {
        unsigned a = lefts[i], b = test.scalar ? 0U - (rights[0] & 1) : rights[i];
        bits[i] = (uint8_t)((test.on_less ? ~a & b : 0) | (test.on_equal ? ~(a ^ b) : 0) |
                            (test.on_greater ? a & ~b : 0));
    }
}

static bool same_layout(lch_type a, lch_type b) {
    return a.kind == b.kind && a.scale == b.scale && a.nanos == b.nanos;
}

static int compare_items(const lch_vector *a, size_t a_row, const lch_vector *b, size_t b_row) {
    const int32_t *a_at = lch_vector_offsets(a) + a_row, *b_at = lch_vector_offsets(b) + b_row;
    int32_t a_count = a_at[1] - a_at[0], b_count = b_at[1] - b_at[0];
    int order = 0;
    for (int32_t i = 0; i < LCH_MIN(a_count, b_count) && !order; i++)
        order = lch_compare_rows(a->children[0], (size_t)a_at[0] + i, b->children[0],
                                 (size_t)b_at[0] + i);
    return order ? order : (a_count > b_count) - (a_count < b_count);
}

int lch_compare_rows(const lch_vector *a, size_t a_row, const lch_vector *b, size_t b_row) {
    bool a_valid = lch_vector_valid(a, a_row), b_valid = lch_vector_valid(b, b_row);
    if (!a_valid || !b_valid)
        return a_valid - b_valid;
    if (a->type.kind == LCH_STRUCT) {
        int order = 0;
        for (size_t i = 0; i < a->child_count && !order; i++)
            order = lch_compare_rows(a->children[i], a_row, b->children[i], b_row);
        return order;
    }
    if (lch_is_nested(a->type))
        return compare_items(a, a_row, b, b_row);
    lch_value left = lch_vector_value(a, a_row), right = lch_vector_value(b, b_row);
    return same_layout(a->type, b->type) ? lch_value_compare(a->type, &left, &right)
                                         : lch_compare_across(a->type, &left, b->type, &right);
}

static void compare_chunk(const lch_vector *left, const lch_vector *right, comparison test,
                          size_t start, size_t count, uint8_t *flags) {
    lch_type type = same_layout(left->type, right->type) ? left->type : LCH_TYPE(LCH_NULL);
    if (type.kind == LCH_INT32 || type.kind == LCH_INT64 || type.kind == LCH_FLOAT ||
        type.kind == LCH_DOUBLE || type.kind == LCH_DATE || lch_has_ticks(type)) {
        compare_numbers(type.kind, test, start, count, flags);
    } else if (lch_is_integer(type) && type.kind != LCH_UINT64) {
        compare_widened(left, right, test, start, count, flags);
    } else if (type.kind == LCH_DECIMAL) {
        compare_decimals(test, start, count, flags);
    } else if (lch_is_variable(type)) {
        compare_texts(left, right, test, start, count, flags);
    } else {
        for (size_t i = 0; i < count; i++) {
            int order = lch_compare_rows(left, start + i, right, test.scalar ? 0 : start + i);
            flags[i] = DECIDE(PLAIN, order, 0);
        }
    }
}

void lch_compare_vectors(const lch_vector *left, const lch_vector *right, unsigned orders,
                         uint8_t *bits) {
    comparison test = {.left = left->values,
                       .right = right->values,
                       .scalar = right->length == 1,
                       .on_less = (orders & LCH_LESS) != 0,
                       .on_equal = (orders & LCH_EQUAL) != 0,
                       .on_greater = (orders & LCH_GREATER) != 0};
    if (left->type.kind == LCH_BOOL) {
        compare_booleans(left, test, bits);
        return;
    }
    uint8_t flags[LCH_CHUNK];
    for (size_t start = 0; start < left->length; start += LCH_CHUNK) {
        size_t count = LCH_MIN(left->length - start, LCH_CHUNK);
        compare_chunk(left, right, test, start, count, flags);
        lch_pack_flags(bits + start / 8, flags, count);
    }
}
