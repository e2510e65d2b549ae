#include "format/delta/named_files.h"

#include "format/delta/deletion_vectors.h"
#include "format/delta/history.h"
#include "format/delta/paths.h"
#include "table/sharing.h"

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    const char **paths;
    size_t count;
} file_walk;

static lochan_status reach(file_walk *walk, const lch_delta_file *file, lochan_error *err) {
    const char *location = walk->table->location;
    const char *path = lch_delta_resolve(walk->arena, location, file->path);
    LCH_NEED(path);
    LCH_PUSH(walk->arena, walk->paths, walk->count, path);
    if (!file->vector)
        return LOCHAN_OK;
    LCH_TRY(lch_delta_vector_path(walk->arena, location, file->vector, &path, err));
    if (path)
        LCH_PUSH(walk->arena, walk->paths, walk->count, path);
    return LOCHAN_OK;
}

/* A checkpoint forgets change files and old tombstones, so the commits are asked too. */
static lochan_status reach_commit(file_walk *walk, int64_t version, lochan_error *err) {
    lch_arena scratch = {0};
    lch_delta_actions actions = {0};
    lochan_status status =
        lch_delta_commit_read(walk->ctx, &scratch, walk->table, version, &actions, err);
    if (status == LOCHAN_NO_SUCH_FILE)
        status = LOCHAN_OK;
    for (size_t i = 0; i < actions.file_count && status == LOCHAN_OK; i++)
        if (actions.files[i]->kind != LCH_DELTA_ADD)
            status = reach(walk, actions.files[i], err);
    lch_arena_free(&scratch);
    return status;
}

lochan_status lch_delta_retained_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       int64_t since_ms, const char ***paths, size_t *count,
                                       lochan_error *err) {
    LCH_TRY(lch_delta_load_history(ctx, table, &table, err));
    const lch_delta_state *state = lch_delta_state_of(table);
    file_walk walk = {ctx, arena, table};
    for (size_t i = 0; i < state->file_count; i++)
        LCH_TRY(reach(&walk, state->files[i], err));
    for (size_t i = 0; i < state->tombstone_count; i++)
        if (since_ms == INT64_MIN || state->tombstones[i]->timestamp_ms > since_ms)
            LCH_TRY(reach(&walk, state->tombstones[i], err));
    for (size_t i = 0; i < table->version_count; i++)
        if (table->versions[i].timestamp_ms > since_ms)
            LCH_TRY(reach_commit(&walk, table->versions[i].id, err));
    *paths = walk.paths;
    *count = walk.count;
    return LOCHAN_OK;
}

lochan_status lch_delta_reachable_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                        const char ***paths, size_t *count, lochan_error *err) {
    lch_file_info *log;
    size_t log_count;
    LCH_TRY(lch_delta_retained_files(ctx, arena, table, INT64_MIN, paths, count, err));
    LCH_TRY(
        lch_storage_list(ctx, arena, lch_delta_state_of(table)->log, true, &log, &log_count, err));
    for (size_t i = 0; i < log_count; i++)
        LCH_PUSH(arena, *paths, *count, log[i].path);
    return LOCHAN_OK;
}

static lochan_status index_live(file_walk *walk, lch_map *out, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(walk->table);
    for (size_t i = 0; i < state->file_count; i++)
        LCH_TRY(reach(walk, state->files[i], err));
    for (size_t i = 0; i < walk->count; i++)
        LCH_NEED(lch_map_put(out, walk->arena, lch_span_of(walk->paths[i]), walk->table));
    return LOCHAN_OK;
}

/* Narrows the walk to the files that have left the table, are still there, and are its own. */
static lochan_status keep_unvacuumed(file_walk *walk, const lch_map *live, lochan_error *err) {
    size_t kept = 0;
    for (size_t i = 0; i < walk->count; i++) {
        lch_file_info info = {0};
        if (!lch_map_get(live, lch_span_of(walk->paths[i])))
            LCH_TRY(lch_storage_stat(walk->ctx, walk->paths[i], &info, err));
        if (info.exists)
            walk->paths[kept++] = walk->paths[i];
    }
    walk->count = kept;
    lch_context quiet = lch_context_aside(walk->ctx);
    return lch_sharing_spare(&quiet, walk->table, walk->paths, &walk->count, err);
}

lochan_status lch_delta_first_unvacuumed(lch_context *ctx, const lch_table *table,
                                         lch_delta_log_files commits, int64_t *limit,
                                         lochan_error *err) {
    lch_arena arena = {0};
    lch_map live = {0};
    lochan_status status;
    LCH_CHECK(index_live(&(file_walk){ctx, &arena, table}, &live, err));
    for (size_t i = 0; i < commits.count && commits.items[i].version < *limit; i++) {
        file_walk walk = {ctx, &arena, table};
        LCH_CHECK(lch_context_check(ctx, err));
        LCH_CHECK(reach_commit(&walk, commits.items[i].version, err));
        LCH_CHECK(keep_unvacuumed(&walk, &live, err));
        if (walk.count)
            *limit = commits.items[i].version;
    }
done:
    lch_arena_free(&arena);
    return status;
}
