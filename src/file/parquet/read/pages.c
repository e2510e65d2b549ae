#include "file/parquet/read/pages.h"

#include "base/expansion.h"
#include "codec/thrift.h"

#define HEADER_GUESS 256
#define MAX_HEADER (64 << 20) /* only statistics of long values make a header long */
/* Reading ahead grows while pages are read in a row. The most still fits a core's own cache. */
#define MIN_READ_AHEAD (4 << 10)
#define FIRST_READ_AHEAD (64 << 10)
#define MAX_READ_AHEAD (256 << 10)

static lochan_status choose_codec(int32_t stored, lch_codec *out, lochan_error *err) {
    static const lch_codec codecs[] = {
        [LCH_PARQUET_UNCOMPRESSED] = LCH_UNCOMPRESSED,
        [LCH_PARQUET_SNAPPY] = LCH_SNAPPY,
        [LCH_PARQUET_GZIP] = LCH_GZIP,
        [LCH_PARQUET_BROTLI] = LCH_BROTLI,
        [LCH_PARQUET_LZ4_HADOOP] = LCH_LZ4_HADOOP,
        [LCH_PARQUET_ZSTD] = LCH_ZSTD,
        [LCH_PARQUET_LZ4_RAW] = LCH_LZ4,
    };
    if (stored == LCH_PARQUET_LZO)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "LZO compression is not supported; write the file with zstd or snappy");
    if ((size_t)stored >= LCH_COUNT(codecs))
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Parquet's codec number %d is not supported",
                        stored);
    *out = codecs[stored];
    return LOCHAN_OK;
}

lochan_status lch_page_source_open(lch_page_source *pages, const lch_parquet_file *file,
                                   const lch_stored_chunk *chunk, lochan_error *err) {
    *pages = (lch_page_source){
        .file = file,
        .next = chunk->pages.offset,
        .end = chunk->pages.offset + chunk->pages.size,
        .window_offset = chunk->pages.offset,
        .read_ahead = FIRST_READ_AHEAD,
    };
    if (chunk->encrypted)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Parquet encryption is not supported");
    return choose_codec(chunk->codec, &pages->codec, err);
}

void lch_page_source_free(lch_page_source *pages) {
    lch_buffer_free(&pages->window);
    lch_buffer_free(&pages->plain);
}

/* Moves the window to start at `offset`, keeping what it already holds from there on. */
static lochan_status slide_window(lch_page_source *pages, int64_t offset, size_t size,
                                  lochan_error *err) {
    lch_buffer *window = &pages->window;
    size_t passed = (size_t)(offset - pages->window_offset);
    if (passed > window->size) {
        pages->read_ahead = MIN_READ_AHEAD;
        passed = window->size;
    }
    window->size -= passed;
    if (window->size)
        memmove(window->data, window->data + passed, window->size);
    pages->window_offset = offset;

    size_t in_chunk = (size_t)LCH_MAX(pages->end - offset, 0);
    size_t wanted = LCH_MIN(LCH_MAX(size + HEADER_GUESS, pages->read_ahead), in_chunk);
    wanted = lch_input_expected(pages->file->input, offset, wanted);
    size_t extra = LCH_MAX(size, wanted) - window->size;
    char *room = lch_buffer_reserve(window, extra);
    LCH_NEED(room);
    LCH_TRY(lch_input_read(pages->file->input, offset + (int64_t)window->size, extra, room, err));
    window->size += extra;
    pages->read_ahead = LCH_MIN(pages->read_ahead * 4, MAX_READ_AHEAD);
    return LOCHAN_OK;
}

/* The range must lie within the file. */
static lochan_status view(lch_page_source *pages, int64_t offset, size_t size, lch_span *out,
                          lochan_error *err) {
    *out =
        (lch_span){lch_parquet_cached(pages->file, (lch_byte_range){offset, (int64_t)size}), size};
    if (out->data)
        return LOCHAN_OK;
    if (offset < pages->window_offset ||
        (size_t)(offset - pages->window_offset) + size > pages->window.size)
        LCH_TRY(slide_window(pages, offset, size, err));
    out->data = pages->window.data + (offset - pages->window_offset);
    return LOCHAN_OK;
}

static size_t read_size(lch_thrift_reader *reader, lch_thrift_field field) {
    int32_t size = lch_thrift_read_i32(reader, field);
    if (size < 0)
        lch_thrift_fail(reader);
    return (size_t)LCH_MAX(size, 0);
}

