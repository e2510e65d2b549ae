/* Reads a source in order, while the pool works on the parts to come. */
#include "base/tasks.h"
#include "column/builder.h"
#include "column/stream.h"

#define PARTS_PER_THREAD 4
#define BATCHES_PER_PART 32
#define BYTES_PER_THREAD ((int64_t)32 << 20)

/* While batches are this small, handing the first part to another thread costs more than it saves.
 */
#define TRIVIAL_BYTES (16 << 10)

typedef struct reader reader;

/* A task fills the queue until it is full, and is started again when there is room: it never
 * waits, so a slow consumer holds no thread. */
typedef struct {
    lch_task task;
    reader *reader;
    lch_stream *stream;
    struct {
        lch_vector *batch;
        int64_t bytes;
    } queue[BATCHES_PER_PART];
    size_t taken, added;
    bool started, ended;
    lochan_status status;
    lochan_error error;
} part;

struct reader {
    lch_stream stream;
    lch_context *ctx;
    lch_source *source; /* NULL once it has given its last part */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    part *parts; /* a ring */
    size_t capacity, first, end;
    int64_t queued_bytes, budget, last_bytes;
    bool closing;
};

static part *part_at(const reader *from, size_t index) {
    return &from->parts[index % from->capacity];
}

/* The first part always gets a little room, or later ones could starve it. */
static bool has_room(const part *own) {
    const reader *from = own->reader;
    size_t queued = own->added - own->taken;
    return !own->ended && !from->closing && queued < BATCHES_PER_PART &&
           (from->queued_bytes < from->budget || (own == part_at(from, from->first) && queued < 2));
}

/* Called with the lock held, which it lets go of meanwhile. */
static void read_batch(part *own) {
    reader *from = own->reader;
    lch_vector *batch = NULL;
    pthread_mutex_unlock(&from->lock);
    lochan_status status = lch_context_check(from->ctx, &own->error);
    if (status == LOCHAN_OK)
        status = own->stream->next(own->stream, &batch, &own->error);
    bool ended = status != LOCHAN_OK || !batch;
    int64_t bytes = ended ? 0 : (int64_t)lch_vector_size(batch);
    if (ended) {
        lch_stream_close(own->stream);
        own->stream = NULL;
    }
    pthread_mutex_lock(&from->lock);
    own->ended = ended;
    own->status = status;
    if (!ended) {
        own->queue[own->added % BATCHES_PER_PART].batch = batch;
        own->queue[own->added++ % BATCHES_PER_PART].bytes = bytes;
        from->queued_bytes += from->last_bytes = bytes;
    }
    pthread_cond_signal(&from->changed);
}

static void fill_queue(lch_task *task) {
    part *own = (part *)task;
    pthread_mutex_lock(&own->reader->lock);
    while (has_room(own))
        read_batch(own);
    own->started = false;
    pthread_cond_signal(&own->reader->changed);
    pthread_mutex_unlock(&own->reader->lock);
}

/* Called with the lock held. */
static void start_tasks(reader *from) {
    for (size_t i = from->first + (from->last_bytes <= TRIVIAL_BYTES); i < from->end; i++) {
        part *next = part_at(from, i);
        if (next->started || !has_room(next))
            continue;
        next->started = true;
        pthread_mutex_unlock(&from->lock);
        lch_task_withdraw(from->ctx, &next->task); /* its last run may be just returning */
        lch_task_start(from->ctx, &next->task);
        pthread_mutex_lock(&from->lock);
    }
}

/* A failure to get a part takes that part's place, so that earlier rows still come first. */
static void add_part(reader *from) {
    part *added = part_at(from, from->end++);
    lch_task_withdraw(from->ctx, &added->task);
    added->task.run = fill_queue;
    added->reader = from;
    added->status = from->source->next_part(from->source, &added->stream, &added->error);
    if (added->status != LOCHAN_OK)
        added->stream = NULL;
    added->ended = !added->stream;
    if (added->ended)
        from->source = NULL;
}

