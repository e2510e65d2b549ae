/* Loads a slice's overlays, and applies those that go by key. */
#pragma once

#include "base/map.h"
#include "column/keys.h"
#include "table/plan.h"

/* The sets of deleted keys of one scan. Each is loaded once, and freed after its last slice. */
typedef struct {
    lch_map sets;
} lch_key_sets;

lochan_status lch_key_sets_init(lch_arena *arena, lch_slice *const *slices, size_t count,
                                lch_key_sets *out, lochan_error *err);

/* One slice's overlays. Starts as {0}. */
typedef struct {
    lch_arena arena;
    lch_buffer positions; /* of int64, ascending */
    /* The columns to read: the plan's, and then the fields that deleted keys are matched on. */
    lch_field schema;
    struct lch_key_use *uses;
    size_t use_count;
} lch_overlays;

/* Any thread may call these. Free the overlays even if loading fails. */
lochan_status lch_overlays_load(lch_context *ctx, const lch_plan *plan, const lch_key_sets *sets,
                                const lch_slice *slice, lch_overlays *out, lochan_error *err);
void lch_overlays_free(lch_overlays *overlays);

/* The rows of a batch of overlays->schema whose keys were not deleted. */
lochan_status lch_overlays_filter(const lch_overlays *overlays, const lch_vector *batch,
                                  lch_vector **out, lochan_error *err);
