#include "format/iceberg/planning.h"

#include "format/iceberg/delete_index.h"
#include "format/iceberg/metrics.h"

#include <stdlib.h>

typedef struct {
    lch_slice slice;
    int64_t sequence;
    size_t place;
} planned_file;

typedef struct {
    const lch_plan *plan;
    lch_delete_index deletes;
} planner;

static lch_bounds bounds_of_range(const lch_partition_range *range, lch_type type) {
    lch_bounds bounds = {.no_nulls = !range->has_null,
                         .no_nans = range->nan_is_known && !range->has_nan,
                         .no_values = !range->lower.data && !range->upper.data &&
                                      (range->has_null || range->has_nan)};
    lch_value min = lch_bound_decode(type, range->lower),
              max = lch_bound_decode(type, range->upper);
    /* Java orders UUIDs as signed numbers. */
    bool misordered = type.kind == LCH_UUID && !lch_span_equal(range->lower, range->upper);
    if (!misordered && !lch_value_is_nan(type, &min) && !lch_value_is_nan(type, &max)) {
        bounds.min = min;
        bounds.max = max;
    }
    return bounds;
}

static bool may_match(const lch_plan *plan, const lch_manifest *manifest) {
    lch_bounds bounds[LCH_MAX_PARTITION_FIELDS];
    if (!manifest->ranges)
        return true;
    for (size_t i = 0; i < manifest->spec->count; i++)
        bounds[i] = bounds_of_range(&manifest->ranges[i], manifest->spec->fields[i].type);
    return lch_plan_may_match(plan, manifest->spec, bounds);
}

static bool admits(const lch_plan *plan, const lch_entry *entry, lch_slice *slice) {
    lch_column_stats stats[LCH_MAX_PARTITION_FIELDS];
    lch_bounds bounds[LCH_MAX_PARTITION_FIELDS];
    size_t count = LCH_MIN(plan->filter->column_count, LCH_COUNT(bounds)); /* no more are used */
    for (size_t i = 0; i < count; i++) {
        stats[i].field_id = plan->filter->columns[i]->id;
        stats[i].type = plan->filter->columns[i]->type;
    }
    lch_metrics_decode(entry, stats, count);
    for (size_t i = 0; i < count; i++)
        bounds[i] = lch_metrics_bounds(&stats[i], entry);
    return lch_plan_admits(plan, slice, bounds);
}

static lochan_status plan_entry(void *state, lch_arena *arena, const lch_entry *entry, void **kept,
                                lochan_error *err) {
    const planner *self = state;
    lch_slice slice = {.spec = entry->spec,
                       .partition = entry->partition,
                       .rows = entry->rows,
                       .bytes = entry->bytes};
    if (!admits(self->plan, entry, &slice))
        return LOCHAN_OK;
    slice.kind = lch_entry_file_kind(entry);
    slice.sort_order_id = (int32_t)LCH_MAX(entry->sort_order_id, 0);
    LCH_NEED(slice.native = lch_arena_text(arena, entry->path));
    LCH_NEED(slice.path = lch_metadata_rebase(arena, self->plan->table, slice.native));
    LCH_NEED(slice.partition = lch_partition_copy(arena, entry));
    LCH_TRY(lch_delete_index_find(&self->deletes, arena, entry, &slice.overlays,
                                  &slice.overlay_count, err));
    planned_file file = {slice, entry->sequence};
    return LCH_GOT(*kept = lch_arena_copy(arena, &file, sizeof file));
}

static int compare_ages(const void *left, const void *right) {
    const planned_file *a = *(planned_file *const *)left, *b = *(planned_file *const *)right;
    if (a->sequence != b->sequence)
        return a->sequence < b->sequence ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

static lochan_status add_slices(lch_plan *plan, lch_arena *arena, const lch_kept *kept,
                                size_t manifest_count, lochan_error *err) {
    bool sorted = true;
    const planned_file *last = NULL;
    for (size_t i = manifest_count; i-- > 0;) { /* a list has its newest manifest first */
        for (size_t j = 0; j < kept[i].count; j++) {
            planned_file *file = kept[i].items[j];
            file->place = plan->count;
            sorted &= !last || last->sequence <= file->sequence;
            last = file;
            LCH_TRY(lch_plan_add(plan, arena, &file->slice, err));
        }
    }
    if (!sorted)
        qsort((void *)plan->slices, plan->count, sizeof *plan->slices, compare_ages);
    return LOCHAN_OK;
}

lochan_status lch_iceberg_plan(lch_context *ctx, lch_arena *arena, lch_plan *plan,
                               lochan_error *err) {
    lch_manifests all, data = {0}, deletes = {0};
    LCH_TRY(lch_manifest_list_read(ctx, arena, plan->table, plan->version, &all, err));
    for (size_t i = 0; i < all.count; i++) {
        lch_manifests *list = all.items[i].holds_deletes ? &deletes : &data;
        if (may_match(plan, &all.items[i]))
            LCH_PUSH(arena, list->items, list->count, all.items[i]);
    }
    planner self = {.plan = plan};
    lch_kept *kept;
    LCH_TRY(
        lch_delete_index_build(ctx, arena, plan->table, plan->schema, deletes, &self.deletes, err));
    LCH_TRY(lch_manifests_visit(ctx, arena, plan->table, data, plan_entry, &self, &kept, err));
    return add_slices(plan, arena, kept, data.count, err);
}
