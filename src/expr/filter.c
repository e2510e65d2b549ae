/* Splits a condition into conjuncts, and turns each into tests. */
#include "expr/filter.h"

#include <stdlib.h>

typedef struct {
    lch_arena *arena;
    const lch_field *schema;
    lch_filter *filter;
    struct lch_filter_tests *tests;
} compiler;

static lochan_status compile(compiler *state, const lch_expr *expr, lch_test *out,
                             lochan_error *err);

const lch_expr *lch_mapped_argument(const lch_expr *expr) {
    if (expr->kind == LCH_EXPR_CAST) {
        lch_type from = expr->arguments[0]->type;
        bool keeps_order = (lch_is_dated(from) && lch_is_dated(expr->type)) ||
                           (lch_is_signed(from) && lch_is_signed(expr->type));
        return keeps_order && expr->cast_mode != LCH_CAST_TRY ? expr->arguments[0] : NULL;
    }
    for (size_t i = 0; expr->function && expr->function->map_range && i < expr->argument_count; i++)
        if (!lch_is_literal(expr->arguments[i]))
            return expr->arguments[i];
    return NULL;
}

/* The field whose bounds tell about an operand, or NULL. */
static const lch_field *field_under(const compiler *state, const lch_expr *operand) {
    while (operand && operand->kind != LCH_EXPR_COLUMN)
        operand = lch_mapped_argument(operand);
    if (!operand || lch_is_nested(operand->type) || operand->type.kind == LCH_NULL)
        return NULL;
    const lch_field *field = state->schema;
    for (size_t i = 0; i < operand->depth; i++)
        field = &field->children[operand->steps[i]];
    return field->id == LCH_NO_ID ? NULL : field;
}

/* Stores a test of an operand, unless no bounds tell about that. */
static lochan_status add_leaf(compiler *state, lch_test test, lch_test *out, lochan_error *err) {
    const lch_field *field = field_under(state, test.operand);
    lch_filter *filter = state->filter;
    if (!field)
        return LOCHAN_OK;
    while (test.column < filter->column_count && filter->columns[test.column] != field)
        test.column++;
    if (test.column == filter->column_count)
        LCH_PUSH(state->arena, filter->columns, filter->column_count, field);
    test.number = state->tests->leaf_count;
    *out = test;
    LCH_PUSH(state->arena, state->tests->leaves, state->tests->leaf_count, out);
    return LOCHAN_OK;
}

static lch_test plain_test(lch_test_kind kind, const lch_expr *operand) {
    return (lch_test){.kind = kind,
                      .on_null = LCH_IS_NULL,
                      .on_true = LCH_IS_TRUE,
                      .on_false = LCH_IS_FALSE,
                      .operand = operand};
}

static lochan_status compile_children(compiler *state, lch_test test,
                                      const lch_expr *const *children, size_t count, lch_test *out,
                                      lochan_error *err) {
    LCH_NEW(state->arena, test.children, count);
    test.child_count = count;
    for (size_t i = 0; i < count; i++)
        LCH_TRY(compile(state, children[i], &test.children[i], err));
    *out = test;
    return LOCHAN_OK;
}

static lch_outcomes outcome_of(bool truth) {
    return truth ? LCH_IS_TRUE : LCH_IS_FALSE;
}

static lochan_status relabel(compiler *state, const lch_expr *call, lch_outcomes on_null,
                             bool on_true, bool on_false, lch_test *out, lochan_error *err) {
    lch_test test = {LCH_TEST_RELABEL, on_null, outcome_of(on_true), outcome_of(on_false)};
    return compile_children(state, test, call->arguments, 1, out, err);
}

static lochan_status compile_null_test(compiler *state, const lch_expr *call, bool is_null,
                                       lch_test *out, lochan_error *err) {
    if (call->arguments[0]->type.kind == LCH_BOOL)
        return relabel(state, call, outcome_of(is_null), !is_null, !is_null, out, err);
    lch_test test = plain_test(LCH_TEST_ORDER, call->arguments[0]);
    test.on_null = outcome_of(is_null);
    test.on_false = outcome_of(!is_null);
    return add_leaf(state, test, out, err);
}

static lochan_status compile_comparison(compiler *state, const lch_expr *call, lch_test *out,
                                        lochan_error *err) {
    const lch_expr *operand = call->arguments[0], *literal = call->arguments[1];
    if (!lch_is_literal(literal) || !literal->value.present ||
        !lch_type_equal(operand->type, literal->type))
        return LOCHAN_OK;
    lch_test test = plain_test(LCH_TEST_ORDER, operand);
    test.on_null = call->function->takes_nulls ? LCH_IS_FALSE : LCH_IS_NULL;
    test.orders = lch_comparison_orders(call);
    test.values = &literal->value;
    test.value_count = 1;
    if (operand->type.kind != LCH_BOOL)
        return add_leaf(state, test, out, err);
    int truth = (int)literal->value.integer;
    return relabel(state, call, test.on_null, test.orders & lch_order_bit(1 - truth),
                   test.orders & lch_order_bit(-truth), out, err);
}

