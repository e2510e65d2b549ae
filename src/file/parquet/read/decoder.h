/* Decodes the values of one page, in any encoding, to their physical type. */
#pragma once

#include "file/parquet/read/alp.h"
#include "file/parquet/read/delta.h"
#include "file/parquet/read/metadata.h"
#include "file/parquet/read/unpack.h"

/* The most that one buffer of a batch may hold, since Arrow's offsets have 32 bits. */
#define LCH_MAX_BATCH_BYTES ((size_t)INT32_MAX)
#define lch_batch_too_large(err)                                                                   \
    lch_fail(err, LOCHAN_UNSUPPORTED, "one batch of rows holds more than the limit of 2 GB")

/* Starts as {.leaf = leaf}, and serves one page after another. */
typedef struct {
    const lch_stored_leaf *leaf;
    lch_parquet_encoding encoding;
    lch_span rest;
    lch_hybrid_reader hybrid;            /* codes and booleans */
    lch_delta_reader integers, prefixes; /* the first also for lengths */
    lch_alp_reader alp;
    size_t split_position;
    lch_buffer previous; /* the value that the next shares a prefix with */
    lch_buffer scratch;
} lch_page_decoder;

static inline bool lch_encoding_has_codes(int32_t encoding) {
    return encoding == LCH_ENCODING_RLE_DICTIONARY || encoding == LCH_ENCODING_PLAIN_DICTIONARY;
}

/* `bytes` must be followed by LCH_PADDING spare bytes, as must all output. */
lochan_status lch_decoder_start(lch_page_decoder *decoder, int32_t encoding, lch_span bytes,
                                lochan_error *err);
void lch_decoder_free(lch_page_decoder *decoder);

lochan_status lch_decoder_codes(lch_page_decoder *decoder, size_t count, size_t dictionary_length,
                                uint32_t *out, lochan_error *err);

/* Points `out` at values of the leaf's stored width: in the page if they are plain, else in `room`,
 * or if that is NULL in the decoder's own memory. */
lochan_status lch_decoder_fixed(lch_page_decoder *decoder, size_t count, char *room,
                                const char **out, lochan_error *err);

/* Appends byte arrays to `bytes`, and notes its size after each in `ends`. */
lochan_status lch_decoder_bytes(lch_page_decoder *decoder, size_t count, int32_t *ends,
                                lch_buffer *bytes, lochan_error *err);

lochan_status lch_decoder_skip(lch_page_decoder *decoder, size_t count, lochan_error *err);
