/* What a table records about a Parquet file that it takes as it is. */
#pragma once

#include "file/parquet/reader.h"
#include "table/slice.h"

/* Whether other engines can read a leaf as `type`, which is the same or the nearest that a format
 * stores. They convert less than Lochan. */
bool lch_others_convert(const lch_parquet_file *file, const lch_field *leaf, lch_type type);

/* Makes statistics those of a table's field. Bounds that would mean something else there go. */
void lch_stats_relabel(lch_column_stats *stats, const lch_field *field);

/* A leaf's statistics as those of `field`. `arena` owns the bounds. */
lochan_status lch_foreign_stats(lch_arena *arena, const lch_parquet_file *file,
                                const lch_field *leaf, const lch_field *field,
                                lch_column_stats *out, lochan_error *err);

/* Sets the slice's rows and split offsets. */
lochan_status lch_foreign_groups(lch_arena *arena, const lch_parquet_file *file, lch_slice *slice,
                                 lochan_error *err);
