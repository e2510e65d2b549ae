/* DELETE and UPDATE. */
#include "engine/assign.h"
#include "engine/feed.h"

lochan_status lch_delete(lch_transaction *txn, const lch_where *where,
                         const lch_write_options *options, lch_write_result *result,
                         lochan_error *err) {
    lch_rewrite rewrite;
    lochan_status status;
    LCH_CHECK(lch_rewrite_begin(&rewrite, txn, LCH_DELETE, options, err));
    LCH_CHECK(lch_rewrite_plan(&rewrite, where, err));
    LCH_CHECK(lch_rewrite_mark_matches(&rewrite, err));
    LCH_CHECK(lch_rewrite_write(&rewrite, rewrite.policy.delete_by_overlay, NULL, NULL, err));
    if (lch_feed_is_needed(&rewrite))
        LCH_CHECK(lch_feed_write(&rewrite, &(lch_changed_rows){.deleted = rewrite.marks}, err));
    status = lch_rewrite_finish(&rewrite, result, err);
done:
    lch_rewrite_free(&rewrite);
    return status;
}

typedef struct {
    lch_rewrite rewrite;
    const lch_row_maker *maker;
    bool *wanted;
    /* Rows may change partition. One writer then takes them all, or else each partition would
     * make a small file in every other. */
    bool moves_rows;
} update;

static lochan_status bind_update(update *work, const lch_where *where,
                                 const lch_assignment *assignments, size_t count,
                                 lochan_error *err) {
    const lch_table *table = work->rewrite.txn->table;
    lch_arena *arena = &work->rewrite.arena;
    lch_scope scope = lch_table_scope(table, where->alias);
    lch_row_recipe recipe = {&scope, &scope, true, assignments, count};
    LCH_TRY(lch_row_maker_new(arena, &recipe, &work->maker, err));

    size_t width = table->schema->child_count;
    bool *partitions;
    LCH_NEW(arena, work->wanted, width);
    LCH_NEW(arena, partitions, width);
    lch_row_maker_mark_columns(work->maker, work->wanted);
    lch_mark_partition_columns(table, partitions);
    for (size_t i = 0; i < width; i++)
        work->moves_rows |= partitions[i] && lch_row_maker_assigns(work->maker, i);
    return LOCHAN_OK;
}

static void weigh_updates(const update *work) {
    const lch_rewrite *rewrite = &work->rewrite;
    for (size_t group = 0; group < rewrite->grouping->count; group++) {
        const lch_slice_group *own = &rewrite->grouping->groups[group];
        for (size_t i = 0; i < own->count; i++) {
            const lch_slice *slice = rewrite->plan->slices[own->members[i]];
            double share = (double)rewrite->marks->slices[own->members[i]].count /
                           (double)LCH_MAX(slice->rows, 1);
            rewrite->weights[work->moves_rows ? 0 : group] +=
                share * lch_slice_weight(slice, rewrite->plan->schema);
        }
    }
}

/* The new versions of the marked rows of a group, or with NULL, of the whole plan. */
static lochan_status open_updated(const update *work, lch_arena *arena, const lch_slice_group *own,
                                  lch_source **out, lochan_error *err) {
    const lch_rewrite *rewrite = &work->rewrite;
    lch_slice **slices = NULL;
    size_t count = 0;
    for (size_t i = 0; i < (own ? own->count : rewrite->plan->count); i++) {
        size_t index = own ? own->members[i] : i;
        if (rewrite->marks->slices[index].count)
            LCH_PUSH(arena, slices, count, rewrite->plan->slices[index]);
    }
    if (!count)
        return LOCHAN_OK;
    lch_scan_request request = {.wanted = work->wanted, .slices = slices, .slice_count = count};
    LCH_TRY(lch_scan_open(rewrite->txn->ctx, arena, rewrite->plan, &request, out, err));
    return lch_row_maker_open(arena, work->maker, *out, out, err);
}

static lochan_status updated_rows(void *state, lch_arena *arena, size_t group, lch_source **out,
                                  lochan_error *err) {
    const update *work = state;
    if (work->moves_rows)
        return group ? LOCHAN_OK : open_updated(work, arena, NULL, out, err);
    return open_updated(work, arena, &work->rewrite.grouping->groups[group], out, err);
}

static lochan_status feed_updates(update *work, lochan_error *err) {
    lch_changed_rows rows = {.before = work->rewrite.marks};
    LCH_TRY(open_updated(work, &work->rewrite.arena, NULL, &rows.after, err));
    return lch_feed_write(&work->rewrite, &rows, err);
}

lochan_status lch_update(lch_transaction *txn, const lch_where *where,
                         const lch_assignment *assignments, size_t count,
                         const lch_write_options *options, lch_write_result *result,
                         lochan_error *err) {
    update work = {0};
    lch_rewrite *rewrite = &work.rewrite;
    lochan_status status;
    LCH_CHECK(lch_rewrite_begin(rewrite, txn, LCH_UPDATE, options, err));
    LCH_CHECK(lch_options_set(&rewrite->change.summary, &txn->arena, LCH_STATEMENT_NOTE,
                              LCH_UPDATE_NOTE, err));
    LCH_CHECK(bind_update(&work, where, assignments, count, err));
    LCH_CHECK(lch_rewrite_plan(rewrite, where, err));
    LCH_CHECK(lch_rewrite_mark_matches(rewrite, err));
    weigh_updates(&work);
    LCH_CHECK(
        lch_rewrite_write(rewrite, rewrite->policy.update_by_overlay, updated_rows, &work, err));
    rewrite->change.rows.updated = lch_marks_total(rewrite->marks);
    if (lch_feed_is_needed(rewrite))
        LCH_CHECK(feed_updates(&work, err));
    status = lch_rewrite_finish(rewrite, result, err);
done:
    lch_rewrite_free(rewrite);
    return status;
}
