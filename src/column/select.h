/* Kernels that choose and rearrange rows. They take every type, flat or encoded. */
#pragma once

#include "column/vector.h"

/* A run of a vector's rows, borrowed. */
typedef struct {
    const lch_vector *vector;
    size_t start, length;
} lch_piece;

/* Shares the buffers. */
lochan_status lch_vector_slice(const lch_vector *vector, size_t start, size_t length,
                               lch_vector **out, lochan_error *err);

/* The given rows in the given order. Dictionaries stay encoded. */
lochan_status lch_vector_take(const lch_vector *vector, const uint32_t *rows, size_t count,
                              lch_vector **out, lochan_error *err);

/* The same for rows that ascend, which may share the buffers. */
lochan_status lch_vector_choose(const lch_vector *vector, const uint32_t *rows, size_t count,
                                lch_vector **out, lochan_error *err);

/* Lists the rows where a BOOL or NULL vector is true. `rows` has room for its length + 8. */
size_t lch_true_rows(const lch_vector *mask, uint32_t *rows);

lochan_status lch_vector_filter(const lch_vector *vector, const lch_vector *mask, lch_vector **out,
                                lochan_error *err);

/* The same rows with no dictionary at any depth. A flat vector is just retained. */
lochan_status lch_vector_flatten(const lch_vector *vector, lch_vector **out, lochan_error *err);

/* Joins one or more pieces of the same shape into a flat vector. */
lochan_status lch_vector_concat(const lch_piece *pieces, size_t count, lch_vector **out,
                                lochan_error *err);

/* A struct's child, NULL also wherever the struct is. */
lochan_status lch_vector_member(const lch_vector *parent, size_t child, lch_vector **out,
                                lochan_error *err);

/* The same along a path from a batch. */
lochan_status lch_vector_descend(const lch_vector *batch, const uint32_t *steps, size_t depth,
                                 lch_vector **out, lochan_error *err);

/* out[i] = values[rows[i]], for values of `width` bytes. */
void lch_gather(void *out, const void *values, size_t width, const uint32_t *rows, size_t count);

/* A run of a vector's values of fixed width: its own, or if it is encoded, decoded into `room`.
 * Short runs stay in the first cache, which a whole flattened batch does not. */
const void *lch_vector_run(const lch_vector *vector, size_t start, size_t count, void *room);

/* The size that `count` texts share, as codes and ids often do, or 0 if they differ. */
size_t lch_shared_size(const int32_t *offsets, size_t count);
