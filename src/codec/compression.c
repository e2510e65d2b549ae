#include "codec/compression.h"

#include "base/bits.h"
#include "codec/inflater.h"

#include <brotli/decode.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <pthread.h>
#include <snappy-c.h>
#include <zstd.h>
#include <zstd_errors.h>

/* The most bytes that one byte of each format can stand for. */
#define MAX_SNAPPY_RATIO 22
#define MAX_LZ4_RATIO 255
#define MAX_DEFLATE_RATIO 1032
#define MAX_ZSTD_RATIO (1 << 15)
#define MAX_BROTLI_RATIO (1 << 22)

#define HADOOP_HEADER 8 /* the plain size and the stored size */
#define MAX_DEFLATE_LEVEL 12

/* Longer content of unknown size is counted first, so that a bomb takes no more memory. */
#define MOST_UNCOUNTED ((size_t)64 << 20)

typedef struct {
    ZSTD_CCtx *zstd_writer;
    ZSTD_DCtx *zstd_reader;
    struct libdeflate_compressor *deflater;
    struct libdeflate_decompressor *inflater;
    int deflater_level;
    bool registered;
} thread_contexts;

static _Thread_local thread_contexts own_contexts;
static pthread_key_t contexts_key;
static bool have_contexts_key;

static void free_contexts(void *state) {
    thread_contexts *contexts = state;
    ZSTD_freeCCtx(contexts->zstd_writer);
    ZSTD_freeDCtx(contexts->zstd_reader);
    libdeflate_free_compressor(contexts->deflater);
    libdeflate_free_decompressor(contexts->inflater);
    *contexts = (thread_contexts){0};
}

static void create_contexts_key(void) {
    have_contexts_key = pthread_key_create(&contexts_key, free_contexts) == 0;
}

/* This thread's contexts, which are freed when it ends. */
static thread_contexts *get_contexts(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    thread_contexts *contexts = &own_contexts;
    if (!contexts->registered) {
        pthread_once(&once, create_contexts_key);
        contexts->registered = have_contexts_key && !pthread_setspecific(contexts_key, contexts);
    }
    return contexts;
}

static ZSTD_CCtx *get_zstd_writer(void) {
    thread_contexts *contexts = get_contexts();
    if (!contexts->zstd_writer)
        contexts->zstd_writer = ZSTD_createCCtx();
    return contexts->zstd_writer;
}

static ZSTD_DCtx *get_zstd_reader(void) {
    thread_contexts *contexts = get_contexts();
    if (!contexts->zstd_reader)
        contexts->zstd_reader = ZSTD_createDCtx();
    return contexts->zstd_reader;
}

static struct libdeflate_compressor *get_deflater(int level) {
    thread_contexts *contexts = get_contexts();
    if (!contexts->deflater || contexts->deflater_level != level) {
        libdeflate_free_compressor(contexts->deflater);
        contexts->deflater = libdeflate_alloc_compressor(level);
        contexts->deflater_level = level;
    }
    return contexts->deflater;
}

static struct libdeflate_decompressor *get_inflater(void) {
    thread_contexts *contexts = get_contexts();
    if (!contexts->inflater)
        contexts->inflater = libdeflate_alloc_decompressor();
    return contexts->inflater;
}

static const char *codec_name(lch_codec codec) {
    static const char *const names[] = {"uncompressed", "zstd", "snappy", "gzip",
                                        "deflate",      "LZ4",  "LZ4",    "Brotli"};
    return names[codec];
}

uint32_t lch_crc32(lch_span bytes) {
    return libdeflate_crc32(0, bytes.data, bytes.size);
}

static lochan_status compress_zstd(int level, lch_span input, lch_buffer *out, lochan_error *err) {
    size_t bound = ZSTD_compressBound(input.size);
    char *room = lch_buffer_reserve(out, bound);
    ZSTD_CCtx *context = get_zstd_writer();
    LCH_NEED(room && context);
    size_t size =
        ZSTD_compressCCtx(context, room, bound, input.data, input.size, level ? level : 1);
    LCH_NEED(!ZSTD_isError(size)); /* with room for the worst case, only memory can run out */
    out->size += size;
    return LOCHAN_OK;
}

