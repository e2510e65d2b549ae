/* Binds a MERGE, and finds the keys in its ON condition. */
#include "engine/identity.h"
#include "engine/merge.h"

static lochan_status join_scopes(lch_arena *arena, lch_bound_merge *merge, lochan_error *err) {
    const lch_scope *target = &merge->target_only.scope, *source = &merge->source_only.scope;
    size_t width = merge->target_width + merge->source_width;
    lch_field *schema;
    const char **qualifiers;
    LCH_NEW(arena, schema, 1);
    *schema = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT), .child_count = width};
    LCH_NEW(arena, schema->children, width);
    LCH_NEW(arena, qualifiers, width);
    LCH_NEW(arena, merge->used, width);
    for (size_t i = 0; i < width; i++) {
        const lch_scope *side = i < merge->target_width ? target : source;
        schema->children[i] = side->schema->children[side == target ? i : i - merge->target_width];
        qualifiers[i] = side->qualifier;
    }
    merge->matched.scope = (lch_scope){.schema = schema, .qualifiers = qualifiers};
    return LOCHAN_OK;
}

static lochan_status combine(lch_arena *arena, const char *name, const lch_expr **all,
                             const lch_expr *next, lochan_error *err) {
    return LCH_GOT(*all = *all ? lch_expr_binary(arena, name, *all, next) : next);
}

typedef enum { NO_SIDE, TARGET_SIDE, SOURCE_SIDE, BOTH_SIDES } sides;

typedef struct {
    lch_arena *arena;
    const lch_bound_merge *merge;
    sides found;
} side_search;

static lochan_status note_side(void *state, const lch_expr *expr, const lch_expr **out,
                               lochan_error *err) {
    (void)out;
    side_search *search = state;
    if (expr->kind != LCH_EXPR_COLUMN)
        return LOCHAN_OK;
    const lch_expr *column;
    LCH_TRY(lch_expr_bind(search->arena, expr, &search->merge->matched.scope, &column, err));
    if (column->kind != LCH_EXPR_COLUMN)
        search->found = BOTH_SIDES;
    else
        search->found |= column->steps[0] < search->merge->target_width ? TARGET_SIDE : SOURCE_SIDE;
    return LOCHAN_OK;
}

/* Goes by the columns as written, since binding folds away those that cannot matter. */
static lochan_status sides_of(lch_arena *arena, const lch_bound_merge *merge, const lch_expr *expr,
                              sides *out, lochan_error *err) {
    side_search search = {arena, merge, NO_SIDE};
    LCH_TRY(lch_expr_rewrite(arena, expr, note_side, &search, &expr, err));
    *out = search.found;
    return LOCHAN_OK;
}

/* Text meets a number as a number, as it does under `=`. */
static lch_field as_compared(const lch_expr *side, const lch_expr *other) {
    if (side->type.kind != LCH_STRING || !lch_is_number(other->type))
        return *side->field;
    bool whole = other->type.kind <= LCH_INT64;
    return (lch_field){.type = LCH_TYPE(whole ? LCH_INT64 : LCH_DOUBLE)};
}

/* Gives the type in which the sides are looked up, or NULL if there is none. */
static lochan_status key_type(lch_arena *arena, const lch_expr *target, const lch_expr *source,
                              const lch_field **out, lochan_error *err) {
    *out = NULL;
    if (lch_is_nested(target->type) || lch_is_nested(source->type))
        return LOCHAN_OK;
    lch_field *common, left = as_compared(target, source), right = as_compared(source, target);
    LCH_NEW(arena, common, 1);
    lochan_status status = lch_common_type(arena, &left, &right, common, err);
    if (status == LOCHAN_OK)
        *out = common;
    return status == LOCHAN_NO_MEMORY ? status : LOCHAN_OK;
}

static bool may_round(lch_type from, lch_type to) {
    return !lch_type_equal(from, to) && lch_is_number(to) && !lch_is_integer(to);
}

/* `settled` tells whether equal keys are all that the test asks for. */
static lochan_status take_key(lch_arena *arena, lch_bound_merge *merge, const lch_expr *test,
                              bool *settled, lochan_error *err) {
    bool null_safe = lch_expr_is_call(test, "<=>");
    if (!null_safe && !lch_expr_is_call(test, "="))
        return LOCHAN_OK;
    const lch_expr *bound[2];
    sides side[2];
    for (size_t i = 0; i < 2; i++) {
        LCH_TRY(sides_of(arena, merge, test->arguments[i], &side[i], err));
        LCH_TRY(lch_expr_bind(arena, test->arguments[i], &merge->matched.scope, &bound[i], err));
    }
    size_t target = side[0] == TARGET_SIDE ? 0 : 1, source = 1 - target;
    if (side[target] != TARGET_SIDE || side[source] != SOURCE_SIDE)
        return LOCHAN_OK;
    const lch_field *type;
    LCH_TRY(key_type(arena, bound[target], bound[source], &type, err));
    if (!type)
        return LOCHAN_OK;
    const lch_expr *cast[2];
    for (size_t i = 0; i < 2; i++)
        LCH_NEED(cast[i] = lch_expr_cast(arena, test->arguments[i], type, LCH_CAST_EXPLICIT));
    bool rounds = may_round(bound[target]->type, type->type);
    *settled = !rounds && !may_round(bound[source]->type, type->type);
    /* A bare column prunes best, where comparing it gives what comparing its cast does. */
    bool bare =
        !rounds && (bound[target]->type.kind != LCH_STRING || type->type.kind == LCH_STRING);
    lch_merge_key key = {bare ? test->arguments[target] : cast[target], null_safe};

    LCH_TRY(lch_expr_bind(arena, cast[target], &merge->target_only.scope, &bound[target], err));
    LCH_TRY(lch_expr_bind(arena, cast[source], &merge->source_only.scope, &bound[source], err));
    size_t targets = merge->key_count, sources = merge->key_count;
    LCH_PUSH(arena, merge->target_keys, targets, bound[target]);
    LCH_PUSH(arena, merge->source_keys, sources, bound[source]);
    LCH_PUSH(arena, merge->keys, merge->key_count, key);
    return LOCHAN_OK;
}

