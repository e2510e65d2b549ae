#include "engine/shelves.h"

#include "column/keys.h"
#include "column/select.h"

#include <pthread.h>

/* A shelf may be joined into one batch, whose offsets have 31 bits. */
#define LARGEST_BUDGET (INT64_C(512) << 20)
#define SMALLEST_BUDGET (INT64_C(64) << 10)

int64_t lch_rows_budget(const lch_context *ctx) {
    return LCH_MIN(LCH_MAX(ctx->memory_limit / 8, SMALLEST_BUDGET), LARGEST_BUDGET);
}

struct lch_shelves {
    const lch_field *schema;
    lch_store *store;
    pthread_mutex_t lock;
    lch_buffer *contents; /* per shelf, the store's numbers for its batches */
    int64_t *bytes;       /* per shelf */
    size_t count;
};

static void free_shelves(void *resource) {
    lch_shelves *shelves = resource;
    for (size_t i = 0; i < shelves->count; i++)
        lch_buffer_free(&shelves->contents[i]);
    pthread_mutex_destroy(&shelves->lock);
}

lochan_status lch_shelves_new(lch_arena *arena, const lch_field *schema, size_t count,
                              int64_t budget, lch_shelves **out, lochan_error *err) {
    lch_shelves *shelves;
    LCH_NEW(arena, shelves, 1);
    LCH_NEW(arena, shelves->contents, count);
    LCH_NEW(arena, shelves->bytes, count);
    LCH_TRY(lch_store_new(arena, budget, &shelves->store, err));
    shelves->schema = schema;
    shelves->count = count;
    pthread_mutex_init(&shelves->lock, NULL);
    *out = shelves;
    return LCH_GOT(lch_arena_defer(arena, free_shelves, shelves));
}

/* The rows are flattened, so that a few of them do not keep a whole dictionary alive. */
static lochan_status put_rows(lch_shelves *shelves, size_t shelf, const lch_vector *batch,
                              const uint32_t *rows, size_t count, lochan_error *err) {
    lochan_status status;
    lch_vector *taken = NULL, *flat = NULL;
    size_t index;
    LCH_CHECK(lch_vector_take(batch, rows, count, &taken, err));
    LCH_CHECK(lch_vector_flatten(taken, &flat, err));
    LCH_CHECK(lch_store_add(shelves->store, flat, &index, err));
    pthread_mutex_lock(&shelves->lock);
    lch_buffer_add(&shelves->contents[shelf], &index, sizeof index);
    shelves->bytes[shelf] += (int64_t)lch_vector_size(flat);
    status = lch_buffer_status(&shelves->contents[shelf], err);
    pthread_mutex_unlock(&shelves->lock);
done:
    lch_vector_release(taken);
    lch_vector_release(flat);
    return status;
}

lochan_status lch_shelves_put(lch_shelves *shelves, const lch_vector *batch,
                              const uint32_t *numbers, lochan_error *err) {
    uint32_t *rows = lch_alloc_array(batch->length, sizeof *rows);
    uint32_t *next = lch_alloc_zeroed(shelves->count + 1, sizeof *next);
    lochan_status status;
    LCH_CHECK(LCH_GOT(rows && next));
    for (size_t row = 0; row < batch->length; row++)
        next[numbers[row] + 1]++;
    for (size_t shelf = 1; shelf < shelves->count; shelf++)
        next[shelf] += next[shelf - 1];
    for (size_t row = 0; row < batch->length; row++)
        rows[next[numbers[row]]++] = (uint32_t)row;
    for (size_t shelf = 0, start = 0; shelf < shelves->count; start = next[shelf++])
        if (next[shelf] > start)
            LCH_CHECK(put_rows(shelves, shelf, batch, rows + start, next[shelf] - start, err));
done:
    lch_free(rows);
    lch_free(next);
    return status;
}

lochan_status lch_shelves_put_by_key(lch_shelves *shelves, const lch_vector *batch,
                                     const lch_vector *keys, lochan_error *err) {
    uint64_t *hashes = lch_alloc_array(batch->length, sizeof *hashes);
    uint32_t *numbers = lch_alloc_array(batch->length, sizeof *numbers);
    lochan_status status;
    LCH_CHECK(LCH_GOT(hashes && numbers));
    LCH_CHECK(lch_hash_rows(keys, hashes, err));
    for (size_t row = 0; row < batch->length; row++)
        numbers[row] = (uint32_t)((hashes[row] >> 32) * shelves->count >> 32);
    status = lch_shelves_put(shelves, batch, numbers, err);
done:
    lch_free(hashes);
    lch_free(numbers);
    return status;
}

int64_t lch_shelf_bytes(const lch_shelves *shelves, size_t shelf) {
    return shelves->bytes[shelf];
}

size_t lch_shelf_batches(const lch_shelves *shelves, size_t shelf) {
    return shelves->contents[shelf].size / sizeof(size_t);
}

lochan_status lch_shelf_get(const lch_shelves *shelves, size_t shelf, size_t index,
                            lch_vector **out, lochan_error *err) {
    const size_t *stored = (const size_t *)shelves->contents[shelf].data;
    return lch_store_get(shelves->store, stored[index], out, err);
}

typedef struct {
    lch_source base;
    const lch_shelves *shelves;
    size_t shelf, next;
} shelf_source;

static lochan_status next_shelved(lch_source *base, lch_stream **out, lochan_error *err) {
    shelf_source *source = (shelf_source *)base;
    *out = NULL;
    if (source->next == lch_shelf_batches(source->shelves, source->shelf))
        return LOCHAN_OK;
    lch_vector *batch;
    LCH_TRY(lch_shelf_get(source->shelves, source->shelf, source->next++, &batch, err));
    *out = lch_stream_of(batch);
    lch_vector_release(batch);
    return LCH_GOT(*out);
}

lochan_status lch_shelf_source(lch_arena *arena, const lch_shelves *shelves, size_t shelf,
                               lch_source **out, lochan_error *err) {
    shelf_source *source;
    LCH_NEW(arena, source, 1);
    *source = (shelf_source){{shelves->schema, next_shelved}, shelves, shelf, 0};
    *out = &source->base;
    return LOCHAN_OK;
}
