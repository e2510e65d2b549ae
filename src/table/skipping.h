/* Chooses the rows of a Parquet row group that a filter may match, from the file's statistics. */
#pragma once

#include "file/parquet/reader.h"
#include "table/slice.h"

typedef struct {
    int64_t start, end; /* within the row group */
    lch_residual residual;
} lch_row_range;

typedef struct {
    const lch_parquet_file *file;
    const lch_field *file_schema; /* with the table's ids */
    const lch_filter *filter;
    const lch_pruner *pruner; /* from lch_column_pruner */
} lch_skipper;

/* Gives ascending ranges, or none if the group can be skipped. */
lochan_status lch_matching_ranges(lch_arena *arena, const lch_skipper *skipper, size_t group,
                                  lch_residual residual, lch_row_range **out, size_t *count,
                                  lochan_error *err);
