/* Commits what was staged, in one turn. */
#include "catalog/catalog.h"
#include "format/hudi/commit_write.h"
#include "format/hudi/model.h"
#include "format/hudi/recovery.h"
#include "format/hudi/rivals.h"
#include "format/hudi/timeline.h"
#include "format/hudi/write.h"
#include "storage/storage.h"

typedef struct {
    lch_context *ctx;
    const lch_table *staged;
    const lch_hudi_staging *staging;
    lch_hudi_write *write; /* NULL if nothing is added to the timeline */
    lch_arena arena;
    lch_hudi_commit commit;
    lch_hudi_turn turn;
    lch_hudi_entry completed;
    const char *completed_path;
    lch_table *committed;
} publisher;

/* Files of a table that was dropped without PURGE are still there, but no longer the table. */
static lochan_status check_entry(publisher *self, lochan_error *err) {
    const lch_address *address = &self->staged->address;
    lch_catalog_entry entry;
    const char *folder = "";
    LCH_TRY(lch_catalog_lookup(self->ctx, &self->arena, address->catalog, address->namespace,
                               address->name, &entry, err));
    if (entry.folder)
        LCH_NEED(folder = lch_path_normal(&self->arena, entry.folder));
    return strcmp(folder, self->staged->location) == 0
               ? LOCHAN_OK
               : lch_fail(err, LOCHAN_CONFLICT, "another writer made %s anew", self->staged->label);
}

static lochan_status sync_files(publisher *self, lch_written *written, lochan_error *err) {
    const char *root = self->staging->base ? self->staged->location : NULL;
    const char *timeline = lch_hudi_state_of(self->staged)->timeline.folder;
    LCH_TRY(lch_written_sync(self->ctx, written, root, err));
    if (self->write)
        LCH_TRY(lch_storage_sync(self->ctx, root, self->write->partition_markers,
                                 self->write->marker_count, err));
    if (root)
        return LOCHAN_OK;
    LCH_TRY(lch_storage_make_folder(self->ctx, timeline, err));
    return lch_storage_sync(self->ctx, NULL, &timeline, 1, err);
}

/* Readers go by the names in the folders, so files that a later change superseded must go first. */
static lochan_status remove_superseded(publisher *self, lochan_error *err) {
    lch_map kept = {0};
    const char **paths = NULL;
    size_t count = 0;
    for (size_t i = 0; i < self->staging->addition_count; i++)
        LCH_NEED(lch_map_put(&kept, &self->arena,
                             lch_span_of(self->staging->additions[i].file.path), self));
    for (size_t i = 0; i < self->write->placed_count; i++) {
        const char *path = self->write->placed[i];
        if (!lch_map_get(&kept, lch_span_of(lch_hudi_file_at(self->staged, path).path)))
            LCH_PUSH(&self->arena, paths, count, path);
    }
    LCH_TRY(lch_hudi_remove(self->ctx, paths, count, err));
    for (size_t i = 0; i < count; i++)
        LCH_NEED(paths[i] = lch_path_parent(&self->arena, paths[i]));
    return lch_storage_sync(self->ctx, self->staged->location, paths, count, err);
}

/* The instant was announced before its action was known. No pending file of another action may
 * stay beside the completed one, or Spark would roll that back. */
static lochan_status settle_action(publisher *self, lochan_error *err) {
    lch_hudi_write *write = self->write;
    const char *action = self->commit.pending_action, *announced = write->actions[0];
    if (!lch_hudi_find_entry(&self->turn, write->begun, LCH_HUDI_INFLIGHT) ||
        !lch_hudi_find_entry(&self->turn, write->begun, LCH_HUDI_REQUESTED))
        return lch_hudi_rolled_back(write, err);
    if (strcmp(action, announced) == 0)
        return LOCHAN_OK;
    if (write->actions[1])
        LCH_TRY(
            lch_hudi_remove_pending(self->ctx, self->staged, write->begun, write->actions[1], err));
    write->actions[1] = action;
    LCH_TRY(lch_hudi_put_pending(&self->turn, write->begun, action, self->commit.plan, err));
    LCH_TRY(lch_hudi_remove_pending(self->ctx, self->staged, write->begun, announced, err));
    write->actions[0] = action;
    write->actions[1] = NULL;
    return LOCHAN_OK;
}

static lochan_status build_committed(publisher *self, lochan_error *err) {
    const lch_table *staged = self->staged;
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(staged)->timeline;
    lch_hudi_instant instant = {0};
    if (self->write) {
        self->completed = (lch_hudi_entry){self->write->begun, lch_hudi_next_time(&self->turn),
                                           self->commit.action, LCH_HUDI_COMPLETED};
        LCH_NEED(self->completed_path =
                     lch_hudi_entry_path(&self->arena, timeline->folder, &self->completed));
        instant = *lch_hudi_instant_at(timeline, self->write->begun);
        instant.completed = self->completed.completed;
        instant.action = self->commit.action;
        instant.path = self->completed_path;
        instant.staged = false;
    }
    LCH_TRY(lch_hudi_new_table(&staged->address, staged->location, &staged->properties,
                               &self->committed, err));
    lch_table *table = self->committed;
    lch_hudi_forget_metadata_table(&table->properties);
    LCH_NEED(table->metadata_location =
                 lch_path_join(&table->arena, table->location, LCH_HUDI_PROPERTIES));
    LCH_TRY(lch_hudi_copy_timeline(table, timeline, self->write ? &instant : NULL, err));
    return lch_hudi_finish_table(table, staged->schema, err);
}

