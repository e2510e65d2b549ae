/* Writes manifests and manifest lists, in formats 1 and 2. */
#include "format/iceberg/manifest.h"
#include "format/iceberg/schema.h"
#include "format/iceberg/spec.h"

#include <inttypes.h>

#define V1_BLOCK_SIZE 67108864 /* required in format 1, and read by nobody */

// clang-format off
#define REQUIRED(id, name, type) "{\"name\":\"" #name "\",\"field-id\":" #id ",\"type\":" type "}"
#define OPTIONAL(id, name, type) \
    "{\"name\":\"" #name "\",\"field-id\":" #id ",\"default\":null,\"type\":[\"null\"," type "]}"
#define RECORD(name) "{\"type\":\"record\",\"name\":\"" name "\",\"fields\":["
#define LIST(id, type) "{\"type\":\"array\",\"element-id\":" #id ",\"items\":" type "}"
#define MAP(key_id, value_id, type) \
    "{\"type\":\"array\",\"logicalType\":\"map\",\"items\":" RECORD("k" #key_id "_v" #value_id) \
    REQUIRED(key_id, key, INT) "," REQUIRED(value_id, value, type) "]}}"
#define INT "\"int\""
#define LONG "\"long\""
#define STRING "\"string\""
#define BYTES "\"bytes\""
#define BOOLEAN "\"boolean\""

/* A piece of an Avro schema, and the one format version that has it, or 0 for both. */
typedef struct {
    int version;
    const char *text;
} schema_piece;

static const schema_piece before_partition[] = {
    {0, RECORD("manifest_entry") REQUIRED(0, status, INT) ","},
    {1, REQUIRED(1, snapshot_id, LONG) ","},
    {2, OPTIONAL(1, snapshot_id, LONG) "," OPTIONAL(3, sequence_number, LONG) ","
        OPTIONAL(4, file_sequence_number, LONG) ","},
    {0, "{\"name\":\"data_file\",\"field-id\":2,\"type\":" RECORD("r2")},
    {2, REQUIRED(134, content, INT) ","},
    {0, REQUIRED(100, file_path, STRING) "," REQUIRED(101, file_format, STRING) ","
        "{\"name\":\"partition\",\"field-id\":102,\"type\":" RECORD("r102")},
    {0}};

static const schema_piece after_partition[] = {
    {0, "]}}," REQUIRED(103, record_count, LONG) "," REQUIRED(104, file_size_in_bytes, LONG) ","},
    {1, REQUIRED(105, block_size_in_bytes, LONG) ","},
    {0, OPTIONAL(108, column_sizes, MAP(117, 118, LONG)) ","
        OPTIONAL(109, value_counts, MAP(119, 120, LONG)) ","
        OPTIONAL(110, null_value_counts, MAP(121, 122, LONG)) ","
        OPTIONAL(137, nan_value_counts, MAP(138, 139, LONG)) ","
        OPTIONAL(125, lower_bounds, MAP(126, 127, BYTES)) ","
        OPTIONAL(128, upper_bounds, MAP(129, 130, BYTES)) ","
        OPTIONAL(131, key_metadata, BYTES) "," OPTIONAL(132, split_offsets, LIST(133, LONG)) ","},
    {2, OPTIONAL(135, equality_ids, LIST(136, INT)) ","},
    {0, OPTIONAL(140, sort_order_id, INT)},
    {2, "," OPTIONAL(143, referenced_data_file, STRING)},
    {0, "]}}]}"},
    {0}};

#define COUNTS(presence) \
    presence(504, added_files_count, INT) "," presence(505, existing_files_count, INT) "," \
    presence(506, deleted_files_count, INT) "," presence(512, added_rows_count, LONG) "," \
    presence(513, existing_rows_count, LONG) "," presence(514, deleted_rows_count, LONG) ","

static const schema_piece list_schema[] = {
    {0, RECORD("manifest_file") REQUIRED(500, manifest_path, STRING) ","
        REQUIRED(501, manifest_length, LONG) "," REQUIRED(502, partition_spec_id, INT) ","},
    {2, REQUIRED(517, content, INT) "," REQUIRED(515, sequence_number, LONG) ","
        REQUIRED(516, min_sequence_number, LONG) ","},
    {0, REQUIRED(503, added_snapshot_id, LONG) ","},
    {1, COUNTS(OPTIONAL)},
    {2, COUNTS(REQUIRED)},
    {0, OPTIONAL(507, partitions, LIST(508, RECORD("r508")
            REQUIRED(509, contains_null, BOOLEAN) "," OPTIONAL(518, contains_nan, BOOLEAN) ","
            OPTIONAL(510, lower_bound, BYTES) "," OPTIONAL(511, upper_bound, BYTES) "]}")) "]}"},
    {0}};
// clang-format on

static void add_pieces(lch_buffer *out, const schema_piece *pieces, int version) {
    for (; pieces->text; pieces++)
        if (pieces->version == 0 || pieces->version == version)
            lch_buffer_string(out, pieces->text);
}

/* Escapes what Avro does not allow in a name, as Java does. The name is valid UTF-8. */
static void add_avro_name(lch_buffer *out, const char *name) {
    static const char allowed[] = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (*name >= '0' && *name <= '9')
        lch_buffer_byte(out, '_');
    for (lch_span rest = lch_span_of(name); rest.size;) {
        size_t size = lch_utf8_prefix(rest, 1).size;
        unsigned code = (uint8_t)rest.data[0] & (size > 1 ? 0x7FU >> size : 0x7FU);
        for (size_t i = 1; i < size; i++)
            code = code << 6 | (rest.data[i] & 0x3FU);
        if (strchr(allowed, rest.data[0]))
            lch_buffer_byte(out, rest.data[0]);
        else
            lch_buffer_printf(out, "_x%X", code);
        rest = lch_span_after(rest, size);
    }
}

static void add_partition_field(lch_buffer *out, const lch_partition_field *field) {
    lch_json_comma(out);
    lch_buffer_string(out, "{\"name\":\"");
    add_avro_name(out, field->name);
    lch_buffer_byte(out, '"');
    lch_json_put_text(out, "iceberg-field-name", field->name);
    lch_json_put_int(out, "field-id", field->id);
    lch_buffer_string(out, ",\"default\":null,\"type\":");
    lch_type_to_avro(out, field->type, field->id);
    lch_buffer_byte(out, '}');
}

static void put_optional_number(lch_buffer *out, int64_t value) {
    lch_avro_put_long(out, value >= 0);
    if (value >= 0)
        lch_avro_put_long(out, value);
}

static void put_optional_bytes(lch_buffer *out, lch_span bytes) {
    lch_avro_put_long(out, bytes.data != NULL);
    if (bytes.data)
        lch_avro_put_bytes(out, bytes);
}

static void put_array(lch_buffer *out, lch_span encoded) {
    lch_avro_put_long(out, encoded.data != NULL);
    lch_buffer_add(out, encoded.data, encoded.size);
}

static void put_entry(lch_buffer *out, const lch_entry *entry, bool is_v1) {
    lch_avro_put_long(out, entry->state);
    if (is_v1) {
        lch_avro_put_long(out, entry->snapshot_id);
    } else {
        bool inherits = entry->state == LCH_ENTRY_ADDED;
        put_optional_number(out, entry->snapshot_id);
        put_optional_number(out, inherits ? -1 : entry->sequence);
        put_optional_number(out, inherits ? -1 : entry->file_sequence);
        lch_avro_put_long(out, entry->content);
    }
    lch_avro_put_bytes(out, entry->path);
    lch_avro_put_bytes(out, entry->format);
    for (size_t i = 0; i < entry->spec->count; i++)
        lch_value_to_avro(out, entry->spec->fields[i].type, &entry->partition[i]);
    lch_avro_put_long(out, entry->rows);
    lch_avro_put_long(out, entry->bytes);
    if (is_v1)
        lch_avro_put_long(out, V1_BLOCK_SIZE);
    for (lch_entry_array array = 0; array <= LCH_UPPER_BOUNDS; array++)
        put_array(out, entry->arrays[array]);
    put_optional_bytes(out, entry->key_metadata);
    put_array(out, entry->arrays[LCH_SPLIT_OFFSETS]);
    if (!is_v1)
        put_array(out, entry->arrays[LCH_EQUALITY_IDS]);
    put_optional_number(out, entry->sort_order_id);
    if (!is_v1)
        put_optional_bytes(out, entry->referenced_path);
}

/* SQL's order, but with -0.0 below 0.0. */
static bool is_below(lch_type type, const lch_value *a, const lch_value *b) {
    int order = lch_value_compare(type, a, b);
    return order < 0 || (order == 0 && lch_is_real(type) && signbit(a->real) && !signbit(b->real));
}

static lochan_status measure_range(lch_arena *arena, lch_kept entries, size_t field, lch_type type,
                                   lch_partition_range *out, lochan_error *err) {
    const lch_value *lowest = NULL, *highest = NULL;
    out->nan_is_known = true;
    for (size_t i = 0; i < entries.count; i++) {
        const lch_value *value = &((const lch_entry *)entries.items[i])->partition[field];
        out->has_null |= !value->present;
        out->has_nan |= lch_value_is_nan(type, value);
        if (!value->present || lch_value_is_nan(type, value))
            continue;
        if (!lowest || is_below(type, value, lowest))
            lowest = value;
        if (!highest || is_below(type, highest, value))
            highest = value;
    }
    if (!lowest)
        return LOCHAN_OK;
    char room[LCH_BOUND_ROOM];
    out->lower = lch_bound_encode(type, lowest, room);
    LCH_NEED(out->lower.data = lch_arena_text(arena, out->lower));
    out->upper = lch_bound_encode(type, highest, room);
    return LCH_GOT(out->upper.data = lch_arena_text(arena, out->upper));
}

static lochan_status describe(const lch_snapshot_files *files, lch_kept entries, lch_manifest *out,
                              lochan_error *err) {
    const lch_entry *first = entries.items[0];
    *out = (lch_manifest){.spec = first->spec,
                          .holds_deletes = first->content != LCH_DATA,
                          .sequence = files->sequence,
                          .min_sequence = files->sequence,
                          .snapshot_id = files->snapshot_id};
    for (size_t i = 0; i < entries.count; i++) {
        const lch_entry *entry = entries.items[i];
        if (entry->content_offset >= 0)
            return lch_fail(err, LOCHAN_UNSUPPORTED, "Lochan does not write deletion vectors");
        out->files[entry->state]++;
        out->rows[entry->state] = lch_add_counts(out->rows[entry->state], entry->rows);
        if (entry->state == LCH_ENTRY_EXISTING)
            out->min_sequence = LCH_MIN(out->min_sequence, entry->sequence);
    }
    lch_partition_range *ranges;
    LCH_NEW(files->arena, ranges, out->spec->count);
    for (size_t i = 0; i < out->spec->count; i++) {
        lch_type type = out->spec->fields[i].type;
        LCH_TRY(measure_range(files->arena, entries, i, type, &ranges[i], err));
        /* Java orders UUIDs as signed numbers and the spec does not, so no range suits both. */
        if (type.kind == LCH_UUID && !lch_span_equal(ranges[i].lower, ranges[i].upper))
            return LOCHAN_OK;
    }
    out->ranges = ranges;
    return LOCHAN_OK;
}

/* The newest schema that has all of the spec's columns, since readers bind the two. */
static lch_numbered_schema schema_for(const lch_table *table, const lch_spec *spec) {
    const lch_metadata *metadata = lch_metadata_of(table);
    lch_numbered_schema current = {table->schema_id, *table->schema};
    for (size_t i = metadata->schema_count + 1; i-- > 0;) {
        lch_numbered_schema schema = i == metadata->schema_count ? current : metadata->schemas[i];
        size_t found = 0;
        while (found < spec->count && lch_field_by_id(&schema.root, spec->fields[found].source_id))
            found++;
        if (found == spec->count)
            return schema;
    }
    return current;
}

static lochan_status set_buffer(lch_options *header, lch_arena *arena, const char *key,
                                lch_buffer *value, lochan_error *err) {
    const char *text = lch_buffer_finish(value, arena);
    LCH_NEED(text);
    return lch_options_set(header, arena, key, text, err);
}

static lochan_status manifest_header(const lch_snapshot_files *files, const lch_manifest *manifest,
                                     lch_options *out, lochan_error *err) {
    lch_arena *arena = files->arena;
    lch_numbered_schema schema = schema_for(files->table, manifest->spec);
    lch_buffer text = {0};
    lch_iceberg_schema_write(&text, schema.id, &schema.root);
    LCH_TRY(set_buffer(out, arena, "schema", &text, err));
    LCH_TRY(lch_options_set_int(out, arena, "schema-id", schema.id, err));
    lch_spec_write_fields(&text, manifest->spec);
    LCH_TRY(set_buffer(out, arena, "partition-spec", &text, err));
    LCH_TRY(lch_options_set_int(out, arena, "partition-spec-id", manifest->spec->id, err));
    LCH_TRY(lch_options_set_int(out, arena, "format-version", files->table->format_version, err));
    return lch_options_set(out, arena, "content", manifest->holds_deletes ? "deletes" : "data",
                           err);
}

/* Finishes and frees the writer. `status` is that of filling it. */
static lochan_status store(const lch_snapshot_files *files, lch_avro_writer *writer,
                           lochan_status status, const char *path, int64_t *bytes,
                           lochan_error *err) {
    lch_span content;
    LCH_CHECK(status == LOCHAN_OK ? lch_avro_writer_finish(writer, &content, err) : status);
    LCH_CHECK(lch_written_add(files->written, path, LCH_FOR_ATTEMPT, err));
    LCH_CHECK(lch_storage_write(files->ctx, path, content, err));
    *bytes = (int64_t)content.size;
done:
    lch_avro_writer_free(writer);
    return status;
}

lochan_status lch_manifest_write(lch_snapshot_files *files, lch_kept entries, lch_manifest *out,
                                 lochan_error *err) {
    int version = files->table->format_version;
    lch_options header = {0};
    LCH_TRY(describe(files, entries, out, err));
    if (!lch_spec_is_known(out->spec))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "files of partition spec %d cannot be changed: it has a transform that "
                        "Lochan does not know",
                        out->spec->id);
    LCH_TRY(manifest_header(files, out, &header, err));
    LCH_NEED(out->path = lch_arena_printf(files->arena, "%s/%s-m%zu.avro", files->folder,
                                          files->uuid, files->manifest_count++));
    lch_buffer text = {0};
    add_pieces(&text, before_partition, version);
    for (size_t i = 0; i < out->spec->count; i++)
        add_partition_field(&text, &out->spec->fields[i]);
    add_pieces(&text, after_partition, version);
    const char *schema = lch_buffer_finish(&text, files->arena);
    LCH_NEED(schema);

    lch_avro_writer writer;
    lochan_status status = LOCHAN_OK;
    lch_avro_writer_init(&writer, lch_span_of(schema), &header, LCH_DEFLATE);
    for (size_t i = 0; i < entries.count && status == LOCHAN_OK; i++) {
        put_entry(&writer.records, entries.items[i], version == 1);
        status = lch_avro_end_record(&writer, err);
    }
    return store(files, &writer, status, out->path, &out->bytes, err);
}

