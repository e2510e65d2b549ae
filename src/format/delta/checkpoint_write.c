#include "format/delta/checkpoint_write.h"

#include "base/system.h"
#include "codec/json.h"
#include "column/builder.h"
#include "expr/parser.h"
#include "format/delta/checkpoint_structs.h"
#include "format/delta/properties.h"
#include "format/delta/replay.h"
#include "format/delta/write.h"

#include <inttypes.h>

#define SHORTEST_INTERVAL 10
#define LONGEST_INTERVAL 100
#define FILES_PER_ACTION                                                                           \
    10 /* the most that a checkpoint repeats for each action that it covers                        \
        */
#define DEFAULT_RETENTION_MS (INT64_C(7) * 24 * 60 * 60 * 1000)
#define GROUP_ROWS 32768
#define LAST_CHECKPOINT "_last_checkpoint"

#define TEXT_MAP "MAP<STRING, STRING>"
#define FILE_COLUMNS                                                                               \
    "path: STRING, partitionValues: " TEXT_MAP ", size: BIGINT, dataChange: BOOLEAN, "             \
    "deletionVector: STRUCT<storageType: STRING, pathOrInlineDv: STRING, offset: INT, "            \
    "sizeInBytes: INT, cardinality: BIGINT>, baseRowId: BIGINT, defaultRowCommitVersion: BIGINT"

/* The functions below fill in the members in this order. */
typedef enum { PROTOCOL, METADATA, TRANSACTION, DOMAIN, ADD, REMOVE, V2_MARK } action;
static const char columns[] =
    "protocol STRUCT<minReaderVersion: INT, minWriterVersion: INT, readerFeatures: ARRAY<STRING>, "
    "writerFeatures: ARRAY<STRING>>, "
    "metaData STRUCT<id: STRING, name: STRING, description: STRING, "
    "format: STRUCT<provider: STRING, options: " TEXT_MAP ">, schemaString: STRING, "
    "partitionColumns: ARRAY<STRING>, configuration: " TEXT_MAP ", createdTime: BIGINT>, "
    "txn STRUCT<appId: STRING, version: BIGINT, lastUpdated: BIGINT>, "
    "domainMetadata STRUCT<domain: STRING, configuration: STRING, removed: BOOLEAN>, "
    "add STRUCT<" FILE_COLUMNS ", modificationTime: BIGINT, tags: " TEXT_MAP
    ", clusteringProvider: STRING>, "
    "remove STRUCT<" FILE_COLUMNS ", deletionTimestamp: BIGINT, extendedFileMetadata: BOOLEAN>, "
    "checkpointMetadata STRUCT<version: BIGINT, tags: " TEXT_MAP ">";

typedef struct {
    lch_context *ctx;
    const lch_table *table;
    const lch_delta_state *state;
    lch_arena arena;
    lch_field schema;
    bool is_v2, stats_as_json;
    const lch_field *parsed_stats, *parsed_partition; /* in `add`, after the rest, or NULL */
    const lch_parquet_layout *layout;
    lch_builder rows;
    int64_t row_count;
    lch_output *output;
    lch_parquet_writer *writer;
} checkpoint;

static void add_number(lch_builder *column, int64_t value) {
    lch_builder_value(column, (lch_value){.integer = value, .present = value != LCH_DELTA_ABSENT});
}

static void add_text(lch_builder *column, const char *text) {
    lch_arena arena = {0};
    lch_span plain = text ? lch_delta_plain_text(&arena, text) : (lch_span){0};
    lch_builder_value(column, (lch_value){.bytes = plain, .present = plain.data != NULL});
    column->values.failed |= text && !plain.data;
    lch_arena_free(&arena);
}

static void add_map(lch_builder *column, const lch_options *map, bool present) {
    if (!present) {
        lch_builder_null(column);
        return;
    }
    lch_builder *entries = column->children;
    for (size_t i = 0; i < map->count; i++) {
        add_text(&entries->children[0], map->items[i].key);
        add_text(&entries->children[1], map->items[i].value);
        lch_builder_end_row(entries);
    }
    lch_builder_end_row(column);
}

