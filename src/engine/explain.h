/* What a plan reads, as rows. */
#pragma once

#include "table/file_scan.h"
#include "table/plan.h"

/* What running the query took, for EXPLAIN ANALYZE. */
typedef struct {
    lch_scan_counters *counters; /* one per spec of the table; see lch_scan_request */
    int64_t elapsed_us;
} lch_analysis;

/* One row per partition spec, from a plan made with `tally_all`. `analysis` may be NULL. */
lochan_status lch_explain(lch_arena *arena, const lch_plan *plan, const lch_analysis *analysis,
                          lch_source **out, lochan_error *err);
