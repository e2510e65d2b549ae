#include "format/hudi/write.h"

#include "base/system.h"
#include "format/hudi/files.h"
#include "format/hudi/partitions.h"
#include "format/hudi/recovery.h"
#include "format/hudi/staging.h"
#include "storage/storage.h"

#include <inttypes.h>
#include <unistd.h>

static lochan_status announce(lch_hudi_turn *turn, lch_hudi_write *write, lochan_error *err) {
    const char *location = write->table->location, *path;
    LCH_TRY(lch_hudi_recover(turn, err));
    write->begun = lch_hudi_next_time(turn);
    write->seen_ms = lch_wall_clock_ms();
    write->time[lch_format_int64(write->time, write->begun)] = '\0';
    LCH_NEED(path = lch_arena_printf(&write->arena, "%s/" LCH_HUDI_HEARTBEATS "/%s", location,
                                     write->time));
    LCH_TRY(lch_hudi_heartbeat_start(turn->ctx, path, &write->heartbeat, err));
    write->actions[0] = lch_hudi_usual_action(write->table);
    return lch_hudi_put_pending(turn, write->begun, write->actions[0], lch_span_of(""), err);
}

lochan_status lch_hudi_begin(lch_context *ctx, const lch_table *table, lch_operation operation,
                             lch_written *written, lochan_error *err) {
    (void)operation; /* the action is settled when all changes are known */
    lch_hudi_write *write;
    lch_hudi_turn turn;
    if (written->native)
        return LOCHAN_OK;
    LCH_NEED(write = lch_alloc(sizeof *write));
    *write = (lch_hudi_write){lch_table_retain(table), .lock = PTHREAD_MUTEX_INITIALIZER};
    written->native = write;
    lochan_status status = lch_hudi_turn_take(ctx, table, &turn, err);
    if (status == LOCHAN_OK)
        status = announce(&turn, write, err);
    if (status != LOCHAN_OK) { /* under the lock, while no other write can have the same time */
        lch_hudi_end(ctx, written, true);
        written->native = NULL;
    }
    lch_hudi_turn_end(&turn);
    return status;
}

lochan_status lch_hudi_rolled_back(const lch_hudi_write *write, lochan_error *err) {
    return lch_fail(err, LOCHAN_IO,
                    "another writer rolled back this write to %s. Nothing was committed: try "
                    "again. A Spark job that writes at the same time needs "
                    "hoodie.clean.failed.writes.policy=LAZY",
                    write->table->label);
}

/* Each step only if all before it worked, so that the next writer can finish what is left. */
static lochan_status withdraw(lch_context *ctx, lch_hudi_write *write, lochan_error *err) {
    if (!write->committed) {
        LCH_TRY(lch_hudi_remove(ctx, write->placed, write->placed_count, err));
        for (size_t i = 0; i < LCH_COUNT(write->actions) && write->actions[i]; i++)
            LCH_TRY(
                lch_hudi_remove_pending(ctx, write->table, write->begun, write->actions[i], err));
    }
    return lch_hudi_remove_traces(ctx, &write->arena, write->table, write->begun, err);
}

/* A table that was never created leaves its folder vacant, unless a rival is at work there. */
static void unmark_partitions(lch_context *ctx, const lch_hudi_write *write) {
    lch_hudi_turn turn;
    lochan_error ignored;
    if (lch_hudi_turn_take(ctx, write->table, &turn, &ignored) == LOCHAN_OK && !turn.listing.count)
        lch_hudi_remove(ctx, write->partition_markers, write->marker_count, &ignored);
    lch_hudi_turn_end(&turn);
}

void lch_hudi_end(lch_context *ctx, lch_written *written, bool abandoned) {
    lch_hudi_write *write = written->native;
    lch_context plain = lch_context_aside(ctx);
    lochan_error ignored;
    bool is_forked = write->heartbeat.process && write->heartbeat.process != getpid();
    lch_hudi_heartbeat_stop(&write->heartbeat);
    if (write->begun && !is_forked && (abandoned || write->committed))
        withdraw(&plain, write, &ignored);
    if (write->marker_count && !is_forked && abandoned && lch_hudi_is_new(write->table))
        unmark_partitions(&plain, write);
    lch_table_release(write->table);
    lch_arena_free(&write->arena);
    lch_free(write);
}

/* Other threads may be placing partitions that storage does not show yet. Call it under the lock.
 */
