/* The history folder, where instants go that no version needs any more. */
#pragma once

#include "format/hudi/turn.h"
#include "storage/storage.h"

lochan_status lch_hudi_list_archive(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                    lch_file_info **files, size_t *count, lochan_error *err);

/* The id and sequence of each archived commit that has a completion time. */
lochan_status lch_hudi_archived_versions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                         lch_version **out, size_t *count, lochan_error *err);

/* Moves the instants that began before `boundary` there, up to the first that is pending or saved.
 * The file groups that they replaced must be gone, or those come back to life. */
lochan_status lch_hudi_archive(lch_context *ctx, const lch_table *table, lch_hudi_time boundary,
                               lochan_error *err);
