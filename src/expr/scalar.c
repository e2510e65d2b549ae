#include "expr/scalar.h"

#include "base/calendar.h"
#include "base/system.h"
#include "expr/syntax.h"

#include <math.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

void lch_type_range(lch_type type, lch_wide *least, lch_wide *greatest) {
    int bits = 8 * (int)lch_type_width(type);
    if (type.kind == LCH_DECIMAL) {
        *greatest = lch_power_of_ten(type.precision) - 1;
        *least = -*greatest;
    } else if (type.kind == LCH_BOOL || (lch_is_integer(type) && !lch_is_signed(type))) {
        *greatest = ((lch_wide)1 << LCH_MAX(bits, 1)) - 1;
        *least = 0;
    } else {
        *greatest = ((lch_wide)1 << (bits - 1)) - 1;
        *least = -*greatest - 1;
    }
}

static bool put_in_range(lch_type type, lch_wide unscaled, lch_value *out) {
    lch_wide least, greatest;
    lch_type_range(type, &least, &greatest);
    *out = lch_from_unscaled(type, unscaled);
    return unscaled >= least && unscaled <= greatest;
}

int lch_digit_count(lch_wide value) {
    int digits = 1;
    while (digits < LCH_MAX_PRECISION && !lch_decimal_fits(value, digits))
        digits++;
    return digits;
}

lch_type lch_decimal_for(lch_type type, const lch_value *value) {
    lch_wide unscaled, least;
    int scale = 0;
    if (type.kind == LCH_DECIMAL)
        return type;
    if (lch_is_real(type)) {
        if (!value || !lch_real_digits(type, value->real, &unscaled, &scale) ||
            scale > LCH_MAX_PRECISION ||
            !lch_rescale(&unscaled, scale, LCH_MAX(scale, 0), LCH_EXACTLY))
            return lch_decimal_type(LCH_MAX_PRECISION, 0);
        scale = LCH_MAX(scale, 0);
    } else if (value) {
        unscaled = lch_unscaled(type, value);
    } else if (type.kind == LCH_INT64) {
        return lch_decimal_type(20, 0); /* as in Spark */
    } else {
        lch_type_range(type, &least, &unscaled);
    }
    return lch_decimal_type(LCH_MAX(lch_digit_count(unscaled), scale), scale);
}

bool lch_rescale(lch_wide *unscaled, int64_t from, int64_t to, lch_rounding rounding) {
    lch_wide value = *unscaled;
    if (value == 0 || from == to)
        return true;
    if (to > from)
        return to - from <= LCH_MAX_PRECISION &&
               !__builtin_mul_overflow(value, lch_power_of_ten((int)(to - from)), unscaled);
    bool vanishes = from - to > LCH_MAX_PRECISION;
    lch_wide divisor = vanishes ? 1 : lch_power_of_ten((int)(from - to));
    lch_wide kept = vanishes ? 0 : value / divisor, rest = vanishes ? value : value % divisor;
    if (rounding == LCH_HALF_UP && !vanishes)
        kept += (rest >= divisor / 2) - (rest <= -divisor / 2);
    *unscaled =
        kept + (rounding == LCH_UPWARD && rest > 0) - (rounding == LCH_DOWNWARD && rest < 0);
    return rounding != LCH_EXACTLY || rest == 0;
}

bool lch_real_digits(lch_type type, double real, lch_wide *unscaled, int *scale) {
    if (!isfinite(real))
        return false;
    char text[LCH_NUMBER_TEXT];
    size_t size = type.kind == LCH_DOUBLE ? lch_format_double(text, real)
                                          : lch_format_float(text, (float)real);
    size_t digits = 0;
    while (digits < size && (text[digits] | 0x20) != 'e')
        digits++;
    int64_t exponent = 0;
    if (digits < size &&
        !lch_parse_int64((lch_span){text + digits + 1, size - digits - 1}, &exponent))
        return false;
    if (!lch_parse_decimal((lch_span){text, digits}, unscaled, scale))
        return false;
    *scale -= (int)exponent;
    return true;
}

double lch_decimal_to_double(lch_wide unscaled, int scale) {
    /* One division rounds correctly while both of its operands are exact. */
    if (unscaled < INT64_C(1) << 53 && unscaled > -(INT64_C(1) << 53) && scale <= 18)
        return (double)(int64_t)unscaled / (double)(int64_t)lch_power_of_ten(scale);
    char text[LCH_NUMBER_TEXT];
    double real = 0;
    lch_parse_double((lch_span){text, lch_format_decimal(text, unscaled, scale)}, &real);
    return real;
}

static bool convert_real(lch_type from, double real, lch_type to, bool lossy, lch_value *out) {
    if (lch_is_real(to)) {
        *out = LCH_REAL(to.kind == LCH_DOUBLE ? real : (float)real);
        return !isinf(out->real) || isinf(real);
    }
    if (to.kind != LCH_DECIMAL)
        return fabs(real) < 0x1p100 && (lossy || real == trunc(real)) &&
               put_in_range(to, (lch_wide)real, out);
    lch_wide unscaled;
    int scale;
    return lch_real_digits(from, real, &unscaled, &scale) &&
           lch_rescale(&unscaled, scale, to.scale, lossy ? LCH_HALF_UP : LCH_EXACTLY) &&
           put_in_range(to, unscaled, out);
}

