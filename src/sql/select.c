/* SELECT and EXPLAIN: scan, group, project, drop duplicates, sort and limit. */
#include "sql/select.h"

#include "base/system.h"
#include "engine/explain.h"
#include "engine/scan.h"

/* In ORDER BY, an alias comes before a column of the input, but not inside an aggregate. */
static lochan_status expand_alias(void *state, const lch_expr *expr, const lch_expr **out,
                                  lochan_error *err) {
    const lch_result_column *column;
    LCH_TRY(lch_selection_alias(state, expr, &column, err));
    if (column)
        *out = column->value;
    else if (lch_is_aggregate(expr))
        *out = expr;
    return LOCHAN_OK;
}

/* Adds a hidden column for each entry of ORDER BY. */
static lochan_status add_order_columns(lch_selection *selection, lochan_error *err) {
    lch_arena *arena = selection->run->arena;
    for (size_t i = 0; i < selection->select->order_count; i++) {
        const lch_expr *value = selection->select->order[i].value;
        lch_result_column hidden = {.name = "", .at = value->at};
        const lch_result_column *column;
        LCH_TRY(lch_selection_ordinal(selection, value, &column, err));
        if (column) {
            hidden.value = column->value;
        } else {
            LCH_TRY(lch_selection_shorten(selection, value, &value, err));
            LCH_TRY(lch_expr_rewrite(arena, value, expand_alias, selection, &hidden.value, err));
        }
        LCH_PUSH(arena, selection->columns, selection->column_count, hidden);
    }
    return LOCHAN_OK;
}

static bool is_grouped(const lch_selection *selection) {
    const lch_select *select = selection->select;
    bool grouped = select->group_count || select->group_by_all || select->having;
    for (size_t i = 0; !grouped && i < selection->column_count; i++)
        grouped = lch_find_aggregate(selection->columns[i].value);
    return grouped;
}

/* The input's rows that pass WHERE, with at least the columns that `used` reads. */
static lochan_status read_input(lch_selection *selection, const lch_expr_list *used,
                                lch_query_plan *plan, lch_source **out, lochan_error *err) {
    lch_run *run = selection->run;
    const lch_query_input *input = selection->input;
    const lch_expr *where;
    LCH_TRY(lch_selection_shorten(selection, selection->select->where, &where, err));
    LCH_TRY(lch_expr_bind_condition(run->arena, where, &selection->scope, &where, err));
    if (!input->table) {
        *out = input->rows;
        return where ? lch_query_filter(run->arena, input->rows, where, out, err) : LOCHAN_OK;
    }

    bool *wanted;
    LCH_NEW(run->arena, wanted, input->schema->child_count);
    for (size_t i = 0; i < used->count; i++)
        lch_expr_mark_columns(used->items[i], wanted);
    if (plan->count_work)
        LCH_NEW(run->arena, plan->counters, input->table->spec_count);
    lch_plan_request request = {input->version, input->schema, where, plan->tally_all};
    LCH_TRY(lch_table_plan(run->ctx, run->arena, input->table, &request, &plan->plan, err));
    lch_scan_request scan = {.wanted = wanted, .counters = plan->counters};
    return lch_scan_open(run->ctx, run->arena, plan->plan, &scan, out, err);
}

/* A result is no part of the table, so its fields have no ids or defaults. */
static void detach_field(lch_field *field) {
    field->id = LCH_NO_ID;
    field->generated = NULL;
    field->stamped = false;
    field->initial_default = field->write_default = (lch_value){0};
    for (size_t i = 0; i < field->child_count; i++)
        detach_field(&field->children[i]);
}

/* The first `named` columns take their names from `columns`. */
static lochan_status project(lch_arena *arena, const lch_expr_list *values,
                             const lch_result_column *columns, size_t named, lch_source **rows,
                             lochan_error *err) {
    lch_field *schema;
    LCH_NEW(arena, schema, 1);
    *schema = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT), .child_count = values->count};
    LCH_NEW(arena, schema->children, values->count);
    for (size_t i = 0; i < values->count; i++) {
        const lch_expr *value = values->items[i];
        lch_field *field = &schema->children[i];
        LCH_TRY(lch_field_copy(arena, value->field, field, err));
        detach_field(field);
        field->name = i < named ? columns[i].name : "";
        field->required &= value->kind == LCH_EXPR_COLUMN && value->depth == 1;
    }
    return lch_query_project(arena, *rows, values->items, schema, rows, err);
}

/* Gives the grouped rows that pass HAVING, and makes the selection's columns refer to them. */
static lochan_status read_groups(lch_selection *selection, lch_query_plan *plan, lch_source **out,
                                 lochan_error *err) {
    lch_run *run = selection->run;
    lch_grouping grouping;
    const lch_expr *having;
    LCH_TRY(lch_grouping_start(selection, &grouping, err));
    LCH_TRY(lch_selection_shorten(selection, selection->select->having, &having, err));
    grouping.sees_aliases = true;
    if (having)
        LCH_TRY(lch_grouping_rewrite(&grouping, having, &having, err));
    grouping.sees_aliases = false;
    for (size_t i = 0; i < selection->column_count; i++) {
        lch_result_column *column = &selection->columns[i];
        LCH_TRY(lch_grouping_rewrite(&grouping, column->value, &column->value, err));
    }

    LCH_TRY(read_input(selection, &grouping.inputs, plan, out, err));
    LCH_TRY(project(run->arena, &grouping.inputs, NULL, 0, out, err));
    LCH_TRY(lch_query_aggregate(run->ctx, run->arena, *out, grouping.key_count, grouping.aggregates,
                                grouping.aggregate_count, out, err));
    lch_scope scope = {.schema = (*out)->schema};
    LCH_TRY(lch_expr_bind_condition(run->arena, having, &scope, &having, err));
    return having ? lch_query_filter(run->arena, *out, having, out, err) : LOCHAN_OK;
}

