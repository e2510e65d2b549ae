/* The data, vector and change files that a table's log names. */
#pragma once

#include "format/delta/log.h"
#include "format/delta/state.h"

lochan_status lch_delta_retained_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       int64_t since_ms, const char ***paths, size_t *count,
                                       lochan_error *err);
lochan_status lch_delta_reachable_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                        const char ***paths, size_t *count, lochan_error *err);

/* Lowers `*limit` to the first of the commits that names a file which VACUUM has yet to remove. */
lochan_status lch_delta_first_unvacuumed(lch_context *ctx, const lch_table *table,
                                         lch_delta_log_files commits, int64_t *limit,
                                         lochan_error *err);