static void add_names(lch_builder *column, const char *const *names, size_t count, bool present) {
    if (!present) {
        lch_builder_null(column);
        return;
    }
    for (size_t i = 0; i < count; i++)
        lch_builder_string(column->children, names[i]);
    lch_builder_end_row(column);
}

static lochan_status flush(checkpoint *self, lochan_error *err) {
    lch_vector *batch;
    lch_parquet_group *group = NULL;
    lochan_status status;
    LCH_TRY(lch_builder_finish(&self->rows, &batch, err));
    if (batch->length) {
        lch_piece all = {batch, 0, batch->length};
        LCH_CHECK(lch_parquet_encode(self->ctx, self->layout, &all, 1, &group, err));
        LCH_CHECK(lch_parquet_writer_add(self->writer, group, err));
    }
    status = LOCHAN_OK;
done:
    lch_parquet_group_free(group);
    lch_vector_release(batch);
    return status;
}

static lch_builder *members_of(checkpoint *self, action kind) {
    return self->rows.children[kind].children;
}

static lochan_status end_action(checkpoint *self, action kind, lochan_error *err) {
    for (size_t i = 0; i < self->rows.child_count; i++) {
        if (i == kind)
            lch_builder_end_row(&self->rows.children[i]);
        else
            lch_builder_null(&self->rows.children[i]);
    }
    lch_builder_end_row(&self->rows);
    return ++self->row_count % GROUP_ROWS ? LOCHAN_OK : flush(self, err);
}

static lochan_status add_protocol(checkpoint *self, lochan_error *err) {
    const lch_delta_protocol *protocol = self->state->protocol;
    lch_builder *next = members_of(self, PROTOCOL);
    add_number(next++, protocol->reader_version);
    add_number(next++, protocol->writer_version);
    add_names(next++, protocol->reader_features, protocol->reader_feature_count,
              protocol->reader_version >= LCH_DELTA_LISTING_READER);
    add_names(next, protocol->writer_features, protocol->writer_feature_count,
              protocol->writer_version >= LCH_DELTA_LISTING_WRITER);
    return end_action(self, PROTOCOL, err);
}

static lochan_status add_metadata(checkpoint *self, lochan_error *err) {
    const lch_delta_metadata *metadata = self->state->layout->metadata;
    json_object *json = NULL;
    lch_options options = {0};
    if (metadata->json.size)
        LCH_TRY(lch_json_parse(&self->arena, metadata->json, &json, err));
    LCH_TRY(lch_json_options(&self->arena, lch_json_get(json, "format"), "options", &options, err));
    lch_builder *next = members_of(self, METADATA);
    lch_builder_string(next++, metadata->id);
    lch_builder_string(next++, metadata->name);
    lch_builder_string(next++, metadata->description);
    lch_builder_string(&next->children[0], "parquet");
    add_map(&next->children[1], &options, true);
    lch_builder_end_row(next++);
    lch_builder_string(next++, metadata->schema_json);
    add_names(next++, metadata->partition_columns, metadata->partition_count, true);
    add_map(next++, &metadata->configuration, true);
    add_number(next, metadata->created_ms);
    return end_action(self, METADATA, err);
}

static lochan_status add_bookkeeping(checkpoint *self, lochan_error *err) {
    const lch_delta_state *state = self->state;
    for (size_t i = 0; i < state->transaction_count; i++) {
        lch_builder *next = members_of(self, TRANSACTION);
        lch_builder_string(next++, state->transactions[i].application);
        add_number(next++, state->transactions[i].version);
        add_number(next, state->transactions[i].updated_ms);
        LCH_TRY(end_action(self, TRANSACTION, err));
    }
    for (size_t i = 0; i < state->domain_count; i++) {
        lch_builder *next = members_of(self, DOMAIN);
        lch_builder_string(next++, state->domains[i].name);
        lch_builder_string(next++, state->domains[i].configuration);
        add_number(next, false);
        LCH_TRY(end_action(self, DOMAIN, err));
    }
    if (!self->is_v2)
        return LOCHAN_OK;
    add_number(members_of(self, V2_MARK), state->version);
    lch_builder_null(members_of(self, V2_MARK) + 1);
    return end_action(self, V2_MARK, err);
}