static lochan_status compress_snappy(lch_span input, lch_buffer *out, lochan_error *err) {
    size_t size = snappy_max_compressed_length(input.size);
    char *room = lch_buffer_reserve(out, size);
    LCH_NEED(room && snappy_compress(input.data, input.size, room, &size) == SNAPPY_OK);
    out->size += size;
    return LOCHAN_OK;
}

static lochan_status compress_deflate(lch_codec codec, int level, lch_span input, lch_buffer *out,
                                      lochan_error *err) {
    struct libdeflate_compressor *context =
        get_deflater(LCH_MIN(LCH_MAX(level, 1), MAX_DEFLATE_LEVEL));
    LCH_NEED(context);
    size_t bound = libdeflate_gzip_compress_bound(context, input.size);
    char *room = lch_buffer_reserve(out, bound);
    LCH_NEED(room);
    out->size += codec == LCH_GZIP
                     ? libdeflate_gzip_compress(context, input.data, input.size, room, bound)
                     : libdeflate_deflate_compress(context, input.data, input.size, room, bound);
    return LOCHAN_OK;
}

static lochan_status compress_lz4(lch_codec codec, lch_span input, lch_buffer *out,
                                  lochan_error *err) {
    if (input.size > LZ4_MAX_INPUT_SIZE)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%zu bytes are too many for LZ4; use zstd",
                        input.size);
    size_t header = codec == LCH_LZ4_HADOOP ? HADOOP_HEADER : 0;
    int bound = LZ4_compressBound((int)input.size);
    char *room = lch_buffer_reserve(out, header + (size_t)bound);
    LCH_NEED(room);
    int size = LZ4_compress_default(input.data, room + header, (int)input.size, bound);
    uint32_t sizes[] = {__builtin_bswap32((uint32_t)input.size), __builtin_bswap32((uint32_t)size)};
    memcpy(room, sizes, header);
    out->size += header + (size_t)size;
    return LOCHAN_OK;
}

lochan_status lch_compress(lch_codec codec, int level, lch_span input, lch_buffer *out,
                           lochan_error *err) {
    switch (codec) {
    case LCH_UNCOMPRESSED:
        lch_buffer_add(out, input.data, input.size);
        return lch_buffer_status(out, err);
    case LCH_ZSTD:
        return compress_zstd(level, input, out, err);
    case LCH_SNAPPY:
        return compress_snappy(input, out, err);
    case LCH_GZIP:
    case LCH_DEFLATE:
        return compress_deflate(codec, level, input, out, err);
    case LCH_LZ4:
    case LCH_LZ4_HADOOP:
        return compress_lz4(codec, input, out, err);
    default:
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Lochan does not write %s; use zstd",
                        codec_name(codec));
    }
}

static lochan_status damaged(lch_codec codec, lochan_error *err) {
    return lch_fail(err, LOCHAN_CORRUPT, "a block of %s data is damaged", codec_name(codec));
}

static bool could_zstd_hold(lch_span input, size_t size) {
    unsigned long long stated = ZSTD_getFrameContentSize(input.data, input.size);
    if (stated == ZSTD_CONTENTSIZE_ERROR || size / MAX_ZSTD_RATIO > input.size)
        return false;
    return stated == size || stated == ZSTD_CONTENTSIZE_UNKNOWN ||
           ZSTD_findFrameCompressedSize(input.data, input.size) < input.size;
}

