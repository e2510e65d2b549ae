/* The files that a table's metadata and all its snapshots name. */
#pragma once

#include "table/format.h"

lochan_status lch_iceberg_reachable_files(lch_context *ctx, lch_arena *arena,
                                          const lch_table *table, const char ***paths,
                                          size_t *count, lochan_error *err);
