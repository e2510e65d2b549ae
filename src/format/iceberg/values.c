#include "format/iceberg/values.h"

#include "base/calendar.h"
#include "base/system.h"
#include "file/avro/schema.h"

static lochan_status parse_hex(lch_arena *arena, lch_type type, lch_span text, lch_value *out,
                               lochan_error *err) {
    char *bytes;
    size_t size = text.size / 2;
    LCH_NEW(arena, bytes, size);
    bool valid = text.size % 2 == 0 && (type.kind != LCH_FIXED || size == (size_t)type.length);
    for (size_t i = 0; i < size; i++) {
        int high = lch_hex_digit(text.data[2 * i]), low = lch_hex_digit(text.data[2 * i + 1]);
        valid &= high >= 0 && low >= 0;
        bytes[i] = (char)(high * 16 + low);
    }
    *out = LCH_BYTES(((lch_span){bytes, size}));
    return valid ? LOCHAN_OK
                 : lch_fail(err, LOCHAN_CORRUPT, "the default \"%.*s\" is not a %s", LCH_SHOW(text),
                            lch_type_name(type).text);
}

lochan_status lch_value_from_json(lch_arena *arena, lch_type type, json_object *json,
                                  lch_value *out, lochan_error *err) {
    *out = (lch_value){0};
    if (!json)
        return LOCHAN_OK;
    if (type.kind == LCH_BINARY || type.kind == LCH_FIXED)
        return parse_hex(arena, type, lch_json_span(json), out, err);
    LCH_TRY(lch_error_at(err, lch_value_parse(arena, type, lch_json_span(json), out, err),
                         "its default"));
    return LCH_GOT(lch_value_keep(arena, type, out));
}

void lch_value_to_json(lch_buffer *out, lch_type type, const lch_value *value) {
    char text[LCH_TIME_TEXT];
    if (type.kind == LCH_STRING) {
        lch_json_quote(out, value->bytes);
        return;
    }
    bool bare = type.kind == LCH_BOOL || lch_is_integer(type) ||
                (lch_is_real(type) && isfinite(value->real));
    lch_buffer_string(out, bare ? "" : "\"");
    if (type.kind == LCH_BINARY || type.kind == LCH_FIXED) {
        for (size_t i = 0; i < value->bytes.size; i++)
            lch_buffer_printf(out, "%02X", (uint8_t)value->bytes.data[i]);
    } else if (type.kind == LCH_TIMESTAMP) {
        size_t size = lch_format_timestamp(text, value->integer, lch_ticks_per_second(type), 'T');
        lch_buffer_add(out, text, size);
        lch_buffer_string(out, type.zoned ? "+00:00" : "");
    } else {
        lch_value_format(out, type, value);
    }
    lch_buffer_string(out, bare ? "" : "\"");
}

static lch_value decode_integer(lch_type type, lch_span bytes) {
    if (type.kind == LCH_BOOL)
        return bytes.size == 1 ? LCH_INTEGER(bytes.data[0] != 0) : (lch_value){0};
    if (bytes.size == 8 && lch_type_width(type) == 8)
        return LCH_INTEGER((int64_t)lch_load64(bytes.data));
    if (bytes.size != 4 || type.kind == LCH_TIME)
        return (lch_value){0};
    /* A timestamp of four bytes was written when the column was a date. */
    int64_t value = (int32_t)lch_load32(bytes.data);
    if (type.kind == LCH_TIMESTAMP &&
        __builtin_mul_overflow(value, LCH_SECONDS_PER_DAY * lch_ticks_per_second(type), &value))
        return (lch_value){0};
    return LCH_INTEGER(value);
}

lch_value lch_bound_decode(lch_type type, lch_span bytes) {
    lch_avro_cursor cursor = lch_avro_cursor_of(bytes.data ? bytes : lch_span_of(""));
    lch_value value = {0};
    if (!bytes.data || type.kind == LCH_NULL)
        return value;
    switch (lch_class_of(type)) {
    case LCH_AS_INTEGER:
        return decode_integer(type, bytes);
    case LCH_AS_REAL:
        if (bytes.size == sizeof(float))
            return LCH_REAL(lch_avro_float(&cursor));
        return bytes.size == lch_type_width(type) ? LCH_REAL(lch_avro_double(&cursor)) : value;
    case LCH_AS_WIDE:
        value.present = bytes.size && lch_wide_from_bytes(bytes, &value.wide);
        return value;
    default:
        return type.kind != LCH_UUID || bytes.size == 16 ? LCH_BYTES(bytes) : value;
    }
}

