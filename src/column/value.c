/* Single values: their order and their text. */
#include "base/calendar.h"
#include "base/system.h"
#include "column/type.h"

int lch_value_compare(lch_type type, const lch_value *a, const lch_value *b) {
    if (!a->present || !b->present)
        return (int)a->present - (int)b->present;
    switch (lch_class_of(type)) {
    case LCH_AS_INTEGER:
        return (a->integer > b->integer) - (a->integer < b->integer);
    case LCH_AS_REAL:
        if (isnan(a->real) || isnan(b->real))
            return (isnan(a->real) != 0) - (isnan(b->real) != 0);
        return (a->real > b->real) - (a->real < b->real);
    case LCH_AS_WIDE:
        return (a->wide > b->wide) - (a->wide < b->wide);
    default:
        return lch_span_compare(a->bytes, b->bytes);
    }
}

bool lch_value_keep(lch_arena *arena, lch_type type, lch_value *value) {
    if (!value->present || lch_class_of(type) != LCH_AS_BYTES)
        return true;
    value->bytes.data = lch_arena_text(arena, value->bytes);
    return value->bytes.data != NULL;
}

static lch_span value_text(char *room, lch_type type, const lch_value *value) {
    int64_t per_second = lch_ticks_per_second(type);
    switch (value->present ? type.kind : LCH_NULL) {
    case LCH_NULL:
        return lch_span_of("NULL");
    case LCH_BOOL:
        return lch_span_of(value->integer ? "true" : "false");
    case LCH_HALF:
    case LCH_FLOAT:
        return (lch_span){room, lch_format_float(room, (float)value->real)};
    case LCH_DOUBLE:
        return (lch_span){room, lch_format_double(room, value->real)};
    case LCH_UINT64:
    case LCH_DECIMAL:
        return (lch_span){room, lch_format_decimal(room, value->wide, type.scale)};
    case LCH_DATE:
        return (lch_span){room, lch_format_date(room, value->integer)};
    case LCH_TIME:
        return (lch_span){room, lch_format_time(room, value->integer, per_second)};
    case LCH_TIMESTAMP:
        return (lch_span){room, lch_format_timestamp(room, value->integer, per_second, ' ')};
    case LCH_UUID:
        lch_uuid_format(room, value->bytes.data);
        return lch_span_of(room);
    case LCH_STRING:
    case LCH_BINARY:
    case LCH_FIXED:
        return value->bytes;
    default:
        return (lch_span){room, lch_format_int64(room, value->integer)};
    }
}

void lch_value_format(lch_buffer *out, lch_type type, const lch_value *value) {
    char room[LCH_NUMBER_TEXT + LCH_TIME_TEXT];
    lch_span text = value_text(room, type, value);
    lch_buffer_add(out, text.data, text.size);
}

static bool parse_exact(lch_span text, int scale, lch_wide *out) {
    int found;
    return lch_parse_decimal(text, out, &found) && lch_decimal_rescale(out, found, scale);
}

static bool parse_integer(lch_type type, lch_span text, lch_value *out) {
    int bits = 8 * (int)lch_type_width(type);
    bool is_signed = type.kind <= LCH_INT64;
    lch_wide end = (lch_wide)1 << (bits - is_signed), value;
    if (!parse_exact(text, 0, &value) || value >= end || value < (is_signed ? -end : 0))
        return false;
    *out = type.kind == LCH_UINT64 ? LCH_WIDE(value) : LCH_INTEGER((int64_t)value);
    return true;
}

static bool parse_scalar(lch_type type, lch_span text, lch_value *out) {
    float narrow;
    int32_t days;
    switch (type.kind) {
    case LCH_BOOL:
        out->integer = lch_span_is(text, "true");
        return out->integer || lch_span_is(text, "false");
    case LCH_HALF:
    case LCH_FLOAT:
        if (!lch_parse_float(text, &narrow))
            return false;
        out->real =
            type.kind == LCH_HALF ? lch_half_to_float(lch_half_from_double(narrow)) : narrow;
        return !isinf(out->real) || isinf(narrow);
    case LCH_DOUBLE:
        return lch_parse_double(text, &out->real);
    case LCH_DECIMAL:
        return parse_exact(text, type.scale, &out->wide) &&
               lch_decimal_fits(out->wide, type.precision);
    case LCH_DATE:
        if (!lch_parse_date(text, &days))
            return false;
        out->integer = days;
        return true;
    case LCH_TIME:
        return lch_parse_time(text, lch_ticks_per_second(type), &out->integer);
    case LCH_TIMESTAMP:
        return lch_parse_timestamp(text, lch_ticks_per_second(type), &out->integer, NULL);
    default:
        return lch_is_integer(type) && parse_integer(type, text, out);
    }
}

lochan_status lch_value_parse(lch_arena *arena, lch_type type, lch_span text, lch_value *out,
                              lochan_error *err) {
    bool fits;
    *out = LCH_BYTES(text);
    if (type.kind == LCH_UUID) {
        char *bytes;
        LCH_NEW(arena, bytes, 16);
        out->bytes = (lch_span){bytes, 16};
        fits = lch_uuid_parse(lch_span_trim(text), bytes);
    } else if (lch_class_of(type) == LCH_AS_BYTES) {
        fits = type.kind == LCH_STRING
                   ? lch_utf8_valid(text)
                   : type.kind == LCH_BINARY || text.size == (size_t)type.length;
    } else {
        fits = parse_scalar(type, lch_span_trim(text), out);
    }
    return fits ? LOCHAN_OK
                : lch_fail(err, LOCHAN_INVALID, "'%.*s' is not a valid %s", LCH_SHOW(text),
                           lch_type_name(type).text);
}
