#include "format/iceberg/schema.h"

#include "base/map.h"
#include "column/limits.h"
#include "format/iceberg/values.h"

static const struct {
    const char *name;
    lch_type type;
} plain_types[] = {{"boolean", {LCH_BOOL}},
                   {"int", {LCH_INT32}},
                   {"long", {LCH_INT64}},
                   {"float", {LCH_FLOAT}},
                   {"double", {LCH_DOUBLE}},
                   {"date", {LCH_DATE}},
                   {"time", {LCH_TIME}},
                   {"timestamp", {LCH_TIMESTAMP}},
                   {"timestamptz", {LCH_TIMESTAMP, .zoned = true}},
                   {"timestamp_ns", {LCH_TIMESTAMP, .nanos = true}},
                   {"timestamptz_ns", {LCH_TIMESTAMP, .nanos = true, .zoned = true}},
                   {"string", {LCH_STRING}},
                   {"uuid", {LCH_UUID}},
                   {"binary", {LCH_BINARY}},
                   {"unknown", {LCH_NULL}}};

lochan_status lch_iceberg_stored_type(lch_type *type, lochan_error *err) {
    if (type->nanos)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "Iceberg format versions 1 and 2 cannot store nanoseconds (%s); cast the "
                        "column to microseconds",
                        lch_type_name(*type).text);
    switch (type->kind) {
    case LCH_NULL:
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "Iceberg format versions 1 and 2 cannot store the null type; cast the "
                        "column to another");
    case LCH_INT8:
    case LCH_INT16:
    case LCH_UINT8:
    case LCH_UINT16:
        *type = LCH_TYPE(LCH_INT32);
        break;
    case LCH_UINT32:
        *type = LCH_TYPE(LCH_INT64);
        break;
    case LCH_UINT64:
        *type = (lch_type){LCH_DECIMAL, .precision = 20};
        break;
    case LCH_HALF:
        *type = LCH_TYPE(LCH_FLOAT);
        break;
    default:
        break;
    }
    return LOCHAN_OK;
}

/* Takes `prefix`, then a number that `end` follows, off the front of `*text`. */
static bool take_number(const char **text, const char *prefix, char end, int64_t *out) {
    if (!lch_starts_with(*text, prefix))
        return false;
    const char *start = *text + strlen(prefix), *stop = strchr(start, end);
    if (!stop)
        return false;
    *text = stop;
    return lch_parse_int64(lch_span_trim((lch_span){start, (size_t)(stop - start)}), out) &&
           *out >= 0 && *out <= INT32_MAX;
}

static lochan_status parse_primitive(lch_span name, lch_type *out, lochan_error *err) {
    for (size_t i = 0; i < LCH_COUNT(plain_types); i++) {
        *out = plain_types[i].type;
        if (lch_span_is(name, plain_types[i].name))
            return LOCHAN_OK;
    }
    const char *rest = name.data;
    int64_t size, scale;
    bool is_fixed = take_number(&rest, "fixed[", ']', &size) && size > 0;
    if (is_fixed && size > LCH_MAX_FIXED_BYTES)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a column is fixed at over %d bytes",
                        LCH_MAX_FIXED_BYTES);
    if (is_fixed)
        *out = (lch_type){LCH_FIXED, .length = (int32_t)size};
    else if (take_number(&rest, "decimal(", ',', &size) && take_number(&rest, ",", ')', &scale) &&
             size > 0 && size <= LCH_MAX_PRECISION && scale <= size)
        *out = (lch_type){LCH_DECIMAL, .precision = (uint8_t)size, .scale = (uint8_t)scale};
    else
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the Iceberg type \"%.*s\" is not supported",
                        LCH_SHOW(name));
    return LOCHAN_OK;
}

typedef struct {
    lch_arena *arena;
    lch_arena scratch;
    lch_map ids;
} schema_reader;

static lochan_status parse_type(schema_reader *reader, json_object *json, size_t depth,
                                lch_field *out, lochan_error *err);

