#include "format/hudi/schema.h"

#include "codec/json.h"
#include "file/avro/schema.h"

static const char *const own_columns[LCH_HUDI_OWN_COLUMNS] = {
    LCH_HUDI_COMMIT_TIME, "_hoodie_commit_seqno", LCH_HUDI_RECORD_KEY, "_hoodie_partition_path",
    "_hoodie_file_name"};

bool lch_hudi_is_own_column(const char *name) {
    for (size_t i = 0; i < LCH_HUDI_OWN_COLUMNS; i++)
        if (lch_span_is(lch_span_of(name), own_columns[i]))
            return true;
    return false;
}

static lochan_status add_own_columns(lch_arena *arena, lch_field *schema, lochan_error *err) {
    lch_field *columns = NULL;
    size_t count = 0;
    for (size_t i = 0; i < LCH_HUDI_OWN_COLUMNS; i++)
        LCH_PUSH(arena, columns, count,
                 (lch_field){own_columns[i], LCH_TYPE(LCH_STRING), .stamped = true});
    for (size_t i = 0; i < schema->child_count; i++)
        if (!lch_hudi_is_own_column(schema->children[i].name))
            LCH_PUSH(arena, columns, count, schema->children[i]);
    schema->children = columns;
    schema->child_count = count;
    return LOCHAN_OK;
}

/* What a field is known by. Writers differ in what they call the insides of lists and maps. */
static const char *child_key(lch_arena *arena, const lch_field *parent, int32_t owner,
                             size_t index) {
    if (parent->type.kind == LCH_STRUCT && owner == parent->id)
        return lch_arena_printf(arena, "%d.%s", owner, parent->children[index].name);
    return lch_arena_printf(arena, "%d#%zu", owner, index);
}

/* `owner` is the id of `parent`, or of the map whose entries it is. */
static lochan_status keep_ids(lch_table *table, lch_map *ids, const lch_field *parent,
                              int32_t owner, lochan_error *err) {
    lch_arena *arena = &table->arena;
    if (parent->type.kind == LCH_MAP)
        return keep_ids(table, ids, parent->children, owner, err);
    for (size_t i = 0; i < parent->child_count; i++) {
        const lch_field *field = &parent->children[i];
        const char *key = child_key(arena, parent, owner, i);
        const int32_t *id = lch_arena_copy(arena, &field->id, sizeof *id);
        LCH_NEED(key && id && lch_map_put(ids, arena, lch_span_of(key), id));
        table->last_field_id = LCH_MAX(table->last_field_id, *id);
        LCH_TRY(keep_ids(table, ids, field, *id, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_hudi_keep_ids(lch_table *table, lch_hudi_schemas *known,
                                const lch_field *numbered, lochan_error *err) {
    lch_field root = *numbered;
    root.id = LCH_NO_ID;
    return keep_ids(table, &known->ids, &root, LCH_NO_ID, err);
}

static lochan_status number_fields(lch_table *table, lch_map *ids, lch_field *parent, int32_t owner,
                                   lochan_error *err) {
    lch_arena *arena = &table->arena;
    if (parent->type.kind == LCH_MAP)
        return number_fields(table, ids, parent->children, owner, err);
    for (size_t i = 0; i < parent->child_count; i++) {
        lch_field *field = &parent->children[i];
        const char *key;
        LCH_NEED(key = child_key(arena, parent, owner, i));
        int32_t *id = lch_map_get(ids, lch_span_of(key));
        if (!id) {
            LCH_NEW(arena, id, 1);
            *id = ++table->last_field_id;
            LCH_NEED(lch_map_put(ids, arena, lch_span_of(key), id));
        }
        field->id = *id;
        field->ordinal = 0;
        LCH_TRY(number_fields(table, ids, field, *id, err));
    }
    return LOCHAN_OK;
}

static lochan_status read_comments(lch_arena *arena, const char *json, lch_field *schema,
                                   lochan_error *err) {
    lch_arena scratch = {0};
    json_object *record = NULL;
    lochan_status status = lch_json_parse(&scratch, lch_span_of(json), &record, err);
    const json_object *fields = lch_json_get(record, "fields");
    for (size_t i = 0; status == LOCHAN_OK && i < lch_json_count(fields); i++)
        status =
            lch_json_text(arena, lch_json_at(fields, i), "doc", &schema->children[i].comment, err);
    lch_arena_free(&scratch);
    return status;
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
    if (strstr(json, "\"doc\""))
        LCH_TRY(read_comments(arena, json, schema, err));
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
