#include "file/text/file.h"

#include "file/text/split.h"

/* Columns that a row leaves out take memory too, so the size of the text is no bound. */
#define BATCH_CELLS ((size_t)4 << 20)

lch_text_place lch_chunk_place(const lch_text_chunk *chunk, const char *at) {
    size_t lines = lch_count_lines((lch_span){chunk->text.data, (size_t)(at - chunk->text.data)});
    return (lch_text_place){chunk->file->name, chunk->first_line + (int64_t)lines};
}

lochan_status lch_chunk_check_encoding(const lch_text_chunk *chunk, lochan_error *err) {
    lch_span text = lch_buffer_span(&chunk->text);
    size_t valid = lch_utf8_valid_size(text);
    if (valid == text.size)
        return LOCHAN_OK;
    lch_error_set(err, LOCHAN_INVALID,
                  "the text is not UTF-8: name its encoding with --encoding, such as windows-1252 "
                  "or UTF-16");
    return lch_text_error_at(err, LOCHAN_INVALID, lch_chunk_place(chunk, text.data + valid));
}

size_t lch_text_batch_rows(const lch_text_columns *columns) {
    return LCH_MIN(BATCH_CELLS / (columns->column_count + 1), 2 * LCH_BATCH_ROWS);
}
