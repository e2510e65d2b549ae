#include "engine/advice/layout.h"

#include "column/keys.h"
#include "engine/advice/cost.h"
#include "engine/scheme.h"

#include <math.h>
#include <stdlib.h>

/* As the writer cuts them. */
#define PAGE_ROWS 32768.0
#define GROUP_ROWS 262144.0

/* Fewer sampled rows give no useful bounds, so in a huge table one stretch is several pages. */
#define SHORTEST_STRETCH 16

/* Sorting slows every later write, so it must bring this much. */
#define SORTING_HANDICAP 1.05

/* Consecutive rows of one partition: a file, or a page of one. */
typedef struct {
    uint32_t start, count;
    uint32_t partition;
    uint32_t first_page, page_count; /* of a file */
} stretch;

typedef struct {
    const lch_trial *trial;
    lch_arena arena;
    const lch_spec *spec;
    double row_weight; /* the table's rows for each sampled one */

    uint32_t *partition_of; /* per row */
    size_t partition_count;
    uint32_t *starts;             /* per partition, in `arranged` */
    lch_bounds *partition_bounds; /* per partition and field */
    stretch *files, *pages;
    size_t file_count, page_count;
    const lch_pruner **pruners; /* per query; the fields come first, and then the columns */

    /* These change with the order. */
    uint32_t *arranged;
    lch_bounds *file_bounds, *page_bounds; /* per stretch and column */
} simulation;

static const lch_vector *sampled_values(const lch_sample *sample, int32_t id) {
    const lch_sampled_column *column = sample->columns;
    while (column->field->id != id)
        column++;
    return column->values;
}

static void free_keys(void *keys) {
    lch_key_table_free(keys);
}

static lochan_status number_partitions(simulation *self, lch_vector **out, lochan_error *err) {
    const lch_sample *sample = self->trial->sample;
    const lch_spec *spec = self->spec;
    lch_vector *values = lch_vector_new(LCH_TYPE(LCH_STRUCT), sample->count, spec->count);
    LCH_NEED(*out = lch_vector_defer(&self->arena, values));
    LCH_NEW(&self->arena, self->partition_of, sample->count);
    self->partition_count = 1;
    if (!spec->count)
        return LOCHAN_OK;
    for (size_t i = 0; i < spec->count; i++)
        LCH_TRY(lch_transform_apply(spec->fields[i].transform,
                                    sampled_values(sample, spec->fields[i].source_id),
                                    &values->children[i], err));
    lch_key_table *keys = lch_key_table_new(true);
    LCH_NEED(keys && lch_arena_defer(&self->arena, free_keys, keys));
    LCH_TRY(lch_key_table_add(keys, values, self->partition_of, err));
    self->partition_count = lch_key_table_count(keys);
    return LOCHAN_OK;
}

static lochan_status describe_partitions(simulation *self, const lch_vector *values,
                                         lochan_error *err) {
    size_t width = self->spec->count;
    LCH_NEW(&self->arena, self->starts, self->partition_count + 1);
    LCH_NEW(&self->arena, self->partition_bounds, self->partition_count * width);
    for (size_t row = 0; row < values->length; row++) {
        size_t partition = self->partition_of[row];
        for (size_t i = 0; !self->starts[partition + 1] && i < width; i++) {
            lch_value value = lch_vector_value(values->children[i], row);
            self->partition_bounds[partition * width + i] =
                lch_bounds_of_value(values->children[i]->type, &value);
        }
        self->starts[partition + 1]++;
    }
    for (size_t i = 0; i < self->partition_count; i++)
        self->starts[i + 1] += self->starts[i];
    return LOCHAN_OK;
}

static double bytes_of(const simulation *self, double sampled_rows) {
    return sampled_rows * self->trial->bytes / (double)self->trial->sample->count;
}

static uint32_t stretch_length(double sampled_rows) {
    return (uint32_t)fmin(fmax(round(sampled_rows), SHORTEST_STRETCH), INT32_MAX);
}

static lochan_status cut_stretches(simulation *self, lochan_error *err) {
    uint32_t file_rows = stretch_length(self->trial->target_file_bytes / bytes_of(self, 1));
    uint32_t page_rows = stretch_length(PAGE_ROWS / self->row_weight);
    for (uint32_t partition = 0; partition < self->partition_count; partition++) {
        uint32_t end = self->starts[partition + 1];
        for (uint32_t start = self->starts[partition]; start < end; start += file_rows) {
            stretch file = {start, LCH_MIN(file_rows, end - start), partition,
                            (uint32_t)self->page_count};
            for (uint32_t at = 0; at < file.count; at += page_rows, file.page_count++)
                LCH_PUSH(&self->arena, self->pages, self->page_count,
                         (stretch){start + at, LCH_MIN(page_rows, file.count - at), partition});
            LCH_PUSH(&self->arena, self->files, self->file_count, file);
        }
    }
    size_t width = self->trial->bounded_count;
    LCH_NEW(&self->arena, self->arranged, self->trial->sample->count);
    LCH_NEW(&self->arena, self->file_bounds, self->file_count * width);
    LCH_NEW(&self->arena, self->page_bounds, self->page_count * width);
    return LOCHAN_OK;
}

