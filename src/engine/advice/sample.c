#include "engine/advice/sample.h"

#include "base/hash.h"
#include "base/tasks.h"
#include "column/select.h"
#include "engine/scan.h"
#include "engine/sort_rows.h"

#include <math.h>

/* A part is a small file or about a row group, so this is up to a billion rows. */
#define MOST_PARTS 4096

/* The true end of a stretch lies within this many gaps of its sample's, 49 times in 50. */
#define GAPS_TO_END 4

/* Chooses one item at random from each run of `step`, which need not be whole. */
typedef struct {
    double step;
    uint64_t seed;
    int64_t runs;
    double next;
} chooser;

static void choose_next(chooser *self) {
    double within = (double)(lch_hash_word(++self->seed) >> 11) * 0x1p-53;
    double previous = self->next;
    self->next = floor(((double)self->runs++ + within) * self->step);
    self->next = LCH_MAX(self->next, previous + 1);
}

static chooser new_chooser(double step, uint64_t seed) {
    chooser self = {step, lch_hash_word(seed + 1), .next = -1};
    choose_next(&self);
    return self;
}

typedef struct {
    lch_source source;
    lch_source *scan;
    const bool *wanted;
    chooser parts;
    int64_t parts_seen, parts_read;
    double row_step;
    _Atomic int64_t rows_read;
} sampler;

typedef struct {
    lch_stream stream;
    sampler *owner;
    lch_stream *rows;
    int64_t number, position;
    chooser choice;
} sampled_part;

/* The wanted columns of the chosen rows, and then the part's number. */
static lochan_status take_rows(const sampled_part *part, const lch_vector *batch,
                               const uint32_t *rows, size_t count, lch_vector **out,
                               lochan_error *err) {
    lch_vector *taken;
    LCH_NEED(taken = lch_vector_new(batch->type, count, part->owner->source.schema->child_count));
    lch_vector **column = taken->children;
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < batch->child_count; i++) {
        lch_vector *encoded;
        if (!part->owner->wanted[i])
            continue;
        status = lch_vector_take(batch->children[i], rows, count, &encoded, err);
        if (status == LOCHAN_OK) { /* so as not to hold on to every dictionary */
            status = lch_vector_flatten(encoded, column++, err);
            lch_vector_release(encoded);
        }
    }
    if (status == LOCHAN_OK)
        status = LCH_GOT(*column = lch_vector_constant(LCH_TYPE(LCH_INT64),
                                                       &LCH_INTEGER(part->number), count));
    return lch_vector_yield(status, taken, out);
}

static lochan_status sample_batch(sampled_part *part, const lch_vector *batch, lch_vector **out,
                                  lochan_error *err) {
    lch_buffer rows = {0};
    int64_t start = part->position;
    part->position += (int64_t)batch->length;
    part->owner->rows_read += (int64_t)batch->length;
    for (; part->choice.next < (double)part->position; choose_next(&part->choice))
        lch_buffer_add(&rows, &(uint32_t){(uint32_t)((int64_t)part->choice.next - start)},
                       sizeof(uint32_t));
    lochan_status status = lch_buffer_status(&rows, err);
    if (status == LOCHAN_OK && rows.size)
        status = take_rows(part, batch, (const uint32_t *)rows.data, rows.size / sizeof(uint32_t),
                           out, err);
    lch_buffer_free(&rows);
    return status;
}

static lochan_status next_sampled(lch_stream *stream, lch_vector **out, lochan_error *err) {
    sampled_part *part = (sampled_part *)stream;
    for (*out = NULL; !*out;) {
        lch_vector *batch;
        LCH_TRY(part->rows->next(part->rows, &batch, err));
        if (!batch)
            break;
        lochan_status status = sample_batch(part, batch, out, err);
        lch_vector_release(batch);
        LCH_TRY(status);
    }
    return LOCHAN_OK;
}

static void close_sampled(lch_stream *stream) {
    lch_stream_close(((sampled_part *)stream)->rows);
    lch_free(stream);
}

