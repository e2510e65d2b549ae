/* Arrow streams as sources. A long array is cut into batches, each converted on its own thread. */
#include "column/arrow_layout.h"
#include "column/select.h"

#define PART_ROWS (2 * (size_t)LCH_BATCH_ROWS)
#define BATCH_BYTES ((size_t)32 << 20) /* batches of wide rows are shorter */

typedef struct {
    lch_source source;
    lch_context *ctx;
    struct ArrowArrayStream stream;
    lch_field schema;
    lch_arrow_layout layout;
    lch_vector *owner; /* of the array being cut up */
    size_t row;
} imported_source;

typedef struct {
    lch_stream stream;
    const imported_source *source;
    lch_vector *owner;
    size_t row, end, batch_rows;
} imported_part;

static lochan_status import_batch(imported_part *part, lch_vector **out, lochan_error *err) {
    for (;;) {
        size_t length = LCH_MIN(part->end - part->row, part->batch_rows);
        lochan_status status = lch_arrow_import_rows(&part->source->layout, part->owner->foreign,
                                                     part->owner, part->row, length, out, err);
        bool overflowed = status == LOCHAN_UNSUPPORTED;
        size_t bytes = overflowed ? INT32_MAX : status == LOCHAN_OK ? lch_vector_size(*out) : 0;
        if (bytes <= BATCH_BYTES || length == 1)
            return status;
        if (!overflowed)
            lch_vector_release(*out);
        part->batch_rows = LCH_MAX(length / (bytes / BATCH_BYTES + 1), 1);
    }
}

static lochan_status next_imported(lch_stream *stream, lch_vector **out, lochan_error *err) {
    imported_part *part = (imported_part *)stream;
    lch_vector *batch;
    *out = NULL;
    if (part->row == part->end)
        return LOCHAN_OK;
    LCH_TRY(import_batch(part, &batch, err));
    part->row += batch->length;
    part->source->ctx->rows += (int64_t)batch->length;
    lochan_status status =
        batch->null_count ? lch_fail(err, LOCHAN_INVALID, "a whole row of the Arrow data is NULL")
                          : LOCHAN_OK;
    return lch_vector_yield(status, batch, out);
}

static void close_imported(lch_stream *stream) {
    lch_vector_release(((imported_part *)stream)->owner);
    lch_free(stream);
}

static void release_foreign_array(void *foreign) {
    struct ArrowArray *array = foreign;
    if (array->release)
        array->release(array);
    lch_free(array);
}

static lochan_status stream_error(struct ArrowArrayStream *stream, lochan_error *err) {
    const lochan_error *own = lch_exported_error(stream);
    if (own)
        return (*err = *own).status;
    const char *message = stream->get_last_error(stream);
    return lch_fail(err, LOCHAN_INVALID, "the input stream failed: %s",
                    message ? message : "no reason given");
}

/* Leaves `owner` NULL at the end of the stream. */
static lochan_status pull_array(imported_source *imported, lochan_error *err) {
    lch_vector_release(imported->owner);
    imported->row = 0;
    LCH_NEED(imported->owner = lch_vector_new(LCH_TYPE(LCH_NULL), 0, 0));
    struct ArrowArray *array;
    LCH_NEED(imported->owner->foreign = array = lch_alloc_zeroed(1, sizeof *array));
    imported->owner->release_foreign = release_foreign_array;
    if (imported->stream.get_next(&imported->stream, array) != 0) {
        array->release = NULL;
        return stream_error(&imported->stream, err);
    }
    if (array->release) {
        imported->owner->length = (size_t)LCH_MAX(array->length, 0);
    } else {
        lch_vector_release(imported->owner);
        imported->owner = NULL;
    }
    return LOCHAN_OK;
}

static lochan_status next_imported_part(lch_source *source, lch_stream **out, lochan_error *err) {
    imported_source *imported = (imported_source *)source;
    *out = NULL;
    while (!imported->owner || imported->row == imported->owner->length) {
        LCH_TRY(lch_context_check(imported->ctx, err));
        LCH_TRY(pull_array(imported, err));
        if (!imported->owner)
            return LOCHAN_OK;
    }
    imported_part *part;
    LCH_NEED(part = lch_alloc(sizeof *part));
    *part = (imported_part){{next_imported, close_imported},
                            imported,
                            lch_vector_retain(imported->owner),
                            imported->row,
                            .batch_rows = LCH_BATCH_ROWS};
    imported->row = part->end = LCH_MIN(part->row + PART_ROWS, part->owner->length);
    *out = &part->stream;
    return LOCHAN_OK;
}

static void free_imported(void *resource) {
    imported_source *imported = resource;
    lch_vector_release(imported->owner);
    imported->stream.release(&imported->stream);
}

lochan_status lch_source_import(lch_context *ctx, lch_arena *arena, struct ArrowArrayStream *stream,
                                lch_source **out, lochan_error *err) {
    if (!stream->release)
        return lch_fail(err, LOCHAN_INVALID, "the Arrow stream was already read or released");
    imported_source *imported = lch_arena_array(arena, 1, sizeof *imported);
    if (!imported) {
        stream->release(stream);
        return lch_no_memory(err);
    }
    *imported = (imported_source){{&imported->schema, next_imported_part}, ctx, *stream};
    stream->release = NULL;
    LCH_NEED(lch_arena_defer(arena, free_imported, imported));
    struct ArrowSchema schema;
    if (imported->stream.get_schema(&imported->stream, &schema) != 0)
        return stream_error(&imported->stream, err);
    lochan_status status =
        lch_arrow_layout_import(arena, &schema, &imported->schema, &imported->layout, err);
    if (schema.release)
        schema.release(&schema);
    *out = &imported->source;
    return status;
}
