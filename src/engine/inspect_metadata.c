/* Any table in the shape of Iceberg's metadata JSON, which is how bindings learn about it. */
#include "engine/inspect.h"

#include "codec/json.h"
#include "engine/travel.h"
#include "table/keyed.h"

static void open_item(lch_buffer *out) {
    lch_json_comma(out);
    lch_buffer_byte(out, '{');
}

static void put_raw(lch_buffer *out, const char *key, const char *text) {
    lch_json_key(out, key);
    lch_buffer_string(out, text);
}

static void put_flag(lch_buffer *out, const char *key, bool value) {
    put_raw(out, key, value ? "true" : "false");
}

/* The narrowest of Iceberg's types that holds this one. */
static void write_primitive(lch_buffer *out, lch_type type) {
    static const char *const names[LCH_LIST] = {
        [LCH_NULL] = "unknown",  [LCH_BOOL] = "boolean",
        [LCH_INT8] = "int",      [LCH_INT16] = "int",
        [LCH_INT32] = "int",     [LCH_INT64] = "long",
        [LCH_UINT8] = "int",     [LCH_UINT16] = "int",
        [LCH_UINT32] = "long",   [LCH_UINT64] = "decimal(20, 0)",
        [LCH_HALF] = "float",    [LCH_FLOAT] = "float",
        [LCH_DOUBLE] = "double", [LCH_DATE] = "date",
        [LCH_TIME] = "time",     [LCH_STRING] = "string",
        [LCH_BINARY] = "binary", [LCH_UUID] = "uuid"};
    if (type.kind == LCH_DECIMAL)
        lch_buffer_printf(out, "\"decimal(%d, %d)\"", type.precision, type.scale);
    else if (type.kind == LCH_FIXED)
        lch_buffer_printf(out, "\"fixed[%d]\"", type.length);
    else if (type.kind == LCH_TIMESTAMP)
        lch_buffer_printf(out, "\"timestamp%s%s\"", type.zoned ? "tz" : "",
                          type.nanos ? "_ns" : "");
    else
        lch_json_quote(out, lch_span_of(names[type.kind]));
}

static void write_type(lch_buffer *out, const lch_field *field);

static void put_member(lch_buffer *out, const char *id_key, const char *type_key,
                       const char *required_key, const lch_field *field) {
    lch_json_put_int(out, id_key, lch_id_to_stored(field->id));
    lch_json_key(out, type_key);
    write_type(out, field);
    if (required_key)
        put_flag(out, required_key, field->required);
}

static void put_fields(lch_buffer *out, const lch_field *parent) {
    lch_json_put_text(out, "type", "struct");
    put_raw(out, "fields", "[");
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *field = &parent->children[i];
        open_item(out);
        lch_json_put_text(out, "name", field->name);
        put_member(out, "id", "type", "required", field);
        if (field->comment)
            lch_json_put_text(out, "doc", field->comment);
        lch_buffer_byte(out, '}');
    }
    lch_buffer_byte(out, ']');
}

static void write_type(lch_buffer *out, const lch_field *field) {
    if (!lch_is_nested(field->type)) {
        write_primitive(out, field->type);
        return;
    }
    lch_buffer_byte(out, '{');
    if (field->type.kind == LCH_STRUCT) {
        put_fields(out, field);
    } else if (field->type.kind == LCH_LIST) {
        lch_json_put_text(out, "type", "list");
        put_member(out, "element-id", "element", "element-required", field->children);
    } else {
        const lch_field *pair = field->children->children;
        lch_json_put_text(out, "type", "map");
        put_member(out, "key-id", "key", NULL, &pair[0]);
        put_member(out, "value-id", "value", "value-required", &pair[1]);
    }
    lch_buffer_byte(out, '}');
}

static void put_record_key(lch_buffer *out, const lch_table *table, const lch_field *schema) {
    const lch_keying *keying = table->keying;
    if (!keying || !keying->key_count || !lch_field_by_id(schema, keying->key_ids[0]))
        return;
    put_raw(out, "identifier-field-ids", "[");
    for (size_t i = 0; i < keying->key_count; i++)
        lch_buffer_printf(out, "%s%d", i ? "," : "", (int)keying->key_ids[i]);
    lch_buffer_byte(out, ']');
}

static const lch_field *schema_at(const lch_table *table, size_t index) {
    const lch_field *schema = index < table->version_count ? table->versions[index].schema : NULL;
    return schema ? schema : table->schema;
}

/* Versions share a schema until it changes, and each change gets the next id. Gives the ids of the
 * versions, and then the table's. Those from `recent` on come first, so that they have the same
 * ids with and without the history. */
