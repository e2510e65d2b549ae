/* Replaces rows with others: all of them, those of a filter, or whole partitions. */
#include "column/select.h"
#include "engine/cover.h"
#include "engine/feed.h"

/* A condition that holds for every row of the added slices' partitions, and for few others. */
static lochan_status cover_partitions(lch_rewrite *rewrite, const lch_expr **out,
                                      lochan_error *err) {
    const lch_table *table = rewrite->txn->table;
    const lch_change *change = &rewrite->change;
    lch_arena *arena = &rewrite->txn->arena;
    *out = NULL;
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        if (!lch_partition_is_listed(field))
            continue;
        lch_vector *values;
        LCH_TRY(lch_partition_values(table, i, change->added, change->added_count, &values, err));
        LCH_NEED(lch_vector_defer(arena, values));
        LCH_TRY(lch_cover_partitions(arena, table, field, values, out, err));
    }
    return LOCHAN_OK;
}

typedef struct {
    lch_rewrite *rewrite;
    lch_grouping *replaced;
    size_t *indexes;  /* in the plan, of the slices being read */
    uint32_t *groups; /* of the plan's slices */
} partition_search;

static lochan_status mark_replaced_rows(void *state, size_t worker, const lch_vector *batch,
                                        lochan_error *err) {
    (void)worker;
    const partition_search *search = state;
    lch_marks *marks = search->rewrite->marks;
    size_t slice = search->indexes[lch_origin_slice(batch)];
    uint32_t *rows = lch_alloc_array(batch->length, sizeof *rows);
    lch_vector *replaced = NULL;
    lochan_status status;
    LCH_CHECK(LCH_GOT(rows));
    LCH_CHECK(lch_group_rows(search->replaced, batch, rows, err));
    size_t count = 0;
    for (size_t row = 0; row < batch->length; row++)
        if (rows[row] || search->groups[slice])
            rows[count++] = (uint32_t)row;
    if (count) {
        LCH_CHECK(lch_vector_take(batch, rows, count, &replaced, err));
        status = lch_marks_add(marks, slice, replaced, NULL, err);
    }
done:
    lch_vector_release(replaced);
    lch_free(rows);
    return status;
}

/* A slice of the current spec goes or stays whole. One of an older spec is judged row by row. */
static lochan_status mark_partitions(lch_rewrite *rewrite, lochan_error *err) {
    const lch_table *table = rewrite->txn->table;
    const lch_change *change = &rewrite->change;
    const lch_plan *plan = rewrite->plan;
    lch_arena *arena = &rewrite->arena;
    partition_search search = {.rewrite = rewrite};
    LCH_TRY(
        lch_grouping_new(arena, table, change->added, change->added_count, &search.replaced, err));
    LCH_TRY(
        lch_group_slices(arena, search.replaced, plan->slices, plan->count, &search.groups, err));
    LCH_NEW(arena, search.indexes, plan->count);
    lch_slice **doubtful = NULL;
    size_t count = 0;
    for (size_t i = 0; i < plan->count; i++) {
        lch_slice *slice = plan->slices[i];
        lch_slice_marks *marks = &rewrite->marks->slices[i];
        marks->whole = search.groups[i] != 0;
        if (marks->whole && !slice->overlay_count && slice->rows >= 0) {
            marks->count = slice->rows;
        } else if (marks->whole || slice->spec->id != table->spec->id) {
            search.indexes[count] = i;
            LCH_PUSH(arena, doubtful, count, slice);
        }
    }
    if (!count)
        return LOCHAN_OK;
    bool *wanted;
    LCH_NEW(arena, wanted, table->schema->child_count);
    lch_mark_partition_columns(table, wanted);
    lch_scan_request request = {.wanted = wanted,
                                .slices = doubtful,
                                .slice_count = count,
                                .unfiltered = true,
                                .with_origin = true};
    lch_source *rows;
    LCH_TRY(lch_scan_open(rewrite->txn->ctx, arena, plan, &request, &rows, err));
    return lch_source_consume(rewrite->txn->ctx, rows, mark_replaced_rows, &search, err);
}

