#include "engine/rewrite.h"

#include "base/tasks.h"
#include "engine/rules.h"
#include "engine/unversioned.h"
#include "engine/write_keyed.h"

lochan_status lch_rewrite_begin(lch_rewrite *rewrite, lch_transaction *txn, lch_operation operation,
                                const lch_write_options *options, lochan_error *err) {
    *rewrite = (lch_rewrite){.txn = txn};
    if (operation == LCH_UPDATE || operation == LCH_MERGE || operation == LCH_COMPACT)
        LCH_TRY(lch_need_commits(txn->table,
                                 operation == LCH_UPDATE  ? "UPDATE"
                                 : operation == LCH_MERGE ? "MERGE or an upsert"
                                                          : "OPTIMIZE",
                                 err));
    if (operation == LCH_DELETE || operation == LCH_UPDATE || operation == LCH_OVERWRITE)
        LCH_TRY(lch_need_changeable(txn->table, err));
    LCH_TRY(txn->table->format->write_policy(txn->table, &rewrite->policy, err));
    return lch_change_begin(txn, operation, options, &rewrite->change, err);
}

void lch_rewrite_free(lch_rewrite *rewrite) {
    lch_arena_free(&rewrite->arena);
}

lch_scope lch_table_scope(const lch_table *table, const char *alias) {
    return (lch_scope){.schema = table->schema, .qualifier = alias ? alias : table->address.name};
}

lochan_status lch_rewrite_plan(lch_rewrite *rewrite, const lch_where *where, lochan_error *err) {
    lch_transaction *txn = rewrite->txn;
    const lch_table *table = txn->table;
    lch_scope scope = lch_table_scope(table, where->alias);
    lch_plan_request request = {.schema = table->schema};
    LCH_TRY(
        lch_expr_bind_condition(&txn->arena, where->condition, &scope, &request.condition, err));
    LCH_TRY(lch_branch_head(table, rewrite->change.branch, &request.version, err));
    LCH_TRY(lch_table_plan(txn->ctx, &txn->arena, table, &request, &rewrite->plan, err));
    rewrite->change.has_read = true;
    rewrite->change.read_condition = request.condition;

    const lch_plan *plan = rewrite->plan;
    lch_arena *arena = &rewrite->arena;
    LCH_NEW(arena, rewrite->copied, plan->count);
    LCH_TRY(lch_marks_new(arena, plan, &rewrite->marks, err));
    LCH_TRY(lch_grouping_new(arena, table, plan->slices, plan->count, &rewrite->grouping, err));
    LCH_NEW(arena, rewrite->weights, rewrite->grouping->count);
    return LOCHAN_OK;
}

/* Some of the plan's slices, to be scanned. */
typedef struct {
    const lch_rewrite *rewrite;
    lch_slice **slices;
    size_t *indexes; /* in the plan */
    size_t count;
} selection;

static lochan_status selection_new(lch_arena *arena, const lch_rewrite *rewrite, size_t capacity,
                                   selection **out, lochan_error *err) {
    LCH_NEW(arena, *out, 1);
    (*out)->rewrite = rewrite;
    LCH_NEW(arena, (*out)->slices, capacity);
    LCH_NEW(arena, (*out)->indexes, capacity);
    return LOCHAN_OK;
}

static void select_slice(selection *chosen, size_t index) {
    chosen->slices[chosen->count] = chosen->rewrite->plan->slices[index];
    chosen->indexes[chosen->count++] = index;
}

static lochan_status mark_batch(void *state, size_t worker, const lch_vector *batch,
                                lochan_error *err) {
    (void)worker;
    const selection *chosen = state;
    size_t slice = chosen->indexes[lch_origin_slice(batch)];
    return lch_marks_add(chosen->rewrite->marks, slice, batch, NULL, err);
}

