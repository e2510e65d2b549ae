/* Deletion vectors, which Delta and Iceberg store alike: a magic number and a Roaring bitmap. In a
 * file, a size comes before them and a checksum after. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

#define LCH_VECTOR_FRAME_BYTES 8 /* the size and the checksum */

typedef struct {
    const char *path;
    int64_t offset, bytes; /* of the vector with its frame */
    int64_t count;         /* of positions */
} lch_stored_vector;

/* Both append the deleted row numbers as ascending int64. Any thread may call them. */
lochan_status lch_deletion_vector_decode(lch_span unframed, int64_t count, lch_buffer *positions,
                                         lochan_error *err);
lochan_status lch_deletion_vector_read(lch_context *ctx, lch_stored_vector vector,
                                       lch_buffer *positions, lochan_error *err);

/* Ask this first, since a few bytes can claim billions of positions. */
lochan_status lch_deletion_vector_fits(int64_t count, const char *data_path, int64_t rows,
                                       lochan_error *err);

/* Appends a vector with its frame. */
lochan_status lch_deletion_vector_write(lch_buffer *out, const int64_t *positions, size_t count,
                                        lochan_error *err);