static void put_ranges(lch_buffer *out, const lch_manifest *manifest) {
    lch_avro_put_long(out, manifest->ranges != NULL);
    if (!manifest->ranges)
        return;
    if (manifest->spec->count)
        lch_avro_put_long(out, (int64_t)manifest->spec->count);
    for (size_t i = 0; i < manifest->spec->count; i++) {
        const lch_partition_range *range = &manifest->ranges[i];
        lch_buffer_byte(out, range->has_null);
        lch_avro_put_long(out, range->nan_is_known);
        if (range->nan_is_known)
            lch_buffer_byte(out, range->has_nan);
        put_optional_bytes(out, range->lower);
        put_optional_bytes(out, range->upper);
    }
    lch_avro_put_long(out, 0);
}

static void put_manifest(lch_buffer *out, const lch_manifest *manifest, bool is_v1) {
    static const lch_entry_state order[] = {LCH_ENTRY_ADDED, LCH_ENTRY_EXISTING, LCH_ENTRY_DELETED};
    void (*put_count)(lch_buffer *, int64_t) = is_v1 ? put_optional_number : lch_avro_put_long;
    lch_avro_put_bytes(out, lch_span_of(manifest->path));
    lch_avro_put_long(out, manifest->bytes);
    lch_avro_put_long(out, manifest->spec->id);
    if (!is_v1) {
        lch_avro_put_long(out, manifest->holds_deletes);
        lch_avro_put_long(out, manifest->sequence);
        lch_avro_put_long(out, manifest->min_sequence);
    }
    lch_avro_put_long(out, manifest->snapshot_id);
    for (size_t i = 0; i < LCH_ENTRY_STATES; i++)
        put_count(out, manifest->files[order[i]]);
    for (size_t i = 0; i < LCH_ENTRY_STATES; i++)
        put_count(out, manifest->rows[order[i]]);
    put_ranges(out, manifest);
}

