/* Partitioning by columns, which is all that Delta has. */
#pragma once

#include "format/delta/state.h"

/* The partition of a new file as the log has it: text by the names in `spec`, or NULL. */
lochan_status lch_delta_partition_texts(lch_arena *arena, const lch_spec *spec,
                                        const lch_value *partition, lch_options *out,
                                        lochan_error *err);

/* The column, unless it is generated, in which the file has an empty value. That reads as NULL. */
const lch_field *lch_delta_emptied_column(const lch_table *table, const lch_spec *spec,
                                          const lch_value *partition);
