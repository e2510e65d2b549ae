#include "format/delta/deletion_vectors.h"

#include "base/system.h"
#include "base/z85.h"
#include "codec/compression.h"
#include "codec/roaring.h"
#include "format/delta/paths.h"
#include "storage/storage.h"

#include <inttypes.h>

#define ENCODED_UUID_SIZE 20
#define FIRST_OFFSET 1 /* a file starts with the version of its format */
#define FRAME_BYTES 8  /* a size before the vector, and a checksum after it */

static lochan_status relative_path(lch_arena *arena, const char *location, lch_span address,
                                   const char **out, lochan_error *err) {
    lch_buffer bytes = {0};
    char uuid[LCH_UUID_TEXT];
    size_t prefix = address.size - LCH_MIN(address.size, ENCODED_UUID_SIZE);
    bool valid = address.size >= ENCODED_UUID_SIZE &&
                 lch_z85_decode(&bytes, (lch_span){address.data + prefix, ENCODED_UUID_SIZE});
    lochan_status status = lch_buffer_status(&bytes, err);
    if (valid && status == LOCHAN_OK)
        lch_uuid_format(uuid, bytes.data);
    lch_buffer_free(&bytes);
    LCH_TRY(status);
    if (!valid)
        return lch_fail(err, LOCHAN_CORRUPT, "'%.*s' does not name a deletion vector",
                        LCH_SHOW(address));
    return LCH_GOT(*out = lch_arena_printf(arena, "%s/%.*s%sdeletion_vector_%s.bin", location,
                                           (int)prefix, address.data, prefix ? "/" : "", uuid));
}

lochan_status lch_delta_vector_path(lch_arena *arena, const char *location,
                                    const lch_delta_vector *vector, const char **out,
                                    lochan_error *err) {
    *out = NULL;
    if (vector->storage == 'u')
        return relative_path(arena, location, lch_span_of(vector->address), out, err);
    if (vector->storage == 'p')
        return LCH_GOT(*out = lch_delta_resolve(arena, location, vector->address));
    if (vector->storage != 'i')
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a deletion vector has an unknown storageType");
    return LOCHAN_OK;
}

static lochan_status decode(lch_span stored, int64_t rows, lch_buffer *positions,
                            lochan_error *err) {
    if (stored.size < 4 || lch_load32(stored.data) != LCH_DELTA_VECTOR_MAGIC)
        return lch_fail(err, LOCHAN_CORRUPT, "its magic number is wrong");
    lch_span bitmap = {stored.data + 4, stored.size - 4};
    size_t before = positions->size;
    LCH_TRY(lch_roaring64_decode(&bitmap, (size_t)LCH_MAX(rows, 0), positions, err));
    if ((positions->size - before) / sizeof(int64_t) != (size_t)rows)
        return lch_fail(err, LOCHAN_CORRUPT, "it does not hold %" PRId64 " positions", rows);
    return LOCHAN_OK;
}

static lochan_status read_inline(const lch_delta_vector *vector, lch_buffer *positions,
                                 lochan_error *err) {
    lch_buffer bytes = {0};
    bool valid = lch_z85_decode(&bytes, lch_span_of(vector->address));
    lochan_status status;
    LCH_CHECK(lch_buffer_status(&bytes, err));
    if (!valid || (uint64_t)vector->bytes > bytes.size)
        LCH_CHECK(lch_fail(err, LOCHAN_CORRUPT, "it is not Z85 text of the stated size"));
    status = decode((lch_span){bytes.data, (size_t)vector->bytes}, vector->rows, positions, err);
done:
    lch_buffer_free(&bytes);
    return status;
}

static lochan_status read_stored(lch_input *input, lch_arena *arena, const lch_delta_vector *vector,
                                 lch_buffer *positions, lochan_error *err) {
    int64_t offset = vector->offset == LCH_DELTA_ABSENT ? FIRST_OFFSET : vector->offset;
    if (offset < 0 || vector->bytes > lch_input_size(input))
        return lch_fail(err, LOCHAN_CORRUPT, "it lies outside the file");
    size_t size = (size_t)vector->bytes;
    char *frame;
    LCH_NEED(frame = lch_arena_bytes(arena, size + FRAME_BYTES));
    LCH_TRY(lch_input_read(input, offset, size + FRAME_BYTES, frame, err));
    lch_span stored = {frame + 4, size};
    if (__builtin_bswap32(lch_load32(frame)) != size ||
        __builtin_bswap32(lch_load32(stored.data + size)) != lch_crc32(stored))
        return lch_fail(err, LOCHAN_CORRUPT, "its length or checksum is wrong");
    return decode(stored, vector->rows, positions, err);
}

lochan_status lch_delta_vector_read(lch_context *ctx, const char *location,
                                    const lch_delta_vector *vector, lch_buffer *positions,
                                    lochan_error *err) {
    lch_arena arena = {0};
    lch_input *input = NULL;
    const char *path = NULL;
    lochan_status status;
    LCH_CHECK(lch_delta_vector_path(&arena, location, vector, &path, err));
    if (path)
        LCH_CHECK(lch_input_open(ctx, path, &input, err));
    status = path ? read_stored(input, &arena, vector, positions, err)
                  : read_inline(vector, positions, err);
    status = lch_error_at(err, status, "the deletion vector in %s", path ? path : "the log");
done:
    lch_input_close(input);
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_delta_read_positions(lch_context *ctx, const lch_table *table,
                                       const lch_slice *slice, const lch_overlay *overlay,
                                       lch_buffer *positions, lochan_error *err) {
    const lch_delta_vector *vector = overlay->native;
    if (vector->rows > slice->rows)
        return lch_fail(err, LOCHAN_CORRUPT, "%s has fewer rows than its deletion vector deletes",
                        slice->path);
    return lch_delta_vector_read(ctx, table->location, vector, positions, err);
}