static lochan_status overwrite_partitions(lch_rewrite *rewrite, lch_source *rows,
                                          lochan_error *err) {
    LCH_TRY(lch_write_new_rows(rewrite->txn, rows, &rewrite->change, err));
    if (!rewrite->change.rows.inserted)
        return LOCHAN_OK;
    lch_where where = {0};
    LCH_TRY(cover_partitions(rewrite, &where.condition, err));
    LCH_TRY(lch_rewrite_plan(rewrite, &where, err));
    if (lch_partition_width(rewrite->txn->table))
        return mark_partitions(rewrite, err);
    return lch_rewrite_mark_matches(rewrite, err);
}

static lochan_status overwrite_matches(lch_rewrite *rewrite, const lch_overwrite_request *request,
                                       lochan_error *err) {
    LCH_TRY(lch_rewrite_plan(rewrite, &request->where, err));
    LCH_TRY(lch_rewrite_mark_matches(rewrite, err));
    if (rewrite->txn->table->keying)
        return LOCHAN_OK;
    if (request->rows)
        return lch_write_new_rows(rewrite->txn, request->rows, &rewrite->change, err);
    lch_change *change = &rewrite->change;
    for (size_t i = 0; i < request->file_count; i++)
        LCH_PUSH(&rewrite->txn->arena, change->added, change->added_count, request->files[i]);
    change->rows.inserted = lch_rows_added(change);
    return LOCHAN_OK;
}

static lochan_status all_in_first_group(void *rows, lch_arena *arena, size_t group,
                                        lch_source **out, lochan_error *err) {
    (void)arena, (void)err;
    *out = group ? NULL : rows;
    return LOCHAN_OK;
}

/* In a keyed table, a new row may have the key of one that the filter spares. */
static lochan_status drop_marked(lch_rewrite *rewrite, const lch_overwrite_request *request,
                                 lochan_error *err) {
    bool upserts = rewrite->txn->table->keying && !request->dynamic;
    LCH_TRY(lch_rewrite_write(rewrite, rewrite->policy.delete_by_overlay,
                              upserts ? all_in_first_group : NULL, request->rows, err));
    rewrite->change.rows.inserted += rewrite->arrivals;
    return LOCHAN_OK;
}

/* The new rows are read back from the change's files, so call this while it has no others. */
static lochan_status feed_overwrite(lch_rewrite *rewrite, lochan_error *err) {
    lch_changed_rows rows = {.deleted = rewrite->marks};
    lch_scan_request request = {.slices = rewrite->change.added,
                                .slice_count = rewrite->change.added_count,
                                .unfiltered = true};
    if (request.slice_count)
        LCH_TRY(lch_scan_open(rewrite->txn->ctx, &rewrite->arena, rewrite->plan, &request,
                              &rows.inserted, err));
    return lch_feed_write(rewrite, &rows, err);
}

lochan_status lch_replace_all_rows(lch_transaction *txn, lch_change *change, lch_source *rows,
                                   lch_write_result *result, lochan_error *err) {
    change->remove_all = true;
    if (rows)
        LCH_TRY(lch_write_new_rows(txn, rows, change, err));
    return lch_change_finish(txn, change, result, err);
}

lochan_status lch_overwrite(lch_transaction *txn, const lch_overwrite_request *request,
                            const lch_write_options *options, lch_write_result *result,
                            lochan_error *err) {
    lch_rewrite rewrite;
    lochan_status status;
    LCH_CHECK(lch_rewrite_begin(&rewrite, txn, LCH_OVERWRITE, options, err));
    if (request->dynamic)
        status = overwrite_partitions(&rewrite, request->rows, err);
    else if (request->blind && !request->where.condition)
        status = lch_replace_all_rows(txn, &rewrite.change, request->rows, result, err);
    else
        status = overwrite_matches(&rewrite, request, err);
    if (status != LOCHAN_OK || !rewrite.plan)
        goto done;
    if (lch_feed_is_needed(&rewrite))
        LCH_CHECK(feed_overwrite(&rewrite, err));
    LCH_CHECK(drop_marked(&rewrite, request, err));
    status = lch_rewrite_finish(&rewrite, result, err);
done:
    lch_rewrite_free(&rewrite);
    return status;
}
