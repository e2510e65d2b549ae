/* Block compression. Any thread may call these: each keeps its own contexts for reuse. */
#pragma once

#include "base/buffer.h"

typedef enum {
    LCH_UNCOMPRESSED,
    LCH_ZSTD,
    LCH_SNAPPY,
    LCH_GZIP,       /* one or more members */
    LCH_DEFLATE,    /* raw, as in Avro */
    LCH_LZ4,        /* one raw block */
    LCH_LZ4_HADOOP, /* blocks behind big-endian sizes; a raw block is read too */
    LCH_BROTLI      /* read only */
} lch_codec;

/* Appends the compressed bytes to `out`. Level 0 is the codec's fast default. */
lochan_status lch_compress(lch_codec codec, int level, lch_span input, lch_buffer *out,
                           lochan_error *err);

/* Whether `input` could hold `size` bytes. Ask before allocating a size that a file claims. */
bool lch_could_decompress_to(lch_codec codec, lch_span input, size_t size);

/* Fills `out`. LOCHAN_CORRUPT unless the input holds exactly `size` bytes. */
lochan_status lch_decompress(lch_codec codec, lch_span input, void *out, size_t size,
                             lochan_error *err);

/* Appends content of unknown size to `out`, and refuses more than `limit` bytes of it. Not for LZ4
 * and Brotli, which no format stores without a size. */
lochan_status lch_decompress_all(lch_codec codec, lch_span input, size_t limit, lch_buffer *out,
                                 lochan_error *err);

uint32_t lch_crc32(lch_span bytes); /* as in gzip */
