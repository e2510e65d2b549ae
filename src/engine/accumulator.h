/* The running value of one aggregate, for each group. */
#pragma once

#include "engine/query.h"

/* Starts as {0} but for the kind and the input's type. */
typedef struct {
    lch_aggregate_kind kind;
    lch_type input;
    lch_buffer cells;
    size_t text_bytes; /* held by the least or greatest texts */
    bool overflowed;
} lch_accumulator;

lochan_status lch_accumulator_grow(lch_accumulator *self, size_t groups, lochan_error *err);

/* Adds each row to its group, or to group 0 if `groups` is NULL. To count rows, pass the batch. */
lochan_status lch_accumulator_add(lch_accumulator *self, const lch_vector *values,
                                  const uint32_t *groups, lochan_error *err);

/* Adds each group of `other` to the group that `groups` gives for it, or to group 0. */
lochan_status lch_accumulator_merge(lch_accumulator *self, const lch_accumulator *other,
                                    const uint32_t *groups, lochan_error *err);

lochan_status lch_accumulator_finish(const lch_accumulator *self, lch_vector **out,
                                     lochan_error *err);
void lch_accumulator_free(lch_accumulator *self);
