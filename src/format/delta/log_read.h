/* Reads the files on a route through the log. */
#pragma once

#include "format/delta/log.h"

/* Reads the steps in parallel. The files of sidecars join those of their checkpoint, unless
 * `folder`, which is the log's, is NULL. */
lochan_status lch_delta_log_read(lch_context *ctx, lch_arena *arena, const char *folder,
                                 lch_delta_steps steps, lochan_error *err);
