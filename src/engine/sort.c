/* ORDER BY. Runs are sorted in parallel and kept in chunks, which spill past the budget. The merge
 * cuts all runs at the same key, so that each stretch between two cuts is a part of its own. */
#include "base/tasks.h"
#include "column/select.h"
#include "column/store.h"
#include "engine/sort_rows.h"

#define LARGEST_RUN_BYTES (INT64_C(32) << 20)
#define SMALLEST_RUN_BYTES (INT64_C(64) << 10)
#define CHUNKS_PER_RUN 64
#define SORTING_BYTES_PER_ROW 36

/* Rows on their way to being sorted together. The vectors are retained. */
typedef struct {
    lch_buffer pieces;
    int64_t bytes;
} unsorted;

typedef struct {
    unsorted input;
    size_t chunks[CHUNKS_PER_RUN]; /* numbers in the store */
    size_t chunk_count, next_chunk;
    lch_vector *chunk; /* being merged, from `row` on */
    size_t row;
} run;

typedef struct {
    lch_source merged;
    lch_context *ctx;
    lch_arena *arena;
    lch_source *input;
    lch_sort_key *keys;
    size_t key_count, limit;
    int64_t run_bytes;
    lch_store *store;
    run **runs;
    size_t run_count, sorted_count;
} sorter;

static lochan_status add_piece(unsorted *rows, lch_piece piece, lochan_error *err) {
    lch_buffer_add(&rows->pieces, &piece, sizeof piece);
    LCH_TRY(lch_buffer_status(&rows->pieces, err));
    lch_vector_retain(piece.vector);
    return LOCHAN_OK;
}

static void release_pieces(unsorted *rows) {
    for (size_t i = 0; i < rows->pieces.size / sizeof(lch_piece); i++)
        lch_vector_release((lch_vector *)((lch_piece *)rows->pieces.data)[i].vector);
    lch_buffer_free(&rows->pieces);
}

/* Joins and releases the pieces, and gives their order. `arena` owns both results. */
static lochan_status sort_pieces(const sorter *self, lch_arena *arena, unsorted *rows,
                                 lch_vector **batch, uint32_t **order, lochan_error *err) {
    LCH_TRY(lch_vector_concat((lch_piece *)rows->pieces.data, rows->pieces.size / sizeof(lch_piece),
                              batch, err));
    release_pieces(rows);
    LCH_NEED(lch_vector_defer(arena, *batch));
    LCH_NEW(arena, *order, (*batch)->length);
    return lch_sort_rows(*batch, self->keys, self->key_count, self->limit, *order, err);
}

static lochan_status sort_run(void *state, size_t index, lochan_error *err) {
    const sorter *self = state;
    run *own = self->runs[self->sorted_count + index];
    lch_arena arena = {0};
    lch_vector *batch, *chunk;
    uint32_t *order;
    lochan_status status;
    LCH_CHECK(sort_pieces(self, &arena, &own->input, &batch, &order, err));
    size_t kept = LCH_MIN(batch->length, self->limit);
    size_t chunk_rows = LCH_MAX(batch->length / CHUNKS_PER_RUN + 1, 256);
    for (size_t start = 0; start < kept && status == LOCHAN_OK; start += chunk_rows) {
        LCH_CHECK(
            lch_vector_take(batch, order + start, LCH_MIN(chunk_rows, kept - start), &chunk, err));
        status = lch_store_add(self->store, chunk, &own->chunks[own->chunk_count++], err);
        lch_vector_release(chunk);
    }
done:
    lch_arena_free(&arena);
    return status;
}

static lochan_status sort_waiting_runs(sorter *self, lochan_error *err) {
    LCH_TRY(lch_parallel_for(self->ctx, self->run_count - self->sorted_count, sort_run, self, err));
    self->sorted_count = self->run_count;
    return LOCHAN_OK;
}

static lochan_status add_batch(void *state, const lch_vector *batch, lochan_error *err) {
    sorter *self = state;
    if (!self->run_count || self->runs[self->run_count - 1]->input.bytes >= self->run_bytes) {
        if (self->run_count - self->sorted_count >= (size_t)self->ctx->threads)
            LCH_TRY(sort_waiting_runs(self, err));
        run *added;
        LCH_NEW(self->arena, added, 1);
        LCH_PUSH(self->arena, self->runs, self->run_count, added);
    }
    unsorted *rows = &self->runs[self->run_count - 1]->input;
    rows->bytes += (int64_t)(lch_vector_size(batch) + batch->length * SORTING_BYTES_PER_ROW);
    return add_piece(rows, (lch_piece){batch, 0, batch->length}, err);
}

typedef struct {
    lch_stream stream;
    const sorter *sorter;
    unsorted rows;
} merged_part;