static lochan_status parse_id(schema_reader *reader, json_object *json, const char *key,
                              lch_field *out, lochan_error *err) {
    int32_t id = 0;
    LCH_TRY(lch_json_need_int32(json, key, &id, err));
    lch_span bytes = {(const char *)&id, sizeof id};
    if (id < 0 || lch_map_get(&reader->ids, bytes))
        return lch_fail(err, LOCHAN_CORRUPT, "the field id %d is negative or used twice", id);
    out->id = lch_id_from_stored(id);
    return LCH_GOT(lch_map_put(&reader->ids, &reader->scratch, bytes, out));
}

static lochan_status parse_field(schema_reader *reader, json_object *json, size_t depth,
                                 lch_field *out, lochan_error *err) {
    lch_arena *arena = reader->arena;
    LCH_TRY(parse_id(reader, json, "id", out, err));
    LCH_TRY(lch_json_bool(json, "required", &out->required, err));
    LCH_TRY(lch_json_text(arena, json, "doc", &out->comment, err));
    LCH_TRY(parse_type(reader, lch_json_get(json, "type"), depth, out, err));
    json_object *initial = lch_json_get(json, "initial-default");
    if (lch_is_nested(out->type) && initial)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "an initial default for a nested type is not supported");
    if (lch_is_nested(out->type))
        return LOCHAN_OK;
    LCH_TRY(lch_value_from_json(arena, out->type, initial, &out->initial_default, err));
    return lch_value_from_json(arena, out->type, lch_json_get(json, "write-default"),
                               &out->write_default, err);
}

static lochan_status add_children(lch_arena *arena, lch_field *parent, lch_kind kind, size_t count,
                                  lochan_error *err) {
    LCH_TRY(lch_check_column_count(count, err));
    parent->type = LCH_TYPE(kind);
    parent->child_count = count;
    LCH_NEW(arena, parent->children, count);
    return LOCHAN_OK;
}

static lochan_status parse_struct(schema_reader *reader, json_object *json, size_t depth,
                                  lch_field *out, lochan_error *err) {
    json_object *fields;
    LCH_TRY(lch_json_need(json, "fields", json_type_array, &fields, err));
    LCH_TRY(add_children(reader->arena, out, LCH_STRUCT, lch_json_count(fields), err));
    for (size_t i = 0; i < out->child_count; i++) {
        lch_field *child = &out->children[i];
        json_object *field = lch_json_at(fields, i);
        LCH_TRY(lch_json_need_text(reader->arena, field, "name", &child->name, err));
        lochan_status status = parse_field(reader, field, depth + 1, child, err);
        LCH_TRY(depth ? status : lch_error_at(err, status, "column %s", child->name));
    }
    return LOCHAN_OK;
}

/* The JSON keys of a list's element, a map's key and a map's value. */
typedef struct {
    const char *type, *id, *required;
} member_keys;
static const member_keys element_keys = {"element", "element-id", "element-required"};
static const member_keys key_keys = {"key", "key-id", NULL};
static const member_keys value_keys = {"value", "value-id", "value-required"};

static lochan_status parse_member(schema_reader *reader, json_object *json, const member_keys *keys,
                                  size_t depth, lch_field *out, lochan_error *err) {
    out->name = keys->type;
    out->required = !keys->required;
    if (keys->required)
        LCH_TRY(lch_json_bool(json, keys->required, &out->required, err));
    LCH_TRY(parse_id(reader, json, keys->id, out, err));
    return parse_type(reader, lch_json_get(json, keys->type), depth, out, err);
}