bool lch_could_decompress_to(lch_codec codec, lch_span input, size_t size) {
    size_t stated;
    switch (codec) {
    case LCH_UNCOMPRESSED:
        return size == input.size;
    case LCH_ZSTD:
        return could_zstd_hold(input, size);
    case LCH_SNAPPY:
        return snappy_uncompressed_length(input.data, input.size, &stated) == SNAPPY_OK &&
               stated == size && size / MAX_SNAPPY_RATIO <= input.size;
    case LCH_GZIP:
    case LCH_DEFLATE:
        return size / MAX_DEFLATE_RATIO <= input.size;
    case LCH_LZ4:
    case LCH_LZ4_HADOOP:
        return size / MAX_LZ4_RATIO <= input.size;
    default:
        return size / MAX_BROTLI_RATIO <= input.size;
    }
}

/* Inflates a raw stream or one gzip member from the front of `input`. */
static enum libdeflate_result inflate_member(lch_codec codec, lch_span *input, char *out,
                                             size_t room, size_t *size) {
    size_t used = input->size; /* Python's Avro writers leave part of a checksum after a stream */
    enum libdeflate_result result =
        codec == LCH_GZIP ? libdeflate_gzip_decompress_ex(get_inflater(), input->data, input->size,
                                                          out, room, &used, size)
                          : libdeflate_deflate_decompress(get_inflater(), input->data, input->size,
                                                          out, room, size);
    if (result == LIBDEFLATE_SUCCESS)
        *input = lch_span_after(*input, used);
    return result;
}

static bool inflate_exactly(lch_codec codec, lch_span input, char *out, size_t size) {
    for (size_t made = 0; input.size; out += made, size -= made)
        if (inflate_member(codec, &input, out, size, &made) != LIBDEFLATE_SUCCESS)
            return false;
    return size == 0;
}

/* Gives the size of the content, or a negative number. */
static int expand_lz4(lch_span input, char *out, size_t room) {
    if (input.size > INT_MAX || room > INT_MAX)
        return -1;
    return LZ4_decompress_safe(input.data, out, (int)input.size, (int)room);
}

static bool take_hadoop_size(lch_span *input, size_t *size) {
    if (input->size < 4)
        return false;
    *size = __builtin_bswap32(lch_load32(input->data));
    *input = lch_span_after(*input, 4);
    return true;
}

/* Each block is its plain size, then as many pieces as that takes, each behind its stored size. */
static bool expand_hadoop_lz4(lch_span input, char *out, size_t size) {
    size_t block, stored;
    while (input.size) {
        if (!take_hadoop_size(&input, &block) || block > size)
            return false;
        size -= block;
        do {
            if (!take_hadoop_size(&input, &stored) || stored > input.size)
                return false;
            int made = expand_lz4((lch_span){input.data, stored}, out, block);
            if (made < 0)
                return false;
            input = lch_span_after(input, stored);
            out += made;
            block -= (size_t)made;
        } while (block);
    }
    return size == 0;
}

static bool expand(lch_codec codec, lch_span input, char *out, size_t size) {
    size_t made = size;
    switch (codec) {
    case LCH_UNCOMPRESSED:
        if (size && size == input.size)
            memcpy(out, input.data, size);
        return size == input.size;
    case LCH_ZSTD:
        return ZSTD_decompressDCtx(get_zstd_reader(), out, size, input.data, input.size) == size;
    case LCH_SNAPPY:
        return snappy_uncompress(input.data, input.size, out, &made) == SNAPPY_OK && made == size;
    case LCH_GZIP:
    case LCH_DEFLATE:
        return inflate_exactly(codec, input, out, size);
    case LCH_LZ4:
        return expand_lz4(input, out, size) == (int64_t)size;
    case LCH_LZ4_HADOOP:
        return expand_hadoop_lz4(input, out, size) || expand(LCH_LZ4, input, out, size);
    default:
        return BrotliDecoderDecompress(input.size, (const uint8_t *)input.data, &made,
                                       (uint8_t *)out) == BROTLI_DECODER_RESULT_SUCCESS &&
               made == size;
    }
}

static bool have_reader(lch_codec codec) {
    if (codec == LCH_ZSTD)
        return get_zstd_reader();
    return (codec != LCH_GZIP && codec != LCH_DEFLATE) || get_inflater();
}

