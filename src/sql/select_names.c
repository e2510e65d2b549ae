/* What names and numbers mean in a SELECT. */
#include "sql/select.h"

#include <strings.h>

static int find_former_name(void *state, const lch_field *parent, const char *name) {
    lch_selection *selection = state;
    const lch_table *table = selection->input->table;
    const lch_field *field = table ? lch_formerly_named(table, parent, name) : NULL;
    if (!field)
        return LCH_NO_CHILD;
    if (!lch_map_get(&selection->former_names, lch_span_of(name))) {
        lch_notice(selection->run->ctx, "column %s of %s is now called %s", name, table->label,
                   field->name);
        /* If this fails, the notice is only given again. */
        lch_map_put(&selection->former_names, selection->run->arena, lch_span_of(name), field);
    }
    return (int)(field - parent->children);
}

/* How many of the names, from the first, are the end of the input's own name. */
static size_t qualifier_length(const lch_selection *selection, const char *const *names,
                               size_t count) {
    lch_name_path own = selection->input->name;
    for (size_t length = LCH_MIN(count, own.count); length > 0; length--) {
        size_t same = 0;
        while (same < length && strcasecmp(names[same], own.names[own.count - length + same]) == 0)
            same++;
        if (same == length)
            return length;
    }
    return 0;
}

static lochan_status shorten_column(void *state, const lch_expr *expr, const lch_expr **out,
                                    lochan_error *err) {
    lch_selection *selection = state;
    if (expr->kind != LCH_EXPR_COLUMN || !expr->names)
        return LOCHAN_OK;
    size_t length = qualifier_length(selection, expr->names, expr->depth - 1);
    if (length < 2)
        return LOCHAN_OK;
    lch_expr *shorter = lch_arena_copy(selection->run->arena, expr, sizeof *expr);
    LCH_NEED(shorter);
    shorter->names += length - 1;
    shorter->depth -= length - 1;
    *out = shorter;
    return LOCHAN_OK;
}

lochan_status lch_selection_shorten(lch_selection *selection, const lch_expr *expr,
                                    const lch_expr **out, lochan_error *err) {
    *out = expr;
    if (!expr || selection->input->name.count < 2)
        return LOCHAN_OK;
    return lch_expr_rewrite(selection->run->arena, expr, shorten_column, selection, out, err);
}

static lochan_status add_column(lch_selection *selection, const lch_expr *value, const char *name,
                                const char *at, lochan_error *err) {
    LCH_NEED(value && name);
    LCH_PUSH(selection->run->arena, selection->columns, selection->column_count,
             (lch_result_column){value, name, at});
    return LOCHAN_OK;
}

/* A column that a star stands for. Its errors point at the star. */
static lochan_status add_expanded(lch_selection *selection, const lch_expr *value, const char *name,
                                  const char *at, lochan_error *err) {
    lch_expr *placed = value ? lch_arena_copy(selection->run->arena, value, sizeof *value) : NULL;
    LCH_NEED(placed);
    placed->source = selection->run->text;
    placed->at = at;
    return add_column(selection, placed, name, at, err);
}

static lochan_status add_members(lch_selection *selection, const lch_select_item *item,
                                 lochan_error *err) {
    lch_run *run = selection->run;
    lch_name_path path = item->star;
    const lch_expr *parent = lch_expr_path(run->arena, path.names, path.count), *bound;
    LCH_NEED(parent);
    LCH_TRY(lch_selection_shorten(selection, parent, &parent, err));
    lochan_status status = lch_expr_bind(run->arena, parent, &selection->scope, &bound, err);
    LCH_TRY(lch_run_blame(run, item->at, status, err));
    if (bound->type.kind != LCH_STRUCT)
        return lch_run_fail(run, item->at, err, "only a table or a struct can come before .*");

    const char **names;
    LCH_NEW(run->arena, names, parent->depth + 1);
    memcpy((void *)names, (const void *)parent->names, parent->depth * sizeof *names);
    for (size_t i = 0; i < bound->field->child_count; i++) {
        names[parent->depth] = bound->field->children[i].name;
        LCH_TRY(add_expanded(selection, lch_expr_path(run->arena, names, parent->depth + 1),
                             names[parent->depth], item->at, err));
    }
    return LOCHAN_OK;
}

