/* The partitioned writer. The pool scatters batches. The calling thread only notes which runs of
 * them belong to which partition, and hands full row groups back to the pool to encode and write.
 */
#include "base/tasks.h"
#include "column/keys.h"
#include "column/store.h"
#include "engine/file_sink.h"
#include "engine/scatter.h"
#include "engine/write.h"
#include "storage/storage.h"

#define GROUP_ROWS (INT64_C(1) << 18)
#define GROUP_BYTES (INT64_C(64) << 20)
#define MOST_BUFFERED (INT64_C(2) << 30)

/* Finishing a remote file is mostly waiting, so this many more may be at it. */
#define FILES_IN_FLIGHT 48

/* Under memory pressure, a partition with this much is written; a smaller one is spilled. */
#define SMALLEST_GROUP_BYTES (INT64_C(4) << 20)

/* Runs that are shorter than this on average are joined before they are stamped. */
#define SHORTEST_STAMPED_RUN 2048

/* A scattered batch, which stays in memory until the last of its runs is done with. */
typedef struct {
    lch_vector *rows;
    int64_t bytes;
    atomic_size_t users;
} held_batch;

typedef struct {
    held_batch *batch;
    uint32_t start, length;
} run;

/* The rows of a row group to be: first those that were spilled, and then those in memory. */
typedef struct {
    lch_buffer spilled; /* of size_t, numbers in the store */
    lch_buffer runs;
    int64_t rows, bytes;
} pending_rows;

typedef struct writer writer;
typedef struct group_job group_job;

typedef struct {
    pending_rows pending;
    lch_file_sink sink;
    lch_row_place place;  /* in a keyed table: of the next row group */
    int64_t placed_bytes; /* what the rows of that file took in memory */
    /* Groups are encoded in any order and written in this one. Guarded by the writer's lock. */
    group_job *first_job, *last_job;
    bool being_written;
} partition;

struct group_job {
    lch_task task;
    writer *writer;
    partition *partition;
    pending_rows rows;
    bool is_last, encoded;
    lch_parquet_group *group;
    group_job *next;
    lch_row_place place;
};

struct writer {
    lch_context *ctx;
    lch_arena arena;
    lch_arena values; /* of partitions, which outlive the writer */
    lch_file_series series;
    int64_t group_rows, group_bytes, budget;
    _Atomic int64_t held_bytes;
    lch_store *store;
    lch_key_table *keys;
    partition **partitions;
    size_t partition_count;
    pthread_mutex_t lock;
    group_job *jobs; /* a ring */
    size_t job_capacity, jobs_joined, jobs_started;
    lch_failure failure;

    lch_operation operation;
    const lch_group_write *successor; /* set if all the rows are for one file of this group */
    _Atomic int64_t written_bytes;    /* what the rows in the files took in memory */
};

static void release_batch(writer *self, held_batch *batch) {
    if (--batch->users)
        return;
    self->held_bytes -= batch->bytes;
    lch_vector_release(batch->rows);
    lch_free(batch);
}

static void release_runs(writer *self, lch_buffer *runs) {
    for (size_t i = 0; i < runs->size / sizeof(run); i++)
        release_batch(self, ((run *)runs->data)[i].batch);
    lch_buffer_free(runs);
}

static void release_pending(writer *self, pending_rows *pending) {
    release_runs(self, &pending->runs);
    lch_buffer_free(&pending->spilled);
}

/* `arena` owns the list, and the batches that were read back. */
static lochan_status list_pieces(writer *self, lch_arena *arena, const pending_rows *pending,
                                 lch_piece **out, size_t *count, lochan_error *err) {
    size_t spilled = pending->spilled.size / sizeof(size_t);
    *count = spilled + pending->runs.size / sizeof(run);
    LCH_NEW(arena, *out, *count);
    for (size_t i = 0; i < spilled; i++) {
        lch_vector *batch;
        LCH_TRY(lch_store_get(self->store, ((size_t *)pending->spilled.data)[i], &batch, err));
        LCH_NEED(lch_vector_defer(arena, batch));
        (*out)[i] = (lch_piece){batch, 0, batch->length};
    }
    for (size_t i = spilled; i < *count; i++) {
        run held = ((run *)pending->runs.data)[i - spilled];
        (*out)[i] = (lch_piece){held.batch->rows, held.start, held.length};
    }
    return LOCHAN_OK;
}

