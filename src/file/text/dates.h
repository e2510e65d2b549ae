/* Dates and timestamps as people spell them. */
#pragma once

#include "column/type.h"

/* What a date leaves open. {0} reads only those that leave nothing open. */
typedef struct {
    enum { LCH_ORDER_UNKNOWN, LCH_DAY_FIRST, LCH_MONTH_FIRST, LCH_YEAR_FIRST } order;
    bool short_years; /* 69 to 99 are in the 1900s, and the rest in the 2000s */
    bool compact;     /* digits alone, as in 20240131 */
} lch_date_style;

/* Takes a pattern in Spark's letters (dd/MM/yyyy) or those of strftime (%d/%m/%Y). */
lochan_status lch_date_style_of(const char *pattern, lch_date_style *out, lochan_error *err);

/* A date and perhaps a time and a zone, in ticks of `per_second`. */
typedef struct {
    int64_t ticks;
    bool has_time, has_zone;
} lch_moment;
bool lch_parse_moment(lch_span text, lch_date_style style, int64_t per_second, lch_moment *out);
