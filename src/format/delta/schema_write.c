#include "format/delta/schema_write.h"

#include "base/hash.h"
#include "base/system.h"
#include "codec/json.h"
#include "format/delta/write.h"
#include "table/spark_types.h"

#define GENERATION "delta.generationExpression"
#define TYPE_CHANGES "delta.typeChanges"

lochan_status lch_delta_stored_type(lch_type *type, lochan_error *err) {
    LCH_TRY(lch_nearest_spark_type("Delta", type, err));
    return lch_need_microseconds("Delta", *type, err);
}

bool lch_delta_widens(lch_type from, lch_type to) {
    bool is_small = from.kind >= LCH_INT8 && from.kind <= LCH_INT32;
    switch (to.kind) {
    case LCH_INT16:
    case LCH_INT32:
    case LCH_INT64:
        return is_small && from.kind < to.kind;
    case LCH_DOUBLE:
        return is_small || from.kind == LCH_FLOAT;
    case LCH_TIMESTAMP:
        return from.kind == LCH_DATE && !to.zoned;
    case LCH_DECIMAL:
        if (is_small || from.kind == LCH_INT64)
            return to.precision - to.scale >= (is_small ? 10 : 20);
        return from.kind == LCH_DECIMAL && to.scale >= from.scale &&
               to.precision - to.scale >= from.precision - from.scale;
    default:
        return false;
    }
}

/* The search starts at `*hint` and moves it on, since fields mostly keep their order. */
static const lch_field *child_with_id(const lch_field *parent, int32_t id, size_t *hint) {
    for (size_t i = 0; parent && i < parent->child_count; i++) {
        size_t index = (*hint + i) % parent->child_count;
        if (parent->children[index].id == id) {
            *hint = index + 1;
            return &parent->children[index];
        }
    }
    return NULL;
}

bool lch_delta_loses_names(const lch_field *before, const lch_field *after) {
    bool named = before->type.kind == LCH_STRUCT;
    for (size_t i = 0, hint = 0; i < before->child_count; i++) {
        const lch_field *old = &before->children[i];
        const lch_field *now = named ? child_with_id(after, old->id, &hint) : after->children;
        if (!now || (named && strcmp(old->name, now->name) != 0) || lch_delta_loses_names(old, now))
            return true;
    }
    return false;
}

/* A field as it was, or all NULL. */
typedef struct {
    const lch_field *field, *physical;
    json_object *type;
} origin;

typedef struct {
    lch_arena *arena;
    lch_delta_schema_writer *writer;
    lch_buffer out;
} work;

/* The type changes within one field of a struct. */
typedef struct {
    lch_buffer changes;
    const char *path; /* through the lists and maps entered so far */
} widenings;

static void write_primitive(lch_buffer *out, lch_type type) {
    static const char *const names[LCH_STRUCT + 1] = {
        [LCH_NULL] = "void",     [LCH_BOOL] = "boolean",  [LCH_INT8] = "byte",
        [LCH_INT16] = "short",   [LCH_INT32] = "integer", [LCH_INT64] = "long",
        [LCH_FLOAT] = "float",   [LCH_DOUBLE] = "double", [LCH_DATE] = "date",
        [LCH_STRING] = "string", [LCH_BINARY] = "binary"};
    if (type.kind == LCH_DECIMAL)
        lch_buffer_printf(out, "\"decimal(%d,%d)\"", type.precision, type.scale);
    else if (type.kind == LCH_TIMESTAMP)
        lch_buffer_string(out, type.zoned ? "\"timestamp\"" : "\"timestamp_ntz\"");
    else
        lch_json_quote(out, lch_span_of(names[type.kind]));
}

static lochan_status note_widening(work *self, lch_type from, lch_type to, widenings *found,
                                   lochan_error *err) {
    if (!lch_delta_widens(from, to))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Delta cannot widen %s to %s in place",
                        lch_type_name(from).text, lch_type_name(to).text);
    self->writer->features |= LCH_DELTA_TYPE_WIDENING;
    lch_buffer *out = &found->changes;
    lch_json_comma(out);
    lch_buffer_string(out, "{\"fromType\":");
    write_primitive(out, from);
    lch_json_key(out, "toType");
    write_primitive(out, to);
    if (found->path)
        lch_json_put_text(out, "fieldPath", found->path);
    lch_buffer_byte(out, '}');
    return LOCHAN_OK;
}

