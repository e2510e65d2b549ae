#include "table/file_scan.h"

#include "base/tasks.h"
#include "column/builder.h"
#include "column/select.h"
#include "expr/expr.h"
#include "file/avro/reader.h"
#include "table/binding.h"
#include "table/plan.h"
#include "table/skipping.h"

#define BATCH_BYTES ((int64_t)16 << 20) /* batches of wide rows are shorter */
#define FEWEST_ROWS_FOR_THREADS 4096

struct lch_file_scan {
    lch_context *ctx;
    const lch_file_request *request;
    const lch_slice *slice;
    lch_arena arena;
    lch_parquet_file *parquet;
    lch_avro_data *avro;
    lch_field file_schema;
    lch_skipper skipper;
    size_t width;
    lch_column_binding *columns; /* bound for those that are wanted or tested */
};

static bool is_wanted(const lch_file_scan *scan, size_t column) {
    return !scan->request->wanted || scan->request->wanted[column];
}

static void mark_tested(const lch_file_scan *scan, lch_residual residual, bool *tested) {
    memset(tested, 0, scan->width);
    for (; residual; residual &= residual - 1)
        lch_expr_mark_columns(scan->request->filter->conjuncts[__builtin_ctzll(residual)], tested);
}

static lch_residual slice_residual(const lch_file_scan *scan) {
    return scan->request->filter ? scan->slice->residual : 0;
}

static lochan_status bind_columns(lch_file_scan *scan, const lch_field *stored, lochan_error *err) {
    const lch_file_request *request = scan->request;
    lch_arena *arena = &scan->arena;
    bool *tested;
    LCH_TRY(lch_file_schema_resolve(arena, request->table, request->schema, stored,
                                    &scan->file_schema, err));
    LCH_NEW(arena, scan->columns, scan->width);
    LCH_NEW(arena, tested, scan->width);
    mark_tested(scan, slice_residual(scan), tested);
    for (size_t i = 0; i < scan->width; i++)
        if (is_wanted(scan, i) || tested[i])
            LCH_TRY(lch_bind_column(arena, scan->slice, &scan->file_schema,
                                    &request->schema->children[i], scan->parquet != NULL,
                                    &scan->columns[i], err));
    scan->skipper =
        (lch_skipper){scan->parquet, &scan->file_schema, request->filter, request->pruner};
    if (slice_residual(scan) && !request->pruner)
        return lch_column_pruner(arena, request->filter, &scan->skipper.pruner, err);
    return LOCHAN_OK;
}

static size_t first_group(const lch_file_scan *scan, size_t share, size_t shares) {
    size_t groups;
    lch_parquet_groups(scan->parquet, &groups);
    return (groups * share + shares - 1) / shares;
}

static lochan_status want_group(lch_file_scan *scan, lch_arena *arena, size_t group,
                                lochan_error *err) {
    lch_row_range *ranges;
    lch_row_span *rows;
    size_t count;
    bool *tested;
    lch_residual residual = 0;
    LCH_TRY(lch_matching_ranges(arena, &scan->skipper, group, slice_residual(scan), &ranges, &count,
                                err));
    LCH_NEW(arena, rows, count);
    LCH_NEW(arena, tested, scan->width);
    for (size_t i = 0; i < count; i++) {
        rows[i] = (lch_row_span){ranges[i].start, ranges[i].end};
        residual |= ranges[i].residual;
    }
    mark_tested(scan, residual, tested);
    for (size_t i = 0; count && i < scan->width; i++)
        if (scan->columns[i].binding.in_file && (tested[i] || is_wanted(scan, i)))
            LCH_TRY(
                lch_parquet_want(scan->parquet, group, &scan->columns[i].stored, rows, count, err));
    return LOCHAN_OK;
}

