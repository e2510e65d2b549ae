#include "format/delta/history.h"

#include "codec/json.h"
#include "format/delta/log_read.h"
#include "format/delta/paths.h"
#include "format/delta/protocol.h"
#include "format/delta/reconcile.h"
#include "format/delta/replay.h"

#include <inttypes.h>

/* Leaves out the steps that `earlier` has seen, if its history starts where theirs does. */
static bool go_on_from(const lch_table *earlier, lch_delta_steps *steps) {
    if (!earlier || earlier->versions->id != steps->items->file.version)
        return false;
    size_t seen = 0;
    while (seen < steps->count && steps->items[seen].file.version <= earlier->current->id)
        seen++;
    *steps = (lch_delta_steps){steps->items + seen, steps->count - seen};
    return true;
}

/* The caller releases `*out`, even on failure. */
static lochan_status skim_log(lch_context *ctx, lch_arena *scratch, const lch_table *table,
                              lch_table **out, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(table);
    lch_delta_listing listing;
    lch_delta_steps steps;
    LCH_TRY(lch_delta_log_list(ctx, scratch, state->log, &listing, err));
    LCH_TRY(lch_delta_log_history(scratch, &listing, state->version, &steps, err));
    const lch_table *earlier = state->history->earlier;
    if (!go_on_from(earlier, &steps))
        earlier = NULL;
    LCH_TRY(lch_delta_table_begin(&table->address, table->location, earlier, out, err));
    ((lch_delta_state *)(*out)->native)->lists_all = true;
    if (!earlier)
        LCH_TRY(lch_delta_table_imitate(*out, table, err));
    LCH_TRY(lch_delta_table_borrow(*out, table, err));
    LCH_TRY(lch_delta_log_read(ctx, lch_delta_arena_of(*out), state->log, steps, err));
    LCH_TRY(lch_delta_table_replay(*out, steps, NULL, err));
    if (strcmp((*out)->identity, table->identity) != 0)
        return lch_fail(err, LOCHAN_NO_SUCH_FILE, "%s is another table's log now", state->log);
    return LOCHAN_OK;
}

static lochan_status make_whole(lch_context *ctx, const lch_table *table, lch_table **out,
                                lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(table);
    if (state->base) {
        const lch_table *base;
        LCH_TRY(lch_delta_load_history(ctx, state->base, &base, err));
        return lch_delta_apply(ctx, base, state->pending, table->schema, out, err);
    }
    lch_arena scratch = {0};
    lch_table *whole = NULL;
    lochan_status status = skim_log(ctx, &scratch, table, &whole, err);
    lch_arena_free(&scratch);
    if (status == LOCHAN_OK)
        *out = whole;
    else
        lch_table_release(whole);
    return status;
}

lochan_status lch_delta_load_history(lch_context *ctx, const lch_table *table,
                                     const lch_table **out, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(table);
    *out = table;
    if (!table->version_count || !table->versions->has_parent || state->lists_all)
        return LOCHAN_OK;
    if (!state->history->whole) {
        lch_table *whole = NULL, *none = NULL;
        lochan_status status = make_whole(ctx, table, &whole, err);
        if (status == LOCHAN_NO_SUCH_FILE) /* the log may have been cleaned meanwhile */
            status = make_whole(ctx, table, &whole, err);
        /* Damage before the table's own versions only shortens the history. */
        if (status != LOCHAN_OK)
            return lch_delta_is_fault_of_log(status) ? LOCHAN_OK : status;
        if (!atomic_compare_exchange_strong(&state->history->whole, &none, whole))
            lch_table_release(whole);
    }
    *out = state->history->whole;
    return LOCHAN_OK;
}

static lochan_status replay_files(lch_context *ctx, lch_arena *arena,
                                  const lch_delta_listing *listing, int64_t checkpoint,
                                  int64_t version, lch_delta_state *out, lochan_error *err) {
    lch_delta_steps steps;
    LCH_TRY(lch_delta_log_route(arena, listing, checkpoint, version, false, &steps, err));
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
                                    int64_t version, lch_delta_actions *out, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(table);
    const char *path = lch_delta_commit_path(arena, state->log, version);
    lch_span text = state->pending;
    LCH_NEED(path);
    if (state->base && version == state->version)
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

lochan_status lch_delta_written_spec(lch_context *ctx, const lch_table *table,
                                     const lch_version *version, const lch_spec **out,
                                     lochan_error *err) {
    (void)ctx, (void)table, (void)err;
    *out = &((const lch_delta_version *)version->native)->layout->spec;
    return LOCHAN_OK;
}
