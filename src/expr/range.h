/* What bounds on a transform of a column say about the column itself. */
#pragma once

#include "column/bounds.h"
#include "expr/transform.h"

/* {0} knows nothing. */
typedef struct {
    lch_bounds bounds;
    bool open_ended; /* `max` is a prefix: all that starts with it lies within */
} lch_range;

/* Narrows the range of a column of `type` by the bounds of a transform that applies to it. */
void lch_range_narrow(lch_range *range, lch_type type, lch_transform transform,
                      const lch_bounds *bounds);

/* How each end compares with a value. An end that is not known lies beyond every value. */
int lch_range_min_order(const lch_range *range, lch_type type, const lch_value *value);
int lch_range_max_order(const lch_range *range, lch_type type, const lch_value *value);

static inline bool lch_has_prefix(lch_span text, lch_span prefix) {
    return text.size >= prefix.size && lch_span_equal((lch_span){text.data, prefix.size}, prefix);
}
