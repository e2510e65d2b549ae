/* Makes one commit of all that was staged. */
#include "base/hash.h"
#include "base/map.h"
#include "base/system.h"
#include "catalog/catalog.h"
#include "format/delta/actions_write.h"
#include "format/delta/checkpoint_write.h"
#include "format/delta/commit_info.h"
#include "format/delta/definition.h"
#include "format/delta/log_cleanup.h"
#include "format/delta/paths.h"
#include "format/delta/properties.h"
#include "format/delta/replay.h"
#include "format/delta/staging.h"
#include "format/delta/write.h"

#include <inttypes.h>

static lochan_status identity_of(lch_arena *arena, const lch_delta_file *file, lch_span *out,
                                 lochan_error *err) {
    const char *text = file->path;
    if (file->vector)
        LCH_NEED(text = lch_arena_printf(arena, "%s\n%s@%" PRId64, file->path,
                                         file->vector->address, file->vector->offset));
    *out = lch_span_of(text);
    return LOCHAN_OK;
}

/* The actions of a commit have no order, so a file that came and went within it must have none. */
static lochan_status cancel_opposites(lch_arena *arena, lch_delta_actions *actions,
                                      lochan_error *err) {
    lch_map latest = {0};
    for (size_t i = 0; i < actions->file_count; i++) {
        lch_delta_file **file = &actions->files[i];
        lch_span identity;
        LCH_TRY(identity_of(arena, *file, &identity, err));
        lch_delta_file **earlier = lch_map_get(&latest, identity);
        if (earlier && *earlier) {
            if ((*earlier)->kind != (*file)->kind)
                *file = NULL;
            *earlier = NULL;
        }
        LCH_NEED(lch_map_put(&latest, arena, identity, file));
    }
    return LOCHAN_OK;
}

static lochan_status net_actions(lch_arena *arena, const lch_delta_state *state,
                                 lch_delta_actions *out, lochan_error *err) {
    const lch_delta_staging *staging = state->staging;
    char *text = lch_arena_text(arena, state->pending);
    LCH_NEED(text);
    LCH_TRY(lch_delta_actions_parse(arena, text, state->pending.size, out, err));
    LCH_TRY(cancel_opposites(arena, out, err));
    size_t kept = 0, change_files = 0;
    for (size_t i = out->file_count; i-- > 0;) {
        const lch_delta_file *file = out->files[i];
        if (file && file->kind == LCH_DELTA_CDC && ++change_files > staging->feed_count)
            out->files[i] = NULL;
    }
    for (size_t i = 0; i < out->file_count; i++) {
        lch_delta_file *file = out->files[i];
        if (!file)
            continue;
        file->data_change = file->kind != LCH_DELTA_CDC && staging->changes_rows;
        out->files[kept++] = file;
    }
    out->file_count = kept;
    return LOCHAN_OK;
}

static bool has_commit_times(const lch_table *table) {
    const lch_delta_state *state = lch_delta_state_of(table);
    return state->layout && lch_delta_is_on(&table->properties, LCH_DELTA_USE_COMMIT_TIMES) &&
           (lch_delta_features_of(state->protocol) & LCH_DELTA_COMMIT_TIMESTAMPS);
}

/* The commit that turns in-commit timestamps on records itself as the first to have one. */
static lochan_status write_metadata(lch_arena *arena, const lch_table *staged, int64_t timestamp_ms,
                                    lch_buffer *out, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(staged);
    lch_delta_metadata metadata;
    lch_options *configuration = &metadata.configuration;
    LCH_TRY(lch_delta_metadata_copy(arena, state->layout->metadata, &metadata, err));
    if (!has_commit_times(staged)) {
        lch_options_remove(configuration, LCH_DELTA_COMMIT_TIMES_VERSION);
        lch_options_remove(configuration, LCH_DELTA_COMMIT_TIMES_START);
    } else if (state->version && !has_commit_times(state->base)) {
        LCH_TRY(lch_options_set_int(configuration, arena, LCH_DELTA_COMMIT_TIMES_VERSION,
                                    state->version, err));
        LCH_TRY(lch_options_set_int(configuration, arena, LCH_DELTA_COMMIT_TIMES_START,
                                    timestamp_ms, err));
    }
    return lch_delta_write_metadata(arena, out, &metadata, err);
}