/* A part that is closed unread opens no file. */
static lochan_status next_chosen_part(lch_source *source, lch_stream **out, lochan_error *err) {
    sampler *self = (sampler *)source;
    lch_stream *rows;
    for (*out = NULL;; lch_stream_close(rows)) {
        LCH_TRY(self->scan->next_part(self->scan, &rows, err));
        if (!rows)
            return LOCHAN_OK;
        if ((double)self->parts_seen++ == self->parts.next)
            break;
    }
    choose_next(&self->parts);
    sampled_part *part = lch_alloc(sizeof *part);
    if (!part) {
        lch_stream_close(rows);
        return lch_no_memory(err);
    }
    int64_t number = self->parts_read++;
    *part = (sampled_part){{next_sampled, close_sampled},
                           self,
                           rows,
                           number,
                           .choice = new_chooser(self->row_step, (uint64_t)number)};
    *out = &part->stream;
    return LOCHAN_OK;
}

static lochan_status count_parts(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                                 const bool *wanted, double *out, lochan_error *err) {
    lch_source *scan;
    LCH_TRY(lch_scan_open(ctx, arena, plan, &(lch_scan_request){wanted}, &scan, err));
    for (*out = 0;; ++*out) {
        lch_stream *part;
        LCH_TRY(scan->next_part(scan, &part, err));
        if (!part)
            return LOCHAN_OK;
        lch_stream_close(part);
    }
}

static lochan_status add_length(void *rows, const lch_vector *batch, lochan_error *err) {
    (void)err;
    *(double *)rows += (double)batch->length;
    return LOCHAN_OK;
}

/* Files whose rows the metadata does not count are taken to be like the largest of them. */
static lochan_status expect_rows(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                                 double *out, lochan_error *err) {
    lch_slice *largest = NULL;
    double uncounted_bytes = 0, rows = 0;
    *out = 0;
    for (size_t i = 0; i < plan->count; i++) {
        lch_slice *slice = plan->slices[i];
        *out += (double)LCH_MAX(slice->rows, 0);
        uncounted_bytes += slice->rows < 0 ? (double)slice->bytes : 0;
        if (slice->rows < 0 && (!largest || slice->bytes > largest->bytes))
            largest = slice;
    }
    if (!largest)
        return LOCHAN_OK;
    bool *none;
    lch_source *scan;
    LCH_NEW(arena, none, plan->schema->child_count);
    LCH_TRY(lch_scan_open(ctx, arena, plan, &(lch_scan_request){none, &largest, 1}, &scan, err));
    LCH_TRY(lch_source_each(ctx, scan, add_length, &rows, err));
    *out += rows * uncounted_bytes / (double)LCH_MAX(largest->bytes, 1);
    return LOCHAN_OK;
}

static lochan_status rank_column(void *state, size_t index, lochan_error *err) {
    const lch_sample *sample = state;
    lch_sampled_column *column = &sample->columns[index];
    lch_vector *keys = lch_batch_of((lch_vector *const *)&column->values, 1, sample->count);
    LCH_NEED(keys);
    lochan_status status =
        lch_sort_rows(keys, &(lch_sort_key){.nulls_first = true}, 1, SIZE_MAX, column->order, err);
    lch_vector_release(keys);
    lch_value previous = {0};
    for (size_t i = 0; status == LOCHAN_OK && i < sample->count; i++) {
        uint32_t row = column->order[i];
        lch_value value = lch_vector_value(column->values, row);
        if (lch_value_compare(column->values->type, &previous, &value))
            column->holder[++column->highest] = row;
        column->ranks[row] = column->highest;
        previous = value;
    }
    return status;
}

/* Fills in the columns, of which only the fields are set. */
static lochan_status rank_columns(lch_context *ctx, lch_arena *arena, const lch_field *schema,
                                  lch_sample *sample, lochan_error *err) {
    for (size_t i = 0; i < sample->column_count; i++) {
        lch_sampled_column *column = &sample->columns[i];
        lch_field_path path;
        lch_vector *values;
        lch_field_locate(schema, column->field->id, &path);
        LCH_TRY(lch_vector_descend(sample->batch, path.steps, path.depth, &values, err));
        LCH_NEED(column->values = lch_vector_defer(arena, values));
        LCH_NEW(arena, column->order, sample->count);
        LCH_NEW(arena, column->ranks, sample->count);
        LCH_NEW(arena, column->holder, sample->count + 1);
    }
    return lch_parallel_for(ctx, sample->count ? sample->column_count : 0, rank_column, sample,
                            err);
}