static lochan_status parse_type(schema_reader *reader, json_object *json, size_t depth,
                                lch_field *out, lochan_error *err) {
    if (depth > LCH_MAX_DEPTH)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "it is nested over %d deep", LCH_MAX_DEPTH);
    json_object *kind = lch_json_get(json, "type");
    if (lch_json_is(kind, "struct"))
        return parse_struct(reader, json, depth, out, err);
    if (lch_json_is(kind, "list")) {
        LCH_TRY(add_children(reader->arena, out, LCH_LIST, 1, err));
        return parse_member(reader, json, &element_keys, depth + 1, out->children, err);
    }
    if (!lch_json_is(kind, "map"))
        return parse_primitive(lch_json_span(json), &out->type, err);
    LCH_TRY(add_children(reader->arena, out, LCH_MAP, 1, err));
    lch_field *entries = out->children;
    *entries = (lch_field){.name = "entries", .required = true};
    LCH_TRY(add_children(reader->arena, entries, LCH_STRUCT, 2, err));
    LCH_TRY(parse_member(reader, json, &key_keys, depth + 2, &entries->children[0], err));
    return parse_member(reader, json, &value_keys, depth + 2, &entries->children[1], err);
}

lochan_status lch_iceberg_schema_parse(lch_arena *arena, json_object *json, lch_field *out,
                                       lochan_error *err) {
    schema_reader reader = {.arena = arena};
    *out = (lch_field){.name = "", .required = true};
    lochan_status status = parse_struct(&reader, json, 0, out, err);
    lch_arena_free(&reader.scratch);
    return status;
}

/* `earlier` maps ids to the JSON of fields, whose members that Lochan does not hold are kept. */
static void write_type(lch_buffer *out, const lch_field *field, const lch_map *earlier);

static void write_primitive(lch_buffer *out, lch_type type) {
    if (type.kind == LCH_DECIMAL)
        lch_buffer_printf(out, "\"decimal(%d, %d)\"", type.precision, type.scale);
    if (type.kind == LCH_FIXED)
        lch_buffer_printf(out, "\"fixed[%d]\"", type.length);
    for (size_t i = 0; i < LCH_COUNT(plain_types); i++)
        if (lch_type_equal(type, plain_types[i].type))
            lch_json_quote(out, lch_span_of(plain_types[i].name));
}

static void write_flag(lch_buffer *out, const char *key, bool value) {
    lch_json_key(out, key);
    lch_buffer_string(out, value ? "true" : "false");
}

static void write_other_members(lch_buffer *out, json_object *object, const char *const *known) {
    if (!object)
        return;
    struct json_object_iter member;
    json_object_object_foreachC(object, member) {
        const char *const *key = known;
        while (*key && strcmp(*key, member.key) != 0)
            key++;
        if (!*key) {
            lch_json_key(out, member.key);
            lch_json_write(out, member.val);
        }
    }
}

static void write_default(lch_buffer *out, const char *key, lch_type type, const lch_value *value) {
    if (value->present) {
        lch_json_key(out, key);
        lch_value_to_json(out, type, value);
    }
}

static void write_field(lch_buffer *out, const lch_field *field, const lch_map *earlier) {
    int32_t id = lch_id_to_stored(field->id);
    lch_json_comma(out);
    lch_buffer_byte(out, '{');
    lch_json_put_int(out, "id", id);
    lch_json_put_text(out, "name", field->name);
    write_flag(out, "required", field->required);
    lch_json_key(out, "type");
    write_type(out, field, earlier);
    if (field->comment)
        lch_json_put_text(out, "doc", field->comment);
    write_default(out, "initial-default", field->type, &field->initial_default);
    write_default(out, "write-default", field->type, &field->write_default);
    const char *held_default = lch_is_nested(field->type) ? NULL : "write-default";
    const char *known[] = {"id",         "name", "required", "type", "doc", "initial-default",
                           held_default, NULL};
    write_other_members(out, lch_map_get(earlier, (lch_span){(char *)&id, sizeof id}), known);
    lch_buffer_byte(out, '}');
}

static void write_member(lch_buffer *out, const member_keys *keys, const lch_field *field,
                         const lch_map *earlier) {
    lch_json_put_int(out, keys->id, lch_id_to_stored(field->id));
    lch_json_key(out, keys->type);
    write_type(out, field, earlier);
    if (keys->required)
        write_flag(out, keys->required, field->required);
}

