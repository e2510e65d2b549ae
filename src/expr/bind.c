/* Walks an unbound tree, and resolves its names. */
#include "expr/function.h"

/* catalog.namespace.table.column */
#define MAX_QUALIFIERS 3

static bool qualifies(const lch_scope *scope, size_t column, const char *qualifier) {
    const char *own = scope->qualifiers ? scope->qualifiers[column] : scope->qualifier;
    return !qualifier || (own && lch_span_is(lch_span_of(own), qualifier));
}

lochan_status lch_scope_index(lch_arena *arena, lch_scope *scope, lochan_error *err) {
    const lch_field *schema = scope->schema;
    for (size_t i = 0; i < schema->child_count; i++) {
        lch_span name = lch_span_of(schema->children[i].name);
        bool repeats = lch_map_get(&scope->by_name, name); /* the schema stands for several */
        LCH_NEED(
            lch_map_put(&scope->by_name, arena, name, repeats ? schema : &schema->children[i]));
    }
    return LOCHAN_OK;
}

/* Like lch_field_child, among the columns that have `qualifier`, or among all if it is NULL. */
static int find_column(const lch_scope *scope, const char *qualifier, const char *name) {
    const lch_field *schema = scope->schema;
    const lch_field *known = lch_map_get(&scope->by_name, lch_span_of(name));
    if (known && known != schema && qualifies(scope, (size_t)(known - schema->children), qualifier))
        return (int)(known - schema->children);
    int found = LCH_NO_CHILD;
    for (int exact = 1; exact >= 0 && found == LCH_NO_CHILD; exact--) {
        for (size_t i = 0; i < schema->child_count; i++) {
            const char *own = schema->children[i].name;
            if ((exact ? strcmp(own, name) == 0 : lch_span_is(lch_span_of(own), name)) &&
                qualifies(scope, i, qualifier))
                found = found == LCH_NO_CHILD ? (int)i : LCH_AMBIGUOUS_CHILD;
        }
    }
    return found;
}

static bool is_qualifier(const lch_scope *scope, const char *name) {
    for (size_t i = 0; i < scope->schema->child_count; i++)
        if (qualifies(scope, i, name))
            return true;
    return false;
}

/* How many of a path's first names are qualifiers. */
static size_t count_qualifiers(const lch_scope *scope, const lch_expr *column) {
    const char *const *names = column->names;
    if (column->depth > 1 && find_column(scope, names[0], names[1]) != LCH_NO_CHILD)
        return 1;
    if (find_column(scope, NULL, names[0]) != LCH_NO_CHILD)
        return 0;
    for (size_t count = 1; count <= MAX_QUALIFIERS && count < column->depth; count++)
        if (is_qualifier(scope, names[count - 1]))
            return count;
    return 0;
}

static lochan_status resolve_column(const lch_scope *scope, const char *qualifier, const char *name,
                                    size_t *index, lochan_error *err) {
    int found = find_column(scope, qualifier, name);
    if (found == LCH_NO_CHILD && scope->find_missing) {
        found = scope->find_missing(scope->state, scope->schema, name);
        if (found < 0 || !qualifies(scope, (size_t)found, qualifier))
            found = LCH_NO_CHILD;
    }
    if (found == LCH_AMBIGUOUS_CHILD)
        return lch_fail(err, LOCHAN_INVALID, "more than one column is named %s: %s", name,
                        scope->qualifiers && !qualifier ? "put its table's name before it"
                                                        : "write its exact case");
    if (found == LCH_NO_CHILD && qualifier && find_column(scope, NULL, name) != LCH_NO_CHILD)
        return lch_fail(err, LOCHAN_INVALID, "%s has no column named %s", qualifier, name);
    if (found == LCH_NO_CHILD)
        return lch_field_need_child(scope->schema, name, index, err);
    *index = (size_t)found;
    return LOCHAN_OK;
}

