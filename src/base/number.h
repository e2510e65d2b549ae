/* Numbers to and from text and bytes, free of locale. Parsers take the whole span or fail. */
#pragma once

#include "base/span.h"

typedef __int128 lch_wide;
typedef unsigned __int128 lch_unsigned_wide;

#define LCH_MAX_PRECISION 38
#define LCH_NUMBER_TEXT 48 /* room for any formatted number */

bool lch_parse_int64(lch_span text, int64_t *out);
bool lch_parse_double(lch_span text, double *out); /* also NaN and Infinity; false on overflow */
bool lch_parse_float(lch_span text, float *out);
/* "-12.50" gives -1250 at scale 2. An exponent is applied, and the scale is never negative. */
bool lch_parse_decimal(lch_span text, lch_wide *unscaled, int *scale);
bool lch_parse_size(lch_span text, int64_t *bytes); /* "512MB", "1.5 GiB": powers of 1024 */

/* These return the length and add no NUL. Reals are the shortest text that reads back the same,
 * always with a point or an exponent, or NaN, Infinity or -Infinity. */
size_t lch_format_int64(char *out, int64_t value);
size_t lch_format_double(char *out, double value);
size_t lch_format_float(char *out, float value);
size_t lch_format_decimal(char *out, lch_wide unscaled, int scale);

lch_wide lch_power_of_ten(int exponent); /* 0 to 38 */
bool lch_decimal_fits(lch_wide unscaled, int precision);
/* Changes the scale. False if that overflows or drops a digit other than 0. */
bool lch_decimal_rescale(lch_wide *unscaled, int from, int to);

/* Big-endian two's complement, as Parquet, Avro and Iceberg store decimals. */
bool lch_wide_from_bytes(lch_span bytes, lch_wide *out); /* false if it needs over 128 bits */
void lch_wide_to_bytes(lch_wide value, size_t size, char *out);
size_t lch_wide_size(lch_wide value);   /* the fewest bytes that hold the value */
size_t lch_decimal_size(int precision); /* the fewest bytes that hold any value */

float lch_half_to_float(uint16_t half);
uint16_t lch_half_from_double(double value); /* the nearest */

static inline int64_t lch_floor_div(int64_t value, int64_t positive_divisor) {
    return value / positive_divisor - (value % positive_divisor < 0);
}

static inline int64_t lch_floor_mod(int64_t value, int64_t positive_divisor) {
    int64_t rest = value % positive_divisor;
    return rest < 0 ? rest + positive_divisor : rest;
}

/* The sum of two counts from files, which need not be sane. */
static inline int64_t lch_add_counts(int64_t a, int64_t b) {
    return a > INT64_MAX - b ? INT64_MAX : a + b;
}

/* The same where a negative count is unknown. */
static inline int64_t lch_sum_if_known(int64_t a, int64_t b) {
    return a < 0 || b < 0 || a > INT64_MAX - b ? -1 : a + b;
}