static void write_struct_members(lch_buffer *out, const lch_field *field, const lch_map *earlier) {
    lch_buffer_string(out, "\"type\":\"struct\",\"fields\":[");
    for (size_t i = 0; i < field->child_count; i++)
        write_field(out, &field->children[i], earlier);
    lch_buffer_byte(out, ']');
}

static void write_type(lch_buffer *out, const lch_field *field, const lch_map *earlier) {
    if (!lch_is_nested(field->type)) {
        write_primitive(out, field->type);
        return;
    }
    lch_buffer_byte(out, '{');
    if (field->type.kind == LCH_STRUCT) {
        write_struct_members(out, field, earlier);
    } else if (field->type.kind == LCH_LIST) {
        lch_json_put_text(out, "type", "list");
        write_member(out, &element_keys, field->children, earlier);
    } else {
        lch_json_put_text(out, "type", "map");
        write_member(out, &key_keys, &field->children->children[0], earlier);
        write_member(out, &value_keys, &field->children->children[1], earlier);
    }
    lch_buffer_byte(out, '}');
}

static void write_schema(lch_buffer *out, int32_t id, const lch_field *schema, json_object *old,
                         const lch_map *earlier) {
    lch_buffer_byte(out, '{');
    write_struct_members(out, schema, earlier);
    lch_json_put_int(out, "schema-id", id);
    write_other_members(out, old, (const char *[]){"type", "fields", "schema-id", NULL});
    lch_buffer_byte(out, '}');
}

void lch_iceberg_schema_write(lch_buffer *out, int32_t id, const lch_field *schema) {
    write_schema(out, id, schema, NULL, &(lch_map){0});
}

static lochan_status index_fields(lch_arena *arena, json_object *type, lch_map *out,
                                  lochan_error *err) {
    if (!json_object_is_type(type, json_type_object))
        return LOCHAN_OK;
    json_object *fields = lch_json_get(type, "fields");
    for (size_t i = 0; i < lch_json_count(fields); i++) {
        json_object *field = lch_json_at(fields, i);
        int32_t id = json_object_get_int(lch_json_get(field, "id"));
        if (json_object_is_type(field, json_type_object))
            LCH_NEED(lch_map_put(out, arena, (lch_span){(char *)&id, sizeof id}, field));
        LCH_TRY(index_fields(arena, lch_json_get(field, "type"), out, err));
    }
    LCH_TRY(index_fields(arena, lch_json_get(type, "element"), out, err));
    LCH_TRY(index_fields(arena, lch_json_get(type, "key"), out, err));
    return index_fields(arena, lch_json_get(type, "value"), out, err);
}

static lochan_status check_storable(const lch_field *field, lochan_error *err) {
    lch_type stored = field->type;
    if (field->generated)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "Iceberg has no generated columns (%s); partition by a transform such as "
                        "day(column) instead",
                        field->name);
    LCH_TRY(lch_error_at(err, lch_iceberg_stored_type(&stored, err), "column %s", field->name));
    if (!lch_type_equal(stored, field->type))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "column %s: Iceberg has no type %s", field->name,
                        lch_type_name(field->type).text);
    for (size_t i = 0; i < field->child_count; i++)
        LCH_TRY(check_storable(&field->children[i], err));
    return LOCHAN_OK;
}

static lochan_status check_identifiers(const lch_table *table, json_object *identifiers,
                                       const lch_field *schema, lochan_error *err) {
    for (size_t i = 0; i < lch_json_count(identifiers); i++) {
        int32_t id = lch_id_from_stored(json_object_get_int(lch_json_at(identifiers, i)));
        const lch_field *before = table->schema ? lch_field_by_id(table->schema, id) : NULL;
        const lch_field *after = lch_field_by_id(schema, id);
        if (before && (!after || (before->required && !after->required)))
            return lch_fail(err, LOCHAN_INVALID,
                            "%s is an identifier field of the table, so it must stay, and stay "
                            "NOT NULL",
                            before->name);
    }
    return LOCHAN_OK;
}

