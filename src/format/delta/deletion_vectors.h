/* Reads deletion vectors. An overlay's `native` is its lch_delta_vector. */
#pragma once

#include "format/delta/actions.h"
#include "table/format.h"

#define LCH_DELTA_FIRST_VECTOR 1 /* its offset: a file starts with the version of its format */

/* The file that holds a vector, or NULL for one that is inline. */
lochan_status lch_delta_vector_path(lch_arena *arena, const char *location,
                                    const lch_delta_vector *vector, const char **out,
                                    lochan_error *err);

/* Appends the deleted row numbers as ascending int64. Any thread may call it. */
lochan_status lch_delta_vector_read(lch_context *ctx, const char *location,
                                    const lch_delta_vector *vector, lch_buffer *positions,
                                    lochan_error *err);

lochan_status lch_delta_read_positions(lch_context *ctx, const lch_table *table,
                                       const lch_slice *slice, const lch_overlay *overlay,
                                       lch_buffer *positions, lochan_error *err);