static lochan_status claim_folders(lch_hudi_write *write, const char *partition, bool *nests,
                                   lochan_error *err) {
    static const char as_partition, as_parent;
    for (const char *end = partition; *end;) {
        end = strchrnul(end + 1, '/');
        lch_span folder = {partition, (size_t)(end - partition)};
        const void *role = *end ? &as_parent : &as_partition,
                   *earlier = lch_map_get(&write->folders, folder);
        *nests |= earlier && earlier != role;
        if (!earlier)
            LCH_NEED(lch_map_put(&write->folders, &write->arena, folder, role));
    }
    return LOCHAN_OK;
}

/* Hudi looks for no partition below another, so the rows of the deeper one would be lost. */
static lochan_status check_nesting(lch_context *ctx, lch_arena *arena, lch_hudi_write *write,
                                   const char *partition, const char *folder, lochan_error *err) {
    const lch_table *table = write->table;
    bool nests = false;
    pthread_mutex_lock(&write->lock);
    lochan_status status = claim_folders(write, partition, &nests, err);
    pthread_mutex_unlock(&write->lock);
    LCH_TRY(status);
    for (const char *end = partition; !nests && (end = strchr(end + 1, '/'));) {
        const char *marker = lch_arena_printf(arena, "%s/%.*s/" LCH_HUDI_PARTITION_MARKER,
                                              table->location, (int)(end - partition), partition);
        lch_file_info info;
        LCH_NEED(marker);
        LCH_TRY(lch_storage_stat(ctx, marker, &info, err));
        nests = info.exists;
    }
    lch_file_info *inside;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, arena, folder, false, &inside, &count, err));
    for (size_t i = 0; i < count; i++)
        nests |= inside[i].is_folder;
    if (nests)
        return lch_fail(err, LOCHAN_INVALID,
                        "the partition '%s' of %s would lie above or below another. A table with "
                        "such values needs " LCH_HUDI_URL_ENCODE "=true",
                        partition, table->label);
    return LOCHAN_OK;
}

static lochan_status mark_partition(lch_context *ctx, lch_arena *arena, lch_hudi_write *write,
                                    const char *partition, const char *marker, lochan_error *err) {
    const lch_table *table = write->table;
    lch_file_info info;
    LCH_TRY(lch_storage_stat(ctx, marker, &info, err));
    if (info.exists)
        return LOCHAN_OK;
    int depth = *partition != '\0';
    for (const char *at = partition; *at; at++)
        depth += *at == '/';
    const char *folder = lch_path_parent(arena, marker);
    const char *text =
        lch_arena_printf(arena, "commitTime=%s\npartitionDepth=%d\n", write->time, depth);
    LCH_NEED(folder && text);
    if (table->spec->count == 1 && !lch_hudi_property_is(table, LCH_HUDI_URL_ENCODE, "true"))
        LCH_TRY(check_nesting(ctx, arena, write, partition, folder, err));
    return lch_storage_replace(ctx, marker, lch_span_of(text), err);
}

static lochan_status note_marker(lch_hudi_write *write, const char *marker, lochan_error *err) {
    LCH_NEED(marker = lch_arena_string(&write->arena, marker));
    LCH_PUSH(&write->arena, write->partition_markers, write->marker_count, marker);
    return LOCHAN_OK;
}

static lochan_status ready_partition(lch_context *ctx, lch_arena *arena, lch_hudi_write *write,
                                     const char *partition, lochan_error *err) {
    pthread_mutex_lock(&write->lock);
    bool is_ready = lch_map_get(&write->partitions, lch_span_of(partition));
    pthread_mutex_unlock(&write->lock);
    if (is_ready)
        return LOCHAN_OK;
    const char *marker;
    LCH_NEED(marker = lch_arena_printf(arena, "%s/%s%s" LCH_HUDI_PARTITION_MARKER,
                                       write->table->location, partition, *partition ? "/" : ""));
    pthread_mutex_lock(&write->lock);
    lochan_status status = note_marker(write, marker, err);
    pthread_mutex_unlock(&write->lock);
    LCH_TRY(status);
    LCH_TRY(mark_partition(ctx, arena, write, partition, marker, err));
    pthread_mutex_lock(&write->lock);
    status = LCH_GOT(lch_map_put(&write->partitions, &write->arena, lch_span_of(partition), write));
    pthread_mutex_unlock(&write->lock);
    return status;
}

static lochan_status note_file(lch_hudi_write *write, const char *path, lochan_error *err) {
    LCH_NEED(path = lch_arena_string(&write->arena, path));
    LCH_PUSH(&write->arena, write->placed, write->placed_count, path);
    return LOCHAN_OK;
}

