#include "format/hive/query.h"

#include "expr/expr.h"
#include "format/hive/values.h"

/* Keeps of a condition what needs no columns but those of `scope`. */
static lochan_status relax(lch_arena *arena, const lch_expr *condition, const lch_scope *scope,
                           const lch_expr **out, lochan_error *err) {
    if (!lch_expr_is_call(condition, "and") && !lch_expr_is_call(condition, "or")) {
        const lch_expr *bound;
        lochan_status status = lch_expr_bind_condition(arena, condition, scope, &bound, err);
        if (status == LOCHAN_NO_MEMORY)
            return status;
        return LCH_GOT(*out = status == LOCHAN_OK ? condition : lch_expr_bool(arena, true));
    }
    const lch_expr **arguments;
    LCH_NEW(arena, arguments, condition->argument_count);
    for (size_t i = 0; i < condition->argument_count; i++)
        LCH_TRY(relax(arena, condition->arguments[i], scope, &arguments[i], err));
    return LCH_GOT(*out =
                       lch_expr_call(arena, condition->name, arguments, condition->argument_count));
}

lochan_status lch_hive_query_filter(lch_arena *arena, const lch_sole_query *query,
                                    const lch_field *columns, const lch_filter **out,
                                    lochan_error *err) {
    lch_scope scope = {columns, .qualifier = query->qualifier};
    const lch_expr *condition;
    LCH_TRY(relax(arena, query->condition, &scope, &condition, err));
    LCH_TRY(lch_expr_bind_condition(arena, condition, &scope, &condition, err));
    return lch_filter_new(arena, columns, condition, out, err);
}

static bool mentions(const lch_expr *expr, const lch_field *column) {
    bool found = expr->kind == LCH_EXPR_COLUMN && expr->names &&
                 lch_span_is(lch_span_of(expr->names[expr->depth - 1]), column->name);
    for (size_t i = 0; !found && i < expr->argument_count; i++)
        found = mentions(expr->arguments[i], column);
    return found;
}

static bool is_equality(const lch_expr *expr) {
    return lch_expr_is_call(expr, "=") || lch_expr_is_call(expr, "!=") ||
           lch_expr_is_call(expr, "<=>") || lch_expr_is_call(expr, "in");
}

static bool is_comparison(const lch_expr *expr) {
    return is_equality(expr) ||
           (expr->kind == LCH_EXPR_CALL && (expr->name[0] == '<' || expr->name[0] == '>'));
}

/* Text is cast to compare with a constant of another type. With text it compares the same only if
 * that is spelled as a folder would be, and numbers sort otherwise than their digits. */
static lochan_status compares_alike(lch_arena *arena, const lch_expr *comparison,
                                    const lch_expr *other, lch_type type, bool *out,
                                    lochan_error *err) {
    lch_type other_type;
    lch_value value;
    lochan_status status = lch_expr_constant(arena, other, &other_type, &value, err);
    *out = status == LOCHAN_OK;
    if (!*out || other_type.kind != LCH_STRING || !value.present)
        return status == LOCHAN_NO_MEMORY ? status : LOCHAN_OK;
    *out = is_equality(comparison) || (type.kind != LCH_INT64 && type.kind != LCH_DOUBLE);
    return *out ? lch_hive_spells_back(type, value.bytes, out, err) : LOCHAN_OK;
}

static lochan_status is_indifferent(lch_arena *arena, const lch_expr *expr, const lch_field *column,
                                    bool *out, lochan_error *err) {
    bool compares = is_comparison(expr) && mentions(expr, column);
    *out = true;
    for (size_t i = 0; *out && i < expr->argument_count; i++) {
        const lch_expr *argument = expr->arguments[i];
        LCH_TRY(compares && !mentions(argument, column)
                    ? compares_alike(arena, expr, argument, column->type, out, err)
                    : is_indifferent(arena, argument, column, out, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_hive_query_needs_type(lch_arena *arena, const lch_sole_query *query,
                                        const lch_field *column, bool *out, lochan_error *err) {
    bool indifferent = true;
    if (column->type.kind != LCH_STRING)
        LCH_TRY(is_indifferent(arena, query->condition, column, &indifferent, err));
    *out = !indifferent;
    return LOCHAN_OK;
}
