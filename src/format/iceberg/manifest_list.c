/* Reads the list of a snapshot's manifests. */
#include "format/iceberg/layout.h"
#include "format/iceberg/manifest.h"

#include <inttypes.h>

/* The sizes at which Avro's libraries end a block: Rust's and Python's, and Java's. */
static const size_t block_limits[] = {16000, 64000};

enum {
    PATH,
    LENGTH,
    SPEC_ID,
    CONTENT,
    SEQUENCE,
    MIN_SEQUENCE,
    SNAPSHOT_ID,
    RANGES,
    FILES,
    ROWS = FILES + LCH_ENTRY_STATES,
    LIST_FIELDS = ROWS + LCH_ENTRY_STATES
};
static const lch_known_field list_fields[LIST_FIELDS] = {
    {500, "manifest_path"},     {501, "manifest_length"},     {502, "partition_spec_id"},
    {517, "content"},           {515, "sequence_number"},     {516, "min_sequence_number"},
    {503, "added_snapshot_id"}, {507, "partitions"},          {505, "existing_files_count"},
    {504, "added_files_count"}, {506, "deleted_files_count"}, {513, "existing_rows_count"},
    {512, "added_rows_count"},  {514, "deleted_rows_count"}};

enum { HAS_NULL, HAS_NAN, LOWER, UPPER, RANGE_FIELDS };
static const lch_known_field range_fields[RANGE_FIELDS] = {
    {509, "contains_null"}, {518, "contains_nan"}, {510, "lower_bound"}, {511, "upper_bound"}};

static const lch_manifest unknown_manifest = {
    .snapshot_id = -1, .files = {-1, -1, -1}, .rows = {-1, -1, -1}};

typedef struct {
    lch_arena *arena;
    const lch_table *table;
    const lch_avro_type *record, *range;
    const size_t *slots, *range_slots;
    bool may_be_cut; /* it has no block, or ends just where a writer would start another */
} list_reader;

static lch_partition_range read_range(const list_reader *reader, lch_avro_cursor *cursor) {
    lch_partition_range range = {.has_null = true};
    for (size_t i = 0; i < reader->range->count; i++) {
        const lch_avro_type *type = reader->range->members[i].type;
        size_t slot = reader->range_slots[i];
        if (slot == LOWER || slot == UPPER) {
            *(slot == LOWER ? &range.lower : &range.upper) = lch_layout_bytes(cursor, type);
        } else if (slot == RANGE_FIELDS) {
            lch_avro_skip(cursor, type);
        } else if (lch_layout_enter(cursor, &type, LCH_AVRO_BOOLEAN, LCH_AVRO_BOOLEAN)) {
            *(slot == HAS_NULL ? &range.has_null : &range.has_nan) = lch_avro_boolean(cursor);
            range.nan_is_known |= slot == HAS_NAN;
        }
    }
    return range;
}

static lochan_status read_ranges(const list_reader *reader, lch_avro_cursor *cursor,
                                 const lch_avro_type *type, lch_partition_range **ranges,
                                 size_t *count, lochan_error *err) {
    if (!lch_layout_enter(cursor, &type, LCH_AVRO_ARRAY, LCH_AVRO_ARRAY))
        return LOCHAN_OK;
    for (size_t items; (items = lch_avro_items(cursor));) {
        if (*count + items > LCH_MAX_PARTITION_FIELDS ||
            lch_avro_without_null(type->members->type) != reader->range)
            lch_avro_reject(cursor);
        for (size_t i = 0; i < items && !cursor->failed; i++) {
            if (lch_avro_branch(cursor, type->members->type) != reader->range)
                lch_avro_reject(cursor);
            lch_partition_range range = read_range(reader, cursor);
            if (range.lower.data)
                LCH_NEED(range.lower.data = lch_arena_text(reader->arena, range.lower));
            if (range.upper.data)
                LCH_NEED(range.upper.data = lch_arena_text(reader->arena, range.upper));
            LCH_PUSH(reader->arena, *ranges, *count, range);
        }
    }
    return LOCHAN_OK;
}

static lochan_status find_spec(const lch_table *table, int64_t id, lch_manifest *manifest,
                               lochan_error *err) {
    if (id != (int32_t)id || !(manifest->spec = lch_table_spec(table, (int32_t)id)))
        return lch_fail(err, LOCHAN_CORRUPT, "the table has no partition spec %" PRId64, id);
    return LOCHAN_OK;
}

