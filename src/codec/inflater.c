#include "codec/inflater.h"

#include "base/bits.h"
#include "base/memory.h"

#include <limits.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#define GZIP_WINDOW (MAX_WBITS + 16) /* how zlib is told to expect a gzip header */
#define RAW_WINDOW (-MAX_WBITS)      /* or no header */
#define COUNTED_PIECE (256 << 10)

struct lch_inflater {
    ZSTD_DStream *zstd; /* NULL for gzip */
    z_stream gzip;
    bool complete;
};

static lochan_status open_as(lch_codec codec, lch_inflater **out, lochan_error *err) {
    lch_inflater *inflater = lch_alloc_zeroed(1, sizeof *inflater);
    LCH_NEED(inflater);
    int window = codec == LCH_GZIP ? GZIP_WINDOW : RAW_WINDOW;
    if (codec == LCH_ZSTD)
        inflater->zstd = ZSTD_createDStream();
    if (codec == LCH_ZSTD ? !inflater->zstd : inflateInit2(&inflater->gzip, window) != Z_OK) {
        lch_free(inflater);
        return lch_no_memory(err);
    }
    *out = inflater;
    return LOCHAN_OK;
}

lochan_status lch_inflater_open(lch_span start, lch_inflater **out, lochan_error *err) {
    uint32_t magic = start.size >= LCH_INFLATER_MAGIC ? lch_load32(start.data) : 0;
    *out = NULL;
    if (magic == ZSTD_MAGICNUMBER ||
        (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START)
        return open_as(LCH_ZSTD, out, err);
    return (magic & 0xffff) == 0x8b1f ? open_as(LCH_GZIP, out, err) : LOCHAN_OK;
}

static lochan_status run_zstd(lch_inflater *inflater, lch_span *input, char *out, size_t capacity,
                              size_t *size, lochan_error *err) {
    ZSTD_inBuffer from = {input->data, input->size, 0};
    ZSTD_outBuffer to = {out, capacity, 0};
    size_t result = ZSTD_decompressStream(inflater->zstd, &to, &from);
    LCH_NEED(ZSTD_getErrorCode(result) != ZSTD_error_memory_allocation);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "the zstd data needs a window of over 128 MB: unpack it first");
    if (ZSTD_isError(result))
        return lch_fail(err, LOCHAN_CORRUPT, "cannot read the zstd data: %s",
                        ZSTD_getErrorName(result));
    *input = (lch_span){input->data + from.pos, input->size - from.pos};
    *size = to.pos;
    inflater->complete = result == 0;
    return LOCHAN_OK;
}

static lochan_status run_gzip(lch_inflater *inflater, lch_span *input, char *out, size_t capacity,
                              size_t *size, lochan_error *err) {
    z_stream *gzip = &inflater->gzip;
    if (inflater->complete)
        inflateReset(gzip); /* another member follows */
    gzip->next_in = (const Bytef *)input->data;
    gzip->avail_in = (uInt)LCH_MIN(input->size, UINT_MAX);
    gzip->next_out = (Bytef *)out;
    gzip->avail_out = (uInt)LCH_MIN(capacity, UINT_MAX);
    int result = inflate(gzip, Z_NO_FLUSH);
    LCH_NEED(result != Z_MEM_ERROR);
    if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        return lch_fail(err, LOCHAN_CORRUPT, "cannot read the gzip data: %s",
                        gzip->msg ? gzip->msg : zError(result));
    size_t taken = (size_t)((const char *)gzip->next_in - input->data);
    *input = lch_span_after(*input, taken);
    *size = (size_t)((char *)gzip->next_out - out);
    inflater->complete = result == Z_STREAM_END;
    return LOCHAN_OK;
}

lochan_status lch_inflater_run(lch_inflater *inflater, lch_span *input, char *out, size_t capacity,
                               size_t *size, lochan_error *err) {
    *size = 0;
    if (inflater->complete && input->size == 0)
        return LOCHAN_OK;
    return (inflater->zstd ? run_zstd : run_gzip)(inflater, input, out, capacity, size, err);
}

bool lch_inflater_complete(const lch_inflater *inflater) {
    return inflater->complete;
}

void lch_inflater_close(lch_inflater *inflater) {
    if (inflater && inflater->zstd)
        ZSTD_freeDStream(inflater->zstd);
    else if (inflater)
        inflateEnd(&inflater->gzip);
    lch_free(inflater);
}

lochan_status lch_inflated_size(lch_codec codec, lch_span input, size_t most, size_t *out,
                                lochan_error *err) {
    lch_inflater *inflater = NULL;
    char *piece = lch_alloc(COUNTED_PIECE);
    lochan_status status;
    *out = 0;
    LCH_CHECK(LCH_GOT(piece));
    LCH_CHECK(open_as(codec, &inflater, err));
    for (size_t size = 1; (size || input.size) && *out <= most; *out += size) {
        if (codec == LCH_DEFLATE && inflater->complete) /* part of a checksum may follow */
            break;
        LCH_CHECK(lch_inflater_run(inflater, &input, piece, COUNTED_PIECE, &size, err));
    }
done:
    lch_inflater_close(inflater);
    lch_free(piece);
    return status;
}
