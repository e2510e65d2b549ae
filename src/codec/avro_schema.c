#include "codec/avro.h"

#include "base/map.h"
#include "codec/json.h"

/* Named types can be reused to describe a vast tree in a few bytes. */
#define MAX_NODES 1000000

typedef struct {
    lch_arena *arena;
    lch_map named;
} schema_parser;

static const char *const kind_names[] = {"null",   "boolean", "int",    "long",  "float",
                                         "double", "bytes",   "string", "fixed", "enum",
                                         "array",  "map",     "record"};

static const lch_avro_type map_key = {
    .kind = LCH_AVRO_STRING, .logical = "", .nodes = 1, .depth = 1};

static lochan_status parse_type(schema_parser *parser, json_object *json, const char *space,
                                const lch_avro_type **out, lochan_error *err);

static int find_kind(const json_object *name) {
    for (size_t i = 0; i < LCH_COUNT(kind_names); i++)
        if (lch_json_is(name, kind_names[i]))
            return (int)i;
    return lch_json_is(name, "error") ? LCH_AVRO_RECORD : -1;
}

static const char *full_name(lch_arena *arena, const char *space, const char *name) {
    return *space && !strchr(name, '.') ? lch_arena_printf(arena, "%s.%s", space, name) : name;
}

static lochan_status find_named(schema_parser *parser, lch_span name, const char *space,
                                const lch_avro_type **out, lochan_error *err) {
    const char *full = full_name(parser->arena, space, name.data);
    LCH_NEED(full);
    *out = lch_map_get(&parser->named, lch_span_of(full));
    if (!*out && !(*out = lch_map_get(&parser->named, name)))
        return lch_fail(err, LOCHAN_CORRUPT, "unknown type \"%.*s\"", LCH_SHOW(name));
    if ((*out)->nodes == 0)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the type \"%.*s\" holds itself", LCH_SHOW(name));
    return LOCHAN_OK;
}

/* Records the type's name, and changes `*space` to the namespace of what it holds. */
static lochan_status declare(schema_parser *parser, json_object *json, const lch_avro_type *type,
                             const char **space, lochan_error *err) {
    const char *name = NULL;
    LCH_TRY(lch_json_text(parser->arena, json, "name", &name, err));
    LCH_TRY(lch_json_text(parser->arena, json, "namespace", space, err));
    if (!name)
        return LOCHAN_OK;
    LCH_NEED(name = full_name(parser->arena, *space, name));
    const char *dot = strrchr(name, '.');
    if (dot)
        LCH_NEED(*space = lch_arena_text(parser->arena, (lch_span){name, (size_t)(dot - name)}));
    return LCH_GOT(lch_map_put(&parser->named, parser->arena, lch_span_of(name), type));
}

static lochan_status parse_member(schema_parser *parser, json_object *json, const char *type_key,
                                  const char *id_key, const char *space, lch_avro_member *out,
                                  lochan_error *err) {
    out->id = LCH_AVRO_NO_ID;
    LCH_TRY(lch_json_int32(json, id_key, &out->id, err));
    return parse_type(parser, lch_json_get(json, type_key), space, &out->type, err);
}

static lochan_status parse_record(schema_parser *parser, json_object *json, const char *space,
                                  lch_avro_type *type, lochan_error *err) {
    json_object *fields;
    LCH_TRY(lch_json_need(json, "fields", json_type_array, &fields, err));
    type->count = lch_json_count(fields);
    LCH_NEW(parser->arena, type->members, type->count);
    type->takes_no_bytes = true;
    for (size_t i = 0; i < type->count; i++) {
        json_object *field = lch_json_at(fields, i);
        lch_avro_member *member = &type->members[i];
        LCH_TRY(lch_json_need_text(parser->arena, field, "name", &member->name, err));
        LCH_TRY(parse_member(parser, field, "type", "field-id", space, member, err));
        type->takes_no_bytes &= member->type->takes_no_bytes;
    }
    return LOCHAN_OK;
}

static lochan_status parse_collection(schema_parser *parser, json_object *json, const char *space,
                                      lch_avro_type *type, lochan_error *err) {
    type->count = type->kind == LCH_AVRO_MAP ? 2 : 1;
    LCH_NEW(parser->arena, type->members, type->count);
    lch_avro_member *members = type->members;
    if (type->kind == LCH_AVRO_ARRAY) {
        members[0].name = "element";
        return parse_member(parser, json, "items", "element-id", space, &members[0], err);
    }
    members[0] = (lch_avro_member){"key", LCH_AVRO_NO_ID, &map_key};
    members[1].name = "value";
    LCH_TRY(lch_json_int32(json, "key-id", &members[0].id, err));
    return parse_member(parser, json, "values", "value-id", space, &members[1], err);
}

static lochan_status parse_enum(lch_arena *arena, json_object *json, lch_avro_type *type,
                                lochan_error *err) {
    json_object *symbols;
    LCH_TRY(lch_json_need(json, "symbols", json_type_array, &symbols, err));
    type->count = lch_json_count(symbols);
    LCH_NEW(arena, type->symbols, type->count);
    for (size_t i = 0; i < type->count; i++)
        LCH_NEED(type->symbols[i] = lch_arena_text(arena, lch_json_span(lch_json_at(symbols, i))));
    return LOCHAN_OK;
}

