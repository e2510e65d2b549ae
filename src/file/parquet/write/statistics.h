/* The statistics of pages, column chunks and files. */
#pragma once

#include "file/parquet/write/layout.h"

/* Starts as {0}. Bounds are plain values without a length, leave NaN out, and put -0.0 first. */
typedef struct {
    int64_t values, nulls, nans; /* `values` counts NULLs and NaNs too */
    bool bounded, shortened;
    lch_span min, max;
} lch_statistics;

/* Sets the bounds and the NaN count of plain values, which padding follows. `arena` gets the
 * bounds. */
lochan_status lch_statistics_measure(lch_statistics *statistics, lch_arena *arena,
                                     const lch_leaf_layout *leaf, lch_span plain,
                                     lochan_error *err);

/* The bounds are borrowed from `part`. */
void lch_statistics_merge(lch_statistics *whole, const lch_leaf_layout *leaf,
                          const lch_statistics *part);

/* Makes `arena` own the bounds. False when memory runs out. */
bool lch_statistics_keep(lch_statistics *statistics, lch_arena *arena);

lch_value lch_statistics_value(const lch_leaf_layout *leaf, lch_span bound);
int lch_statistics_compare(const lch_leaf_layout *leaf, lch_span a, lch_span b);

/* The statistics as a file states them: there, a lower bound of zero is always -0.0 and an upper
 * one +0.0. */
lch_statistics lch_statistics_stated(const lch_leaf_layout *leaf, lch_statistics statistics);
