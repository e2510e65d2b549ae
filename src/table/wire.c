/* A message is the magic, its kind, the sender's version, Avro numbers and bytes, and a CRC-32. */
#include "table/wire.h"

#include "column/limits.h"
#include "storage/storage.h"
#include "table/plan.h"

#define MAGIC "LCHN"
#define MAGIC_SIZE (sizeof MAGIC - 1)
#define CHECKSUM_SIZE sizeof(uint32_t)
/* The layout's number, and the library's: a task's residual means the same only to the same code.
 */
#define VERSION "1/" LOCHAN_VERSION_TEXT

static const char *name_of(lch_message_kind kind) {
    return kind == LCH_TASK_MESSAGE ? "task" : kind == LCH_TICKET_MESSAGE ? "ticket" : "result";
}

void lch_wire_pack(lch_wire *wire, lch_arena *arena, lch_message_kind kind) {
    *wire = (lch_wire){arena, kind};
    lch_buffer_string(&wire->out, MAGIC);
    lch_buffer_byte(&wire->out, (int)kind);
    lch_avro_put_bytes(&wire->out, lch_span_of(VERSION));
}

lochan_status lch_wire_finish_packing(lch_wire *wire, lch_span *out, lochan_error *err) {
    uint32_t checksum = lch_crc32(lch_buffer_span(&wire->out));
    lch_buffer_add(&wire->out, &checksum, sizeof checksum);
    out->size = wire->out.size;
    out->data = lch_buffer_finish(&wire->out, wire->arena);
    return LCH_GOT(out->data && !wire->out_of_memory);
}

lochan_status lch_wire_status(const lch_wire *wire, lochan_error *err) {
    LCH_NEED(!wire->out_of_memory);
    if (wire->in.failed)
        return lch_fail(err, LOCHAN_CORRUPT, "the %s is truncated or damaged: send it again",
                        name_of(wire->kind));
    return LOCHAN_OK;
}

lochan_status lch_wire_unpack(lch_wire *wire, lch_arena *arena, lch_message_kind kind,
                              lch_span message, lochan_error *err) {
    *wire = (lch_wire){arena, kind, .unpacking = true, .items_left = message.size};
    if (message.size <= MAGIC_SIZE + CHECKSUM_SIZE ||
        memcmp(message.data, MAGIC, MAGIC_SIZE) != 0 || message.data[MAGIC_SIZE] != (char)kind)
        return lch_fail(err, LOCHAN_CORRUPT, "these bytes are not a %s that Lochan made",
                        name_of(kind));
    message.size -= CHECKSUM_SIZE;
    wire->in = lch_avro_cursor_of(message);
    lch_wire_require(wire, lch_load32(message.data + message.size) == lch_crc32(message));
    lch_avro_fixed(&wire->in, MAGIC_SIZE + 1);
    lch_span version = lch_avro_bytes(&wire->in);
    if (lch_wire_require(wire, lch_utf8_valid(version)) &&
        !lch_span_equal(version, lch_span_of(VERSION)))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "the %s is of version %.*s, and this is " VERSION
                        ": run the same Lochan in the driver and the workers",
                        name_of(kind), LCH_SHOW(version));
    return lch_wire_status(wire, err);
}

lochan_status lch_wire_finish_unpacking(lch_wire *wire, lochan_error *err) {
    lch_wire_require(wire, wire->in.at == wire->in.end);
    return lch_wire_status(wire, err);
}

bool lch_wire_require(lch_wire *wire, bool holds) {
    if (wire->unpacking && !holds)
        lch_avro_reject(&wire->in);
    return !wire->in.failed;
}

static bool allocated(lch_wire *wire, bool succeeded) {
    wire->out_of_memory |= !succeeded;
    lch_wire_require(wire, succeeded);
    return succeeded;
}

int64_t lch_wire_number(lch_wire *wire, int64_t value, int64_t least, int64_t most) {
    if (!wire->unpacking) {
        lch_avro_put_long(&wire->out, value);
        return value;
    }
    value = lch_avro_long(&wire->in);
    return lch_wire_require(wire, value >= least && value <= most) ? value : least;
}

