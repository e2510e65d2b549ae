/* Opens a file: finds its footer, and checks the row groups against the file and the schema. */
#include "file/parquet/read/metadata.h"

#define SMALL_FILE (256 << 10) /* read whole with one call, and then closed */
#define TAIL_GUESS (32 << 10)  /* holds most footers */
/* A request takes as long as fetching a few of these. */
#define SMALL_REMOTE_FILE (512 << 10)
#define SHORTEST_REMOTE_TAIL (64 << 10)
#define REMOTE_TAIL_SHARE 256 /* footers and page indexes grow with the file */
#define MAX_FOOTER (1 << 30)  /* a million column chunks take about a tenth of this */
#define MAGIC_SIZE 4
#define TRAILER_SIZE 8 /* the footer's length and the magic */

bool lch_parquet_holds(const lch_parquet_file *file, lch_byte_range range) {
    return range.offset >= 0 && range.size >= 0 && range.size <= file->size - range.offset;
}

const char *lch_parquet_cached(const lch_parquet_file *file, lch_byte_range range) {
    int64_t start = file->size - (int64_t)file->tail.size;
    return range.offset >= start ? file->tail.data + (range.offset - start) : NULL;
}

lochan_status lch_parquet_fetch(const lch_parquet_file *file, lch_arena *arena,
                                lch_byte_range range, lch_span *out, lochan_error *err) {
    if (!lch_parquet_holds(file, range))
        return lch_parquet_damaged(err, "its page index lies outside it");
    *out = (lch_span){lch_parquet_cached(file, range), (size_t)range.size};
    int64_t at = range.offset - file->indexes_offset;
    if (file->indexes.size && at >= 0 && at + range.size <= (int64_t)file->indexes.size)
        out->data = file->indexes.data + at;
    if (out->data)
        return LOCHAN_OK;
    char *bytes = lch_arena_bytes(arena, out->size);
    LCH_NEED(bytes);
    out->data = bytes;
    return lch_input_read(file->input, range.offset, out->size, bytes, err);
}

static lochan_status read_tail(lch_parquet_file *file, size_t size, lochan_error *err) {
    if (!file->input)
        return LOCHAN_OK;
    file->tail.size = 0;
    LCH_NEED(lch_buffer_reserve(&file->tail, size));
    file->tail.size = size;
    return lch_input_read(file->input, file->size - (int64_t)size, size, file->tail.data, err);
}

static lochan_status read_footer(lch_parquet_file *file, size_t guess, lch_span *out,
                                 lochan_error *err) {
    if (file->size < MAGIC_SIZE + TRAILER_SIZE)
        return lch_fail(err, LOCHAN_CORRUPT, "too short to be a Parquet file");
    LCH_TRY(read_tail(file, LCH_MIN(guess, (size_t)file->size), err));
    const char *end = file->tail.data + file->tail.size;
    if (memcmp(end - MAGIC_SIZE, "PARE", MAGIC_SIZE) == 0)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Parquet encryption is not supported");
    if (memcmp(end - MAGIC_SIZE, LCH_PARQUET_MAGIC, MAGIC_SIZE) != 0)
        return lch_fail(err, LOCHAN_CORRUPT,
                        "not a Parquet file, or a truncated one: it does not end in PAR1");

    size_t size = lch_load32(end - TRAILER_SIZE);
    if (size > (size_t)file->size - MAGIC_SIZE - TRAILER_SIZE)
        return lch_parquet_damaged(err, "its footer is longer than the file");
    if (size > MAX_FOOTER)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the Parquet footer is over the limit of 1 GB");
    if (size + TRAILER_SIZE > file->tail.size)
        LCH_TRY(read_tail(file, size + TRAILER_SIZE, err));
    *out = (lch_span){file->tail.data + file->tail.size - TRAILER_SIZE - size, size};
    return LOCHAN_OK;
}

static bool add_count(int64_t *total, int64_t count) {
    return count >= 0 && !__builtin_add_overflow(*total, count, total);
}

