/* What a table's properties say about writing. */
#pragma once

#include "table/format.h"

lochan_status lch_iceberg_write_policy(const lch_table *table, lch_write_policy *out,
                                       lochan_error *err);
lochan_status lch_iceberg_place_file(lch_arena *arena, const lch_table *table, const lch_spec *spec,
                                     const lch_value *partition, const char *name, const char **out,
                                     lochan_error *err);

typedef struct {
    bool enabled;
    int64_t min_count, target_bytes;
} lch_merge_policy;
lochan_status lch_iceberg_merge_policy(const lch_table *table, lch_merge_policy *out,
                                       lochan_error *err);

/* Fails if a property that Lochan acts on has a value that it cannot use. */
lochan_status lch_iceberg_check_properties(lch_arena *arena, const lch_table *table,
                                           lochan_error *err);
