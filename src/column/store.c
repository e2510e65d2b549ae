#include "column/store.h"

#include "column/select.h"
#include "storage/storage.h"

#include <pthread.h>

typedef struct {
    lch_vector *batch; /* NULL if it is in the scratch file */
    int64_t offset;
    size_t size;
} entry;

struct lch_store {
    pthread_mutex_t lock;
    int64_t budget;
    lch_buffer entries;
    lch_scratch *scratch;
};

/* A spilled vector is this header, its buffers and its children. Only this process reads it. */
typedef struct {
    lch_type type;
    size_t length, null_count, child_count;
    size_t sizes[3];
} header;

static size_t aligned(size_t size) {
    return (size + 15) / 16 * 16;
}

static void add_aligned(lch_buffer *out, const void *data, size_t size) {
    static const char zeros[16];
    lch_buffer_add(out, data, size);
    lch_buffer_add(out, zeros, aligned(size) - size);
}

/* The vector is flat, and its offsets start at 0. */
static void serialise(lch_buffer *out, const lch_vector *vector) {
    lch_type type = vector->type;
    size_t length = vector->length;
    header head = {type, length, vector->null_count, vector->child_count};
    head.sizes[0] = vector->validity ? lch_bitmap_bytes(length) : 0;
    head.sizes[1] = lch_has_offsets(type)   ? (length + 1) * sizeof(int32_t)
                    : type.kind == LCH_BOOL ? lch_bitmap_bytes(length)
                                            : length * lch_type_width(type);
    head.sizes[2] = lch_is_variable(type) ? (size_t)lch_vector_offsets(vector)[length] : 0;
    add_aligned(out, &head, sizeof head);
    add_aligned(out, vector->validity, head.sizes[0]);
    add_aligned(out, vector->values, head.sizes[1]);
    add_aligned(out, vector->bytes, head.sizes[2]);
    for (size_t i = 0; i < vector->child_count; i++)
        serialise(out, vector->children[i]);
}

static const void *take_aligned(const char **at, size_t size) {
    *at += aligned(size);
    return *at - aligned(size);
}

static lochan_status deserialise(const char **at, const lch_vector *memory, lch_vector **out,
                                 lochan_error *err) {
    const header *head = take_aligned(at, sizeof *head);
    lch_vector *vector;
    LCH_NEED(vector = lch_vector_new(head->type, head->length, head->child_count));
    lch_vector_borrow(vector, memory);
    vector->null_count = head->null_count;
    vector->validity = head->sizes[0] ? take_aligned(at, head->sizes[0]) : NULL;
    vector->values = take_aligned(at, head->sizes[1]);
    vector->bytes = take_aligned(at, head->sizes[2]);
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < head->child_count; i++)
        status = deserialise(at, memory, &vector->children[i], err);
    return lch_vector_yield(status, vector, out);
}

static lochan_status spill(lch_store *store, const lch_vector *batch, entry *out,
                           lochan_error *err) {
    pthread_mutex_lock(&store->lock);
    lochan_status status = store->scratch ? LOCHAN_OK : lch_scratch_open(&store->scratch, err);
    pthread_mutex_unlock(&store->lock);
    LCH_TRY(status);
    lch_vector *flat;
    LCH_TRY(lch_vector_concat(&(lch_piece){batch, 0, batch->length}, 1, &flat, err));
    lch_buffer bytes = {0};
    lch_buffer_reserve(&bytes, lch_vector_size(flat) + 256 * (flat->child_count + 1));
    serialise(&bytes, flat);
    lch_vector_release(flat);
    out->size = bytes.size;
    status = bytes.failed
                 ? lch_no_memory(err)
                 : lch_scratch_write(store->scratch, lch_buffer_span(&bytes), &out->offset, err);
    lch_buffer_free(&bytes);
    return status;
}

static void free_store(void *resource) {
    lch_store *store = resource;
    for (size_t i = 0; i < store->entries.size / sizeof(entry); i++)
        lch_vector_release(((entry *)store->entries.data)[i].batch);
    lch_buffer_free(&store->entries);
    lch_scratch_close(store->scratch);
    pthread_mutex_destroy(&store->lock);
}

