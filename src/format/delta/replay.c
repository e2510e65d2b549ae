#include "format/delta/replay.h"

#include "base/hash.h"
#include "base/system.h"
#include "catalog/catalog.h"
#include "codec/json_cursor.h"
#include "format/delta/delta.h"
#include "format/delta/paths.h"
#include "format/delta/properties.h"
#include "format/delta/protocol.h"
#include "format/delta/reconcile.h"
#include "storage/storage.h"

#include <inttypes.h>

#define LATEST_MS INT64_C(253402300799999) /* the end of the year 9999 */

static void release_memory(void *resource) {
    for (lch_delta_memory *memory = resource; memory && --memory->references == 0;) {
        lch_delta_memory *earlier = memory->earlier;
        lch_arena_free(&memory->arena);
        lch_free(memory);
        memory = earlier;
    }
}

static lochan_status add_memory(lch_table *table, lch_delta_state *state, lochan_error *err) {
    lch_delta_memory *memory, *earlier = state->memory;
    LCH_NEED(memory = lch_alloc_zeroed(1, sizeof *memory));
    atomic_init(&memory->references, 1);
    memory->numbering.names = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT)};
    if (earlier) {
        earlier->references++;
        memory->earlier = earlier;
        memory->weight = earlier->weight;
        memory->numbering = earlier->numbering;
    }
    state->memory = memory;
    return LCH_GOT(lch_arena_defer(&table->arena, release_memory, memory));
}

void lch_delta_table_keep_versions(lch_table *table, size_t count) {
    if (count >= table->version_count)
        return;
    table->versions += table->version_count - count;
    table->history += table->version_count - count;
    table->version_count = table->history_count = count;
}

static lochan_status reserve_versions(lch_table *table, size_t more, lochan_error *err) {
    lch_version *versions;
    lch_history_entry *history;
    size_t count = table->version_count;
    LCH_NEED(versions = lch_arena_bytes(&table->arena, (count + more) * sizeof *versions));
    LCH_NEED(history = lch_arena_bytes(&table->arena, (count + more) * sizeof *history));
    if (count) {
        memcpy(versions, table->versions, count * sizeof *versions);
        memcpy(history, table->history, count * sizeof *history);
    }
    table->versions = versions;
    table->history = history;
    return LOCHAN_OK;
}

static void release_history(void *resource) {
    lch_delta_history *history = resource;
    lch_table_release(history->whole);
    lch_table_release(history->earlier);
}

static lochan_status add_history(lch_table *table, lch_delta_state *state, lochan_error *err) {
    lch_delta_history *history, *before = state->history;
    LCH_NEW(&table->arena, history, 1);
    lch_table *earlier = before ? before->whole : NULL;
    if (earlier && lch_delta_state_of(earlier)->base)
        earlier = NULL; /* what is staged may never be committed */
    if (before && !earlier)
        earlier = before->earlier;
    history->earlier = earlier ? lch_table_retain(earlier) : NULL;
    state->history = history;
    return LCH_GOT(lch_arena_defer(&table->arena, release_history, history));
}

/* Until the replay, the lists are still those of `from`. */
lochan_status lch_delta_table_begin(const lch_address *address, const char *location,
                                    const lch_table *from, lch_table **out, lochan_error *err) {
    lch_delta_state *state;
    LCH_TRY(lch_table_new(&lch_delta_format, address, out, err));
    lch_table *table = *out;
    LCH_TRY(lch_catalog_keep(&table->arena, address->catalog, err));
    LCH_NEW(&table->arena, state, 1);
    table->native = state;
    *state = (lch_delta_state){.version = -1, .checkpoint_version = -1};
    if (from) {
        *state = *lch_delta_state_of(from);
        state->base = state->staging = NULL;
        state->pending = (lch_span){0};
        table->versions = from->versions;
        table->history = from->history;
        table->version_count = table->history_count = from->version_count;
    }
    LCH_NEED(table->location = lch_path_normal(&table->arena, location));
    LCH_NEED(state->log = lch_path_join(&table->arena, table->location, LCH_DELTA_LOG));
    LCH_TRY(add_history(table, state, err));
    return add_memory(table, state, err);
}

