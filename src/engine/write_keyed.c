#include "engine/write_keyed.h"

#include "base/map.h"
#include "engine/conflict.h"
#include "engine/rules.h"
#include "engine/shelves.h"
#include "engine/write_groups.h"
#include "table/keyed_log.h"

static lochan_status plan_where(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const lch_expr *condition, lch_plan **out, lochan_error *err) {
    lch_plan_request request = {table->current, table->schema};
    lch_scope scope = {.schema = table->schema};
    LCH_TRY(lch_expr_bind_condition(arena, condition, &scope, &request.condition, err));
    return lch_table_plan(ctx, arena, table, &request, out, err);
}

/* Maps the path of each slice to its place in the list. */
static lochan_status index_slices(lch_arena *arena, lch_slice **slices, size_t count, lch_map *out,
                                  lochan_error *err) {
    for (size_t i = 0; i < count; i++)
        LCH_NEED(lch_map_put(out, arena, lch_span_of(slices[i]->path), &slices[i]));
    return LOCHAN_OK;
}

static bool has_same_slice(const lch_map *index, lch_slice *slice) {
    lch_slice **found = lch_map_get(index, lch_span_of(slice->path));
    return found && lch_slices_fingerprint(found, 1) == lch_slices_fingerprint(&slice, 1);
}

/* The slices of `plan` that `other` lacks, or has with other logs. */
static lochan_status slices_not_in(lch_arena *arena, const lch_plan *plan, const lch_plan *other,
                                   lch_slice ***out, size_t *count, lochan_error *err) {
    lch_map index = {0};
    LCH_TRY(index_slices(arena, other->slices, other->count, &index, err));
    for (size_t i = 0; i < plan->count; i++)
        if (!has_same_slice(&index, plan->slices[i]))
            LCH_PUSH(arena, *out, *count, plan->slices[i]);
    return LOCHAN_OK;
}

/* What a write learnt of its keys, to tell later whether that still holds. */
typedef struct {
    const lch_expr *cover;
    const lch_plan *plan;
    lch_slice **holders; /* the slices that had some of them */
    size_t holder_count;
} key_search;

static lochan_status refuse_rows(void *table, size_t worker, const lch_vector *batch,
                                 lochan_error *err) {
    (void)worker;
    return batch->length ? lch_conflict(table, "wrote rows with the same keys", err) : LOCHAN_OK;
}

static lochan_status search_again(lch_context *ctx, lch_arena *arena, const key_search *search,
                                  const lch_table *now, lochan_error *err) {
    lch_plan *plan;
    lch_map live = {0};
    LCH_TRY(plan_where(ctx, arena, now, search->cover, &plan, err));
    LCH_TRY(index_slices(arena, plan->slices, plan->count, &live, err));
    for (size_t i = 0; i < search->holder_count; i++)
        if (!has_same_slice(&live, search->holders[i]))
            return lch_conflict(now, "changed rows that this one had read", err);

    lch_slice **changed = NULL;
    size_t count = 0;
    LCH_TRY(slices_not_in(arena, plan, search->plan, &changed, &count, err));
    for (size_t i = 0, merged = count; i < merged; i++) {
        if (!changed[i]->merge || !changed[i]->merge->has_file)
            continue;
        lch_slice *file;
        LCH_NEED(file = lch_slice_without_logs(arena, changed[i]));
        LCH_PUSH(arena, changed, count, file);
    }
    if (!count)
        return LOCHAN_OK;
    bool *none;
    lch_source *rows;
    LCH_NEW(arena, none, now->schema->child_count);
    LCH_TRY(lch_scan_open(ctx, arena, plan, &(lch_scan_request){none, changed, count}, &rows, err));
    return lch_source_consume(ctx, rows, refuse_rows, (void *)now, err);
}

static lochan_status check_keys(lch_context *ctx, const void *search, const lch_table *now,
                                lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = search_again(ctx, &arena, search, now, err);
    lch_arena_free(&arena);
    return status;
}

/* Gives the rewrite a plan that starts with the slices to search, and goes on with the rest of its
 * own. A slice that an overwrite drops whole is not searched, so its group ends. */
static lochan_status widen_plan(lch_rewrite *rewrite, const lch_plan *found, size_t *searched,
                                lochan_error *err) {
    lch_arena *arena = &rewrite->arena;
    const lch_plan *own = rewrite->plan;
    size_t own_count = own ? own->count : 0;
    lch_plan *plan;
    lch_map index = {0};
    size_t *places; /* of its own slices in the new plan, plus one */
    LCH_NEED(plan = lch_arena_copy(arena, found, sizeof *found));
    LCH_NEW(arena, plan->slices, found->count + own_count);
    LCH_NEW(arena, places, own_count);
    LCH_TRY(index_slices(arena, own ? own->slices : NULL, own_count, &index, err));
    plan->count = 0;
    for (size_t i = 0; i < found->count; i++) {
        lch_slice **same = own ? lch_map_get(&index, lch_span_of(found->slices[i]->path)) : NULL;
        if (same && rewrite->change.operation == LCH_OVERWRITE &&
            rewrite->marks->slices[same - own->slices].whole)
            continue;
        plan->slices[plan->count++] = found->slices[i];
        if (same)
            places[same - own->slices] = plan->count;
    }
    *searched = plan->count;
    for (size_t i = 0; i < own_count; i++) {
        if (!places[i]) {
            plan->slices[plan->count++] = own->slices[i];
            places[i] = plan->count;
        }
    }
    lch_marks *marks;
    LCH_TRY(lch_marks_new(arena, plan, &marks, err));
    for (size_t i = 0; i < own_count; i++)
        LCH_TRY(lch_marks_join(&marks->slices[places[i] - 1], &rewrite->marks->slices[i], err));
    rewrite->plan = plan;
    rewrite->marks = marks;
    LCH_NEW(arena, rewrite->copied, plan->count);
    return LOCHAN_OK;
}