/* Binds the columns. One that is hidden and equals an earlier one is not worked out again. */
static lochan_status bind_columns(lch_selection *selection, const lch_scope *scope,
                                  lch_expr_list *values, lch_sort_key *keys, lochan_error *err) {
    lch_run *run = selection->run;
    for (size_t i = 0; i < selection->column_count; i++) {
        const lch_result_column *column = &selection->columns[i];
        const lch_expr *bound;
        LCH_TRY(lch_expr_bind(run->arena, column->value, scope, &bound, err));
        if (i >= selection->visible_count) {
            size_t entry = i - selection->visible_count, index = 0;
            while (index < values->count && !lch_expr_equal(values->items[index], bound))
                index++;
            const lch_order_item *order = &selection->select->order[entry];
            keys[entry] = (lch_sort_key){index, order->descending, order->nulls_first};
            if (index < values->count)
                continue;
            if (selection->select->distinct)
                return lch_run_fail(run, column->at, err,
                                    "with DISTINCT, ORDER BY takes only what the SELECT list has");
        }
        LCH_PUSH(run->arena, values->items, values->count, bound);
    }
    return LOCHAN_OK;
}

static lochan_status sort_and_limit(lch_selection *selection, const lch_sort_key *keys,
                                    lch_source **rows, lochan_error *err) {
    lch_run *run = selection->run;
    const lch_select *select = selection->select;
    if (select->order_count) {
        int64_t needed;
        if (select->limit < 0 || __builtin_add_overflow(select->limit, select->offset, &needed))
            needed = -1;
        LCH_TRY(lch_query_sort(run->ctx, run->arena, *rows, keys, select->order_count, needed, rows,
                               err));
    }
    if (select->limit < 0 && !select->offset)
        return LOCHAN_OK;
    return lch_query_limit(run->ctx, run->arena, *rows, select->offset, select->limit, rows, err);
}

static lochan_status keep_visible(lch_selection *selection, lch_source **rows, lochan_error *err) {
    lch_arena *arena = selection->run->arena;
    lch_scope scope = {.schema = (*rows)->schema};
    lch_expr_list values = {.count = selection->visible_count};
    LCH_NEW(arena, values.items, values.count);
    for (size_t i = 0; i < values.count; i++) {
        const lch_expr *position = lch_expr_position(arena, i);
        LCH_NEED(position);
        LCH_TRY(lch_expr_bind(arena, position, &scope, &values.items[i], err));
    }
    return project(arena, &values, selection->columns, values.count, rows, err);
}

lochan_status lch_select_from(lch_run *run, const lch_select *select, const lch_query_input *input,
                              lch_query_plan *plan, lch_source **out, lochan_error *err) {
    lch_selection selection = {.run = run, .select = select, .input = input};
    LCH_TRY(lch_selection_start(&selection, err));
    LCH_TRY(add_order_columns(&selection, err));

    lch_expr_list values = {0};
    lch_sort_key *keys;
    LCH_NEW(run->arena, keys, select->order_count);
    if (is_grouped(&selection)) {
        LCH_TRY(read_groups(&selection, plan, out, err));
        LCH_TRY(
            bind_columns(&selection, &(lch_scope){.schema = (*out)->schema}, &values, keys, err));
    } else {
        LCH_TRY(bind_columns(&selection, &selection.scope, &values, keys, err));
        LCH_TRY(read_input(&selection, &values, plan, out, err));
    }
    LCH_TRY(project(run->arena, &values, selection.columns, selection.visible_count, out, err));
    if (select->distinct)
        LCH_TRY(lch_query_aggregate(run->ctx, run->arena, *out, values.count, NULL, 0, out, err));
    LCH_TRY(sort_and_limit(&selection, keys, out, err));
    if (select->distinct || values.count > selection.visible_count)
        return keep_visible(&selection, out, err);
    return LOCHAN_OK;
}

lochan_status lch_select_rows(lch_run *run, const lch_select *select, lch_source **out,
                              lochan_error *err) {
    lch_query_input input;
    return lch_select_whole(run, select, &input, &(lch_query_plan){0}, out, err);
}

lochan_status lch_run_select(lch_run *run, const lch_statement *statement, lochan_error *err) {
    return lch_select_rows(run, statement->query, &run->rows, err);
}

static lochan_status discard_batch(void *state, size_t worker, const lch_vector *batch,
                                   lochan_error *err) {
    (void)state, (void)worker, (void)batch, (void)err;
    return LOCHAN_OK;
}

lochan_status lch_run_explain(lch_run *run, const lch_statement *statement, lochan_error *err) {
    const lch_select *select = statement->query;
    int64_t start_us = lch_steady_clock_us();
    lch_query_input input;
    lch_query_plan plan = {.tally_all = true, .count_work = statement->analyze};
    lch_source *rows;
    LCH_TRY(lch_select_whole(run, select, &input, &plan, &rows, err));
    if (!input.table)
        return lch_run_fail(run, select->from.at, err,
                            "EXPLAIN shows which files of a table a query reads, and this query "
                            "reads no table's files");
    if (!statement->analyze)
        return lch_explain(run->arena, plan.plan, NULL, &run->rows, err);
    LCH_TRY(lch_source_consume(run->ctx, rows, discard_batch, NULL, err));
    lch_analysis analysis = {plan.counters, lch_steady_clock_us() - start_us};
    return lch_explain(run->arena, plan.plan, &analysis, &run->rows, err);
}