static int order_values(const void *a, const void *b, void *type) {
    return lch_value_compare(*(const lch_type *)type, a, b);
}

static lochan_status compile_set(compiler *state, const lch_expr *set, lch_test *out,
                                 lochan_error *err) {
    lch_test test = plain_test(LCH_TEST_AMONG, set->arguments[0]);
    if (!field_under(state, test.operand))
        return LOCHAN_OK;
    lch_type type = set->values->type;
    lch_value *values;
    LCH_NEW(state->arena, values, set->values->length + 1);
    for (size_t row = 0; row < set->values->length; row++) {
        values[test.value_count] = lch_vector_value(set->values, row);
        test.value_count += values[test.value_count].present;
    }
    qsort_r(values, test.value_count, sizeof *values, order_values, &type);
    test.values = values;
    test.on_false = set->values->null_count ? LCH_IS_NULL : LCH_IS_FALSE;
    return add_leaf(state, test, out, err);
}

static lochan_status compile(compiler *state, const lch_expr *expr, lch_test *out,
                             lochan_error *err) {
    static const lch_value truth = {.integer = true, .present = true};
    *out = (lch_test){LCH_TEST_FIXED, LCH_IS_ANYTHING};
    lch_value prefix;
    bool sufficient;
    if (lch_is_literal(expr)) {
        out->on_null = expr->value.present ? outcome_of(expr->value.integer) : LCH_IS_NULL;
    } else if (expr->kind == LCH_EXPR_COLUMN) {
        lch_test test = plain_test(LCH_TEST_AMONG, expr);
        test.values = &truth;
        test.value_count = 1;
        return add_leaf(state, test, out, err);
    } else if (expr->kind == LCH_EXPR_SET) {
        return compile_set(state, expr, out, err);
    } else if (lch_comparison_orders(expr)) {
        return compile_comparison(state, expr, out, err);
    } else if (lch_expr_is_call(expr, "and") || lch_expr_is_call(expr, "or")) {
        lch_test test = {lch_expr_is_call(expr, "and") ? LCH_TEST_AND : LCH_TEST_OR};
        return compile_children(state, test, expr->arguments, expr->argument_count, out, err);
    } else if (lch_expr_is_call(expr, "not")) {
        return relabel(state, expr, LCH_IS_NULL, false, true, out, err);
    } else if (lch_expr_is_call(expr, "isnull") || lch_expr_is_call(expr, "isnotnull")) {
        return compile_null_test(state, expr, lch_expr_is_call(expr, "isnull"), out, err);
    } else if (lch_required_prefix(expr, &prefix, &sufficient)) {
        lch_test test = plain_test(LCH_TEST_PREFIX, expr->arguments[0]);
        test.on_true |= sufficient ? 0 : LCH_IS_FALSE;
        LCH_NEED(test.values = lch_arena_copy(state->arena, &prefix, sizeof prefix));
        return add_leaf(state, test, out, err);
    }
    return LOCHAN_OK;
}

static lochan_status add_conjuncts(lch_arena *arena, const lch_expr *condition,
                                   const lch_expr ***conjuncts, size_t *count, lochan_error *err) {
    if (lch_expr_is_call(condition, "and")) {
        for (size_t i = 0; i < condition->argument_count; i++)
            LCH_TRY(add_conjuncts(arena, condition->arguments[i], conjuncts, count, err));
    } else if (!lch_is_literal(condition) || !condition->value.present ||
               !condition->value.integer) {
        LCH_PUSH(arena, *conjuncts, *count, condition);
    }
    return LOCHAN_OK;
}

lochan_status lch_filter_new(lch_arena *arena, const lch_field *schema, const lch_expr *condition,
                             const lch_filter **out, lochan_error *err) {
    compiler state = {arena, schema};
    const lch_expr **conjuncts = NULL;
    size_t count = 0, last = LCH_MAX_CONJUNCTS - 1;
    LCH_NEW(arena, state.filter, 1);
    LCH_NEW(arena, state.tests, 1);
    state.filter->tests = state.tests;
    if (condition)
        LCH_TRY(add_conjuncts(arena, condition, &conjuncts, &count, err));
    if (count > LCH_MAX_CONJUNCTS)
        LCH_TRY(lch_bind_call(arena, "and", conjuncts + last, count - last, &conjuncts[last], err));
    state.filter->count = LCH_MIN(count, LCH_MAX_CONJUNCTS);
    for (size_t i = 0; i < state.filter->count; i++) {
        state.filter->conjuncts[i] = conjuncts[i];
        LCH_TRY(compile(&state, conjuncts[i], &state.tests->conjuncts[i], err));
    }
    *out = state.filter;
    return LOCHAN_OK;
}
