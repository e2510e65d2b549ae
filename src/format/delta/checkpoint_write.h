/* Writes checkpoints: one Parquet file with the whole state of a version. */
#pragma once

#include "format/delta/state.h"

/* For a table that was just committed. Readers can do without one, so a failure is only a notice.
 */
void lch_delta_checkpoint_if_due(lch_context *ctx, const lch_table *table);
