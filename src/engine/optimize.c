/* OPTIMIZE. It reads no rows but those it copies, so appends never conflict with it. */
#include "engine/maintain.h"
#include "engine/rewrite.h"

static bool is_small(const lch_rewrite *rewrite, const lch_slice *slice) {
    return slice->bytes < rewrite->policy.target_file_bytes / 4 * 3;
}

static bool has_old_spec(const lch_table *table, const lch_slice *slice) {
    return slice->spec->id != table->spec->id;
}

static bool is_untidy(const lch_table *table, const lch_slice *slice) {
    bool unsorted = table->sort_order.count && slice->sort_order_id != table->sort_order.id;
    return slice->overlay_count || has_old_spec(table, slice) || unsorted;
}

/* A partition's only small file is left alone, unless there is something to join it with. */
static void choose_slices(lch_rewrite *rewrite, const lch_slice_group *group) {
    const lch_table *table = rewrite->txn->table;
    size_t small = 0, untidy = 0;
    for (size_t i = 0; i < group->count; i++) {
        const lch_slice *slice = rewrite->plan->slices[group->members[i]];
        small += is_small(rewrite, slice);
        untidy += is_untidy(table, slice);
    }
    for (size_t i = 0; (small > 1 || untidy) && i < group->count; i++) {
        const lch_slice *slice = rewrite->plan->slices[group->members[i]];
        rewrite->copied[group->members[i]] = is_small(rewrite, slice) || is_untidy(table, slice);
    }
}

/* Rows of an old spec may land in any partition, so one writer must then see all the rows. */
static lochan_status join_groups(lch_rewrite *rewrite, lochan_error *err) {
    lch_slice_group *all = &rewrite->grouping->groups[0];
    LCH_NEW(&rewrite->arena, all->members, rewrite->plan->count);
    for (all->count = 0; all->count < rewrite->plan->count; all->count++)
        all->members[all->count] = all->count;
    rewrite->grouping->count = 1;
    return LOCHAN_OK;
}

static lochan_status choose_files(lch_rewrite *rewrite, lochan_error *err) {
    bool respecifies = false;
    for (size_t i = 0; i < rewrite->plan->count; i++)
        respecifies |= has_old_spec(rewrite->txn->table, rewrite->plan->slices[i]);
    if (respecifies)
        LCH_TRY(join_groups(rewrite, err));
    for (size_t i = 0; i < rewrite->grouping->count; i++)
        choose_slices(rewrite, &rewrite->grouping->groups[i]);
    return LOCHAN_OK;
}

static lochan_status choose_logs(lch_rewrite *rewrite, lochan_error *err) {
    (void)err;
    for (size_t i = 0; i < rewrite->plan->count; i++)
        rewrite->copied[i] = rewrite->plan->slices[i]->overlay_count > 0;
    return LOCHAN_OK;
}

/* Slices whose partition is in doubt are left alone, since they may not belong together. */
static lochan_status choose_small_groups(lch_rewrite *rewrite, lochan_error *err) {
    (void)err;
    rewrite->joins_groups = true;
    size_t first = lch_partition_width(rewrite->txn->table) > 0;
    for (size_t i = first; i < rewrite->grouping->count; i++)
        choose_slices(rewrite, &rewrite->grouping->groups[i]);
    return LOCHAN_OK;
}

typedef struct {
    const lch_where *where;
    const lch_write_options *options;
    lochan_status (*choose)(lch_rewrite *rewrite, lochan_error *err);
    lch_write_result result;
} optimization;

static lochan_status copy_chosen(lch_transaction *txn, void *state, lochan_error *err) {
    optimization *job = state;
    job->result = (lch_write_result){0};
    lch_rewrite rewrite;
    lochan_status status;
    LCH_CHECK(lch_rewrite_begin(&rewrite, txn, LCH_COMPACT, job->options, err));
    LCH_CHECK(lch_rewrite_plan(&rewrite, job->where, err));
    rewrite.change.has_read = false;
    LCH_CHECK(job->choose(&rewrite, err));
    LCH_CHECK(lch_rewrite_write(&rewrite, false, NULL, NULL, err));
    status = lch_rewrite_finish(&rewrite, &job->result, err);
done:
    lch_rewrite_free(&rewrite);
    return status;
}

lochan_status lch_optimize(lch_context *ctx, const lch_table *table, const lch_where *where,
                           const lch_write_options *options, lch_write_result *result,
                           lch_table **out, lochan_error *err) {
    optimization job = {where, options, table->keying ? choose_logs : choose_files};
    lch_table *compacted = NULL;
    LCH_TRY(lch_transact(ctx, table, true, copy_chosen, &job, &compacted, err));
    *result = job.result;
    if (!table->keying) {
        *out = compacted;
        return LOCHAN_OK;
    }
    job.choose = choose_small_groups;
    lochan_status status = lch_transact(ctx, compacted, true, copy_chosen, &job, out, err);
    lch_table_release(compacted);
    result->files_removed += job.result.files_removed;
    result->files_added += job.result.files_added;
    result->bytes_added += job.result.bytes_added;
    return status;
}