static lochan_status resolve_member(const lch_scope *scope, const lch_field *parent,
                                    const char *name, size_t *index, lochan_error *err) {
    if (parent->type.kind != LCH_STRUCT)
        return lch_fail(err, LOCHAN_INVALID, "%s has no field %s: its type is %s", parent->name,
                        name, lch_type_name(parent->type).text);
    int found = lch_field_child(parent, name);
    if (found == LCH_NO_CHILD && scope->find_missing)
        found = scope->find_missing(scope->state, parent, name);
    if (found < 0)
        return lch_field_need_child(parent, name, index, err);
    *index = (size_t)found;
    return LOCHAN_OK;
}

static lochan_status bind_column(lch_arena *arena, const lch_expr *expr, const lch_scope *scope,
                                 lch_expr *out, lochan_error *err) {
    if (!scope || !scope->schema || !scope->schema->child_count || !expr->depth)
        return lch_fail(err, LOCHAN_INVALID,
                        "there is no column named %s here; text goes in single quotes",
                        expr->names && expr->depth ? expr->names[0] : "that");
    size_t skipped = expr->steps ? 0 : count_qualifiers(scope, expr);
    const char **names;
    uint32_t *steps;
    LCH_NEW(arena, names, expr->depth);
    LCH_NEW(arena, steps, expr->depth);
    *out = (lch_expr){
        .kind = LCH_EXPR_COLUMN, .names = names, .steps = steps, .depth = expr->depth - skipped};
    const lch_field *field = scope->schema;
    bool under_optional = false;
    for (size_t i = 0; i < out->depth; i++) {
        size_t index = 0;
        if (expr->steps)
            index = expr->steps[i];
        else if (i == 0)
            LCH_TRY(resolve_column(scope, skipped ? expr->names[skipped - 1] : NULL,
                                   expr->names[skipped], &index, err));
        else
            LCH_TRY(resolve_member(scope, field, expr->names[skipped + i], &index, err));
        if (index >= field->child_count)
            return lch_fail(err, LOCHAN_INVALID, "there is no column %zu", index + 1);
        under_optional |= i > 0 && !field->required;
        field = &field->children[index];
        names[i] = field->name;
        steps[i] = (uint32_t)index;
    }
    if (under_optional && field->required)
        return lch_set_field(arena, out, field, err);
    out->field = field;
    out->type = field->type;
    return LOCHAN_OK;
}

/* Turns x + INTERVAL ... into add_interval(x, months, days, micros), and likewise for minus. */
static lochan_status lift_interval(lch_arena *arena, const lch_expr **expr, lochan_error *err) {
    const lch_expr *call = *expr;
    bool minus = lch_expr_is_call(call, "-");
    if ((!minus && !lch_expr_is_call(call, "+")) || call->argument_count != 2)
        return LOCHAN_OK;
    bool first = !minus && lch_expr_is_call(call->arguments[0], "interval");
    const lch_expr *interval = call->arguments[!first], *arguments[4] = {call->arguments[first]};
    if (!lch_expr_is_call(interval, "interval") || interval->argument_count != 3)
        return LOCHAN_OK;
    for (size_t i = 0; i < 3; i++)
        arguments[i + 1] = minus ? lch_expr_unary(arena, "negative", interval->arguments[i])
                                 : interval->arguments[i];
    *expr = lch_expr_call(arena, "add_interval", arguments, LCH_COUNT(arguments));
    return LCH_GOT(*expr);
}