static lochan_status read_manifest(const list_reader *reader, lch_avro_cursor *cursor,
                                   lch_manifest *out, lochan_error *err) {
    int64_t numbers[LIST_FIELDS] = {[SNAPSHOT_ID] = -1, [FILES] = -1, -1, -1, -1, -1, -1};
    lch_span path = {0};
    size_t range_count = 0;
    *out = unknown_manifest;
    for (size_t i = 0; i < reader->record->count; i++) {
        const lch_avro_type *type = reader->record->members[i].type;
        size_t slot = reader->slots[i];
        if (slot == PATH)
            path = lch_layout_bytes(cursor, type);
        else if (slot == RANGES)
            LCH_TRY(read_ranges(reader, cursor, type, &out->ranges, &range_count, err));
        else if (slot < LIST_FIELDS)
            numbers[slot] = lch_layout_number(cursor, type, numbers[slot]);
        else
            lch_avro_skip(cursor, type);
    }
    if (cursor->failed || !lch_is_usable_path(path) || (uint64_t)numbers[CONTENT] > 1 ||
        numbers[LENGTH] < 0 || numbers[SEQUENCE] < 0)
        return lch_fail(err, LOCHAN_CORRUPT, "an entry is damaged");
    LCH_NEED(out->path = lch_arena_text(reader->arena, path));
    LCH_TRY(find_spec(reader->table, numbers[SPEC_ID], out, err));
    out->bytes = numbers[LENGTH];
    out->holds_deletes = numbers[CONTENT] == 1;
    out->sequence = numbers[SEQUENCE];
    out->min_sequence = numbers[MIN_SEQUENCE];
    out->snapshot_id = numbers[SNAPSHOT_ID];
    memcpy(out->files, &numbers[FILES], sizeof out->files);
    memcpy(out->rows, &numbers[ROWS], sizeof out->rows);
    if (range_count != out->spec->count)
        out->ranges = NULL;
    return LOCHAN_OK;
}

static lochan_status match_layout(list_reader *reader, lch_arena *scratch, lochan_error *err) {
    LCH_TRY(lch_layout_match(scratch, reader->record, list_fields, LIST_FIELDS, SPEC_ID + 1,
                             &reader->slots, err));
    for (size_t i = 0; i < reader->record->count; i++) {
        const lch_avro_type *list = lch_avro_without_null(reader->record->members[i].type);
        if (reader->slots[i] != RANGES)
            continue;
        bool is_list = list && list->kind == LCH_AVRO_ARRAY;
        reader->range = is_list ? lch_avro_without_null(list->members->type) : NULL;
        LCH_TRY(lch_layout_match(scratch, reader->range, range_fields, RANGE_FIELDS, 0,
                                 &reader->range_slots, err));
    }
    return LOCHAN_OK;
}

static bool fills_block(size_t size_before, size_t size_after) {
    for (size_t i = 0; i < LCH_COUNT(block_limits); i++)
        if (size_before < block_limits[i] && size_after >= block_limits[i])
            return true;
    return false;
}

static lochan_status decode_list(list_reader *reader, lch_arena *scratch, lch_buffer *block,
                                 lch_span content, lch_manifests *out, lochan_error *err) {
    lch_avro_file file;
    LCH_TRY(lch_avro_open(scratch, content, &file, err));
    reader->record = file.schema;
    LCH_TRY(match_layout(reader, scratch, err));
    for (size_t i = 0; i < file.block_count; i++) {
        lch_avro_cursor cursor;
        LCH_TRY(lch_avro_block_open(&file, i, block, &cursor, err));
        const char *start = cursor.at;
        for (int64_t record = 0; record < file.blocks[i].records; record++) {
            lch_manifest manifest;
            size_t size_before = (size_t)(cursor.at - start);
            LCH_TRY(read_manifest(reader, &cursor, &manifest, err));
            reader->may_be_cut = fills_block(size_before, (size_t)(cursor.at - start));
            LCH_PUSH(reader->arena, out->items, out->count, manifest);
        }
        if (cursor.at != cursor.end)
            return lch_fail(err, LOCHAN_CORRUPT, "a block is damaged");
    }
    return LOCHAN_OK;
}

