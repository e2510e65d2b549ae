/* Decompresses a gzip or zstd stream of any length, a piece at a time. */
#pragma once

#include "codec/compression.h"

#define LCH_INFLATER_MAGIC 4 /* the bytes that tell whether a stream is compressed */

typedef struct lch_inflater lch_inflater;

/* Gives NULL if a stream that starts with these bytes is neither. */
lochan_status lch_inflater_open(lch_span start, lch_inflater **out, lochan_error *err);

/* Takes bytes off `input`, and puts up to `capacity` in `out`. With no input left, a `size` of 0
 * means that it has no more to give. */
lochan_status lch_inflater_run(lch_inflater *inflater, lch_span *input, char *out, size_t capacity,
                               size_t *size, lochan_error *err);

bool lch_inflater_complete(const lch_inflater *inflater); /* whether the stream may end here */
void lch_inflater_close(lch_inflater *inflater);          /* accepts NULL */

/* Counts the bytes that zstd, gzip or raw deflate holds, and keeps none. Stops once past `most`. */
lochan_status lch_inflated_size(lch_codec codec, lch_span input, size_t most, size_t *out,
                                lochan_error *err);