static lochan_status sampled_schema(lch_arena *arena, const lch_field *schema, const bool *wanted,
                                    const lch_field **out, lochan_error *err) {
    lch_field *narrow;
    LCH_NEW(arena, narrow, 1);
    *narrow = (lch_field){"", LCH_TYPE(LCH_STRUCT)};
    for (size_t i = 0; i < schema->child_count; i++)
        if (wanted[i])
            LCH_PUSH(arena, narrow->children, narrow->child_count, schema->children[i]);
    LCH_PUSH(arena, narrow->children, narrow->child_count,
             (lch_field){"part", LCH_TYPE(LCH_INT64)});
    *out = narrow;
    return LOCHAN_OK;
}

static lochan_status read_rows(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                               const bool *wanted, size_t rows, lch_sample *out,
                               lochan_error *err) {
    double parts, expected;
    LCH_TRY(count_parts(ctx, arena, plan, wanted, &parts, err));
    LCH_TRY(expect_rows(ctx, arena, plan, &expected, err));
    double part_step = LCH_MAX(parts / MOST_PARTS, 1);
    sampler self = {{.next_part = next_chosen_part},
                    .wanted = wanted,
                    .parts = new_chooser(part_step, UINT32_MAX),
                    .row_step = LCH_MAX(floor(expected / part_step / (double)rows), 1)};
    lch_vector *narrow, *batch;
    LCH_TRY(sampled_schema(arena, plan->schema, wanted, &self.source.schema, err));
    LCH_TRY(lch_scan_open(ctx, arena, plan, &(lch_scan_request){wanted}, &self.scan, err));
    LCH_TRY(lch_source_collect(ctx, &self.source, &narrow, err));
    LCH_NEED(lch_vector_defer(arena, narrow));
    LCH_NEED(batch = lch_vector_defer(arena,
                                      lch_batch_unread(plan->schema->child_count, narrow->length)));
    lch_vector **column = narrow->children;
    for (size_t i = 0; i < batch->child_count; i++) {
        if (wanted[i]) {
            lch_vector_release(batch->children[i]);
            batch->children[i] = lch_vector_retain(*column++);
        }
    }
    *out = (lch_sample){batch, batch->length, (double)self.rows_read * part_step,
                        part_step > 1 ? (*column)->values : NULL, 1 / part_step};
    return LOCHAN_OK;
}

lochan_status lch_sample_take(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                              const lch_field *const *fields, size_t field_count, size_t rows,
                              lch_sample *out, lochan_error *err) {
    bool *wanted;
    LCH_NEW(arena, wanted, plan->schema->child_count);
    for (size_t i = 0; i < field_count; i++) {
        lch_field_path path;
        lch_field_locate(plan->schema, fields[i]->id, &path);
        wanted[path.steps[0]] = true;
    }
    LCH_TRY(read_rows(ctx, arena, plan, wanted, rows, out, err));
    LCH_NEW(arena, out->columns, field_count);
    for (; out->column_count < field_count; out->column_count++)
        out->columns[out->column_count].field = fields[out->column_count];
    return rank_columns(ctx, arena, plan->schema, out, err);
}