static lochan_status next_merged(lch_stream *stream, lch_vector **out, lochan_error *err) {
    merged_part *part = (merged_part *)stream;
    *out = NULL;
    if (!part->rows.pieces.size)
        return LOCHAN_OK;
    lch_arena arena = {0};
    lch_vector *batch;
    uint32_t *order;
    lochan_status status = sort_pieces(part->sorter, &arena, &part->rows, &batch, &order, err);
    if (status == LOCHAN_OK)
        status = lch_vector_take(batch, order, batch->length, out, err);
    lch_arena_free(&arena);
    return status;
}

static void close_merged(lch_stream *stream) {
    release_pieces(&((merged_part *)stream)->rows);
    lch_free(stream);
}

static lochan_status refill(const sorter *self, run *own, lochan_error *err) {
    if (own->chunk && own->row < own->chunk->length)
        return LOCHAN_OK;
    lch_vector_release(own->chunk);
    own->chunk = NULL;
    own->row = 0;
    if (own->next_chunk == own->chunk_count)
        return LOCHAN_OK;
    return lch_store_get(self->store, own->chunks[own->next_chunk++], &own->chunk, err);
}

static int compare_with_end(const sorter *self, const run *own, size_t row, const run *other) {
    return lch_compare_by_keys(self->keys, self->key_count, own->chunk, row, other->chunk,
                               other->chunk->length - 1);
}

/* Where a run's chunk passes the end of the cutting run's. On a tie the earlier run goes first. */
static size_t find_cut(const sorter *self, size_t index, size_t cutting) {
    const run *own = self->runs[index];
    size_t low = own->row, high = own->chunk->length;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        int order = compare_with_end(self, own, middle, self->runs[cutting]);
        if (order < 0 || (order == 0 && index <= cutting))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static lochan_status next_merged_part(lch_source *source, lch_stream **out, lochan_error *err) {
    sorter *self = (sorter *)source;
    size_t cutting = SIZE_MAX; /* the run whose chunk ends first */
    *out = NULL;
    for (size_t i = 0; i < self->run_count; i++) {
        run *own = self->runs[i];
        LCH_TRY(refill(self, own, err));
        if (own->chunk &&
            (cutting == SIZE_MAX ||
             compare_with_end(self, own, own->chunk->length - 1, self->runs[cutting]) < 0))
            cutting = i;
    }
    if (cutting == SIZE_MAX)
        return LOCHAN_OK;
    merged_part *part;
    LCH_NEED(part = lch_alloc(sizeof *part));
    *part = (merged_part){{next_merged, close_merged}, self};
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < self->run_count; i++) {
        run *own = self->runs[i];
        size_t start = own->row;
        if (own->chunk && (own->row = find_cut(self, i, cutting)) > start)
            status = add_piece(&part->rows, (lch_piece){own->chunk, start, own->row - start}, err);
    }
    if (status == LOCHAN_OK)
        *out = &part->stream;
    else
        close_merged(&part->stream);
    return status;
}

static lochan_status make_runs(void *state, lch_source **out, lochan_error *err) {
    sorter *self = state;
    LCH_TRY(lch_source_each(self->ctx, self->input, add_batch, self, err));
    LCH_TRY(sort_waiting_runs(self, err));
    *out = &self->merged;
    return self->run_count == 1
               ? lch_store_source(self->arena, self->store, self->input->schema, out, err)
               : LOCHAN_OK;
}

static void free_sorter(void *resource) {
    sorter *self = resource;
    for (size_t i = 0; i < self->run_count; i++) {
        release_pieces(&self->runs[i]->input);
        lch_vector_release(self->runs[i]->chunk);
    }
}

lochan_status lch_query_sort(lch_context *ctx, lch_arena *arena, lch_source *input,
                             const lch_sort_key *keys, size_t count, int64_t limit,
                             lch_source **out, lochan_error *err) {
    for (size_t i = 0; i < count; i++) {
        lch_type type = input->schema->children[keys[i].column].type;
        if (lch_is_nested(type))
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "rows cannot be ordered by a whole %s: name a value in it",
                            lch_type_name(type).text);
    }
    sorter *self;
    LCH_NEW(arena, self, 1);
    *self = (sorter){{input->schema, next_merged_part},
                     ctx,
                     arena,
                     input,
                     .key_count = count,
                     .limit = limit < 0 ? SIZE_MAX : (size_t)limit};
    self->run_bytes = LCH_MAX(LCH_MIN(ctx->memory_limit / 8 / ctx->threads, LARGEST_RUN_BYTES),
                              SMALLEST_RUN_BYTES);
    LCH_NEED(self->keys = lch_arena_copy(arena, keys, count * sizeof *keys));
    LCH_TRY(lch_store_new(arena, ctx->memory_limit / 4, &self->store, err));
    LCH_NEED(lch_arena_defer(arena, free_sorter, self));
    LCH_TRY(lch_source_later(arena, input->schema, make_runs, self, out, err));
    return lch_query_limit(ctx, arena, *out, 0, limit, out, err);
}