lochan_status lch_store_new(lch_arena *arena, int64_t budget, lch_store **out, lochan_error *err) {
    LCH_NEW(arena, *out, 1);
    **out = (lch_store){PTHREAD_MUTEX_INITIALIZER, budget};
    return LCH_GOT(lch_arena_defer(arena, free_store, *out));
}

lochan_status lch_store_add(lch_store *store, const lch_vector *batch, size_t *index,
                            lochan_error *err) {
    int64_t size = (int64_t)lch_vector_size(batch);
    pthread_mutex_lock(&store->lock);
    bool fits = size <= store->budget;
    store->budget -= fits ? size : 0;
    pthread_mutex_unlock(&store->lock);
    entry added = {0};
    if (fits)
        added.batch = lch_vector_retain(batch);
    else
        LCH_TRY(spill(store, batch, &added, err));

    pthread_mutex_lock(&store->lock);
    if (index)
        *index = store->entries.size / sizeof added;
    lch_buffer_add(&store->entries, &added, sizeof added);
    lochan_status status = lch_buffer_status(&store->entries, err);
    pthread_mutex_unlock(&store->lock);
    if (status != LOCHAN_OK)
        lch_vector_release(added.batch);
    return status;
}

lochan_status lch_store_get(lch_store *store, size_t index, lch_vector **out, lochan_error *err) {
    pthread_mutex_lock(&store->lock);
    entry found = ((entry *)store->entries.data)[index];
    pthread_mutex_unlock(&store->lock);
    if (found.batch) {
        *out = lch_vector_retain(found.batch);
        return LOCHAN_OK;
    }
    void *bytes;
    lch_vector *memory;
    LCH_NEED(memory = lch_vector_fixed(LCH_TYPE(LCH_UINT8), found.size, &bytes));
    lochan_status status = lch_scratch_read(store->scratch, found.offset, found.size, bytes, err);
    if (status == LOCHAN_OK)
        status = deserialise(&(const char *){bytes}, memory, out, err);
    lch_vector_release(memory);
    return status;
}

size_t lch_store_count(lch_store *store) {
    pthread_mutex_lock(&store->lock);
    size_t count = store->entries.size / sizeof(entry);
    pthread_mutex_unlock(&store->lock);
    return count;
}

static lochan_status add_batch(void *store, const lch_vector *batch, lochan_error *err) {
    return lch_store_add(store, batch, NULL, err);
}

lochan_status lch_store_fill(lch_context *ctx, lch_store *store, lch_source *source,
                             lochan_error *err) {
    return lch_source_each(ctx, source, add_batch, store, err);
}

typedef struct {
    lch_stream stream;
    lch_store *store; /* NULL once the batch was given */
    size_t index;
} stored_part;

static lochan_status next_stored(lch_stream *stream, lch_vector **out, lochan_error *err) {
    stored_part *part = (stored_part *)stream;
    *out = NULL;
    if (part->store)
        LCH_TRY(lch_store_get(part->store, part->index, out, err));
    part->store = NULL;
    if (*out && !(*out)->length) {
        lch_vector_release(*out);
        *out = NULL;
    }
    return LOCHAN_OK;
}

static void close_stored(lch_stream *stream) {
    lch_free(stream);
}

typedef struct {
    lch_source source;
    lch_store *store;
    size_t next, count;
} stored_source;

static lochan_status next_stored_part(lch_source *source, lch_stream **out, lochan_error *err) {
    stored_source *stored = (stored_source *)source;
    *out = NULL;
    if (stored->next == stored->count)
        return LOCHAN_OK;
    stored_part *part;
    LCH_NEED(part = lch_alloc(sizeof *part));
    *part = (stored_part){{next_stored, close_stored}, stored->store, stored->next++};
    *out = &part->stream;
    return LOCHAN_OK;
}

lochan_status lch_store_range(lch_arena *arena, lch_store *store, const lch_field *schema,
                              size_t first, size_t end, lch_source **out, lochan_error *err) {
    stored_source *stored;
    LCH_NEW(arena, stored, 1);
    *stored = (stored_source){{schema, next_stored_part}, store, first, end};
    *out = &stored->source;
    return LOCHAN_OK;
}

lochan_status lch_store_source(lch_arena *arena, lch_store *store, const lch_field *schema,
                               lch_source **out, lochan_error *err) {
    return lch_store_range(arena, store, schema, 0, lch_store_count(store), out, err);
}
