/* Runs a MERGE. An updated row is marked as gone, and its new version waits with the inserted rows
 * on its partition's shelf, so that each partition is then written in one go. */
#include "engine/merge.h"

#include "column/select.h"
#include "engine/cover.h"
#include "engine/feed.h"
#include "engine/identity.h"
#include "engine/query.h"

static lochan_status shelve_rows(void *state, size_t worker, const lch_vector *batch,
                                 lochan_error *err) {
    (void)worker;
    lch_merge_run *run = state;
    uint32_t *groups = lch_alloc_array(batch->length, sizeof *groups);
    lochan_status status;
    LCH_CHECK(LCH_GOT(groups));
    LCH_CHECK(lch_group_rows(run->rewrite.grouping, batch, groups, err));
    status = lch_shelves_put(run->new_rows, batch, groups, err);
done:
    lch_free(groups);
    return status;
}

static lochan_status copy_to_store(void *store, const lch_vector *batch, lch_vector **out,
                                   lochan_error *err) {
    LCH_TRY(lch_store_add(store, batch, NULL, err));
    *out = lch_vector_retain(batch);
    return LOCHAN_OK;
}

static lochan_status mark_rows(lch_merge_run *run, bool updates, const lch_vector *batch,
                               lochan_error *err) {
    size_t slice = lch_origin_slice(batch);
    lch_marks *feed = updates ? run->feed.before : run->feed.deleted;
    if (feed)
        LCH_TRY(lch_marks_add(feed, slice, batch, NULL, err));
    return lch_marks_add(run->rewrite.marks, slice, batch, NULL, err);
}

static lochan_status perform(lch_merge_run *run, const lch_merge_case *clauses,
                             const lch_merge_action *action, lch_vector *batch, lochan_error *err) {
    bool inserts = clauses == &run->bound.source_only;
    if (!inserts)
        LCH_TRY(mark_rows(run, action->maker != NULL, batch, err));
    if (!action->maker)
        return LOCHAN_OK;
    *(inserts ? &run->inserted : &run->updated) += (int64_t)batch->length;
    lch_arena arena = {0};
    lch_source *rows;
    lochan_status status;
    LCH_CHECK(lch_source_of(&arena, clauses->scope.schema, &batch, 1, &rows, err));
    LCH_CHECK(lch_row_maker_open(&arena, action->maker, rows, &rows, err));
    lch_store *feed = inserts ? run->feed.inserted : run->feed.after;
    if (feed)
        LCH_CHECK(lch_source_map(&arena, rows, rows->schema, copy_to_store, feed, &rows, err));
    status = lch_source_consume(run->rewrite.txn->ctx, rows, shelve_rows, run, err);
done:
    lch_arena_free(&arena);
    return status;
}

/* Splits a batch into the rows for which a condition is true, and the rest. */
static lochan_status divide(lch_arena *arena, const lch_expr *condition, lch_vector **rest,
                            lch_vector **chosen, lochan_error *err) {
    const lch_vector *batch = *rest;
    lch_vector *mask;
    uint32_t *rows, *others;
    LCH_NEW(arena, rows, batch->length + 8);
    LCH_NEW(arena, others, batch->length);
    LCH_TRY(lch_expr_evaluate(condition, batch, &mask, err));
    size_t count = lch_true_rows(mask, rows);
    lch_vector_release(mask);
    for (uint32_t row = 0, taken = 0; row < batch->length; row++) {
        if (taken < count && rows[taken] == row)
            taken++;
        else
            others[row - taken] = row;
    }
    LCH_TRY(lch_vector_take(batch, rows, count, chosen, err));
    LCH_NEED(lch_vector_defer(arena, *chosen));
    LCH_TRY(lch_vector_take(batch, others, batch->length - count, rest, err));
    return LCH_GOT(lch_vector_defer(arena, *rest));
}

