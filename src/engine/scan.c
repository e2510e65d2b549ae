#include "engine/scan.h"

#include "base/tasks.h"
#include "engine/log_merge.h"
#include "engine/overlays.h"
#include "storage/storage.h"

#include <pthread.h>

/* A file is split into shares of about this many rows, each of whole row groups. */
#define SHARE_ROWS 250000
#define MOST_SHARES 4096
#define GUESSED_ROW_BYTES 16 /* where metadata has no count of rows */

/* Remote files are opened ahead of their turn: this many, while they may fetch less than so many
 * times what one alone may. */
#define SLICES_AHEAD 64
#define ALLOWANCES_AHEAD 4

typedef struct open_slice open_slice;

typedef struct {
    lch_source source;
    lch_context *ctx;
    const lch_plan *plan;
    lch_scan_request request;
    const lch_pruner *pruner;
    lch_key_sets key_sets;
    bool reads_columns;
    size_t next_slice, next_share;
    open_slice *current;

    open_slice *ahead[SLICES_AHEAD]; /* by index, up to `next_ahead`; NULL if it was not opened */
    size_t next_ahead;
    _Atomic int64_t bytes_ahead;
} table_scan;

/* What the shares of one slice have in common. The first to be read opens it. */
struct open_slice {
    lch_task opening;
    table_scan *scan;
    const lch_slice *slice;
    size_t index;
    lch_shares shares;
    atomic_size_t references;
    pthread_mutex_t lock;
    bool tried;
    lochan_error error;
    lch_overlays overlays;
    lch_file_request request;
    lch_file_scan *file;
    lch_stream *merged; /* in place of the file, until the slice's one part takes it */
    int64_t bytes_ahead;
};

static void release_slice(open_slice *shared) {
    if (!shared || --shared->references)
        return;
    if (shared->bytes_ahead)
        lch_task_withdraw(shared->scan->ctx, &shared->opening);
    shared->scan->bytes_ahead -= shared->bytes_ahead;
    lch_stream_close(shared->merged);
    lch_file_scan_close(shared->file);
    lch_overlays_free(&shared->overlays);
    pthread_mutex_destroy(&shared->lock);
    lch_free(shared);
}

static lochan_status open_file(open_slice *shared, lochan_error *err) {
    const table_scan *scan = shared->scan;
    const lch_plan *plan = scan->plan;
    lch_overlays *overlays = &shared->overlays;
    LCH_TRY(lch_overlays_load(scan->ctx, plan, &scan->key_sets, shared->slice, overlays, err));
    bool *wanted;
    LCH_NEW(&overlays->arena, wanted, overlays->schema.child_count);
    for (size_t i = 0; i < overlays->schema.child_count; i++)
        wanted[i] =
            i >= plan->schema->child_count || !scan->request.wanted || scan->request.wanted[i];
    shared->request = (lch_file_request){
        .table = plan->table,
        .schema = &overlays->schema,
        .wanted = wanted,
        .filter = scan->request.unfiltered ? NULL : plan->filter,
        .pruner = scan->pruner,
        .with_positions = scan->request.with_origin,
    };
    if (scan->request.counters)
        shared->request.counters =
            &scan->request.counters[lch_plan_spec_index(plan, shared->slice->spec)];
    if (shared->slice->merge)
        return lch_log_merge_open(scan->ctx, &shared->request, shared->slice, &shared->merged, err);
    return lch_file_scan_open(scan->ctx, &shared->request, shared->slice, &shared->file, err);
}

/* Some formats keep a version after its files were cleaned up. */
static lochan_status explain_missing(const lch_plan *plan, lochan_status status,
                                     lochan_error *err) {
    if (status != LOCHAN_NO_SUCH_FILE || !plan->version || !plan->table->current ||
        plan->version->id == plan->table->current->id)
        return status;
    return lch_error_at(err, status,
                        "version %lld of %s needs a file that is gone, as after a VACUUM",
                        (long long)plan->version->id, plan->table->label);
}

typedef struct {
    lch_stream stream;
    open_slice *shared;
    size_t share;
    lch_stream *rows;
} slice_part;

static void open_once(lch_task *task) {
    open_slice *shared = (open_slice *)task;
    pthread_mutex_lock(&shared->lock);
    if (!shared->tried)
        shared->error.status =
            explain_missing(shared->scan->plan, open_file(shared, &shared->error), &shared->error);
    shared->tried = true;
    pthread_mutex_unlock(&shared->lock);
}

