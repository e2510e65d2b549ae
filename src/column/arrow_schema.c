/* Arrow schemas to and from fields. */
#include "column/arrow_layout.h"

#include "column/limits.h"

#include <stdio.h>

#define ID_KEY "PARQUET:field_id"
#define EXTENSION_KEY "ARROW:extension:name"

/* The formats without parameters. For each type, the first is the one that Lochan exports. */
static const struct {
    const char *format;
    lch_arrow_layout layout;
} formats[] = {
    {"n", {{LCH_NULL}}},
    {"b", {{LCH_BOOL}}},
    {"c", {{LCH_INT8}}},
    {"s", {{LCH_INT16}}},
    {"i", {{LCH_INT32}}},
    {"l", {{LCH_INT64}}},
    {"C", {{LCH_UINT8}}},
    {"S", {{LCH_UINT16}}},
    {"I", {{LCH_UINT32}}},
    {"L", {{LCH_UINT64}}},
    {"e", {{LCH_HALF}}},
    {"f", {{LCH_FLOAT}}},
    {"g", {{LCH_DOUBLE}}},
    {"u", {{LCH_STRING}}},
    {"U", {{LCH_STRING}, LCH_ARROW_LONG_OFFSETS}},
    {"vu", {{LCH_STRING}, LCH_ARROW_TEXT_VIEW}},
    {"z", {{LCH_BINARY}}},
    {"Z", {{LCH_BINARY}, LCH_ARROW_LONG_OFFSETS}},
    {"vz", {{LCH_BINARY}, LCH_ARROW_TEXT_VIEW}},
    {"tdD", {{LCH_DATE}}},
    {"tdm", {{LCH_DATE}, LCH_ARROW_SCALED, 8, -86400000}},
    {"ttu", {{LCH_TIME}}},
    {"ttn", {{LCH_TIME, .nanos = true}}},
    {"tts", {{LCH_TIME}, LCH_ARROW_SCALED, 4, 1000000}},
    {"ttm", {{LCH_TIME}, LCH_ARROW_SCALED, 4, 1000}},
    {"tsu:", {{LCH_TIMESTAMP}}},
    {"tsn:", {{LCH_TIMESTAMP, .nanos = true}}},
    {"tss:", {{LCH_TIMESTAMP}, LCH_ARROW_SCALED, 8, 1000000}},
    {"tsm:", {{LCH_TIMESTAMP}, LCH_ARROW_SCALED, 8, 1000}},
    {"+s", {{LCH_STRUCT}}},
    {"+m", {{LCH_MAP}}},
    {"+l", {{LCH_LIST}}},
    {"+L", {{LCH_LIST}, LCH_ARROW_LONG_OFFSETS}},
    {"+vl", {{LCH_LIST}, LCH_ARROW_LIST_VIEW, 4}},
    {"+vL", {{LCH_LIST}, LCH_ARROW_LIST_VIEW, 8}},
};

/* Reads up to three numbers, separated by commas, and gives how many there were. */
static size_t parse_parameters(const char *text, int64_t numbers[3]) {
    for (size_t count = 0; count < 3; text++) {
        lch_span digits = {text, strcspn(text, ",")};
        if (!lch_parse_int64(digits, &numbers[count]) || numbers[count] < 0 ||
            numbers[count] > INT32_MAX)
            break;
        count++;
        if (!*(text += digits.size))
            return count;
    }
    return 0;
}

static bool parse_format(const char *format, lch_arrow_layout *out) {
    for (size_t i = 0; i < LCH_COUNT(formats); i++) {
        bool has_zone = formats[i].layout.type.kind == LCH_TIMESTAMP;
        if (has_zone ? lch_starts_with(format, formats[i].format)
                     : strcmp(format, formats[i].format) == 0) {
            *out = formats[i].layout;
            out->type.zoned = has_zone && format[strlen(formats[i].format)];
            return true;
        }
    }
    const char *colon = strchr(format, ':');
    int64_t numbers[3] = {0, 0, 128};
    size_t count = colon ? parse_parameters(colon + 1, numbers) : 0;
    if (count == 1 && lch_starts_with(format, "w:") && numbers[0] > 0 &&
        numbers[0] <= LCH_MAX_FIXED_BYTES)
        *out = (lch_arrow_layout){{LCH_FIXED, .length = (int32_t)numbers[0]}};
    else if (count == 1 && lch_starts_with(format, "+w:"))
        *out = (lch_arrow_layout){{LCH_LIST}, LCH_ARROW_FIXED_LIST, .factor = numbers[0]};
    else if (count > 1 && lch_starts_with(format, "d:") && numbers[0] >= 1 &&
             numbers[0] <= LCH_MAX_PRECISION && numbers[1] <= numbers[0])
        *out = (lch_arrow_layout){{LCH_DECIMAL, (uint8_t)numbers[0], (uint8_t)numbers[1]},
                                  numbers[2] == 128 ? LCH_ARROW_NATIVE : LCH_ARROW_SCALED,
                                  (size_t)numbers[2] / 8,
                                  1};
    else
        return false;
    return true;
}

