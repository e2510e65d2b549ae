#include "file/avro/schema.h"

#include "column/limits.h"

static bool is_logical(const lch_avro_type *type, const char *name) {
    return strcmp(type->logical, name) == 0;
}

bool lch_avro_counts_millis(const lch_avro_type *type) {
    return lch_ends_with(type->logical, "-millis");
}

static lch_type type_of_int(const lch_avro_type *type) {
    return LCH_TYPE(is_logical(type, "date")          ? LCH_DATE
                    : is_logical(type, "time-millis") ? LCH_TIME
                                                      : LCH_INT32);
}

static lch_type type_of_long(const lch_avro_type *type) {
    bool is_local = lch_starts_with(type->logical, "local-");
    const char *name = type->logical + (is_local ? strlen("local-") : 0);
    bool nanos = strcmp(name, "timestamp-nanos") == 0;
    if (nanos || strcmp(name, "timestamp-micros") == 0 || strcmp(name, "timestamp-millis") == 0)
        return (lch_type){LCH_TIMESTAMP, .nanos = nanos, .zoned = !is_local && type->adjust_to_utc};
    return LCH_TYPE(is_logical(type, "time-micros") ? LCH_TIME : LCH_INT64);
}

static lochan_status type_of_bytes(const lch_avro_type *type, lch_type *out, lochan_error *err) {
    if (is_logical(type, "decimal")) {
        if (type->precision < 1 || type->precision > LCH_MAX_PRECISION || type->scale < 0 ||
            type->scale > type->precision)
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "a decimal must have 1 to 38 digits, and a scale within them");
        *out = (lch_type){LCH_DECIMAL, (uint8_t)type->precision, (uint8_t)type->scale};
    } else if (type->kind == LCH_AVRO_BYTES || type->size == 0 ||
               type->size > LCH_MAX_FIXED_BYTES) {
        *out = LCH_TYPE(LCH_BINARY);
    } else if (type->size == 16 && is_logical(type, "uuid")) {
        *out = LCH_TYPE(LCH_UUID);
    } else {
        *out = (lch_type){LCH_FIXED, .length = (int32_t)type->size};
    }
    return LOCHAN_OK;
}

static lochan_status set_type(lch_arena *arena, const lch_avro_type *type, int depth,
                              lch_field *field, lochan_error *err);

static bool may_be_null(const lch_avro_type *type) {
    for (size_t i = 0; type->kind == LCH_AVRO_UNION && i < type->count; i++)
        if (type->members[i].type->kind == LCH_AVRO_NULL)
            return true;
    return type->kind == LCH_AVRO_NULL;
}

static lochan_status set_children(lch_arena *arena, lch_kind kind, const lch_avro_type *type,
                                  int depth, lch_field *field, lochan_error *err) {
    if (depth >= LCH_MAX_DEPTH - 1)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "columns are nested more than %d deep",
                        LCH_MAX_DEPTH);
    field->type = LCH_TYPE(kind);
    field->child_count = type->count;
    LCH_NEW(arena, field->children, type->count);
    for (size_t i = 0; i < type->count; i++) {
        const lch_avro_member *member = &type->members[i];
        const lch_avro_type *content = lch_avro_without_null(member->type);
        if (!content)
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "%s is a union of several Avro types, which is not supported",
                            member->name);
        field->children[i] = (lch_field){
            .name = member->name,
            .required = !may_be_null(member->type),
            .id = lch_id_from_stored(member->id),
            .ordinal = (int32_t)i,
        };
        LCH_TRY(set_type(arena, content, depth + 1, &field->children[i], err));
    }
    return LOCHAN_OK;
}

/* The two members of `pair` are the key and the value. */
static lochan_status set_map(lch_arena *arena, const lch_avro_type *pair, int depth,
                             lch_field *field, lochan_error *err) {
    field->type = LCH_TYPE(LCH_MAP);
    field->child_count = 1;
    LCH_NEW(arena, field->children, 1);
    *field->children = (lch_field){.name = "entries", .required = true};
    return set_children(arena, LCH_STRUCT, pair, depth + 1, field->children, err);
}

/* Iceberg stores a map whose keys are not strings as an array of pairs. */
static bool holds_pairs(const lch_avro_type *array) {
    const lch_avro_type *item = array->members[0].type;
    return is_logical(array, "map") && item->kind == LCH_AVRO_RECORD && item->count == 2 &&
           !may_be_null(item->members[0].type);
}

static lochan_status set_type(lch_arena *arena, const lch_avro_type *type, int depth,
                              lch_field *field, lochan_error *err) {
    static const lch_kind plain_kinds[] = {
        [LCH_AVRO_NULL] = LCH_NULL,     [LCH_AVRO_BOOLEAN] = LCH_BOOL,
        [LCH_AVRO_FLOAT] = LCH_FLOAT,   [LCH_AVRO_DOUBLE] = LCH_DOUBLE,
        [LCH_AVRO_STRING] = LCH_STRING, [LCH_AVRO_ENUM] = LCH_STRING,
    };
    switch (type->kind) {
    case LCH_AVRO_RECORD:
        return set_children(arena, LCH_STRUCT, type, depth, field, err);
    case LCH_AVRO_ARRAY:
        return holds_pairs(type) ? set_map(arena, type->members[0].type, depth, field, err)
                                 : set_children(arena, LCH_LIST, type, depth, field, err);
    case LCH_AVRO_MAP:
        return set_map(arena, type, depth, field, err);
    case LCH_AVRO_BYTES:
    case LCH_AVRO_FIXED:
        return type_of_bytes(type, &field->type, err);
    case LCH_AVRO_INT:
        field->type = type_of_int(type);
        return LOCHAN_OK;
    case LCH_AVRO_LONG:
        field->type = type_of_long(type);
        return LOCHAN_OK;
    case LCH_AVRO_UNION:
        return lch_fail(err, LOCHAN_CORRUPT, "the Avro schema has a union inside a union");
    default:
        field->type = LCH_TYPE(plain_kinds[type->kind]);
        return LOCHAN_OK;
    }
}

lochan_status lch_avro_fields(lch_arena *arena, const lch_avro_type *record, lch_field *out,
                              lochan_error *err) {
    if (record->kind != LCH_AVRO_RECORD)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the Avro file does not hold records");
    *out = (lch_field){.name = "", .required = true};
    return set_type(arena, record, 0, out, err);
}

const char *lch_avro_plain_type(lch_kind kind) {
    static const char *const names[LCH_STRUCT + 1] = {
        [LCH_NULL] = "\"null\"",
        [LCH_BOOL] = "\"boolean\"",
        [LCH_INT32] = "\"int\"",
        [LCH_INT64] = "\"long\"",
        [LCH_FLOAT] = "\"float\"",
        [LCH_DOUBLE] = "\"double\"",
        [LCH_STRING] = "\"string\"",
        [LCH_BINARY] = "\"bytes\"",
        [LCH_DATE] = "{\"type\":\"int\",\"logicalType\":\"date\"}",
        [LCH_TIME] = "{\"type\":\"long\",\"logicalType\":\"time-micros\"}"};
    return names[kind];
}
