/* Partitioning for formats that have no transforms: each becomes a generated column. */
#pragma once

#include "table/table.h"

/* Gives the names of the partition columns for `spec`. For each transform, `schema` gains a
 * generated column with an id above `last_id`. `format` is for messages: "Delta". */
lochan_status lch_partition_columns(lch_arena *arena, const char *format, const lch_spec *spec,
                                    int32_t last_id, lch_field *schema, const char ***names,
                                    size_t *count, lochan_error *err);
