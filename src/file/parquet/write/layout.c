#include "file/parquet/write/layout.h"

#include "codec/thrift.h"
#include "column/limits.h"

typedef struct {
    lch_arena *arena;
    lch_parquet_layout *layout;
    lch_thrift_writer thrift;
    lch_leaf_step steps[LCH_MAX_DEPTH];
    const char *names[2 * LCH_MAX_DEPTH];
    bool fixed_decimals;
} schema_walk;

/* Where the walk stands. */
typedef struct {
    size_t step_count, name_count;
    uint32_t definition, repetition;
} position;

/* Decimals follow Iceberg's choice by precision, which every other reader takes too. */
static lch_physical_type physical_of(lch_type type, bool fixed_decimals) {
    switch (type.kind) {
    case LCH_BOOL:
        return LCH_PHYSICAL_BOOLEAN;
    case LCH_INT64:
    case LCH_UINT64:
    case LCH_TIME:
    case LCH_TIMESTAMP:
        return LCH_PHYSICAL_INT64;
    case LCH_FLOAT:
        return LCH_PHYSICAL_FLOAT;
    case LCH_DOUBLE:
        return LCH_PHYSICAL_DOUBLE;
    case LCH_STRING:
    case LCH_BINARY:
        return LCH_PHYSICAL_BYTE_ARRAY;
    case LCH_HALF:
    case LCH_FIXED:
    case LCH_UUID:
        return LCH_PHYSICAL_FIXED;
    case LCH_DECIMAL:
        if (fixed_decimals || type.precision > 18)
            return LCH_PHYSICAL_FIXED;
        return type.precision <= 9 ? LCH_PHYSICAL_INT32 : LCH_PHYSICAL_INT64;
    default:
        return LCH_PHYSICAL_INT32;
    }
}

static size_t width_of(lch_type type, lch_physical_type physical) {
    switch (physical) {
    case LCH_PHYSICAL_BOOLEAN:
        return 1;
    case LCH_PHYSICAL_INT32:
        return 4;
    case LCH_PHYSICAL_INT64:
        return 8;
    default:
        return type.kind == LCH_DECIMAL ? lch_decimal_size(type.precision) : lch_type_width(type);
    }
}

typedef struct {
    lch_logical_type logical;
    lch_converted_type converted;
} annotation;

static annotation annotation_of(lch_type type) {
    static const annotation by_kind[LCH_STRUCT + 1] = {
        [LCH_NULL] = {LCH_LOGICAL_NULL, LCH_CONVERTED_NONE},
        [LCH_INT8] = {LCH_LOGICAL_INTEGER, LCH_CONVERTED_INT_8},
        [LCH_INT16] = {LCH_LOGICAL_INTEGER, LCH_CONVERTED_INT_16},
        [LCH_UINT8] = {LCH_LOGICAL_INTEGER, LCH_CONVERTED_UINT_8},
        [LCH_UINT16] = {LCH_LOGICAL_INTEGER, LCH_CONVERTED_UINT_16},
        [LCH_UINT32] = {LCH_LOGICAL_INTEGER, LCH_CONVERTED_UINT_32},
        [LCH_UINT64] = {LCH_LOGICAL_INTEGER, LCH_CONVERTED_UINT_64},
        [LCH_HALF] = {LCH_LOGICAL_FLOAT16, LCH_CONVERTED_NONE},
        [LCH_DECIMAL] = {LCH_LOGICAL_DECIMAL, LCH_CONVERTED_DECIMAL},
        [LCH_DATE] = {LCH_LOGICAL_DATE, LCH_CONVERTED_DATE},
        [LCH_TIME] = {LCH_LOGICAL_TIME, LCH_CONVERTED_TIME_MICROS},
        [LCH_TIMESTAMP] = {LCH_LOGICAL_TIMESTAMP, LCH_CONVERTED_TIMESTAMP_MICROS},
        [LCH_STRING] = {LCH_LOGICAL_STRING, LCH_CONVERTED_UTF8},
        [LCH_UUID] = {LCH_LOGICAL_UUID, LCH_CONVERTED_NONE},
        [LCH_LIST] = {LCH_LOGICAL_LIST, LCH_CONVERTED_LIST},
        [LCH_MAP] = {LCH_LOGICAL_MAP, LCH_CONVERTED_MAP},
    };
    annotation found = by_kind[type.kind];
    if (found.logical == LCH_LOGICAL_NONE || type.nanos)
        found.converted = LCH_CONVERTED_NONE;
    return found;
}