lochan_status lch_rewrite_mark_matches(lch_rewrite *rewrite, lochan_error *err) {
    const lch_plan *plan = rewrite->plan;
    lch_arena *arena = &rewrite->arena;
    selection *doubtful;
    LCH_TRY(selection_new(arena, rewrite, plan->count, &doubtful, err));
    for (size_t i = 0; i < plan->count; i++) {
        const lch_slice *slice = plan->slices[i];
        lch_slice_marks *marks = &rewrite->marks->slices[i];
        marks->whole = slice->residual == 0;
        if (marks->whole && !slice->overlay_count && slice->rows >= 0)
            marks->count = slice->rows;
        else
            select_slice(doubtful, i);
    }
    if (!doubtful->count)
        return LOCHAN_OK;
    bool *none;
    LCH_NEW(arena, none, plan->schema->child_count);
    lch_scan_request request = {.wanted = none,
                                .slices = doubtful->slices,
                                .slice_count = doubtful->count,
                                .with_origin = true};
    lch_source *rows;
    LCH_TRY(lch_scan_open(rewrite->txn->ctx, arena, plan, &request, &rows, err));
    return lch_source_consume(rewrite->txn->ctx, rows, mark_batch, doubtful, err);
}

typedef enum { KEEP, DROP, COPY, OVERLAY } slice_fate;

typedef struct {
    lch_rewrite *rewrite;
    lch_new_rows *new_rows;
    void *state;
    slice_fate *fates;
    lch_change *written;  /* per group */
    size_t *overlaid;     /* the slice of each of the change's overlays */
    pthread_mutex_t lock; /* of txn->arena */
} writing;

bool lch_rewrite_drops(const lch_rewrite *rewrite, size_t index) {
    const lch_slice_marks *marks = &rewrite->marks->slices[index];
    return marks->whole || (marks->count && marks->count == rewrite->plan->slices[index]->rows);
}

static slice_fate fate_of(const lch_rewrite *rewrite, size_t index, bool by_overlay) {
    if (lch_rewrite_drops(rewrite, index))
        return DROP;
    if (rewrite->marks->slices[index].count)
        return by_overlay && rewrite->txn->table->can.delete_positions ? OVERLAY : COPY;
    return rewrite->copied[index] ? COPY : KEEP;
}

static lochan_status keep_unmarked(void *state, const lch_vector *batch, lch_vector **out,
                                   lochan_error *err) {
    const selection *chosen = state;
    const lch_rewrite *rewrite = chosen->rewrite;
    size_t slice = chosen->indexes[lch_origin_slice(batch)];
    return lch_unmarked_rows(&rewrite->marks->slices[slice], batch,
                             rewrite->plan->schema->child_count, out, err);
}

static lochan_status open_survivors(const writing *work, lch_arena *arena, size_t group,
                                    lch_source **out, lochan_error *err) {
    const lch_rewrite *rewrite = work->rewrite;
    const lch_slice_group *slices = &rewrite->grouping->groups[group];
    selection *copied;
    LCH_TRY(selection_new(arena, rewrite, slices->count, &copied, err));
    bool marked = false;
    for (size_t i = 0; i < slices->count; i++) {
        size_t index = slices->members[i];
        if (work->fates[index] == COPY) {
            select_slice(copied, index);
            marked |= rewrite->marks->slices[index].count > 0;
        }
    }
    if (!copied->count)
        return LOCHAN_OK;
    lch_scan_request request = {.slices = copied->slices,
                                .slice_count = copied->count,
                                .unfiltered = true,
                                .with_origin = marked};
    LCH_TRY(lch_scan_open(rewrite->txn->ctx, arena, rewrite->plan, &request, out, err));
    if (!marked)
        return LOCHAN_OK;
    return lch_source_map(arena, *out, rewrite->plan->schema, keep_unmarked, copied, out, err);
}

