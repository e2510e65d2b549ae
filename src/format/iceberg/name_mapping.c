#include "format/iceberg/name_mapping.h"

static lochan_status parse_level(lch_arena *arena, json_object *list, size_t depth,
                                 lch_field *parent, lochan_error *err) {
    if (depth > LCH_MAX_DEPTH)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "it is nested over %d deep", LCH_MAX_DEPTH);
    for (size_t i = 0; i < lch_json_count(list); i++) {
        json_object *node = lch_json_at(list, i), *names = lch_json_get(node, "names");
        lch_field field = {.type = LCH_TYPE(LCH_STRUCT)};
        int32_t id = -1;
        LCH_TRY(lch_json_int32(node, "field-id", &id, err));
        field.id = lch_id_from_stored(id);
        LCH_TRY(parse_level(arena, lch_json_get(node, "fields"), depth + 1, &field, err));
        for (size_t name = 0; name < lch_json_count(names); name++) {
            LCH_NEED(field.name = lch_arena_text(arena, lch_json_span(lch_json_at(names, name))));
            LCH_PUSH(arena, parent->children, parent->child_count, field);
        }
    }
    return LOCHAN_OK;
}

static lochan_status parse_list(lch_arena *arena, lch_span text, json_object **out,
                                lochan_error *err) {
    LCH_TRY(lch_json_parse(arena, text, out, err));
    if (!json_object_is_type(*out, json_type_array))
        return lch_fail(err, LOCHAN_CORRUPT, "it is not a JSON array");
    return LOCHAN_OK;
}

lochan_status lch_name_mapping_parse(lch_table *table, lochan_error *err) {
    const char *text = lch_options_get(&table->properties, LCH_NAME_MAPPING, NULL);
    if (!text)
        return LOCHAN_OK;
    lch_field *root;
    LCH_NEW(&table->arena, root, 1);
    *root = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT)};
    table->name_mapping = root;
    lch_arena scratch = {0};
    json_object *list;
    lochan_status status = parse_list(&scratch, lch_span_of(text), &list, err);
    if (status == LOCHAN_OK)
        status = parse_level(&table->arena, list, 0, root, err);
    lch_arena_free(&scratch);
    return lch_error_at(err, status, "the property %s", LCH_NAME_MAPPING);
}

static json_object *find_name(json_object *list, const char *name) {
    for (size_t i = 0; i < lch_json_count(list); i++) {
        json_object *names = lch_json_get(lch_json_at(list, i), "names");
        for (size_t j = 0; j < lch_json_count(names); j++)
            if (lch_json_is(lch_json_at(names, j), name))
                return lch_json_at(list, i);
    }
    return NULL;
}

static lochan_status add_name(json_object *node, const char *name, lochan_error *err) {
    json_object *names;
    LCH_TRY(lch_json_ensure(node, "names", json_type_array, &names, err));
    json_object *text = json_object_new_string(name);
    if (text && json_object_array_add(names, text) == 0)
        return LOCHAN_OK;
    json_object_put(text);
    return lch_no_memory(err);
}

static lochan_status map_level(json_object *list, const lch_field *parent, bool needed,
                               lochan_error *err);

static lochan_status map_field(json_object *list, const lch_field *field, const char *name,
                               bool needed, lochan_error *err) {
    int32_t id = lch_id_to_stored(field->id);
    json_object *node = lch_draft_find(list, "field-id", id), *owner = find_name(list, name);
    if (owner && owner != node && needed)
        return lch_fail(err, LOCHAN_INVALID,
                        "in files without field ids, the name %s belongs to an earlier column; "
                        "load the files instead, or rewrite the table's older files and unset %s",
                        name, LCH_NAME_MAPPING);
    if (!node) {
        lch_buffer text = {0};
        lch_buffer_printf(&text, "{\"field-id\":%d,\"names\":[]}", id);
        LCH_TRY(lch_json_append(list, &text, err));
        node = lch_json_at(list, lch_json_count(list) - 1);
    }
    if (!owner)
        LCH_TRY(add_name(node, name, err));
    if (!lch_is_nested(field->type))
        return LOCHAN_OK;
    json_object *children;
    LCH_TRY(lch_json_ensure(node, "fields", json_type_array, &children, err));
    return map_level(children, field, needed, err);
}

static lochan_status map_level(json_object *list, const lch_field *parent, bool needed,
                               lochan_error *err) {
    if (parent->type.kind == LCH_LIST)
        return map_field(list, parent->children, "element", needed, err);
    if (parent->type.kind == LCH_MAP) {
        LCH_TRY(map_field(list, &parent->children->children[0], "key", needed, err));
        return map_field(list, &parent->children->children[1], "value", needed, err);
    }
    for (size_t i = 0; i < parent->child_count; i++)
        LCH_TRY(map_field(list, &parent->children[i], parent->children[i].name, needed, err));
    return LOCHAN_OK;
}

lochan_status lch_draft_map_names(lch_draft *draft, const lch_field *schema, bool needed,
                                  lochan_error *err) {
    const char *text = lch_draft_property(draft, LCH_NAME_MAPPING, needed ? "[]" : NULL);
    if (!text)
        return LOCHAN_OK;
    json_object *list;
    LCH_TRY(lch_error_at(err, parse_list(draft->arena, lch_span_of(text), &list, err),
                         "the property %s", LCH_NAME_MAPPING));
    LCH_TRY(map_level(list, schema, needed, err));
    lch_buffer updated = {0};
    lch_json_write(&updated, list);
    LCH_NEED(text = lch_buffer_finish(&updated, draft->arena));
    return lch_json_set_text(lch_json_get(draft->head, "properties"), LCH_NAME_MAPPING, text, err);
}
