#include "format/hudi/clean.h"

#include "format/hudi/archive.h"
#include "format/hudi/metadata.h"
#include "format/hudi/model.h"
#include "format/hudi/records.h"
#include "format/hudi/recovery.h"
#include "format/hudi/removal.h"
#include "format/hudi/timeline.h"
#include "format/hudi/writable.h"
#include "table/sharing.h"

#include <inttypes.h>
#include <stdlib.h>

#define POLICY "KEEP_LATEST_COMMITS"

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    lch_hudi_stored stored;
    const lch_version *oldest; /* that is retained */
    lch_hudi_removal removal;
    bool is_shared; /* some files stay for a converted table */
    lch_hudi_time begun, retained;
} cleaner;

static const lch_hudi_instant *instant_of(const lch_version *version) {
    return version->native;
}

/* The first version that readers within the retention, running writers and savepoints may need. */
static size_t first_needed(const lch_table *table, int64_t since_ms, int64_t min_versions) {
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(table)->timeline;
    lch_hudi_time limit = INT64_MAX;
    for (size_t i = 0; i < timeline->count; i++) {
        const lch_hudi_instant *instant = &timeline->instants[i];
        if (!instant->path || instant->saved)
            limit = LCH_MIN(limit, instant->completed);
    }
    size_t first = 0;
    for (size_t next = 1; next + (size_t)min_versions <= table->version_count; first = next++)
        if (table->versions[next].sequence > limit ||
            lch_hudi_time_ms(table, table->versions[next].sequence) > since_ms)
            break;
    return first;
}

/* The timeline is cut by the times of beginning, so no commit may overlap the cut. And the first
 * that stays must have the schema. */
static lochan_status choose_oldest(cleaner *self, int64_t since_ms, lochan_error *err) {
    const lch_table *table = self->table;
    const lch_version *versions = table->versions;
    lch_write_policy policy;
    LCH_TRY(lch_hudi_write_policy(table, &policy, err));
    size_t needed = first_needed(table, since_ms, policy.min_versions);
    lch_hudi_time earliest = INT64_MAX;
    size_t at = table->version_count - 1;
    for (; at > 0; at--) {
        earliest = LCH_MIN(earliest, versions[at].id);
        const char *schema = instant_of(&versions[at])->schema_json;
        if (at <= needed && versions[at].id == earliest && versions[at - 1].sequence < earliest &&
            lch_hudi_has_columns(schema) &&
            (!versions[at].keeps_rows || schema == instant_of(&versions[at - 1])->schema_json))
            break;
    }
    self->oldest = &versions[at];
    return LOCHAN_OK;
}

static lochan_status note_live(cleaner *self, lch_map *live, lochan_error *err) {
    const lch_table *table = self->table;
    lch_plan *plan;
    LCH_TRY(lch_table_plan(self->ctx, self->arena, table,
                           &(lch_plan_request){self->oldest, self->oldest->schema}, &plan, err));
    for (size_t i = 0; i < plan->count; i++) {
        const lch_slice *slice = plan->slices[i];
        for (size_t k = 0; k <= slice->overlay_count; k++) {
            const char *path = k ? slice->overlays[k - 1]->path : slice->path;
            LCH_NEED(lch_map_put(live, self->arena, lch_span_of(lch_hudi_file_at(table, path).path),
                                 slice));
        }
    }
    return LOCHAN_OK;
}

/* A file that is on no instant was left by a writer that went on after it was rolled back. The
 * folders were listed before the timeline, so the instant of a running writer is known. */
static bool is_doomed(const cleaner *self, const lch_map *live, const lch_hudi_file *file) {
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(self->table)->timeline;
    if (file->time >= timeline->start && !lch_hudi_instant_at(timeline, file->time))
        return file->time < self->table->current->sequence;
    return lch_hudi_is_visible(timeline, file->time, self->oldest->sequence) &&
           !lch_map_get(live, lch_span_of(file->path));
}

static lochan_status choose_files(cleaner *self, lochan_error *err) {
    lch_hudi_removal all = {0};
    lch_map live = {0};
    LCH_TRY(note_live(self, &live, err));
    for (size_t i = 0; i < self->stored.count; i++)
        if (is_doomed(self, &live, &self->stored.files[i]))
            LCH_TRY(
                lch_hudi_removal_add(self->arena, self->table, &all, &self->stored.files[i], err));
    size_t count = all.count;
    const char **paths;
    LCH_NEW(self->arena, paths, count);
    for (size_t i = 0; i < count; i++)
        paths[i] = all.paths[i];
    LCH_TRY(lch_sharing_spare(self->ctx, self->table, paths, &count, err));
    self->is_shared = count < all.count;
    for (size_t i = 0; i < all.count && self->removal.count < count; i++)
        if (all.paths[i] == paths[self->removal.count])
            LCH_TRY(
                lch_hudi_removal_add(self->arena, self->table, &self->removal, all.files[i], err));
    return LOCHAN_OK;
}