static lochan_status write_commit(lch_arena *arena, const lch_table *staged, lch_buffer *out,
                                  lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(staged);
    const lch_version *previous = state->base->current;
    lch_delta_actions actions = {0};
    LCH_TRY(net_actions(arena, state, &actions, err));
    bool in_commit = has_commit_times(staged);
    int64_t timestamp_ms = lch_wall_clock_ms();
    if (in_commit && previous && previous->timestamp_ms < INT64_MAX)
        timestamp_ms = LCH_MAX(timestamp_ms, previous->timestamp_ms + 1);
    lch_delta_write_commit_info(out, staged, timestamp_ms, in_commit, actions.files,
                                actions.file_count);
    if (actions.protocol)
        lch_delta_write_protocol(out, actions.protocol);
    if (actions.metadata)
        LCH_TRY(write_metadata(arena, staged, timestamp_ms, out, err));
    for (size_t i = 0; i < actions.file_count; i++)
        lch_delta_write_file(out, actions.files[i]);
    return lch_buffer_status(out, err);
}

static lochan_status changed(const lch_table *table, lochan_error *err) {
    return lch_fail(err, LOCHAN_CONFLICT, "another writer changed %s", table->label);
}

/* Files of a table that was dropped without PURGE are still there, but no longer the table. */
static lochan_status check_entry(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                 lochan_error *err) {
    const lch_address *address = &table->address;
    lch_catalog_entry entry;
    LCH_TRY(lch_catalog_lookup(ctx, arena, address->catalog, address->namespace, address->name,
                               &entry, err));
    if (!entry.folder)
        return changed(table, err);
    const char *listed = lch_path_normal(arena, entry.folder);
    const char *ours = lch_path_normal(arena, table->location);
    LCH_NEED(listed && ours);
    return strcmp(listed, ours) == 0 ? LOCHAN_OK : changed(table, err);
}

/* The next name is free also when later commits have been cleaned away, or the table was made
 * anew. Logs are cleaned oldest first, so neither has happened while the base's commit is there. */
static lochan_status check_base(lch_context *ctx, lch_arena *arena, const lch_table *base,
                                lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(base);
    if (lch_catalog_has_entries(base->address.catalog))
        LCH_TRY(check_entry(ctx, arena, base, err));
    const char *path = lch_delta_commit_path(arena, state->log, state->version);
    LCH_NEED(path);
    lch_span text;
    lochan_status status = lch_storage_read(ctx, arena, path, &text, err);
    if (status == LOCHAN_NO_SUCH_FILE) {
        /* A checkpoint alone may stand for the newest version. */
        lch_delta_listing listing;
        LCH_TRY(lch_delta_log_list(ctx, arena, state->log, &listing, err));
        return listing.newest == state->version ? LOCHAN_OK : changed(base, err);
    }
    LCH_TRY(status);
    return lch_hash_bytes(text) == state->last_commit_hash ? LOCHAN_OK : changed(base, err);
}

/* The winner of a race to create a table writes its log and then its catalog entry. The loser
 * waits for that entry, so that it can go on to use the table that it was told exists. */
static lochan_status lost_creation(lch_context *ctx, const lch_table *staged, lochan_error *err) {
    enum { PAUSE_US = 10000, MOST_PAUSES = 1000 };
    const lch_address *address = &staged->address;
    lochan_status status =
        lch_catalog_has_entries(address->catalog) ? LOCHAN_NO_SUCH_TABLE : LOCHAN_OK;
    for (int pauses = 0; status == LOCHAN_NO_SUCH_TABLE && pauses < MOST_PAUSES; pauses++) {
        lch_arena arena = {0};
        lch_catalog_entry entry;
        LCH_TRY(lch_context_check(ctx, err));
        lch_sleep_us(PAUSE_US);
        status = lch_catalog_lookup(ctx, &arena, address->catalog, address->namespace,
                                    address->name, &entry, err);
        lch_arena_free(&arena);
    }
    if (status == LOCHAN_NO_SUCH_TABLE)
        return lch_fail(err, LOCHAN_CONFLICT, "another writer made a table at %s first",
                        staged->location);
    LCH_TRY(status);
    return lch_fail(err, LOCHAN_TABLE_EXISTS, "the table %s already exists", staged->label);
}