/* The ordering fields that an action brings for each matched row. */
static lochan_status rank_action(const lch_merge_run *run, lch_arena *arena,
                                 const lch_merge_action *action, lch_vector *batch,
                                 lch_vector **out, lochan_error *err) {
    const lch_transaction *txn = run->rewrite.txn;
    lch_vector *values;
    if (action->maker) {
        lch_source *rows;
        LCH_TRY(lch_source_of(arena, run->bound.matched.scope.schema, &batch, 1, &rows, err));
        LCH_TRY(lch_row_maker_open(arena, action->maker, rows, &rows, err));
        LCH_TRY(lch_source_collect(txn->ctx, rows, &values, err));
        LCH_NEED(lch_vector_defer(arena, values));
        LCH_TRY(lch_ordering_of(txn->table, values, out, err));
        return LCH_GOT(lch_vector_defer(arena, *out));
    }
    *out = lch_vector_new(batch->type, batch->length, txn->table->keying->ordering_count);
    LCH_NEED(lch_vector_defer(arena, *out));
    for (size_t i = 0; i < (*out)->child_count; i++) {
        LCH_TRY(lch_expr_evaluate(run->bound.delete_rank[i], batch, &values, err));
        LCH_NEED(lch_vector_defer(arena, values));
        LCH_TRY(lch_vector_flatten(values, &(*out)->children[i], err));
    }
    return LOCHAN_OK;
}

/* Leaves out the matched rows that outrank the action. A delete of unknown rank always wins. */
static lochan_status spare_newer(const lch_merge_run *run, lch_arena *arena,
                                 const lch_merge_action *action, lch_vector **batch,
                                 lochan_error *err) {
    if (!action->maker && !run->bound.delete_rank)
        return LOCHAN_OK;
    lch_vector *stored, *brought;
    uint32_t *rows;
    size_t count = 0;
    LCH_TRY(rank_action(run, arena, action, *batch, &brought, err));
    LCH_TRY(lch_ordering_of(run->rewrite.txn->table, *batch, &stored, err));
    LCH_NEED(lch_vector_defer(arena, stored));
    LCH_NEW(arena, rows, stored->length);
    for (uint32_t row = 0; row < stored->length; row++)
        if ((!action->maker && !lch_vector_valid(brought->children[0], row)) ||
            lch_compare_ordering(brought->children, row, stored->children, row,
                                 stored->child_count) >= 0)
            rows[count++] = row;
    if (count == stored->length)
        return LOCHAN_OK;
    LCH_TRY(lch_vector_take(*batch, rows, count, batch, err));
    return LCH_GOT(lch_vector_defer(arena, *batch));
}

lochan_status lch_merge_act(lch_merge_run *run, const lch_merge_case *clauses,
                            const lch_vector *batch, lochan_error *err) {
    lch_arena arena = {0};
    lch_vector *rest = (lch_vector *)batch;
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; i < clauses->count && rest->length; i++) {
        const lch_merge_action *action = &clauses->actions[i];
        lch_vector *chosen = rest;
        if (action->condition)
            LCH_CHECK(divide(&arena, action->condition, &rest, &chosen, err));
        if (chosen->length && clauses == &run->bound.matched && run->bound.ranks_rows)
            LCH_CHECK(spare_newer(run, &arena, action, &chosen, err));
        if (chosen->length)
            LCH_CHECK(perform(run, clauses, action, chosen, err));
    }
done:
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_merge_scan(const lch_merge_run *run, lch_arena *arena, lch_source **out,
                             lochan_error *err) {
    lch_scan_request request = {.wanted = run->bound.used, .with_origin = true};
    return lch_scan_open(run->rewrite.txn->ctx, arena, run->rewrite.plan, &request, out, err);
}

/* Drops the columns that the statement does not use, and weighs the rest. */
static lochan_status trim_source(void *state, const lch_vector *batch, lch_vector **out,
                                 lochan_error *err) {
    lch_merge_run *run = state;
    const bool *used = run->bound.used + run->bound.target_width;
    lch_vector *trimmed = lch_vector_new(LCH_TYPE(LCH_STRUCT), batch->length, batch->child_count);
    lochan_status status;
    LCH_CHECK(LCH_GOT(trimmed));
    for (size_t i = 0; i < batch->child_count; i++) {
        lch_vector **column = &trimmed->children[i];
        LCH_CHECK(used[i]
                      ? lch_vector_flatten(batch->children[i], column, err)
                      : LCH_GOT(*column = lch_vector_new(LCH_TYPE(LCH_NULL), batch->length, 0)));
    }
    run->source_rows += (int64_t)batch->length;
    run->source_bytes += lch_merge_weight(trimmed);
    *out = lch_vector_retain(trimmed);
done:
    lch_vector_release(trimmed);
    return status;
}

