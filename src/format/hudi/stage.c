/* Adds a change to those before it. All the changes of a transaction make one instant. */
#include "format/hudi/model.h"
#include "format/hudi/schema_write.h"
#include "format/hudi/settings.h"
#include "format/hudi/staging.h"
#include "format/hudi/timeline.h"
#include "format/hudi/write.h"

#include <stdlib.h>

/* What is known of a group that the transaction touches. */
typedef struct {
    const lch_slice *committed; /* NULL if the transaction made it */
    bool is_removed;            /* by this change, so its files staged so far are superseded */
    bool goes_on;               /* this change gives it a new base file */
} group_state;

typedef struct {
    lch_context *ctx;
    const lch_table *table;
    const lch_change *change;
    lch_arena *arena; /* the new table's, which keeps `table` alive */
    const lch_hudi_staging *before;
    lch_hudi_staging *staging;
    lch_map groups;
} stager;

/* All that a commit says of a slice is in its paths. */
static lochan_status keep_slice(lch_arena *arena, const lch_slice *slice, const lch_slice **out,
                                lochan_error *err) {
    lch_slice *copy;
    lch_overlay *overlays;
    LCH_NEW(arena, copy, 1);
    LCH_NEW(arena, copy->overlays, slice->overlay_count);
    LCH_NEW(arena, overlays, slice->overlay_count);
    LCH_NEED(copy->path = lch_arena_string(arena, slice->path));
    for (; copy->overlay_count < slice->overlay_count; overlays++) {
        LCH_NEED(overlays->path =
                     lch_arena_string(arena, slice->overlays[copy->overlay_count]->path));
        copy->overlays[copy->overlay_count++] = overlays;
    }
    *out = copy;
    return LOCHAN_OK;
}

static lochan_status find_group(stager *self, const char *name, group_state **out, bool *is_fresh,
                                lochan_error *err) {
    LCH_NEED(name);
    *out = lch_map_get(&self->groups, lch_span_of(name));
    if (!(*is_fresh = !*out))
        return LOCHAN_OK;
    LCH_NEW(self->arena, *out, 1);
    return LCH_GOT(lch_map_put(&self->groups, self->arena, lch_span_of(name), *out));
}

static const char *group_of(const stager *self, const char *path) {
    lch_hudi_file file = lch_hudi_file_at(self->table, path);
    return lch_hudi_group_of(self->arena, &file);
}

static lochan_status touch(stager *self, const lch_slice *slice, group_state **out,
                           lochan_error *err) {
    bool is_fresh;
    LCH_TRY(find_group(self, group_of(self, slice->path), out, &is_fresh, err));
    return is_fresh ? keep_slice(self->arena, slice, &(*out)->committed, err) : LOCHAN_OK;
}

static lochan_status add_file(stager *self, const char *path, int64_t bytes,
                              lch_hudi_addition addition, lochan_error *err) {
    lch_hudi_staging *staging = self->staging;
    LCH_NEED(path = lch_arena_string(self->arena, path));
    addition.file = lch_hudi_file_at(self->table, path);
    addition.file.bytes = bytes;
    LCH_NEED(addition.group = lch_hudi_group_of(self->arena, &addition.file));
    LCH_PUSH(self->arena, staging->additions, staging->addition_count, addition);
    return LOCHAN_OK;
}

static lochan_status add_files(stager *self, lochan_error *err) {
    const lch_change *change = self->change;
    group_state *group;
    bool is_fresh;
    for (size_t i = 0; i < change->added_count; i++) {
        const lch_slice *slice = change->added[i];
        if (!slice->group)
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "the Hudi table %s cannot take in files as they are, since its rows "
                            "need Hudi's own columns: insert the rows instead",
                            self->table->label);
        LCH_TRY(find_group(self, group_of(self, slice->path), &group, &is_fresh, err));
        group->goes_on = true;
        LCH_TRY(add_file(
            self, slice->path, slice->bytes,
            (lch_hudi_addition){.rows = slice->rows, slice->group->rows, group->committed}, err));
    }
    for (size_t i = 0; i < change->overlay_count; i++) {
        const lch_overlay *log = change->overlays[i].overlay;
        const lch_row_counts *counts = log->native;
        LCH_TRY(touch(self, change->overlays[i].slice, &group, err));
        LCH_TRY(add_file(self, log->path, log->bytes,
                         (lch_hudi_addition){.rows = counts->updated, *counts, group->committed},
                         err));
    }
    return LOCHAN_OK;
}