static lochan_status route_arrivals(lch_rewrite *rewrite, lch_routing *routing, lochan_error *err) {
    lch_transaction *txn = rewrite->txn;
    key_search *search = NULL;
    if (routing->arrivals->count) {
        lch_plan *found;
        LCH_NEW(&txn->arena, search, 1);
        LCH_TRY(lch_arrivals_cover(routing->arrivals, &txn->arena, &search->cover, err));
        LCH_TRY(plan_where(txn->ctx, &txn->arena, txn->table, search->cover, &found, err));
        LCH_TRY(widen_plan(rewrite, found, &routing->searched, err));
        search->plan = found;
        rewrite->terms.check = check_keys;
        rewrite->terms.evidence = search;
    }
    routing->plan = rewrite->plan;
    routing->marked = rewrite->marks;
    LCH_TRY(lch_route(&rewrite->arena, routing, err));
    for (size_t i = 0; search && i < routing->searched; i++)
        if (routing->slices[i].has_keys)
            LCH_PUSH(&txn->arena, search->holders, search->holder_count, rewrite->plan->slices[i]);
    return LOCHAN_OK;
}

static lochan_status write_arrivals(lch_rewrite *rewrite, const lch_arrivals *arrivals, bool by_log,
                                    lochan_error *err) {
    lch_routing routing = {arrivals, .strict = rewrite->change.operation == LCH_UPDATE};
    LCH_TRY(route_arrivals(rewrite, &routing, err));
    rewrite->losers = routing.losers;
    rewrite->overtaken = routing.overtaken;
    rewrite->erased = routing.erased;
    LCH_TRY(lch_write_new_groups(rewrite->txn, &routing, &rewrite->change, err));
    return lch_write_touched_groups(rewrite, &routing, by_log, err);
}

