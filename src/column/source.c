/* The simple sources, and those made of others. */
#include "column/select.h"
#include "column/stream.h"

/* A part of a batch in memory is long enough to be worth a task. */
#define PART_ROWS (4 * (size_t)LCH_BATCH_ROWS)

typedef struct {
    lch_stream stream;
    lch_vector *batch;
    size_t row, end;
} range_stream;

static lochan_status next_of_range(lch_stream *stream, lch_vector **out, lochan_error *err) {
    range_stream *range = (range_stream *)stream;
    size_t length = LCH_MIN(range->end - range->row, LCH_BATCH_ROWS);
    *out = NULL;
    range->row += length;
    return length ? lch_vector_slice(range->batch, range->row - length, length, out, err)
                  : LOCHAN_OK;
}

static void close_range(lch_stream *stream) {
    lch_vector_release(((range_stream *)stream)->batch);
    lch_free(stream);
}

static lch_stream *stream_of_range(const lch_vector *batch, size_t start, size_t end) {
    range_stream *range = lch_alloc(sizeof *range);
    if (!range)
        return NULL;
    *range = (range_stream){{next_of_range, close_range}, lch_vector_retain(batch), start, end};
    return &range->stream;
}

lch_stream *lch_stream_of(const lch_vector *batch) {
    return stream_of_range(batch, 0, batch->length);
}

typedef struct {
    lch_source source;
    lch_vector **batches;
    size_t count, row;
} memory_source;

static lochan_status next_memory_part(lch_source *source, lch_stream **out, lochan_error *err) {
    memory_source *memory = (memory_source *)source;
    *out = NULL;
    for (; memory->count && memory->row == memory->batches[0]->length; memory->row = 0)
        memory->batches++, memory->count--;
    if (!memory->count)
        return LOCHAN_OK;
    size_t start = memory->row;
    memory->row = LCH_MIN(start + PART_ROWS, memory->batches[0]->length);
    return LCH_GOT(*out = stream_of_range(memory->batches[0], start, memory->row));
}

lochan_status lch_source_of(lch_arena *arena, const lch_field *schema, lch_vector *const *batches,
                            size_t count, lch_source **out, lochan_error *err) {
    memory_source *memory;
    LCH_NEW(arena, memory, 1);
    *memory = (memory_source){{schema, next_memory_part}, .count = count};
    LCH_NEW(arena, memory->batches, count);
    for (size_t i = 0; i < count; i++)
        LCH_NEED(memory->batches[i] = lch_vector_defer(arena, lch_vector_retain(batches[i])));
    *out = &memory->source;
    return LOCHAN_OK;
}

typedef struct {
    lch_source source;
    lch_source *input;
    lch_batch_map *map;
    void *state;
} mapped_source;

typedef struct {
    lch_stream stream;
    lch_stream *input;
    const mapped_source *source;
} mapped_stream;

static lochan_status next_mapped(lch_stream *stream, lch_vector **out, lochan_error *err) {
    mapped_stream *mapped = (mapped_stream *)stream;
    for (;;) {
        lch_vector *batch = NULL, *result = NULL;
        *out = NULL;
        LCH_TRY(mapped->input->next(mapped->input, &batch, err));
        if (!batch)
            return LOCHAN_OK;
        lochan_status status = mapped->source->map(mapped->source->state, batch, &result, err);
        lch_vector_release(batch);
        LCH_TRY(status);
        if (result && result->length) {
            *out = result;
            return LOCHAN_OK;
        }
        lch_vector_release(result);
    }
}

static void close_mapped(lch_stream *stream) {
    lch_stream_close(((mapped_stream *)stream)->input);
    lch_free(stream);
}

static lochan_status next_mapped_part(lch_source *source, lch_stream **out, lochan_error *err) {
    mapped_source *mapped = (mapped_source *)source;
    lch_stream *input = *out = NULL;
    LCH_TRY(mapped->input->next_part(mapped->input, &input, err));
    if (!input)
        return LOCHAN_OK;
    mapped_stream *part = lch_alloc(sizeof *part);
    if (!part) {
        lch_stream_close(input);
        return lch_no_memory(err);
    }
    *part = (mapped_stream){{next_mapped, close_mapped}, input, mapped};
    *out = &part->stream;
    return LOCHAN_OK;
}

lochan_status lch_source_map(lch_arena *arena, lch_source *input, const lch_field *schema,
                             lch_batch_map *map, void *state, lch_source **out, lochan_error *err) {
    mapped_source *mapped;
    LCH_NEW(arena, mapped, 1);
    *mapped = (mapped_source){{schema, next_mapped_part}, input, map, state};
    *out = &mapped->source;
    return LOCHAN_OK;
}

typedef struct {
    lch_source source;
    lch_source **inputs;
    size_t count;
} chained_source;

static lochan_status next_chained_part(lch_source *source, lch_stream **out, lochan_error *err) {
    chained_source *chain = (chained_source *)source;
    for (*out = NULL; chain->count; chain->inputs++, chain->count--) {
        LCH_TRY(chain->inputs[0]->next_part(chain->inputs[0], out, err));
        if (*out)
            break;
    }
    return LOCHAN_OK;
}

lochan_status lch_source_chain(lch_arena *arena, lch_source *const *inputs, size_t count,
                               lch_source **out, lochan_error *err) {
    chained_source *chain;
    LCH_NEW(arena, chain, 1);
    *chain = (chained_source){{inputs[0]->schema, next_chained_part}, .count = count};
    LCH_NEED(chain->inputs = lch_arena_copy(arena, inputs, count * sizeof *inputs));
    *out = &chain->source;
    return LOCHAN_OK;
}

typedef struct {
    lch_source source;
    lch_source_opener *open;
    void *state;
    lch_source *opened;
} later_source;

static lochan_status next_later_part(lch_source *source, lch_stream **out, lochan_error *err) {
    later_source *later = (later_source *)source;
    if (!later->opened)
        LCH_TRY(later->open(later->state, &later->opened, err));
    return later->opened->next_part(later->opened, out, err);
}

lochan_status lch_source_later(lch_arena *arena, const lch_field *schema, lch_source_opener *open,
                               void *state, lch_source **out, lochan_error *err) {
    later_source *later;
    LCH_NEW(arena, later, 1);
    *later = (later_source){{schema, next_later_part}, open, state};
    *out = &later->source;
    return LOCHAN_OK;
}