static lochan_status write_type(work *self, const lch_field *field, origin old, widenings *found,
                                lochan_error *err);

static const lch_field *part_of(const lch_field *container, size_t index) {
    return container->type.kind == LCH_MAP ? &container->children->children[index]
                                           : container->children;
}

/* Writes the element, key or value of `container`. */
static lochan_status write_part(work *self, const lch_field *container, origin old,
                                const char *part, widenings *found, lochan_error *err) {
    size_t index = strcmp(part, "value") == 0;
    const char *outer = found->path, *key = lch_arena_printf(self->arena, "%sType", part);
    found->path = outer ? lch_arena_printf(self->arena, "%s.%s", outer, part) : part;
    LCH_NEED(key && found->path);
    if (old.field)
        old = (origin){part_of(old.field, index), part_of(old.physical, index),
                       lch_json_get(old.type, key)};
    lch_json_key(&self->out, key);
    LCH_TRY(write_type(self, part_of(container, index), old, found, err));
    found->path = outer;
    return LOCHAN_OK;
}

static void write_nullable(work *self, const char *key, const lch_field *field) {
    lch_json_key(&self->out, key);
    lch_buffer_string(&self->out, field->required ? "false" : "true");
}

static void copy_other_metadata(lch_buffer *out, json_object *metadata) {
    static const char *const ours[] = {"comment", GENERATION, TYPE_CHANGES, LCH_DELTA_COLUMN_ID,
                                       LCH_DELTA_PHYSICAL_NAME};
    if (!json_object_is_type(metadata, json_type_object))
        return;
    json_object_object_foreach(metadata, key, value) {
        bool is_ours = false;
        for (size_t i = 0; i < LCH_COUNT(ours); i++)
            is_ours |= strcmp(key, ours[i]) == 0;
        if (!is_ours) {
            lch_json_key(out, key);
            lch_json_write(out, value);
        }
    }
}

static void write_type_changes(lch_buffer *out, json_object *earlier, const lch_buffer *added) {
    out->failed |= added->failed;
    if (!lch_json_count(earlier) && !added->size)
        return;
    lch_json_key(out, TYPE_CHANGES);
    lch_buffer_byte(out, '[');
    for (size_t i = 0; i < lch_json_count(earlier); i++) {
        lch_json_comma(out);
        lch_json_write(out, lch_json_at(earlier, i));
    }
    if (added->size)
        lch_json_comma(out);
    lch_buffer_add(out, added->data, added->size);
    lch_buffer_byte(out, ']');
}

/* Column ids are never given twice, so neither is this name. It is not random, since a change that
 * is staged again after a lost race must choose the name that its files were written with. */
static void name_new_field(const lch_delta_schema_writer *writer, int64_t id,
                           const lch_field *field, char out[LCH_UUID_TEXT]) {
    uint64_t words[2] = {lch_hash_seeded(lch_span_of(writer->table_id), (uint64_t)id)};
    words[1] = lch_hash_seeded(lch_span_of(field->name), words[0]);
    lch_uuid_format(out, (const char *)words);
}

/* A field from before mapping was on goes by the name that its files have. */
static void write_mapping(work *self, const lch_field *field, origin old) {
    lch_delta_schema_writer *writer = self->writer;
    bool has_id = old.field && writer->before->mapping != LCH_DELTA_UNMAPPED;
    int64_t id = writer->adopts ? lch_id_to_stored(field->id)
                 : has_id       ? lch_id_to_stored(old.physical->id)
                                : ++writer->last_column_id;
    lch_json_put_int(&self->out, LCH_DELTA_COLUMN_ID, id);
    char fresh[4 + LCH_UUID_TEXT] = "col-";
    if (!old.field)
        name_new_field(writer, id, field, fresh + 4);
    lch_json_put_text(&self->out, LCH_DELTA_PHYSICAL_NAME, old.field ? old.physical->name : fresh);
}

