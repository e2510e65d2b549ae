#include "format/hudi/schema.h"

#include "file/avro/schema.h"

static const char *const own_columns[] = {"_hoodie_commit_time", "_hoodie_commit_seqno",
                                          LCH_HUDI_RECORD_KEY, "_hoodie_partition_path",
                                          "_hoodie_file_name"};

static lochan_status add_own_columns(lch_arena *arena, lch_field *schema, lochan_error *err) {
    lch_field *columns = NULL;
    size_t count = 0;
    for (size_t i = 0; i < LCH_COUNT(own_columns); i++)
        if (lch_field_child(schema, own_columns[i]) == LCH_NO_CHILD)
            LCH_PUSH(arena, columns, count, (lch_field){own_columns[i], LCH_TYPE(LCH_STRING)});
    for (size_t i = 0; i < schema->child_count; i++)
        LCH_PUSH(arena, columns, count, schema->children[i]);
    schema->children = columns;
    schema->child_count = count;
    return LOCHAN_OK;
}

static lochan_status number_fields(lch_table *table, lch_map *ids, lch_field *parent,
                                   int32_t parent_id, lochan_error *err) {
    lch_arena *arena = &table->arena;
    for (size_t i = 0; i < parent->child_count; i++) {
        lch_field *field = &parent->children[i];
        const char *key;
        LCH_NEED(key = lch_arena_printf(arena, "%d.%s", parent_id, field->name));
        int32_t *id = lch_map_get(ids, lch_span_of(key));
        if (!id) {
            LCH_NEW(arena, id, 1);
            *id = ++table->last_field_id;
            LCH_NEED(lch_map_put(ids, arena, lch_span_of(key), id));
        }
        field->id = parent->type.kind == LCH_MAP ? LCH_NO_ID : *id;
        field->ordinal = 0;
        LCH_TRY(number_fields(table, ids, field, *id, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_hudi_schema(lch_table *table, lch_hudi_schemas *known, const char *json,
                              const lch_field **out, lochan_error *err) {
    lch_arena *arena = &table->arena;
    if ((*out = lch_map_get(&known->by_text, lch_span_of(json))))
        return LOCHAN_OK;
    const lch_avro_type *record;
    lch_field *schema;
    LCH_NEW(arena, schema, 1);
    LCH_TRY(lch_avro_schema_parse(arena, lch_span_of(json), &record, err));
    LCH_TRY(lch_avro_fields(arena, record, schema, err));
    LCH_TRY(add_own_columns(arena, schema, err));
    LCH_TRY(number_fields(table, &known->ids, schema, LCH_NO_ID, err));
    *out = schema;
    return LCH_GOT(lch_map_put(&known->by_text, arena, lch_span_of(json), schema));
}

lochan_status lch_hudi_find_leaf(lch_arena *arena, const lch_field *schema, const char *name,
                                 const lch_field **out, lochan_error *err) {
    const lch_field *field = schema;
    for (; field && *name; name += *name == '.') {
        lch_span step = {name, strcspn(name, ".")};
        const char *text;
        LCH_NEED(text = lch_arena_text(arena, step));
        int index = field->type.kind == LCH_STRUCT ? lch_field_child(field, text) : LCH_NO_CHILD;
        field = index >= 0 ? &field->children[index] : NULL;
        name += step.size;
    }
    *out = field && !lch_is_nested(field->type) ? field : NULL;
    return LOCHAN_OK;
}
