/* Batches kept for later, in memory up to a budget and in a scratch file past it. */
#pragma once

#include "column/stream.h"

typedef struct lch_store lch_store;

/* `arena` owns the store. */
lochan_status lch_store_new(lch_arena *arena, int64_t budget, lch_store **out, lochan_error *err);

/* Keeps a batch and gives its number (`index` may be NULL). Threads may add and get at once. */
lochan_status lch_store_add(lch_store *store, const lch_vector *batch, size_t *index,
                            lochan_error *err);
lochan_status lch_store_get(lch_store *store, size_t index, lch_vector **out, lochan_error *err);
size_t lch_store_count(lch_store *store);

/* Adds all of a source's batches, in order. */
lochan_status lch_store_fill(lch_context *ctx, lch_store *store, lch_source *source,
                             lochan_error *err);

/* A source of the batches kept so far. There may be any number of them. */
lochan_status lch_store_source(lch_arena *arena, lch_store *store, const lch_field *schema,
                               lch_source **out, lochan_error *err);

/* The same for those numbered from `first` up to `end`. */
lochan_status lch_store_range(lch_arena *arena, lch_store *store, const lch_field *schema,
                              size_t first, size_t end, lch_source **out, lochan_error *err);
