/* The content of delete files: position deletes, deletion vectors and equality deletes. */
#pragma once

#include "table/format.h"

lochan_status lch_iceberg_read_positions(lch_context *ctx, const lch_table *table,
                                         const lch_slice *slice, const lch_overlay *overlay,
                                         lch_buffer *positions, lochan_error *err);
lochan_status lch_iceberg_read_keys(lch_context *ctx, const lch_table *table,
                                    const lch_overlay *overlay, lch_vector **out,
                                    lochan_error *err);
lochan_status lch_iceberg_write_positions(lch_context *ctx, lch_arena *arena,
                                          const lch_table *table, const lch_slice *slice,
                                          const int64_t *positions, size_t count,
                                          lch_written *written, const lch_overlay **out,
                                          lochan_error *err);
