/* Splits a SELECT's expressions into what is worked out before grouping, and what after. */
#include "sql/select.h"

static const struct {
    const char *name;
    lch_aggregate_kind kind;
} aggregate_names[] = {{"count", LCH_COUNT_VALUES}, {"sum", LCH_SUM},     {"avg", LCH_AVERAGE},
                       {"mean", LCH_AVERAGE},       {"min", LCH_MINIMUM}, {"max", LCH_MAXIMUM}};

static bool aggregate_kind(const lch_expr *expr, lch_aggregate_kind *kind) {
    for (size_t i = 0; i < LCH_COUNT(aggregate_names); i++) {
        if (lch_expr_is_call(expr, aggregate_names[i].name)) {
            *kind = aggregate_names[i].kind;
            return true;
        }
    }
    return false;
}

bool lch_is_aggregate(const lch_expr *expr) {
    lch_aggregate_kind kind;
    return aggregate_kind(expr, &kind);
}

const lch_expr *lch_find_aggregate(const lch_expr *expr) {
    if (!expr || lch_is_aggregate(expr))
        return expr;
    const lch_expr *found = NULL;
    for (size_t i = 0; !found && i < expr->argument_count; i++)
        found = lch_find_aggregate(expr->arguments[i]);
    return found;
}

/* The index of an equal expression among the first `count` inputs, or else `count`. */
static size_t find_input(const lch_grouping *grouping, const lch_expr *bound, size_t count) {
    size_t index = 0;
    while (index < count && !lch_expr_equal(grouping->inputs.items[index], bound))
        index++;
    return index;
}

static lochan_status add_input(lch_grouping *grouping, const lch_expr *expr, size_t *index,
                               lochan_error *err) {
    lch_selection *selection = grouping->selection;
    lch_expr_list *inputs = &grouping->inputs;
    const lch_expr *bound;
    LCH_TRY(lch_expr_bind(selection->run->arena, expr, &selection->scope, &bound, err));
    *index = find_input(grouping, bound, inputs->count);
    if (*index == inputs->count)
        LCH_PUSH(selection->run->arena, inputs->items, inputs->count, bound);
    return LOCHAN_OK;
}

/* In GROUP BY, a column of the input comes before an alias. */
static lochan_status expand_alias(void *state, const lch_expr *expr, const lch_expr **out,
                                  lochan_error *err) {
    const lch_selection *selection = state;
    if (expr->kind != LCH_EXPR_COLUMN ||
        lch_field_child(selection->input->schema, expr->names[0]) != LCH_NO_CHILD)
        return LOCHAN_OK;
    const lch_result_column *column;
    LCH_TRY(lch_selection_alias(selection, expr, &column, err));
    if (column)
        *out = column->value;
    return LOCHAN_OK;
}

static lochan_status resolve_key(lch_selection *selection, const lch_expr *expr,
                                 const lch_expr **out, lochan_error *err) {
    const lch_result_column *column;
    LCH_TRY(lch_selection_ordinal(selection, expr, &column, err));
    if (column) {
        *out = column->value;
        return LOCHAN_OK;
    }
    LCH_TRY(lch_selection_shorten(selection, expr, &expr, err));
    return lch_expr_rewrite(selection->run->arena, expr, expand_alias, selection, out, err);
}

static bool reads_a_column(const lch_expr *expr) {
    bool found = expr->kind == LCH_EXPR_COLUMN;
    for (size_t i = 0; !found && i < expr->argument_count; i++)
        found = reads_a_column(expr->arguments[i]);
    return found;
}

lochan_status lch_grouping_start(lch_selection *selection, lch_grouping *out, lochan_error *err) {
    const lch_select *select = selection->select;
    size_t index;
    *out = (lch_grouping){.selection = selection};
    for (size_t i = 0; i < select->group_count; i++) {
        const lch_expr *key;
        LCH_TRY(resolve_key(selection, select->groups[i], &key, err));
        LCH_TRY(add_input(out, key, &index, err));
    }
    for (size_t i = 0; select->group_by_all && i < selection->visible_count; i++) {
        const lch_expr *value = selection->columns[i].value;
        if (!lch_find_aggregate(value) && reads_a_column(value))
            LCH_TRY(add_input(out, value, &index, err));
    }
    out->key_count = out->inputs.count;
    return LOCHAN_OK;
}

static lochan_status resolve_aggregate(lch_grouping *grouping, const lch_expr *call,
                                       lch_aggregate *out, lochan_error *err) {
    const lch_run *run = grouping->selection->run;
    *out = (lch_aggregate){.distinct = call->distinct};
    aggregate_kind(call, &out->kind);
    if (call->argument_count != 1)
        return lch_run_fail(run, call->at, err, "%s takes one argument", call->name);

    const lch_expr *argument = call->arguments[0];
    bool counts_rows = out->kind == LCH_COUNT_VALUES && !call->distinct;
    if (argument->kind == LCH_EXPR_STAR && !counts_rows)
        return lch_run_fail(run, call->at, err, "only count(*) takes a star");
    if (counts_rows && (argument->kind == LCH_EXPR_STAR ||
                        (argument->kind == LCH_EXPR_LITERAL && argument->value.present))) {
        out->kind = LCH_COUNT_ROWS;
        return LOCHAN_OK;
    }
    LCH_TRY(add_input(grouping, argument, &out->column, err));
    lch_type result;
    lochan_status status =
        lch_aggregate_type(out->kind, grouping->inputs.items[out->column]->type, &result, err);
    return lch_run_blame(run, call->at, status, err);
}

