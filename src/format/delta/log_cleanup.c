#include "format/delta/log_cleanup.h"

#include "base/system.h"
#include "format/delta/log_read.h"
#include "format/delta/named_files.h"
#include "format/delta/paths.h"
#include "format/delta/properties.h"
#include "table/sharing.h"

#define DAY_MS INT64_C(86400000)

typedef struct {
    lch_context *ctx;
    lch_arena arena;
    const lch_table *table;
    lch_file_info *entries;
    size_t entry_count;
    lch_delta_listing listing;
    int64_t first_kept; /* the version of a checkpoint, or -1 */
} cleaner;

static int64_t midnight_before(int64_t age_ms) {
    return (lch_wall_clock_ms() - age_ms) / DAY_MS * DAY_MS;
}

/* The version that was the table at that time, or -1. */
static int64_t version_at(lch_delta_log_files commits, int64_t time_ms) {
    size_t count = 0;
    while (count < commits.count &&
           LCH_MAX(commits.items[count].modified_ms, commits.items[count].earliest_ms) <= time_ms)
        count++;
    return count ? commits.items[count - 1].version : -1;
}

/* A file of the log, its version's checksum, or Hadoop's hidden checksum of either. */
static bool is_expired(const cleaner *self, const lch_file_info *entry) {
    lch_delta_log_file file;
    if (lch_delta_log_recognise(entry, &file))
        return file.first_version < self->first_kept + (file.kind == LCH_DELTA_COMPACTION);
    const char *name = lch_path_name(entry->path);
    int64_t version;
    return !entry->is_folder && lch_ends_with(name, ".crc") &&
           lch_delta_log_version(name + (*name == '.'), &version) && version < self->first_kept;
}

static bool has_expired_files(const cleaner *self) {
    for (size_t i = 0; i < self->entry_count; i++)
        if (is_expired(self, &self->entries[i]))
            return true;
    return false;
}

/* Where another table lies in the same folder, VACUUM removes only what the log names. */
static lochan_status wait_for_vacuum(cleaner *self, lochan_error *err) {
    lch_sharing sharing;
    LCH_TRY(lch_sharing_of(self->ctx, self->table, &sharing, err));
    if (!sharing.has_neighbour)
        return LOCHAN_OK;
    int64_t limit = self->first_kept;
    LCH_TRY(lch_delta_first_unvacuumed(self->ctx, self->table, self->listing.commits, &limit, err));
    self->first_kept = lch_delta_checkpoint_before(&self->listing, limit);
    return LOCHAN_OK;
}

static lochan_status check_checkpoint(const cleaner *self, lch_arena *arena, lochan_error *err) {
    lch_delta_steps steps;
    int64_t version = self->first_kept;
    bool has_protocol = false, has_metadata = false;
    LCH_TRY(lch_delta_log_route(arena, &self->listing, version, version, false, &steps, err));
    LCH_TRY(lch_delta_log_read(self->ctx, arena, self->listing.folder, steps, err));
    for (size_t i = 0; i < steps.count; i++) {
        has_protocol |= steps.items[i].actions.protocol != NULL;
        has_metadata |= steps.items[i].actions.metadata != NULL;
    }
    return has_protocol && has_metadata
               ? LOCHAN_OK
               : lch_fail(err, LOCHAN_CORRUPT, "a checkpoint does not define its table");
}

/* The checkpoint will be the only record of what came before it, so it must be sound. */
static lochan_status pass_over_damage(cleaner *self, lochan_error *err) {
    while (self->first_kept > 0 && has_expired_files(self)) {
        lch_arena scratch = {0};
        lochan_status status = check_checkpoint(self, &scratch, err);
        lch_arena_free(&scratch);
        if (!lch_delta_is_fault_of_log(status))
            return status;
        self->first_kept = lch_delta_checkpoint_before(&self->listing, self->first_kept - 1);
    }
    return LOCHAN_OK;
}

