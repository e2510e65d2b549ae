/* Rows in motion. A stream gives batches in order on one thread at a time. A source is rows split
 * into streams, its parts, that different threads can read at once. */
#pragma once

#include "base/context.h"
#include "column/vector.h"

typedef struct lch_stream {
    /* Gives a batch that is not empty, or NULL at the end. Not called again after that or a
     * failure. */
    lochan_status (*next)(struct lch_stream *stream, lch_vector **out, lochan_error *err);
    void (*close)(struct lch_stream *stream);
} lch_stream;

/* A source lives in an arena, and is read once. Its parts are closed before the arena is freed. */
typedef struct lch_source {
    const lch_field *schema;
    /* Gives the next part in row order, or NULL at the end. It runs on the thread that reads the
     * source, while earlier parts are being read, so the real work belongs in the part. */
    lochan_status (*next_part)(struct lch_source *source, lch_stream **out, lochan_error *err);
} lch_source;

static inline void lch_stream_close(lch_stream *stream) {
    if (stream)
        stream->close(stream);
}

/* A stream of one batch, which it retains. NULL when memory runs out. */
lch_stream *lch_stream_of(const lch_vector *batch);

/* A source of batches in memory, which it retains. Long ones are split into parts. */
lochan_status lch_source_of(lch_arena *arena, const lch_field *schema, lch_vector *const *batches,
                            size_t count, lch_source **out, lochan_error *err);

/* A source that applies `map` to each batch, on any thread. A NULL or empty result is dropped. */
typedef lochan_status lch_batch_map(void *state, const lch_vector *batch, lch_vector **out,
                                    lochan_error *err);
lochan_status lch_source_map(lch_arena *arena, lch_source *input, const lch_field *schema,
                             lch_batch_map *map, void *state, lch_source **out, lochan_error *err);

/* One or more sources of one shape, one after the other. */
lochan_status lch_source_chain(lch_arena *arena, lch_source *const *inputs, size_t count,
                               lch_source **out, lochan_error *err);

/* A source that is opened when it is first read, for rows that depend on an earlier source. */
typedef lochan_status lch_source_opener(void *state, lch_source **out, lochan_error *err);
lochan_status lch_source_later(lch_arena *arena, const lch_field *schema, lch_source_opener *open,
                               void *state, lch_source **out, lochan_error *err);

/* The source's batches in order, read ahead by the pool within a share of the memory limit.
 * `arena` owns the stream, and must be freed before the source's if it is another. */
lochan_status lch_source_read(lch_context *ctx, lch_arena *arena, lch_source *source,
                              lch_stream **out, lochan_error *err);

/* Reads the source in that way, and hands each batch to `visit` on this thread. */
typedef lochan_status lch_batch_visitor(void *state, const lch_vector *batch, lochan_error *err);
lochan_status lch_source_each(lch_context *ctx, lch_source *source, lch_batch_visitor *visit,
                              void *state, lochan_error *err);

/* Hands every batch to `consume` on the thread that made it, in no order. Calls that run at once
 * have different `worker` numbers, below ctx->threads. */
typedef lochan_status lch_batch_consumer(void *state, size_t worker, const lch_vector *batch,
                                         lochan_error *err);
lochan_status lch_source_consume(lch_context *ctx, lch_source *source, lch_batch_consumer *consume,
                                 void *state, lochan_error *err);

/* All rows in order as one flat batch, perhaps empty. For what is known to be small. */
lochan_status lch_source_collect(lch_context *ctx, lch_source *source, lch_vector **out,
                                 lochan_error *err);