/* Waits until the first part has a batch or has ended. Called with the lock held. */
static void await_first(reader *from, part *first) {
    while (first->taken == first->added && (first->started || !first->ended)) {
        if (!first->started || lch_task_reclaim(&first->task)) {
            first->started = false;
            read_batch(first);
        } else {
            lch_wait_briefly(from->ctx, &from->changed, &from->lock);
        }
    }
}

static lochan_status next_in_order(lch_stream *stream, lch_vector **out, lochan_error *err) {
    reader *from = (reader *)stream;
    *out = NULL;
    while (!*out) {
        LCH_TRY(lch_context_check(from->ctx, err));
        while (from->source && from->end - from->first < from->capacity)
            add_part(from);
        if (from->first == from->end)
            return LOCHAN_OK;
        part *first = part_at(from, from->first);
        pthread_mutex_lock(&from->lock);
        start_tasks(from);
        await_first(from, first);
        if (first->taken < first->added) {
            *out = first->queue[first->taken % BATCHES_PER_PART].batch;
            from->queued_bytes -= first->queue[first->taken++ % BATCHES_PER_PART].bytes;
            start_tasks(from);
        } else {
            from->first++;
        }
        pthread_mutex_unlock(&from->lock);
        if (!*out && first->status != LOCHAN_OK) {
            *err = first->error;
            return first->status;
        }
    }
    return LOCHAN_OK;
}

static void stop_reading(lch_stream *stream) {
    reader *from = (reader *)stream;
    pthread_mutex_lock(&from->lock);
    from->closing = true;
    pthread_mutex_unlock(&from->lock);
    for (part *own = from->parts; own < from->parts + from->capacity; own++) {
        if (!own->reader)
            continue;
        lch_task_withdraw(from->ctx, &own->task);
        while (own->taken < own->added)
            lch_vector_release(own->queue[own->taken++ % BATCHES_PER_PART].batch);
        lch_stream_close(own->stream);
        own->stream = NULL;
    }
}

static void free_reader(void *resource) {
    reader *from = resource;
    stop_reading(&from->stream);
    pthread_cond_destroy(&from->changed);
    pthread_mutex_destroy(&from->lock);
}

lochan_status lch_source_read(lch_context *ctx, lch_arena *arena, lch_source *source,
                              lch_stream **out, lochan_error *err) {
    reader *from;
    LCH_NEW(arena, from, 1);
    *from = (reader){
        .stream = {next_in_order, stop_reading},
        .ctx = ctx,
        .source = source,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
        .capacity = ctx->threads > 1 ? (size_t)ctx->threads * PARTS_PER_THREAD : 1,
        .budget = LCH_MIN(ctx->memory_limit / 8, BYTES_PER_THREAD * ctx->threads),
    };
    LCH_NEW(arena, from->parts, from->capacity);
    LCH_NEED(lch_arena_defer(arena, free_reader, from));
    *out = &from->stream;
    return LOCHAN_OK;
}

lochan_status lch_source_each(lch_context *ctx, lch_source *source, lch_batch_visitor *visit,
                              void *state, lochan_error *err) {
    lch_arena arena = {0};
    lch_stream *stream;
    lochan_status status = lch_source_read(ctx, &arena, source, &stream, err);
    for (lch_vector *batch; status == LOCHAN_OK; lch_vector_release(batch)) {
        status = stream->next(stream, &batch, err);
        if (!batch)
            break;
        status = visit(state, batch, err);
    }
    lch_arena_free(&arena);
    return status;
}

static lochan_status add_to_builder(void *builder, const lch_vector *batch, lochan_error *err) {
    (void)err;
    lch_builder_rows(builder, batch, 0, batch->length);
    return LOCHAN_OK;
}

lochan_status lch_source_collect(lch_context *ctx, lch_source *source, lch_vector **out,
                                 lochan_error *err) {
    lch_builder builder;
    lochan_status status;
    LCH_CHECK(lch_builder_init(&builder, source->schema, err));
    LCH_CHECK(lch_source_each(ctx, source, add_to_builder, &builder, err));
    status = lch_builder_finish(&builder, out, err);
done:
    lch_builder_free(&builder);
    return status;
}
