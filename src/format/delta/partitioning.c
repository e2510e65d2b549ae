#include "format/delta/partitioning.h"

#include "base/calendar.h"
#include "format/delta/write.h"
#include "table/partition_path.h"

/* File systems allow 255 bytes in a name and 4096 in a path. Values are never read from either. */
#define MAX_FOLDER_BYTES 200
#define MAX_FOLDERS_BYTES 3000

/* The expressions from which Spark derives a filter on the partition column. */
typedef struct {
    const char *suffix;
    lch_kind result;
    const char *opening, *closing;
} generator;

static const generator generators[LCH_UNKNOWN_TRANSFORM + 1] = {
    [LCH_IDENTITY] = {"", LCH_NULL, "", ""}, /* of a field in a struct */
    [LCH_YEAR] = {"_year", LCH_INT32, "YEAR(", ")"},
    [LCH_MONTH] = {"_month", LCH_STRING, "DATE_FORMAT(", ", 'yyyy-MM')"},
    [LCH_DAY] = {"_day", LCH_DATE, "CAST(", " AS DATE)"},
    [LCH_HOUR] = {"_hour", LCH_STRING, "DATE_FORMAT(", ", 'yyyy-MM-dd-HH')"},
    [LCH_TRUNCATE] = {"_trunc", LCH_STRING, "SUBSTRING(", ")"},
};

static lochan_status refuse_transform(lch_arena *arena, const lch_field *schema,
                                      const lch_partition_field *field, lochan_error *err) {
    lch_buffer text = {0};
    lch_partition_field_format(&text, schema, field);
    const char *term = lch_buffer_finish(&text, arena);
    LCH_NEED(term);
    return lch_fail(
        err, LOCHAN_UNSUPPORTED,
        "Delta cannot partition by %s, only by a column, year, month, day, hour or "
        "truncate of a string. Choose one of those, or use CREATE TABLE ... USING iceberg",
        term);
}

static lochan_status describe_generated(lch_arena *arena, const lch_field *schema,
                                        const lch_partition_field *field,
                                        const lch_field_path *path, lch_field *out,
                                        lochan_error *err) {
    const generator *how = &generators[field->transform.kind];
    lch_buffer name = {0}, expression = {0};
    const lch_field *source = schema;
    lch_buffer_string(&expression, how->opening);
    for (size_t i = 0; i < path->depth; i++) {
        source = &source->children[path->steps[i]];
        lch_buffer_printf(&name, "%s%s", i ? "_" : "", source->name);
        lch_buffer_string(&expression, i ? "." : "");
        lch_format_name(&expression, source->name);
    }
    if (field->transform.kind == LCH_TRUNCATE)
        lch_buffer_printf(&expression, ", 1, %d", (int)field->transform.width);
    lch_buffer_string(&expression, how->closing);
    lch_buffer_string(&name, how->suffix);
    *out = (lch_field){.name = lch_buffer_finish(&name, arena),
                       .type = how->result == LCH_NULL ? source->type : LCH_TYPE(how->result),
                       .generated = lch_buffer_finish(&expression, arena)};
    if (field->name)
        out->name = field->name;
    return LCH_GOT(out->name && out->generated);
}

/* A copy of a table that was partitioned in the same way brings the column along. */
static lochan_status add_generated(lch_arena *arena, lch_field *schema, lch_field *column,
                                   lochan_error *err) {
    int found = lch_field_child(schema, column->name);
    if (found == LCH_NO_CHILD) {
        LCH_PUSH(arena, schema->children, schema->child_count, *column);
        return LOCHAN_OK;
    }
    lch_field *existing = found >= 0 ? &schema->children[found] : NULL;
    if (!existing || !lch_type_equal(existing->type, column->type) ||
        (existing->generated && strcmp(existing->generated, column->generated) != 0))
        return lch_fail(err, LOCHAN_INVALID,
                        "the partitioning needs a column %s for %s, but that name is taken: rename "
                        "the column",
                        column->name, column->generated);
    existing->generated = column->generated;
    column->name = existing->name;
    return LOCHAN_OK;
}

static lochan_status column_for(lch_arena *arena, const lch_partition_field *field, int32_t new_id,
                                lch_field *schema, const char **name, lochan_error *err) {
    lch_field_path path;
    const lch_field *source = lch_field_locate(schema, field->source_id, &path);
    lch_transform_kind kind = field->transform.kind;
    if (!source)
        return lch_fail(err, LOCHAN_INVALID, "a partition column cannot be dropped");
    *name = source->name;
    if (kind == LCH_IDENTITY && path.depth == 1)
        return LOCHAN_OK;
    if (!generators[kind].suffix || (kind == LCH_TRUNCATE && source->type.kind != LCH_STRING))
        return refuse_transform(arena, schema, field, err);
    if (source->generated)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "Delta cannot partition by a transform of %s, which is itself generated",
                        source->name);
    lch_field column;
    LCH_TRY(describe_generated(arena, schema, field, &path, &column, err));
    column.id = new_id;
    LCH_TRY(add_generated(arena, schema, &column, err));
    *name = column.name;
    return LOCHAN_OK;
}