/* After a long pause the instant may be gone and the timeline archived past it. Readers would take
 * further files for those of an archived commit. */
static lochan_status need_instant(lch_context *ctx, lch_arena *arena, lch_hudi_write *write,
                                  lochan_error *err) {
    int64_t now = lch_wall_clock_ms(), age = now - write->seen_ms;
    if (age >= 0 && age < LCH_HUDI_HEARTBEAT_MS)
        return LOCHAN_OK;
    lch_hudi_entry inflight = {write->begun, 0, write->actions[0], LCH_HUDI_INFLIGHT};
    const char *folder = lch_hudi_state_of(write->table)->timeline.folder, *path;
    lch_file_info info;
    LCH_NEED(path = lch_hudi_entry_path(arena, folder, &inflight));
    LCH_TRY(lch_storage_stat(ctx, path, &info, err));
    if (!info.exists)
        return lch_hudi_rolled_back(write, err);
    write->seen_ms = now;
    return LOCHAN_OK;
}

/* Spark's rollback removes only the files that have a marker. */
static lochan_status mark_file(lch_context *ctx, lch_arena *arena, lch_hudi_write *write,
                               lch_span partition, const char *name, const char *kind,
                               const char **out, lochan_error *err) {
    const char *location = write->table->location, *below, *marker;
    LCH_NEED(name);
    LCH_TRY(need_instant(ctx, arena, write, err));
    LCH_NEED(below = lch_arena_printf(arena, "%.*s%s%s", (int)partition.size, partition.data,
                                      partition.size ? "/" : "", name));
    LCH_NEED(marker = lch_arena_printf(arena, "%s/" LCH_HUDI_MARKERS "/%s/%s.marker.%s", location,
                                       write->time, below, kind));
    LCH_NEED(*out = lch_path_join(arena, location, below));
    LCH_TRY(lch_storage_write(ctx, marker, lch_span_of(""), err));
    pthread_mutex_lock(&write->lock);
    lochan_status status = note_file(write, *out, err);
    pthread_mutex_unlock(&write->lock);
    return status;
}

static lochan_status new_group(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               lch_hudi_write *write, const lch_value *values, lch_hudi_file *out,
                               lochan_error *err) {
    const char *partition, *id;
    char uuid[LCH_UUID_TEXT];
    do /* an id that starts with zeros would pass for a bucket's */
        lch_uuid_new(uuid);
    while (lch_starts_with(uuid, "0000"));
    LCH_NEED(id = lch_arena_printf(arena, "%s-0", uuid));
    LCH_TRY(lch_hudi_partition_path(arena, table, values, &partition, err));
    *out = (lch_hudi_file){.partition = lch_span_of(partition), .id = lch_span_of(id)};
    return ready_partition(ctx, arena, write, partition, err);
}

lochan_status lch_hudi_place(lch_context *ctx, lch_arena *arena, const lch_table *table,
                             const lch_slice *previous, lch_written *written, lch_row_place *place,
                             lochan_error *err) {
    lch_hudi_write *write = written->native;
    lch_hudi_file group;
    if (previous)
        group = lch_hudi_file_at(table, previous->path);
    else
        LCH_TRY(new_group(ctx, arena, table, write, place->partition, &group, err));
    const char *name =
        lch_arena_printf(arena, "%.*s_%" PRId64 "-0-0_%s.parquet", (int)group.id.size,
                         group.id.data, place->file_number, write->time);
    return mark_file(ctx, arena, write, group.partition, name, previous ? "MERGE" : "CREATE",
                     &place->path, err);
}

lochan_status lch_hudi_place_log(lch_context *ctx, lch_arena *arena, const lch_slice *slice,
                                 lch_written *written, int64_t file_number, const char **out,
                                 lochan_error *err) {
    lch_hudi_write *write = written->native;
    lch_hudi_file group = lch_hudi_file_at(write->table, slice->path);
    int64_t version = 1;
    for (size_t i = 0; i < slice->overlay_count; i++)
        version += lch_hudi_file_at(write->table, slice->overlays[i]->path).time == write->begun;
    const char *name =
        lch_arena_printf(arena, ".%.*s_%s.log.%" PRId64 "_%" PRId64 "-0-0", (int)group.id.size,
                         group.id.data, write->time, version, file_number);
    return mark_file(ctx, arena, write, group.partition, name, "CREATE", out, err);
}