lochan_status lch_delta_table_borrow(lch_table *table, const lch_table *lender, lochan_error *err) {
    const lch_delta_state *from = lch_delta_state_of(lender);
    lch_delta_state *state = table->native;
    state->files = from->files;
    state->file_count = from->file_count;
    state->tombstones = from->tombstones;
    state->tombstone_count = from->tombstone_count;
    from->memory->references++;
    return LCH_GOT(lch_arena_defer(&table->arena, release_memory, from->memory));
}

void lch_delta_table_note_checkpoint(lch_table *table) {
    lch_delta_state *state = table->native;
    state->checkpoint_version = state->version;
    state->checkpoint_weight = state->memory->weight;
    lch_delta_table_keep_versions(table, 1);
}

lochan_status lch_delta_table_imitate(lch_table *table, const lch_table *model, lochan_error *err) {
    lch_delta_memory *memory = lch_delta_state_of(table)->memory;
    return lch_delta_numbering_copy(&memory->arena, &lch_delta_state_of(model)->memory->numbering,
                                    &memory->numbering, err);
}

static bool is_on(const lch_delta_layout *layout, const char *property) {
    return lch_delta_is_on(&layout->metadata->configuration, property);
}

void lch_delta_table_date(lch_table *table, int64_t modified_ms) {
    size_t index = table->version_count - 1;
    lch_version *version = (lch_version *)&table->versions[index];
    const lch_delta_version *native = version->native;
    int64_t stated = native->info.in_commit_ms;
    if (stated >= 0 && is_on(native->layout, LCH_DELTA_USE_COMMIT_TIMES))
        version->timestamp_ms = LCH_MIN(stated, LATEST_MS);
    else
        version->timestamp_ms =
            index ? LCH_MAX(modified_ms, version[-1].timestamp_ms + 1) : modified_ms;
    ((lch_history_entry *)table->history)[index] =
        (lch_history_entry){version->timestamp_ms, version->id};
}

static lch_span member_of(lch_span object, const char *name) {
    lch_json_cursor cursor = lch_json_cursor_over(object);
    lch_span key;
    LCH_JSON_EACH_MEMBER(&cursor, &key) {
        lch_span value = lch_json_take_value(&cursor);
        if (lch_span_equal(key, lch_span_of(name)))
            return value;
    }
    return lch_span_of("null");
}

static bool only_appends(const char *operation, lch_span info) {
    if (strcmp(operation, "CREATE TABLE") == 0 || strcmp(operation, "CREATE TABLE AS SELECT") == 0)
        return true;
    bool streams = strcmp(operation, "STREAMING UPDATE") == 0;
    if (!streams && strcmp(operation, "WRITE") != 0)
        return false;
    lch_span mode =
        member_of(member_of(info, "operationParameters"), streams ? "outputMode" : "mode");
    return lch_span_is(mode, "\"Append\"") || lch_span_is(mode, "\"ErrorIfExists\"");
}

/* `commit` is NULL for a version that is known only from a checkpoint or a compaction. */
static lochan_status add_version(lch_table *table, const lch_delta_step *last,
                                 const lch_delta_step *commit, lochan_error *err) {
    lch_delta_state *state = table->native;
    lch_delta_version *native;
    LCH_NEW(&state->memory->arena, native, 1);
    *native =
        (lch_delta_version){{.in_commit_ms = LCH_DELTA_ABSENT}, state->layout, state->protocol};
    if (commit)
        native->info = commit->actions.info;
    int64_t number = last->file.version;
    size_t index = table->version_count;
    bool keeps_rows = commit && !commit->actions.changes_data;
    if (index && state->version == number) { /* more is staged on a staged version */
        const lch_version *before = &table->versions[--index];
        keeps_rows &= before->keeps_rows;
        if (!native->info.json.size)
            native->info = ((const lch_delta_version *)before->native)->info;
    }
    const char *operation = native->info.operation ? native->info.operation : "";
    ((lch_version *)table->versions)[index] = (lch_version){
        .id = number,
        .parent_id = number - 1,
        .has_parent = number > 0,
        .sequence = number,
        .operation = operation,
        .keeps_rows = keeps_rows,
        .only_appends = only_appends(operation, native->info.json),
        .only_deletes = strcmp(operation, "DELETE") == 0 || strcmp(operation, "TRUNCATE") == 0,
        .schema = &state->layout->schema,
        .native = native};
    table->version_count = table->history_count = index + 1;
    const lch_delta_log_file *dated = &(commit ? commit : last)->file;
    lch_delta_table_date(table, LCH_MAX(dated->modified_ms, dated->earliest_ms));
    state->version = number;
    state->last_commit_bytes = commit ? commit->file.bytes : -1;
    state->last_commit_ms = commit ? commit->file.modified_ms : -1;
    state->last_commit_hash = commit ? commit->hash : 0;
    return LOCHAN_OK;
}

