/* A set of rows of a plan's slices. Its calls take batches of a scan made `with_origin`. */
#pragma once

#include "engine/scan.h"

#include <pthread.h>

typedef struct {
    lch_buffer bits; /* by row number; rows past its end are not marked */
    int64_t count;
    bool whole; /* all the live rows, whatever `bits` says */
} lch_slice_marks;

typedef struct {
    lch_slice_marks *slices;
    size_t count;
    pthread_mutex_t lock;
} lch_marks;

/* `arena` owns the marks. */
lochan_status lch_marks_new(lch_arena *arena, const lch_plan *plan, lch_marks **out,
                            lochan_error *err);

/* The index of the batch's slice among those that were read. */
size_t lch_origin_slice(const lch_vector *batch);
const int64_t *lch_origin_positions(const lch_vector *batch);

static inline bool lch_is_marked(const lch_slice_marks *marks, int64_t position) {
    return marks->whole || ((size_t)position / 8 < marks->bits.size &&
                            lch_bit((const uint8_t *)marks->bits.data, (size_t)position));
}

/* Marks the batch's rows, and tells in `repeated` (may be NULL) whether any was marked before or
 * is there twice. Threads may call this at once. */
lochan_status lch_marks_add(lch_marks *marks, size_t slice, const lch_vector *batch, bool *repeated,
                            lochan_error *err);

/* The same for a list of row numbers. */
lochan_status lch_marks_put(lch_marks *marks, size_t slice, const int64_t *positions, size_t count,
                            bool *repeated, lochan_error *err);

/* Adds `others` to marks that are not whole. */
lochan_status lch_marks_join(lch_slice_marks *marks, const lch_slice_marks *others,
                             lochan_error *err);

int64_t lch_marks_total(const lch_marks *marks);

/* The batch's rows that are not marked, with its first `columns` columns. */
lochan_status lch_unmarked_rows(const lch_slice_marks *marks, const lch_vector *batch,
                                size_t columns, lch_vector **out, lochan_error *err);

/* The same for the rows that are marked. */
lochan_status lch_marked_rows(const lch_slice_marks *marks, const lch_vector *batch, size_t columns,
                              lch_vector **out, lochan_error *err);

/* Appends the marked row numbers as int64, ascending. */
void lch_marked_positions(const lch_slice_marks *marks, lch_buffer *out);
