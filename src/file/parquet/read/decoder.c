#include "file/parquet/read/decoder.h"

#include "base/cpu.h"

#define STEP 512      /* values that are decoded at a time on the stack */
#define LENGTH_SIZE 4 /* before a plain byte array */

static lochan_status expect(bool sound, lochan_error *err) {
    return sound ? LOCHAN_OK : lch_parquet_damaged(err, "a page's values cannot be decoded");
}

static bool consume(lch_page_decoder *decoder, size_t size) {
    if (size > decoder->rest.size)
        return false;
    decoder->rest.data += size;
    decoder->rest.size -= size;
    return true;
}

static bool start_codes(lch_page_decoder *decoder) {
    unsigned width = (uint8_t)decoder->rest.data[0];
    consume(decoder, 1);
    decoder->hybrid = lch_hybrid_of_runs(decoder->rest, width);
    return width <= 32;
}

static bool start_boolean_runs(lch_page_decoder *decoder) {
    size_t size = lch_load32(decoder->rest.data);
    if (!consume(decoder, LENGTH_SIZE) || size > decoder->rest.size)
        return false;
    decoder->hybrid = lch_hybrid_of_runs((lch_span){decoder->rest.data, size}, 1);
    return true;
}

static bool start_lengths(lch_page_decoder *decoder, lch_delta_reader *lengths) {
    return lch_delta_open(lengths, decoder->rest) && lch_delta_find_end(*lengths, &decoder->rest);
}

lochan_status lch_decoder_start(lch_page_decoder *decoder, int32_t encoding, lch_span bytes,
                                lochan_error *err) {
    lch_physical_type physical = decoder->leaf->physical;
    size_t width = decoder->leaf->stored_width;
    decoder->encoding = (lch_parquet_encoding)encoding;
    decoder->rest = bytes;
    decoder->hybrid = lch_hybrid_of_packed(bytes, 1);
    decoder->integers.left = decoder->prefixes.left = decoder->alp.count = 0;
    decoder->alp.position = decoder->split_position = 0;
    if (!bytes.size) /* a page of NULLs may leave out even an encoding's header */
        return LOCHAN_OK;

    switch (encoding) {
    case LCH_ENCODING_PLAIN:
        return LOCHAN_OK;
    case LCH_ENCODING_PLAIN_DICTIONARY:
    case LCH_ENCODING_RLE_DICTIONARY:
        return expect(start_codes(decoder), err);
    case LCH_ENCODING_RLE:
        return expect(physical == LCH_PHYSICAL_BOOLEAN && start_boolean_runs(decoder), err);
    case LCH_ENCODING_DELTA_BINARY_PACKED:
        return expect((physical == LCH_PHYSICAL_INT32 || physical == LCH_PHYSICAL_INT64) &&
                          lch_delta_open(&decoder->integers, bytes),
                      err);
    case LCH_ENCODING_DELTA_LENGTH_BYTE_ARRAY:
        return expect(!width && start_lengths(decoder, &decoder->integers), err);
    case LCH_ENCODING_DELTA_BYTE_ARRAY:
        return expect(physical >= LCH_PHYSICAL_BYTE_ARRAY &&
                          start_lengths(decoder, &decoder->prefixes) &&
                          start_lengths(decoder, &decoder->integers),
                      err);
    case LCH_ENCODING_BYTE_STREAM_SPLIT:
        return expect(physical != LCH_PHYSICAL_BOOLEAN && width && bytes.size % width == 0, err);
    case LCH_ENCODING_ALP:
        LCH_TRY(expect(physical == LCH_PHYSICAL_FLOAT || physical == LCH_PHYSICAL_DOUBLE, err));
        return lch_alp_open(&decoder->alp, bytes, width, err);
    default:
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Parquet's encoding number %d is not supported",
                        encoding);
    }
}

void lch_decoder_free(lch_page_decoder *decoder) {
    lch_buffer_free(&decoder->previous);
    lch_buffer_free(&decoder->scratch);
}

lochan_status lch_decoder_codes(lch_page_decoder *decoder, size_t count, size_t dictionary_length,
                                uint32_t *out, lochan_error *err) {
    return expect(lch_hybrid_read_words(&decoder->hybrid, out, count, dictionary_length), err);
}

/* A short string is copied as two of these, which the padding allows, whatever its length. */
typedef char wide_block __attribute__((vector_size(LCH_PADDING / 2), aligned(1), may_alias));