static lochan_status start_part(slice_part *part, lochan_error *err) {
    open_slice *shared = part->shared;
    if (shared->bytes_ahead) /* unlike the lock, this wait sees a cancellation */
        lch_task_withdraw(shared->scan->ctx, &shared->opening);
    open_once(&shared->opening);
    if (shared->error.status != LOCHAN_OK)
        return (*err = shared->error).status;
    if (shared->slice->merge) {
        part->rows = shared->merged;
        shared->merged = NULL;
        return LOCHAN_OK;
    }
    const lch_buffer *deleted = &shared->overlays.positions;
    return lch_file_scan_read(shared->file, part->share, shared->shares.of,
                              (const int64_t *)deleted->data, deleted->size / sizeof(int64_t),
                              &part->rows, err);
}

/* Drops the key columns that were read for overlays, and adds the rows' origin. */
static lochan_status reshape(const open_slice *shared, const lch_vector *batch, lch_vector **out,
                             lochan_error *err) {
    const table_scan *scan = shared->scan;
    size_t width = scan->plan->schema->child_count;
    lch_vector *result;
    LCH_NEED(result = lch_vector_new(batch->type, batch->length, scan->source.schema->child_count));
    for (size_t i = 0; i < width; i++)
        result->children[i] = lch_vector_retain(batch->children[i]);
    if (!scan->request.with_origin)
        return lch_vector_yield(LOCHAN_OK, result, out);
    lch_value index = LCH_INTEGER((int64_t)shared->index);
    result->children[width] = lch_vector_retain(batch->children[batch->child_count - 1]);
    result->children[width + 1] = lch_vector_constant(LCH_TYPE(LCH_INT32), &index, batch->length);
    return lch_vector_yield(LCH_GOT(result->children[width + 1]), result, out);
}

static lochan_status next_live_rows(slice_part *part, lch_vector **out, lochan_error *err) {
    const lch_overlays *overlays = &part->shared->overlays;
    for (;;) {
        LCH_TRY(part->rows->next(part->rows, out, err));
        lch_vector *batch = *out;
        if (!batch || !overlays->use_count)
            return LOCHAN_OK;
        lochan_status status = lch_overlays_filter(overlays, batch, out, err);
        lch_vector_release(batch);
        if (status != LOCHAN_OK || (*out)->length)
            return status;
        lch_vector_release(*out);
    }
}

static lochan_status next_batch(lch_stream *stream, lch_vector **out, lochan_error *err) {
    slice_part *part = (slice_part *)stream;
    lch_vector *batch;
    *out = NULL;
    if (!part->rows)
        LCH_TRY(start_part(part, err));
    LCH_TRY(next_live_rows(part, &batch, err));
    lochan_status status = batch ? reshape(part->shared, batch, out, err) : LOCHAN_OK;
    lch_vector_release(batch);
    return status;
}

static void close_part(lch_stream *stream) {
    slice_part *part = (slice_part *)stream;
    lch_stream_close(part->rows);
    release_slice(part->shared);
    lch_free(part);
}

/* Metadata is enough to count rows. */
static lochan_status rows_without_columns(const table_scan *scan, const lch_slice *slice,
                                          lch_stream **out, lochan_error *err) {
    lch_vector *batch;
    LCH_NEED(batch = lch_batch_unread(scan->source.schema->child_count, (size_t)slice->rows));
    *out = lch_stream_of(batch);
    lch_vector_release(batch);
    return LCH_GOT(*out);
}

static lch_shares shares_of(const lch_slice *slice) {
    if (slice->shares.of)
        return slice->shares;
    int64_t rows = slice->rows;
    if (rows < 0)
        rows = slice->kind == LCH_PARQUET_FILE ? LCH_MAX(slice->bytes, 0) / GUESSED_ROW_BYTES : 0;
    /* Only all of a file tells which upserts are new, so a merge is not split. */
    size_t count = slice->merge ? 1 : (size_t)LCH_MIN(rows / SHARE_ROWS + 1, MOST_SHARES);
    return (lch_shares){0, count, count};
}

static bool needs_file(const table_scan *scan, const lch_slice *slice) {
    bool filtered = slice->residual && !scan->request.unfiltered;
    return scan->reads_columns || filtered || slice->overlay_count || slice->shares.of ||
           slice->rows < 0;
}

static lochan_status new_slice(table_scan *scan, size_t index, open_slice **out,
                               lochan_error *err) {
    const lch_slice *slice = scan->request.slices[index];
    LCH_NEED(*out = lch_alloc(sizeof **out));
    **out = (open_slice){
        {open_once}, scan, slice, index, shares_of(slice), 1, PTHREAD_MUTEX_INITIALIZER};
    return LOCHAN_OK;
}

