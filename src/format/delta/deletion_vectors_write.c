#include "base/system.h"
#include "base/z85.h"
#include "format/delta/adopt.h"
#include "format/delta/deletion_vectors.h"
#include "format/delta/write.h"
#include "table/deletion_vector.h"

#define FILE_VERSION 1

/* Merges ascending row numbers into those that `all` holds. */
static lochan_status merge_positions(lch_buffer *all, const int64_t *added, size_t added_count,
                                     lochan_error *err) {
    size_t old_count = all->size / sizeof(int64_t), total = old_count + added_count;
    LCH_NEED(lch_buffer_reserve(all, added_count * sizeof(int64_t)));
    int64_t *positions = (int64_t *)all->data;
    for (size_t end = total; added_count; end--) {
        bool old_is_last = old_count && positions[old_count - 1] > added[added_count - 1];
        positions[end - 1] = old_is_last ? positions[--old_count] : added[--added_count];
    }
    size_t distinct = 0;
    for (size_t i = 0; i < total; i++)
        if (!distinct || positions[i] != positions[distinct - 1])
            positions[distinct++] = positions[i];
    all->size = distinct * sizeof(int64_t);
    return LOCHAN_OK;
}

static lochan_status encode_file(const lch_buffer *positions, lch_delta_vector *vector,
                                 lch_buffer *out, lochan_error *err) {
    size_t count = positions->size / sizeof(int64_t);
    lch_buffer_byte(out, FILE_VERSION);
    LCH_TRY(lch_deletion_vector_write(out, (const int64_t *)positions->data, count, err));
    vector->rows = (int64_t)count;
    vector->bytes = (int64_t)out->size - LCH_DELTA_FIRST_VECTOR - LCH_VECTOR_FRAME_BYTES;
    return LOCHAN_OK;
}

static lochan_status new_vector(lch_arena *arena, const char *folder, lch_delta_vector **out,
                                lochan_error *err) {
    char text[LCH_UUID_TEXT], uuid[16];
    lch_buffer address = {0};
    LCH_NEW(arena, *out, 1);
    lch_uuid_new(text);
    lch_uuid_parse(lch_span_of(text), uuid);
    lch_buffer_string(&address, folder);
    lch_z85_encode(&address, (lch_span){uuid, sizeof uuid});
    **out = (lch_delta_vector){'u', lch_buffer_finish(&address, arena), LCH_DELTA_FIRST_VECTOR};
    return LCH_GOT((*out)->address);
}

/* A file has one vector, so the new one also holds what the old one did. */
lochan_status lch_delta_write_positions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                        const lch_slice *slice, const int64_t *positions,
                                        size_t count, lch_written *written, const lch_overlay **out,
                                        lochan_error *err) {
    const lch_delta_file *file = slice->native;
    lch_delta_vector *vector;
    lch_overlay *overlay;
    const char *path;
    LCH_NEW(arena, overlay, 1);
    LCH_TRY(
        new_vector(arena, lch_delta_separates_data(table) ? LCH_SEPARATE_DATA : "", &vector, err));
    LCH_TRY(lch_delta_vector_path(arena, table->location, vector, &path, err));

    lch_buffer all = {0}, content = {0};
    lochan_status status;
    if (file->vector)
        LCH_CHECK(lch_delta_vector_read(ctx, table->location, file->vector, &all, err));
    LCH_CHECK(merge_positions(&all, positions, count, err));
    LCH_CHECK(encode_file(&all, vector, &content, err));
    LCH_CHECK(lch_written_add(written, path, LCH_FOR_TRANSACTION, err));
    LCH_CHECK(lch_storage_write(ctx, path, lch_buffer_span(&content), err));
    *overlay = (lch_overlay){.kind = LCH_DELETED_POSITIONS,
                             .path = path,
                             .offset = vector->offset,
                             .rows = vector->rows,
                             .bytes = vector->bytes,
                             .native = vector};
    *out = overlay;
done:
    lch_buffer_free(&all);
    lch_buffer_free(&content);
    return status;
}
