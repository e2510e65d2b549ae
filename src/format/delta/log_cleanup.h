/* Removes the expired part of the log, as the protocol's "Metadata Cleanup" says. */
#pragma once

#include "table/table.h"

/* For a table that has just got a checkpoint, and that nobody else has yet. */
lochan_status lch_delta_log_clean(lch_context *ctx, lch_table *table, lochan_error *err);