/* Keeps what earlier changes staged, but for the files of the groups that this one removes. */
static lochan_status carry_over(stager *self, lch_slice *const *removed, size_t count,
                                lochan_error *err) {
    const lch_hudi_staging *before = self->before;
    lch_hudi_staging *staging = self->staging;
    group_state *group;
    bool is_fresh;
    for (size_t i = 0; i < before->addition_count; i++) {
        LCH_TRY(find_group(self, before->additions[i].group, &group, &is_fresh, err));
        group->committed = before->additions[i].previous;
    }
    for (size_t i = 0; i < count; i++) {
        LCH_TRY(touch(self, removed[i], &group, err));
        group->is_removed = true;
    }
    for (size_t i = 0; i < before->addition_count; i++) {
        LCH_TRY(find_group(self, before->additions[i].group, &group, &is_fresh, err));
        if (!group->is_removed)
            LCH_PUSH(self->arena, staging->additions, staging->addition_count,
                     before->additions[i]);
    }
    for (size_t i = 0; i < before->ended_count; i++)
        LCH_PUSH(self->arena, staging->ended, staging->ended_count, before->ended[i]);
    return LOCHAN_OK;
}

static int compare_groups(const char *left, const char *right) {
    int order = lch_span_compare(lch_hudi_partition_of(left), lch_hudi_partition_of(right));
    return order ? order : strcmp(left, right);
}

static int compare_ended(const void *a, const void *b) {
    return compare_groups(*(const char *const *)a, *(const char *const *)b);
}

static int compare_additions(const void *a, const void *b) {
    const lch_hudi_addition *left = a, *right = b;
    int order = compare_groups(left->group, right->group);
    return order ? order
                 : (left->file.log_version > right->file.log_version) -
                       (left->file.log_version < right->file.log_version);
}

static lochan_status stage_files(stager *self, lochan_error *err) {
    lch_hudi_staging *staging = self->staging;
    lch_plan listed = {.slices = self->change->removed, .count = self->change->removed_count};
    lch_plan *removed = &listed;
    if (self->change->remove_all)
        LCH_TRY(lch_table_plan(self->ctx, self->arena, self->table,
                               &(lch_plan_request){self->table->current}, &removed, err));
    LCH_TRY(carry_over(self, removed->slices, removed->count, err));
    LCH_TRY(add_files(self, err));
    for (size_t i = 0; i < removed->count; i++) {
        const char *name;
        LCH_NEED(name = group_of(self, removed->slices[i]->path));
        const group_state *group = lch_map_get(&self->groups, lch_span_of(name));
        if (group->committed && !group->goes_on)
            LCH_PUSH(self->arena, staging->ended, staging->ended_count, name);
    }
    if (staging->ended_count)
        qsort((void *)staging->ended, staging->ended_count, sizeof *staging->ended, compare_ended);
    if (staging->addition_count)
        qsort(staging->additions, staging->addition_count, sizeof *staging->additions,
              compare_additions);
    return LOCHAN_OK;
}

static const char *operation_of(const stager *self) {
    const lch_change *change = self->change;
    if (!lch_changes_files(change))
        return "ALTER_SCHEMA";
    if (change->remove_all)
        return "INSERT_OVERWRITE_TABLE";
    switch (change->operation) {
    case LCH_COMPACT:
        return self->staging->ended_count ? "CLUSTER" : "COMPACT";
    case LCH_DELETE:
        return "DELETE";
    case LCH_OVERWRITE:
    case LCH_RESTORE:
        return "INSERT_OVERWRITE";
    default:
        return change->operation == LCH_APPEND && !self->table->keying->key_count ? "INSERT"
                                                                                  : "UPSERT";
    }
}

/* Of several operations, a change of columns yields to any other, and a mixture is an upsert. */
static void name_operation(stager *self) {
    const char *earlier = self->before->operation, *now = operation_of(self);
    if (!earlier || strcmp(earlier, now) == 0 || strcmp(earlier, "ALTER_SCHEMA") == 0)
        self->staging->operation = now;
    else
        self->staging->operation = lch_changes_files(self->change) ? "UPSERT" : earlier;
}

/* The instant, as if it had completed just now. */
static lochan_status add_instant(stager *self, lch_table *staged, lochan_error *err) {
    const lch_hudi_staging *staging = self->staging;
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(self->table)->timeline;
    lch_hudi_time newest = self->table->current ? self->table->current->sequence : 0;
    lch_hudi_instant instant = {staging->begun,
                                LCH_MAX(staging->begun, newest) + 1,
                                lch_hudi_usual_action(staged),
                                .path = staged->label,
                                .staged = true,
                                .operation = staging->operation,
                                .schema_json = staging->schema_json,
                                .lists_files = true,
                                .replaced = staging->ended,
                                .replaced_count = staging->ended_count,
                                .notes = staging->notes};
    for (size_t i = 0; i < staging->addition_count; i++) {
        const lch_hudi_addition *next = &staging->additions[i];
        LCH_PUSH(self->arena, instant.written, instant.written_count,
                 (lch_hudi_written){next->file.path, next->file.bytes,
                                    next->rows || next->counts.deleted});
        instant.inserts += next->counts.inserted;
        instant.updates += next->counts.updated;
        instant.deletes += next->counts.deleted;
    }
    return lch_hudi_copy_timeline(staged, timeline, staging->begun ? &instant : NULL, err);
}