static lochan_status as_failure(lochan_status status, lochan_error *err) {
    return status == LOCHAN_COMMIT_UNKNOWN
               ? lch_fail(err, LOCHAN_IO, "cannot be sure that the table's files are stored")
               : status;
}

/* A table exists once it has properties, and where a catalog lists it, once it has that entry. */
static lochan_status create_table(publisher *self, lochan_error *err) {
    const lch_address *address = &self->staged->address;
    const lch_table *table = self->committed;
    lch_catalog_entry entry = {.format = table->format->name, .folder = table->location};
    lochan_status status = LOCHAN_OK;
    lochan_error ignored;
    if (self->write)
        status = as_failure(
            lch_hudi_put_entry(&self->turn, self->completed, self->commit.record, err), err);
    if (status == LOCHAN_OK)
        status = lch_hudi_put_properties(&self->turn, &table->properties, err);
    bool has_properties = status == LOCHAN_OK || status == LOCHAN_COMMIT_UNKNOWN;
    if (lch_catalog_has_entries(address->catalog))
        status = status == LOCHAN_OK
                     ? lch_catalog_register(self->ctx, address->catalog, address->namespace,
                                            address->name, &entry, err)
                     : as_failure(status, err);
    if (status == LOCHAN_OK || status == LOCHAN_COMMIT_UNKNOWN)
        return status;
    if (has_properties)
        lch_storage_remove(&self->turn.lock.ctx, table->metadata_location, &ignored);
    if (self->write)
        lch_storage_remove(&self->turn.lock.ctx, self->completed_path, &ignored);
    return status;
}

/* No property that may change affects the rows, so properties need not change with a commit. */
static lochan_status change_table(publisher *self, lochan_error *err) {
    const lch_options *before = &self->turn.properties.values;
    lochan_error ignored;
    lochan_status status = LOCHAN_OK;
    if (self->staging->sets_properties)
        status = lch_hudi_put_properties(&self->turn, &self->committed->properties, err);
    if (!self->write)
        return status;
    LCH_TRY(as_failure(status, err));
    status = lch_hudi_put_entry(&self->turn, self->completed, self->commit.record, err);
    if (self->staging->sets_properties && status != LOCHAN_OK && status != LOCHAN_COMMIT_UNKNOWN)
        lch_hudi_put_properties(&self->turn, before, &ignored);
    return status;
}

static lochan_status commit(publisher *self, lochan_error *err) {
    lch_hudi_turn *turn = &self->turn;
    const lch_table *base = self->staging->base;
    if (base && lch_catalog_has_entries(base->address.catalog))
        LCH_TRY(check_entry(self, err));
    LCH_TRY(lch_hudi_turn_take(self->ctx, self->staged, turn, err));
    LCH_TRY(base ? lch_hudi_check_rivals(turn, err) : lch_hudi_recover(turn, err));
    LCH_TRY(lch_hudi_drop_metadata_table(turn, err));
    if (self->write) {
        LCH_TRY(remove_superseded(self, err));
        LCH_TRY(settle_action(self, err));
    }
    LCH_TRY(build_committed(self, err));
    lochan_status status = base ? change_table(self, err) : create_table(self, err);
    if (self->write)
        self->write->committed = status == LOCHAN_OK;
    /* The request may still arrive, so nobody else may commit until the lease has run out. */
    if (status == LOCHAN_COMMIT_UNKNOWN && lch_path_is_remote(self->staged->location))
        turn->lock.held = false;
    return status;
}

lochan_status lch_hudi_publish(lch_context *ctx, const lch_table *staged, lch_written *written,
                               lch_table **out, lochan_error *err) {
    const lch_hudi_staging *staging = lch_hudi_state_of(staged)->staging;
    if (!staging || (!staging->begun && !staging->sets_properties)) {
        *out = lch_table_retain(staging ? staging->base : staged);
        return LOCHAN_OK;
    }
    publisher self = {ctx, staged, staging, staging->begun ? written->native : NULL};
    lochan_status status;
    LCH_CHECK(sync_files(&self, written, err));
    if (self.write)
        LCH_CHECK(lch_hudi_write_commit(&self.arena, staged, &self.commit, err));
    LCH_CHECK(commit(&self, err));
    *out = lch_table_retain(self.committed);
done:
    lch_hudi_turn_end(&self.turn);
    lch_table_release(self.committed);
    lch_arena_free(&self.arena);
    return status;
}

bool lch_hudi_has_landed(const lch_table *staged, const lch_table *newest) {
    lch_hudi_time begun = lch_hudi_state_of(staged)->staging->begun;
    if (newest->format != staged->format || strcmp(newest->identity, staged->identity) != 0)
        return false;
    const lch_version *version = lch_table_version(newest, begun);
    /* On a disk it may be visible, but only a later commit shows that it is durable. */
    return version && (version != newest->current || lch_path_is_remote(newest->location));
}