static void write_logical_type(lch_thrift_writer *thrift, lch_logical_type logical, lch_type type) {
    lch_thrift_begin_struct(thrift, 10);
    lch_thrift_begin_struct(thrift, (int)logical);
    if (logical == LCH_LOGICAL_DECIMAL) {
        lch_thrift_write_i32(thrift, 1, type.scale);
        lch_thrift_write_i32(thrift, 2, type.precision);
    } else if (logical == LCH_LOGICAL_INTEGER) {
        lch_thrift_write_byte(thrift, 1, (int8_t)(8 * lch_type_width(type)));
        lch_thrift_write_bool(thrift, 2, type.kind < LCH_UINT8);
    } else if (logical == LCH_LOGICAL_TIME || logical == LCH_LOGICAL_TIMESTAMP) {
        lch_thrift_write_bool(thrift, 1, type.zoned);
        lch_thrift_begin_struct(thrift, 2);
        lch_thrift_begin_struct(thrift, type.nanos ? LCH_UNIT_NANOS : LCH_UNIT_MICROS);
        lch_thrift_end_struct(thrift);
        lch_thrift_end_struct(thrift);
    }
    lch_thrift_end_struct(thrift);
    lch_thrift_end_struct(thrift);
}

static void write_element(schema_walk *walk, const lch_field *field, const char *name,
                          lch_repetition repetition) {
    lch_thrift_writer *thrift = &walk->thrift;
    lch_type type = field->type;
    annotation annotated = annotation_of(type);
    lch_thrift_begin_struct(thrift, LCH_THRIFT_ITEM);
    if (!lch_is_nested(type)) {
        lch_physical_type physical = physical_of(type, walk->fixed_decimals);
        lch_thrift_write_i32(thrift, 1, physical);
        if (physical == LCH_PHYSICAL_FIXED)
            lch_thrift_write_i32(thrift, 2, (int32_t)width_of(type, physical));
    }
    lch_thrift_write_i32(thrift, 3, repetition);
    lch_thrift_write_binary(thrift, 4, lch_span_of(name));
    if (lch_is_nested(type))
        lch_thrift_write_i32(thrift, 5, (int32_t)field->child_count);
    if (annotated.converted != LCH_CONVERTED_NONE)
        lch_thrift_write_i32(thrift, 6, annotated.converted);
    if (type.kind == LCH_DECIMAL) {
        lch_thrift_write_i32(thrift, 7, type.scale);
        lch_thrift_write_i32(thrift, 8, type.precision);
    }
    if (field->id != LCH_NO_ID)
        lch_thrift_write_i32(thrift, 9, lch_id_to_stored(field->id));
    if (annotated.logical != LCH_LOGICAL_NONE)
        write_logical_type(thrift, annotated.logical, type);
    lch_thrift_end_struct(thrift);
    walk->layout->element_count++;
}

/* A group that stands for no field: the root, or the repeated one inside a list or a map. */
static void write_group(schema_walk *walk, const char *name, size_t child_count,
                        lch_repetition repetition) {
    lch_field group = {.type = LCH_TYPE(LCH_STRUCT), .child_count = child_count};
    write_element(walk, &group, name, repetition);
}

static lochan_status add_leaf(schema_walk *walk, const lch_field *field, position at,
                              lochan_error *err) {
    lch_physical_type physical = physical_of(field->type, walk->fixed_decimals);
    lch_leaf_layout leaf = {
        .field = field,
        .steps = lch_arena_copy(walk->arena, walk->steps, at.step_count * sizeof *walk->steps),
        .step_count = at.step_count,
        .names = lch_arena_copy(walk->arena, walk->names, at.name_count * sizeof *walk->names),
        .name_count = at.name_count,
        .max_definition = at.definition,
        .max_repetition = at.repetition,
        .physical = physical,
        .width = width_of(field->type, physical),
    };
    LCH_NEED(leaf.steps && leaf.names);
    LCH_PUSH(walk->arena, walk->layout->leaves, walk->layout->leaf_count, leaf);
    return LOCHAN_OK;
}

static position enter_repeated(schema_walk *walk, const char *name, size_t child_count,
                               position at) {
    write_group(walk, name, child_count, LCH_REPETITION_REPEATED);
    walk->names[at.name_count++] = name;
    at.definition++;
    at.repetition++;
    return at;
}

static lch_leaf_step step_to(const lch_field *parent, size_t child) {
    const lch_field *field = &parent->children[child];
    return (lch_leaf_step){field, child, !field->required || field->type.kind == LCH_NULL};
}

static lochan_status add_field(schema_walk *walk, lch_leaf_step step, const char *name, position at,
                               lochan_error *err);

