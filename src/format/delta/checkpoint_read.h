/* Reads the Parquet files of a checkpoint: a whole one, a part or a sidecar. */
#pragma once

#include "base/context.h"
#include "format/delta/actions.h"

/* Adds the file's actions to `out`; with `skim`, only its protocol, metaData and sidecars. */
lochan_status lch_delta_checkpoint_read(lch_context *ctx, lch_arena *arena, const char *path,
                                        bool skim, lch_delta_actions *out, lochan_error *err);
