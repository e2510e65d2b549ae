#include "format/delta/load.h"

#include "catalog/catalog.h"
#include "format/delta/delta.h"
#include "format/delta/log_read.h"
#include "format/delta/paths.h"
#include "format/delta/replay.h"
#include "storage/storage.h"

/* A table that is reloaded again and again keeps actions that no longer count. Past this many, and
 * as many as do count, it is read afresh. */
#define SPARE_WEIGHT 4096
/* A checkpoint may be half written, or cleaned up while it is read. */
#define CHECKPOINTS_TO_TRY 3

static lochan_status detect(lch_context *ctx, lch_arena *arena, const char *path, bool *found,
                            lochan_error *err) {
    const char *log = lch_path_join(arena, path, LCH_DELTA_LOG), *first;
    lch_file_info info;
    lch_delta_listing listing;
    LCH_NEED(log);
    LCH_TRY(lch_storage_stat(ctx, log, &info, err));
    if (!info.is_folder)
        return LOCHAN_OK;
    LCH_NEED(first = lch_delta_commit_path(arena, log, 0));
    LCH_TRY(lch_storage_stat(ctx, first, &info, err));
    if (!info.exists)
        LCH_TRY(lch_delta_log_list(ctx, arena, log, &listing, err));
    *found = info.exists || listing.newest >= 0;
    return LOCHAN_OK;
}

lochan_status lch_delta_detect(lch_context *ctx, const char *path, bool *found, lochan_error *err) {
    lch_arena arena = {0};
    *found = false;
    lochan_status status = detect(ctx, &arena, path, found, err);
    lch_arena_free(&arena);
    return status;
}

typedef struct {
    lch_context *ctx;
    lch_arena *scratch;
    const lch_address *address;
    const char *location;
    const lch_table *previous; /* NULL, or a loaded table in the same folder */
} loader;

static const char *newest_identity(lch_delta_steps steps) {
    for (size_t i = steps.count; i-- > 0;)
        if (steps.items[i].actions.metadata)
            return steps.items[i].actions.metadata->id;
    return "";
}

static lochan_status read_steps(const loader *self, lch_table *table, lch_delta_steps steps,
                                lochan_error *err) {
    lch_delta_state *state = table->native;
    LCH_TRY(lch_delta_log_read(self->ctx, lch_delta_arena_of(table), state->log, steps, err));
    if (!table->version_count && self->previous &&
        strcmp(self->previous->identity, newest_identity(steps)) == 0)
        LCH_TRY(lch_delta_table_imitate(table, self->previous, err));
    return lch_error_at(err, lch_delta_table_replay(table, steps, NULL, err), "%s", table->label);
}

static lochan_status load_from(const loader *self, const lch_delta_listing *listing,
                               int64_t checkpoint, lch_table **out, lochan_error *err) {
    lch_delta_steps steps;
    lch_table *table = NULL;
    lochan_status status;
    LCH_CHECK(lch_delta_log_route(self->scratch, listing, checkpoint, listing->newest, true, &steps,
                                  err));
    LCH_CHECK(lch_delta_table_begin(self->address, self->location, NULL, &table, err));
    LCH_CHECK(read_steps(self, table, steps, err));
    *out = lch_table_retain(table);
done:
    lch_table_release(table);
    return status;
}

static lochan_status load_afresh(const loader *self, lch_table **out, lochan_error *err) {
    const char *log = lch_path_join(self->scratch, self->location, LCH_DELTA_LOG);
    lch_delta_listing listing;
    LCH_NEED(log);
    LCH_TRY(lch_delta_log_list(self->ctx, self->scratch, log, &listing, err));
    if (listing.newest < 0)
        return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "there is no Delta table at %s", self->location);
    int64_t checkpoint = lch_delta_checkpoint_before(&listing, listing.newest);
    lochan_status status = load_from(self, &listing, checkpoint, out, err);
    for (int tried = 1;
         lch_delta_is_fault_of_log(status) && checkpoint >= 0 && tried < CHECKPOINTS_TO_TRY;
         tried++) {
        lochan_error later;
        checkpoint = lch_delta_checkpoint_before(&listing, checkpoint - 1);
        lochan_status retried = load_from(self, &listing, checkpoint, out, &later);
        if (retried != LOCHAN_OK && !lch_delta_is_fault_of_log(retried))
            *err = later;
        if (!lch_delta_is_fault_of_log(retried))
            return retried;
    }
    return status;
}