/* An earlier clean may have gone further, and then its oldest version is this one's too. */
static lochan_status follow_last_clean(cleaner *self, lochan_error *err) {
    const char *last = lch_hudi_state_of(self->table)->timeline.last_clean;
    if (last)
        LCH_TRY(lch_hudi_read_clean(self->ctx, self->arena, last, &self->retained, err));
    while (self->oldest->id < self->retained && self->oldest != self->table->current &&
           !instant_of(self->oldest)->saved)
        self->oldest++;
    self->retained = LCH_MAX(self->retained, self->oldest->id);
    return LOCHAN_OK;
}

static void put_common(lch_buffer *json, const cleaner *self) {
    lch_buffer_printf(json, "{\"version\":2,\"lastCompletedCommitTimestamp\":\"%" PRId64 "\"",
                      self->table->current->id);
}

typedef lochan_status step(cleaner *self, lch_hudi_turn *turn, lochan_error *err);

static lochan_status in_turn(cleaner *self, step *run, lochan_error *err) {
    lch_hudi_turn turn;
    lochan_status status = lch_hudi_turn_take(self->ctx, self->table, &turn, err);
    if (status == LOCHAN_OK)
        status = run(self, &turn, err);
    lch_hudi_turn_end(&turn);
    return status;
}

static lochan_status recover(cleaner *self, lch_hudi_turn *turn, lochan_error *err) {
    (void)self;
    return lch_hudi_recover(turn, err);
}

static lochan_status announce(cleaner *self, lch_hudi_turn *turn, lochan_error *err) {
    lch_buffer json = {0};
    lch_span plan;
    lch_hudi_time retained = 0;
    const char *last = lch_hudi_last_clean(&turn->listing);
    if (last)
        LCH_TRY(lch_hudi_read_clean(self->ctx, &turn->arena, last, &retained, err));
    self->retained = LCH_MAX(self->retained, retained);
    LCH_TRY(lch_hudi_drop_metadata_table(turn, err));
    put_common(&json, self);
    lch_buffer_printf(&json,
                      ",\"policy\":\"" POLICY "\",\"extraMetadata\":{\"writer\":\"lochan\"},"
                      "\"earliestInstantToRetain\":{\"timestamp\":\"%" PRId64
                      "\",\"action\":\"%s\","
                      "\"state\":\"COMPLETED\"},\"filePathsToBeDeletedPerPartition\":",
                      self->retained, instant_of(self->oldest)->action);
    lch_hudi_put_doomed(&json, &self->removal);
    lch_buffer_byte(&json, '}');
    LCH_TRY(lch_hudi_encode(&turn->arena, LCH_HUDI_CLEAN_PLAN, &json, &plan, err));
    self->begun = lch_hudi_next_time(turn);
    return lch_hudi_put_pending(turn, self->begun, "clean", plan, err);
}

/* This clean has done the work of Lochan's earlier ones that did not finish. */
static lochan_status forget_unfinished(cleaner *self, lch_hudi_turn *turn, lochan_error *err) {
    for (size_t i = 0; i < turn->listing.count; i++) {
        const lch_hudi_entry *entry = &turn->listing.entries[i];
        json_object *plan;
        if (entry->begun >= self->begun || !entry->pending || entry->phase != LCH_HUDI_REQUESTED ||
            !lch_hudi_action_is(entry, "clean"))
            continue;
        LCH_TRY(lch_hudi_read_document(self->ctx, &turn->arena, entry->path, &plan, err));
        if (lch_json_is(lch_json_get(lch_json_get(plan, "extraMetadata"), "writer"), "lochan"))
            LCH_TRY(lch_hudi_remove_pending(self->ctx, self->table, entry->begun, "clean", err));
    }
    return LOCHAN_OK;
}

static lochan_status complete(cleaner *self, lch_hudi_turn *turn, lochan_error *err) {
    const lch_hudi_entry *requested = lch_hudi_find_entry(turn, self->begun, LCH_HUDI_REQUESTED);
    if (!requested || !requested->pending) /* another writer has finished it */
        return LOCHAN_OK;
    lch_buffer json = {0};
    lch_span record;
    put_common(&json, self);
    lch_buffer_printf(&json,
                      ",\"startCleanTime\":\"%" PRId64 "\",\"earliestCommitToRetain\":\"%" PRId64
                      "\",\"totalFilesDeleted\":%zu,\"partitionMetadata\":",
                      self->begun, self->retained, self->removal.count);
    lch_hudi_put_removed(&json, &self->removal, POLICY);
    lch_buffer_byte(&json, '}');
    LCH_TRY(lch_hudi_encode(&turn->arena, LCH_HUDI_CLEAN_RECORD, &json, &record, err));
    LCH_TRY(lch_hudi_drop_metadata_table(turn, err));
    lch_hudi_entry entry = {self->begun, lch_hudi_next_time(turn), "clean", LCH_HUDI_COMPLETED};
    LCH_TRY(lch_hudi_put_entry(turn, entry, record, err));
    return forget_unfinished(self, turn, err);
}

