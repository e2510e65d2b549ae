#include "format/delta/history.h"

#include "codec/json.h"
#include "format/delta/deletion_vectors.h"
#include "format/delta/paths.h"
#include "format/delta/protocol.h"
#include "format/delta/reconcile.h"
#include "storage/storage.h"

#include <inttypes.h>

static lochan_status replay_files(lch_context *ctx, lch_arena *arena,
                                  const lch_delta_listing *listing, int64_t checkpoint,
                                  int64_t version, lch_delta_state *out, lochan_error *err) {
    lch_delta_steps steps;
    LCH_TRY(lch_delta_log_route(arena, listing, checkpoint, version, LCH_DELTA_NO_HISTORY, &steps,
                                err));
    LCH_TRY(lch_delta_log_read(ctx, arena, listing->folder, steps, err));
    return lch_delta_reconcile(arena, steps, out, err);
}

static lochan_status replay_version(lch_context *ctx, lch_arena *arena, const char *log,
                                    const lch_version *version, lch_delta_state *out,
                                    lochan_error *err) {
    lch_delta_listing listing;
    LCH_TRY(lch_delta_check_readable(((const lch_delta_version *)version->native)->protocol, err));
    LCH_TRY(lch_delta_log_list(ctx, arena, log, &listing, err));
    int64_t checkpoint = lch_delta_checkpoint_before(&listing, version->id);
    lochan_status status = replay_files(ctx, arena, &listing, checkpoint, version->id, out, err);
    if (checkpoint < 0 || (status != LOCHAN_CORRUPT && status != LOCHAN_NO_SUCH_FILE))
        return status;
    checkpoint = lch_delta_checkpoint_before(&listing, checkpoint - 1);
    return replay_files(ctx, arena, &listing, checkpoint, version->id, out, err);
}

lochan_status lch_delta_files_at(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                 const lch_version *version, const lch_delta_file ***files,
                                 size_t *count, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(table);
    lch_delta_state earlier = {0};
    if (version->id != state->version && state->base)
        state = lch_delta_state_of(state->base);
    if (version->id != state->version) {
        LCH_TRY(lch_error_at(err, replay_version(ctx, arena, state->log, version, &earlier, err),
                             "version %" PRId64 " of %s", version->id, table->label));
        state = &earlier;
    }
    *files = state->files;
    *count = state->file_count;
    return LOCHAN_OK;
}

lochan_status lch_delta_commit_read(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                    const lch_version *version, lch_delta_actions *out,
                                    lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(table);
    const char *path = lch_delta_commit_path(arena, state->log, version->id);
    lch_span text = state->pending;
    LCH_NEED(path);
    if (state->base && version->id == state->version)
        LCH_NEED(text.data = lch_arena_text(arena, text));
    else
        LCH_TRY(lch_storage_read(ctx, arena, path, &text, err));
    *out = (lch_delta_actions){0};
    return lch_error_at(err, lch_delta_actions_parse(arena, (char *)text.data, text.size, out, err),
                        "%s", path);
}

/* Users' notes are strings beside those that the writer sets. */
static lochan_status add_notes(lch_arena *arena, json_object *info, lch_options *out,
                               lochan_error *err) {
    if (!json_object_is_type(info, json_type_object))
        return LOCHAN_OK;
    json_object_object_foreach(info, key, value) {
        bool is_note = json_object_is_type(value, json_type_string) &&
                       strcmp(key, "operation") != 0 && strcmp(key, "txnId") != 0;
        if (is_note && lch_utf8_valid(lch_span_of(key)) && lch_utf8_valid(lch_json_span(value)))
            LCH_TRY(lch_options_set(out, arena, key, lch_json_span(value).data, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_delta_summary(lch_arena *arena, const lch_table *table,
                                const lch_version *version, lch_options *out, lochan_error *err) {
    (void)table;
    lch_span text = ((const lch_delta_version *)version->native)->info.json;
    *out = (lch_options){0};
    if (!text.size)
        return LOCHAN_OK;
    lch_arena scratch = {0};
    json_object *info;
    lochan_status status;
    LCH_CHECK(lch_json_parse(&scratch, text, &info, err));
    LCH_CHECK(add_notes(arena, info, out, err));
    LCH_CHECK(lch_json_options(arena, info, "operationParameters", out, err));
    status = lch_json_options(arena, info, "operationMetrics", out, err);
done:
    lch_arena_free(&scratch);
    return status == LOCHAN_CORRUPT ? LOCHAN_OK : status; /* commitInfo may hold any JSON */
}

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
static lochan_status reach_commit(file_walk *walk, const lch_version *version, lochan_error *err) {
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
    const lch_delta_state *state = lch_delta_state_of(table);
    file_walk walk = {ctx, arena, table};
    for (size_t i = 0; i < state->file_count; i++)
        LCH_TRY(reach(&walk, state->files[i], err));
    for (size_t i = 0; i < state->tombstone_count; i++)
        if (since_ms == INT64_MIN || state->tombstones[i]->timestamp_ms > since_ms)
            LCH_TRY(reach(&walk, state->tombstones[i], err));
    for (size_t i = 0; i < table->version_count; i++)
        if (table->versions[i].timestamp_ms > since_ms)
            LCH_TRY(reach_commit(&walk, &table->versions[i], err));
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

lochan_status lch_delta_written_spec(lch_context *ctx, const lch_table *table,
                                     const lch_version *version, const lch_spec **out,
                                     lochan_error *err) {
    (void)ctx, (void)table, (void)err;
    *out = &((const lch_delta_version *)version->native)->layout->spec;
    return LOCHAN_OK;
}