static lochan_status keep_source(lch_merge_run *run, lch_arena *arena, lch_source *source,
                                 lochan_error *err) {
    LCH_TRY(lch_store_new(arena, run->budget, &run->source, err));
    LCH_TRY(lch_source_map(arena, source, source->schema, trim_source, run, &source, err));
    return lch_store_fill(run->rewrite.txn->ctx, run->source, source, err);
}

/* One key's values in the source: all of them, or with `range` the least and the greatest. */
static lochan_status source_key_values(lch_merge_run *run, lch_arena *arena, size_t key, bool range,
                                       lch_vector **out, lochan_error *err) {
    static const lch_aggregate extremes[] = {{.kind = LCH_MINIMUM}, {.kind = LCH_MAXIMUM}};
    lch_context *ctx = run->rewrite.txn->ctx;
    const lch_expr *const *value = &run->bound.source_keys[key];
    lch_field *schema;
    LCH_NEW(arena, schema, 2);
    schema[0] = (lch_field){
        .name = "", .type = LCH_TYPE(LCH_STRUCT), .children = &schema[1], .child_count = 1};
    schema[1] = (lch_field){.name = "key", .type = (*value)->type};
    lch_source *rows;
    LCH_TRY(lch_store_source(arena, run->source, run->bound.source_only.scope.schema, &rows, err));
    LCH_TRY(lch_query_project(arena, rows, value, schema, &rows, err));
    if (range)
        LCH_TRY(lch_query_aggregate(ctx, arena, rows, 0, extremes, 2, &rows, err));
    LCH_TRY(lch_source_collect(ctx, rows, out, err));
    return LCH_GOT(lch_vector_defer(&run->rewrite.txn->arena, *out));
}

/* A condition that holds for every row of the table, present or future, that one key can match. */
static lochan_status key_filter(lch_merge_run *run, lch_arena *scratch, size_t index,
                                const lch_expr **out, lochan_error *err) {
    lch_arena *arena = &run->rewrite.txn->arena;
    const lch_merge_key *key = &run->bound.keys[index];
    bool range = run->source_bytes > run->budget;
    lch_vector *values;
    LCH_TRY(source_key_values(run, scratch, index, range, &values, err));
    if (range)
        *out = lch_cover_range(arena, key->written, values);
    else
        *out = lch_expr_in_vector(arena, key->written, values->children[0]);
    if (key->null_safe && (range || values->children[0]->null_count))
        *out = lch_expr_binary(arena, "or", *out, lch_expr_unary(arena, "isnull", key->written));
    return LCH_GOT(*out);
}

/* The rows of the table that the statement can touch. The plan prunes by it, the scan decodes the
 * other columns only where it holds, and a commit that adds such rows meanwhile is a conflict. */
static lochan_status relevant_rows(lch_merge_run *run, lch_arena *scratch, const lch_expr **out,
                                   lochan_error *err) {
    lch_arena *arena = &run->rewrite.txn->arena;
    const lch_bound_merge *merge = &run->bound;
    bool has_rows = lch_store_count(run->source) > 0;
    *out = merge->target_filter;
    if (!has_rows || (!*out && !merge->key_count))
        LCH_NEED(*out = lch_expr_bool(arena, has_rows));
    for (size_t i = 0; has_rows && i < merge->key_count; i++) {
        const lch_expr *filter;
        LCH_TRY(key_filter(run, scratch, i, &filter, err));
        LCH_NEED(*out = *out ? lch_expr_binary(arena, "and", *out, filter) : filter);
    }
    if (merge->target_only_filter)
        LCH_NEED(*out = lch_expr_binary(arena, "or", merge->target_only_filter, *out));
    return LOCHAN_OK;
}

static lochan_status act_on_target_only(void *state, size_t worker, const lch_vector *batch,
                                        lochan_error *err) {
    (void)worker;
    lch_merge_run *run = state;
    lch_vector *unmatched;
    LCH_TRY(lch_unmarked_rows(&run->matched->slices[lch_origin_slice(batch)], batch,
                              batch->child_count, &unmatched, err));
    lochan_status status = lch_merge_act(run, &run->bound.target_only, unmatched, err);
    lch_vector_release(unmatched);
    return status;
}