/* Leaves merge->residual unbound. */
static lochan_status split_on(lch_arena *arena, lch_bound_merge *merge, const lch_expr *test,
                              lochan_error *err) {
    if (lch_expr_is_call(test, "and")) {
        for (size_t i = 0; i < test->argument_count; i++)
            LCH_TRY(split_on(arena, merge, test->arguments[i], err));
        return LOCHAN_OK;
    }
    bool settled = false;
    LCH_TRY(take_key(arena, merge, test, &settled, err));
    if (settled)
        return LOCHAN_OK;
    sides side;
    LCH_TRY(sides_of(arena, merge, test, &side, err));
    if (!(side & SOURCE_SIDE))
        LCH_TRY(combine(arena, "and", &merge->target_filter, test, err));
    return combine(arena, "and", &merge->residual, test, err);
}

static lochan_status bind_on(lch_arena *arena, lch_bound_merge *merge, const lch_expr *on,
                             lochan_error *err) {
    const lch_scope *scope = &merge->matched.scope;
    const lch_expr *whole;
    LCH_TRY(lch_expr_bind_condition(arena, on, scope, &whole, err));
    LCH_TRY(split_on(arena, merge, on, err));
    LCH_TRY(lch_expr_bind_condition(arena, merge->residual, scope, &merge->residual, err));
    if (merge->residual)
        lch_expr_mark_columns(merge->residual, merge->used);
    for (size_t i = 0; i < merge->key_count; i++) {
        lch_expr_mark_columns(merge->target_keys[i], merge->used);
        lch_expr_mark_columns(merge->source_keys[i], merge->used + merge->target_width);
    }
    return LOCHAN_OK;
}

/* `offset` is where the source's columns start in the rows that the clause sees. */
static lochan_status expand_star(lch_arena *arena, const lch_bound_merge *merge, size_t offset,
                                 lch_row_recipe *recipe, lochan_error *err) {
    const lch_field *target = merge->target_only.scope.schema;
    const lch_field *source = merge->source_only.scope.schema;
    lch_assignment *assignments = NULL;
    recipe->count = 0;
    for (size_t i = 0; i < target->child_count; i++) {
        const char *const *name = &target->children[i].name;
        if (target->children[i].stamped ||
            (target->children[i].generated && lch_field_child(source, *name) == LCH_NO_CHILD))
            continue;
        size_t column;
        lochan_status status = lch_field_need_child(source, *name, &column, err);
        LCH_TRY(lch_error_at(err, status, "* needs each of the table's columns in the source"));
        lch_assignment assignment = {{name, 1}, lch_expr_position(arena, offset + column)};
        LCH_NEED(assignment.value);
        LCH_PUSH(arena, assignments, recipe->count, assignment);
    }
    recipe->assignments = assignments;
    return LOCHAN_OK;
}

static lochan_status check_clause(const lch_merge_clause *clause, const lch_merge_case *earlier,
                                  lochan_error *err) {
    if ((clause->when == LCH_WHEN_NOT_MATCHED) != (clause->then == LCH_THEN_INSERT))
        return lch_fail(err, LOCHAN_INVALID,
                        "WHEN NOT MATCHED takes INSERT, and the other clauses UPDATE or DELETE");
    if (clause->when == LCH_WHEN_NOT_MATCHED_BY_SOURCE && clause->star)
        return lch_fail(err, LOCHAN_INVALID, "WHEN NOT MATCHED BY SOURCE has no source row for *");
    if (earlier->count && !earlier->actions[earlier->count - 1].condition)
        return lch_fail(err, LOCHAN_INVALID,
                        "of several WHEN clauses of one kind, only the last may have no condition");
    return LOCHAN_OK;
}