static lochan_status write_group(const writing *work, size_t group, lochan_error *err) {
    lch_arena arena = {0};
    lch_source *parts[2] = {0};
    lochan_status status;
    LCH_CHECK(open_survivors(work, &arena, group, &parts[0], err));
    if (work->new_rows)
        LCH_CHECK(work->new_rows(work->state, &arena, group, &parts[1], err));
    if (parts[1])
        LCH_CHECK(lch_enforce_constraints(&arena, work->rewrite->txn->table, &parts[1], err));
    lch_source *rows = parts[0] ? parts[0] : parts[1];
    if (parts[0] && parts[1])
        LCH_CHECK(lch_source_chain(&arena, parts, 2, &rows, err));
    if (rows)
        status = lch_write_files(work->rewrite->txn, rows, &work->written[group], err);
done:
    lch_arena_free(&arena);
    return status;
}

bool lch_is_light(const lch_context *ctx, double weight) {
    return weight * ctx->threads <= (double)ctx->memory_limit / 4;
}

static bool is_light(const lch_rewrite *rewrite, size_t group) {
    return lch_is_light(rewrite->txn->ctx, rewrite->weights[group]);
}

static lochan_status write_light_group(void *state, size_t group, lochan_error *err) {
    const writing *work = state;
    return is_light(work->rewrite, group) ? write_group(state, group, err) : LOCHAN_OK;
}

/* A heavy group is written alone, and has enough rows to keep the threads busy by itself. */
static lochan_status write_groups(writing *work, lochan_error *err) {
    lch_rewrite *rewrite = work->rewrite;
    const lch_grouping *grouping = rewrite->grouping;
    for (size_t group = 0; group < grouping->count; group++) {
        for (size_t i = 0; i < grouping->groups[group].count; i++) {
            size_t index = grouping->groups[group].members[i];
            if (work->fates[index] == COPY)
                rewrite->weights[group] +=
                    lch_slice_weight(rewrite->plan->slices[index], rewrite->plan->schema);
        }
        if (!is_light(rewrite, group))
            LCH_TRY(write_group(work, group, err));
    }
    return lch_parallel_for(rewrite->txn->ctx, grouping->count, write_light_group, work, err);
}

static lochan_status write_overlay(void *state, size_t index, lochan_error *err) {
    writing *work = state;
    lch_transaction *txn = work->rewrite->txn;
    lch_new_overlay *entry = &work->rewrite->change.overlays[index];
    lch_buffer positions = {0};
    lch_arena arena = {0};
    lch_marked_positions(&work->rewrite->marks->slices[work->overlaid[index]], &positions);
    lochan_status status = lch_buffer_status(&positions, err);
    if (status == LOCHAN_OK)
        status = txn->table->format->write_positions(
            txn->ctx, &arena, txn->table, entry->slice, (const int64_t *)positions.data,
            positions.size / sizeof(int64_t), &txn->written, &entry->overlay, err);
    lch_buffer_free(&positions);
    pthread_mutex_lock(&work->lock);
    lch_arena_absorb(&txn->arena, &arena);
    pthread_mutex_unlock(&work->lock);
    return status;
}

static lochan_status decide_fates(writing *work, bool by_overlay, lochan_error *err) {
    lch_rewrite *rewrite = work->rewrite;
    lch_change *change = &rewrite->change;
    lch_arena *kept = &rewrite->txn->arena;
    LCH_NEW(&rewrite->arena, work->fates, rewrite->plan->count);
    LCH_NEW(&rewrite->arena, work->overlaid, rewrite->plan->count);
    for (size_t i = 0; i < rewrite->plan->count; i++) {
        lch_slice *slice = rewrite->plan->slices[i];
        work->fates[i] = fate_of(rewrite, i, by_overlay);
        if (work->fates[i] == COPY)
            LCH_TRY(lch_need_commits(rewrite->txn->table, "removing some of a file's rows", err));
        if (work->fates[i] == OVERLAY) {
            work->overlaid[change->overlay_count] = i;
            LCH_PUSH(kept, change->overlays, change->overlay_count, (lch_new_overlay){slice, NULL});
        } else if (work->fates[i] != KEEP) {
            LCH_PUSH(kept, change->removed, change->removed_count, slice);
        }
    }
    return LOCHAN_OK;
}

