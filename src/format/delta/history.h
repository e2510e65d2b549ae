/* What earlier versions held and did, and the files that they need. */
#pragma once

#include "format/delta/state.h"

/* The actions of one of table->versions, read again from its commit file. */
lochan_status lch_delta_commit_read(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                    const lch_version *version, lch_delta_actions *out,
                                    lochan_error *err);

lochan_status lch_delta_summary(lch_arena *arena, const lch_table *table,
                                const lch_version *version, lch_options *out, lochan_error *err);
lochan_status lch_delta_retained_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       int64_t since_ms, const char ***paths, size_t *count,
                                       lochan_error *err);
lochan_status lch_delta_reachable_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                        const char ***paths, size_t *count, lochan_error *err);

lochan_status lch_delta_written_spec(lch_context *ctx, const lch_table *table,
                                     const lch_version *version, const lch_spec **out,
                                     lochan_error *err);