/* Commits go one by one, oldest first: whoever finds a commit trusts that no later one is gone. */
static lochan_status remove_expired(cleaner *self, lochan_error *err) {
    const char **others = NULL;
    size_t other_count = 0;
    for (size_t i = 0; i < self->entry_count; i++) {
        const lch_file_info *entry = &self->entries[i];
        lch_delta_log_file file;
        if (!is_expired(self, entry))
            continue;
        LCH_TRY(lch_context_check(self->ctx, err));
        if (lch_delta_log_recognise(entry, &file) && file.kind == LCH_DELTA_COMMIT)
            LCH_TRY(lch_storage_remove(self->ctx, entry->path, err));
        else
            LCH_PUSH(&self->arena, others, other_count, entry->path);
    }
    return lch_storage_remove_all(self->ctx, others, other_count, err);
}

/* The names of the sidecars of every checkpoint that is left, even a second one of a version. */
static lochan_status find_used_sidecars(cleaner *self, lch_map *out, lochan_error *err) {
    lch_delta_steps steps = {0};
    for (size_t i = 0; i < self->entry_count; i++) {
        lch_delta_step step = {.skim = true};
        if (lch_delta_log_recognise(&self->entries[i], &step.file) && step.file.parts == 1 &&
            step.file.kind == LCH_DELTA_CHECKPOINT && step.file.version >= self->first_kept)
            LCH_PUSH(&self->arena, steps.items, steps.count, step);
    }
    LCH_TRY(lch_delta_log_read(self->ctx, &self->arena, NULL, steps, err));
    for (size_t i = 0; i < steps.count; i++) {
        const lch_delta_actions *actions = &steps.items[i].actions;
        for (size_t k = 0; k < actions->sidecar_count; k++) {
            const char *path = lch_delta_uri_decode(&self->arena, actions->sidecars[k]);
            LCH_NEED(path &&
                     lch_map_put(out, &self->arena, lch_span_of(lch_path_name(path)), path));
        }
    }
    return LOCHAN_OK;
}

/* A young sidecar may belong to a checkpoint that is still being written. */
static lochan_status remove_unused_sidecars(cleaner *self, lochan_error *err) {
    const char *folder = lch_path_join(&self->arena, self->listing.folder, LCH_DELTA_SIDECARS);
    const char **unused = NULL;
    lch_file_info *files;
    size_t count, unused_count = 0;
    lch_map used = {0};
    LCH_NEED(folder);
    LCH_TRY(lch_storage_list(self->ctx, &self->arena, folder, false, &files, &count, err));
    if (count)
        LCH_TRY(find_used_sidecars(self, &used, err));
    int64_t young_ms = midnight_before(DAY_MS);
    for (size_t i = 0; i < count; i++)
        if (!files[i].is_folder && files[i].modified_ms < young_ms &&
            !lch_map_get(&used, lch_span_of(lch_path_name(files[i].path))))
            LCH_PUSH(&self->arena, unused, unused_count, files[i].path);
    return lch_storage_remove_all(self->ctx, unused, unused_count, err);
}

static lochan_status clean(cleaner *self, int64_t cutoff_ms, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(self->table);
    LCH_TRY(lch_storage_list(self->ctx, &self->arena, state->log, false, &self->entries,
                             &self->entry_count, err));
    LCH_TRY(lch_delta_log_arrange(&self->arena, state->log, self->entries, self->entry_count,
                                  &self->listing, err));
    int64_t oldest = LCH_MIN(version_at(self->listing.commits, cutoff_ms), state->version);
    self->first_kept = lch_delta_checkpoint_before(&self->listing, oldest);
    if (!has_expired_files(self))
        return LOCHAN_OK;
    LCH_TRY(wait_for_vacuum(self, err));
    LCH_TRY(pass_over_damage(self, err));
    LCH_TRY(remove_expired(self, err));
    return remove_unused_sidecars(self, err);
}

lochan_status lch_delta_log_clean(lch_context *ctx, lch_table *table, lochan_error *err) {
    lch_delta_state *state = table->native;
    int64_t retention_ms;
    LCH_TRY(lch_delta_log_retention(&table->properties, &retention_ms, err));
    int64_t cutoff_ms = midnight_before(retention_ms);
    /* The cutoff moves once a day, so a writer that stays need not list the log more often. */
    if (retention_ms < 0 || cutoff_ms == state->cleaned_up_to_ms)
        return LOCHAN_OK;
    cleaner self = {ctx, .table = table};
    lochan_status status = clean(&self, cutoff_ms, err);
    lch_arena_free(&self.arena);
    if (status == LOCHAN_OK)
        state->cleaned_up_to_ms = cutoff_ms;
    return status;
}
