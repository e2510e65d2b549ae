/* Reads a source's parts on all threads, in no order. The caller is one of the workers, and
 * between its batches it queues parts for the others. */
#include "base/tasks.h"
#include "column/stream.h"

#define PARTS_PER_THREAD 4

typedef struct job job;

typedef struct {
    lch_task task;
    job *job;
    size_t number;
} worker;

struct job {
    lch_context *ctx;
    lch_source *source; /* NULL once it has given its last part */
    lch_batch_consumer *consume;
    void *state;
    worker *workers;
    pthread_mutex_t lock;
    lch_stream **parts; /* a ring */
    size_t capacity, first, end;
    lch_failure failure;
};

static size_t queued_parts(job *shared) {
    pthread_mutex_lock(&shared->lock);
    size_t count = shared->end - shared->first;
    pthread_mutex_unlock(&shared->lock);
    return count;
}

static lch_stream *take_part(job *shared) {
    pthread_mutex_lock(&shared->lock);
    lch_stream *part =
        shared->first < shared->end ? shared->parts[shared->first++ % shared->capacity] : NULL;
    pthread_mutex_unlock(&shared->lock);
    return part;
}

/* Queues parts, and starts idle workers for all but the `reserved` ones. */
static lochan_status feed(job *shared, size_t reserved, lochan_error *err) {
    while (shared->source && queued_parts(shared) < shared->capacity) {
        lch_stream *part = NULL;
        LCH_TRY(shared->source->next_part(shared->source, &part, err));
        if (!part) {
            shared->source = NULL;
            break;
        }
        pthread_mutex_lock(&shared->lock);
        shared->parts[shared->end++ % shared->capacity] = part;
        pthread_mutex_unlock(&shared->lock);
    }
    size_t waiting = queued_parts(shared);
    for (int i = 1; i < shared->ctx->threads && waiting > reserved; i++) {
        if (lch_task_finished(&shared->workers[i].task)) {
            lch_task_start(shared->ctx, &shared->workers[i].task);
            waiting--;
        }
    }
    return LOCHAN_OK;
}

static lochan_status drain(const worker *self, lch_stream *part, lochan_error *err) {
    job *shared = self->job;
    while (!shared->failure.happened) {
        lch_vector *batch = NULL;
        LCH_TRY(lch_context_check(shared->ctx, err));
        if (self->number == 0)
            LCH_TRY(feed(shared, 0, err));
        LCH_TRY(part->next(part, &batch, err));
        if (!batch)
            break;
        lochan_status status = shared->consume(shared->state, self->number, batch, err);
        lch_vector_release(batch);
        LCH_TRY(status);
    }
    return LOCHAN_OK;
}

static void work(lch_task *task) {
    const worker *self = (worker *)task;
    job *shared = self->job;
    lochan_error error;
    while (!shared->failure.happened) {
        if (self->number == 0)
            lch_failure_record(&shared->failure, feed(shared, 1, &error), &error);
        lch_stream *part = take_part(shared);
        if (!part && (self->number != 0 || !shared->source))
            return;
        if (part)
            lch_failure_record(&shared->failure, drain(self, part, &error), &error);
        lch_stream_close(part);
    }
}

static lochan_status run_workers(job *shared, lochan_error *err) {
    size_t count = (size_t)shared->ctx->threads;
    for (size_t i = 0; i < count; i++)
        shared->workers[i] = (worker){{work}, shared, i};
    lch_task_run(&shared->workers[0].task);
    for (size_t i = 1; i < count; i++)
        lch_task_withdraw(shared->ctx, &shared->workers[i].task);
    for (lch_stream *part; (part = take_part(shared));)
        lch_stream_close(part);
    return lch_failure_status(&shared->failure, err);
}

lochan_status lch_source_consume(lch_context *ctx, lch_source *source, lch_batch_consumer *consume,
                                 void *state, lochan_error *err) {
    job shared = {ctx, source, consume, state, .lock = PTHREAD_MUTEX_INITIALIZER};
    shared.capacity = (size_t)ctx->threads * PARTS_PER_THREAD;
    shared.workers = lch_alloc_array((size_t)ctx->threads, sizeof *shared.workers);
    shared.parts = lch_alloc_array(shared.capacity, sizeof *shared.parts);
    lochan_status status =
        shared.workers && shared.parts ? run_workers(&shared, err) : lch_no_memory(err);
    lch_free(shared.parts);
    lch_free(shared.workers);
    pthread_mutex_destroy(&shared.lock);
    return status;
}