static lochan_status parse_fixed(json_object *json, lch_avro_type *type, lochan_error *err) {
    int32_t size = 0;
    LCH_TRY(lch_json_need_int32(json, "size", &size, err));
    if (size < 0)
        return lch_fail(err, LOCHAN_CORRUPT, "a fixed type has a negative size");
    type->size = (size_t)size;
    type->takes_no_bytes = size == 0;
    return LOCHAN_OK;
}

static lochan_status parse_union(schema_parser *parser, json_object *json, const char *space,
                                 lch_avro_type *type, lochan_error *err) {
    type->count = lch_json_count(json);
    if (type->count == 0)
        return lch_fail(err, LOCHAN_CORRUPT, "a union is empty");
    LCH_NEW(parser->arena, type->members, type->count);
    for (size_t i = 0; i < type->count; i++) {
        lch_avro_member *member = &type->members[i];
        *member = (lch_avro_member){"", LCH_AVRO_NO_ID, NULL};
        LCH_TRY(parse_type(parser, lch_json_at(json, i), space, &member->type, err));
        if (member->type->kind == LCH_AVRO_UNION)
            return lch_fail(err, LOCHAN_CORRUPT, "a union holds a union");
    }
    return LOCHAN_OK;
}

static lochan_status parse_details(schema_parser *parser, json_object *json, const char *space,
                                   lch_avro_type *type, lochan_error *err) {
    LCH_TRY(lch_json_text(parser->arena, json, "logicalType", &type->logical, err));
    LCH_TRY(lch_json_int32(json, "precision", &type->precision, err));
    LCH_TRY(lch_json_int32(json, "scale", &type->scale, err));
    json_object *adjust = lch_json_get(json, "adjust-to-utc");
    type->adjust_to_utc = !lch_span_is(lch_json_span(adjust), "false");
    type->takes_no_bytes = type->kind == LCH_AVRO_NULL;
    switch (type->kind) {
    case LCH_AVRO_FIXED:
        LCH_TRY(declare(parser, json, type, &space, err));
        return parse_fixed(json, type, err);
    case LCH_AVRO_ENUM:
        LCH_TRY(declare(parser, json, type, &space, err));
        return parse_enum(parser->arena, json, type, err);
    case LCH_AVRO_RECORD:
        LCH_TRY(declare(parser, json, type, &space, err));
        return parse_record(parser, json, space, type, err);
    case LCH_AVRO_ARRAY:
    case LCH_AVRO_MAP:
        return parse_collection(parser, json, space, type, err);
    case LCH_AVRO_UNION:
        return parse_union(parser, json, space, type, err);
    default:
        return LOCHAN_OK;
    }
}

static lochan_status measure(lch_avro_type *type, lochan_error *err) {
    type->nodes = 1;
    for (size_t i = 0; type->members && i < type->count; i++) {
        type->nodes += type->members[i].type->nodes;
        type->depth = LCH_MAX(type->depth, type->members[i].type->depth);
    }
    type->depth += type->kind != LCH_AVRO_UNION;
    if (type->nodes > MAX_NODES || type->depth > LCH_MAX_DEPTH)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "it has over %d types or over %d levels",
                        MAX_NODES, LCH_MAX_DEPTH);
    return LOCHAN_OK;
}

static lochan_status parse_type(schema_parser *parser, json_object *json, const char *space,
                                const lch_avro_type **out, lochan_error *err) {
    bool is_object = json_object_is_type(json, json_type_object);
    json_object *name = is_object ? lch_json_get(json, "type") : json;
    int kind = json_object_is_type(json, json_type_array) ? LCH_AVRO_UNION : find_kind(name);
    if (kind < 0 && is_object)
        return parse_type(parser, name, space, out, err);
    if (kind < 0 || (!is_object && kind >= LCH_AVRO_FIXED && kind != LCH_AVRO_UNION))
        return find_named(parser, lch_json_span(name), space, out, err);
    lch_avro_type *type;
    LCH_NEW(parser->arena, type, 1);
    *type = (lch_avro_type){.kind = (lch_avro_kind)kind, .logical = ""};
    *out = type;
    LCH_TRY(parse_details(parser, json, space, type, err));
    return measure(type, err);
}

lochan_status lch_avro_schema_parse(lch_arena *arena, lch_span json, const lch_avro_type **out,
                                    lochan_error *err) {
    lch_arena scratch = {0};
    schema_parser parser = {.arena = arena};
    json_object *list = NULL;
    lochan_status status;
    /* In a list, a schema that is one bare name parses like any other. */
    const char *text = lch_arena_printf(&scratch, "[%.*s]", (int)json.size, json.data);
    LCH_CHECK(LCH_GOT(text));
    LCH_CHECK(lch_json_parse(&scratch, lch_span_of(text), &list, err));
    status = parse_type(&parser, lch_json_at(list, 0), "", out, err);
done:
    lch_arena_free(&scratch);
    return lch_error_at(err, status, "Avro schema");
}

const lch_avro_type *lch_avro_without_null(const lch_avro_type *type) {
    if (type->kind != LCH_AVRO_UNION)
        return type;
    const lch_avro_type *found = type->members[0].type;
    for (size_t i = 1; i < type->count; i++) {
        const lch_avro_type *branch = type->members[i].type;
        if (found->kind == LCH_AVRO_NULL)
            found = branch;
        else if (branch->kind != LCH_AVRO_NULL)
            return NULL;
    }
    return found;
}