static lochan_status update_layout(lch_delta_state *state, const lch_delta_metadata *metadata,
                                   const lch_field *numbered, lochan_error *err) {
    if (!state->protocol || !metadata)
        return lch_fail(err, LOCHAN_CORRUPT, "the log has no %s action",
                        metadata ? "protocol" : "metaData");
    lch_delta_mapping mapping = lch_delta_mapping_of(state->protocol, metadata);
    if (state->layout && state->layout->mapping == mapping &&
        (state->layout->metadata == metadata ||
         lch_span_equal(state->layout->metadata->json, metadata->json)))
        return LOCHAN_OK;
    lch_table_release(state->history->earlier); /* its ids may clash with new ones */
    state->history->earlier = NULL;
    return lch_delta_layout_new(&state->memory->arena, metadata, mapping, numbered,
                                &state->memory->numbering, &state->layout, err);
}

static lochan_status add_versions(lch_table *table, lch_delta_steps steps,
                                  const lch_field *numbered, lochan_error *err) {
    lch_delta_state *state = table->native;
    const lch_delta_metadata *metadata = state->layout ? state->layout->metadata : NULL;
    const lch_delta_step *commit = NULL;
    LCH_TRY(reserve_versions(table, steps.count, err));
    for (size_t i = 0; i < steps.count; i++) {
        const lch_delta_step *step = &steps.items[i];
        state->memory->weight += 1 + step->actions.file_count;
        state->protocol = step->actions.protocol ? step->actions.protocol : state->protocol;
        metadata = step->actions.metadata ? step->actions.metadata : metadata;
        commit = step->file.kind == LCH_DELTA_COMMIT ? step : commit;
        if (step->file.kind == LCH_DELTA_CHECKPOINT) {
            state->checkpoint_version = step->file.version;
            state->checkpoint_weight = state->memory->weight;
        }
        if (i + 1 < steps.count && step[1].file.version == step->file.version)
            continue;
        LCH_TRY(lch_error_at(err, update_layout(state, metadata, numbered, err), "version %" PRId64,
                             step->file.version));
        LCH_TRY(add_version(table, step, commit, err));
        commit = NULL;
    }
    return LOCHAN_OK;
}

static lochan_status describe(lch_table *table, lochan_error *err) {
    const lch_delta_state *state = table->native;
    const lch_delta_layout *layout = state->layout;
    const lch_delta_numbering *numbering = &state->memory->numbering;
    table->identity = layout->metadata->id;
    table->current = &table->versions[table->version_count - 1];
    table->schema = &layout->schema;
    table->stored_schema = &layout->stored;
    table->schema_id = layout->number;
    table->last_field_id = numbering->last_field_id;
    table->name_mapping = &numbering->names;
    table->match_by_name = true;
    table->specs = numbering->specs;
    table->spec_count = numbering->spec_count;
    table->spec = &numbering->specs[layout->spec.id];
    table->properties = layout->properties;
    table->constraints = layout->constraints;
    table->constraint_count = layout->constraint_count;
    table->can = (lch_abilities){
        .delete_positions = lch_delta_supports(state->protocol, "deletionVectors") &&
                            is_on(layout, LCH_DELTA_USE_VECTORS),
        .append_only = is_on(layout, "delta.appendOnly"),
        .change_feed = lch_delta_supports(state->protocol, "changeDataFeed") &&
                       is_on(layout, "delta.enableChangeDataFeed")};
    LCH_TRY(lch_delta_why_read_only(&table->arena, state->protocol, &table->can.read_only, err));
    if (!table->can.read_only)
        table->can.read_only = layout->read_only;
    return LCH_GOT(table->metadata_location =
                       lch_delta_commit_path(&table->arena, state->log, state->version));
}