/* Early writers of format 1 named the manifests in the snapshot, and the spec in each manifest. */
static lochan_status read_inline(lch_context *ctx, const list_reader *reader, lch_arena *scratch,
                                 const lch_log_entry *snapshot, lch_manifests *out,
                                 lochan_error *err) {
    json_object *json, *paths;
    LCH_TRY(lch_json_parse(scratch, snapshot->text, &json, err));
    LCH_TRY(lch_json_need(json, "manifests", json_type_array, &paths, err));
    for (size_t i = 0; i < lch_json_count(paths); i++) {
        lch_manifest manifest = unknown_manifest;
        lch_span content;
        lch_avro_file file;
        int64_t spec_id;
        const char *path;
        LCH_NEED(manifest.path =
                     lch_arena_text(reader->arena, lch_json_span(lch_json_at(paths, i))));
        LCH_NEED(path = lch_metadata_rebase(scratch, reader->table, manifest.path));
        LCH_TRY(lch_storage_read(ctx, scratch, path, &content, err));
        LCH_TRY(
            lch_error_at(err, lch_avro_open_unparsed(scratch, content, &file, err), "%s", path));
        LCH_TRY(lch_options_int(&file.metadata, "partition-spec-id", 0, &spec_id, err));
        LCH_TRY(find_spec(reader->table, spec_id, &manifest, err));
        manifest.bytes = (int64_t)content.size;
        manifest.snapshot_id = snapshot->snapshot_id;
        LCH_PUSH(reader->arena, out->items, out->count, manifest);
    }
    return LOCHAN_OK;
}

/* INT64_MAX if a manifest does not say. */
static int64_t count_live_files(lch_manifests manifests, bool of_deletes) {
    int64_t files = 0;
    for (size_t i = 0; i < manifests.count; i++) {
        const lch_manifest *manifest = &manifests.items[i];
        for (int state = 0; state < LCH_ENTRY_DELETED; state++)
            if (manifest->holds_deletes == of_deletes)
                files = manifest->files[state] < 0 ? INT64_MAX
                                                   : lch_add_counts(files, manifest->files[state]);
    }
    return files;
}

/* An Avro file that is cut between blocks looks whole, but falls short of the summary's totals.
 * Some writers get those wrong, so they count only against a list that may be cut. */
static lochan_status check_complete(lch_arena *scratch, const lch_log_entry *snapshot,
                                    lch_manifests manifests, lochan_error *err) {
    static const char *const totals[] = {"total-data-files", "total-delete-files"};
    json_object *json;
    LCH_TRY(lch_json_parse(scratch, snapshot->text, &json, err));
    for (size_t i = 0; i < LCH_COUNT(totals); i++) {
        int64_t total, found = count_live_files(manifests, i == 1);
        json_object *text = lch_json_get(lch_json_get(json, "summary"), totals[i]);
        if (lch_parse_int64(lch_json_span(text), &total) && total > found)
            return lch_fail(err, LOCHAN_CORRUPT,
                            "it is cut short: it leads to %" PRId64 " files, but %s is %" PRId64,
                            found, totals[i], total);
    }
    return LOCHAN_OK;
}

lochan_status lch_manifest_list_read(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     const lch_version *version, lch_manifests *out,
                                     lochan_error *err) {
    *out = (lch_manifests){0};
    if (!version)
        return LOCHAN_OK;
    const lch_log_entry *snapshot = version->native;
    list_reader reader = {.arena = arena, .table = table, .may_be_cut = true};
    lch_arena scratch = {0};
    lch_buffer block = {0};
    lch_span content;
    const char *path;
    lochan_status status;
    if (!snapshot->path) {
        status = read_inline(ctx, &reader, &scratch, snapshot, out, err);
        goto done;
    }
    LCH_CHECK(LCH_GOT(path = lch_metadata_rebase(&scratch, table, snapshot->path)));
    LCH_CHECK(lch_storage_read(ctx, &scratch, path, &content, err));
    status = decode_list(&reader, &scratch, &block, content, out, err);
    if (status == LOCHAN_OK && reader.may_be_cut)
        status = check_complete(&scratch, snapshot, *out, err);
    lch_error_at(err, status, "manifest list %s", path);
done:
    lch_buffer_free(&block);
    lch_arena_free(&scratch);
    return status;
}