/* A DataPageHeader, or a DictionaryPageHeader, which starts the same. */
static void read_header_v1(lch_thrift_reader *reader, lch_page_header *header) {
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        if (field.id == 1)
            header->count = read_size(reader, field);
        else if (field.id == 2)
            header->encoding = lch_thrift_read_i32(reader, field);
        else if (field.id == 3)
            header->definition_encoding = lch_thrift_read_i32(reader, field);
        else if (field.id == 4)
            header->repetition_encoding = lch_thrift_read_i32(reader, field);
        else
            lch_thrift_skip(reader, field);
    }
}

static void read_header_v2(lch_thrift_reader *reader, lch_page_header *header) {
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        if (field.id == 1)
            header->count = read_size(reader, field);
        else if (field.id == 4)
            header->encoding = lch_thrift_read_i32(reader, field);
        else if (field.id == 5)
            header->definition_size = read_size(reader, field);
        else if (field.id == 6)
            header->repetition_size = read_size(reader, field);
        else if (field.id == 7)
            header->compressed = lch_thrift_read_bool(reader, field);
        else
            lch_thrift_skip(reader, field);
    }
}

static void read_header(lch_thrift_reader *reader, lch_page_header *header) {
    *header = (lch_page_header){.type = -1, .compressed = true};
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        bool is_struct = field.type == LCH_THRIFT_STRUCT;
        if (field.id == 1) {
            header->type = lch_thrift_read_i32(reader, field);
        } else if (field.id == 2) {
            header->plain_size = read_size(reader, field);
        } else if (field.id == 3) {
            header->stored_size = read_size(reader, field);
        } else if (field.id == 4) {
            header->checksum = (uint32_t)lch_thrift_read_i32(reader, field);
            header->has_checksum = true;
        } else if ((field.id == 5 || field.id == 7) && is_struct) {
            read_header_v1(reader, header);
        } else if (field.id == 8 && is_struct) {
            read_header_v2(reader, header);
        } else {
            lch_thrift_skip(reader, field);
        }
    }
}

/* A page may end after its chunk does: early Java writers left a header out of the chunk's size. */
lochan_status lch_page_source_next(lch_page_source *pages, lochan_error *err) {
    if (pages->next >= pages->end)
        return lch_parquet_damaged(err, "a column chunk ends before its last row");
    lch_page_header *header = &pages->header;
    size_t most = (size_t)LCH_MIN(pages->end - pages->next, MAX_HEADER), size = 0;
    lch_thrift_reader reader;
    do {
        size = LCH_MIN(size ? size * 16 : HEADER_GUESS, most);
        reader = (lch_thrift_reader){0};
        LCH_TRY(view(pages, pages->next, size, &reader.rest, err));
        read_header(&reader, header);
    } while (reader.failed && size < most);

    size_t levels = header->repetition_size + header->definition_size;
    pages->next += (int64_t)(size - reader.rest.size + header->stored_size);
    if (reader.failed || header->type < 0 || pages->next > pages->file->size ||
        levels > LCH_MIN(header->stored_size, header->plain_size))
        return lch_parquet_damaged(err, "a page's header cannot be decoded");
    return lch_check_expansion(LCH_PARQUET_PAGE, header->stored_size, header->plain_size, err);
}

size_t lch_page_source_content_size(const lch_page_source *pages) {
    return pages->header.plain_size - pages->header.repetition_size - pages->header.definition_size;
}

lochan_status lch_page_source_load(lch_page_source *pages, char *target, lch_page_body *out,
                                   lochan_error *err) {
    const lch_page_header *header = &pages->header;
    lch_span stored = {"", 0};
    if (header->stored_size)
        LCH_TRY(view(pages, pages->next - (int64_t)header->stored_size, header->stored_size,
                     &stored, err));
    else
        LCH_NEED(stored.data = lch_buffer_reserve(&pages->plain, 0));
    if (header->has_checksum && lch_crc32(stored) != header->checksum)
        return lch_parquet_damaged(err, "a page does not match its checksum");

    size_t size = lch_page_source_content_size(pages);
    out->levels = (lch_span){stored.data, header->plain_size - size};
    stored = (lch_span){stored.data + out->levels.size, stored.size - out->levels.size};
    out->content = (lch_span){stored.data, size};
    if (!size) /* writers differ on what nothing compresses to */
        return LOCHAN_OK;
    lch_codec codec = header->compressed ? pages->codec : LCH_UNCOMPRESSED;
    if (!lch_could_decompress_to(codec, stored, size))
        return lch_parquet_damaged(err, "a page does not have the size that its header gives");
    if (codec == LCH_UNCOMPRESSED && !target)
        return LOCHAN_OK;
    if (!target)
        LCH_NEED(target = lch_buffer_reserve(&pages->plain, size));
    out->content.data = target;
    return lch_decompress(codec, stored, target, size, err);
}