static lochan_status add_star(lch_selection *selection, const lch_select_item *item,
                              lochan_error *err) {
    if (qualifier_length(selection, item->star.names, item->star.count) != item->star.count)
        return add_members(selection, item, err);
    const lch_field *schema = selection->input->schema;
    if (!schema->child_count)
        return lch_run_fail(selection->run, item->at, err, "* needs a FROM that has columns");
    for (size_t i = 0; i < schema->child_count; i++)
        LCH_TRY(add_expanded(selection, lch_expr_position(selection->run->arena, i),
                             schema->children[i].name, item->at, err));
    return LOCHAN_OK;
}

static lochan_status add_item(lch_selection *selection, const lch_select_item *item,
                              lochan_error *err) {
    if (!item->value)
        return add_star(selection, item, err);
    const lch_expr *value;
    LCH_TRY(lch_selection_shorten(selection, item->value, &value, err));
    const char *name = item->alias ? item->alias : lch_expr_title(selection->run->arena, value);
    return add_column(selection, value, name, item->at, err);
}

lochan_status lch_selection_start(lch_selection *selection, lochan_error *err) {
    const lch_select *select = selection->select;
    lch_name_path name = selection->input->name;
    selection->scope = (lch_scope){.schema = selection->input->schema,
                                   .qualifier = name.count ? name.names[name.count - 1] : NULL,
                                   .find_missing = find_former_name,
                                   .state = selection};
    LCH_TRY(lch_scope_index(selection->run->arena, &selection->scope, err));
    if (!select->item_count)
        LCH_TRY(add_star(selection, &(lch_select_item){0}, err));
    for (size_t i = 0; i < select->item_count; i++)
        LCH_TRY(add_item(selection, &select->items[i], err));
    selection->visible_count = selection->column_count;
    return LOCHAN_OK;
}

static lochan_status fail_ambiguous(const lch_selection *selection, const lch_expr *name,
                                    lochan_error *err) {
    return lch_run_fail(selection->run, name->at, err,
                        "%s is ambiguous: several columns of the result have that name",
                        name->names[0]);
}

/* Two spellings of one input column, as in SELECT a, * are no ambiguity. */
static lochan_status need_same_value(const lch_selection *selection, const lch_expr *name,
                                     const lch_expr *a, const lch_expr *b, lochan_error *err) {
    if (lch_find_aggregate(a) || lch_find_aggregate(b))
        return fail_ambiguous(selection, name, err);
    LCH_TRY(lch_expr_bind(selection->run->arena, a, &selection->scope, &a, err));
    LCH_TRY(lch_expr_bind(selection->run->arena, b, &selection->scope, &b, err));
    return lch_expr_equal(a, b) ? LOCHAN_OK : fail_ambiguous(selection, name, err);
}

static lochan_status find_alias(const lch_selection *selection, const lch_expr *expr,
                                int (*compare)(const char *, const char *),
                                const lch_result_column **out, lochan_error *err) {
    for (size_t i = 0; i < selection->visible_count; i++) {
        const lch_result_column *column = &selection->columns[i];
        if (compare(column->name, expr->names[0]) != 0)
            continue;
        if (!*out)
            *out = column;
        else
            LCH_TRY(need_same_value(selection, expr, (*out)->value, column->value, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_selection_alias(const lch_selection *selection, const lch_expr *expr,
                                  const lch_result_column **out, lochan_error *err) {
    *out = NULL;
    if (expr->kind != LCH_EXPR_COLUMN || !expr->names || expr->depth != 1)
        return LOCHAN_OK;
    LCH_TRY(find_alias(selection, expr, strcmp, out, err));
    return *out ? LOCHAN_OK : find_alias(selection, expr, strcasecmp, out, err);
}

lochan_status lch_selection_ordinal(const lch_selection *selection, const lch_expr *expr,
                                    const lch_result_column **out, lochan_error *err) {
    *out = NULL;
    if (expr->kind != LCH_EXPR_LITERAL || !lch_is_integer(expr->type) || !expr->value.present)
        return LOCHAN_OK;
    int64_t position = expr->value.integer;
    if (position < 1 || (uint64_t)position > selection->visible_count)
        return lch_run_fail(selection->run, expr->at, err,
                            "position %lld is not in the SELECT list, which has %lld %s%s",
                            (long long)position, LCH_COUNTED(selection->visible_count, "column"));
    *out = &selection->columns[position - 1];
    return LOCHAN_OK;
}