/* The removals must outlast a power loss before the commits that replaced the files are archived.
 */
static lochan_status remove_files(cleaner *self, lochan_error *err) {
    const lch_hudi_removal *removal = &self->removal;
    const char **folders = NULL, *folder;
    size_t count = 0;
    LCH_TRY(in_turn(self, announce, err));
    LCH_TRY(lch_hudi_remove(self->ctx, removal->paths, removal->count, err));
    for (size_t i = 0; i < removal->count; i++) {
        if (i && lch_span_equal(removal->files[i]->partition, removal->files[i - 1]->partition))
            continue;
        LCH_NEED(folder = lch_path_parent(self->arena, removal->paths[i]));
        LCH_PUSH(self->arena, folders, count, folder);
    }
    LCH_TRY(lch_storage_sync(self->ctx, self->table->location, folders, count, err));
    return in_turn(self, complete, err);
}

static lochan_status reload(cleaner *self, lochan_error *err) {
    lch_table *newest;
    LCH_TRY(lch_hudi_load(self->ctx, &self->table->address, self->table, &newest, err));
    LCH_TRY(lch_table_defer(self->arena, newest, err));
    if (strcmp(newest->identity, self->table->identity) != 0 ||
        strcmp(newest->location, self->table->location) != 0)
        return lch_fail(err, LOCHAN_CONFLICT, "%s was dropped and made again", newest->label);
    self->table = newest;
    return LOCHAN_OK;
}

/* Only under the lock is a listing sure to show every running write. */
static lochan_status reload_exactly(cleaner *self, lch_hudi_turn *turn, lochan_error *err) {
    (void)turn;
    return reload(self, err);
}

static int compare_paths(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static lochan_status report(const cleaner *self, lch_cleaning *out, lochan_error *err) {
    LCH_NEW(self->arena, out->paths, self->removal.count);
    for (; out->path_count < self->removal.count; out->path_count++) {
        out->paths[out->path_count] = self->removal.paths[out->path_count];
        out->bytes += self->removal.files[out->path_count]->bytes;
    }
    qsort((void *)out->paths, out->path_count, sizeof *out->paths, compare_paths);
    return LOCHAN_OK;
}

/* 0 if nothing can be archived. While the files of a replaced group stay, so must its commit. */
static lch_hudi_time archive_boundary(const cleaner *self, const lch_version *cut) {
    for (const lch_version *next = self->table->versions; self->is_shared && next < cut; next++)
        if (instant_of(next)->replaced_count)
            return 0;
    return cut == self->table->versions ? 0 : cut->id;
}

static bool has_pending_clean(const lch_table *table) {
    const char *last = lch_hudi_state_of(table)->timeline.last_clean;
    return last && !lch_ends_with(last, ".clean");
}

lochan_status lch_hudi_clean(lch_context *ctx, lch_arena *arena, const lch_table *table,
                             lch_cleaning *cleaning, lochan_error *err) {
    cleaner self = {ctx, arena, table};
    if (!cleaning->dry_run)
        LCH_TRY(in_turn(&self, recover, err));
    LCH_TRY(lch_hudi_walk(ctx, arena, table, &self.stored, err));
    LCH_TRY(cleaning->dry_run ? reload(&self, err) : in_turn(&self, reload_exactly, err));
    cleaning->table = self.table;
    if (!self.table->current)
        return LOCHAN_OK;
    LCH_TRY(choose_oldest(&self, cleaning->since_ms, err));
    const lch_version *cut = self.oldest;
    LCH_TRY(follow_last_clean(&self, err));
    LCH_TRY(choose_files(&self, err));
    LCH_TRY(report(&self, cleaning, err));
    lch_hudi_time boundary = archive_boundary(&self, cut);
    cleaning->versions_expired = boundary ? cut - self.table->versions : 0;
    if (cleaning->dry_run)
        return LOCHAN_OK;
    if (self.removal.count || has_pending_clean(self.table))
        LCH_TRY(remove_files(&self, err));
    if (boundary)
        LCH_TRY(lch_hudi_archive(ctx, self.table, boundary, err));
    LCH_TRY(reload(&self, err));
    cleaning->table = self.table;
    return LOCHAN_OK;
}
