/* Batches read from one of the library's streams, which can be handed out any number of times with
 * no copy. Reading them here, rather than in pyarrow, keeps each failure's own exception. */
#include "native.h"

#include <errno.h>
#include <stdatomic.h>

#define BATCHES "lochan.batches"

typedef struct {
    atomic_size_t references; /* the collection's, and one for each array lent, at any depth */
    struct ArrowArray array;
} shared_batch;

typedef struct {
    atomic_size_t references; /* the capsule's, and one for each replay */
    struct ArrowSchema schema;
    shared_batch **batches;
    size_t count;
    int64_t rows;
} collection;

static void release_batch(shared_batch *batch) {
    if (--batch->references)
        return;
    if (batch->array.release)
        batch->array.release(&batch->array);
    free(batch);
}

static void release_collection(collection *held) {
    if (--held->references)
        return;
    for (size_t i = 0; i < held->count; i++)
        release_batch(held->batches[i]);
    if (held->schema.release)
        held->schema.release(&held->schema);
    free((void *)held->batches);
    free(held);
}

static void destroy_collection(PyObject *capsule) {
    release_collection(PyCapsule_GetPointer(capsule, BATCHES));
}

static int as_collection(PyObject *object, void *out) {
    return (*(collection **)out = PyCapsule_GetPointer(object, BATCHES)) != NULL;
}

static lochan_status out_of_memory(lochan_error *error) {
    *error = (lochan_error){LOCHAN_NO_MEMORY, "out of memory"};
    return error->status;
}

/* A stream that has no error of its own is a replay, which can only run out of memory. */
static lochan_status stream_failure(const struct ArrowArrayStream *stream, lochan_error *error) {
    const lochan_error *own = lochan_stream_error(stream);
    if (!own)
        return out_of_memory(error);
    *error = *own;
    return error->status;
}

static lochan_status collect(struct ArrowArrayStream *stream, int64_t enough, collection *held,
                             lochan_error *error) {
    if (stream->get_schema(stream, &held->schema))
        return stream_failure(stream, error);
    for (size_t capacity = 0; held->rows < enough;) {
        if (held->count == capacity) {
            capacity = 2 * capacity + 1;
            void *grown = realloc((void *)held->batches, capacity * sizeof(shared_batch *));
            if (!grown)
                return out_of_memory(error);
            held->batches = (shared_batch **)grown;
        }
        shared_batch *batch = calloc(1, sizeof *batch);
        if (!batch)
            return out_of_memory(error);
        int failed = stream->get_next(stream, &batch->array);
        if (failed || !batch->array.release) {
            free(batch);
            return failed ? stream_failure(stream, error) : LOCHAN_OK;
        }
        batch->references = 1;
        held->batches[held->count++] = batch;
        held->rows += batch->array.length;
    }
    return LOCHAN_OK;
}

/* batches_read(stream, enough) reads until it has that many rows, and gives (batches, rows). */
FUNCTION(batches_read) {
    struct ArrowArrayStream *stream;
    long long enough;
    PARSE("O&L", as_stream, &stream, &enough);
    collection *held = calloc(1, sizeof *held);
    if (!held)
        return PyErr_NoMemory();
    held->references = 1;
    CALL(collect(stream, enough, held, &call.error));
    long long rows = held->rows;
    PyObject *capsule = PyCapsule_New(held, BATCHES, destroy_collection);
    if (!capsule)
        release_collection(held);
    return native_finish(&call, Py_BuildValue("NL", capsule, rows));
}

FUNCTION(batches_schema) {
    collection *held;
    PARSE("O&", as_collection, &held);
    return native_schema_describe(&held->schema);
}

static void release_loan(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    free((void *)array->children);
    release_batch(array->private_data);
    array->release = NULL;
}

/* New nodes over the same buffers. Each holds the batch, since a consumer may move a child out.
 * The library's arrays have no dictionaries. */
static bool lend(shared_batch *batch, const struct ArrowArray *array, struct ArrowArray *out) {
    size_t count = (size_t)array->n_children;
    void *block = calloc(count + 1, sizeof(void *) + sizeof *array);
    if (!block)
        return false;
    *out = *array;
    out->children = (struct ArrowArray **)block;
    out->release = release_loan;
    out->private_data = batch;
    batch->references++;
    struct ArrowArray *children = (struct ArrowArray *)(out->children + count);
    for (size_t i = 0; i < count; i++)
        out->children[i] = &children[i];
    for (size_t i = 0; i < count; i++) {
        if (!lend(batch, array->children[i], &children[i])) {
            release_loan(out);
            return false;
        }
    }
    return true;
}

typedef struct {
    collection *held;
    size_t next;
    int64_t rows_left;
} replay;

static int replay_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    const replay *state = stream->private_data;
    return native_schema_copy(&state->held->schema, out) ? 0 : ENOMEM;
}

static int replay_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    replay *state = stream->private_data;
    *out = (struct ArrowArray){0};
    if (state->next == state->held->count || state->rows_left == 0)
        return 0;
    shared_batch *batch = state->held->batches[state->next];
    if (!lend(batch, &batch->array, out))
        return ENOMEM;
    if (out->length > state->rows_left)
        out->length = state->rows_left;
    state->rows_left -= out->length;
    state->next++;
    return 0;
}

static const char *replay_error(struct ArrowArrayStream *Py_UNUSED(stream)) {
    return "out of memory";
}

static void release_replay(struct ArrowArrayStream *stream) {
    replay *state = stream->private_data;
    release_collection(state->held);
    free(state);
    stream->release = NULL;
}

/* batches_stream(batches, rows) gives a stream of the first rows. */
FUNCTION(batches_stream) {
    collection *held;
    long long rows;
    PARSE("O&L", as_collection, &held, &rows);
    replay *state = malloc(sizeof *state);
    if (!state)
        return PyErr_NoMemory();
    held->references++;
    *state = (replay){.held = held, .rows_left = rows};
    return from_stream(&(struct ArrowArrayStream){replay_schema, replay_next, replay_error,
                                                  release_replay, state});
}

FUNCTION(stream_print) {
    lochan_catalog *catalog;
    struct ArrowArrayStream *rows;
    const char *format;
    int descriptor;
    PARSE("O&O&si", as_catalog, &catalog, as_stream, &rows, &format, &descriptor);
    CALL(lochan_stream_print(catalog, rows, format, descriptor, NULL, &call.error));
    return native_finish(&call, from_nothing());
}

PyMethodDef native_batch_functions[] = {
    ENTRY(batches_read), ENTRY(batches_schema), ENTRY(batches_stream), ENTRY(stream_print), {0}};