static lochan_status replace_aggregate(lch_grouping *grouping, const lch_expr *call,
                                       const lch_expr **out, lochan_error *err) {
    lch_arena *arena = grouping->selection->run->arena;
    lch_aggregate wanted;
    LCH_TRY(resolve_aggregate(grouping, call, &wanted, err));
    size_t index = 0;
    for (; index < grouping->aggregate_count; index++) {
        const lch_aggregate *known = &grouping->aggregates[index];
        if (known->kind == wanted.kind && known->column == wanted.column &&
            known->distinct == wanted.distinct)
            break;
    }
    if (index == grouping->aggregate_count)
        LCH_PUSH(arena, grouping->aggregates, grouping->aggregate_count, wanted);
    return LCH_GOT(*out = lch_expr_position(arena, grouping->key_count + index));
}

/* A field of a struct that is a key, read from that key. `*out` stays NULL if it is none. */
static lochan_status replace_member(const lch_grouping *grouping, const lch_expr *column,
                                    const lch_expr **out, lochan_error *err) {
    lch_arena *arena = grouping->selection->run->arena;
    for (size_t i = 0; i < grouping->key_count; i++) {
        const lch_expr *key = grouping->inputs.items[i];
        if (key->kind != LCH_EXPR_COLUMN || key->depth >= column->depth ||
            memcmp(key->steps, column->steps, key->depth * sizeof *key->steps) != 0)
            continue;
        const lch_field *field = key->field;
        *out = lch_expr_position(arena, i);
        for (size_t depth = key->depth; depth < column->depth; depth++) {
            field = &field->children[column->steps[depth]];
            lch_value name = LCH_BYTES(lch_span_of(field->name));
            *out = lch_expr_binary(arena, ".", *out,
                                   lch_expr_literal(arena, LCH_TYPE(LCH_STRING), name));
        }
        return LCH_GOT(*out);
    }
    return LOCHAN_OK;
}

/* A column that is no key. `bound` is NULL if the input lacks it, and `err` then says so. */
static lochan_status replace_loose_column(lch_grouping *grouping, const lch_expr *expr,
                                          const lch_expr *bound, const lch_expr **out,
                                          lochan_error *err) {
    const lch_result_column *column = NULL;
    if (grouping->sees_aliases)
        LCH_TRY(lch_selection_alias(grouping->selection, expr, &column, err));
    if (column) {
        grouping->sees_aliases = false;
        lochan_status status = lch_grouping_rewrite(grouping, column->value, out, err);
        grouping->sees_aliases = true;
        return status;
    }
    if (!bound)
        return lch_expr_blame(expr, err->status, err);
    return lch_run_fail(grouping->selection->run, expr->at, err,
                        "column %s is neither in GROUP BY nor inside an aggregate: add it to GROUP "
                        "BY, or use one such as max(%s)",
                        bound->field->name, bound->field->name);
}

static lochan_status replace_grouped(void *state, const lch_expr *expr, const lch_expr **out,
                                     lochan_error *err) {
    lch_grouping *grouping = state;
    lch_selection *selection = grouping->selection;
    if (lch_is_aggregate(expr))
        return replace_aggregate(grouping, expr, out, err);
    if (expr->kind == LCH_EXPR_LITERAL || lch_find_aggregate(expr))
        return LOCHAN_OK;

    /* What does not bind over the input may hold an alias. If not, it fails again later. */
    const lch_expr *bound;
    lch_scope scope = selection->scope;
    scope.tentative = true;
    lochan_status status = lch_expr_bind(selection->run->arena, expr, &scope, &bound, err);
    if (status == LOCHAN_NO_MEMORY)
        return status;
    if (status != LOCHAN_OK)
        bound = NULL;
    if (bound && bound->kind != LCH_EXPR_LITERAL) {
        size_t key = find_input(grouping, bound, grouping->key_count);
        if (key < grouping->key_count)
            return LCH_GOT(*out = lch_expr_position(selection->run->arena, key));
    }
    if (bound && bound->kind == LCH_EXPR_COLUMN)
        LCH_TRY(replace_member(grouping, bound, out, err));
    if (!*out && expr->kind == LCH_EXPR_COLUMN)
        return replace_loose_column(grouping, expr, bound, out, err);
    return LOCHAN_OK;
}

lochan_status lch_grouping_rewrite(lch_grouping *grouping, const lch_expr *expr,
                                   const lch_expr **out, lochan_error *err) {
    return lch_expr_rewrite(grouping->selection->run->arena, expr, replace_grouped, grouping, out,
                            err);
}
