/* Turns a change into lines of the log, and replays them. */
#include "base/map.h"
#include "base/system.h"
#include "format/delta/actions_write.h"
#include "format/delta/definition.h"
#include "format/delta/deletion_vectors.h"
#include "format/delta/history.h"
#include "format/delta/partitioning.h"
#include "format/delta/paths.h"
#include "format/delta/staging.h"
#include "format/delta/statistics_write.h"
#include "format/delta/write.h"

#include <inttypes.h>

typedef struct {
    lch_context *ctx;
    const lch_table *table;
    const lch_change *change;
    int64_t now_ms;
    lch_arena arena;
    lch_map live; /* by logged path; filled only if files are removed */
    lch_buffer lines;
} stager;

static void log_file(stager *self, lch_delta_file_kind kind, lch_delta_file file) {
    file.kind = kind;
    file.data_change = kind != LCH_DELTA_CDC && self->change->operation != LCH_COMPACT;
    if (kind == LCH_DELTA_REMOVE || (kind == LCH_DELTA_ADD && file.timestamp_ms < 0))
        file.timestamp_ms = self->now_ms;
    lch_delta_write_file(&self->lines, &file);
}

static lochan_status index_files(lch_arena *arena, const lch_delta_file *const *files, size_t count,
                                 lch_map *out, lochan_error *err) {
    for (size_t i = 0; i < count; i++)
        LCH_NEED(lch_map_put(out, arena, lch_span_of(files[i]->path), files[i]));
    return LOCHAN_OK;
}

static const lch_delta_file *find_same(const lch_map *files, const lch_delta_file *file) {
    const lch_delta_file *found = lch_map_get(files, lch_span_of(file->path));
    return found && lch_delta_same_file(found, file) ? found : NULL;
}

static lochan_status conflict(const stager *self, const char *what, lochan_error *err) {
    return lch_fail(err, LOCHAN_CONFLICT,
                    "conflict on %s: another writer changed %s. Nothing was committed: refresh the "
                    "table and try again",
                    self->table->label, what);
}

static lochan_status remove_slice(stager *self, const lch_slice *slice, const lch_delta_file **out,
                                  lochan_error *err) {
    *out = find_same(&self->live, slice->native);
    if (!*out)
        return conflict(self, "files that this one rewrites", err);
    log_file(self, LCH_DELTA_REMOVE, **out);
    return LOCHAN_OK;
}

static lochan_status replace_vector(stager *self, const lch_new_overlay *entry, lochan_error *err) {
    const lch_delta_file *old;
    int64_t rows = entry->slice->rows;
    LCH_TRY(remove_slice(self, entry->slice, &old, err));
    lch_delta_file file = *old;
    file.vector = entry->overlay->native;
    LCH_TRY(lch_delta_statistics_loosen(&self->arena, old->stats, rows, &file.stats, err));
    if (file.vector->rows < rows)
        log_file(self, LCH_DELTA_ADD, file);
    return LOCHAN_OK;
}

static lochan_status remove_files(stager *self, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(self->table);
    const lch_change *change = self->change;
    if (change->remove_all) {
        for (size_t i = 0; i < state->file_count; i++)
            log_file(self, LCH_DELTA_REMOVE, *state->files[i]);
        return LOCHAN_OK;
    }
    if (change->removed_count || change->overlay_count)
        LCH_TRY(index_files(&self->arena, state->files, state->file_count, &self->live, err));
    const lch_delta_file *removed;
    for (size_t i = 0; i < change->removed_count; i++)
        LCH_TRY(remove_slice(self, change->removed[i], &removed, err));
    for (size_t i = 0; i < change->overlay_count; i++)
        LCH_TRY(replace_vector(self, &change->overlays[i], err));
    return LOCHAN_OK;
}

/* Whether `now` reads each field of a file with the physical schema `written` as it was meant. */
static bool reads_alike(const lch_field *written, const lch_field *now, bool may_widen) {
    if (!lch_type_equal(written->type, now->type))
        return may_widen && lch_delta_widens(written->type, now->type);
    for (size_t i = 0; i < written->child_count; i++) {
        int index = lch_field_child(now, written->children[i].name);
        if (index < 0 || !reads_alike(&written->children[i], &now->children[index], may_widen))
            return false;
    }
    return true;
}

