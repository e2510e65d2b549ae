#include "format/delta/partitioning.h"

#include "base/calendar.h"
#include "format/delta/adopt.h"
#include "format/delta/write.h"
#include "table/partition_path.h"

/* File systems allow 255 bytes in a name and 4096 in a path. Values are never read from either. */
#define MAX_FOLDER_BYTES 200
#define MAX_FOLDERS_BYTES 3000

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
    const char *folder = lch_delta_separates_data(table) ? LCH_SEPARATE_DATA "/" : "";
    return place(arena, table, folder, spec, partition, name, out, err);
}

lochan_status lch_delta_place_feed_file(lch_arena *arena, const lch_table *table,
                                        const lch_spec *spec, const lch_value *partition,
                                        const char *name, const char **out, lochan_error *err) {
    return place(arena, table, "_change_data/", spec, partition, name, out, err);
}
