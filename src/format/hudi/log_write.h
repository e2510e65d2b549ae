/* Writes a log: upserts as Parquet blocks, and then deletes. */
#pragma once

#include "table/keyed.h"

/* The overlay's `native` is its lch_row_counts. */
lochan_status lch_hudi_write_log(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                 const lch_slice *slice, const lch_log_rows *rows,
                                 lch_written *written, const lch_overlay **out, lochan_error *err);
