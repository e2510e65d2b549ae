/* A whole Parquet file in memory, as a log block or the archive holds one. */
#pragma once

#include "file/parquet/writer.h"

/* Appends a file of one row group. */
lochan_status lch_hudi_parquet_bytes(lch_context *ctx, const lch_field *schema,
                                     const lch_parquet_settings *settings, const lch_piece *pieces,
                                     size_t count, lch_buffer *out, lochan_error *err);
