/* Turns the slices of a change into a snapshot. */
#pragma once

#include "format/iceberg/draft.h"

/* Writes the manifests and their list, and adds the snapshot to the draft, whose base has all the
 * other edits of the change. */
lochan_status lch_draft_add_snapshot(lch_context *ctx, lch_draft *draft, const lch_change *change,
                                     lch_written *written, lochan_error *err);
