/* What metadata knows about the values of a column in some rows. */
#pragma once

#include "column/type.h"

/* {0} knows nothing. Every member is a proof, so leave out what is in doubt. */
typedef struct {
    /* No value other than NULL and NaN lies outside these, in SQL's order. They need not occur. */
    lch_value min, max;
    bool no_nulls;
    bool no_nans;   /* looked at only for real types */
    bool no_values; /* every row is NULL or NaN */
} lch_bounds;

/* The bounds of rows that all hold `value`, which may be NULL or NaN. */
lch_bounds lch_bounds_of_value(lch_type type, const lch_value *value);

/* What a data file's footer says about one leaf column. A count of -1 is unknown. */
typedef struct {
    int32_t field_id;
    lch_type type;
    bool repeated;                      /* under a list or a map */
    int64_t bytes, values, nulls, nans; /* `values` counts NULLs and NaNs too */
    lch_value min, max;                 /* bounds without NaN, -0.0 below 0.0; NULL if unknown */
} lch_column_stats;

lch_bounds lch_bounds_of_stats(const lch_column_stats *stats);

/* Shorten a STRING or BINARY bound to `length` characters or bytes, so that it stays a bound. An
 * upper bound is rounded up into `arena`, and becomes NULL if it cannot be. */
void lch_shorten_lower_bound(lch_type type, size_t length, lch_value *bound);
lochan_status lch_shorten_upper_bound(lch_arena *arena, lch_type type, size_t length,
                                      lch_value *bound, lochan_error *err);
