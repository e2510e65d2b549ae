#include "format/hive/planning.h"

#include "base/tasks.h"
#include "file/parquet/reader.h"
#include "format/hive/removal.h"
#include "format/hive/values.h"
#include "format/hive/walk.h"
#include "storage/storage.h"

typedef struct {
    lch_context *ctx;
    lch_slice **slices;
    size_t count;
} uncounted;

static lochan_status count_rows(void *state, size_t index, lochan_error *err) {
    const uncounted *work = state;
    lch_slice *slice = work->slices[index];
    lch_parquet_file *file;
    LCH_TRY(lch_context_check(work->ctx, err));
    LCH_TRY(lch_parquet_open(work->ctx, slice->path, &file, err));
    slice->rows = lch_parquet_rows(file);
    lch_parquet_close(file);
    return LOCHAN_OK;
}

/* Counts and large files need the number of rows. A tally does not, and must open no file. */
static lochan_status read_row_counts(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                                     lochan_error *err) {
    uncounted work = {ctx};
    for (size_t i = 0; !plan->tally_all && i < plan->count; i++)
        if (plan->slices[i]->rows < 0)
            LCH_PUSH(arena, work.slices, work.count, plan->slices[i]);
    return lch_parallel_io(ctx, work.count, count_rows, &work, err);
}

static lochan_status add_slices(lch_arena *arena, lch_plan *plan, const lch_hive_leaf *leaf,
                                lochan_error *err) {
    for (const lch_hive_file *file = leaf->files; file < leaf->files + leaf->file_count; file++) {
        lch_slice slice = {file->path,   LCH_PARQUET_FILE, plan->table->spec,
                           leaf->values, file->rows,       file->bytes};
        if (leaf->excluded) {
            plan->tallies->files++;
            plan->tallies->bytes += file->bytes;
        } else if (lch_plan_admits(plan, &slice, NULL)) {
            lch_slice *kept;
            LCH_NEED(kept = lch_arena_copy(arena, &slice, sizeof slice));
            LCH_TRY(lch_plan_add(plan, arena, kept, err));
        }
    }
    return LOCHAN_OK;
}

static void tell_of_unregistered(lch_context *ctx, const lch_table *table,
                                 const lch_hive_leaves *found) {
    const char *first = NULL;
    size_t count = 0;
    for (size_t i = 0; i < found->count; i++)
        if (!found->leaves[i].registered && !found->leaves[i].excluded && !count++)
            first = found->leaves[i].name;
    if (!count || lch_on_pool_thread() || lch_hive_state_of(table)->is_being_written)
        return;
    lch_notice(ctx,
               "%s has %zu folder%s that may hold matching rows but %s not registered, %s %s. To "
               "read %s, run MSCK REPAIR TABLE %s",
               table->label, count, count == 1 ? "" : "s", count == 1 ? "is" : "are",
               count == 1 ? "namely" : "such as", first, count == 1 ? "it" : "them", table->label);
}

lochan_status lch_hive_plan(lch_context *ctx, lch_arena *arena, lch_plan *plan, lochan_error *err) {
    lch_hive_leaves found;
    LCH_TRY(lch_hive_walk(ctx, arena, plan->table, plan, &found, err));
    for (size_t i = 0; i < found.count; i++)
        if (found.leaves[i].registered)
            LCH_TRY(add_slices(arena, plan, &found.leaves[i], err));
    tell_of_unregistered(ctx, plan->table, &found);
    return read_row_counts(ctx, arena, plan, err);
}

static lochan_status stored_names(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_names *out, lochan_error *err) {
    lch_hive_leaves found;
    LCH_TRY(lch_hive_walk(ctx, arena, table, NULL, &found, err));
    if (found.misfit)
        lch_notice(ctx, "%s is left out: its folders do not fit the partition columns of %s",
                   found.misfit, table->label);
    *out = (lch_names){0};
    for (size_t i = 0; lch_hive_depth(table) && i < found.count; i++)
        LCH_PUSH(arena, out->items, out->count, found.leaves[i].name);
    lch_names_sort(out);
    return LOCHAN_OK;
}

lochan_status lch_hive_list_partitions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       bool registered, lch_partition **out, size_t *count,
                                       lochan_error *err) {
    lch_names names = lch_hive_state_of(table)->registered;
    if (!registered)
        LCH_TRY(stored_names(ctx, arena, table, &names, err));
    LCH_NEW(arena, *out, names.count);
    for (size_t i = 0; i < names.count; i++) {
        lch_value *values;
        LCH_TRY(lch_hive_partition_values(arena, table, names.items[i], &values, err));
        (*out)[i] = (lch_partition){names.items[i], values};
    }
    *count = names.count;
    return LOCHAN_OK;
}

lochan_status lch_hive_reachable_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       const char ***paths, size_t *count, lochan_error *err) {
    static const char *const own[] = {LCH_HIVE_DEFINITION_FILE, LCH_HIVE_MARKER_FILE};
    lch_names files = {0};
    LCH_TRY(lch_hive_live_files(ctx, arena, table, &files, err));
    /* Only a PURGE asks, and it has dropped the table's name, if there was one. */
    lochan_status status = lch_hive_need_removable(table, &files, err);
    if (status != LOCHAN_OK) {
        *count = 0;
        if (!table->address.name)
            return status;
        lch_notice(ctx, "%s", err->message);
        return LOCHAN_OK;
    }
    for (size_t i = 0; i < LCH_COUNT(own); i++) {
        const char *path = lch_path_join(arena, table->location, own[i]);
        LCH_NEED(path);
        LCH_PUSH(arena, files.items, files.count, path);
    }
    *paths = files.items;
    *count = files.count;
    return LOCHAN_OK;
}
