/* The format's answers about which files and partitions a table has: see table/format.h. */
#pragma once

#include "table/format.h"

lochan_status lch_hive_plan(lch_context *ctx, lch_arena *arena, lch_plan *plan, lochan_error *err);

lochan_status lch_hive_list_partitions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       bool registered, lch_partition **out, size_t *count,
                                       lochan_error *err);

lochan_status lch_hive_reachable_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       const char ***paths, size_t *count, lochan_error *err);