static lochan_status stat_commit(const loader *self, int64_t version, lch_delta_log_file *out,
                                 bool *exists, lochan_error *err) {
    lch_file_info info;
    const char *log = lch_delta_state_of(self->previous)->log;
    const char *path = lch_delta_commit_path(self->scratch, log, version);
    LCH_NEED(path);
    LCH_TRY(lch_storage_stat(self->ctx, path, &info, err));
    *out = (lch_delta_log_file){LCH_DELTA_COMMIT, path, version, .bytes = info.size,
                                .modified_ms = info.modified_ms};
    *exists = info.exists;
    return LOCHAN_OK;
}

/* Whether the previous table's last commit is still the same file. If so the table was not made
 * again, and since a log is cleaned from its old end, every later commit is there too. */
static lochan_status still_stands(const loader *self, bool *out, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(self->previous);
    lch_delta_log_file file;
    LCH_TRY(stat_commit(self, state->version, &file, out, err));
    *out &= file.bytes == state->last_commit_bytes && file.modified_ms == state->last_commit_ms;
    return LOCHAN_OK;
}

static lochan_status find_new_commits(const loader *self, lch_delta_steps *out, lochan_error *err) {
    for (int64_t version = lch_delta_state_of(self->previous)->version + 1;; version++) {
        lch_delta_step step = {0};
        bool exists;
        LCH_TRY(stat_commit(self, version, &step.file, &exists, err));
        if (!exists)
            return LOCHAN_OK;
        LCH_PUSH(self->scratch, out->items, out->count, step);
    }
}

static bool same_address(const lch_address *a, const lch_address *b) {
    if (a->catalog != b->catalog)
        return false;
    return a->catalog ? strcmp(a->namespace, b->namespace) == 0 && strcmp(a->name, b->name) == 0
                      : strcmp(a->path, b->path) == 0;
}

static lochan_status catch_up(const loader *self, lch_table **out, lochan_error *err) {
    lch_delta_steps steps = {0};
    LCH_TRY(find_new_commits(self, &steps, err));
    if (!steps.count && same_address(self->address, &self->previous->address)) {
        *out = lch_table_retain(self->previous);
        return LOCHAN_OK;
    }
    lch_table *table = NULL;
    lochan_status status;
    LCH_CHECK(lch_delta_table_begin(self->address, self->location, self->previous, &table, err));
    lch_delta_table_keep_versions(table, LCH_DELTA_RECENT_VERSIONS);
    LCH_CHECK(read_steps(self, table, steps, err));
    *out = lch_table_retain(table);
done:
    lch_table_release(table);
    return status;
}

static bool is_lean(const lch_table *table) {
    const lch_delta_state *state = lch_delta_state_of(table);
    size_t needed = state->file_count + table->version_count;
    return state->memory->weight - state->afresh_weight <= 2 * needed + SPARE_WEIGHT;
}

static lochan_status load(loader *self, const lch_table *previous, lch_table **out,
                          lochan_error *err) {
    const lch_address *address = self->address;
    lch_catalog_entry entry = {.folder = address->path};
    if (address->catalog)
        LCH_TRY(lch_catalog_lookup(self->ctx, self->scratch, address->catalog, address->namespace,
                                   address->name, &entry, err));
    if (!entry.folder)
        return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "%s.%s is not a Delta table", address->namespace,
                        address->name);
    LCH_NEED(self->location = lch_path_normal(self->scratch, entry.folder));
    if (previous && previous->version_count && strcmp(previous->location, self->location) == 0)
        self->previous = previous;
    bool stands = false;
    if (self->previous && is_lean(self->previous))
        LCH_TRY(still_stands(self, &stands, err));
    if (stands)
        return catch_up(self, out, err);
    LCH_TRY(load_afresh(self, out, err));
    lch_delta_state *state = (*out)->native;
    state->afresh_weight = state->memory->weight;
    return LOCHAN_OK;
}

lochan_status lch_delta_load(lch_context *ctx, const lch_address *address,
                             const lch_table *previous, lch_table **out, lochan_error *err) {
    lch_arena scratch = {0};
    if (previous && previous->format != &lch_delta_format)
        previous = NULL;
    if (previous && lch_delta_state_of(previous)->base)
        previous = lch_delta_state_of(previous)->base;
    lochan_status status = load(&(loader){ctx, &scratch, address}, previous, out, err);
    lch_arena_free(&scratch);
    return status;
}