static int compare_counts(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

/* The partitions that the sample missed are the smallest, and share the rows of the rarest seen. */
static lochan_status size_files(simulation *self, lch_layout *layout, lochan_error *err) {
    uint32_t *sizes;
    double missed = layout->partitions - layout->partitions_seen, singles = 0;
    LCH_NEW(&self->arena, sizes, self->file_count);
    layout->tiny_files = missed;
    for (size_t i = 0; i < self->file_count; i++) {
        sizes[i] = self->files[i].count;
        singles += sizes[i] == 1;
        layout->tiny_files += bytes_of(self, sizes[i]) < LCH_TINY_FILE_BYTES;
    }
    qsort(sizes, self->file_count, sizeof *sizes, compare_counts);
    layout->files = (double)self->file_count + missed;
    double middle = floor(layout->files / 2) - missed;
    layout->median_file_bytes =
        bytes_of(self, middle < 0 ? singles / (missed + singles) : sizes[(size_t)middle]);
    return LOCHAN_OK;
}

static lochan_status make_pruners(simulation *self, lochan_error *err) {
    const lch_trial *trial = self->trial;
    size_t fields = self->spec->count, count = fields + trial->bounded_count;
    lch_term *terms;
    LCH_NEW(&self->arena, terms, count);
    for (size_t i = 0; i < fields; i++)
        terms[i] = (lch_term){self->spec->fields[i].source_id, self->spec->fields[i].transform};
    for (size_t i = fields; i < count; i++)
        terms[i].field_id = trial->sample->columns[i - fields].field->id;
    LCH_NEW(&self->arena, self->pruners, trial->query_count);
    for (size_t i = 0; i < trial->query_count; i++)
        LCH_TRY(lch_pruner_new(&self->arena, trial->queries[i].filter, terms, count,
                               &self->pruners[i], err));
    return LOCHAN_OK;
}

static void bound_stretch(const simulation *self, const stretch *rows, lch_bounds *out) {
    const lch_sample *sample = self->trial->sample;
    for (size_t i = 0; i < self->trial->bounded_count; i++)
        out[i] = lch_sample_bounds(sample, &sample->columns[i], self->arranged + rows->start,
                                   rows->count);
}

/* A write keeps the order of its input within each partition. */
static void arrange(simulation *self, size_t order) {
    const lch_sample *sample = self->trial->sample;
    size_t width = self->trial->bounded_count;
    order = order == LCH_OWN_ORDER ? self->trial->own_order : order;
    for (uint32_t i = 0; i < sample->count; i++) {
        uint32_t row = order == LCH_OWN_ORDER ? i : sample->columns[order].order[i];
        self->arranged[self->starts[self->partition_of[row]]++] = row;
    }
    memmove(self->starts + 1, self->starts, self->partition_count * sizeof *self->starts);
    self->starts[0] = 0;
    for (size_t i = 0; i < self->page_count; i++)
        bound_stretch(self, &self->pages[i], &self->page_bounds[i * width]);
    for (size_t i = 0; i < self->file_count; i++) {
        const stretch *file = &self->files[i];
        if (file->page_count > 1)
            bound_stretch(self, file, &self->file_bounds[i * width]);
        else
            memcpy(&self->file_bounds[i * width], &self->page_bounds[file->first_page * width],
                   width * sizeof(lch_bounds));
    }
}

/* `columns` is NULL to judge by the partition alone. */
static bool may_match(const simulation *self, size_t query, uint32_t partition,
                      const lch_bounds *columns, lch_residual *residual) {
    lch_bounds bounds[2 * LCH_MAX_PARTITION_FIELDS];
    size_t fields = self->spec->count, size = self->trial->bounded_count * sizeof *bounds;
    if (!*residual)
        return true;
    memcpy(bounds, &self->partition_bounds[partition * fields], fields * sizeof *bounds);
    if (columns)
        memcpy(bounds + fields, columns, size);
    else
        memset(bounds + fields, 0, size);
    return lch_pruner_judge(self->pruners[query], bounds, residual) != LCH_NONE;
}

static void read_file(const simulation *self, size_t query, const stretch *file,
                      lch_residual residual, lch_query_work *work) {
    double rows = file->count * self->row_weight, last_group = -1;
    work->files++;
    work->file_rows += rows;
    work->groups_listed += ceil(rows / GROUP_ROWS);
    for (size_t i = file->first_page; i < file->first_page + file->page_count; i++) {
        const stretch *page = &self->pages[i];
        lch_residual rest = residual;
        bool is_judged = file->page_count == 1 && !self->trial->table->format->lists_no_bounds;
        if (!is_judged && !may_match(self, query, file->partition,
                                     &self->page_bounds[i * self->trial->bounded_count], &rest))
            continue;
        double page_rows = page->count * self->row_weight;
        double group = floor((page->start - file->start) * self->row_weight / GROUP_ROWS);
        work->page_rows += page_rows;
        work->pages += fmax(round(page_rows / PAGE_ROWS), 1);
        if (group != last_group) {
            work->groups += ceil(page_rows / GROUP_ROWS);
            work->group_rows += fmax(fmin(GROUP_ROWS, rows - group * GROUP_ROWS), page_rows);
        }
        last_group = group;
    }
}

static lch_query_work run_query(const simulation *self, size_t query) {
    const lch_trial *trial = self->trial;
    lch_query_work work = {0};
    for (size_t i = 0; i < self->file_count; i++) {
        lch_residual residual = lch_filter_whole(trial->queries[query].filter);
        const lch_bounds *columns = trial->table->format->lists_no_bounds
                                        ? NULL
                                        : &self->file_bounds[i * trial->bounded_count];
        if (may_match(self, query, self->files[i].partition, columns, &residual))
            read_file(self, query, &self->files[i], residual, &work);
    }
    return work;
}

static bool tests_sort_column(const lch_trial *trial, const lch_filter *filter, size_t order) {
    order = order == LCH_OWN_ORDER ? trial->own_order : order;
    for (size_t i = 0; order != LCH_OWN_ORDER && i < filter->column_count; i++)
        if (filter->columns[i] == trial->sample->columns[order].field)
            return true;
    return false;
}

static void try_order(simulation *self, size_t order, lch_layout *best) {
    const lch_trial *trial = self->trial;
    double cost = 0, rows = 0;
    double weight = (order == LCH_OWN_ORDER ? 1 : SORTING_HANDICAP) / (double)trial->query_count;
    arrange(self, order);
    for (size_t i = 0; i < trial->query_count && cost < best->cost; i++) {
        lch_query_work work = run_query(self, i);
        work.files *= best->files / (double)self->file_count;
        work.matches_adjoin = tests_sort_column(trial, trial->queries[i].filter, order);
        work.files_listed = best->files;
        cost += weight * lch_query_cost(trial, &trial->queries[i], &work);
        rows += work.file_rows;
    }
    if (cost < best->cost) {
        best->cost = cost;
        best->order = order;
        best->share_read = fmin(rows / trial->sample->table_rows / (double)trial->query_count, 1);
    }
}

static bool is_partition_column(const lch_spec *spec, const lch_field *column) {
    return lch_spec_has_term(spec, &(lch_partition_field){.source_id = column->id});
}

static lochan_status simulate(simulation *self, lch_layout *layout, unsigned orders,
                              double most_partitions, lochan_error *err) {
    const lch_trial *trial = self->trial;
    lch_vector *values;
    LCH_TRY(number_partitions(self, &values, err));
    LCH_TRY(lch_sample_classes(trial->sample, self->partition_of, self->partition_count,
                               &layout->partitions, err));
    layout->partitions_seen = (double)self->partition_count;
    if (layout->partitions > most_partitions)
        return LOCHAN_OK;
    LCH_TRY(describe_partitions(self, values, err));
    LCH_TRY(cut_stretches(self, err));
    LCH_TRY(size_files(self, layout, err));
    LCH_TRY(make_pruners(self, err));
    try_order(self, layout->order, layout);
    for (size_t i = 0; i < trial->bounded_count; i++)
        if ((orders >> i & 1) && i != trial->own_order &&
            !is_partition_column(self->spec, trial->sample->columns[i].field))
            try_order(self, i, layout);
    return LOCHAN_OK;
}

lochan_status lch_layout_try(const lch_trial *trial, lch_layout *layout, unsigned orders,
                             double most_partitions, lochan_error *err) {
    const lch_sample *sample = trial->sample;
    *layout = (lch_layout){layout->spec, layout->order, .cost = sample->count ? INFINITY : 0};
    if (!sample->count)
        return LOCHAN_OK;
    simulation self = {trial, .spec = &layout->spec,
                       .row_weight = sample->table_rows / (double)sample->count};
    lochan_status status = simulate(&self, layout, orders, most_partitions, err);
    lch_arena_free(&self.arena);
    return status;
}
