#include "format/delta/deletion_vectors.h"

#include "base/system.h"
#include "base/z85.h"
#include "format/delta/paths.h"
#include "table/deletion_vector.h"

#define ENCODED_UUID_SIZE 20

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

static lochan_status read_inline(const lch_delta_vector *vector, lch_buffer *positions,
                                 lochan_error *err) {
    lch_buffer bytes = {0};
    bool valid = lch_z85_decode(&bytes, lch_span_of(vector->address));
    lochan_status status;
    LCH_CHECK(lch_buffer_status(&bytes, err));
    if (!valid || (uint64_t)vector->bytes > bytes.size)
        LCH_CHECK(lch_fail(err, LOCHAN_CORRUPT, "it is not Z85 text of the stated size"));
    status = lch_deletion_vector_decode((lch_span){bytes.data, (size_t)vector->bytes}, vector->rows,
                                        positions, err);
done:
    lch_buffer_free(&bytes);
    return lch_error_at(err, status, "the deletion vector in the log");
}

lochan_status lch_delta_vector_read(lch_context *ctx, const char *location,
                                    const lch_delta_vector *vector, lch_buffer *positions,
                                    lochan_error *err) {
    lch_arena arena = {0};
    const char *path = NULL;
    lochan_status status = lch_delta_vector_path(&arena, location, vector, &path, err);
    lch_stored_vector stored = {
        path, vector->offset == LCH_DELTA_ABSENT ? LCH_DELTA_FIRST_VECTOR : vector->offset,
        LCH_MIN(vector->bytes, INT64_MAX - LCH_VECTOR_FRAME_BYTES) + LCH_VECTOR_FRAME_BYTES,
        vector->rows};
    if (status == LOCHAN_OK)
        status = path ? lch_deletion_vector_read(ctx, stored, positions, err)
                      : read_inline(vector, positions, err);
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_delta_read_positions(lch_context *ctx, const lch_table *table,
                                       const lch_slice *slice, const lch_overlay *overlay,
                                       lch_buffer *positions, lochan_error *err) {
    const lch_delta_vector *vector = overlay->native;
    LCH_TRY(lch_deletion_vector_fits(vector->rows, slice->path, slice->rows, err));
    return lch_delta_vector_read(ctx, table->location, vector, positions, err);
}