lochan_status lch_decompress(lch_codec codec, lch_span input, void *out, size_t size,
                             lochan_error *err) {
    LCH_NEED(have_reader(codec));
    return expand(codec, input, out, size) ? LOCHAN_OK : damaged(codec, err);
}

static lochan_status too_large(lch_codec codec, size_t limit, lochan_error *err) {
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "a block of %s data holds more than the limit of %zu bytes: if it is sound, "
                    "store it uncompressed",
                    codec_name(codec), limit);
}

static size_t guess_size(lch_span input) {
    return input.size * 6 + 1024;
}

static lochan_status expand_all_zstd(lch_span input, size_t limit, lch_buffer *out,
                                     lochan_error *err) {
    ZSTD_DCtx *context = get_zstd_reader();
    ZSTD_DCtx_reset(context, ZSTD_reset_session_only);
    ZSTD_inBuffer from = {input.data, input.size, 0};
    for (size_t made = 0;;) {
        ZSTD_outBuffer to = {.size =
                                 LCH_MIN(LCH_MAX(made, guess_size(input)) - 1, limit - made) + 1};
        LCH_NEED(to.dst = lch_buffer_reserve(out, to.size));
        size_t pending = ZSTD_decompressStream(context, &to, &from);
        LCH_NEED(ZSTD_getErrorCode(pending) != ZSTD_error_memory_allocation);
        if (ZSTD_isError(pending) || (pending && from.pos == from.size && to.pos < to.size))
            return damaged(LCH_ZSTD, err);
        made += to.pos;
        if (made > limit)
            return too_large(LCH_ZSTD, limit, err);
        out->size += to.pos;
        if (!pending && from.pos == from.size)
            return LOCHAN_OK;
    }
}

/* libdeflate cannot resume, so a member that does not fit starts again with more room. */
static lochan_status inflate_all(lch_codec codec, lch_span input, size_t limit, lch_buffer *out,
                                 lochan_error *err) {
    size_t left = limit, wanted = guess_size(input);
    do {
        size_t room = LCH_MIN(wanted, left), made = 0;
        char *to = lch_buffer_reserve(out, room);
        LCH_NEED(to);
        enum libdeflate_result result = inflate_member(codec, &input, to, room, &made);
        if (result == LIBDEFLATE_SUCCESS) {
            out->size += made;
            left -= made;
        } else if (result != LIBDEFLATE_INSUFFICIENT_SPACE) {
            return damaged(codec, err);
        } else if (room == left) {
            return too_large(codec, limit, err);
        } else {
            wanted *= 4;
        }
    } while (input.size);
    return LOCHAN_OK;
}

lochan_status lch_decompress_all(lch_codec codec, lch_span input, size_t limit, lch_buffer *out,
                                 lochan_error *err) {
    LCH_NEED(have_reader(codec));
    size_t size = input.size, start = out->size;
    if (codec == LCH_ZSTD || codec == LCH_GZIP || codec == LCH_DEFLATE) {
        size_t uncounted = LCH_MIN(limit, MOST_UNCOUNTED);
        lochan_status status = codec == LCH_ZSTD ? expand_all_zstd(input, uncounted, out, err)
                                                 : inflate_all(codec, input, uncounted, out, err);
        if (status != LOCHAN_UNSUPPORTED || uncounted == limit)
            return status;
        out->size = start;
        LCH_TRY(lch_inflated_size(codec, input, limit, &size, err));
    } else {
        if (codec == LCH_SNAPPY)
            snappy_uncompressed_length(input.data, input.size, &size);
        if (!lch_could_decompress_to(codec, input, size))
            return damaged(codec, err);
    }
    if (size > limit)
        return too_large(codec, limit, err);
    char *room = lch_buffer_reserve(out, size);
    LCH_NEED(room);
    LCH_TRY(lch_decompress(codec, input, room, size, err));
    out->size += size;
    return LOCHAN_OK;
}