static void add_vector(lch_builder *column, const lch_delta_vector *vector) {
    if (!vector) {
        lch_builder_null(column);
        return;
    }
    lch_builder *next = column->children;
    lch_builder_string(next++, (const char[]){vector->storage, '\0'});
    lch_builder_string(next++, vector->address);
    add_number(next++, vector->offset);
    add_number(next++, vector->bytes);
    add_number(next, vector->rows);
    lch_builder_end_row(column);
}

/* Gives the member after those that adds and removes share. */
static lch_builder *add_file_columns(lch_builder *next, const lch_delta_file *file) {
    bool is_add = file->kind == LCH_DELTA_ADD;
    lch_builder_string(next++, file->path);
    add_map(next++, &file->partition, is_add || file->has_partition);
    add_number(next++, file->bytes);
    add_number(next++, false);
    add_vector(next++, file->vector);
    add_number(next++, file->base_row_id);
    add_number(next++, file->default_row_commit_version);
    add_number(next++, is_add ? LCH_MAX(file->timestamp_ms, 0) : file->timestamp_ms);
    return next;
}

static lochan_status add_file(checkpoint *self, const lch_delta_file *file, lochan_error *err) {
    lch_builder *next = add_file_columns(members_of(self, ADD), file);
    add_map(next++, &file->tags, file->tags.count > 0);
    lch_builder_string(next++, file->clustering_provider);
    if (self->stats_as_json)
        lch_builder_value(next++, (lch_value){.bytes = file->stats, .present = file->stats.size});
    if (self->parsed_stats)
        LCH_TRY(lch_delta_add_parsed_stats(next++, self->parsed_stats, file->stats, err));
    if (self->parsed_partition)
        LCH_TRY(
            lch_delta_add_parsed_partition(next, self->parsed_partition, &file->partition, err));
    return end_action(self, ADD, err);
}

static lochan_status add_files(checkpoint *self, int64_t retention_ms, lochan_error *err) {
    const lch_delta_state *state = self->state;
    for (size_t i = 0; i < state->file_count; i++)
        LCH_TRY(add_file(self, state->files[i], err));
    int64_t expired_ms =
        lch_wall_clock_ms() - (retention_ms < 0 ? DEFAULT_RETENTION_MS : retention_ms);
    for (size_t i = 0; i < state->tombstone_count; i++) {
        const lch_delta_file *file = state->tombstones[i];
        if (file->timestamp_ms <= expired_ms)
            continue;
        add_number(add_file_columns(members_of(self, REMOVE), file),
                   file->has_partition && file->bytes != LCH_DELTA_ABSENT);
        LCH_TRY(end_action(self, REMOVE, err));
    }
    return LOCHAN_OK;
}

static lochan_status choose_schema(checkpoint *self, lochan_error *err) {
    const lch_options *properties = &self->table->properties;
    const lch_delta_layout *layout = self->state->layout;
    lch_arena *arena = &self->arena;
    LCH_TRY(lch_columns_from_text(arena, columns, &self->schema, err));
    LCH_TRY(lch_options_bool(properties, LCH_DELTA_STATS_AS_JSON, true, &self->stats_as_json, err));
    self->is_v2 = lch_delta_configured_features(properties) &
                  lch_delta_features_of(self->state->protocol) & LCH_DELTA_V2_CHECKPOINT;
    self->schema.child_count -= !self->is_v2;

    lch_field *add = &self->schema.children[ADD], *members;
    LCH_NEW(arena, members, add->child_count + 3);
    add->children = memcpy(members, add->children, add->child_count * sizeof *members);
    if (self->stats_as_json)
        members[add->child_count++] = (lch_field){"stats", LCH_TYPE(LCH_STRING)};
    if (!lch_delta_is_on(properties, LCH_DELTA_STATS_AS_STRUCT))
        return LOCHAN_OK;
    self->parsed_stats = &members[add->child_count];
    LCH_TRY(lch_delta_parsed_stats_field(arena, self->table, &members[add->child_count++], err));
    if (!layout->metadata->partition_count)
        return LOCHAN_OK;
    self->parsed_partition = &members[add->child_count];
    return lch_delta_parsed_partition_field(arena, layout, &members[add->child_count++], err);
}