lch_span lch_bound_encode(lch_type type, const lch_value *value, char room[LCH_BOUND_ROOM]) {
    size_t size = type.kind == LCH_BOOL ? 1 : lch_type_width(type);
    if (lch_class_of(type) == LCH_AS_BYTES)
        return value->bytes.size ? value->bytes : lch_span_of("");
    if (type.kind == LCH_DECIMAL) {
        size = lch_wide_size(value->wide);
        lch_wide_to_bytes(value->wide, size, room);
    } else if (type.kind == LCH_FLOAT) {
        memcpy(room, &(float){(float)value->real}, size);
    } else {
        memcpy(room, &value->integer, size);
    }
    return (lch_span){room, size};
}

static lch_value from_avro_bytes(lch_span bytes, lch_type type, char room[LCH_BOUND_ROOM]) {
    if (type.kind == LCH_UUID && lch_uuid_parse(bytes, room))
        bytes = (lch_span){room, 16};
    bool suits = type.kind == LCH_STRING  ? lch_utf8_valid(bytes)
                 : type.kind == LCH_FIXED ? bytes.size == (size_t)type.length
                                          : lch_class_of(type) >= LCH_AS_WIDE;
    return suits ? lch_bound_decode(type, bytes) : (lch_value){0};
}

lch_value lch_value_from_avro(lch_avro_cursor *cursor, const lch_avro_type *stored, lch_type type,
                              char room[LCH_BOUND_ROOM]) {
    lch_value value = {0};
    stored = lch_avro_branch(cursor, stored);
    switch (stored->kind) {
    case LCH_AVRO_NULL:
        return value;
    case LCH_AVRO_BOOLEAN:
        value.integer = lch_avro_boolean(cursor);
        value.present = type.kind == LCH_BOOL;
        break;
    case LCH_AVRO_INT:
    case LCH_AVRO_LONG:
        value.integer = lch_avro_long(cursor);
        value.present = lch_class_of(type) == LCH_AS_INTEGER &&
                        lch_type_width(type) >= (value.integer == (int32_t)value.integer ? 4 : 8);
        break;
    case LCH_AVRO_FLOAT:
    case LCH_AVRO_DOUBLE:
        value.real =
            stored->kind == LCH_AVRO_FLOAT ? lch_avro_float(cursor) : lch_avro_double(cursor);
        value.present = lch_is_real(type);
        break;
    case LCH_AVRO_BYTES:
    case LCH_AVRO_STRING:
        value = from_avro_bytes(lch_avro_bytes(cursor), type, room);
        break;
    case LCH_AVRO_FIXED:
        value = from_avro_bytes(lch_avro_fixed(cursor, stored->size), type, room);
        break;
    default:
        break;
    }
    if (!value.present)
        lch_avro_reject(cursor);
    return value;
}

void lch_value_to_avro(lch_buffer *out, lch_type type, const lch_value *value) {
    char room[LCH_BOUND_ROOM];
    lch_avro_put_long(out, value->present);
    if (!value->present)
        return;
    if (type.kind == LCH_DECIMAL) {
        lch_wide_to_bytes(value->wide, lch_decimal_size(type.precision), room);
        lch_buffer_add(out, room, lch_decimal_size(type.precision));
    } else if (lch_is_variable(type)) {
        lch_avro_put_bytes(out, value->bytes);
    } else if (lch_class_of(type) == LCH_AS_INTEGER && type.kind != LCH_BOOL) {
        lch_avro_put_long(out, value->integer);
    } else {
        lch_span bytes =
            lch_bound_encode(type, lch_value_is_nan(type, value) ? &LCH_REAL(NAN) : value, room);
        lch_buffer_add(out, bytes.data, bytes.size);
    }
}

void lch_type_to_avro(lch_buffer *out, lch_type type, int32_t id) {
    const char *plain = lch_avro_plain_type(type.kind);
    lch_buffer_string(out, "[\"null\",");
    if (plain) {
        lch_buffer_string(out, plain);
    } else if (type.kind == LCH_TIMESTAMP) {
        lch_buffer_printf(
            out, "{\"type\":\"long\",\"logicalType\":\"timestamp-micros\",\"adjust-to-utc\":%s}",
            type.zoned ? "true" : "false");
    } else {
        bool decimal = type.kind == LCH_DECIMAL;
        lch_buffer_printf(out, "{\"type\":\"fixed\",\"name\":\"fixed_%d\",\"size\":%zu", id,
                          decimal ? lch_decimal_size(type.precision) : lch_type_width(type));
        if (decimal)
            lch_buffer_printf(out, ",\"logicalType\":\"decimal\",\"precision\":%d,\"scale\":%d",
                              type.precision, type.scale);
        lch_buffer_string(out, type.kind == LCH_UUID ? ",\"logicalType\":\"uuid\"}" : "}");
    }
    lch_buffer_byte(out, ']');
}