static lochan_status add_members(schema_walk *walk, const lch_field *parent, position at,
                                 lochan_error *err) {
    LCH_TRY(lch_check_column_count(parent->child_count, err));
    for (size_t i = 0; i < parent->child_count; i++)
        LCH_TRY(add_field(walk, step_to(parent, i), parent->children[i].name, at, err));
    return LOCHAN_OK;
}

static lochan_status add_entries(schema_walk *walk, const lch_field *entries, position at,
                                 lochan_error *err) {
    at = enter_repeated(walk, "key_value", 2, at);
    walk->steps[at.step_count++] = (lch_leaf_step){.field = entries};
    /* Readers refuse a map whose key is optional. */
    LCH_TRY(add_field(walk, (lch_leaf_step){.field = &entries->children[0]}, "key", at, err));
    return add_field(walk, step_to(entries, 1), "value", at, err);
}

static lochan_status add_field(schema_walk *walk, lch_leaf_step step, const char *name, position at,
                               lochan_error *err) {
    const lch_field *field = step.field;
    if (at.step_count + (field->type.kind == LCH_MAP) >= LCH_MAX_DEPTH)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "column %s is nested more than %d deep",
                        walk->names[0], LCH_MAX_DEPTH);
    walk->steps[at.step_count++] = step;
    walk->names[at.name_count++] = name;
    at.definition += step.optional;
    write_element(walk, field, name,
                  step.optional ? LCH_REPETITION_OPTIONAL : LCH_REPETITION_REQUIRED);
    switch (field->type.kind) {
    case LCH_LIST:
        at = enter_repeated(walk, "list", 1, at);
        return add_field(walk, step_to(field, 0), "element", at, err);
    case LCH_MAP:
        return add_entries(walk, &field->children[0], at, err);
    case LCH_STRUCT:
        if (field->child_count == 0)
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "Parquet cannot store the struct without fields in column %s",
                            walk->names[0]);
        return add_members(walk, field, at, err);
    default:
        return add_leaf(walk, field, at, err);
    }
}

static lochan_status choose_codec(lch_parquet_layout *layout, const char *name, lochan_error *err) {
    static const struct {
        const char *name;
        lch_codec codec;
        lch_parquet_codec stored;
    } codecs[] = {
        {"zstd", LCH_ZSTD, LCH_PARQUET_ZSTD},
        {"snappy", LCH_SNAPPY, LCH_PARQUET_SNAPPY},
        {"gzip", LCH_GZIP, LCH_PARQUET_GZIP},
        {"lz4", LCH_LZ4, LCH_PARQUET_LZ4_RAW},
        {"lz4_raw", LCH_LZ4, LCH_PARQUET_LZ4_RAW},
        {"uncompressed", LCH_UNCOMPRESSED, LCH_PARQUET_UNCOMPRESSED},
        {"none", LCH_UNCOMPRESSED, LCH_PARQUET_UNCOMPRESSED},
    };
    for (size_t i = 0; i < LCH_COUNT(codecs); i++) {
        if (lch_span_is(lch_span_of(name), codecs[i].name)) {
            layout->codec = codecs[i].codec;
            layout->stored_codec = codecs[i].stored;
            return LOCHAN_OK;
        }
    }
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "cannot write Parquet with the codec '%s': "
                    "use zstd, snappy, gzip, lz4 or uncompressed",
                    name);
}

lochan_status lch_parquet_layout_new(lch_arena *arena, const lch_field *schema,
                                     const lch_parquet_settings *settings,
                                     const lch_parquet_layout **out, lochan_error *err) {
    if (schema->child_count == 0)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a Parquet file needs at least one column");
    lch_parquet_layout *layout;
    LCH_NEW(arena, layout, 1);
    LCH_TRY(choose_codec(layout, settings && settings->codec ? settings->codec : "zstd", err));
    layout->level = settings ? settings->level : 0;

    lch_buffer elements = {0};
    schema_walk walk = {.arena = arena, .layout = layout, .thrift = {.out = &elements}};
    walk.fixed_decimals = settings && settings->fixed_decimals;
    lochan_status status;
    write_group(&walk, "schema", schema->child_count, LCH_REPETITION_REQUIRED);
    LCH_CHECK(add_members(&walk, schema, (position){0}, err));
    LCH_CHECK(lch_buffer_status(&elements, err));
    layout->elements.size = elements.size;
    layout->elements.data = lch_arena_copy(arena, elements.data, elements.size);
    LCH_CHECK(LCH_GOT(layout->elements.data));
    *out = layout;
done:
    lch_buffer_free(&elements);
    return status;
}