static lochan_status start_feed(lch_merge_run *run, lochan_error *err) {
    lch_arena *arena = &run->rewrite.arena;
    LCH_TRY(lch_marks_new(arena, run->rewrite.plan, &run->feed.deleted, err));
    LCH_TRY(lch_marks_new(arena, run->rewrite.plan, &run->feed.before, err));
    LCH_TRY(lch_store_new(arena, run->budget / 2, &run->feed.inserted, err));
    return lch_store_new(arena, run->budget / 2, &run->feed.after, err);
}

static lochan_status write_feed(lch_merge_run *run, lochan_error *err) {
    lch_rewrite *rewrite = &run->rewrite;
    const lch_field *schema = rewrite->plan->schema;
    lch_changed_rows rows = {.deleted = run->feed.deleted, .before = run->feed.before};
    LCH_TRY(lch_store_source(&rewrite->arena, run->feed.inserted, schema, &rows.inserted, err));
    LCH_TRY(lch_store_source(&rewrite->arena, run->feed.after, schema, &rows.after, err));
    return lch_feed_write(rewrite, &rows, err);
}

/* Works out which rows go and which come. `scratch` holds the source. */
static lochan_status decide(lch_merge_run *run, lch_arena *scratch,
                            const lch_merge_request *request, lochan_error *err) {
    lch_rewrite *rewrite = &run->rewrite;
    lch_transaction *txn = rewrite->txn;
    LCH_TRY(lch_merge_bind(&txn->arena, txn->table, request, &run->bound, err));
    LCH_TRY(keep_source(run, scratch, request->source, err));
    lch_where where = {.alias = request->target_alias};
    LCH_TRY(relevant_rows(run, scratch, &where.condition, err));
    LCH_TRY(lch_rewrite_plan(rewrite, &where, err));
    LCH_TRY(lch_marks_new(scratch, rewrite->plan, &run->matched, err));
    LCH_TRY(lch_shelves_new(&rewrite->arena, txn->table->schema, rewrite->grouping->count,
                            run->budget, &run->new_rows, err));
    if (txn->table->can.change_feed)
        LCH_TRY(start_feed(run, err));
    LCH_TRY(lch_merge_join(run, err));
    if (!run->bound.target_only.count)
        return LOCHAN_OK;
    lch_source *rows;
    LCH_TRY(lch_merge_scan(run, scratch, &rows, err));
    return lch_source_consume(txn->ctx, rows, act_on_target_only, run, err);
}

static lochan_status shelved_rows(void *state, lch_arena *arena, size_t group, lch_source **out,
                                  lochan_error *err) {
    const lch_merge_run *run = state;
    if (!lch_shelf_batches(run->new_rows, group))
        return LOCHAN_OK;
    return lch_shelf_source(arena, run->new_rows, group, out, err);
}

lochan_status lch_merge(lch_transaction *txn, const lch_merge_request *request,
                        const lch_write_options *options, lch_write_result *result,
                        lochan_error *err) {
    lch_merge_run run = {.unique_source = request->unique_source,
                         .budget = lch_rows_budget(txn->ctx)};
    lch_rewrite *rewrite = &run.rewrite;
    lch_arena scratch = {0};
    lochan_status status;
    LCH_CHECK(lch_rewrite_begin(rewrite, txn, LCH_MERGE, options, err));
    LCH_CHECK(decide(&run, &scratch, request, err));
    lch_arena_free(&scratch);
    for (size_t group = 0; group < rewrite->grouping->count; group++)
        rewrite->weights[group] = (double)lch_shelf_bytes(run.new_rows, group);
    LCH_CHECK(
        lch_rewrite_write(rewrite, rewrite->policy.merge_by_overlay, shelved_rows, &run, err));
    rewrite->change.rows = (lch_row_counts){
        .inserted = run.inserted, .updated = run.updated, .source = run.source_rows};
    if (lch_feed_is_needed(rewrite))
        LCH_CHECK(write_feed(&run, err));
    status = lch_rewrite_finish(rewrite, result, err);
done:
    lch_arena_free(&scratch);
    lch_rewrite_free(rewrite);
    return status;
}
