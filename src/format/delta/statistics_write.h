/* Writes the statistics of an add action, as JSON. */
#pragma once

#include "format/delta/state.h"

/* The columns that a table keeps statistics for. */
typedef struct lch_delta_indexed lch_delta_indexed;
lochan_status lch_delta_indexed_columns(lch_arena *arena, const lch_table *table,
                                        const lch_delta_indexed **out, lochan_error *err);

/* For a new file of that table. */
lochan_status lch_delta_statistics_write(lch_arena *arena, const lch_delta_indexed *columns,
                                         const lch_slice *slice, lch_span *out, lochan_error *err);

/* For a file of `rows` rows that gets a deletion vector, after which its bounds may be wide. */
lochan_status lch_delta_statistics_loosen(lch_arena *arena, lch_span stats, int64_t rows,
                                          lch_span *out, lochan_error *err);