static lochan_status fetch_ahead(lch_file_scan *scan, lochan_error *err) {
    lch_shares shares = scan->slice->shares.of ? scan->slice->shares : (lch_shares){0, 1, 1};
    if (slice_residual(scan) || scan->slice->overlay_count)
        LCH_TRY(lch_parquet_load_indexes(scan->parquet, err));
    size_t end = first_group(scan, shares.end, shares.of);
    for (size_t group = first_group(scan, shares.first, shares.of); group < end; group++) {
        lch_arena arena = {0};
        lochan_status status = want_group(scan, &arena, group, err);
        lch_arena_free(&arena);
        LCH_TRY(status);
    }
    return lch_parquet_fetch_wanted(scan->parquet, err);
}

static lochan_status open_file(lch_file_scan *scan, lochan_error *err) {
    const lch_slice *slice = scan->slice;
    if (slice->kind == LCH_PARQUET_FILE)
        LCH_TRY(lch_parquet_open_sized(scan->ctx, slice->path, slice->bytes, &scan->parquet, err));
    else if (slice->kind == LCH_AVRO_FILE)
        LCH_TRY(lch_avro_data_open(scan->ctx, slice->path, &scan->avro, err));
    else
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s is %s, and Lochan reads only Parquet and Avro data files: rewrite the "
                        "table as Parquet with the engine that wrote it",
                        slice->path,
                        slice->kind == LCH_ORC_FILE ? "an ORC file" : "of an unknown format");
    const lch_field *stored =
        scan->parquet ? lch_parquet_schema(scan->parquet) : lch_avro_data_schema(scan->avro);
    LCH_TRY(lch_error_at(err, bind_columns(scan, stored, err), "%s", slice->path));
    return scan->parquet && lch_parquet_is_remote(scan->parquet) ? fetch_ahead(scan, err)
                                                                 : LOCHAN_OK;
}

lochan_status lch_file_scan_open(lch_context *ctx, const lch_file_request *request,
                                 const lch_slice *slice, lch_file_scan **out, lochan_error *err) {
    lch_file_scan *scan;
    LCH_NEED(scan = lch_alloc(sizeof *scan));
    *scan = (lch_file_scan){ctx, request, slice, .width = request->schema->child_count};
    lochan_status status = open_file(scan, err);
    if (status == LOCHAN_OK)
        *out = scan;
    else
        lch_file_scan_close(scan);
    return status;
}

void lch_file_scan_close(lch_file_scan *scan) {
    if (!scan)
        return;
    lch_parquet_close(scan->parquet);
    lch_avro_data_close(scan->avro);
    lch_arena_free(&scan->arena);
    lch_free(scan);
}

/* The stretch of the file that is becoming a batch. */
typedef struct {
    int64_t position; /* of its first row, in the file */
    size_t length;
    lch_residual residual;
    lch_vector *stored; /* of an Avro file: all its columns */
    bool all_kept;
    size_t kept; /* unless all are kept, `rows` lists them */
    lch_vector *batch;
} stretch;

typedef struct {
    lch_stream stream;
    lch_file_scan *scan;
    lch_arena arena, group_arena;
    const int64_t *deleted;
    size_t deleted_count;
    lch_stream *avro_rows;

    size_t next_group, end_group;
    const lch_row_group *group;
    lch_row_range *ranges;
    size_t range_count;
    lch_parquet_column **cursors;

    stretch now;
    lch_buffer rows, passing; /* of uint32 */
    bool *tested;
    size_t *to_read;
} file_stream;

static void leave_group(file_stream *part) {
    lch_scan_counters *counters = part->scan->request->counters;
    for (size_t i = 0; part->cursors && i < part->scan->width; i++) {
        if (counters && part->cursors[i])
            counters->pages_read += lch_parquet_column_pages_read(part->cursors[i]);
        lch_parquet_column_close(part->cursors[i]);
        part->cursors[i] = NULL;
    }
    if (part->group)
        lch_parquet_forget(part->scan->parquet, part->next_group - 1);
    part->group = NULL;
    lch_arena_free(&part->group_arena);
}