/* One node, whose arguments are bound. */
static lochan_status bind_node(lch_arena *arena, const lch_expr *expr, const lch_scope *scope,
                               const lch_expr **arguments, lch_expr *out, lochan_error *err) {
    switch (expr->kind) {
    case LCH_EXPR_COLUMN:
        return bind_column(arena, expr, scope, out, err);
    case LCH_EXPR_LITERAL:
        return lch_become_literal(arena, out, expr->type, expr->value, err);
    case LCH_EXPR_CALL:
        if (expr->bare && scope && scope->schema &&
            find_column(scope, NULL, expr->name) != LCH_NO_CHILD)
            return lch_fail(err, LOCHAN_INVALID,
                            "%s is both a column and a function: write `%s` or %s()", expr->name,
                            expr->name, expr->name);
        out->value = expr->value;
        LCH_TRY(lch_rebind(arena, out, expr->name, arguments, expr->argument_count, err));
        return expr->distinct
                   ? lch_fail(err, LOCHAN_INVALID, "'%s' does not take DISTINCT", expr->name)
                   : LOCHAN_OK;
    case LCH_EXPR_CAST:
        LCH_TRY(lch_bind_cast(arena, arguments, expr->field, expr->cast_mode, err));
        *out = *arguments[0];
        return LOCHAN_OK;
    case LCH_EXPR_SET:
        *out = (lch_expr){.arguments = arguments, .argument_count = 1, .values = expr->values};
        LCH_TRY(lch_bind_set(arena, out, err));
        return lch_fold(arena, out, err);
    default:
        return lch_fail(err, LOCHAN_INVALID, "* stands only in count(*) and in SELECT *");
    }
}

lochan_status lch_expr_bind(lch_arena *arena, const lch_expr *expr, const lch_scope *scope,
                            const lch_expr **out, lochan_error *err) {
    const lch_expr *written = expr, **arguments = NULL;
    lch_expr *bound;
    LCH_TRY(lch_expr_check_height(expr, err));
    LCH_TRY(lift_interval(arena, &expr, err));
    LCH_NEW(arena, bound, 1);
    /* count(*) out of place is refused as an aggregate, not for its star. */
    if (lch_expr_is_call(expr, "count"))
        return lch_expr_blame(expr, lch_rebind(arena, bound, expr->name, NULL, 0, err), err);
    if (expr->argument_count)
        LCH_NEW(arena, arguments, expr->argument_count);
    for (size_t i = 0; i < expr->argument_count; i++)
        LCH_TRY(lch_expr_bind(arena, expr->arguments[i], scope, &arguments[i], err));
    lochan_status status = bind_node(arena, expr, scope, arguments, bound, err);
    LCH_TRY(scope && scope->tentative ? status : lch_expr_blame(written, status, err));
    *out = bound;
    return LOCHAN_OK;
}

lochan_status lch_expr_bind_condition(lch_arena *arena, const lch_expr *expr,
                                      const lch_scope *scope, const lch_expr **out,
                                      lochan_error *err) {
    if (!expr) {
        *out = NULL;
        return LOCHAN_OK;
    }
    LCH_TRY(lch_expr_bind(arena, expr, scope, out, err));
    lch_type type = (*out)->type;
    if (type.kind == LCH_BOOL || type.kind == LCH_NULL)
        return lch_coerce(arena, out, LCH_TYPE(LCH_BOOL), err);
    return lch_expr_blame(expr,
                          lch_fail(err, LOCHAN_INVALID, "a condition must be BOOLEAN, not %s",
                                   lch_type_name(type).text),
                          err);
}

lochan_status lch_expr_constant(lch_arena *arena, const lch_expr *expr, lch_type *type,
                                lch_value *value, lochan_error *err) {
    const lch_expr *bound;
    LCH_TRY(lch_expr_bind(arena, expr, NULL, &bound, err));
    *type = bound->type;
    *value = bound->value;
    if (lch_is_nested(*type))
        return lch_expr_blame(expr,
                              lch_fail(err, LOCHAN_INVALID, "expected a single value, not %s",
                                       lch_type_name(*type).text),
                              err);
    if (lch_is_literal(bound))
        return LOCHAN_OK;
    lch_vector one_row = {.type = LCH_TYPE(LCH_STRUCT), .length = 1}, *result;
    LCH_TRY(lch_expr_blame(expr, lch_evaluate(bound, &one_row, NULL, &result, err), err));
    LCH_NEED(lch_vector_defer(arena, result));
    *value = lch_vector_value(result, 0);
    return LOCHAN_OK;
}