static lochan_status stamp_pieces(const group_job *job, lch_arena *arena, lch_piece *pieces,
                                  size_t *count, lochan_error *err) {
    const lch_transaction *txn = job->writer->series.txn;
    lch_vector *rows, *stamped;
    if (*count > 1 && job->rows.rows / (int64_t)*count < SHORTEST_STAMPED_RUN) {
        LCH_TRY(lch_vector_concat(pieces, *count, &rows, err));
        LCH_NEED(lch_vector_defer(arena, rows));
        pieces[0] = (lch_piece){rows, 0, rows->length};
        *count = 1;
    }
    lch_row_place place = job->place;
    for (lch_piece *piece = pieces; piece < pieces + *count; piece++) {
        LCH_TRY(lch_vector_slice(piece->vector, piece->start, piece->length, &rows, err));
        LCH_NEED(lch_vector_defer(arena, rows));
        LCH_TRY(txn->keyed->stamp(txn->table, &txn->written, &place, rows, &stamped, err));
        LCH_NEED(lch_vector_defer(arena, stamped));
        *piece = (lch_piece){stamped, 0, stamped->length};
        place.first_row += (int64_t)stamped->length;
    }
    return LOCHAN_OK;
}

static lochan_status encode_group(group_job *job, lochan_error *err) {
    writer *self = job->writer;
    lch_arena arena = {0};
    lch_piece *pieces;
    size_t count;
    lochan_status status;
    LCH_CHECK(lch_context_check(self->ctx, err));
    LCH_CHECK(list_pieces(self, &arena, &job->rows, &pieces, &count, err));
    if (job->place.path)
        LCH_CHECK(stamp_pieces(job, &arena, pieces, &count, err));
    status = lch_parquet_encode(self->ctx, self->series.layout, pieces, count, &job->group, err);
done:
    lch_arena_free(&arena);
    return status;
}

static lochan_status write_group(const group_job *job, lochan_error *err) {
    if (job->group)
        LCH_TRY(lch_file_sink_add(&job->partition->sink, job->group, job->place.path, err));
    job->writer->written_bytes += job->rows.bytes;
    return job->is_last ? lch_file_sink_finish(&job->partition->sink, err) : LOCHAN_OK;
}

/* A job that is ahead of its turn leaves its group to the one before it, so none waits. */
static void run_job(lch_task *task) {
    group_job *job = (group_job *)task;
    writer *self = job->writer;
    partition *target = job->partition;
    lochan_error error;
    if (job->rows.rows && !self->failure.happened)
        lch_failure_record(&self->failure, encode_group(job, &error), &error);
    release_pending(self, &job->rows);

    pthread_mutex_lock(&self->lock);
    job->encoded = true;
    while (!target->being_written && (job = target->first_job) && job->encoded) {
        target->first_job = job->next;
        target->being_written = true;
        pthread_mutex_unlock(&self->lock);
        if (!self->failure.happened)
            lch_failure_record(&self->failure, write_group(job, &error), &error);
        lch_parquet_group_free(job->group);
        pthread_mutex_lock(&self->lock);
        target->being_written = false;
    }
    pthread_mutex_unlock(&self->lock);
}

/* Joins the oldest jobs until at most `left` are running. */
static lochan_status join_jobs(writer *self, size_t left, lochan_error *err) {
    while (self->jobs_started - self->jobs_joined > (self->failure.happened ? 0 : left))
        lch_task_join(self->ctx, &self->jobs[self->jobs_joined++ % self->job_capacity].task);
    return self->jobs_started == self->jobs_joined ? lch_failure_status(&self->failure, err)
                                                   : LOCHAN_OK;
}

/* The rows of a keyed table name their file, so it is chosen before they are encoded, by how well
 * earlier rows have packed. */
