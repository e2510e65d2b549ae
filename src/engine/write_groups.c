#include "engine/write_groups.h"

#include "base/tasks.h"
#include "column/select.h"
#include "engine/shelves.h"

/* The arrivals of a batch that are new, or else those that go to a slice, without their numbers.
 * `slices` has room for the batch, and gets where they go. */
static lochan_status choose_arrivals(const lch_routing *routing, const lch_vector *batch,
                                     uint32_t *slices, lch_vector **out, lochan_error *err) {
    const uint32_t *numbers = lch_arrival_numbers(batch);
    uint32_t *rows = lch_alloc_array(batch->length, sizeof *rows);
    lch_vector *bare = lch_batch_of(batch->children, batch->child_count - 1, batch->length);
    lochan_status status;
    LCH_CHECK(LCH_GOT(rows && bare));
    size_t count = 0;
    for (uint32_t row = 0; row < batch->length; row++) {
        uint32_t destination =
            atomic_load_explicit(&routing->destinations[numbers[row]], memory_order_relaxed);
        if (slices)
            slices[count] = destination;
        rows[count] = row;
        count += slices ? destination < LCH_ROW_IS_NEW : destination == LCH_ROW_IS_NEW;
    }
    status = lch_vector_choose(bare, rows, count, out, err);
done:
    lch_vector_release(bare);
    lch_free(rows);
    return status;
}

static lochan_status open_arrivals(lch_arena *arena, const lch_arrivals *arrivals, lch_source **out,
                                   lochan_error *err) {
    return lch_store_range(arena, arrivals->rows, &arrivals->row_schema, arrivals->first_batch,
                           arrivals->end_batch, out, err);
}

static lochan_status keep_new(void *routing, const lch_vector *batch, lch_vector **out,
                              lochan_error *err) {
    return choose_arrivals(routing, batch, NULL, out, err);
}

lochan_status lch_write_new_groups(lch_transaction *txn, const lch_routing *routing,
                                   lch_change *change, lochan_error *err) {
    if (routing->losers + routing->placed == (int64_t)routing->arrivals->count)
        return LOCHAN_OK;
    lch_arena arena = {0};
    lch_source *rows;
    lochan_status status;
    LCH_CHECK(open_arrivals(&arena, routing->arrivals, &rows, err));
    LCH_CHECK(
        lch_source_map(&arena, rows, txn->table->schema, keep_new, (void *)routing, &rows, err));
    status = lch_write_files(txn, rows, change, err);
done:
    lch_arena_free(&arena);
    return status;
}

typedef struct {
    size_t index; /* in the plan */
    const lch_slice *slice;
    const lch_slice_marks *gone, *replaced;
    int64_t arrivals;
    bool by_log, is_light;
    lch_change written;
    const lch_overlay *log;
} touched_group;

typedef struct {
    lch_rewrite *rewrite;
    const lch_routing *routing;
    lch_shelves *arrivals; /* by slice */
    touched_group *groups;
    size_t count;
} writing;

static lochan_status shelve_batch(void *state, size_t worker, const lch_vector *batch,
                                  lochan_error *err) {
    (void)worker;
    const writing *work = state;
    uint32_t *slices = lch_alloc_array(batch->length, sizeof *slices);
    lch_vector *rows = NULL;
    lochan_status status;
    LCH_CHECK(LCH_GOT(slices));
    LCH_CHECK(choose_arrivals(work->routing, batch, slices, &rows, err));
    if (rows->length)
        status = lch_shelves_put(work->arrivals, rows, slices, err);
done:
    lch_vector_release(rows);
    lch_free(slices);
    return status;
}

static lochan_status shelve_arrivals(writing *work, lochan_error *err) {
    lch_rewrite *rewrite = work->rewrite;
    lch_context *ctx = rewrite->txn->ctx;
    LCH_TRY(lch_shelves_new(&rewrite->arena, rewrite->plan->schema, rewrite->plan->count,
                            lch_rows_budget(ctx), &work->arrivals, err));
    if (!work->routing->placed)
        return LOCHAN_OK;
    lch_source *rows;
    LCH_TRY(open_arrivals(&rewrite->arena, work->routing->arrivals, &rows, err));
    return lch_source_consume(ctx, rows, shelve_batch, work, err);
}

static lochan_status keep_survivors(void *state, const lch_vector *batch, lch_vector **out,
                                    lochan_error *err) {
    const touched_group *group = state;
    return lch_unmarked_rows(group->gone, batch, batch->child_count - 2, out, err);
}

static lochan_status keep_deleted(void *state, const lch_vector *batch, lch_vector **out,
                                  lochan_error *err) {
    const touched_group *group = state;
    lch_vector *gone;
    LCH_TRY(lch_marked_rows(group->gone, batch, batch->child_count, &gone, err));
    lochan_status status =
        lch_unmarked_rows(group->replaced, gone, gone->child_count - 2, out, err);
    lch_vector_release(gone);
    return status;
}

static lochan_status scan_group(const writing *work, lch_arena *arena, touched_group *group,
                                const bool *wanted, lch_batch_map *choose, lch_source **out,
                                lochan_error *err) {
    const lch_plan *plan = work->rewrite->plan;
    lch_scan_request request = {wanted, &plan->slices[group->index], 1, .unfiltered = true,
                                .with_origin = true};
    LCH_TRY(lch_scan_open(work->rewrite->txn->ctx, arena, plan, &request, out, err));
    return lch_source_map(arena, *out, plan->schema, choose, group, out, err);
}

