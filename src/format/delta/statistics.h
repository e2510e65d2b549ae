/* Turns a file's statistics into bounds, looking only at the columns that a filter tests. */
#pragma once

#include "format/delta/state.h"

#define LCH_DELTA_MOST_TESTED LCH_MAX_PARTITION_FIELDS /* the planner uses no more */

typedef struct {
    struct lch_delta_tested_column {
        lch_type type;
        lch_span *names; /* physical, from the top down */
        size_t depth;
    } columns[LCH_DELTA_MOST_TESTED];
    size_t count;
    uint64_t stored; /* a bit for each column that can have statistics */
    bool widened;    /* a file may hold a narrower type than its column */
} lch_delta_tested;

lochan_status lch_delta_tested_init(lch_arena *arena, const lch_delta_version *version,
                                    const lch_filter *filter, lch_delta_tested *out,
                                    lochan_error *err);

/* Gives the file's number of rows, or -1, and fills in one bound per column. What is damaged is
 * unknown. Bounds may point into `room`, which is as large as `stats`. */
int64_t lch_delta_bounds_read(const lch_delta_tested *tested, lch_span stats, char *room,
                              lch_bounds *out);