static lochan_status write_hint(checkpoint *self, int64_t bytes, lochan_error *err) {
    const lch_delta_state *state = self->state;
    const char *checksum = lch_path_join(&self->arena, state->log, "." LAST_CHECKPOINT ".crc");
    const char *path = lch_path_join(&self->arena, state->log, LAST_CHECKPOINT);
    const char *text = lch_arena_printf(&self->arena,
                                        "{\"version\":%" PRId64 ",\"size\":%" PRId64
                                        ",\"sizeInBytes\":%" PRId64 ",\"numOfAddFiles\":%zu}\n",
                                        state->version, self->row_count, bytes, state->file_count);
    LCH_NEED(checksum && path && text);
    /* Hadoop would hold the new hint to the old one's checksum. */
    LCH_TRY(lch_storage_remove(self->ctx, checksum, err));
    return lch_storage_replace(self->ctx, path, lch_span_of(text), err);
}

static lochan_status write_checkpoint(checkpoint *self, lochan_error *err) {
    lch_write_policy policy;
    lch_parquet_summary summary;
    const char *path = lch_arena_printf(&self->arena, "%s/%020" PRId64 ".checkpoint.parquet",
                                        self->state->log, self->state->version);
    LCH_NEED(path);
    LCH_TRY(lch_delta_write_policy(self->table, &policy, err));
    LCH_TRY(choose_schema(self, err));
    LCH_TRY(lch_builder_init(&self->rows, &self->schema, err));
    LCH_TRY(
        lch_parquet_layout_new(&self->arena, &self->schema, &policy.parquet, &self->layout, err));
    LCH_TRY(lch_output_replace(self->ctx, path, &self->output, err));
    LCH_TRY(lch_parquet_writer_new(self->layout, self->output, &self->writer, err));
    LCH_TRY(add_protocol(self, err));
    LCH_TRY(add_metadata(self, err));
    LCH_TRY(add_bookkeeping(self, err));
    LCH_TRY(add_files(self, policy.retention_ms, err));
    LCH_TRY(flush(self, err));
    LCH_TRY(lch_parquet_writer_finish(self->writer, &self->arena, &summary, err));
    LCH_TRY(lch_output_finish(self->output, err));
    /* The hint must not outlast a crash that the checkpoint's name does not. */
    LCH_TRY(lch_storage_sync(self->ctx, self->state->log, &path, 1, err));
    return write_hint(self, summary.bytes, err);
}

/* A checkpoint repeats every file. So unless the table sets an interval, one waits until enough has
 * been logged to be worth its size, and the cost for each commit does not grow with the table. */
bool lch_delta_checkpoint_is_due(const lch_table *table) {
    const lch_delta_state *state = lch_delta_state_of(table);
    lochan_error ignored;
    int64_t interval;
    if (lch_options_int(&table->properties, LCH_DELTA_CHECKPOINT_INTERVAL, 0, &interval,
                        &ignored) == LOCHAN_OK &&
        interval > 0)
        return state->version && state->version % interval == 0;
    if (!state->version || state->version % SHORTEST_INTERVAL)
        return false;
    size_t logged = state->memory->weight - state->checkpoint_weight;
    return state->version - state->checkpoint_version >= LONGEST_INTERVAL ||
           logged * FILES_PER_ACTION >= state->file_count + state->tombstone_count;
}

lochan_status lch_delta_checkpoint_write(lch_context *ctx, const lch_table *table,
                                         lochan_error *err) {
    checkpoint self = {ctx, table, lch_delta_state_of(table)};
    lochan_status status = write_checkpoint(&self, err);
    lch_parquet_writer_free(self.writer);
    lch_output_close(self.output);
    lch_builder_free(&self.rows);
    lch_arena_free(&self.arena);
    return status;
}