lochan_status lch_delta_partition_by(lch_arena *arena, const lch_spec *spec, int32_t last_id,
                                     lch_field *schema, lch_delta_metadata *metadata,
                                     lochan_error *err) {
    const lch_field given = *schema;
    schema->children = NULL;
    schema->child_count = 0;
    for (size_t i = 0; i < given.child_count; i++)
        LCH_PUSH(arena, schema->children, schema->child_count, given.children[i]);
    metadata->partition_columns = NULL;
    metadata->partition_count = 0;
    for (size_t i = 0; i < spec->count && !spec->fields[i].derived; i++) {
        const char *name;
        LCH_TRY(column_for(arena, &spec->fields[i], ++last_id, schema, &name, err));
        for (size_t k = 0; k < metadata->partition_count; k++)
            if (strcmp(metadata->partition_columns[k], name) == 0)
                return lch_fail(err, LOCHAN_INVALID, "the partitioning names %s twice", name);
        LCH_PUSH(arena, metadata->partition_columns, metadata->partition_count, name);
    }
    if (metadata->partition_count == schema->child_count)
        return lch_fail(err, LOCHAN_INVALID,
                        "a Delta table needs at least one column that is not a partition column");
    return LOCHAN_OK;
}

static lochan_status value_text(lch_arena *arena, lch_type type, const lch_value *value,
                                const char **out, lochan_error *err) {
    *out = NULL;
    if (!value->present || (lch_is_variable(type) && !value->bytes.size))
        return LOCHAN_OK;
    if (lch_is_variable(type) &&
        (!lch_utf8_valid(value->bytes) || memchr(value->bytes.data, 0, value->bytes.size)))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a Delta partition value must be UTF-8 text without a zero byte");
    lch_buffer text = {0};
    if (type.kind == LCH_TIMESTAMP && type.zoned) {
        /* Without the Z, Spark would read it in its own zone. */
        char room[LCH_TIME_TEXT];
        size_t size = lch_format_timestamp(room, value->integer, LCH_MICROS_PER_SECOND, 'T');
        lch_buffer_printf(&text, "%.*sZ", (int)size, room);
    } else {
        lch_value_format(&text, type, value);
    }
    return LCH_GOT(*out = lch_buffer_finish(&text, arena));
}

lochan_status lch_delta_partition_texts(lch_arena *arena, const lch_spec *spec,
                                        const lch_value *partition, lch_options *out,
                                        lochan_error *err) {
    *out = (lch_options){0};
    for (size_t i = 0; spec && i < spec->count && !spec->fields[i].derived; i++) {
        lch_option entry = {spec->fields[i].name};
        LCH_TRY(value_text(arena, spec->fields[i].type, &partition[i], &entry.value, err));
        LCH_PUSH(arena, out->items, out->count, entry);
    }
    return LOCHAN_OK;
}

static const lch_field *column_if_empty(const lch_table *table, const lch_partition_field *field,
                                        const lch_value *value) {
    bool is_empty = lch_is_variable(field->type) && value->present && !value->bytes.size;
    return is_empty ? lch_field_by_id(table->schema, field->source_id) : NULL;
}

const lch_field *lch_delta_emptied_column(const lch_table *table, const lch_spec *spec,
                                          const lch_value *partition) {
    const lch_field *found = NULL;
    for (size_t i = 0; spec && i < spec->count && !spec->fields[i].derived; i++) {
        const lch_field *column = column_if_empty(table, &spec->fields[i], &partition[i]);
        if (column && (column->required || (!found && !column->generated)))
            found = column;
    }
    return found;
}

static lochan_status place(lch_arena *arena, const lch_table *table, const char *folder,
                           const lch_spec *spec, const lch_value *partition, const char *name,
                           const char **out, lochan_error *err) {
    const lch_field *emptied = lch_delta_emptied_column(table, spec, partition);
    if (emptied && emptied->required)
        return lch_fail(err, LOCHAN_INVALID,
                        "column '%s' is required (NOT NULL), but a row has an empty value in it, "
                        "which Delta stores as NULL in a partition column",
                        emptied->name);
    lch_options values;
    LCH_TRY(lch_delta_partition_texts(arena, spec, partition, &values, err));
    lch_buffer path = {0};
    lch_buffer_printf(&path, "%s/%s", table->location, folder);
    for (size_t i = 0; i < values.count && path.size < MAX_FOLDERS_BYTES; i++) {
        const lch_option *entry = &values.items[i];
        size_t start = path.size;
        lch_partition_folder(&path, entry->key, lch_span_of(entry->value ? entry->value : ""));
        path.size = lch_utf8_cut(lch_buffer_span(&path), start + MAX_FOLDER_BYTES).size;
        lch_buffer_byte(&path, '/');
    }
    lch_buffer_string(&path, name);
    return LCH_GOT(*out = lch_buffer_finish(&path, arena));
}

lochan_status lch_delta_place_file(lch_arena *arena, const lch_table *table, const lch_spec *spec,
                                   const lch_value *partition, const char *name, const char **out,
                                   lochan_error *err) {
    return place(arena, table, "", spec, partition, name, out, err);
}

lochan_status lch_delta_place_feed_file(lch_arena *arena, const lch_table *table,
                                        const lch_spec *spec, const lch_value *partition,
                                        const char *name, const char **out, lochan_error *err) {
    return place(arena, table, "_change_data/", spec, partition, name, out, err);
}