/* Copies plain byte arrays while they lie within `*input`, and lowers `*count` to those it did. */
LCH_INLINE void copy_plain(lch_span *input, size_t *count, int32_t *ends, lch_buffer *bytes) {
    const char *from = input->data;
    char *base = bytes->data;
    size_t left = input->size, size = bytes->size, wanted = *count, done = 0;
    for (; done < wanted; done++) {
        size_t length = lch_load32(from);
        if (LENGTH_SIZE + length > left)
            break;
        from += LENGTH_SIZE;
        wide_block *to = (wide_block *)(base + size);
        to[0] = ((const wide_block *)from)[0];
        to[1] = ((const wide_block *)from)[1];
        if (length > 2 * sizeof *to)
            memcpy(to, from, length);
        from += length;
        left -= LENGTH_SIZE + length;
        size += length;
        ends[done] = (int32_t)size;
    }
    *input = (lch_span){from, left};
    *count = done;
    bytes->size = size;
}
LCH_TWINS(copy_plain_arrays, copy_plain,
          (lch_span * input, size_t *count, int32_t *ends, lch_buffer *bytes),
          (input, count, ends, bytes))

/* The output never outgrows the input, so one check per value serves both. */
static lochan_status read_plain_arrays(lch_page_decoder *decoder, size_t count, int32_t *ends,
                                       lch_buffer *bytes, lochan_error *err) {
    for (size_t done; count; count -= done, ends += done) {
        size_t first = LENGTH_SIZE + (size_t)lch_load32(decoder->rest.data);
        LCH_TRY(expect(first <= decoder->rest.size, err));
        LCH_NEED(lch_buffer_reserve(bytes, first));
        lch_span input = {decoder->rest.data,
                          LCH_MIN(decoder->rest.size, bytes->capacity - bytes->size - 1)};
        done = count;
        copy_plain_arrays(&input, &done, ends, bytes);
        consume(decoder, (size_t)(input.data - decoder->rest.data));
        if (bytes->size > LCH_MAX_BATCH_BYTES)
            return lch_batch_too_large(err);
    }
    return LOCHAN_OK;
}

static lochan_status skip_plain_arrays(lch_page_decoder *decoder, size_t count, lochan_error *err) {
    while (count && consume(decoder, LENGTH_SIZE + (size_t)lch_load32(decoder->rest.data)))
        count--;
    return expect(!count, err);
}

static lochan_status read_joined_arrays(lch_page_decoder *decoder, size_t count, int32_t *ends,
                                        lch_buffer *bytes, lochan_error *err) {
    LCH_TRY(expect(lch_delta_read(&decoder->integers, ends, sizeof *ends, count), err));
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += (uint32_t)ends[i];
        ends[i] = (int32_t)(bytes->size + total);
    }
    const char *content = decoder->rest.data;
    LCH_TRY(expect(consume(decoder, total), err));
    if (bytes->size + total > LCH_MAX_BATCH_BYTES)
        return lch_batch_too_large(err);
    lch_buffer_add(bytes, content, total);
    return lch_buffer_status(bytes, err);
}

/* Some old writers let a page's first value share a prefix with the last of the page before, so
 * `previous` is not cleared between pages. */
static lochan_status read_prefixed_step(lch_page_decoder *decoder, size_t count, int32_t *ends,
                                        lch_buffer *bytes, lochan_error *err) {
    uint32_t prefixes[STEP], suffixes[STEP];
    LCH_TRY(expect(lch_delta_read(&decoder->prefixes, prefixes, sizeof *prefixes, count) &&
                       lch_delta_read(&decoder->integers, suffixes, sizeof *suffixes, count),
                   err));
    const char *suffix = decoder->rest.data;
    size_t total = 0, length = decoder->previous.size;
    for (size_t i = 0; i < count; i++) {
        LCH_TRY(expect(prefixes[i] <= length && consume(decoder, suffixes[i]), err));
        length = (size_t)prefixes[i] + suffixes[i];
        total += length;
    }
    if (bytes->size + total > LCH_MAX_BATCH_BYTES)
        return lch_batch_too_large(err);
    char *to = lch_buffer_reserve(bytes, total);
    LCH_NEED(to);

    const char *previous = lch_buffer_span(&decoder->previous).data;
    for (size_t i = 0; i < count; i++) {
        memcpy(to, previous, prefixes[i]);
        memcpy(to + prefixes[i], suffix, suffixes[i]);
        previous = to;
        suffix += suffixes[i];
        to += (size_t)prefixes[i] + suffixes[i];
        ends[i] = (int32_t)(to - bytes->data);
    }
    bytes->size += total;
    decoder->previous.size = 0;
    lch_buffer_add(&decoder->previous, previous, length);
    return lch_buffer_status(&decoder->previous, err);
}