static bool partitions_alike(const lch_delta_layout *a, const lch_delta_layout *b) {
    bool same = a->metadata->partition_count == b->metadata->partition_count;
    for (size_t i = 0; same && i < a->metadata->partition_count; i++)
        same = strcmp(a->spec.fields[i].name, b->spec.fields[i].name) == 0;
    return same;
}

/* The table that new slices were written for is the one that they are first staged on. After a lost
 * race it still says what they hold, and the transaction keeps it alive. */
static lochan_status find_origin(stager *self, lch_slice *slice, const lch_table **out,
                                 lochan_error *err) {
    if (!slice->native)
        slice->native = self->table;
    *out = slice->native;
    const lch_delta_layout *then = lch_delta_state_of(*out)->layout;
    const lch_delta_layout *now = lch_delta_state_of(self->table)->layout;
    bool may_widen = strstr(now->metadata->schema_json, "delta.typeChanges") != NULL;
    if (then != now && (!partitions_alike(then, now) ||
                        (now->mapping == LCH_DELTA_BY_ID && then->mapping != now->mapping) ||
                        !reads_alike(&then->physical, &now->physical, may_widen)))
        return conflict(self, "its columns or its partitioning", err);
    return LOCHAN_OK;
}

static lochan_status add_slice(stager *self, lch_delta_file_kind kind, const lch_slice *slice,
                               const lch_spec *physical, const lch_delta_indexed *columns,
                               lochan_error *err) {
    lch_arena *arena = &self->arena;
    lch_delta_file file = {.bytes = slice->bytes,
                           .timestamp_ms = LCH_DELTA_ABSENT,
                           .base_row_id = LCH_DELTA_ABSENT,
                           .default_row_commit_version = LCH_DELTA_ABSENT};
    LCH_TRY(lch_delta_uri_of(arena, self->table->location, slice->path, &file.path, err));
    LCH_TRY(lch_delta_partition_texts(arena, physical, slice->partition, &file.partition, err));
    if (kind == LCH_DELTA_ADD)
        LCH_TRY(lch_delta_statistics_write(arena, columns, slice, &file.stats, err));
    log_file(self, kind, file);
    return LOCHAN_OK;
}

static lochan_status add_slices(stager *self, lch_delta_file_kind kind, lch_slice *const *slices,
                                size_t count, lochan_error *err) {
    if (!count)
        return LOCHAN_OK;
    const lch_table *origin;
    const lch_delta_indexed *columns;
    LCH_TRY(find_origin(self, slices[0], &origin, err));
    LCH_TRY(lch_delta_indexed_columns(&self->arena, origin, &columns, err));
    const lch_spec *physical = &lch_delta_state_of(origin)->layout->spec;
    for (size_t i = 0; i < count; i++)
        LCH_TRY(add_slice(self, kind, slices[i], physical, columns, err));
    return LOCHAN_OK;
}

static lochan_status need_file(stager *self, const char *path, lochan_error *err) {
    lch_file_info info;
    LCH_TRY(lch_storage_stat(self->ctx, path, &info, err));
    if (!info.exists)
        return lch_fail(err, LOCHAN_INVALID,
                        "version %" PRId64 " of %s cannot be restored, since %s is gone, perhaps "
                        "through VACUUM",
                        self->change->restore_id, self->table->label, path);
    return LOCHAN_OK;
}

static lochan_status bring_back(stager *self, const lch_delta_file *file, lochan_error *err) {
    const char *location = self->table->location, *vector_path = NULL;
    const char *path = lch_delta_resolve(&self->arena, location, file->path);
    LCH_NEED(path);
    LCH_TRY(need_file(self, path, err));
    if (file->vector)
        LCH_TRY(lch_delta_vector_path(&self->arena, location, file->vector, &vector_path, err));
    if (vector_path)
        LCH_TRY(need_file(self, vector_path, err));
    log_file(self, LCH_DELTA_ADD, *file);
    return LOCHAN_OK;
}