static lochan_status take_group(lch_rewrite *rewrite, lch_new_rows *new_rows, void *state,
                                size_t group, lch_arrivals *arrivals, lochan_error *err) {
    lch_arena arena = {0};
    lch_source *rows = NULL;
    lochan_status status;
    LCH_CHECK(new_rows(state, &arena, group, &rows, err));
    if (!rows)
        goto done;
    LCH_CHECK(lch_enforce_constraints(&arena, rewrite->txn->table, &rows, err));
    status = lch_arrivals_add(arrivals, rows, err);
done:
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_keyed_rewrite(lch_rewrite *rewrite, bool by_log, lch_new_rows *new_rows,
                                void *state, lochan_error *err) {
    lch_transaction *txn = rewrite->txn;
    lch_arrivals *arrivals;
    LCH_TRY(lch_arrivals_new(txn->ctx, &rewrite->arena, txn->table, NULL, &arrivals, err));
    for (size_t group = 0; new_rows && group < rewrite->grouping->count; group++)
        LCH_TRY(take_group(rewrite, new_rows, state, group, arrivals, err));
    rewrite->arrivals = (int64_t)arrivals->count;
    /* An overwrite's rows may go to new groups, so their keys must leave the old groups' files. */
    return write_arrivals(rewrite, arrivals, by_log && rewrite->change.operation != LCH_OVERWRITE,
                          err);
}

lochan_status lch_keyed_write_files(lch_transaction *txn, lch_source *rows, lch_change *change,
                                    lochan_error *err) {
    if (!txn->table->keying->key_count)
        return lch_write_files(txn, rows, change, err);
    lch_arena arena = {0};
    lch_arrivals *arrivals;
    lch_routing routing = {0};
    lochan_status status;
    LCH_CHECK(lch_arrivals_new(txn->ctx, &arena, txn->table, NULL, &arrivals, err));
    LCH_CHECK(lch_arrivals_add(arrivals, rows, err));
    routing.arrivals = arrivals;
    LCH_CHECK(lch_route(&arena, &routing, err));
    status = lch_write_new_groups(txn, &routing, change, err);
done:
    lch_arena_free(&arena);
    return status;
}

/* An append, as it is kept until the commit. */
typedef struct {
    const lch_field *schema;
    size_t first_batch, end_batch; /* in the transaction's store */
    lch_write_options options;
    lch_write_result *result, counted;
} kept_append;

static lochan_status append_again(lch_transaction *txn, void *state, lochan_error *err);

static void add_counts(lch_write_result *total, const lch_write_result *part, int64_t sign) {
    if (!total)
        return;
    total->rows_inserted += sign * part->rows_inserted;
    total->rows_updated += sign * part->rows_updated;
    total->rows_deleted += sign * part->rows_deleted;
    total->files_added += sign * part->files_added;
    total->files_removed += sign * part->files_removed;
    total->bytes_added += sign * part->bytes_added;
}

/* With `store`, this is the first time, and the rows are kept there. */
static lochan_status upsert_rows(lch_transaction *txn, kept_append *append, lch_source *rows,
                                 lch_store *store, lochan_error *err) {
    lch_rewrite rewrite;
    lch_arrivals *arrivals;
    lochan_status status;
    add_counts(append->result, &append->counted, -1);
    append->counted = (lch_write_result){0};
    LCH_CHECK(lch_rewrite_begin(&rewrite, txn, LCH_APPEND, &append->options, err));
    LCH_CHECK(lch_arrivals_new(txn->ctx, &rewrite.arena, txn->table, store, &arrivals, err));
    LCH_CHECK(lch_enforce_constraints(&rewrite.arena, txn->table, &rows, err));
    LCH_CHECK(lch_arrivals_add(arrivals, rows, err));
    if (!arrivals->count)
        goto done;
    if (store) {
        append->first_batch = arrivals->first_batch;
        append->end_batch = arrivals->end_batch;
        append->options = (lch_write_options){rewrite.change.branch, rewrite.change.summary};
    }
    LCH_CHECK(write_arrivals(&rewrite, arrivals, rewrite.policy.merge_by_overlay, err));
    rewrite.change.rows.inserted = (int64_t)arrivals->count;
    rewrite.terms.redo = append_again;
    rewrite.terms.state = append;
    LCH_CHECK(lch_rewrite_finish(&rewrite, &append->counted, err));
    add_counts(append->result, &append->counted, 1);
done:
    lch_rewrite_free(&rewrite);
    return status;
}

static lochan_status drop_numbers(void *state, const lch_vector *batch, lch_vector **out,
                                  lochan_error *err) {
    (void)state;
    return LCH_GOT(*out = lch_batch_of(batch->children, batch->child_count - 1, batch->length));
}

static lochan_status append_again(lch_transaction *txn, void *state, lochan_error *err) {
    kept_append *append = state;
    lch_arena *arena = &txn->arena;
    lch_source *rows;
    LCH_TRY(lch_store_range(arena, txn->kept_rows, NULL, append->first_batch, append->end_batch,
                            &rows, err));
    LCH_TRY(lch_source_map(arena, rows, append->schema, drop_numbers, NULL, &rows, err));
    LCH_TRY(lch_conform(arena, rows, txn->table->schema, NULL, &rows, err));
    return upsert_rows(txn, append, rows, NULL, err);
}

lochan_status lch_keyed_append(lch_transaction *txn, lch_source *rows,
                               const lch_write_options *options, lch_write_result *result,
                               lochan_error *err) {
    kept_append *append;
    LCH_NEW(&txn->arena, append, 1);
    *append = (kept_append){txn->table->schema, .result = result};
    if (options)
        append->options = *options;
    if (!txn->kept_rows)
        LCH_TRY(lch_store_new(&txn->arena, lch_rows_budget(txn->ctx), &txn->kept_rows, err));
    return upsert_rows(txn, append, rows, txn->kept_rows, err);
}

static lochan_status copy_slices(lch_transaction *txn, const lch_plan *plan,
                                 const lch_scan_request *request, lch_change *change,
                                 lochan_error *err) {
    lch_arena arena = {0};
    lch_source *rows;
    lochan_status status;
    LCH_CHECK(lch_scan_open(txn->ctx, &arena, plan, request, &rows, err));
    LCH_CHECK(lch_as_changed(&arena, txn->table, &rows, err));
    status = lch_write_files(txn, rows, change, err);
done:
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_keyed_restore(lch_transaction *txn, const lch_version *past, lochan_error *err) {
    const lch_table *table = txn->table;
    lch_arena *arena = &txn->arena;
    lch_change change = {LCH_RESTORE, .restore_id = past->id, .has_read = true};
    lch_plan *then, *now;
    lch_slice **returning = NULL;
    size_t count = 0;
    LCH_TRY(lch_table_plan(txn->ctx, arena, table, &(lch_plan_request){past}, &then, err));
    LCH_TRY(plan_where(txn->ctx, arena, table, NULL, &now, err));
    LCH_TRY(slices_not_in(arena, now, then, &change.removed, &change.removed_count, err));
    LCH_TRY(slices_not_in(arena, then, now, &returning, &count, err));
    if (!count && !change.removed_count)
        return LOCHAN_OK;
    LCH_TRY(lch_transaction_announce(txn, LCH_RESTORE, err));
    if (count)
        LCH_TRY(copy_slices(txn, then, &(lch_scan_request){NULL, returning, count}, &change, err));
    change.rows.inserted = lch_rows_added(&change);
    return lch_transaction_apply(txn, &change, err);
}