lch_span lch_wire_bytes(lch_wire *wire, lch_span bytes) {
    if (!wire->unpacking) {
        lch_avro_put_bytes(&wire->out, bytes);
        return bytes;
    }
    bytes = lch_avro_bytes(&wire->in);
    bytes.data = lch_arena_text(wire->arena, bytes);
    return allocated(wire, bytes.data) ? bytes : lch_span_of("");
}

void *lch_wire_items(lch_wire *wire, const void *items, size_t count, size_t size) {
    if (!wire->unpacking)
        return (void *)items;
    if (!lch_wire_require(wire, count <= wire->items_left))
        return NULL;
    wire->items_left -= count;
    void *room = lch_arena_array(wire->arena, count, size);
    allocated(wire, room);
    return room;
}

void lch_wire_text(lch_wire *wire, const char **text) {
    lch_span carried = lch_wire_bytes(wire, lch_span_of(*text ? *text : ""));
    lch_wire_require(wire, strlen(carried.data) == carried.size);
    LCH_WIRE_SET(wire, *text, carried.data);
}

void lch_wire_optional_text(lch_wire *wire, const char **text) {
    if (lch_wire_flag(wire, *text))
        lch_wire_text(wire, text);
}

void lch_wire_path(lch_wire *wire, const char **path) {
    const char *absolute = *path;
    if (!wire->unpacking && *absolute != '/' && !lch_path_scheme(absolute)) {
        absolute = lch_path_normal(wire->arena, absolute);
        allocated(wire, absolute);
    }
    lch_wire_text(wire, &absolute);
    LCH_WIRE_SET(wire, *path, absolute);
}

void lch_wire_property(lch_wire *wire, lch_options *properties, const char *key) {
    const char *value = lch_options_get(properties, key, NULL);
    lch_wire_optional_text(wire, &value);
    lochan_error ignored;
    if (wire->unpacking && value)
        allocated(wire,
                  lch_options_set(properties, wire->arena, key, value, &ignored) == LOCHAN_OK);
}

void lch_wire_type(lch_wire *wire, lch_type *type) {
    LCH_WIRE_NUMBER(wire, type->kind, LCH_NULL, LCH_STRUCT);
    if (type->kind == LCH_DECIMAL) {
        LCH_WIRE_NUMBER(wire, type->precision, 1, LCH_MAX_PRECISION);
        LCH_WIRE_NUMBER(wire, type->scale, 0, type->precision);
    }
    if (type->kind == LCH_TIME || type->kind == LCH_TIMESTAMP)
        LCH_WIRE_FLAG(wire, type->nanos);
    if (type->kind == LCH_TIMESTAMP)
        LCH_WIRE_FLAG(wire, type->zoned);
    if (type->kind == LCH_FIXED)
        LCH_WIRE_NUMBER(wire, type->length, 0, LCH_MAX_FIXED_BYTES);
}

/* Bit for bit, so that NaN and -0.0 stay what they are. */
static void carry_bits(lch_wire *wire, void *bits, size_t size) {
    if (!wire->unpacking) {
        lch_buffer_add(&wire->out, bits, size);
        return;
    }
    lch_span stored = lch_avro_fixed(&wire->in, size);
    memcpy(bits, stored.data, stored.size);
}

void lch_wire_value(lch_wire *wire, lch_type type, lch_value *value) {
    LCH_WIRE_FLAG(wire, value->present);
    if (!value->present || lch_is_nested(type))
        return;
    size_t width = lch_type_width(type);
    switch (lch_class_of(type)) {
    case LCH_AS_INTEGER:
        if (width == sizeof(int64_t))
            LCH_WIRE_INT64(wire, value->integer);
        else
            LCH_WIRE_NUMBER(wire, value->integer, INT32_MIN, UINT32_MAX);
        break;
    case LCH_AS_REAL:
        carry_bits(wire, &value->real, sizeof value->real);
        break;
    case LCH_AS_WIDE:
        carry_bits(wire, &value->wide, sizeof value->wide);
        break;
    case LCH_AS_BYTES:
        LCH_WIRE_SET(wire, value->bytes, lch_wire_bytes(wire, value->bytes));
        lch_wire_require(wire, !width || value->bytes.size == width);
    }
}

