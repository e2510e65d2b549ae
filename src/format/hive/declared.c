#include "format/hive/declared.h"

#include "codec/json.h"
#include "expr/parser.h"
#include "storage/storage.h"
#include "table/joined_schema.h"

static lochan_status write_column(lch_arena *arena, lch_buffer *out, const lch_field *column,
                                  lochan_error *err) {
    lch_buffer text = {0};
    lch_field_format_type(&text, column);
    const char *type = lch_buffer_finish(&text, arena);
    LCH_NEED(type);
    /* Files of other writers may hold types that SQL cannot name. */
    lch_field parsed;
    lochan_status status = lch_type_from_text(arena, type, &parsed, err);
    if (status == LOCHAN_INVALID || (status == LOCHAN_OK && !lch_field_same_shape(column, &parsed)))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "column '%s' cannot be declared as %s",
                        column->name, type);
    lch_json_comma(out);
    lch_buffer_byte(out, '{');
    lch_json_put_text(out, "name", column->name);
    lch_json_put_text(out, "type", type);
    if (column->required)
        lch_buffer_string(out, ",\"required\":true");
    if (column->comment)
        lch_json_put_text(out, "comment", column->comment);
    if (column->generated)
        lch_json_put_text(out, "generated", column->generated);
    lch_buffer_byte(out, '}');
    return status;
}

lochan_status lch_hive_definition_write(lch_arena *arena, const lch_hive_definition *definition,
                                        const char **out, lochan_error *err) {
    lch_buffer text = {0};
    lochan_status status = LOCHAN_OK;
    lch_buffer_string(&text, "{\"columns\":[");
    for (size_t i = 0; status == LOCHAN_OK && i < definition->schema.child_count; i++)
        status = write_column(arena, &text, &definition->schema.children[i], err);
    lch_buffer_string(&text, "],\"partitioned-by\":[");
    for (size_t i = 0; i < definition->partition_columns.count; i++) {
        lch_json_comma(&text);
        lch_json_quote(&text, lch_span_of(definition->partition_columns.items[i]));
    }
    lch_buffer_string(&text, "],\"properties\":{");
    for (size_t i = 0; i < definition->properties.count; i++)
        lch_json_put_text(&text, definition->properties.items[i].key,
                          definition->properties.items[i].value);
    lch_buffer_printf(&text, "},\"external\":%s}", definition->is_external ? "true" : "false");
    *out = lch_buffer_finish(&text, arena);
    return status == LOCHAN_OK ? LCH_GOT(*out) : status;
}

static lochan_status read_column(lch_arena *arena, const json_object *json, lch_field *out,
                                 lochan_error *err) {
    const char *type;
    LCH_TRY(lch_json_need_text(arena, json, "type", &type, err));
    LCH_TRY(lch_type_from_text(arena, type, out, err));
    LCH_TRY(lch_json_need_text(arena, json, "name", &out->name, err));
    LCH_TRY(lch_json_bool(json, "required", &out->required, err));
    LCH_TRY(lch_json_text(arena, json, "comment", &out->comment, err));
    return lch_json_text(arena, json, "generated", &out->generated, err);
}

lochan_status lch_hive_definition_read(lch_arena *arena, const char *text, lch_hive_definition *out,
                                       lochan_error *err) {
    json_object *json, *columns, *partitioning;
    LCH_TRY(lch_json_parse(arena, lch_span_of(text), &json, err));
    LCH_TRY(lch_json_need(json, "columns", json_type_array, &columns, err));
    LCH_TRY(lch_json_need(json, "partitioned-by", json_type_array, &partitioning, err));
    *out = (lch_hive_definition){{"", {LCH_STRUCT}, .child_count = lch_json_count(columns)}};
    if (!out->schema.child_count)
        return lch_fail(err, LOCHAN_CORRUPT, "it has no columns");
    LCH_NEW(arena, out->schema.children, out->schema.child_count);
    for (size_t i = 0; i < out->schema.child_count; i++)
        LCH_TRY(read_column(arena, lch_json_at(columns, i), &out->schema.children[i], err));
    LCH_TRY(lch_need_distinct_names(&out->schema, err));
    for (size_t i = 0; i < lch_json_count(partitioning); i++) {
        const char *name = lch_arena_text(arena, lch_json_span(lch_json_at(partitioning, i)));
        LCH_NEED(name);
        LCH_PUSH(arena, out->partition_columns.items, out->partition_columns.count, name);
    }
    LCH_TRY(lch_json_bool(json, "external", &out->is_external, err));
    return lch_json_options(arena, json, "properties", &out->properties, err);
}

lochan_status lch_hive_definition_file(lch_context *ctx, lch_arena *arena, const char *folder,
                                       const char **out, lochan_error *err) {
    const char *path = lch_path_join(arena, folder, LCH_HIVE_DEFINITION_FILE);
    lch_file_info info;
    lch_span text = {0};
    LCH_NEED(path);
    LCH_TRY(lch_storage_stat(ctx, path, &info, err));
    if (info.exists)
        LCH_TRY(lch_storage_read(ctx, arena, path, &text, err));
    *out = text.data;
    return LOCHAN_OK;
}
