/* The proleptic Gregorian calendar in UTC, and its ISO 8601 text. */
#pragma once

#include "base/number.h"

#define LCH_MICROS_PER_SECOND INT64_C(1000000)
#define LCH_NANOS_PER_SECOND INT64_C(1000000000)
#define LCH_SECONDS_PER_DAY INT64_C(86400)
#define LCH_TIME_TEXT 48 /* room for any formatted date, time or timestamp */

typedef struct {
    int year, month, day; /* month and day count from 1 */
} lch_date;

int64_t lch_days_from_date(lch_date date);
lch_date lch_date_from_days(int64_t days);
int lch_days_in_month(int year, int month);

/* `per_second` is the number of ticks in a second. A fraction finer than a tick fails. */
bool lch_parse_date(lch_span text, int32_t *days);                      /* 2024-03-01 */
bool lch_parse_time(lch_span text, int64_t per_second, int64_t *ticks); /* 08:15[:00[.5]] */
/* A date, then optionally T or a space and a time, then optionally Z, UTC or an offset, which is
 * applied. `zoned` (may be NULL) tells whether there was one. */
bool lch_parse_timestamp(lch_span text, int64_t per_second, int64_t *ticks, bool *zoned);

/* These return the length and add no NUL. A fraction of zero is left out. */
size_t lch_format_date(char *out, int64_t days);
size_t lch_format_time(char *out, int64_t ticks, int64_t per_second);
size_t lch_format_timestamp(char *out, int64_t ticks, int64_t per_second, char separator);

extern const char *const lch_month_names[12]; /* in English */