static lochan_status place_pending(writer *self, lch_arena *arena, partition *target,
                                   lochan_error *err) {
    lch_transaction *txn = self->series.txn;
    int64_t raw = self->written_bytes;
    double packing = raw ? (double)self->series.bytes / (double)raw : 0.5;
    bool full = (double)target->placed_bytes * packing >= (double)self->series.target_bytes;
    if (target->place.path && (self->successor || !full))
        return LOCHAN_OK;
    LCH_TRY(lch_transaction_announce(txn, self->operation, err));
    target->place = (lch_row_place){target->sink.partition, .file_number = txn->file_count++};
    target->placed_bytes = 0;
    return txn->keyed->place(self->ctx, arena, txn->table,
                             self->successor ? self->successor->previous : NULL, &txn->written,
                             &target->place, err);
}

static lochan_status place_first_file(void *state, size_t index, lochan_error *err) {
    writer *self = state;
    partition *target = self->partitions[index];
    if (target->place.path || !target->pending.rows)
        return LOCHAN_OK;
    lch_arena arena = {0};
    lochan_status status = place_pending(self, &arena, target, err);
    pthread_mutex_lock(&self->lock);
    lch_arena_absorb(&self->values, &arena);
    pthread_mutex_unlock(&self->lock);
    return status;
}

/* Placing a remote file takes several requests, so the partitions that are left do it at once. */
static lochan_status place_first_files(writer *self, lochan_error *err) {
    lch_transaction *txn = self->series.txn;
    if (!txn->table->keying || self->partition_count < 2 ||
        !lch_path_is_remote(txn->table->location))
        return LOCHAN_OK;
    LCH_TRY(lch_transaction_announce(txn, self->operation, err));
    return lch_parallel_io(self->ctx, self->partition_count, place_first_file, self, err);
}

static lochan_status flush(writer *self, partition *target, bool is_last, lochan_error *err) {
    LCH_TRY(join_jobs(self, is_last ? self->job_capacity - 1 : (size_t)self->ctx->threads, err));
    if (self->series.txn->table->keying && target->pending.rows)
        LCH_TRY(place_pending(self, &self->values, target, err));
    group_job *job = &self->jobs[self->jobs_started++ % self->job_capacity];
    *job = (group_job){{run_job}, self, target, target->pending, is_last, .place = target->place};
    target->place.first_row += target->pending.rows;
    target->placed_bytes += target->pending.bytes;
    target->pending = (pending_rows){0};
    pthread_mutex_lock(&self->lock);
    *(target->first_job ? &target->last_job->next : &target->first_job) = job;
    target->last_job = job;
    pthread_mutex_unlock(&self->lock);
    if (is_last && self->partition_count == 1)
        lch_task_run(&job->task); /* there is nothing else to do meanwhile */
    else
        lch_task_start(self->ctx, &job->task);
    return LOCHAN_OK;
}

static lochan_status spill_partition(void *state, size_t index, lochan_error *err) {
    writer *self = state;
    pending_rows *pending = &self->partitions[index]->pending;
    if (!pending->runs.size)
        return LOCHAN_OK;
    lch_arena arena = {0};
    lch_piece *pieces;
    lch_vector *rows = NULL;
    size_t count, number;
    lochan_status status;
    LCH_CHECK(
        list_pieces(self, &arena, &(pending_rows){.runs = pending->runs}, &pieces, &count, err));
    LCH_CHECK(lch_vector_concat(pieces, count, &rows, err));
    LCH_CHECK(lch_store_add(self->store, rows, &number, err));
    release_runs(self, &pending->runs);
    lch_buffer_add(&pending->spilled, &number, sizeof number);
    status = lch_buffer_status(&pending->spilled, err);
done:
    lch_vector_release(rows);
    lch_arena_free(&arena);
    return status;
}

/* Partitions share batches, so memory comes back only once all of them have let go. */
static lochan_status relieve_memory(writer *self, lochan_error *err) {
    LCH_TRY(join_jobs(self, 0, err));
    if (self->held_bytes <= self->budget * 3 / 4)
        return LOCHAN_OK;
    for (size_t i = 0; i < self->partition_count; i++)
        if (self->partitions[i]->pending.bytes >= SMALLEST_GROUP_BYTES)
            LCH_TRY(flush(self, self->partitions[i], false, err));
    LCH_TRY(lch_parallel_for(self->ctx, self->partition_count, spill_partition, self, err));
    return join_jobs(self, 0, err);
}

