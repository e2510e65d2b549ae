/* Building, copying and comparing trees. */
#include "expr/syntax.h"

/* Operands that appear twice could otherwise double a tree at each level of nesting. */
#define MAX_REPEATED_NODES 2000

lch_expr *lch_expr_node(lch_arena *arena, lch_expr_kind kind, const lch_expr *const *arguments,
                        size_t count) {
    lch_expr node = {.kind = kind, .argument_count = count};
    for (size_t i = 0; i < count; i++) {
        if (!arguments[i])
            return NULL;
        node.height = LCH_MAX(node.height, arguments[i]->height + 1);
        node.weight = LCH_MIN(node.weight + arguments[i]->weight + 1, MAX_REPEATED_NODES + 1);
    }
    if (count) {
        node.arguments = lch_arena_copy(arena, arguments, count * sizeof *arguments);
        if (!node.arguments)
            return NULL;
    }
    return lch_arena_copy(arena, &node, sizeof node);
}

lochan_status lch_expr_check_height(const lch_expr *expr, lochan_error *err) {
    if (expr->height > LCH_MAX_EXPR_HEIGHT)
        return lch_fail(err, LOCHAN_INVALID, "this expression is more than %d operators deep",
                        LCH_MAX_EXPR_HEIGHT);
    return LOCHAN_OK;
}

lochan_status lch_expr_check_repeat(const lch_expr *expr, lochan_error *err) {
    if (expr->weight > MAX_REPEATED_NODES)
        return lch_fail(err, LOCHAN_INVALID,
                        "the value tested by BETWEEN, CASE, IN or nullif has more than %d parts",
                        MAX_REPEATED_NODES);
    return LOCHAN_OK;
}

const lch_field *lch_field_of(lch_arena *arena, lch_type type) {
    static const lch_field common[] = {{"", {LCH_BOOL}},   {"", {LCH_INT32}},  {"", {LCH_INT64}},
                                       {"", {LCH_DOUBLE}}, {"", {LCH_STRING}}, {"", {LCH_DATE}}};
    for (size_t i = 0; i < LCH_COUNT(common); i++)
        if (common[i].type.kind == type.kind)
            return &common[i];
    return lch_arena_copy(arena, &(lch_field){.name = "", .type = type}, sizeof(lch_field));
}

const lch_expr *lch_expr_column(lch_arena *arena, const char *name) {
    return lch_expr_path(arena, &name, 1);
}

const lch_expr *lch_expr_path(lch_arena *arena, const char *const *names, size_t depth) {
    lch_expr *column = lch_expr_node(arena, LCH_EXPR_COLUMN, NULL, 0);
    const char **copies = lch_arena_array(arena, depth, sizeof *copies);
    if (!column || !copies)
        return NULL;
    for (size_t i = 0; i < depth; i++) {
        copies[i] = names[i] ? lch_arena_string(arena, names[i]) : NULL;
        if (!copies[i])
            return NULL;
    }
    column->names = copies;
    column->depth = depth;
    return column;
}

const lch_expr *lch_expr_position(lch_arena *arena, size_t index) {
    uint32_t step = (uint32_t)index;
    lch_expr column = {
        .kind = LCH_EXPR_COLUMN, .steps = lch_arena_copy(arena, &step, sizeof step), .depth = 1};
    return column.steps ? lch_arena_copy(arena, &column, sizeof column) : NULL;
}

const lch_expr *lch_expr_literal(lch_arena *arena, lch_type type, lch_value value) {
    if (value.present && !lch_value_keep(arena, type, &value))
        return NULL;
    lch_expr literal = {.kind = LCH_EXPR_LITERAL, .type = type, .value = value};
    return lch_arena_copy(arena, &literal, sizeof literal);
}

const lch_expr *lch_expr_bool(lch_arena *arena, bool value) {
    return lch_expr_literal(arena, LCH_TYPE(LCH_BOOL), LCH_INTEGER(value));
}

const lch_expr *lch_expr_call(lch_arena *arena, const char *name, const lch_expr *const *arguments,
                              size_t count) {
    lch_expr *call = lch_expr_node(arena, LCH_EXPR_CALL, arguments, count);
    if (!call)
        return NULL;
    call->name = lch_arena_string(arena, name);
    return call->name ? call : NULL;
}

const lch_expr *lch_expr_unary(lch_arena *arena, const char *name, const lch_expr *argument) {
    return lch_expr_call(arena, name, &argument, 1);
}

