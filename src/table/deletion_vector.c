#include "table/deletion_vector.h"

#include "base/bits.h"
#include "codec/compression.h"
#include "codec/roaring.h"
#include "storage/storage.h"

#include <inttypes.h>

/* The size and the checksum are big-endian, and what lies between them is not. */
#define WORD sizeof(uint32_t)
#define MAGIC 1681511377U

lochan_status lch_deletion_vector_decode(lch_span unframed, int64_t count, lch_buffer *positions,
                                         lochan_error *err) {
    if (unframed.size < WORD || lch_load32(unframed.data) != MAGIC)
        return lch_fail(err, LOCHAN_CORRUPT, "its magic number is wrong");
    lch_span bitmap = {unframed.data + WORD, unframed.size - WORD};
    size_t before = positions->size;
    LCH_TRY(lch_roaring64_decode(&bitmap, (size_t)LCH_MAX(count, 0), positions, err));
    if ((positions->size - before) / sizeof(int64_t) != (size_t)count)
        return lch_fail(err, LOCHAN_CORRUPT, "it does not hold %" PRId64 " positions", count);
    return LOCHAN_OK;
}

static lochan_status decode_frame(lch_span frame, int64_t count, lch_buffer *positions,
                                  lochan_error *err) {
    lch_span inner = {frame.data + WORD, frame.size - LCH_VECTOR_FRAME_BYTES};
    if (__builtin_bswap32(lch_load32(frame.data)) != inner.size ||
        __builtin_bswap32(lch_load32(inner.data + inner.size)) != lch_crc32(inner))
        return lch_fail(err, LOCHAN_CORRUPT, "its length or checksum is wrong");
    return lch_deletion_vector_decode(inner, count, positions, err);
}

lochan_status lch_deletion_vector_read(lch_context *ctx, lch_stored_vector vector,
                                       lch_buffer *positions, lochan_error *err) {
    lch_input *input;
    LCH_TRY(lch_input_open(ctx, vector.path, &input, err));
    char *frame = NULL;
    size_t size = (size_t)vector.bytes;
    lochan_status status;
    if (vector.offset < 0 || vector.bytes < LCH_VECTOR_FRAME_BYTES ||
        vector.bytes > lch_input_size(input) - vector.offset)
        LCH_CHECK(lch_fail(err, LOCHAN_CORRUPT, "it lies outside the file"));
    LCH_CHECK(LCH_GOT(frame = lch_alloc(size)));
    LCH_CHECK(lch_input_read(input, vector.offset, size, frame, err));
    status = decode_frame((lch_span){frame, size}, vector.count, positions, err);
done:
    lch_free(frame);
    lch_input_close(input);
    return lch_error_at(err, status, "the deletion vector in %s", vector.path);
}

lochan_status lch_deletion_vector_fits(int64_t count, const char *data_path, int64_t rows,
                                       lochan_error *err) {
    if (count > rows)
        return lch_fail(err, LOCHAN_CORRUPT, "%s has fewer rows than its deletion vector deletes",
                        data_path);
    return LOCHAN_OK;
}

lochan_status lch_deletion_vector_write(lch_buffer *out, const int64_t *positions, size_t count,
                                        lochan_error *err) {
    const uint32_t size_and_magic[] = {0, MAGIC};
    size_t start = out->size;
    lch_buffer_add(out, size_and_magic, sizeof size_and_magic);
    lch_roaring64_encode(out, positions, count);
    LCH_TRY(lch_buffer_status(out, err));
    lch_span inner = {out->data + start + WORD, out->size - start - WORD};
    uint32_t size = __builtin_bswap32((uint32_t)inner.size);
    uint32_t checksum = __builtin_bswap32(lch_crc32(inner));
    memcpy(out->data + start, &size, sizeof size);
    lch_buffer_add(out, &checksum, sizeof checksum);
    return lch_buffer_status(out, err);
}