static int64_t bytes_to_fetch(const lch_slice *slice, int64_t allowance) {
    int64_t bytes = slice->bytes > 0 ? LCH_MIN(slice->bytes, allowance) : allowance / SLICES_AHEAD;
    for (size_t i = 0; i < slice->overlay_count; i++)
        bytes += LCH_MIN(LCH_MAX(slice->overlays[i]->bytes, 0), allowance);
    return bytes + 1;
}

static lochan_status open_ahead(table_scan *scan, lochan_error *err) {
    int64_t allowance = lch_input_allowance(scan->ctx);
    size_t end = LCH_MIN(scan->next_slice + SLICES_AHEAD, scan->request.slice_count);
    scan->next_ahead = LCH_MAX(scan->next_ahead, scan->next_slice);
    for (; scan->next_ahead < end && scan->bytes_ahead < ALLOWANCES_AHEAD * allowance;
         scan->next_ahead++) {
        const lch_slice *slice = scan->request.slices[scan->next_ahead];
        open_slice **shared = &scan->ahead[scan->next_ahead % SLICES_AHEAD];
        if (!needs_file(scan, slice) ||
            !lch_path_is_remote(slice->path ? slice->path : scan->plan->table->location))
            continue;
        LCH_TRY(new_slice(scan, scan->next_ahead, shared, err));
        scan->bytes_ahead += (*shared)->bytes_ahead = bytes_to_fetch(slice, allowance);
        lch_task_start_io(&(*shared)->opening);
    }
    return LOCHAN_OK;
}

static lochan_status next_part(lch_source *source, lch_stream **out, lochan_error *err) {
    table_scan *scan = (table_scan *)source;
    *out = NULL;
    LCH_TRY(open_ahead(scan, err));
    if (!scan->current) {
        if (scan->next_slice == scan->request.slice_count)
            return LOCHAN_OK;
        size_t index = scan->next_slice++;
        if (!needs_file(scan, scan->request.slices[index]))
            return rows_without_columns(scan, scan->request.slices[index], out, err);
        scan->current = scan->ahead[index % SLICES_AHEAD];
        scan->ahead[index % SLICES_AHEAD] = NULL;
        if (!scan->current)
            LCH_TRY(new_slice(scan, index, &scan->current, err));
        scan->next_share = scan->current->shares.first;
    }
    slice_part *part;
    LCH_NEED(part = lch_alloc(sizeof *part));
    *part = (slice_part){{next_batch, close_part}, scan->current, scan->next_share++};
    if (scan->next_share < scan->current->shares.end)
        scan->current->references++;
    else
        scan->current = NULL;
    *out = &part->stream;
    return LOCHAN_OK;
}

static void free_scan(void *resource) {
    table_scan *scan = resource;
    for (size_t i = 0; i < SLICES_AHEAD; i++)
        release_slice(scan->ahead[i]);
    release_slice(scan->current);
}

static lochan_status schema_with_origin(lch_arena *arena, const lch_field *schema,
                                        const lch_field **out, lochan_error *err) {
    lch_field *wider;
    size_t width = schema->child_count;
    LCH_NEED(wider = lch_arena_copy(arena, schema, sizeof *schema));
    LCH_NEW(arena, wider->children, width + 2);
    memcpy(wider->children, schema->children, width * sizeof *schema);
    wider->children[width] = (lch_field){"_pos", LCH_TYPE(LCH_INT64), .required = true};
    wider->children[width + 1] = (lch_field){"_slice", LCH_TYPE(LCH_INT32), .required = true};
    wider->child_count = width + 2;
    *out = wider;
    return LOCHAN_OK;
}

lochan_status lch_scan_open(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                            const lch_scan_request *request, lch_source **out, lochan_error *err) {
    table_scan *scan;
    size_t width = plan->schema->child_count;
    LCH_NEW(arena, scan, 1);
    *scan = (table_scan){{plan->schema, next_part}, ctx, plan, *request};
    if (!request->slices) {
        scan->request.slices = plan->slices;
        scan->request.slice_count = plan->count;
    }
    if (request->wanted)
        LCH_NEED(scan->request.wanted = lch_arena_copy(arena, request->wanted, width));
    scan->reads_columns = request->with_origin || request->counters || !request->wanted ||
                          memchr(request->wanted, true, width);
    if (request->with_origin)
        LCH_TRY(schema_with_origin(arena, plan->schema, &scan->source.schema, err));
    LCH_TRY(lch_column_pruner(arena, plan->filter, &scan->pruner, err));
    LCH_TRY(lch_key_sets_init(arena, scan->request.slices, scan->request.slice_count,
                              &scan->key_sets, err));
    LCH_NEED(lch_arena_defer(arena, free_scan, scan));
    *out = &scan->source;
    return LOCHAN_OK;
}