static lochan_status bind_clause(lch_arena *arena, lch_bound_merge *merge,
                                 const lch_merge_clause *clause, lochan_error *err) {
    lch_merge_case *list = clause->when == LCH_WHEN_MATCHED       ? &merge->matched
                           : clause->when == LCH_WHEN_NOT_MATCHED ? &merge->source_only
                                                                  : &merge->target_only;
    LCH_TRY(check_clause(clause, list, err));
    bool *used = merge->used + (list == &merge->source_only ? merge->target_width : 0);
    lch_merge_action action = {0};
    LCH_TRY(
        lch_expr_bind_condition(arena, clause->condition, &list->scope, &action.condition, err));
    if (action.condition)
        lch_expr_mark_columns(action.condition, used);
    if (clause->then != LCH_THEN_DELETE) {
        lch_row_recipe recipe = {.target = &merge->target_only.scope,
                                 .input = &list->scope,
                                 .updates = clause->then == LCH_THEN_UPDATE,
                                 .assignments = clause->assignments,
                                 .count = clause->assignment_count};
        if (clause->star)
            LCH_TRY(
                expand_star(arena, merge, recipe.updates ? merge->target_width : 0, &recipe, err));
        LCH_TRY(lch_row_maker_new(arena, &recipe, &action.maker, err));
        lch_row_maker_mark_columns(action.maker, used);
    }
    LCH_PUSH(arena, list->actions, list->count, action);
    if (list != &merge->target_only)
        return LOCHAN_OK;
    const lch_expr *rows = clause->condition ? clause->condition : lch_expr_bool(arena, true);
    return combine(arena, "or", &merge->target_only_filter, rows, err);
}

/* A DELETE has a rank if the source has columns with the names of all the ordering fields. */
static lochan_status bind_delete_rank(lch_arena *arena, const lch_table *table,
                                      lch_bound_merge *merge, lochan_error *err) {
    const lch_keying *keying = table->keying;
    const lch_expr **values;
    LCH_NEW(arena, values, keying->ordering_count);
    for (size_t i = 0; i < keying->ordering_count; i++) {
        const lch_field *field = lch_field_by_id(table->schema, keying->ordering_ids[i]);
        int column = lch_field_child(merge->source_only.scope.schema, field->name);
        if (column < 0)
            return LOCHAN_OK;
        const lch_expr *value = lch_expr_position(arena, merge->target_width + (size_t)column);
        LCH_NEED(value = lch_expr_cast(arena, value, field, LCH_CAST_ASSIGN));
        LCH_TRY(lch_expr_bind(arena, value, &merge->matched.scope, &values[i], err));
        lch_expr_mark_columns(values[i], merge->used);
    }
    merge->delete_rank = values;
    return LOCHAN_OK;
}

/* The columns must sort as the fields do, which text that stands for numbers does not. */
static lochan_status find_source_rank(lch_arena *arena, const lch_table *table,
                                      lch_bound_merge *merge, lochan_error *err) {
    const lch_keying *keying = table->keying;
    const lch_field *source = merge->source_only.scope.schema;
    size_t *columns;
    LCH_NEW(arena, columns, keying->ordering_count);
    for (size_t i = 0; i < keying->ordering_count; i++) {
        const lch_field *field = lch_field_by_id(table->schema, keying->ordering_ids[i]);
        int column = lch_field_child(source, field->name);
        if (column < 0)
            return LOCHAN_OK;
        lch_type type = source->children[column].type;
        if (type.kind != field->type.kind && !(lch_is_number(type) && lch_is_number(field->type)))
            return LOCHAN_OK;
        columns[i] = (size_t)column;
        merge->used[merge->target_width + columns[i]] = true;
    }
    merge->source_rank = columns;
    return LOCHAN_OK;
}

static lochan_status bind_ranks(lch_arena *arena, const lch_table *table, lch_bound_merge *merge,
                                lochan_error *err) {
    const lch_keying *keying = table->keying;
    if (!keying || !keying->ordering_count || !merge->matched.count)
        return LOCHAN_OK;
    for (size_t i = 0; i < merge->target_width; i++)
        merge->used[i] |= lch_column_holds(&table->schema->children[i], keying->ordering_ids,
                                           keying->ordering_count);
    merge->ranks_rows = true;
    if (merge->key_count && !merge->residual)
        LCH_TRY(find_source_rank(arena, table, merge, err));
    for (size_t i = 0; i < merge->matched.count; i++)
        if (!merge->matched.actions[i].maker)
            return bind_delete_rank(arena, table, merge, err);
    return LOCHAN_OK;
}

lochan_status lch_merge_bind(lch_arena *arena, const lch_table *table,
                             const lch_merge_request *request, lch_bound_merge *out,
                             lochan_error *err) {
    if (!request->on || !request->clause_count)
        return lch_fail(err, LOCHAN_INVALID, "MERGE needs an ON condition and a WHEN clause");
    const lch_field *source = request->source->schema;
    *out = (lch_bound_merge){
        .target_only.scope = lch_table_scope(table, request->target_alias),
        .source_only.scope = {.schema = source, .qualifier = request->source_alias},
        .target_width = table->schema->child_count,
        .source_width = source->child_count,
    };
    LCH_TRY(join_scopes(arena, out, err));
    LCH_TRY(bind_on(arena, out, request->on, err));
    for (size_t i = 0; i < request->clause_count; i++)
        LCH_TRY(bind_clause(arena, out, &request->clauses[i], err));
    return bind_ranks(arena, table, out, err);
}