static lochan_status add_partition(writer *self, const lch_vector *keys, size_t row,
                                   lochan_error *err) {
    lch_value *values;
    partition *added;
    LCH_NEW(&self->values, values, keys->child_count);
    for (size_t i = 0; i < keys->child_count; i++) {
        values[i] = lch_vector_value(keys->children[i], row);
        LCH_NEED(lch_value_keep(&self->values, keys->children[i]->type, &values[i]));
    }
    LCH_NEW(&self->arena, added, 1);
    added->sink = (lch_file_sink){&self->series, values};
    LCH_PUSH(&self->arena, self->partitions, self->partition_count, added);
    return LOCHAN_OK;
}

static lochan_status add_run(writer *self, partition *target, run rest, lochan_error *err) {
    pending_rows *pending = &target->pending;
    int64_t row_bytes = rest.batch->bytes / (int64_t)rest.batch->rows->length + 1;
    while (rest.length) {
        int64_t room = LCH_MIN(self->group_rows - pending->rows,
                               (self->group_bytes - pending->bytes) / row_bytes + 1);
        run taken = {rest.batch, rest.start, (uint32_t)LCH_MIN(room, rest.length)};
        lch_buffer_add(&pending->runs, &taken, sizeof taken);
        LCH_TRY(lch_buffer_status(&pending->runs, err));
        rest.batch->users++;
        rest.start += taken.length;
        rest.length -= taken.length;
        pending->rows += taken.length;
        pending->bytes += taken.length * row_bytes;
        if (taken.length == room)
            LCH_TRY(flush(self, target, false, err));
    }
    return LOCHAN_OK;
}

static lochan_status add_batch(void *state, const lch_vector *scattered, lochan_error *err) {
    writer *self = state;
    const lch_vector *keys = scattered->children[LCH_SCATTERED_PARTITION];
    const lch_vector *lists = scattered->children[LCH_SCATTERED_ROWS];
    const int32_t *starts = lch_vector_offsets(lists);
    held_batch *batch;
    LCH_NEED(batch = lch_alloc(sizeof *batch));
    /* With very short batches, what describes the rows outweighs them. */
    size_t overhead = keys->length * sizeof(run) + lists->children[0]->child_count * sizeof *lists;
    int64_t bytes = (int64_t)(lch_vector_size(lists) + overhead);
    *batch = (held_batch){lch_vector_retain(lists->children[0]), bytes, 1};
    self->held_bytes += bytes;

    lochan_status status;
    uint32_t *numbers = lch_alloc_array(keys->length, sizeof *numbers);
    LCH_CHECK(LCH_GOT(numbers));
    if (self->successor)
        memset(numbers, 0, keys->length * sizeof *numbers);
    else
        LCH_CHECK(lch_key_table_add(self->keys, keys, numbers, err));
    for (size_t i = 0; i < keys->length; i++) {
        if (numbers[i] == self->partition_count)
            LCH_CHECK(add_partition(self, keys, i, err));
        run rows = {batch, (uint32_t)starts[i], (uint32_t)(starts[i + 1] - starts[i])};
        LCH_CHECK(add_run(self, self->partitions[numbers[i]], rows, err));
    }
done:
    lch_free(numbers);
    release_batch(self, batch);
    return status == LOCHAN_OK && self->held_bytes > self->budget ? relieve_memory(self, err)
                                                                  : status;
}

static int64_t smaller_limit(int64_t limit, int64_t other_or_zero) {
    return LCH_MAX(other_or_zero > 0 ? LCH_MIN(limit, other_or_zero) : limit, 1);
}