lochan_status lch_decoder_bytes(lch_page_decoder *decoder, size_t count, int32_t *ends,
                                lch_buffer *bytes, lochan_error *err) {
    if (decoder->encoding == LCH_ENCODING_PLAIN)
        return read_plain_arrays(decoder, count, ends, bytes, err);
    if (decoder->encoding == LCH_ENCODING_DELTA_LENGTH_BYTE_ARRAY)
        return read_joined_arrays(decoder, count, ends, bytes, err);
    for (size_t done = 0; done < count; done += STEP)
        LCH_TRY(read_prefixed_step(decoder, LCH_MIN(count - done, STEP), ends + done, bytes, err));
    return LOCHAN_OK;
}

static lochan_status read_prefixed_fixed(lch_page_decoder *decoder, size_t count,
                                         lochan_error *err) {
    int32_t ends[STEP];
    for (size_t done = 0; done < count; done += STEP) {
        size_t step = LCH_MIN(count - done, STEP);
        LCH_TRY(read_prefixed_step(decoder, step, ends, &decoder->scratch, err));
        for (size_t i = 0; i < step; i++)
            LCH_TRY(expect((size_t)ends[i] == (done + i + 1) * decoder->leaf->stored_width, err));
    }
    return LOCHAN_OK;
}

LCH_INLINE void interleave(const char *restrict streams, size_t stride, size_t width, size_t count,
                           char *restrict out) {
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            out[i * width + byte] = streams[byte * stride + i];
}

/* Constant widths let the compiler use shuffles. */
LCH_INLINE void interleave_any(const char *streams, size_t stride, size_t width, size_t count,
                               char *out) {
    if (width == 4)
        interleave(streams, stride, 4, count, out);
    else if (width == 8)
        interleave(streams, stride, 8, count, out);
    else
        interleave(streams, stride, width, count, out);
}
LCH_TWINS(join_streams, interleave_any,
          (const char *streams, size_t stride, size_t width, size_t count, char *out),
          (streams, stride, width, count, out))

static bool read_split(lch_page_decoder *decoder, size_t count, char *out) {
    size_t width = decoder->leaf->stored_width, stride = decoder->rest.size / width;
    if (count > stride - decoder->split_position)
        return false;
    join_streams(decoder->rest.data + decoder->split_position, stride, width, count, out);
    decoder->split_position += count;
    return true;
}

static bool read_encoded(lch_page_decoder *decoder, size_t count, char *out) {
    if (decoder->leaf->physical == LCH_PHYSICAL_BOOLEAN)
        return lch_hybrid_read_bytes(&decoder->hybrid, (uint8_t *)out, count, 2);
    if (decoder->encoding == LCH_ENCODING_BYTE_STREAM_SPLIT)
        return read_split(decoder, count, out);
    if (decoder->encoding == LCH_ENCODING_ALP)
        return lch_alp_read(&decoder->alp, out, count);
    return lch_delta_read(&decoder->integers, out, decoder->leaf->stored_width, count);
}

lochan_status lch_decoder_fixed(lch_page_decoder *decoder, size_t count, char *room,
                                const char **out, lochan_error *err) {
    size_t size = count * decoder->leaf->stored_width;
    if (decoder->encoding == LCH_ENCODING_PLAIN &&
        decoder->leaf->physical != LCH_PHYSICAL_BOOLEAN) {
        *out = decoder->rest.data;
        return expect(consume(decoder, size), err);
    }
    if (size > LCH_MAX_BATCH_BYTES)
        return lch_batch_too_large(err);
    decoder->scratch.size = 0;
    if (decoder->encoding == LCH_ENCODING_DELTA_BYTE_ARRAY &&
        decoder->leaf->physical == LCH_PHYSICAL_FIXED) {
        LCH_TRY(read_prefixed_fixed(decoder, count, err));
        *out = decoder->scratch.data;
        return LOCHAN_OK;
    }
    if (!room)
        LCH_NEED(room = lch_buffer_reserve(&decoder->scratch, size));
    *out = room;
    return expect(read_encoded(decoder, count, room), err);
}

lochan_status lch_decoder_skip(lch_page_decoder *decoder, size_t count, lochan_error *err) {
    size_t width = decoder->leaf->stored_width;
    if (lch_encoding_has_codes(decoder->encoding) ||
        decoder->leaf->physical == LCH_PHYSICAL_BOOLEAN)
        return expect(lch_hybrid_skip(&decoder->hybrid, count), err);
    if (decoder->encoding == LCH_ENCODING_PLAIN)
        return width ? expect(consume(decoder, count * width), err)
                     : skip_plain_arrays(decoder, count, err);
    for (size_t step; count; count -= step) {
        int32_t ends[STEP];
        const char *values;
        step = LCH_MIN(count, STEP);
        decoder->scratch.size = 0;
        LCH_TRY(width ? lch_decoder_fixed(decoder, step, NULL, &values, err)
                      : lch_decoder_bytes(decoder, step, ends, &decoder->scratch, err));
    }
    return LOCHAN_OK;
}
