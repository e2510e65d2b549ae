/* Reads the live rows of slices. */
#pragma once

#include "table/file_scan.h"
#include "table/plan.h"

typedef struct {
    /* One flag per column of the plan's schema, or NULL for all. Batches keep that schema's
     * width, so bound expressions apply as they are; the rest come as vectors of kind NULL. */
    const bool *wanted;

    /* Some of the plan's slices, or copies with other overlays. NULL reads them all. */
    lch_slice *const *slices;
    size_t slice_count;

    bool unfiltered; /* give every live row of those slices, whatever the plan's filter says */

    /* Adds two last columns: the row's number in its file (INT64), and the index of its slice
     * among those read (INT32, the same throughout a batch). */
    bool with_origin;

    lch_scan_counters *counters; /* one per spec of the table, or NULL */
} lch_scan_request;

/* Rows come in the order of the slices, and of each file. No file is opened until they are read. */
lochan_status lch_scan_open(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                            const lch_scan_request *request, lch_source **out, lochan_error *err);