static lochan_status restore(stager *self, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(self->table);
    const lch_table *whole;
    LCH_TRY(lch_delta_load_history(self->ctx, self->table, &whole, err));
    const lch_version *version = lch_table_version(whole, self->change->restore_id);
    if (!version)
        return conflict(self, "which versions it keeps", err);
    const lch_delta_file **files;
    size_t count;
    lch_map wanted = {0};
    LCH_TRY(lch_delta_files_at(self->ctx, &self->arena, self->table, version, &files, &count, err));
    LCH_TRY(lch_delta_define_as(&self->arena, whole, version->native, &self->lines, err));
    LCH_TRY(index_files(&self->arena, files, count, &wanted, err));
    LCH_TRY(index_files(&self->arena, state->files, state->file_count, &self->live, err));
    for (size_t i = 0; i < state->file_count; i++)
        if (!find_same(&wanted, state->files[i]))
            log_file(self, LCH_DELTA_REMOVE, *state->files[i]);
    for (size_t i = 0; i < count; i++)
        if (!find_same(&self->live, files[i]))
            LCH_TRY(bring_back(self, files[i], err));
    return LOCHAN_OK;
}

static bool edits_definition(const lch_change *change) {
    return change->schema || change->spec || change->set_properties.count ||
           change->unset_properties.count || change->constraint_edit_count;
}

static bool takes_rows_away(const lch_table *table, const lch_change *change) {
    bool clears = change->remove_all || change->operation == LCH_REPLACE_TABLE ||
                  change->operation == LCH_RESTORE;
    return change->operation != LCH_COMPACT && (change->removed_count || change->overlay_count ||
                                                (clears && lch_delta_state_of(table)->file_count));
}

static lochan_status check_allowed(const lch_table *table, const lch_change *change,
                                   lochan_error *err) {
    if (table->can.read_only)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s is read-only: %s", table->label,
                        table->can.read_only);
    if (table->can.append_only && takes_rows_away(table, change))
        return lch_fail(err, LOCHAN_INVALID,
                        "%s is append-only: set delta.appendOnly to false to change or remove rows",
                        table->label);
    if (change->branch || change->ref_edit_count)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a delta table has no tags or branches");
    if (change->sort_order && change->sort_order->count)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a delta table has no sort order: sort the rows as they are inserted, with "
                        "ORDER BY");
    if (change->map_names && lch_delta_state_of(table)->layout->mapping != LCH_DELTA_UNMAPPED)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s uses column mapping, so it cannot take files as they are: load their "
                        "rows instead",
                        table->label);
    return LOCHAN_OK;
}

static lochan_status write_lines(stager *self, const lch_field **numbered, lochan_error *err) {
    const lch_change *change = self->change;
    if (change->operation == LCH_RESTORE)
        return restore(self, err);
    if (edits_definition(change))
        LCH_TRY(lch_delta_redefine(&self->arena, self->table, change, &self->lines, numbered, err));
    LCH_TRY(remove_files(self, err));
    LCH_TRY(add_slices(self, LCH_DELTA_ADD, change->added, change->added_count, err));
    return add_slices(self, LCH_DELTA_CDC, change->feed, change->feed_count, err);
}

/* A setting that makes no sense is refused now, not by every later write. */
static lochan_status check_settings(lch_arena *arena, const lch_table *table, lochan_error *err) {
    lch_write_policy policy;
    const lch_parquet_layout *layout;
    LCH_TRY(lch_delta_write_policy(table, &policy, err));
    return lch_parquet_layout_new(arena, table->stored_schema, &policy.parquet, &layout, err);
}

lochan_status lch_delta_stage(lch_context *ctx, const lch_table *table, const lch_change *change,
                              lch_written *written, lch_table **out, lochan_error *err) {
    (void)written;
    LCH_TRY(check_allowed(table, change, err));
    stager self = {ctx, table, change, lch_wall_clock_ms()};
    const lch_field *numbered = NULL;
    lch_table *staged = NULL;
    lochan_status status;
    LCH_CHECK(write_lines(&self, &numbered, err));
    LCH_CHECK(lch_buffer_status(&self.lines, err));
    if (!self.lines.size && !change->settles_feed && change->operation != LCH_APPEND &&
        change->operation != LCH_RESTORE) {
        *out = lch_table_retain(table);
        goto done;
    }
    LCH_CHECK(lch_delta_apply(ctx, table, lch_buffer_span(&self.lines), numbered, &staged, err));
    staged->metadata_location = NULL; /* until it is published */
    LCH_CHECK(lch_delta_note_change(table, change, staged, err));
    if (change->set_properties.count)
        LCH_CHECK(check_settings(&self.arena, staged, err));
    *out = lch_table_retain(staged);
done:
    lch_table_release(staged);
    lch_buffer_free(&self.lines);
    lch_arena_free(&self.arena);
    return status;
}
