#include "format/hudi/recovery.h"

#include "base/system.h"
#include "codec/json.h"
#include "format/hudi/files.h"
#include "format/hudi/records.h"
#include "format/hudi/removal.h"
#include "format/hudi/write.h"
#include "storage/storage.h"

#include <inttypes.h>

/* After this, Lochan's own writer counts as dead. */
#define SILENCE_MS (6 * LCH_HUDI_HEARTBEAT_MS)

static const char *trace_path(lch_arena *arena, const lch_table *table, const char *folder,
                              lch_hudi_time begun) {
    return lch_arena_printf(arena, "%s/%s/%" PRId64, table->location, folder, begun);
}

lochan_status lch_hudi_remove_traces(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     lch_hudi_time begun, lochan_error *err) {
    const char *markers = trace_path(arena, table, LCH_HUDI_MARKERS, begun);
    const char *heartbeat = trace_path(arena, table, LCH_HUDI_HEARTBEATS, begun);
    LCH_NEED(markers && heartbeat);
    LCH_TRY(lch_storage_remove_tree(ctx, markers, err));
    return lch_hudi_remove(ctx, &heartbeat, 1, err);
}

typedef struct {
    bool is_lochan, is_dead;
} verdict;

static lochan_status judge_heartbeat(lch_hudi_turn *turn, const lch_file_info *heartbeat,
                                     verdict *out, lochan_error *err) {
    lch_span claim;
    lochan_status status = lch_storage_read(turn->ctx, &turn->arena, heartbeat->path, &claim, err);
    *out = (verdict){0};
    if (status != LOCHAN_OK) /* its writer has just finished */
        return status == LOCHAN_NO_SUCH_FILE ? LOCHAN_OK : status;
    out->is_lochan = lch_is_claim(claim.data);
    out->is_dead = lch_wall_clock_ms() - heartbeat->modified_ms >
                       (out->is_lochan ? SILENCE_MS : LCH_HUDI_PATIENCE_MS) ||
                   (!lch_path_is_remote(heartbeat->path) && lch_claim_has_ended(claim.data));
    return LOCHAN_OK;
}

/* A writer with no heartbeat shows life only by the markers that it writes. */
static lochan_status judge_silent(lch_hudi_turn *turn, const lch_hudi_entry *entry, verdict *out,
                                  lochan_error *err) {
    const char *folder = trace_path(&turn->arena, turn->table, LCH_HUDI_MARKERS, entry->begun);
    int64_t cutoff = lch_wall_clock_ms() - LCH_HUDI_PATIENCE_MS;
    lch_file_info *markers;
    size_t count = 0;
    LCH_NEED(folder);
    *out = (verdict){.is_dead = entry->modified_ms < cutoff};
    if (out->is_dead)
        LCH_TRY(lch_storage_list(turn->ctx, &turn->arena, folder, true, &markers, &count, err));
    for (size_t i = 0; i < count; i++)
        out->is_dead &= markers[i].modified_ms < cutoff;
    return LOCHAN_OK;
}

static void put_instant(lch_buffer *json, const lch_hudi_entry *entry) {
    lch_buffer_printf(json, "{\"commitTime\":\"%" PRId64 "\"", entry->begun);
    lch_json_put_text(json, "action", entry->action);
    lch_buffer_byte(json, '}');
}

/* The work is done, so the completed file comes first and the instant is never pending. */
static lochan_status record_rollback(lch_hudi_turn *turn, const lch_hudi_entry *target,
                                     const lch_hudi_removal *removal, lochan_error *err) {
    lch_hudi_entry entry = {lch_hudi_next_time(turn), .action = "rollback", LCH_HUDI_COMPLETED};
    lch_buffer json = {0};
    lch_span record, plan;
    entry.completed = lch_hudi_next_time(turn);
    lch_buffer_printf(&json,
                      "{\"startRollbackTime\":\"%" PRId64 "\",\"totalFilesDeleted\":%zu,"
                      "\"commitsRollback\":[\"%" PRId64 "\"],\"version\":1,\"partitionMetadata\":",
                      entry.begun, removal->count, target->begun);
    lch_hudi_put_removed(&json, removal, NULL);
    lch_buffer_string(&json, ",\"instantsRollback\":[");
    put_instant(&json, target);
    lch_buffer_string(&json, "]}");
    LCH_TRY(lch_hudi_encode(&turn->arena, LCH_HUDI_ROLLBACK_RECORD, &json, &record, err));
    json = (lch_buffer){0};
    lch_buffer_string(&json, "{\"RollbackRequests\":[],\"version\":1,\"instantToRollback\":");
    put_instant(&json, target);
    lch_buffer_byte(&json, '}');
    LCH_TRY(lch_hudi_encode(&turn->arena, LCH_HUDI_ROLLBACK_PLAN, &json, &plan, err));
    LCH_TRY(lch_hudi_put_entry(turn, entry, record, err));
    return lch_hudi_put_pending(turn, entry.begun, entry.action, plan, err);
}