/* Spark takes the schema of the commit that began last. */
static lochan_status need_last_word(const stager *self, lochan_error *err) {
    for (size_t i = 0; self->staging->sets_schema && i < self->table->version_count; i++)
        if (self->table->versions[i].id > self->staging->begun)
            return lch_fail(err, LOCHAN_CONFLICT,
                            "conflict on %s: another writer committed while this one changed its "
                            "columns. Nothing was committed: refresh the table and try again",
                            self->table->label);
    return LOCHAN_OK;
}

static lochan_status stage_instant(stager *self, lch_written *written, lochan_error *err) {
    const lch_change *change = self->change;
    lch_hudi_staging *staging = self->staging;
    staging->schema_json = lch_hudi_state_of(self->table)->schema_json;
    if (change->schema)
        LCH_TRY(lch_hudi_write_schema(self->arena, lch_hudi_property(self->table, LCH_HUDI_NAME),
                                      change->schema, false, &staging->schema_json, err));
    staging->sets_schema = self->before->sets_schema || change->schema;
    LCH_TRY(lch_options_set_all(&staging->notes, self->arena, &self->before->notes, err));
    bool follows_files = self->before->addition_count || self->before->ended_count;
    LCH_TRY(lch_join_notes(self->arena, &staging->notes, follows_files, change, err));
    if (lch_options_get(&staging->notes, "schema", NULL) ||
        lch_options_get(&staging->notes, "latest_schema", NULL))
        return lch_fail(err, LOCHAN_INVALID,
                        "Hudi keeps the notes 'schema' and 'latest_schema' of a commit for itself");
    LCH_TRY(stage_files(self, err));
    name_operation(self);
    if (!self->before->begun && !change->schema && !lch_changes_files(change) &&
        !change->summary.count)
        return LOCHAN_OK;
    LCH_TRY(lch_hudi_begin(self->ctx, self->table, change->operation, written, err));
    staging->begun = ((const lch_hudi_write *)written->native)->begun;
    return need_last_word(self, err);
}

static lochan_status fill_staged(stager *self, lch_written *written, lch_table *staged,
                                 lochan_error *err) {
    const lch_change *change = self->change;
    const lch_hudi_staging none = {self->table}, *before = lch_hudi_state_of(self->table)->staging;
    bool sets_properties = change->set_properties.count || change->unset_properties.count;
    self->before = before ? before : &none;
    self->arena = &staged->arena;
    LCH_TRY(lch_table_defer(self->arena, lch_table_retain(self->table), err));
    LCH_NEW(self->arena, self->staging, 1);
    self->staging->base = self->before->base;
    self->staging->sets_properties = self->before->sets_properties || sets_properties;
    ((lch_hudi_state *)staged->native)->staging = self->staging;
    LCH_TRY(stage_instant(self, written, err));
    LCH_TRY(add_instant(self, staged, err));
    staged->last_field_id = self->table->last_field_id;
    LCH_TRY(
        lch_hudi_finish_table(staged, change->schema ? change->schema : self->table->schema, err));
    return sets_properties || change->schema || change->spec || change->sort_order
               ? lch_hudi_check_definition(staged, change, err)
               : LOCHAN_OK;
}

static lochan_status edit_properties(lch_arena *arena, const lch_table *table,
                                     const lch_change *change, lch_options *out,
                                     lochan_error *err) {
    LCH_TRY(lch_options_set_all(out, arena, &table->properties, err));
    for (size_t i = 0; i < change->unset_properties.count; i++)
        lch_options_remove(out, change->unset_properties.items[i].key);
    LCH_TRY(lch_hudi_take_options(arena, &change->set_properties, out, err));
    return lch_hudi_check_fixed(table, out, err);
}

lochan_status lch_hudi_stage(lch_context *ctx, const lch_table *table, const lch_change *change,
                             lch_written *written, lch_table **out, lochan_error *err) {
    if (change->branch || change->ref_edit_count)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a Hudi table has no tags or branches");
    if (change->schema)
        LCH_TRY(lch_hudi_check_evolution(table, change, err));
    lch_arena arena = {0};
    lch_options properties = {0};
    lch_table *staged = NULL;
    lochan_status status;
    LCH_CHECK(edit_properties(&arena, table, change, &properties, err));
    LCH_CHECK(lch_hudi_new_table(&table->address, table->location, &properties, &staged, err));
    LCH_CHECK(fill_staged(&(stager){ctx, table, change}, written, staged, err));
    *out = lch_table_retain(staged);
done:
    lch_table_release(staged);
    lch_arena_free(&arena);
    return status;
}
