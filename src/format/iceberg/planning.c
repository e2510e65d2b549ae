#include "format/iceberg/planning.h"

#include "format/iceberg/delete_index.h"
#include "format/iceberg/locate.h"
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

typedef struct {
    lch_arena *arena;
    const lch_table *table;
    const char **paths;
    size_t count;
    lch_map seen;
    lch_manifests manifests;
} file_walk;

static lochan_status reach(file_walk *walk, const char *recorded, lochan_error *err) {
    const char *path = recorded ? lch_metadata_rebase(walk->arena, walk->table, recorded) : NULL;
    LCH_NEED(path);
    LCH_PUSH(walk->arena, walk->paths, walk->count, path);
    return LOCHAN_OK;
}

static lochan_status reach_metadata(file_walk *walk, lochan_error *err) {
    static const char *const statistics[] = {"statistics", "partition-statistics"};
    const lch_table *table = walk->table;
    const lch_metadata *metadata = lch_metadata_of(table);
    lch_arena *arena = walk->arena;
    json_object *head;
    LCH_TRY(reach(walk, lch_arena_string(arena, metadata->path), err));
    LCH_TRY(reach(walk, lch_path_join(arena, table->location, "metadata/" LCH_VERSION_HINT), err));
    for (lch_log_kind kind = 0; kind < LCH_LOG_KINDS; kind++) {
        const lch_log *log = &metadata->logs[kind];
        for (size_t i = 0; i < log->count; i++)
            if (log->entries[i].path)
                LCH_TRY(reach(walk, lch_arena_string(arena, log->entries[i].path), err));
    }
    LCH_TRY(lch_json_parse(arena, metadata->head, &head, err));
    for (size_t i = 0; i < LCH_COUNT(statistics); i++) {
        json_object *list = lch_json_get(head, statistics[i]);
        for (size_t j = 0; j < lch_json_count(list); j++) {
            const char *path;
            LCH_TRY(lch_json_need_text(arena, lch_json_at(list, j), "statistics-path", &path, err));
            LCH_TRY(reach(walk, path, err));
        }
    }
    return LOCHAN_OK;
}

static lochan_status reach_manifests(lch_context *ctx, file_walk *walk, lch_arena *scratch,
                                     const lch_version *version, lochan_error *err) {
    lch_manifests list;
    LCH_TRY(lch_manifest_list_read(ctx, scratch, walk->table, version, &list, err));
    for (size_t i = 0; i < list.count; i++) {
        lch_manifest manifest = list.items[i];
        if (lch_map_get(&walk->seen, lch_span_of(manifest.path)))
            continue;
        LCH_TRY(reach(walk, manifest.path = lch_arena_string(walk->arena, manifest.path), err));
        LCH_NEED(lch_map_put(&walk->seen, walk->arena, lch_span_of(manifest.path), walk));
        manifest.ranges = NULL;
        LCH_PUSH(walk->arena, walk->manifests.items, walk->manifests.count, manifest);
    }
    return LOCHAN_OK;
}

static lochan_status keep_path(void *state, lch_arena *arena, const lch_entry *entry, void **kept,
                               lochan_error *err) {
    (void)state;
    return LCH_GOT(*kept = lch_arena_text(arena, entry->path));
}

/* Rewritten manifests repeat each other's files, so a few are read at a time. */
static lochan_status reach_content(lch_context *ctx, file_walk *walk, lch_arena *scratch,
                                   lch_manifests some, lochan_error *err) {
    lch_kept *kept;
    LCH_TRY(lch_manifests_visit(ctx, scratch, walk->table, some, keep_path, NULL, &kept, err));
    for (size_t i = 0; i < some.count; i++) {
        for (size_t j = 0; j < kept[i].count; j++) {
            const char *path = kept[i].items[j];
            if (lch_map_get(&walk->seen, lch_span_of(path)))
                continue;
            LCH_NEED(lch_map_put(&walk->seen, walk->arena, lch_span_of(path), walk));
            LCH_TRY(reach(walk, lch_arena_string(walk->arena, path), err));
        }
    }
    return LOCHAN_OK;
}

lochan_status lch_iceberg_reachable_files(lch_context *ctx, lch_arena *arena,
                                          const lch_table *table, const char ***paths,
                                          size_t *count, lochan_error *err) {
    const size_t at_once = 16;
    file_walk walk = {.arena = arena, .table = table};
    lch_arena scratch = {0};
    LCH_TRY(lch_directory_check_owner(ctx, arena, table, err));
    lochan_status status = reach_metadata(&walk, err);
    for (size_t i = 0; i < table->version_count && status == LOCHAN_OK; i++) {
        status = reach_manifests(ctx, &walk, &scratch, &table->versions[i], err);
        lch_arena_free(&scratch);
    }
    for (size_t i = 0; i < walk.manifests.count && status == LOCHAN_OK; i += at_once) {
        lch_manifests some = {&walk.manifests.items[i], LCH_MIN(at_once, walk.manifests.count - i)};
        status = reach_content(ctx, &walk, &scratch, some, err);
        lch_arena_free(&scratch);
    }
    *paths = walk.paths;
    *count = walk.count;
    return status;
}
