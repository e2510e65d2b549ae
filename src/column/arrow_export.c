/* Sources as Arrow streams. */
#include "column/arrow.h"
#include "column/select.h"

#include <errno.h>

/* Each array holds its own vector, since a consumer may move a child out. */
typedef struct {
    lch_vector *vector;
    const void *buffers[3];
    struct ArrowArray children[]; /* followed by pointers to them */
} exported_array;

static void release_array(struct ArrowArray *array) {
    exported_array *own = array->private_data;
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release)
            array->children[i]->release(array->children[i]);
    lch_vector_release(own->vector);
    lch_free(own);
    array->release = NULL;
}

static lochan_status export_array(const lch_vector *vector, struct ArrowArray *out,
                                  lochan_error *err) {
    static const int64_t nothing[2]; /* some consumers refuse a NULL buffer, even an empty one */
    size_t count = vector->child_count;
    exported_array *own;
    LCH_NEED(own = lch_alloc_zeroed(1, sizeof *own + count * (sizeof *out + sizeof out)));
    own->vector = lch_vector_retain(vector);
    own->buffers[0] = vector->validity;
    own->buffers[1] = vector->values ? vector->values : nothing;
    own->buffers[2] = vector->bytes ? (const void *)vector->bytes : nothing;
    lch_kind kind = vector->type.kind;
    *out = (struct ArrowArray){
        .length = (int64_t)vector->length,
        .null_count = (int64_t)vector->null_count,
        .n_buffers = kind == LCH_NULL     ? 0
                     : kind == LCH_STRUCT ? 1
                                          : 2 + lch_is_variable(vector->type),
        .buffers = own->buffers,
        .children = (struct ArrowArray **)(own->children + count),
        .release = release_array,
        .private_data = own,
    };
    for (size_t i = 0; i < count; i++) {
        out->children[out->n_children++] = &own->children[i];
        LCH_TRY(export_array(vector->children[i], &own->children[i], err));
    }
    return LOCHAN_OK;
}

typedef struct {
    lch_arena *arena;
    const lch_field *schema;
    lch_stream *batches; /* NULL at the end */
    lochan_error error;
} exported_stream;

static int errno_of(lochan_status status) {
    switch (status) {
    case LOCHAN_OK:
        return 0;
    case LOCHAN_NO_MEMORY:
        return ENOMEM;
    case LOCHAN_INVALID:
        return EINVAL;
    case LOCHAN_CANCELLED:
        return ECANCELED;
    default:
        return EIO;
    }
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    exported_stream *own = stream->private_data;
    return errno_of(lch_schema_export(own->schema, false, out, &own->error));
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    exported_stream *own = stream->private_data;
    lch_vector *batch = NULL;
    out->release = NULL;
    lochan_status status = own->error.status;
    if (status == LOCHAN_OK && own->batches)
        status = own->batches->next(own->batches, &batch, &own->error);
    if (batch)
        status = export_array(batch, out, &own->error);
    if (status != LOCHAN_OK && out->release)
        out->release(out);
    if (!out->release) {
        lch_stream_close(own->batches);
        own->batches = NULL;
    }
    lch_vector_release(batch);
    return errno_of(own->error.status = status);
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    const lochan_error *error = lch_exported_error(stream);
    return error ? error->message : NULL;
}

static void release_stream(struct ArrowArrayStream *stream) {
    lch_arena_free(((exported_stream *)stream->private_data)->arena);
    stream->release = NULL;
}

const lochan_error *lch_exported_error(const struct ArrowArrayStream *stream) {
    if (stream->release != release_stream)
        return NULL;
    const exported_stream *own = stream->private_data;
    return own->error.status == LOCHAN_OK ? NULL : &own->error;
}

static lochan_status flatten_batch(void *unused, const lch_vector *batch, lch_vector **out,
                                   lochan_error *err) {
    (void)unused;
    return lch_vector_flatten(batch, out, err);
}

lochan_status lch_source_export(lch_context *ctx, lch_arena *arena, lch_source *source,
                                struct ArrowArrayStream *out, lochan_error *err) {
    exported_stream *own;
    LCH_NEW(arena, own, 1);
    own->arena = arena;
    own->schema = source->schema;
    LCH_TRY(lch_source_map(arena, source, source->schema, flatten_batch, NULL, &source, err));
    LCH_TRY(lch_source_read(ctx, arena, source, &own->batches, err));
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, own};
    return LOCHAN_OK;
}
