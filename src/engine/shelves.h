/* Rows sorted onto numbered shelves, to be worked through one shelf at a time. They are in memory
 * up to a budget, and past it in one scratch file. */
#pragma once

#include "column/store.h"

/* What each store of a MERGE or a keyed write may hold in memory. */
int64_t lch_rows_budget(const lch_context *ctx);

typedef struct lch_shelves lch_shelves;

/* `arena` owns the shelves. */
lochan_status lch_shelves_new(lch_arena *arena, const lch_field *schema, size_t count,
                              int64_t budget, lch_shelves **out, lochan_error *err);

/* Puts each row on the shelf that `numbers` gives it. Threads may call these two at once. */
lochan_status lch_shelves_put(lch_shelves *shelves, const lch_vector *batch,
                              const uint32_t *numbers, lochan_error *err);

/* The same by the hash of each row of `keys`, so that equal keys share a shelf. */
lochan_status lch_shelves_put_by_key(lch_shelves *shelves, const lch_vector *batch,
                                     const lch_vector *keys, lochan_error *err);

/* Once all rows are in, a shelf may be read any number of times. */
int64_t lch_shelf_bytes(const lch_shelves *shelves, size_t shelf);
size_t lch_shelf_batches(const lch_shelves *shelves, size_t shelf);
lochan_status lch_shelf_get(const lch_shelves *shelves, size_t shelf, size_t index,
                            lch_vector **out, lochan_error *err);
lochan_status lch_shelf_source(lch_arena *arena, const lch_shelves *shelves, size_t shelf,
                               lch_source **out, lochan_error *err);
