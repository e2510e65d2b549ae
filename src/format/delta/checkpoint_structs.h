/* The typed statistics and partition values that a table may ask its checkpoints to hold. */
#pragma once

#include "column/builder.h"
#include "format/delta/state.h"

/* The columns stats_parsed and partitionValues_parsed. */
lochan_status lch_delta_parsed_stats_field(lch_arena *arena, const lch_table *table, lch_field *out,
                                           lochan_error *err);
lochan_status lch_delta_parsed_partition_field(lch_arena *arena, const lch_delta_layout *layout,
                                               lch_field *out, lochan_error *err);

/* Each adds one row to a builder of that `field`. A statistic that cannot be read is NULL. */
lochan_status lch_delta_add_parsed_stats(lch_builder *column, const lch_field *field,
                                         lch_span stats, lochan_error *err);
lochan_status lch_delta_add_parsed_partition(lch_builder *column, const lch_field *field,
                                             const lch_options *partition, lochan_error *err);