static lochan_status remove_entries(lch_hudi_turn *turn, lch_hudi_time begun, bool requested,
                                    lochan_error *err) {
    for (size_t i = 0; i < turn->listing.count; i++) {
        const lch_hudi_entry *entry = &turn->listing.entries[i];
        if (entry->begun == begun && (entry->phase == LCH_HUDI_REQUESTED) == requested)
            LCH_TRY(lch_hudi_remove(turn->ctx, &entry->path, 1, err));
    }
    return LOCHAN_OK;
}

/* No writer commits without its inflight file, so that goes first. The requested one goes last, so
 * that a rollback that is cut short is done again. Files are found by name, whatever the markers.
 */
static lochan_status roll_back(lch_hudi_turn *turn, const lch_hudi_entry *target,
                               lochan_error *err) {
    lch_hudi_stored stored;
    lch_hudi_removal removal = {0};
    LCH_TRY(lch_hudi_drop_metadata_table(turn, err));
    LCH_TRY(lch_hudi_lock_confirm(&turn->lock, err));
    LCH_TRY(remove_entries(turn, target->begun, false, err));
    LCH_TRY(lch_hudi_lock_confirm(&turn->lock, err)); /* or its writer may have committed since */
    LCH_TRY(lch_hudi_walk(turn->ctx, &turn->arena, turn->table, &stored, err));
    for (size_t i = 0; i < stored.count; i++)
        if (stored.files[i].time == target->begun)
            LCH_TRY(
                lch_hudi_removal_add(&turn->arena, turn->table, &removal, &stored.files[i], err));
    LCH_TRY(lch_hudi_remove(turn->ctx, removal.paths, removal.count, err));
    LCH_TRY(remove_entries(turn, target->begun, true, err));
    LCH_TRY(lch_hudi_remove_traces(turn->ctx, &turn->arena, turn->table, target->begun, err));
    if (!turn->properties.path)
        return LOCHAN_OK;
    lch_notice(turn->ctx, "rolled back the unfinished write %" PRId64 " of %s", target->begun,
               turn->table->label);
    return record_rollback(turn, target, &removal, err);
}

/* Maps each instant that has a heartbeat to its verdict, and tidies up after those that ended. */
static lochan_status judge_heartbeats(lch_hudi_turn *turn, lch_map *verdicts, lochan_error *err) {
    const char *folder = lch_path_join(&turn->arena, turn->table->location, LCH_HUDI_HEARTBEATS);
    lch_file_info *files;
    size_t count;
    LCH_NEED(folder);
    LCH_TRY(lch_storage_list(turn->ctx, &turn->arena, folder, false, &files, &count, err));
    for (size_t i = 0; i < count; i++) {
        const char *name = lch_path_name(files[i].path);
        lch_hudi_time begun;
        verdict *found;
        if (!lch_hudi_take_time(&name, &begun) || *name)
            continue;
        LCH_NEW(&turn->arena, found, 1);
        LCH_TRY(judge_heartbeat(turn, &files[i], found, err));
        LCH_NEED(lch_map_put(verdicts, &turn->arena, LCH_BYTES_AT(&begun), found));
        turn->newest = LCH_MAX(turn->newest, begun);
        const lch_hudi_entry *entry = lch_hudi_find_entry(turn, begun, LCH_HUDI_REQUESTED);
        if (found->is_dead && (!entry || (!entry->pending && turn->properties.path)))
            LCH_TRY(lch_hudi_remove_traces(turn->ctx, &turn->arena, turn->table, begun, err));
    }
    return LOCHAN_OK;
}

/* A new table's properties are written after its first commit, and in the same turn. */
static lochan_status undo_creation(lch_hudi_turn *turn, const lch_hudi_entry *entry,
                                   const verdict *found, lochan_error *err) {
    if (!found || !found->is_lochan)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s holds the commits of a Hudi table, but no hoodie.properties: put that "
                        "back, or choose another folder",
                        turn->table->location);
    return roll_back(turn, entry, err);
}

lochan_status lch_hudi_recover(lch_hudi_turn *turn, lochan_error *err) {
    const lch_hudi_listing *listing = &turn->listing;
    lch_map verdicts = {0};
    LCH_TRY(judge_heartbeats(turn, &verdicts, err));
    for (size_t i = 0; i < listing->count; i++) {
        const lch_hudi_entry *entry = &listing->entries[i];
        if (!lch_hudi_is_write(entry) || (i + 1 < listing->count && entry[1].begun == entry->begun))
            continue;
        const verdict *found = lch_map_get(&verdicts, LCH_BYTES_AT(&entry->begun));
        verdict silent;
        if (!entry->pending && !turn->properties.path)
            LCH_TRY(undo_creation(turn, entry, found, err));
        if (!entry->pending)
            continue;
        if (!found)
            LCH_TRY(judge_silent(turn, entry, &silent, err));
        found = found ? found : &silent;
        if (found->is_dead && (found->is_lochan || lch_ends_with(entry->action, "commit")))
            LCH_TRY(roll_back(turn, entry, err));
    }
    return LOCHAN_OK;
}