static lochan_status describe_group(const lch_parquet_file *file, const lch_stored_group *stored,
                                    lch_row_group *group, lochan_error *err) {
    if (stored->chunk_count != file->leaf_count)
        return lch_parquet_damaged(err, "a row group does not have the schema's columns");
    group->rows = stored->rows;
    group->offset = stored->chunk_count ? stored->chunks->pages.offset : MAGIC_SIZE;
    for (size_t i = 0; i < stored->chunk_count; i++) {
        const lch_stored_chunk *chunk = &stored->chunks[i];
        if (chunk->external)
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "this is a summary of other Parquet files; read those instead");
        if (!lch_parquet_holds(file, chunk->pages) ||
            !add_count(&group->stored_bytes, chunk->pages.size) ||
            !add_count(&group->plain_bytes, chunk->plain_bytes))
            return lch_parquet_damaged(err, "a column chunk lies outside it");
        if (file->leaves[i].nesting.repetition ? chunk->values < stored->rows
                                               : chunk->values != stored->rows)
            return lch_parquet_damaged(err, "a row group and its columns differ in length");
    }
    return LOCHAN_OK;
}

/* The footer's own total of rows can be wrong, so the groups are counted. */
static lochan_status describe_groups(lch_parquet_file *file, lochan_error *err) {
    LCH_NEW(&file->arena, file->groups, file->footer.group_count);
    int64_t rows = 0;
    for (size_t i = 0; i < file->footer.group_count; i++) {
        LCH_TRY(describe_group(file, &file->footer.groups[i], &file->groups[i], err));
        file->groups[i].first_row = rows;
        if (!add_count(&rows, file->groups[i].rows))
            return lch_parquet_damaged(err, "its row groups have too many rows");
    }
    return LOCHAN_OK;
}

static lochan_status load(lch_parquet_file *file, size_t tail_size, lochan_error *err) {
    lch_span footer = {0};
    file->size = file->input ? lch_input_size(file->input) : (int64_t)file->tail.size;
    LCH_TRY(read_footer(file, tail_size, &footer, err));
    if ((int64_t)file->tail.size == file->size) {
        lch_input_close(file->input);
        file->input = NULL;
    }
    LCH_TRY(lch_footer_decode(&file->arena, footer, &file->footer, err));
    LCH_TRY(lch_parquet_build_schema(file, err));
    return describe_groups(file, err);
}

static size_t remote_tail_size(int64_t bytes) {
    if (bytes <= 0)
        return SMALL_FILE;
    if (bytes <= SMALL_REMOTE_FILE)
        return SMALL_REMOTE_FILE;
    return (size_t)LCH_MIN(LCH_MAX(bytes / REMOTE_TAIL_SHARE, SHORTEST_REMOTE_TAIL),
                           SMALL_REMOTE_FILE);
}

lochan_status lch_parquet_open(lch_context *ctx, const char *path, lch_parquet_file **out,
                               lochan_error *err) {
    return lch_parquet_open_sized(ctx, path, 0, out, err);
}

lochan_status lch_parquet_open_sized(lch_context *ctx, const char *path, int64_t bytes,
                                     lch_parquet_file **out, lochan_error *err) {
    size_t tail_size = remote_tail_size(bytes);
    lochan_status status;
    lch_parquet_file *file = lch_alloc_zeroed(1, sizeof *file);
    LCH_NEED(file);
    LCH_CHECK(LCH_GOT(file->path = lch_arena_string(&file->arena, path)));
    LCH_CHECK(lch_input_open_tail(ctx, path, tail_size, &file->input, err));
    if (!lch_path_is_remote(path))
        tail_size = lch_input_size(file->input) <= SMALL_FILE ? SMALL_FILE : TAIL_GUESS;
    LCH_CHECK(lch_error_at(err, load(file, tail_size, err), "%s", path));
    *out = file;
    file = NULL;
done:
    lch_parquet_close(file);
    return status;
}

lochan_status lch_parquet_open_bytes(const char *name, lch_span content, lch_parquet_file **out,
                                     lochan_error *err) {
    lochan_status status;
    lch_parquet_file *file = lch_alloc_zeroed(1, sizeof *file);
    LCH_NEED(file);
    lch_buffer_add(&file->tail, content.data, content.size);
    LCH_CHECK(lch_buffer_status(&file->tail, err));
    LCH_CHECK(LCH_GOT(file->path = lch_arena_string(&file->arena, name)));
    LCH_CHECK(lch_error_at(err, load(file, content.size, err), "%s", name));
    *out = file;
    file = NULL;
done:
    lch_parquet_close(file);
    return status;
}

void lch_parquet_close(lch_parquet_file *file) {
    if (!file)
        return;
    if (file->input)
        lch_input_close(file->input);
    lch_buffer_free(&file->tail);
    lch_arena_free(&file->arena);
    lch_free(file);
}

const lch_field *lch_parquet_schema(const lch_parquet_file *file) {
    return &file->schema;
}

const lch_row_group *lch_parquet_groups(const lch_parquet_file *file, size_t *count) {
    *count = file->footer.group_count;
    return file->groups;
}