static lochan_status enter_group(file_stream *part, lochan_error *err) {
    const lch_file_scan *scan = part->scan;
    size_t count, index = part->next_group++;
    part->group = &lch_parquet_groups(scan->parquet, &count)[index];
    LCH_TRY(lch_matching_ranges(&part->group_arena, &scan->skipper, index, slice_residual(scan),
                                &part->ranges, &part->range_count, err));
    if (scan->request->counters) {
        scan->request->counters->groups++;
        scan->request->counters->groups_read += part->range_count > 0;
    }
    return LOCHAN_OK;
}

/* These two leave the stretch empty at the end. */

static lochan_status next_parquet_stretch(file_stream *part, lochan_error *err) {
    part->now = (stretch){0};
    while (!part->range_count) {
        leave_group(part);
        if (part->next_group == part->end_group)
            return LOCHAN_OK;
        LCH_TRY(enter_group(part, err));
    }
    lch_row_range *range = part->ranges;
    int64_t row_bytes = LCH_MAX(part->group->plain_bytes / part->group->rows, 1);
    int64_t most = LCH_MIN(LCH_MAX(BATCH_BYTES / row_bytes, 1), LCH_BATCH_ROWS);
    int64_t length = LCH_MIN(range->end - range->start, most);
    part->now = (stretch){part->group->first_row + range->start, (size_t)length, range->residual};
    if ((range->start += length) == range->end)
        part->ranges++, part->range_count--;
    return LOCHAN_OK;
}

static lochan_status next_avro_stretch(file_stream *part, lochan_error *err) {
    stretch *now = &part->now;
    *now = (stretch){now->position + (int64_t)now->length, .residual = slice_residual(part->scan)};
    if (part->avro_rows)
        LCH_TRY(part->avro_rows->next(part->avro_rows, &now->stored, err));
    now->length = now->stored ? now->stored->length : 0;
    return LOCHAN_OK;
}

static uint32_t *kept_rows(const file_stream *part) {
    return (uint32_t *)part->rows.data;
}

static lochan_status read_stored(file_stream *part, size_t index, lch_vector **out,
                                 lochan_error *err) {
    const lch_column_binding *column = &part->scan->columns[index];
    const stretch *now = &part->now;
    if (now->stored)
        return LCH_GOT(*out = lch_vector_retain(now->stored->children[column->file_index]));
    if (!part->cursors[index])
        LCH_TRY(lch_parquet_column_open(part->scan->parquet, part->next_group - 1, &column->stored,
                                        &part->cursors[index], err));
    return lch_parquet_column_read(part->cursors[index], now->position - part->group->first_row,
                                   now->length, out, err);
}

static lochan_status read_column(void *state, size_t turn, lochan_error *err) {
    file_stream *part = state;
    const stretch *now = &part->now;
    size_t index = part->to_read[turn];
    const lch_column_binding *column = &part->scan->columns[index];
    lch_vector *stored = NULL, *chosen = NULL, *result = NULL;
    lochan_status status;
    if (column->binding.in_file)
        LCH_CHECK(read_stored(part, index, &stored, err));
    if (stored && !now->all_kept)
        LCH_CHECK(lch_vector_choose(stored, kept_rows(part), now->kept, &chosen, err));
    status = lch_binding_apply(column, chosen ? chosen : stored, now->kept, &result, err);
    if (lch_error_at(err, status, "%s", part->scan->slice->path) == LOCHAN_OK) {
        lch_vector_release(now->batch->children[index]);
        now->batch->children[index] = result;
    }
done:
    lch_vector_release(chosen);
    lch_vector_release(stored);
    return status;
}

/* Reads the kept rows of the columns that the filter tests, or of the wanted ones that it does not.
 */
static lochan_status read_columns(file_stream *part, bool tested, lochan_error *err) {
    size_t count = 0;
    for (size_t i = 0; i < part->scan->width; i++)
        if (part->tested[i] == tested && (tested || is_wanted(part->scan, i)))
            part->to_read[count++] = i;
    if (part->now.length >= FEWEST_ROWS_FOR_THREADS)
        return lch_parallel_for(part->scan->ctx, count, read_column, part, err);
    for (size_t i = 0; i < count; i++)
        LCH_TRY(read_column(part, i, err));
    return LOCHAN_OK;
}