static void put_schemas(lch_buffer *out, const lch_table *table, size_t recent, int64_t *ids) {
    size_t last = table->version_count;
    int64_t next_id = 0;
    put_raw(out, "schemas", "[");
    for (size_t step = 0; step <= last; step++) {
        size_t index = recent + step <= last ? recent + step : last - step;
        size_t neighbour = index > recent ? index - 1 : index + 1;
        const lch_field *schema = schema_at(table, index);
        if (step && schema == schema_at(table, neighbour)) {
            ids[index] = ids[neighbour];
            continue;
        }
        open_item(out);
        lch_json_put_int(out, "schema-id", ids[index] = next_id++);
        put_fields(out, schema);
        put_record_key(out, table, schema);
        lch_buffer_byte(out, '}');
    }
    lch_buffer_byte(out, ']');
    lch_json_put_int(out, "current-schema-id", ids[last]);
}

static void write_spec(lch_buffer *out, const lch_spec *spec) {
    open_item(out);
    lch_json_put_int(out, "spec-id", spec->id);
    put_raw(out, "fields", "[");
    for (size_t i = 0; i < spec->count; i++) {
        const lch_partition_field *field = &spec->fields[i];
        if (!lch_partition_is_listed(field))
            continue;
        open_item(out);
        lch_json_put_text(out, "name", field->name);
        lch_json_put_int(out, "field-id", field->id);
        lch_json_put_int(out, "source-id", lch_id_to_stored(field->source_id));
        put_raw(out, "transform", "\"");
        lch_transform_format(out, field->transform);
        lch_buffer_string(out, "\"}");
    }
    lch_buffer_string(out, "]}");
}

static void put_options(lch_buffer *out, const lch_options *options) {
    for (size_t i = 0; i < options->count; i++)
        if (options->items[i].value)
            lch_json_put_text(out, options->items[i].key, options->items[i].value);
}

static const char *effect_of(const lch_version *version) {
    if (version->keeps_rows)
        return "replace";
    return version->only_appends ? "append" : version->only_deletes ? "delete" : "overwrite";
}

static lochan_status write_snapshot(lch_buffer *out, const lch_table *table,
                                    const lch_version *version, int64_t schema_id,
                                    lochan_error *err) {
    lch_arena scratch = {0};
    lch_options summary = {0};
    lochan_status status;
    LCH_CHECK(table->format->summary(&scratch, table, version, &summary, err));
    open_item(out);
    lch_json_put_int(out, "snapshot-id", version->id);
    if (version->has_parent)
        lch_json_put_int(out, "parent-snapshot-id", version->parent_id);
    lch_json_put_int(out, "sequence-number", version->sequence);
    lch_json_put_int(out, "timestamp-ms", version->timestamp_ms);
    lch_json_put_int(out, "schema-id", schema_id);
    put_raw(out, "summary", "{");
    lch_options_remove(&summary, "operation");
    lch_json_put_text(out, "operation", effect_of(version));
    if (version->operation)
        lch_json_put_text(out, "operation-name", version->operation);
    put_options(out, &summary);
    lch_buffer_string(out, "}}");
done:
    lch_arena_free(&scratch);
    return status;
}

static void put_history(lch_buffer *out, const lch_table *table) {
    put_raw(out, "snapshot-log", "[");
    for (size_t i = 0; i < table->history_count; i++) {
        open_item(out);
        lch_json_put_int(out, "snapshot-id", table->history[i].version_id);
        lch_json_put_int(out, "timestamp-ms", table->history[i].timestamp_ms);
        lch_buffer_byte(out, '}');
    }
    lch_buffer_byte(out, ']');
    if (table->current)
        lch_json_put_int(out, "current-snapshot-id", table->current->id);
}

lochan_status lch_metadata_json(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                bool whole, const char **out, lochan_error *err) {
    lochan_status status;
    lch_buffer text = {0};
    int64_t *schema_ids;
    size_t recent_count = table->version_count;
    if (whole)
        LCH_TRY(lch_with_history(ctx, &table, err));
    size_t recent = table->version_count - LCH_MIN(recent_count, table->version_count);
    LCH_NEW(arena, schema_ids, table->version_count + 1);
    lch_buffer_byte(&text, '{');
    lch_json_put_int(&text, "format-version", table->format_version);
    put_schemas(&text, table, recent, schema_ids);
    lch_json_put_int(&text, "default-spec-id", table->spec->id);
    put_raw(&text, "partition-specs", "[");
    for (size_t i = 0; i < table->spec_count; i++)
        write_spec(&text, &table->specs[i]);
    lch_buffer_byte(&text, ']');
    put_raw(&text, "properties", "{");
    put_options(&text, &table->properties);
    lch_buffer_byte(&text, '}');
    put_history(&text, table);
    put_raw(&text, "snapshots", "[");
    for (size_t i = 0; i < table->version_count; i++)
        LCH_CHECK(write_snapshot(&text, table, &table->versions[i], schema_ids[i], err));
    lch_buffer_string(&text, "]}");
    status = LCH_GOT(*out = lch_buffer_finish(&text, arena));
done:
    lch_buffer_free(&text);
    return status;
}