lochan_status lch_manifest_list_write(lch_snapshot_files *files, lch_manifests manifests,
                                      const char **path, lochan_error *err) {
    lch_arena *arena = files->arena;
    int version = files->table->format_version;
    lch_options header = {0};
    LCH_TRY(lch_options_set_int(&header, arena, "snapshot-id", files->snapshot_id, err));
    if (files->parent)
        LCH_TRY(lch_options_set_int(&header, arena, "parent-snapshot-id", files->parent->id, err));
    LCH_TRY(lch_options_set_int(&header, arena, "sequence-number", files->sequence, err));
    LCH_TRY(lch_options_set_int(&header, arena, "format-version", version, err));
    LCH_NEED(*path = lch_arena_printf(arena, "%s/snap-%" PRId64 "-1-%s.avro", files->folder,
                                      files->snapshot_id, files->uuid));
    lch_buffer text = {0};
    add_pieces(&text, list_schema, version);
    const char *schema = lch_buffer_finish(&text, arena);
    LCH_NEED(schema);

    lch_avro_writer writer;
    int64_t bytes;
    lch_avro_writer_init(&writer, lch_span_of(schema), &header, LCH_DEFLATE);
    /* All in one block, so that no reader can take a part of the list for the whole. */
    for (size_t i = 0; i < manifests.count; i++)
        put_manifest(&writer.records, &manifests.items[i], version == 1);
    writer.record_count = (int64_t)manifests.count;
    return store(files, &writer, LOCHAN_OK, *path, &bytes, err);
}