lochan_status lch_delta_table_replay(lch_table *table, lch_delta_steps steps,
                                     const lch_field *numbered, lochan_error *err) {
    lch_delta_state *state = table->native;
    /* First, since an unknown feature is the likely cause of anything else that looks wrong. */
    for (size_t i = steps.count; i-- > 0;) {
        if (steps.items[i].actions.protocol) {
            LCH_TRY(lch_delta_check_readable(steps.items[i].actions.protocol, err));
            break;
        }
    }
    LCH_TRY(add_versions(table, steps, numbered, err));
    LCH_TRY(lch_delta_reconcile(&table->arena, steps, state, err));
    return describe(table, err);
}

lochan_status lch_delta_empty(const lch_address *address, const char *location, lch_table **out,
                              lochan_error *err) {
    lch_table *table = NULL;
    lochan_status status = lch_delta_table_begin(address, location, NULL, &table, err);
    if (status == LOCHAN_OK)
        *out = table;
    else
        lch_table_release(table);
    return status;
}

static lochan_status replay_lines(lch_table *table, int64_t version, lch_span lines,
                                  const lch_field *numbered, lochan_error *err) {
    lch_arena *arena = lch_delta_arena_of(table);
    lch_delta_step step = {{LCH_DELTA_COMMIT, .version = version, .bytes = (int64_t)lines.size,
                            .modified_ms = lch_wall_clock_ms()},
                           .hash = lch_hash_bytes(lines)};
    char *text;
    LCH_NEED(text = lch_arena_text(arena, lines));
    LCH_TRY(lch_delta_actions_parse(arena, text, lines.size, &step.actions, err));
    return lch_delta_table_replay(table, (lch_delta_steps){&step, 1}, numbered, err);
}

static lochan_status mark_staged(lch_table *staged, const lch_table *from, lch_span lines,
                                 lochan_error *err) {
    const lch_delta_state *before = lch_delta_state_of(from);
    lch_delta_state *state = staged->native;
    lch_table *base = lch_table_retain(before->base ? before->base : from);
    LCH_TRY(lch_table_defer(&staged->arena, base, err));
    state->base = base;
    staged->metadata_location = base->metadata_location; /* NULL for a table that is new */
    lch_buffer pending = {0};
    lch_buffer_add(&pending, before->pending.data, before->pending.size);
    lch_buffer_add(&pending, lines.data, lines.size);
    state->pending.size = pending.size;
    return LCH_GOT(state->pending.data = lch_buffer_finish(&pending, &staged->arena));
}

lochan_status lch_delta_apply(lch_context *ctx, const lch_table *table, lch_span lines,
                              const lch_field *numbered, lch_table **out, lochan_error *err) {
    const lch_delta_state *before = lch_delta_state_of(table);
    lch_table *staged = NULL;
    lochan_status status;
    LCH_CHECK(lch_context_check(ctx, err));
    LCH_CHECK(lch_delta_table_begin(&table->address, table->location, table, &staged, err));
    LCH_CHECK(replay_lines(staged, before->version + !before->base, lines, numbered, err));
    LCH_CHECK(mark_staged(staged, table, lines, err));
    *out = lch_table_retain(staged);
done:
    lch_table_release(staged);
    return status;
}

lochan_status lch_delta_committed(lch_context *ctx, const lch_table *staged, lch_span lines,
                                  lch_table **out, lochan_error *err) {
    const lch_delta_state *state = lch_delta_state_of(staged);
    lch_table *table = NULL;
    lochan_status status;
    LCH_CHECK(lch_context_check(ctx, err));
    LCH_CHECK(lch_delta_table_begin(&staged->address, staged->location, state->base, &table, err));
    lch_delta_table_keep_versions(table, LCH_DELTA_RECENT_VERSIONS);
    if (state->layout != lch_delta_state_of(state->base)->layout)
        LCH_CHECK(lch_delta_table_imitate(table, staged, err));
    LCH_CHECK(replay_lines(table, state->version, lines, NULL, err));
    *out = lch_table_retain(table);
done:
    lch_table_release(table);
    return status;
}
