#include "file/parquet/read/alp.h"

#include "file/parquet/read/metadata.h"
#include "file/parquet/read/unpack.h"

#define PAGE_HEADER 7
#define MIN_LOG_LENGTH 3
#define MAX_LOG_LENGTH 15

/* The format requires these very constants, and two multiplications. */
static const double double_powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                       1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
static const double double_fractions[] = {1e0,   1e-1,  1e-2,  1e-3,  1e-4,  1e-5,  1e-6,
                                          1e-7,  1e-8,  1e-9,  1e-10, 1e-11, 1e-12, 1e-13,
                                          1e-14, 1e-15, 1e-16, 1e-17, 1e-18};
static const float float_powers[] = {1e0F, 1e1F, 1e2F, 1e3F, 1e4F, 1e5F,
                                     1e6F, 1e7F, 1e8F, 1e9F, 1e10F};
static const float float_fractions[] = {1e0F,  1e-1F, 1e-2F, 1e-3F, 1e-4F, 1e-5F,
                                        1e-6F, 1e-7F, 1e-8F, 1e-9F, 1e-10F};

typedef struct {
    unsigned exponent, factor, bits;
    uint64_t reference;
    size_t length, exception_count;
    const char *packed, *exception_positions, *exception_values;
} alp_vector;

lochan_status lch_alp_open(lch_alp_reader *reader, lch_span bytes, size_t width,
                           lochan_error *err) {
    if (bytes.size < PAGE_HEADER)
        return lch_parquet_damaged(err, "an ALP page is cut off");
    const uint8_t *header = (const uint8_t *)bytes.data;
    if (header[0] || header[1])
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "ALP's mode %d with integer encoding %d is not supported", header[0],
                        header[1]);
    if (header[2] < MIN_LOG_LENGTH || header[2] > MAX_LOG_LENGTH)
        return lch_parquet_damaged(err, "an ALP page has no valid vector size");
    *reader = (lch_alp_reader){
        .body = {bytes.data + PAGE_HEADER, bytes.size - PAGE_HEADER},
        .width = width,
        .count = lch_load32(header + 3),
        .vector_length = (size_t)1 << header[2],
    };
    return LOCHAN_OK;
}

static bool find_vector(const lch_alp_reader *reader, size_t index, alp_vector *vector) {
    size_t width = reader->width, header = 5 + width;
    if (4 * index + 4 > reader->body.size)
        return false;
    size_t offset = lch_load32(reader->body.data + 4 * index);
    if (offset + header > reader->body.size)
        return false;
    const char *at = reader->body.data + offset;
    *vector = (alp_vector){
        .exponent = (uint8_t)at[0],
        .factor = (uint8_t)at[1],
        .exception_count = lch_load16(at + 2),
        .reference = lch_load64(at + 4), /* a float uses only the low half */
        .bits = (uint8_t)at[4 + width],
        .length = LCH_MIN(reader->vector_length, reader->count - index * reader->vector_length),
        .packed = at + header,
    };
    size_t packed_size = lch_bitmap_bytes(vector->length * vector->bits);
    if (vector->exponent >= (width == 4 ? LCH_COUNT(float_powers) : LCH_COUNT(double_powers)) ||
        vector->factor > vector->exponent || vector->bits > 8 * width ||
        offset + header + packed_size + vector->exception_count * (2 + width) > reader->body.size)
        return false;
    vector->exception_positions = vector->packed + packed_size;
    vector->exception_values = vector->exception_positions + 2 * vector->exception_count;
    return true;
}

static void decode_floats(const alp_vector *vector, size_t start, size_t count, float *out) {
    float power = float_powers[vector->factor], fraction = float_fractions[vector->exponent];
    for (size_t i = 0; i < count; i++) {
        uint64_t delta = lch_packed_at(vector->packed, vector->bits, start + i);
        out[i] = (float)(int32_t)(vector->reference + delta) * power * fraction;
    }
}

static void decode_doubles(const alp_vector *vector, size_t start, size_t count, double *out) {
    double power = double_powers[vector->factor], fraction = double_fractions[vector->exponent];
    for (size_t i = 0; i < count; i++) {
        uint64_t delta = lch_packed_at(vector->packed, vector->bits, start + i);
        out[i] = (double)(int64_t)(vector->reference + delta) * power * fraction;
    }
}

static bool patch_exceptions(const alp_vector *vector, size_t width, size_t start, size_t count,
                             char *out) {
    for (size_t i = 0; i < vector->exception_count; i++) {
        size_t position = lch_load16(vector->exception_positions + 2 * i);
        if (position >= vector->length)
            return false;
        if (position >= start && position < start + count)
            memcpy(out + (position - start) * width, vector->exception_values + i * width, width);
    }
    return true;
}

bool lch_alp_read(lch_alp_reader *reader, void *out, size_t count) {
    if (count > reader->count - reader->position)
        return false;
    for (size_t step; count; count -= step, reader->position += step) {
        alp_vector vector;
        if (!find_vector(reader, reader->position / reader->vector_length, &vector))
            return false;
        size_t start = reader->position % reader->vector_length;
        step = LCH_MIN(count, vector.length - start);
        if (reader->width == 4)
            decode_floats(&vector, start, step, out);
        else
            decode_doubles(&vector, start, step, out);
        if (!patch_exceptions(&vector, reader->width, start, step, out))
            return false;
        out = (char *)out + step * reader->width;
    }
    return true;
}