static void leave_out_deleted(file_stream *part) {
    stretch *now = &part->now;
    const int64_t *next = part->deleted, *end = next + part->deleted_count;
    while (next < end && *next < now->position)
        next++;
    if (next < end && *next < now->position + (int64_t)now->length) {
        uint32_t *rows = kept_rows(part);
        size_t kept = 0;
        for (size_t row = 0; row < now->length; row++) {
            rows[kept++] = (uint32_t)row;
            if (next < end && *next == now->position + (int64_t)row)
                kept--;
            while (next < end && *next == now->position + (int64_t)row)
                next++;
        }
        now->all_kept = false;
        now->kept = kept;
    }
    part->deleted = next;
    part->deleted_count = (size_t)(end - next);
}

/* Each conjunct sees only the rows that passed those before it, so `x <> 0 AND 1 / x > 2` works. */
static lochan_status apply_conjunct(file_stream *part, const lch_expr *conjunct,
                                    lochan_error *err) {
    stretch *now = &part->now;
    lch_vector *mask, *passed;
    uint32_t *passing = (uint32_t *)part->passing.data, *rows = kept_rows(part);
    LCH_TRY(lch_expr_evaluate(conjunct, now->batch, &mask, err));
    size_t count = lch_true_rows(mask, passing);
    lch_vector_release(mask);
    if (count == now->kept)
        return LOCHAN_OK;
    LCH_TRY(lch_vector_choose(now->batch, passing, count, &passed, err));
    lch_vector_release(now->batch);
    now->batch = passed;
    if (now->all_kept)
        memcpy(rows, passing, count * sizeof *rows);
    else
        for (size_t i = 0; i < count; i++)
            rows[i] = rows[passing[i]];
    now->all_kept = false;
    now->kept = count;
    return LOCHAN_OK;
}

/* The other columns need not be decoded before the first kept row, nor after the last. */
static void narrow_to_kept(file_stream *part) {
    stretch *now = &part->now;
    uint32_t *rows = kept_rows(part);
    if (now->all_kept || now->stored)
        return;
    uint32_t first = rows[0];
    for (size_t i = 0; first && i < now->kept; i++)
        rows[i] -= first;
    now->position += first;
    now->length = rows[now->kept - 1] + 1;
    now->all_kept = now->length == now->kept;
}

static lochan_status add_positions(file_stream *part, lochan_error *err) {
    stretch *now = &part->now;
    lch_vector **column = &now->batch->children[part->scan->width];
    const uint32_t *rows = kept_rows(part);
    void *values;
    lch_vector_release(*column);
    LCH_NEED(*column = lch_vector_fixed(LCH_TYPE(LCH_INT64), now->kept, &values));
    for (size_t i = 0; i < now->kept; i++)
        ((int64_t *)values)[i] = now->position + (int64_t)(now->all_kept ? i : rows[i]);
    return LOCHAN_OK;
}

static lochan_status read_stretch(file_stream *part, lochan_error *err) {
    const lch_file_request *request = part->scan->request;
    stretch *now = &part->now;
    size_t list_size = (now->length + 8) * sizeof(uint32_t);
    now->all_kept = true;
    now->kept = now->length;
    if (now->residual || part->deleted_count)
        LCH_NEED(lch_buffer_reserve(&part->rows, list_size) &&
                 lch_buffer_reserve(&part->passing, list_size));
    if (part->deleted_count)
        leave_out_deleted(part);
    if (!now->kept)
        return LOCHAN_OK;
    LCH_NEED(now->batch = lch_batch_unread(part->scan->width + request->with_positions, now->kept));
    mark_tested(part->scan, now->residual, part->tested);
    LCH_TRY(read_columns(part, true, err));
    for (lch_residual rest = now->residual; rest && now->kept; rest &= rest - 1)
        LCH_TRY(apply_conjunct(part, request->filter->conjuncts[__builtin_ctzll(rest)], err));
    if (!now->kept)
        return LOCHAN_OK;
    for (size_t i = 0; i < part->scan->width; i++) {
        if (part->tested[i] && !is_wanted(part->scan, i)) {
            lch_vector_release(now->batch->children[i]);
            LCH_NEED(now->batch->children[i] = lch_vector_new(LCH_TYPE(LCH_NULL), now->kept, 0));
        }
    }
    narrow_to_kept(part);
    LCH_TRY(read_columns(part, false, err));
    return request->with_positions ? add_positions(part, err) : LOCHAN_OK;
}