/* Where a catalog lists the table, that entry is the commit: until then nobody finds the log. */
static lochan_status publish_first(lch_context *ctx, const lch_table *staged, const char *path,
                                   lch_span content, lochan_error *err) {
    const lch_address *address = &staged->address;
    const char *log = lch_delta_state_of(staged)->log;
    /* Publishing makes a name durable only within its folder. */
    if (!lch_path_is_remote(log))
        LCH_TRY(lch_storage_make_folder(ctx, log, err));
    LCH_TRY(lch_storage_sync(ctx, NULL, &log, 1, err));
    lochan_status status = lch_storage_publish(ctx, path, content, err);
    if (status == LOCHAN_CONFLICT)
        return lost_creation(ctx, staged, err);
    /* On S3, a commit in doubt may be a rival's. On a disk it is ours, but not durable. */
    bool is_ours =
        status == LOCHAN_OK || (status == LOCHAN_COMMIT_UNKNOWN && !lch_path_is_remote(path));
    if (!lch_catalog_has_entries(address->catalog) || !is_ours)
        return status;
    lch_catalog_entry entry = {.format = staged->format->name, .folder = staged->location};
    status = status == LOCHAN_OK ? lch_catalog_register(ctx, address->catalog, address->namespace,
                                                        address->name, &entry, err)
                                 : lch_fail(err, LOCHAN_IO, "cannot sync %s", path);
    lochan_error ignored;
    if (status != LOCHAN_OK && status != LOCHAN_COMMIT_UNKNOWN)
        lch_storage_remove(ctx, path, &ignored);
    return status;
}

static lochan_status commit(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                            lch_span content, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(staged);
    const char *path = lch_delta_commit_path(arena, state->log, state->version);
    LCH_NEED(path);
    if (!state->version)
        return publish_first(ctx, staged, path, content, err);
    LCH_TRY(check_base(ctx, arena, state->base, err));
    return lch_storage_publish(ctx, path, content, err);
}

static void give_notices(lch_context *ctx, const lch_table *staged) {
    const lch_delta_state *state = lch_delta_state_of(staged);
    const lch_delta_staging *staging = state->staging;
    if (state->version)
        lch_delta_announce_features(ctx, staged->label, lch_delta_state_of(state->base)->protocol,
                                    state->protocol);
    if (staging->emptied_column)
        lch_notice(ctx, "empty values of the partition column %s became NULL, as Delta requires",
                   staging->emptied_column);
}

/* The commit stands whatever happens here. Every reader dates it by its file, so this table does.
 */
static void follow_up(lch_context *ctx, lch_table *table) {
    lch_file_info info;
    lochan_error error;
    if (lch_storage_stat(ctx, table->metadata_location, &info, &error) == LOCHAN_OK &&
        info.exists) {
        ((lch_delta_state *)table->native)->last_commit_ms = info.modified_ms;
        lch_delta_table_date(table, info.modified_ms);
    }
    if (!lch_delta_checkpoint_is_due(table))
        return;
    const char *task = "its checkpoint";
    lochan_status status = lch_delta_checkpoint_write(ctx, table, &error);
    if (status == LOCHAN_OK) {
        lch_delta_table_note_checkpoint(table);
        task = "cleaning its log";
        status = lch_delta_log_clean(ctx, table, &error);
    }
    if (status != LOCHAN_OK)
        lch_notice(ctx, "the change to %s is committed, but %s failed: %s", table->label, task,
                   error.message);
}

lochan_status lch_delta_publish(lch_context *ctx, const lch_table *staged, lch_written *written,
                                lch_table **out, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(staged);
    if (!state->base) {
        *out = lch_table_retain(staged);
        return LOCHAN_OK;
    }
    LCH_TRY(lch_written_sync(ctx, written, state->version ? staged->location : NULL, err));
    lch_arena arena = {0};
    lch_buffer content = {0};
    lch_table *committed = NULL;
    lochan_status status;
    LCH_CHECK(write_commit(&arena, staged, &content, err));
    LCH_CHECK(lch_delta_committed(ctx, staged, lch_buffer_span(&content), &committed, err));
    LCH_CHECK(commit(ctx, &arena, staged, lch_buffer_span(&content), err));
    give_notices(ctx, staged);
    follow_up(ctx, committed);
    *out = lch_table_retain(committed);
done:
    lch_table_release(committed);
    lch_buffer_free(&content);
    lch_arena_free(&arena);
    return status;
}

bool lch_delta_has_landed(const lch_table *staged, const lch_table *newest) {
    const lch_delta_state *state = lch_delta_state_of(staged);
    /* It may be visible, but only a later commit shows that it has reached the disk. */
    if (newest->format != staged->format || lch_delta_state_of(newest)->version <= state->version)
        return false;
    const lch_version *version = lch_table_version(newest, state->version);
    const char *id =
        version ? ((const lch_delta_version *)version->native)->info.transaction_id : NULL;
    return id && strcmp(id, ((const lch_delta_staging *)state->staging)->id) == 0;
}