static lch_span take_metadata_text(const char **at) {
    lch_span text = {*at + sizeof(int32_t), lch_load32(*at)};
    *at = text.data + text.size;
    return text;
}

static lochan_status import_metadata(lch_arena *arena, const char *metadata, lch_field *field,
                                     lochan_error *err) {
    const char *at = metadata + sizeof(int32_t);
    for (uint32_t pairs = lch_load32(metadata); pairs; pairs--) {
        lch_span key = take_metadata_text(&at), value = take_metadata_text(&at);
        int64_t id;
        if (lch_span_is(key, ID_KEY) && lch_parse_int64(value, &id) && id >= 0 && id <= INT32_MAX)
            field->id = lch_id_from_stored((int32_t)id);
        else if (lch_span_is(key, "doc"))
            LCH_NEED(field->comment = lch_arena_text(arena, value));
        else if (lch_span_is(key, EXTENSION_KEY) && lch_span_is(value, "arrow.uuid") &&
                 field->type.kind == LCH_FIXED && field->type.length == 16)
            field->type = LCH_TYPE(LCH_UUID);
    }
    return LOCHAN_OK;
}

static lochan_status import_field(lch_arena *arena, const struct ArrowSchema *schema, size_t depth,
                                  lch_field *field, lch_arrow_layout *layout, lochan_error *err);

static lochan_status import_children(lch_arena *arena, const struct ArrowSchema *schema,
                                     size_t depth, lch_field *field, lch_arrow_layout *layout,
                                     lochan_error *err) {
    lch_kind kind = field->type.kind;
    if (schema->n_children < 0 || (kind != LCH_STRUCT && schema->n_children != 1))
        return lch_fail(err, LOCHAN_INVALID, "the Arrow type of '%s' is malformed", layout->name);
    field->child_count = layout->child_count = (size_t)schema->n_children;
    LCH_NEW(arena, field->children, field->child_count);
    LCH_NEW(arena, layout->children, field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        LCH_TRY(import_field(arena, schema->children[i], depth + 1, &field->children[i],
                             &layout->children[i], err));
    lch_field *content = field->children;
    if (kind == LCH_LIST)
        content->name = "element";
    if (kind != LCH_MAP)
        return LOCHAN_OK;
    if (content->type.kind != LCH_STRUCT || content->child_count != 2)
        return lch_fail(err, LOCHAN_INVALID, "the Arrow map '%s' is malformed", layout->name);
    content->required = content->children[0].required = true;
    content->children[0].name = "key";
    content->children[1].name = "value";
    return LOCHAN_OK;
}

static lochan_status import_field(lch_arena *arena, const struct ArrowSchema *schema, size_t depth,
                                  lch_field *field, lch_arrow_layout *layout, lochan_error *err) {
    const char *name;
    LCH_NEED(name = lch_arena_string(arena, schema->name ? schema->name : ""));
    if (depth >= LCH_MAX_DEPTH)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "types nest over %d deep", LCH_MAX_DEPTH);
    if (!parse_format(schema->format, layout))
        return lch_fail(
            err, LOCHAN_UNSUPPORTED,
            "column '%s' has a type that Lochan lacks (%sArrow format '%s'): cast it first", name,
            lch_starts_with(schema->format, "tD") ? "a duration, " : "", schema->format);
    layout->name = name;
    *field = (lch_field){.type = layout->type};
    if (schema->dictionary) {
        if (!lch_is_integer(layout->type))
            return lch_fail(err, LOCHAN_INVALID, "the Arrow dictionary '%s' is malformed", name);
        layout->form = LCH_ARROW_DICTIONARY;
        layout->width = lch_type_width(layout->type);
        layout->is_unsigned = layout->type.kind >= LCH_UINT8;
        LCH_NEW(arena, layout->children, 1);
        LCH_TRY(import_field(arena, schema->dictionary, depth + 1, field, layout->children, err));
        layout->children->name = name;
    } else if (lch_is_nested(field->type)) {
        LCH_TRY(lch_check_column_count((size_t)LCH_MAX(schema->n_children, 0), err));
        LCH_TRY(import_children(arena, schema, depth, field, layout, err));
    }
    field->name = name;
    field->required = !(schema->flags & ARROW_FLAG_NULLABLE) && field->type.kind != LCH_NULL;
    if (schema->metadata)
        LCH_TRY(import_metadata(arena, schema->metadata, field, err));
    layout->type = field->type;
    return LOCHAN_OK;
}