static bool has_fitting_children(const lch_field *field) {
    if (field->type.kind == LCH_MAP)
        return field->child_count == 1 && field->children->type.kind == LCH_STRUCT &&
               field->children->child_count == 2;
    return field->type.kind == LCH_STRUCT || field->child_count == (field->type.kind == LCH_LIST);
}

/* A name mapping is a tree of fields without types. Comments are of no use to a worker. */
static void carry_field(lch_wire *wire, lch_field *field, bool typed, int depth) {
    lch_wire_text(wire, &field->name);
    LCH_WIRE_INT32(wire, field->id);
    LCH_WIRE_INT32(wire, field->ordinal);
    lch_wire_type(wire, &field->type);
    if (typed) {
        LCH_WIRE_FLAG(wire, field->required);
        LCH_WIRE_FLAG(wire, field->stamped);
        lch_wire_optional_text(wire, &field->generated);
        lch_wire_value(wire, field->type, &field->initial_default);
        lch_wire_value(wire, field->type, &field->write_default);
    }
    LCH_WIRE_ARRAY(wire, field->children, field->child_count);
    lch_wire_require(wire, !field->child_count || depth < LCH_MAX_DEPTH);
    for (size_t i = 0; i < field->child_count && !wire->in.failed; i++)
        carry_field(wire, &field->children[i], typed, depth + 1);
    lch_wire_require(wire, !typed || has_fitting_children(field));
}

void lch_wire_schema(lch_wire *wire, const lch_field **schema) {
    lch_field *root = LCH_WIRE_OBJECT(wire, *schema, lch_field);
    if (!root)
        return;
    carry_field(wire, root, true, 0);
    lch_wire_require(wire, root->type.kind == LCH_STRUCT);
}

void lch_wire_name_mapping(lch_wire *wire, const lch_field **mapping) {
    lch_field *root =
        lch_wire_flag(wire, *mapping) ? LCH_WIRE_OBJECT(wire, *mapping, lch_field) : NULL;
    if (root)
        carry_field(wire, root, false, 0);
}

void lch_wire_transform(lch_wire *wire, lch_transform *transform) {
    LCH_WIRE_NUMBER(wire, transform->kind, LCH_IDENTITY, LCH_UNKNOWN_TRANSFORM);
    if (transform->kind == LCH_BUCKET || transform->kind == LCH_TRUNCATE)
        LCH_WIRE_NUMBER(wire, transform->width, 1, INT32_MAX);
}

void lch_wire_spec(lch_wire *wire, lch_spec *spec) {
    LCH_WIRE_INT32(wire, spec->id);
    LCH_WIRE_ARRAY(wire, spec->fields, spec->count);
    lch_wire_require(wire, spec->count <= LCH_MAX_PARTITION_FIELDS);
    for (size_t i = 0; i < spec->count; i++) {
        lch_partition_field *field = &spec->fields[i];
        LCH_WIRE_INT32(wire, field->id);
        LCH_WIRE_INT32(wire, field->source_id);
        lch_wire_text(wire, &field->name);
        lch_wire_transform(wire, &field->transform);
        lch_wire_type(wire, &field->type);
        LCH_WIRE_FLAG(wire, field->derived);
        lch_wire_require(wire, !lch_is_nested(field->type));
    }
}

void lch_wire_partition(lch_wire *wire, const lch_spec *spec, const lch_value **partition) {
    lch_value *values = lch_wire_items(wire, *partition, spec->count, sizeof *values);
    LCH_WIRE_SET(wire, *partition, values);
    for (size_t i = 0; values && i < spec->count; i++)
        lch_wire_value(wire, spec->fields[i].type, &values[i]);
}