lochan_status lch_sample_thin(lch_context *ctx, lch_arena *arena, const lch_field *schema,
                              const lch_sample *sample, size_t step, lch_sample *out,
                              lochan_error *err) {
    *out = *sample;
    if (step <= 1)
        return LOCHAN_OK;
    uint32_t *rows;
    int64_t *parts;
    lch_vector *batch;
    LCH_NEW(arena, rows, sample->count / step + 1);
    LCH_NEW(arena, parts, sample->count / step + 1);
    chooser choice = new_chooser((double)step, 0);
    for (out->count = 0; choice.next < (double)sample->count; choose_next(&choice)) {
        parts[out->count] = sample->parts ? sample->parts[(size_t)choice.next] : 0;
        rows[out->count++] = (uint32_t)choice.next;
    }
    out->parts = sample->parts ? parts : NULL;
    LCH_TRY(lch_vector_take(sample->batch, rows, out->count, &batch, err));
    LCH_NEED(out->batch = lch_vector_defer(arena, batch));
    LCH_NEW(arena, out->columns, sample->column_count);
    for (size_t i = 0; i < sample->column_count; i++)
        out->columns[i].field = sample->columns[i].field;
    return rank_columns(ctx, arena, schema, out, err);
}

/* Classes that were met once or twice tell how many were missed: Chao and Lin's estimate for
 * draws without replacement. It is exact for a sample of all, and gives the table's rows if no
 * two draws agree. */
static double missed_classes(double once, double twice, double share_drawn) {
    if (!once || share_drawn >= 1)
        return 0;
    return once * (once - 1) / (2 * (twice + 1) + once * share_drawn / (1 - share_drawn));
}

/* Rows may be missed within the parts that were read, and whole classes with the other parts. */
lochan_status lch_sample_classes(const lch_sample *sample, const uint32_t *classes, size_t count,
                                 double *out, lochan_error *err) {
    struct {
        int64_t rows, parts, last_part;
    } *met = lch_alloc_zeroed(count, sizeof *met);
    LCH_NEED(met);
    for (size_t row = 0; row < sample->count; row++) {
        int64_t part = sample->parts ? sample->parts[row] : 0;
        size_t class = classes[row];
        met[class].parts += !met[class].rows++ || met[class].last_part != part;
        met[class].last_part = part;
    }
    double by_rows[4] = {0}, by_parts[4] = {0};
    for (size_t i = 0; i < count; i++) {
        by_rows[LCH_MIN(met[i].rows, 3)]++;
        by_parts[LCH_MIN(met[i].parts, 3)]++;
    }
    lch_free(met);
    double share_of_rows = (double)sample->count / LCH_MAX(sample->table_rows, 1);
    *out = (double)count - by_rows[0] +
           fmax(missed_classes(by_rows[1], by_rows[2], share_of_rows),
                missed_classes(by_parts[1], by_parts[2], sample->share_of_parts));
    return LOCHAN_OK;
}

static lch_value value_of_rank(const lch_sampled_column *column, uint32_t rank) {
    lch_value value = lch_vector_value(column->values, column->holder[rank]);
    return lch_is_real(column->values->type) && isnan(value.real) ? (lch_value){0} : value;
}

/* A sample's extremes lie inside the true ones. So an end that comes close to the column's own is
 * left open: otherwise a lookup of user 7 would seem to skip every file. */
lch_bounds lch_sample_bounds(const lch_sample *sample, const lch_sampled_column *column,
                             const uint32_t *rows, size_t count) {
    uint32_t below = UINT32_MAX, high = 0; /* NULL's rank wraps around, and is never the least */
    size_t nulls = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t rank = column->ranks[rows[i]];
        below = LCH_MIN(below, rank - 1);
        high = LCH_MAX(high, rank);
        nulls += !rank;
    }
    bool is_whole = (double)sample->count >= sample->table_rows;
    if (nulls == count || (count - nulls == 1 && !is_whole))
        return (lch_bounds){.no_values = nulls == count && (is_whole || count > GAPS_TO_END)};
    lch_bounds bounds = {value_of_rank(column, below + 1), value_of_rank(column, high),
                         .no_nulls = !nulls};
    bounds.no_nans = bounds.max.present;
    if (is_whole || high == below + 1)
        return bounds;
    double margin = GAPS_TO_END * (double)(high - below - 1) / (double)(count - nulls - 1);
    if (below <= margin)
        bounds.min = (lch_value){0};
    if (column->highest - high <= margin)
        bounds.max = (lch_value){0};
    return bounds;
}