bool lch_convert_number(lch_type from, const lch_value *value, lch_type to, bool lossy,
                        lch_value *out) {
    if (to.kind == LCH_BOOL) {
        *out = LCH_INTEGER(lch_is_real(from) ? value->real != 0 : lch_unscaled(from, value) != 0);
        return true;
    }
    if (lch_is_real(from))
        return convert_real(from, value->real, to, lossy, out);
    lch_wide unscaled = lch_unscaled(from, value);
    if (lch_is_real(to) && from.kind == LCH_DECIMAL)
        return convert_real(from, lch_decimal_to_double(unscaled, from.scale), to, lossy, out);
    if (lch_is_real(to)) {
        *out = LCH_REAL(to.kind == LCH_DOUBLE ? (double)unscaled : (float)unscaled);
        return lossy || (lch_wide)out->real == unscaled;
    }
    lch_rounding rounding = to.kind == LCH_DECIMAL ? LCH_HALF_UP : LCH_TOWARD_ZERO;
    return lch_rescale(&unscaled, from.scale, to.scale, lossy ? rounding : LCH_EXACTLY) &&
           put_in_range(to, unscaled, out);
}

/* Between dates, times and timestamps. */
static bool convert_moment(lch_type from, int64_t ticks, lch_type to, bool lossy, lch_value *out) {
    int64_t have = lch_ticks_per_day(from), want = lch_ticks_per_day(to);
    if (to.kind == LCH_TIME && from.kind == LCH_TIMESTAMP)
        ticks = lch_floor_mod(ticks, have);
    if (want >= have)
        return put_in_range(to, (lch_wide)ticks * (want / have), out);
    return (lossy || ticks % (have / want) == 0) &&
           put_in_range(to, lch_floor_div(ticks, have / want), out);
}

static bool parse_moment(lch_span text, lch_type to, bool lossy, lch_value *out) {
    int32_t days;
    int64_t ticks;
    if (to.kind != LCH_TIME && lch_parse_date(text, &days))
        return convert_moment(LCH_TYPE(LCH_DATE), days, to, lossy, out);
    for (int nanos = 0; nanos < 2; nanos++) {
        lch_type read = {to.kind == LCH_TIME ? LCH_TIME : LCH_TIMESTAMP, .nanos = nanos};
        if (to.kind == LCH_TIME
                ? lch_parse_time(text, lch_ticks_per_second(read), &ticks)
                : lch_parse_timestamp(text, lch_ticks_per_second(read), &ticks, NULL))
            return convert_moment(read, ticks, to, lossy, out);
    }
    return false;
}

static bool parse_number(lch_span text, lch_type to, bool lossy, lch_value *out) {
    lch_wide unscaled;
    int scale;
    float single = 0;
    *out = LCH_REAL(0);
    if (to.kind == LCH_FLOAT) {
        bool parsed = lch_parse_float(text, &single);
        out->real = single;
        return parsed;
    }
    if (to.kind == LCH_DOUBLE)
        return lch_parse_double(text, &out->real);
    return lch_parse_decimal(text, &unscaled, &scale) && (to.kind == LCH_DECIMAL || scale == 0) &&
           lch_rescale(&unscaled, scale, to.scale, lossy ? LCH_HALF_UP : LCH_EXACTLY) &&
           put_in_range(to, unscaled, out);
}

static bool parse_text(lch_span text, lch_type to, bool lossy, lch_buffer *scratch,
                       lch_value *out) {
    text = lch_span_trim(text);
    if (to.kind == LCH_UUID) {
        char bytes[16];
        if (!lch_uuid_parse(text, bytes))
            return false;
        lch_buffer_add(scratch, bytes, sizeof bytes);
        *out = LCH_BYTES(lch_buffer_span(scratch));
        return true;
    }
    if (to.kind == LCH_BOOL) {
        *out = LCH_INTEGER(lch_word_among(text, "true t yes y 1"));
        return !memchr(text.data, ' ', text.size) &&
               (out->integer || lch_word_among(text, "false f no n 0"));
    }
    return lch_is_number(to) ? parse_number(text, to, lossy, out)
                             : parse_moment(text, to, lossy, out);
}

/* A timestamp as a number counts seconds, so its ticks are a decimal. */
static lch_type seconds_of(lch_type timestamp) {
    return lch_decimal_type(19, timestamp.nanos ? 9 : 6);
}

static bool convert_seconds(lch_type from, const lch_value *value, lch_type to, bool lossy,
                            lch_value *out) {
    if (to.kind == LCH_TIMESTAMP)
        return lch_convert_number(from, value, seconds_of(to), lossy, out) &&
               put_in_range(to, out->wide, out);
    int64_t ticks = value->integer;
    if (lossy && lch_is_integer(to))
        return put_in_range(to, lch_floor_div(ticks, lch_ticks_per_second(from)), out);
    return lch_convert_number(seconds_of(from), &LCH_WIDE(ticks), to, lossy, out);
}

