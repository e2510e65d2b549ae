/* Writes checkpoints: one Parquet file with the whole state of a version. */
#pragma once

#include "format/delta/state.h"

/* Both are for a table that was just committed. */
bool lch_delta_checkpoint_is_due(const lch_table *table);
lochan_status lch_delta_checkpoint_write(lch_context *ctx, const lch_table *table,
                                         lochan_error *err);