static bool same_schema(const json_object *a, const json_object *b) {
    json_object *a_keys = lch_json_get(a, "identifier-field-ids");
    json_object *b_keys = lch_json_get(b, "identifier-field-ids");
    return json_object_equal(lch_json_get(a, "fields"), lch_json_get(b, "fields")) &&
           (lch_json_count(a_keys) + lch_json_count(b_keys) == 0 ||
            json_object_equal(a_keys, b_keys));
}

/* A required field under required structs alone, by its dotted name, or NULL. */
static const lch_field *find_required(const lch_field *parent, lch_span name) {
    for (size_t i = 0; parent->type.kind == LCH_STRUCT && i < parent->child_count; i++) {
        const lch_field *field = &parent->children[i];
        size_t size = strlen(field->name);
        if (!field->required || size > name.size || memcmp(field->name, name.data, size) != 0)
            continue;
        if (size == name.size)
            return field;
        lch_span rest = {name.data + size + 1, name.size - size - 1};
        if (name.data[size] == '.' && (field = find_required(field, rest)))
            return field;
    }
    return NULL;
}

static lochan_status set_identifiers(json_object *json, const lch_field *schema, const char *names,
                                     lochan_error *err) {
    lch_buffer ids = {0};
    lch_buffer_byte(&ids, '[');
    while (*names) {
        size_t size = strcspn(names, ",");
        lch_span name = lch_span_trim((lch_span){names, size});
        const lch_field *field = find_required(schema, name);
        if (!field || lch_is_nested(field->type) || lch_is_real(field->type)) {
            lch_buffer_free(&ids);
            return lch_fail(err, LOCHAN_INVALID,
                            "the identifier field \"%.*s\" must be a NOT NULL column that is not "
                            "nested, FLOAT or DOUBLE",
                            LCH_SHOW(name));
        }
        lch_json_comma(&ids);
        lch_buffer_printf(&ids, "%d", lch_id_to_stored(field->id));
        names += size + (names[size] == ',');
    }
    lch_buffer_byte(&ids, ']');
    return lch_json_set(json, "identifier-field-ids", &ids, err);
}

lochan_status lch_draft_set_schema(lch_draft *draft, const lch_field *schema,
                                   const char *identifiers, lochan_error *err) {
    json_object *list = lch_json_get(draft->head, "schemas");
    lch_buffer text = {0};
    json_object *old; /* a copy of what carries over */
    if (draft->starts_afresh)
        lch_buffer_string(&text, "{}");
    else
        lch_json_write(&text, lch_draft_find(list, "schema-id", draft->base->schema_id));
    const char *old_text = lch_buffer_finish(&text, draft->arena);
    LCH_NEED(old_text);
    LCH_TRY(lch_json_parse(draft->arena, lch_span_of(old_text), &old, err));
    if (identifiers)
        LCH_TRY(set_identifiers(old, schema, identifiers, err));
    lch_map earlier = {0};
    LCH_TRY(check_storable(schema, err));
    LCH_TRY(check_identifiers(draft->base, lch_json_get(old, "identifier-field-ids"), schema, err));
    LCH_TRY(index_fields(draft->arena, old, &earlier, err));
    int32_t id = lch_draft_next_id(list, "schema-id", 0);
    write_schema(&text, id, schema, old, &earlier);
    LCH_TRY(lch_draft_add_unique(list, &text, "schema-id", same_schema, &id, err));
    LCH_TRY(lch_json_set_int(draft->head, "current-schema-id", id, err));
    int32_t last_id = LCH_MAX(draft->base->last_field_id, lch_field_max_id(schema));
    return lch_json_set_int(draft->head, "last-column-id", last_id, err);
}
