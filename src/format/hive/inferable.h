/* Whether a table that nothing declares can stay so. */
#pragma once

#include "format/hive/state.h"

/* Whether a reader would infer the staged table's definition from its files and folders, near
 * enough. */
lochan_status lch_hive_is_inferable(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                                    bool *out, lochan_error *err);
