/* Rows drawn evenly from all of a table.
 *
 * Files are clustered, by partition and by time of arrival, so a few row groups say little about
 * the rest. The sampler therefore reads a few columns of every row group, and keeps one row from
 * each run of equal length. Only in a very large table does it pass over row groups. */
#pragma once

#include "column/vector.h"
#include "table/plan.h"

typedef struct {
    const lch_field *field;
    const lch_vector *values;
    uint32_t *order;  /* the rows by value, NULL first */
    uint32_t *ranks;  /* per row: 0 for NULL, else the place of its value among the distinct ones */
    uint32_t *holder; /* per rank from 1: a row that has it */
    uint32_t highest; /* rank */
} lch_sampled_column;

typedef struct {
    const lch_vector *batch; /* of the table's shape; columns that were not read are of kind NULL */
    size_t count;            /* of rows, which are in the table's order */
    double table_rows;
    /* If row groups were passed over: the one that each row came from, and the share read. */
    const int64_t *parts;
    double share_of_parts;
    lch_sampled_column *columns;
    size_t column_count;
} lch_sample;

/* About `rows` rows of some leaf fields, from a plan with no filter. One table gives one sample. */
lochan_status lch_sample_take(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                              const lch_field *const *fields, size_t field_count, size_t rows,
                              lch_sample *out, lochan_error *err);

/* One in `step` of a sample's rows. */
lochan_status lch_sample_thin(lch_context *ctx, lch_arena *arena, const lch_field *schema,
                              const lch_sample *sample, size_t step, lch_sample *out,
                              lochan_error *err);

/* How many classes the table has, if the sample's rows fall into `count` of them, numbered from 0.
 */
lochan_status lch_sample_classes(const lch_sample *sample, const uint32_t *classes, size_t count,
                                 double *out, lochan_error *err);

/* What metadata would say about the table's rows that these sampled rows stand for. */
lch_bounds lch_sample_bounds(const lch_sample *sample, const lch_sampled_column *column,
                             const uint32_t *rows, size_t count);