static lochan_status start_writer(writer *self, lochan_error *err) {
    const lch_table *table = self->series.txn->table;
    lch_write_policy policy;
    LCH_TRY(table->format->write_policy(table, &policy, err));
    const lch_field *stored = table->stored_schema ? table->stored_schema : table->schema;
    LCH_TRY(
        lch_parquet_layout_new(&self->arena, stored, &policy.parquet, &self->series.layout, err));
    lch_uuid_new(self->series.uuid);
    self->series.target_bytes = policy.target_file_bytes;
    self->job_capacity = (size_t)self->ctx->threads + 1 +
                         (lch_path_is_remote(table->location) ? FILES_IN_FLIGHT : 0);
    self->budget = LCH_MIN(self->ctx->memory_limit / 3, MOST_BUFFERED);
    self->group_rows = smaller_limit(GROUP_ROWS, policy.row_group_rows);
    self->group_bytes =
        smaller_limit(smaller_limit(GROUP_BYTES, policy.row_group_bytes), policy.target_file_bytes);
    int64_t affordable = self->budget / (self->ctx->threads + 1);
    self->group_bytes = LCH_MIN(self->group_bytes, LCH_MAX(affordable, SMALLEST_GROUP_BYTES));
    LCH_NEW(&self->arena, self->jobs, self->job_capacity);
    LCH_NEED(self->keys = lch_key_table_new(true));
    return lch_store_new(&self->arena, 0, &self->store, err);
}

static lochan_status note_group(const writer *self, lch_slice *slice, lochan_error *err) {
    lch_group_write *write;
    LCH_NEW(&self->series.txn->arena, write, 1);
    if (self->successor)
        *write = *self->successor;
    else if (self->operation != LCH_COMPACT)
        write->rows.inserted = slice->rows;
    write->rows.copied = slice->rows - write->rows.inserted - write->rows.updated;
    slice->group = write;
    return LOCHAN_OK;
}

static lochan_status hand_over_slices(writer *self, lch_change *change, lochan_error *err) {
    lch_arena *arena = &self->series.txn->arena;
    lch_arena_absorb(arena, &self->values);
    for (size_t i = 0; i < self->partition_count; i++) {
        lch_file_sink *sink = &self->partitions[i]->sink;
        lch_arena_absorb(arena, &sink->arena);
        for (size_t j = 0; j < sink->slice_count; j++) {
            if (self->series.txn->table->keying)
                LCH_TRY(note_group(self, sink->slices[j], err));
            LCH_PUSH(arena, change->added, change->added_count, sink->slices[j]);
        }
    }
    return LOCHAN_OK;
}

static void free_writer(writer *self) {
    lochan_error ignored;
    join_jobs(self, 0, &ignored);
    for (size_t i = 0; i < self->partition_count; i++) {
        release_pending(self, &self->partitions[i]->pending);
        lch_file_sink_free(&self->partitions[i]->sink);
    }
    lch_key_table_free(self->keys);
    lch_arena_free(&self->values);
    lch_arena_free(&self->arena);
    pthread_mutex_destroy(&self->lock);
}

static lochan_status write_rows(lch_transaction *txn, lch_source *rows,
                                const lch_group_write *successor, lch_change *change,
                                lochan_error *err) {
    writer self = {txn->ctx, .series.txn = txn, .lock = PTHREAD_MUTEX_INITIALIZER,
                   .operation = change->operation, .successor = successor};
    lochan_status status;
    LCH_CHECK(start_writer(&self, err));
    LCH_CHECK(lch_scatter(txn->ctx, &self.arena, txn->table, rows, &rows, err));
    LCH_CHECK(lch_source_each(txn->ctx, rows, add_batch, &self, err));
    LCH_CHECK(place_first_files(&self, err));
    for (size_t i = 0; i < self.partition_count; i++)
        LCH_CHECK(flush(&self, self.partitions[i], true, err));
    LCH_CHECK(join_jobs(&self, 0, err));
    pthread_mutex_lock(&txn->written.lock);
    status = hand_over_slices(&self, change, err);
    pthread_mutex_unlock(&txn->written.lock);
done:
    lch_failure_record(&self.failure, status, err); /* so that queued jobs do nothing */
    free_writer(&self);
    return status;
}

lochan_status lch_write_files(lch_transaction *txn, lch_source *rows, lch_change *change,
                              lochan_error *err) {
    return write_rows(txn, rows, NULL, change, err);
}

lochan_status lch_write_successor(lch_transaction *txn, lch_source *rows,
                                  const lch_group_write *write, lch_change *change,
                                  lochan_error *err) {
    return write_rows(txn, rows, write, change, err);
}