const lch_expr *lch_expr_binary(lch_arena *arena, const char *name, const lch_expr *left,
                                const lch_expr *right) {
    return lch_expr_call(arena, name, (const lch_expr *[]){left, right}, 2);
}

const lch_expr *lch_expr_cast(lch_arena *arena, const lch_expr *argument, const lch_field *to,
                              lch_cast_mode mode) {
    lch_expr *cast = to ? lch_expr_node(arena, LCH_EXPR_CAST, &argument, 1) : NULL;
    if (cast) {
        cast->field = to;
        cast->type = to->type;
        cast->cast_mode = mode;
    }
    return cast;
}

const lch_expr *lch_expr_in_vector(lch_arena *arena, const lch_expr *value,
                                   const lch_vector *values) {
    lch_expr *set = values ? lch_expr_node(arena, LCH_EXPR_SET, &value, 1) : NULL;
    if (!set)
        return NULL;
    set->values = lch_vector_defer(arena, lch_vector_retain(values));
    return set->values ? set : NULL;
}

lochan_status lch_expr_rewrite(lch_arena *arena, const lch_expr *expr, lch_expr_replacer *replace,
                               void *state, const lch_expr **out, lochan_error *err) {
    const lch_expr *replacement = NULL, **arguments;
    LCH_TRY(lch_expr_check_height(expr, err));
    LCH_TRY(replace(state, expr, &replacement, err));
    if (replacement || !expr->argument_count) {
        *out = replacement ? replacement : expr;
        return LOCHAN_OK;
    }
    LCH_NEW(arena, arguments, expr->argument_count);
    for (size_t i = 0; i < expr->argument_count; i++)
        LCH_TRY(lch_expr_rewrite(arena, expr->arguments[i], replace, state, &arguments[i], err));
    lch_expr *copy = lch_expr_node(arena, expr->kind, arguments, expr->argument_count);
    LCH_NEED(copy);
    lch_expr measured = *copy;
    *copy = *expr;
    copy->arguments = measured.arguments;
    copy->height = measured.height;
    copy->weight = measured.weight;
    *out = copy;
    return LOCHAN_OK;
}

static bool same_column(const lch_expr *a, const lch_expr *b) {
    if (a->depth != b->depth || !a->steps != !b->steps)
        return false;
    for (size_t i = 0; i < a->depth; i++)
        if (a->steps ? a->steps[i] != b->steps[i]
                     : !lch_span_is(lch_span_of(a->names[i]), b->names[i]))
            return false;
    return true;
}

static bool same_rows(const lch_vector *a, const lch_vector *b) {
    if (!lch_type_equal(a->type, b->type) || a->length != b->length)
        return false;
    for (size_t row = 0; a != b && row < a->length; row++) {
        lch_value left = lch_vector_value(a, row), right = lch_vector_value(b, row);
        if (lch_value_compare(a->type, &left, &right) != 0)
            return false;
    }
    return true;
}

static bool same_node(const lch_expr *a, const lch_expr *b) {
    switch (a->kind) {
    case LCH_EXPR_COLUMN:
        return same_column(a, b);
    case LCH_EXPR_LITERAL:
        return lch_type_equal(a->type, b->type) &&
               lch_value_compare(a->type, &a->value, &b->value) == 0;
    case LCH_EXPR_CALL:
        return strcmp(a->name, b->name) == 0 && a->distinct == b->distinct;
    case LCH_EXPR_CAST:
        return a->cast_mode == b->cast_mode && lch_field_same_shape(a->field, b->field);
    case LCH_EXPR_SET:
        return same_rows(a->values, b->values);
    default:
        return true;
    }
}

bool lch_expr_equal(const lch_expr *a, const lch_expr *b) {
    if (a == b)
        return true;
    if (a->kind != b->kind || a->argument_count != b->argument_count || !same_node(a, b))
        return false;
    for (size_t i = 0; i < a->argument_count; i++)
        if (!lch_expr_equal(a->arguments[i], b->arguments[i]))
            return false;
    return true;
}

void lch_expr_mark_columns(const lch_expr *expr, bool *used) {
    if (expr->kind == LCH_EXPR_COLUMN)
        used[expr->steps[0]] = true;
    for (size_t i = 0; i < expr->argument_count; i++)
        lch_expr_mark_columns(expr->arguments[i], used);
}

lochan_status lch_expr_blame(const lch_expr *expr, lochan_status status, lochan_error *err) {
    return expr->at ? lch_point_at(err, status, expr->source, expr->at) : status;
}