lochan_status lch_rewrite_write(lch_rewrite *rewrite, bool by_overlay, lch_new_rows *new_rows,
                                void *state, lochan_error *err) {
    lch_transaction *txn = rewrite->txn;
    lch_change *change = &rewrite->change;
    size_t groups = rewrite->grouping->count;
    writing work = {.rewrite = rewrite,
                    .new_rows = new_rows,
                    .state = state,
                    .lock = PTHREAD_MUTEX_INITIALIZER};
    if (lch_marks_total(rewrite->marks))
        LCH_TRY(lch_need_changeable(txn->table, err));
    if (txn->table->keying && !rewrite->joins_groups)
        return lch_keyed_rewrite(rewrite, by_overlay, new_rows, state, err);
    LCH_TRY(decide_fates(&work, by_overlay, err));
    if (txn->table->keying && change->removed_count)
        LCH_TRY(lch_transaction_announce(txn, change->operation, err));
    LCH_TRY(lch_parallel_for(txn->ctx, change->overlay_count, write_overlay, &work, err));
    LCH_NEW(&rewrite->arena, work.written, groups);
    for (size_t group = 0; group < groups; group++)
        work.written[group].operation = change->operation;
    LCH_TRY(write_groups(&work, err));
    for (size_t group = 0; group < groups; group++)
        for (size_t i = 0; i < work.written[group].added_count; i++)
            LCH_PUSH(&txn->arena, change->added, change->added_count, work.written[group].added[i]);
    return LOCHAN_OK;
}

/* A row that was to be inserted may have lost to another with its key, or replaced one. */
static void count_keyed_rows(lch_rewrite *rewrite) {
    lch_change *change = &rewrite->change;
    change->rows.inserted =
        LCH_MAX(change->rows.inserted - rewrite->losers - rewrite->overtaken, 0);
    change->rows.updated += rewrite->overtaken;
    change->rows.deleted += rewrite->erased;
    change->rows.copied = 0;
    for (size_t i = 0; i < change->added_count; i++)
        change->rows.copied += change->added[i]->group->rows.copied;
}

lochan_status lch_rewrite_finish(lch_rewrite *rewrite, lch_write_result *result,
                                 lochan_error *err) {
    lch_change *change = &rewrite->change;
    if (!lch_changes_files(change)) {
        lch_change reading = {.operation = LCH_ALTER,
                              .branch = change->branch,
                              .has_read = change->has_read,
                              .read_condition = change->read_condition};
        return change->has_read || rewrite->terms.check
                   ? lch_transaction_apply_on(rewrite->txn, &reading, &rewrite->terms, err)
                   : LOCHAN_OK;
    }
    change->rows.deleted = lch_marks_total(rewrite->marks) - change->rows.updated;
    change->rows.copied = lch_rows_added(change) - change->rows.inserted - change->rows.updated;
    if (rewrite->txn->table->keying)
        count_keyed_rows(rewrite);
    LCH_TRY(lch_transaction_apply_on(rewrite->txn, change, &rewrite->terms, err));
    lch_change_count(change, result);
    return LOCHAN_OK;
}

int64_t lch_rows_added(const lch_change *change) {
    int64_t rows = 0;
    for (size_t i = 0; i < change->added_count; i++)
        rows += change->added[i]->rows;
    return rows;
}

double lch_slice_weight(const lch_slice *slice, const lch_field *schema) {
    double bytes = (double)slice->bytes;
    for (size_t i = 0; slice->merge && i < slice->overlay_count; i++)
        bytes += (double)slice->overlays[i]->bytes;
    if (slice->rows < 0)
        return 16.0 * bytes;
    return 4.0 * bytes + 8.0 * (double)slice->rows * (double)schema->child_count;
}