lochan_status lch_arrow_layout_import(lch_arena *arena, const struct ArrowSchema *schema,
                                      lch_field *field, lch_arrow_layout *layout,
                                      lochan_error *err) {
    if (!schema->release || strcmp(schema->format, "+s") != 0)
        return lch_fail(err, LOCHAN_INVALID, "the Arrow data must be a table, a struct of columns");
    return import_field(arena, schema, 0, field, layout, err);
}

lochan_status lch_schema_import(lch_arena *arena, const struct ArrowSchema *schema, lch_field *out,
                                lochan_error *err) {
    lch_arrow_layout layout;
    return lch_arrow_layout_import(arena, schema, out, &layout, err);
}

static const char *export_format(lch_arena *arena, lch_type type) {
    if (type.kind == LCH_DECIMAL)
        return lch_arena_printf(arena, "d:%d,%d", type.precision, type.scale);
    if (type.kind == LCH_FIXED || type.kind == LCH_UUID)
        return lch_arena_printf(arena, "w:%zu", lch_type_width(type));
    size_t i = 0;
    while (formats[i].layout.type.kind != type.kind || formats[i].layout.type.nanos != type.nanos)
        i++;
    return lch_arena_printf(arena, "%s%s", formats[i].format, type.zoned ? "UTC" : "");
}

static void add_pair(lch_buffer *metadata, const char *key, const char *value) {
    if (!metadata->size)
        lch_buffer_add(metadata, &(int32_t){0}, sizeof(int32_t));
    for (int i = 0; i < 2; i++) {
        const char *text = i ? value : key;
        lch_buffer_add(metadata, &(int32_t){(int32_t)strlen(text)}, sizeof(int32_t));
        lch_buffer_string(metadata, text);
    }
    if (!metadata->failed)
        metadata->data[0]++;
}

static lochan_status export_metadata(lch_arena *arena, const lch_field *field, bool with_ids,
                                     const char **out, lochan_error *err) {
    lch_buffer metadata = {0};
    if (field->comment)
        add_pair(&metadata, "doc", field->comment);
    if (with_ids && field->id != LCH_NO_ID) {
        char id[LCH_NUMBER_TEXT];
        id[lch_format_int64(id, lch_id_to_stored(field->id))] = '\0';
        add_pair(&metadata, ID_KEY, id);
    }
    if (field->type.kind == LCH_UUID) {
        add_pair(&metadata, EXTENSION_KEY, "arrow.uuid");
        add_pair(&metadata, "ARROW:extension:metadata", "");
    }
    return metadata.size || metadata.failed ? LCH_GOT(*out = lch_buffer_finish(&metadata, arena))
                                            : LOCHAN_OK;
}

/* Each schema owns its own memory, since a consumer may move a child out. */
static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release)
            schema->children[i]->release(schema->children[i]);
    lch_arena_free(schema->private_data);
    schema->release = NULL;
}

static lochan_status fill_schema(const lch_field *field, bool with_ids, struct ArrowSchema *out,
                                 lochan_error *err) {
    lch_arena *arena;
    LCH_NEED(arena = lch_arena_new());
    *out = (struct ArrowSchema){.release = release_schema, .private_data = arena};
    out->flags = field->required ? 0 : ARROW_FLAG_NULLABLE;
    LCH_NEED(out->format = export_format(arena, field->type));
    LCH_NEED(out->name = lch_arena_string(arena, field->name ? field->name : ""));
    LCH_TRY(export_metadata(arena, field, with_ids, &out->metadata, err));
    LCH_NEW(arena, out->children, field->child_count);
    for (size_t i = 0; i < field->child_count; i++) {
        LCH_NEW(arena, out->children[i], 1);
        out->n_children++;
        LCH_TRY(fill_schema(&field->children[i], with_ids, out->children[i], err));
    }
    if (field->type.kind == LCH_MAP) /* Arrow forbids NULL entries and keys */
        out->children[0]->flags = out->children[0]->children[0]->flags = 0;
    return LOCHAN_OK;
}

lochan_status lch_schema_export(const lch_field *schema, bool with_ids, struct ArrowSchema *out,
                                lochan_error *err) {
    out->release = NULL;
    lochan_status status = fill_schema(schema, with_ids, out, err);
    if (status != LOCHAN_OK && out->release)
        out->release(out);
    return status;
}
