/* What earlier versions held and did. */
#pragma once

#include "format/delta/state.h"

lochan_status lch_delta_load_history(lch_context *ctx, const lch_table *table,
                                     const lch_table **out, lochan_error *err);

/* The live files of a version of the table or of its history. They last as long as both `arena`
 * and the table. */
lochan_status lch_delta_files_at(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                 const lch_version *version, const lch_delta_file ***files,
                                 size_t *count, lochan_error *err);

/* The actions of one version, read again from its commit file. */
lochan_status lch_delta_commit_read(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                    int64_t version, lch_delta_actions *out, lochan_error *err);

lochan_status lch_delta_summary(lch_arena *arena, const lch_table *table,
                                const lch_version *version, lch_options *out, lochan_error *err);
lochan_status lch_delta_written_spec(lch_context *ctx, const lch_table *table,
                                     const lch_version *version, const lch_spec **out,
                                     lochan_error *err);