static void write_metadata(work *self, const lch_field *field, origin old, json_object *metadata,
                           const widenings *found) {
    lch_buffer *out = &self->out;
    lch_buffer_string(out, ",\"metadata\":{");
    copy_other_metadata(out, metadata);
    if (field->comment)
        lch_json_put_text(out, "comment", field->comment);
    if (field->generated) {
        lch_json_put_text(out, GENERATION, field->generated);
        self->writer->features |= LCH_DELTA_GENERATED_COLUMNS;
    }
    write_type_changes(out, lch_json_get(metadata, TYPE_CHANGES), &found->changes);
    if (self->writer->mapped)
        write_mapping(self, field, old);
    lch_buffer_byte(out, '}');
}

static lochan_status write_field(work *self, const lch_field *field, origin old,
                                 json_object *metadata, lochan_error *err) {
    if (!old.field && (field->initial_default.present || field->write_default.present))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "cannot give the Delta column %s a default: add it, then fill it with "
                        "UPDATE",
                        field->name);
    widenings found = {0};
    lch_json_comma(&self->out);
    lch_buffer_byte(&self->out, '{');
    lch_json_put_text(&self->out, "name", field->name);
    lch_json_key(&self->out, "type");
    lochan_status status = write_type(self, field, old, &found, err);
    write_nullable(self, "nullable", field);
    write_metadata(self, field, old, metadata, &found);
    lch_buffer_byte(&self->out, '}');
    lch_buffer_free(&found.changes);
    if (field->required && !(old.field && old.field->required))
        self->writer->features |= LCH_DELTA_INVARIANTS;
    return status;
}

static lochan_status write_struct(work *self, const lch_field *parent, origin old,
                                  lochan_error *err) {
    lch_buffer_string(&self->out, "{\"type\":\"struct\",\"fields\":[");
    for (size_t i = 0, hint = 0; i < parent->child_count; i++) {
        const lch_field *field = &parent->children[i];
        origin was = {child_with_id(old.field, field->id, &hint)};
        json_object *json = NULL;
        if (was.field) {
            json = lch_json_at(lch_json_get(old.type, "fields"), hint - 1);
            was.physical = &old.physical->children[hint - 1];
            was.type = lch_json_get(json, "type");
        }
        LCH_TRY(write_field(self, field, was, lch_json_get(json, "metadata"), err));
    }
    lch_buffer_string(&self->out, "]}");
    return LOCHAN_OK;
}

static lochan_status write_type(work *self, const lch_field *field, origin old, widenings *found,
                                lochan_error *err) {
    lch_buffer *out = &self->out;
    if (old.field && !lch_type_equal(old.field->type, field->type))
        LCH_TRY(note_widening(self, old.field->type, field->type, found, err));
    switch (field->type.kind) {
    case LCH_STRUCT:
        return write_struct(self, field, old, err);
    case LCH_LIST:
        lch_buffer_string(out, "{\"type\":\"array\"");
        LCH_TRY(write_part(self, field, old, "element", found, err));
        write_nullable(self, "containsNull", part_of(field, 0));
        break;
    case LCH_MAP:
        lch_buffer_string(out, "{\"type\":\"map\"");
        LCH_TRY(write_part(self, field, old, "key", found, err));
        LCH_TRY(write_part(self, field, old, "value", found, err));
        write_nullable(self, "valueContainsNull", part_of(field, 1));
        break;
    default:
        if (field->type.kind == LCH_TIMESTAMP && !field->type.zoned)
            self->writer->features |= LCH_DELTA_TIMESTAMP_NTZ;
        write_primitive(out, field->type);
        return LOCHAN_OK;
    }
    lch_buffer_byte(out, '}');
    return LOCHAN_OK;
}

lochan_status lch_delta_schema_write(lch_arena *arena, lch_delta_schema_writer *writer,
                                     const lch_field *schema, const char **out, lochan_error *err) {
    const lch_delta_layout *before = writer->before;
    origin old = {0};
    if (before) {
        old = (origin){&before->schema, &before->physical};
        LCH_TRY(lch_json_parse(arena, lch_span_of(before->metadata->schema_json), &old.type, err));
    }
    work self = {arena, writer};
    lochan_status status = write_struct(&self, schema, old, err);
    *out = lch_buffer_finish(&self.out, arena);
    return status == LOCHAN_OK ? LCH_GOT(*out) : status;
}