static lochan_status next_batch(lch_stream *stream, lch_vector **out, lochan_error *err) {
    file_stream *part = (file_stream *)stream;
    const lch_file_scan *scan = part->scan;
    stretch *now = &part->now;
    for (*out = NULL;;) {
        LCH_TRY(lch_context_check(scan->ctx, err));
        LCH_TRY(scan->parquet ? next_parquet_stretch(part, err) : next_avro_stretch(part, err));
        int64_t length = (int64_t)now->length;
        if (!length)
            return LOCHAN_OK;
        lochan_status status = read_stretch(part, err);
        lch_vector_release(now->stored);
        scan->ctx->rows += length;
        if (scan->request->counters) {
            scan->request->counters->rows_read += length;
            scan->request->counters->rows_kept += (int64_t)now->kept;
        }
        if (status != LOCHAN_OK || now->kept)
            return lch_vector_yield(status, now->batch, out);
        lch_vector_release(now->batch);
    }
}

static void close_stream(lch_stream *stream) {
    file_stream *part = (file_stream *)stream;
    leave_group(part);
    lch_stream_close(part->avro_rows);
    lch_buffer_free(&part->rows);
    lch_buffer_free(&part->passing);
    lch_arena_free(&part->arena);
    lch_free(part);
}

static lochan_status start_stream(file_stream *part, size_t share, size_t shares,
                                  lochan_error *err) {
    lch_file_scan *scan = part->scan;
    LCH_NEW(&part->arena, part->cursors, scan->width);
    LCH_NEW(&part->arena, part->tested, scan->width);
    LCH_NEW(&part->arena, part->to_read, scan->width);
    if (scan->avro)
        return share ? LOCHAN_OK
                     : lch_avro_data_rows(scan->avro, lch_avro_data_schema(scan->avro),
                                          &part->avro_rows, err);
    part->next_group = first_group(scan, share, shares);
    part->end_group = first_group(scan, share + 1, shares);
    return LOCHAN_OK;
}

lochan_status lch_file_scan_read(lch_file_scan *scan, size_t share, size_t shares,
                                 const int64_t *deleted, size_t deleted_count, lch_stream **out,
                                 lochan_error *err) {
    file_stream *part;
    LCH_NEED(part = lch_alloc(sizeof *part));
    *part = (file_stream){
        {next_batch, close_stream}, scan, .deleted = deleted, .deleted_count = deleted_count};
    lochan_status status = start_stream(part, share, shares, err);
    if (status == LOCHAN_OK)
        *out = &part->stream;
    else
        close_stream(&part->stream);
    return status;
}

lochan_status lch_file_read_all(lch_context *ctx, const lch_file_request *request,
                                const lch_slice *slice, lch_vector **out, lochan_error *err) {
    lch_file_scan *scan = NULL;
    lch_stream *stream = NULL;
    lch_builder rows = {0};
    lochan_status status;
    LCH_CHECK(lch_builder_init(&rows, request->schema, err));
    LCH_CHECK(lch_file_scan_open(ctx, request, slice, &scan, err));
    LCH_CHECK(lch_file_scan_read(scan, 0, 1, NULL, 0, &stream, err));
    for (lch_vector *batch;; lch_vector_release(batch)) {
        LCH_CHECK(stream->next(stream, &batch, err));
        if (!batch)
            break;
        lch_builder_rows(&rows, batch, 0, batch->length);
    }
    status = lch_builder_finish(&rows, out, err);
done:
    lch_stream_close(stream);
    lch_file_scan_close(scan);
    lch_builder_free(&rows);
    return status;
}
