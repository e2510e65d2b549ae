#include "expr/range.h"

#include "base/calendar.h"
#include "expr/scalar.h"

#include <math.h>

/* Hours outside this may have wrapped around 32 bits, and no year or month is as far out. */
#define MAX_PERIOD 1700000000
/* Java's truncate overflows an int for widths above this. */
#define MAX_TRUSTED_WIDTH (1 << 30)

int lch_range_min_order(const lch_range *range, lch_type type, const lch_value *value) {
    return range->bounds.min.present ? lch_value_compare(type, &range->bounds.min, value) : -1;
}

int lch_range_max_order(const lch_range *range, lch_type type, const lch_value *value) {
    const lch_value *max = &range->bounds.max;
    if (!max->present || (range->open_ended && lch_has_prefix(value->bytes, max->bytes)))
        return 1;
    return lch_value_compare(type, max, value);
}

/* Unknown if the type cannot hold it. */
static lch_value end_at(lch_type type, lch_wide unscaled) {
    lch_wide least, greatest;
    lch_type_range(type, &least, &greatest);
    return unscaled < least || unscaled > greatest ? (lch_value){0}
                                                   : lch_from_unscaled(type, unscaled);
}

static lch_wide period_start(lch_transform_kind kind, lch_type type, int64_t period) {
    lch_wide per_day = lch_ticks_per_day(type);
    if (kind == LCH_HOUR || kind == LCH_DAY)
        return period * (kind == LCH_HOUR ? per_day / 24 : per_day);
    int64_t months = kind == LCH_YEAR ? period * 12 : period;
    lch_date first = {(int)(1970 + lch_floor_div(months, 12)), (int)lch_floor_mod(months, 12) + 1,
                      1};
    return lch_days_from_date(first) * per_day;
}

static void invert_period(lch_transform_kind kind, lch_type type, lch_bounds *bounds) {
    int64_t first = bounds->min.integer, last = bounds->max.integer;
    bool known = bounds->min.present && bounds->max.present && first > -MAX_PERIOD &&
                 first <= last && last < MAX_PERIOD;
    bounds->min = bounds->max = (lch_value){0};
    if (!known)
        return;
    /* Iceberg's Java up to 0.10 filed rows from before 1970 one period too high. */
    bool may_be_high = first <= 0 && !(kind == LCH_DAY && type.kind == LCH_DATE);
    bounds->min = end_at(type, period_start(kind, type, first - may_be_high));
    bounds->max = end_at(type, period_start(kind, type, last + 1) - 1);
}

/* The lowest values of a type truncate to below its range, and wrap to one high result. */
static void allow_for_wrap(int bits, int32_t width, lch_bounds *bounds) {
    int64_t lowest = INT64_MIN >> (64 - bits), below = lch_floor_mod(lowest, width);
    lch_wide wrapped = -(lch_wide)lowest - below;
    if (below && bounds->min.present && bounds->min.integer <= wrapped &&
        (!bounds->max.present || bounds->max.integer >= wrapped))
        bounds->min.integer = LCH_MIN(bounds->min.integer, lowest);
}

static void invert_truncation(lch_type type, int32_t width, lch_range *range) {
    lch_bounds *bounds = &range->bounds;
    if (lch_is_variable(type)) {
        lch_span max = bounds->max.bytes;
        range->open_ended =
            bounds->max.present &&
            (type.kind == LCH_STRING ? lch_utf8_length(max) : max.size) >= (size_t)width;
        return;
    }
    if (type.kind != LCH_DECIMAL) {
        allow_for_wrap(8 * (int)lch_type_width(type), width, bounds);
        if (type.kind == LCH_INT64) /* the column may have been an INT */
            allow_for_wrap(32, width, bounds);
    }
    lch_wide last;
    if (width > MAX_TRUSTED_WIDTH)
        bounds->min = bounds->max = (lch_value){0};
    else if (bounds->max.present)
        bounds->max = __builtin_add_overflow(lch_unscaled(type, &bounds->max), width - 1, &last)
                          ? (lch_value){0}
                          : end_at(type, last);
}

void lch_range_narrow(lch_range *range, lch_type type, lch_transform transform,
                      const lch_bounds *bounds) {
    lch_range found = {*bounds};
    lch_value *min = &found.bounds.min, *max = &found.bounds.max;
    if (transform.kind == LCH_TRUNCATE)
        invert_truncation(type, transform.width, &found);
    else if (transform.kind >= LCH_YEAR && transform.kind <= LCH_HOUR)
        invert_period(transform.kind, type, &found.bounds);
    else if (transform.kind != LCH_IDENTITY ||
             (lch_is_real(type) &&
              ((min->present && isnan(min->real)) || (max->present && isnan(max->real)))))
        *min = *max = (lch_value){0};
    range->bounds.no_nulls |= bounds->no_nulls;
    range->bounds.no_nans |= bounds->no_nans;
    range->bounds.no_values |= bounds->no_values;
    if (min->present && lch_range_min_order(range, type, min) < 0)
        range->bounds.min = *min;
    if (max->present &&
        (!range->bounds.max.present || lch_range_max_order(&found, type, &range->bounds.max) < 0 ||
         (range->open_ended && lch_has_prefix(max->bytes, range->bounds.max.bytes)))) {
        range->bounds.max = *max;
        range->open_ended = found.open_ended;
    }
}