static lochan_status write_log(const writing *work, lch_arena *arena, touched_group *group,
                               lch_source *upserts, lochan_error *err) {
    lch_transaction *txn = work->rewrite->txn;
    const lch_table *table = txn->table;
    lch_log_rows rows = {upserts, .file_number = txn->file_count++};
    if (group->gone->count > group->replaced->count) {
        bool *wanted;
        lch_field_path path;
        LCH_NEW(arena, wanted, table->schema->child_count);
        lch_field_locate(table->schema, table->keying->row_key_id, &path);
        wanted[path.steps[0]] = true;
        LCH_TRY(scan_group(work, arena, group, wanted, keep_deleted, &rows.deletes, err));
    }
    lch_arena kept = {0};
    lochan_status status = table->format->keyed->write_log(txn->ctx, &kept, table, group->slice,
                                                           &rows, &txn->written, &group->log, err);
    pthread_mutex_lock(&txn->written.lock);
    lch_arena_absorb(&txn->arena, &kept);
    pthread_mutex_unlock(&txn->written.lock);
    return status;
}

static lochan_status write_file(const writing *work, lch_arena *arena, touched_group *group,
                                lch_source *upserts, lochan_error *err) {
    lch_source *parts[2], *rows;
    size_t count = 0;
    if (!group->gone->whole)
        LCH_TRY(scan_group(work, arena, group, NULL, keep_survivors, &parts[count++], err));
    if (upserts)
        parts[count++] = upserts;
    if (!count)
        return LOCHAN_OK;
    lch_group_write write = {group->slice,
                             {.inserted = group->arrivals - group->replaced->count,
                              .updated = group->replaced->count,
                              .deleted = group->gone->count - group->replaced->count}};
    LCH_TRY(lch_source_chain(arena, parts, count, &rows, err));
    return lch_write_successor(work->rewrite->txn, rows, &write, &group->written, err);
}

static lochan_status write_group(const writing *work, touched_group *group, lochan_error *err) {
    lch_arena arena = {0};
    lch_source *upserts = NULL;
    lochan_status status;
    if (group->arrivals)
        LCH_CHECK(lch_shelf_source(&arena, work->arrivals, group->index, &upserts, err));
    status = (group->by_log ? write_log : write_file)(work, &arena, group, upserts, err);
done:
    lch_arena_free(&arena);
    return status;
}

static lochan_status write_light_group(void *state, size_t index, lochan_error *err) {
    const writing *work = state;
    return work->groups[index].is_light ? write_group(work, &work->groups[index], err) : LOCHAN_OK;
}

static lochan_status list_groups(writing *work, bool by_log, lochan_error *err) {
    lch_rewrite *rewrite = work->rewrite;
    const lch_routing *routing = work->routing;
    for (size_t i = 0; i < rewrite->plan->count; i++) {
        lch_slice_marks *gone = &routing->beaten->slices[i];
        LCH_TRY(lch_marks_join(gone, &rewrite->marks->slices[i], err));
        touched_group group = {i, rewrite->plan->slices[i], gone, &routing->replaced->slices[i],
                               routing->slices[i].arrivals};
        if (!group.arrivals && !gone->count && !gone->whole && !rewrite->copied[i])
            continue;
        group.by_log =
            by_log && !gone->whole && !rewrite->copied[i] && !routing->slices[i].needs_file;
        double weight = (double)lch_shelf_bytes(work->arrivals, i);
        if (!group.by_log)
            weight += lch_slice_weight(group.slice, rewrite->plan->schema);
        group.is_light = lch_is_light(rewrite->txn->ctx, weight);
        LCH_PUSH(&rewrite->arena, work->groups, work->count, group);
    }
    return LOCHAN_OK;
}

static lochan_status add_to_change(const writing *work, lochan_error *err) {
    lch_change *change = &work->rewrite->change;
    lch_arena *arena = &work->rewrite->txn->arena;
    for (size_t i = 0; i < work->count; i++) {
        const touched_group *group = &work->groups[i];
        if (group->by_log)
            LCH_PUSH(arena, change->overlays, change->overlay_count,
                     (lch_new_overlay){group->slice, group->log});
        else
            LCH_PUSH(arena, change->removed, change->removed_count, (lch_slice *)group->slice);
        if (group->written.added_count)
            LCH_PUSH(arena, change->added, change->added_count, group->written.added[0]);
    }
    return LOCHAN_OK;
}

lochan_status lch_write_touched_groups(lch_rewrite *rewrite, const lch_routing *routing,
                                       bool by_log, lochan_error *err) {
    writing work = {rewrite, routing};
    LCH_TRY(shelve_arrivals(&work, err));
    LCH_TRY(list_groups(&work, by_log, err));
    if (!work.count)
        return LOCHAN_OK;
    LCH_TRY(lch_transaction_announce(rewrite->txn, rewrite->change.operation, err));
    for (size_t i = 0; i < work.count; i++)
        if (!work.groups[i].is_light)
            LCH_TRY(write_group(&work, &work.groups[i], err));
    LCH_TRY(lch_parallel_for(rewrite->txn->ctx, work.count, write_light_group, &work, err));
    return add_to_change(&work, err);
}
