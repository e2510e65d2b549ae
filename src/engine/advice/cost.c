#include "engine/advice/cost.h"

#include "column/select.h"
#include "expr/expr.h"
#include "storage/storage.h"

#include <math.h>

/* Processor time in nanoseconds, rounded. `bench/advice.py --costs` measures the first five. */
#define PER_COLUMN_LISTED 1e3 /* a file's entry in the metadata, with its statistics */
#define PER_COLUMN_OPENED 7e3 /* a file's schema, footer entry, page index and cursor */
#define PER_VALUE 2.0
#define PER_BYTE 1.2
#define PER_VALUE_TESTED 8.0 /* up to three times that where all values differ */
#define PER_FOOTER_ENTRY 5e2
#define PER_QUERY 5e5

/* What object stores typically take: a round trip for the footer and one for the data, and 100 MB
 * a second. */
#define PER_REMOTE_FILE 4e7
#define PER_REMOTE_BYTE 10.0

/* Reading any page of a row group means reading its dictionaries. */
#define DICTIONARY_SHARE 0.1

static double columns_tested(const lch_query_shape *query) {
    return (double)LCH_MAX(query->filter->column_count, 1);
}

/* The columns that a filter does not test are needed only in a share of the places. */
static double share_needed(const lch_trial *trial, const lch_query_shape *query, double share) {
    double tested = fmin(columns_tested(query) / trial->leaves, 1);
    return tested + (1 - tested) * share;
}

static double share_with_match(const lch_query_shape *query, double places) {
    return places ? 1 - exp(-query->matches / places) : 0;
}

/* A page is decompressed whole, but decoded only from its first match to its last. */
static double share_between_matches(const lch_query_shape *query, const lch_query_work *work) {
    if (!work->pages)
        return 0;
    if (work->matches_adjoin)
        return fmin(query->matches / work->page_rows, 1);
    double each = query->matches / work->pages;
    return each / (each + 2) * share_with_match(query, work->pages);
}

double lch_query_cost(const lch_trial *trial, const lch_query_shape *query,
                      const lch_query_work *work) {
    bool remote = lch_path_is_remote(trial->table->location);
    double per_file = PER_COLUMN_OPENED * trial->leaves + (remote ? PER_REMOTE_FILE : 0);
    double metadata =
        per_file * work->files + trial->leaves * (PER_COLUMN_LISTED * work->files_listed +
                                                  PER_FOOTER_ENTRY * work->groups_listed);
    double dictionaries = work->group_rows * DICTIONARY_SHARE *
                          share_needed(trial, query, share_with_match(query, work->groups));
    double fetched =
        work->page_rows * share_needed(trial, query, share_with_match(query, work->pages));
    double decoded =
        work->page_rows * share_needed(trial, query, share_between_matches(query, work));
    double row_bytes = trial->bytes / trial->sample->table_rows;
    return PER_QUERY + metadata +
           (remote ? PER_REMOTE_BYTE : PER_BYTE) * row_bytes * (dictionaries + fetched) +
           PER_VALUE * trial->leaves * (dictionaries + decoded) +
           PER_VALUE_TESTED * columns_tested(query) * work->page_rows;
}

static bool is_sampled(const lch_vector *batch, const lch_expr *expr) {
    if (expr->kind == LCH_EXPR_COLUMN)
        return batch->children[expr->steps[0]]->type.kind != LCH_NULL;
    for (size_t i = 0; i < expr->argument_count; i++)
        if (!is_sampled(batch, expr->arguments[i]))
            return false;
    return true;
}

/* Replaces `*rows` with those that pass. A conjunct that fails on them is left to the query. */
static lochan_status narrow(const lch_expr *conjunct, lch_vector **rows, lochan_error *err) {
    lch_vector *mask, *passed;
    if (!(*rows)->length || !is_sampled(*rows, conjunct))
        return LOCHAN_OK;
    lochan_status status = lch_expr_evaluate(conjunct, *rows, &mask, err);
    if (status != LOCHAN_OK)
        return status == LOCHAN_NO_MEMORY ? status : LOCHAN_OK;
    status = lch_vector_filter(*rows, mask, &passed, err);
    lch_vector_release(mask);
    LCH_TRY(status);
    lch_vector_release(*rows);
    *rows = passed;
    return LOCHAN_OK;
}

/* A filter that no sampled row meets is taken for a lookup of one value of its finest column. */
static lochan_status rows_per_value(const lch_trial *trial, const lch_filter *filter, double *out,
                                    lochan_error *err) {
    const lch_sample *sample = trial->sample;
    *out = sample->table_rows / (double)sample->count / 2;
    for (size_t i = 0; i < trial->bounded_count; i++) {
        const lch_sampled_column *column = &sample->columns[i];
        for (size_t k = 0; k < filter->column_count; k++) {
            double values;
            if (filter->columns[k] != column->field)
                continue;
            LCH_TRY(lch_sample_classes(sample, column->ranks, column->highest + 1, &values, err));
            *out = fmin(*out, sample->table_rows / values);
        }
    }
    return LOCHAN_OK;
}

lochan_status lch_query_size(const lch_trial *trial, lch_query_shape *query, lochan_error *err) {
    const lch_sample *sample = trial->sample;
    const lch_filter *filter = query->filter;
    if (!sample->count)
        return LOCHAN_OK;
    lch_vector *rows = lch_vector_retain(sample->batch);
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < filter->count; i++)
        status = narrow(filter->conjuncts[i], &rows, err);
    query->matches = (double)rows->length * sample->table_rows / (double)sample->count;
    lch_vector_release(rows);
    LCH_TRY(status);
    return query->matches ? LOCHAN_OK : rows_per_value(trial, filter, &query->matches, err);
}
