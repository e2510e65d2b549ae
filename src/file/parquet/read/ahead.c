/* Tells storage which bytes the cursors will need, so that a remote file takes few requests. */
#include "file/parquet/read/metadata.h"

#define HEADER_BYTES 256                    /* a cursor looks this far for a page's header */
#define LARGEST_INDEXES ((int64_t)16 << 20) /* past this they are fetched one by one */

bool lch_parquet_is_remote(const lch_parquet_file *file) {
    return file->input && lch_path_is_remote(file->path);
}

static void widen(lch_byte_range *whole, lch_byte_range part) {
    int64_t end = whole->size ? LCH_MAX(whole->offset + whole->size, part.offset + part.size)
                              : part.offset + part.size;
    whole->offset = whole->size ? LCH_MIN(whole->offset, part.offset) : part.offset;
    whole->size = end - whole->offset;
}

lochan_status lch_parquet_load_indexes(lch_parquet_file *file, lochan_error *err) {
    lch_byte_range all = {0};
    for (size_t group = 0; group < file->footer.group_count; group++) {
        for (size_t leaf = 0; leaf < file->leaf_count; leaf++) {
            const lch_stored_chunk *chunk = &file->footer.groups[group].chunks[leaf];
            if (chunk->column_index.size && lch_parquet_holds(file, chunk->column_index))
                widen(&all, chunk->column_index);
            if (chunk->offset_index.size && lch_parquet_holds(file, chunk->offset_index))
                widen(&all, chunk->offset_index);
        }
    }
    if (!all.size || all.size > LARGEST_INDEXES)
        return LOCHAN_OK;
    lch_span indexes;
    LCH_TRY(lch_parquet_fetch(file, &file->arena, all, &indexes, err));
    file->indexes = indexes;
    file->indexes_offset = all.offset;
    return LOCHAN_OK;
}

static lochan_status want_bytes(lch_parquet_file *file, int64_t offset, int64_t end,
                                lochan_error *err) {
    LCH_PUSH(&file->arena, file->wanted, file->wanted_count,
             (lch_byte_range){offset, end - offset});
    return LOCHAN_OK;
}

static lochan_status want_pages(lch_parquet_file *file, const lch_page_location *pages,
                                size_t page_count, lch_byte_range chunk, const lch_row_span *rows,
                                size_t count, lochan_error *err) {
    int64_t chunk_end = chunk.offset + chunk.size;
    LCH_TRY(want_bytes(file, chunk.offset, LCH_MIN(pages->offset + HEADER_BYTES, chunk_end), err));
    size_t last = 0;
    for (size_t i = 0; i < count; i++) {
        while (last + 1 < page_count && pages[last + 1].first_row <= rows[i].start)
            last++;
        size_t first = last;
        while (last + 1 < page_count && pages[last + 1].first_row < rows[i].end)
            last++;
        int64_t end = last + 1 < page_count ? pages[last + 1].offset + HEADER_BYTES : chunk_end;
        LCH_TRY(want_bytes(file, pages[first].offset, LCH_MIN(end, chunk_end), err));
    }
    return LOCHAN_OK;
}

static lochan_status want_leaf(lch_parquet_file *file, size_t group, size_t leaf,
                               const lch_row_span *rows, size_t count, lochan_error *err) {
    lch_byte_range chunk = file->footer.groups[group].chunks[leaf].pages;
    lch_arena arena = {0};
    lch_page_location *pages = NULL;
    size_t page_count = 0;
    lochan_status status;
    if (count > 1 || rows->end - rows->start < file->groups[group].rows)
        LCH_CHECK(lch_parquet_page_locations(file, &arena, group, leaf, &pages, &page_count, err));
    status = page_count ? want_pages(file, pages, page_count, chunk, rows, count, err)
                        : want_bytes(file, chunk.offset, chunk.offset + chunk.size, err);
done:
    lch_arena_free(&arena);
    return status;
}

lochan_status lch_parquet_want(lch_parquet_file *file, size_t group, const lch_field *field,
                               const lch_row_span *rows, size_t count, lochan_error *err) {
    if (!lch_is_nested(field->type))
        return want_leaf(file, group, file->nodes[field->ordinal].leaf, rows, count, err);
    for (size_t i = 0; i < field->child_count; i++)
        LCH_TRY(lch_parquet_want(file, group, &field->children[i], rows, count, err));
    return LOCHAN_OK;
}

lochan_status lch_parquet_fetch_wanted(lch_parquet_file *file, lochan_error *err) {
    return lch_input_expect(file->input, file->wanted, file->wanted_count, err);
}

lochan_status lch_parquet_fetch_all(lch_parquet_file *file, lochan_error *err) {
    return file->input ? lch_input_expect(file->input, &(lch_byte_range){0, file->size}, 1, err)
                       : LOCHAN_OK;
}

void lch_parquet_forget(const lch_parquet_file *file, size_t group) {
    for (size_t leaf = 0; file->wanted_count && leaf < file->leaf_count; leaf++)
        lch_input_forget(file->input, file->footer.groups[group].chunks[leaf].pages);
}
