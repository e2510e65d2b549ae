/* Single values across types: converting and comparing them. */
#pragma once

#include "expr/cast.h"

static inline bool lch_has_ticks(lch_type type) {
    return type.kind == LCH_TIME || type.kind == LCH_TIMESTAMP;
}

static inline bool lch_is_dated(lch_type type) {
    return type.kind == LCH_DATE || type.kind == LCH_TIMESTAMP;
}

static inline bool lch_is_signed(lch_type type) {
    return type.kind >= LCH_INT8 && type.kind <= LCH_INT64;
}

static inline bool lch_is_bytes(lch_type type) {
    return type.kind >= LCH_STRING && type.kind <= LCH_UUID;
}

/* Of a DATE, TIME or TIMESTAMP. */
static inline int64_t lch_ticks_per_day(lch_type type) {
    return type.kind == LCH_DATE ? 1 : 86400 * lch_ticks_per_second(type);
}

static inline lch_type lch_decimal_type(int precision, int scale) {
    return (lch_type){LCH_DECIMAL, .precision = (uint8_t)precision, .scale = (uint8_t)scale};
}

/* The number in a value that is neither real nor bytes. */
static inline lch_wide lch_unscaled(lch_type type, const lch_value *value) {
    return lch_class_of(type) == LCH_AS_WIDE ? value->wide : value->integer;
}

static inline lch_value lch_from_unscaled(lch_type type, lch_wide unscaled) {
    return lch_class_of(type) == LCH_AS_WIDE ? LCH_WIDE(unscaled) : LCH_INTEGER((int64_t)unscaled);
}

/* The least and greatest such numbers. */
void lch_type_range(lch_type type, lch_wide *least, lch_wide *greatest);

int lch_digit_count(lch_wide value); /* at least 1, at most 38 */

/* The narrowest DECIMAL for a number, or, if `value` is NULL, for all of an exact type. */
lch_type lch_decimal_for(lch_type type, const lch_value *value);

typedef enum { LCH_EXACTLY, LCH_TOWARD_ZERO, LCH_HALF_UP, LCH_DOWNWARD, LCH_UPWARD } lch_rounding;

/* Moves between any two scales. False on overflow, or if LCH_EXACTLY would drop a digit. */
bool lch_rescale(lch_wide *unscaled, int64_t from, int64_t to, lch_rounding rounding);

/* A real number as the shortest decimal that reads back the same. False unless it is finite. */
bool lch_real_digits(lch_type type, double real, lch_wide *unscaled, int *scale);

double lch_decimal_to_double(lch_wide unscaled, int scale);

/* Between numbers and BOOLEAN. False if the value does not fit; `lossy` lets it lose digits. */
bool lch_convert_number(lch_type from, const lch_value *value, lch_type to, bool lossy,
                        lch_value *out);

/* As lch_value_format, but a fraction of a second ends with no zeros, as in Spark. */
void lch_cast_to_text(lch_buffer *out, lch_type type, const lch_value *value);

/* One value that is not NULL, for types that lch_can_cast allows. The result's bytes may be in
 * `scratch`, which is emptied first and which the caller checks. False if it does not fit. */
bool lch_convert(lch_type from, const lch_value *value, lch_type to, lch_cast_mode mode,
                 lch_buffer *scratch, lch_value *out);

lochan_status lch_fail_to_convert(lch_type from, const lch_value *value, lch_type to,
                                  lch_cast_mode mode, lochan_error *err);

/* Orders two values that are not NULL: both numbers, both times, or both dates or timestamps. It
 * is exact, except that a DECIMAL meets a real number as a DOUBLE. */
int lch_compare_across(lch_type a_type, const lch_value *a, lch_type b_type, const lch_value *b);

/* A value for a message: lch_show_value(type, &value).text */
typedef struct {
    char text[128];
} lch_value_text;
lch_value_text lch_show_value(lch_type type, const lch_value *value);