void lch_cast_to_text(lch_buffer *out, lch_type type, const lch_value *value) {
    lch_value_format(out, type, value);
    bool has_fraction = lch_has_ticks(type) && value->integer % lch_ticks_per_second(type) != 0;
    while (has_fraction && !out->failed && out->data[out->size - 1] == '0')
        out->size--;
}

bool lch_convert(lch_type from, const lch_value *value, lch_type to, lch_cast_mode mode,
                 lch_buffer *scratch, lch_value *out) {
    bool lossy = mode == LCH_CAST_EXPLICIT || mode == LCH_CAST_TRY,
         stored = mode == LCH_CAST_STORED;
    bool from_number = from.kind <= LCH_DECIMAL, to_number = to.kind <= LCH_DECIMAL;
    scratch->size = 0;
    if (to.kind == LCH_STRING && (!lch_is_bytes(from) || from.kind == LCH_UUID)) {
        lch_cast_to_text(scratch, from, value);
        *out = LCH_BYTES(lch_buffer_span(scratch));
        return true;
    }
    if (from.kind == LCH_STRING &&
        (!lch_is_bytes(to) || (to.kind == LCH_UUID && !(stored && value->bytes.size == 16))))
        return parse_text(value->bytes, to, lossy, scratch, out);
    if (lch_is_bytes(from)) {
        *out = *value;
        if (lch_is_variable(to))
            return to.kind == LCH_BINARY || lch_utf8_valid(value->bytes);
        return value->bytes.size == lch_type_width(to);
    }
    if (from_number && to_number)
        return lch_convert_number(from, value, to, lossy, out);
    if (from_number && stored)
        return put_in_range(to, lch_unscaled(from, value), out);
    if (from_number || to_number)
        return convert_seconds(from, value, to, lossy, out);
    return convert_moment(from, value->integer, to, lossy || (stored && from.kind == to.kind), out);
}

lochan_status lch_fail_to_convert(lch_type from, const lch_value *value, lch_type to,
                                  lch_cast_mode mode, lochan_error *err) {
    if (mode == LCH_CAST_EXPLICIT)
        return lch_fail(err, LOCHAN_INVALID, "cannot cast %s to %s (TRY_CAST gives NULL instead)",
                        lch_show_value(from, value).text, lch_type_name(to).text);
    return lch_fail(err, LOCHAN_INVALID, "the value %s does not fit the type %s",
                    lch_show_value(from, value).text, lch_type_name(to).text);
}

lochan_status lch_cast_value(lch_arena *arena, lch_type from, const lch_value *value, lch_type to,
                             lch_cast_mode mode, lch_value *out, lochan_error *err) {
    lch_value result = *value;
    if (!value->present || lch_type_equal(from, to)) {
        *out = result;
        return LOCHAN_OK;
    }
    LCH_TRY(lch_need_cast(&(lch_field){.type = from}, &(lch_field){.type = to}, mode, err));
    lch_buffer scratch = {0};
    bool fits = lch_convert(from, value, to, mode, &scratch, &result);
    bool kept = !scratch.failed && (!fits || !scratch.size || lch_value_keep(arena, to, &result));
    lch_buffer_free(&scratch);
    LCH_NEED(kept);
    if (!fits && mode != LCH_CAST_TRY)
        return lch_fail_to_convert(from, value, to, mode, err);
    *out = fits ? result : (lch_value){0};
    return LOCHAN_OK;
}

static int compare_with_real(lch_type type, const lch_value *value, double real) {
    if (lch_is_real(type))
        return lch_value_compare(type, value, &LCH_REAL(real));
    if (isnan(real))
        return -1;
    lch_wide unscaled = lch_unscaled(type, value);
    double near = lch_decimal_to_double(unscaled, type.scale);
    if (near != real || type.kind == LCH_DECIMAL)
        return ORDER(near, real);
    return ORDER(unscaled, (lch_wide)real);
}

int lch_compare_across(lch_type a_type, const lch_value *a, lch_type b_type, const lch_value *b) {
    if (lch_is_real(b_type))
        return compare_with_real(a_type, a, b->real);
    if (lch_is_real(a_type))
        return -compare_with_real(b_type, b, a->real);
    lch_wide left = lch_unscaled(a_type, a), right = lch_unscaled(b_type, b);
    if (!lch_is_number(a_type))
        return ORDER(left * lch_ticks_per_day(b_type), right * lch_ticks_per_day(a_type));
    /* What overflows on the way to the finer scale is the further from zero. */
    int scale = LCH_MAX(a_type.scale, b_type.scale);
    int left_sign = ORDER(left, 0), right_sign = ORDER(right, 0);
    if (!lch_rescale(&left, a_type.scale, scale, LCH_EXACTLY))
        return left_sign;
    if (!lch_rescale(&right, b_type.scale, scale, LCH_EXACTLY))
        return -right_sign;
    return ORDER(left, right);
}
