/* Divides a plan into stretches of about equal work. */
#pragma once

#include "table/plan.h"

typedef struct {
    lch_slice **slices; /* the plan's, or copies that are limited to some row groups */
    size_t count;
    int64_t bytes; /* of files and overlays */
    int64_t rows;  /* that it gives, or -1 if only reading tells */
} lch_stretch;

/* Gives `count` stretches, or more so that they average at most `most_bytes`, or fewer if files and
 * row groups run out; but at least one. In order, they hold the plan's rows in order. It reads the
 * footers of the files that are large enough to split, of which there are few. */
lochan_status lch_plan_balance(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                               size_t count, int64_t most_bytes, lch_stretch **out,
                               size_t *out_count, lochan_error *err);
