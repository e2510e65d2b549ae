#include "file/parquet/write/chunk.h"

#include "base/expansion.h"
#include "codec/thrift.h"
#include "file/parquet/write/dictionary.h"
#include "file/parquet/write/hybrid.h"
#include "file/parquet/write/levels.h"

#include <math.h>

/* A page stays in the second cache until it is compressed, and is small enough to skip. */
#define PAGE_BYTES ((size_t)256 << 10)
#define PAGE_LEVELS 32768

/* Room before a page's plain values for its levels, so that the values need not move. */
#define LEVELS_ROOM (PAGE_LEVELS / 8 + 256)

/* Past these, looking a value up costs more than compressing it. */
#define DICTIONARY_ENTRIES ((size_t)128 << 10)
#define DICTIONARY_BYTES ((size_t)4 << 20)

typedef enum { TRYING_CODES, WRITING_CODES, WRITING_PLAIN } value_form;

typedef struct {
    const lch_parquet_layout *layout;
    const lch_leaf_layout *leaf;
    lch_encoded_chunk *chunk;
    size_t rows, rows_done, page_first_row;

    value_form form;
    lch_page_dictionary dictionary;
    size_t entries_before_page;

    lch_page_levels levels;
    lch_buffer plain; /* LEVELS_ROOM, then values */
    lch_buffer codes; /* uint32 */
    lch_buffer body;
} chunk_encoder;

static lch_span plain_values(const chunk_encoder *encoder) {
    return (lch_span){encoder->plain.data + LEVELS_ROOM, encoder->plain.size - LEVELS_ROOM};
}

static const uint32_t *page_codes(const chunk_encoder *encoder) {
    return (const void *)encoder->codes.data;
}

static size_t code_count(const chunk_encoder *encoder) {
    return encoder->codes.size / sizeof(uint32_t);
}

static void write_header(lch_buffer *out, lch_page_type type, lch_parquet_encoding encoding,
                         size_t count, size_t plain_size, lch_span stored) {
    lch_thrift_writer thrift = {.out = out};
    lch_thrift_begin_struct(&thrift, LCH_THRIFT_ITEM);
    lch_thrift_write_i32(&thrift, 1, type);
    lch_thrift_write_i32(&thrift, 2, (int32_t)plain_size);
    lch_thrift_write_i32(&thrift, 3, (int32_t)stored.size);
    lch_thrift_write_i32(&thrift, 4, (int32_t)lch_crc32(stored));
    lch_thrift_begin_struct(&thrift, type == LCH_PAGE_DATA ? 5 : 7);
    lch_thrift_write_i32(&thrift, 1, (int32_t)count);
    lch_thrift_write_i32(&thrift, 2, encoding);
    if (type == LCH_PAGE_DATA) {
        lch_thrift_write_i32(&thrift, 3, LCH_ENCODING_RLE);
        lch_thrift_write_i32(&thrift, 4, LCH_ENCODING_RLE);
    }
    lch_thrift_end_struct(&thrift);
    lch_thrift_end_struct(&thrift);
}

static lochan_status store_page(chunk_encoder *encoder, lch_page_type type,
                                lch_parquet_encoding encoding, size_t count, lch_span content,
                                lch_encoded_page *page, lochan_error *err) {
    lch_encoded_chunk *chunk = encoder->chunk;
    /* Sizes are stored in 31 bits, and a codec can add to them. */
    if (content.size > INT32_MAX - INT32_MAX / 4 || count > INT32_MAX)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a row of column %s is too large for a Parquet page, which holds 1.5 GB",
                        encoder->leaf->names[0]);
    page->body_start = chunk->bodies.size;
    page->header_start = chunk->headers.size;
    LCH_TRY(
        lch_compress(encoder->layout->codec, encoder->layout->level, content, &chunk->bodies, err));
    page->body_size = chunk->bodies.size - page->body_start;
    LCH_TRY(lch_error_at(err,
                         lch_check_expansion(LCH_PARQUET_PAGE, page->body_size, content.size, err),
                         "column %s", encoder->leaf->names[0]));
    write_header(&chunk->headers, type, encoding, count, content.size,
                 (lch_span){chunk->bodies.data + page->body_start, page->body_size});
    page->header_size = chunk->headers.size - page->header_start;
    chunk->totals.plain_bytes += (int64_t)(page->header_size + content.size);
    chunk->totals.stored_bytes += (int64_t)(page->header_size + page->body_size);
    return lch_buffer_status(&chunk->headers, err);
}

/* Measures the entries that the page uses, which in the first page are all there are. */
static lochan_status measure_codes(chunk_encoder *encoder, lch_statistics *out, lochan_error *err) {
    lch_page_dictionary *dictionary = &encoder->dictionary;
    lch_arena *arena = &encoder->chunk->arena;
    lch_span used = lch_buffer_span(&dictionary->plain);
    if (encoder->entries_before_page > 0) {
        LCH_NEED(lch_page_dictionary_used(dictionary, page_codes(encoder), code_count(encoder),
                                          &encoder->plain));
        used = plain_values(encoder);
    }
    LCH_TRY(lch_statistics_measure(out, arena, encoder->leaf, used, err));
    if (out->nans == 0)
        return LOCHAN_OK;
    /* Each NaN must count as often as it occurs. */
    encoder->plain.size = LEVELS_ROOM;
    lch_page_dictionary_decode(dictionary, page_codes(encoder), code_count(encoder),
                               &encoder->plain);
    LCH_TRY(lch_buffer_status(&encoder->plain, err));
    return lch_statistics_measure(out, arena, encoder->leaf, plain_values(encoder), err);
}

/* These two put the values behind the levels, which are in `body`. */
static lch_span finish_codes(chunk_encoder *encoder) {
    unsigned width = lch_hybrid_width((uint32_t)encoder->dictionary.count - 1);
    lch_buffer_byte(&encoder->body, (int)width);
    lch_hybrid_write(&encoder->body, page_codes(encoder), code_count(encoder), width);
    return lch_buffer_span(&encoder->body);
}

static lch_span finish_plain(chunk_encoder *encoder) {
    char *values = encoder->plain.data + LEVELS_ROOM;
    size_t size = plain_values(encoder).size;
    if (encoder->leaf->physical == LCH_PHYSICAL_BOOLEAN)
        size = lch_plain_pack_booleans(values, size);
    lch_span levels = lch_buffer_span(&encoder->body);
    if (levels.size <= LEVELS_ROOM)
        return (lch_span){memcpy(values - levels.size, levels.data, levels.size),
                          levels.size + size};
    lch_buffer_add(&encoder->body, values, size);
    return lch_buffer_span(&encoder->body);
}

/* Ends the trial. Drawing n values from d equally likely ones repeats about n * n / 2d of them,
 * and a dictionary pays if the whole chunk has at least 2d. */
static void choose_form(chunk_encoder *encoder) {
    double drawn = (double)code_count(encoder);
    double repeats = drawn - (double)encoder->dictionary.count;
    double share_seen = (double)encoder->rows_done / (double)encoder->rows;
    encoder->form = WRITING_CODES;
    if (repeats > 0 && repeats >= drawn * LCH_MIN(share_seen, 0.5))
        return;
    lch_page_dictionary_decode(&encoder->dictionary, page_codes(encoder), code_count(encoder),
                               &encoder->plain);
    encoder->codes.size = 0;
    encoder->form = WRITING_PLAIN;
}

static bool dictionary_is_full(const chunk_encoder *encoder) {
    return encoder->dictionary.count >= DICTIONARY_ENTRIES ||
           encoder->dictionary.plain.size >= DICTIONARY_BYTES;
}

/* Whether nearly every value of the page was new, so that the trial misled. */
static bool values_stopped_repeating(const chunk_encoder *encoder) {
    size_t added = encoder->dictionary.count - encoder->entries_before_page;
    return added > LCH_BLOCK_VALUES && added > code_count(encoder) - code_count(encoder) / 8;
}

static lochan_status close_page(chunk_encoder *encoder, lochan_error *err) {
    lch_encoded_chunk *chunk = encoder->chunk;
    if (encoder->form == TRYING_CODES)
        choose_form(encoder);
    LCH_TRY(lch_buffer_status(&encoder->plain, err));
    bool coded = encoder->form == WRITING_CODES;
    size_t count = encoder->levels.count;
    lch_encoded_page page = {
        .first_row = (int64_t)encoder->page_first_row,
        .statistics = {.values = (int64_t)count, .nulls = (int64_t)encoder->levels.nulls},
    };
    LCH_TRY(coded ? measure_codes(encoder, &page.statistics, err)
                  : lch_statistics_measure(&page.statistics, &chunk->arena, encoder->leaf,
                                           plain_values(encoder), err));
    lch_page_levels_flush(&encoder->levels, encoder->leaf, &encoder->body);
    lch_span content = coded ? finish_codes(encoder) : finish_plain(encoder);
    LCH_TRY(lch_buffer_status(&encoder->body, err));
    LCH_TRY(store_page(encoder, LCH_PAGE_DATA,
                       coded ? LCH_ENCODING_RLE_DICTIONARY : LCH_ENCODING_PLAIN, count, content,
                       &page, err));
    LCH_PUSH(&chunk->arena, chunk->pages, chunk->page_count, page);
    lch_statistics_merge(&chunk->totals.statistics, encoder->leaf, &page.statistics);
    chunk->totals.coded_pages += coded;
    chunk->totals.plain_pages += !coded;

    if (coded && (dictionary_is_full(encoder) || values_stopped_repeating(encoder)))
        encoder->form = WRITING_PLAIN;
    encoder->entries_before_page = encoder->dictionary.count;
    encoder->page_first_row = encoder->rows_done;
    encoder->plain.size = LEVELS_ROOM;
    encoder->codes.size = encoder->body.size = 0;
    return LOCHAN_OK;
}

static lochan_status add_block(chunk_encoder *encoder, lch_picked block, lochan_error *err) {
    if (encoder->form == WRITING_PLAIN) {
        uint32_t scratch[LCH_BLOCK_VALUES];
        if (block.vector->dictionary)
            block = lch_pick_entries(block, scratch);
        lch_plain_append(encoder->leaf, block, &encoder->plain);
        return lch_buffer_status(&encoder->plain, err);
    }
    size_t size = block.count * sizeof(uint32_t);
    uint32_t *codes = (void *)lch_buffer_reserve(&encoder->codes, size);
    LCH_NEED(codes && lch_page_dictionary_encode(&encoder->dictionary, block, codes));
    encoder->codes.size += size;
    return LOCHAN_OK;
}

/* Roughly what some rows would add to the page. */
static size_t size_in_page(const chunk_encoder *encoder, lch_piece rows) {
    lch_piece values = lch_leaf_rows(encoder->leaf, rows);
    if (values.length == 0 || encoder->leaf->width > 0)
        return values.length * encoder->leaf->width;
    size_t size = values.length * sizeof(uint32_t);
    if (!values.vector->dictionary) {
        const int32_t *offsets = lch_vector_offsets(values.vector) + values.start;
        size += (size_t)(offsets[values.length] - offsets[0]);
    } else if (encoder->form != WRITING_CODES) {
        const uint32_t *codes = (const uint32_t *)values.vector->values + values.start;
        for (size_t i = 0; i < values.length; i++)
            size += lch_vector_text(values.vector->dictionary, codes[i]).size;
    }
    return size;
}

/* Takes the next few rows off the piece. A page ends only between rows, as its index requires. */
static lochan_status add_rows(chunk_encoder *encoder, lch_piece *piece, lochan_error *err) {
    lch_piece rows = {piece->vector, piece->start, LCH_MIN(piece->length, LCH_BLOCK_VALUES)};
    while (rows.length > 1 && size_in_page(encoder, rows) > PAGE_BYTES)
        rows.length /= 2;
    piece->start += rows.length;
    piece->length -= rows.length;
    encoder->rows_done += rows.length;

    lch_picked values;
    LCH_TRY(lch_page_levels_add(&encoder->levels, encoder->leaf, rows, &values, err));
    for (size_t done = 0; done < values.count; done += LCH_BLOCK_VALUES) {
        lch_picked block = values;
        block.count = LCH_MIN(values.count - done, LCH_BLOCK_VALUES);
        if (block.rows)
            block.rows += done;
        else
            block.start += done;
        LCH_TRY(add_block(encoder, block, err));
    }
    return LOCHAN_OK;
}

static bool page_is_full(const chunk_encoder *encoder) {
    return encoder->levels.count >= PAGE_LEVELS || plain_values(encoder).size >= PAGE_BYTES ||
           (encoder->form != WRITING_PLAIN && dictionary_is_full(encoder));
}

static lochan_status encode(chunk_encoder *encoder, const lch_piece *pieces, size_t count,
                            lochan_error *err) {
    lch_encoded_chunk *chunk = encoder->chunk;
    LCH_NEED(lch_buffer_reserve(&encoder->plain, LEVELS_ROOM));
    encoder->plain.size = LEVELS_ROOM;
    /* Enough values that a dictionary worth having shows about 16 repeats. */
    size_t trial = (size_t)(4 * sqrt((double)encoder->rows));
    for (size_t i = 0; i < count; i++) {
        for (lch_piece rest = pieces[i]; rest.length > 0;) {
            LCH_TRY(add_rows(encoder, &rest, err));
            if (encoder->form == TRYING_CODES && code_count(encoder) >= trial)
                choose_form(encoder);
            if (page_is_full(encoder) || encoder->rows_done == encoder->rows)
                LCH_TRY(close_page(encoder, err));
        }
    }
    if (chunk->totals.coded_pages == 0)
        return LOCHAN_OK;
    LCH_TRY(store_page(encoder, LCH_PAGE_DICTIONARY, LCH_ENCODING_PLAIN, encoder->dictionary.count,
                       lch_buffer_span(&encoder->dictionary.plain), &chunk->dictionary, err));
    chunk->totals.dictionary_bytes = chunk->dictionary.header_size + chunk->dictionary.body_size;
    return LOCHAN_OK;
}

lochan_status lch_chunk_encode(const lch_parquet_layout *layout, const lch_leaf_layout *leaf,
                               const lch_piece *pieces, size_t count, lch_encoded_chunk *chunk,
                               lochan_error *err) {
    chunk_encoder encoder = {
        .layout = layout, .leaf = leaf, .chunk = chunk, .dictionary = {.leaf = leaf}};
    if (leaf->physical == LCH_PHYSICAL_BOOLEAN || leaf->physical == LCH_PHYSICAL_FIXED)
        encoder.form = WRITING_PLAIN;
    for (size_t i = 0; i < count; i++)
        encoder.rows += pieces[i].length;
    lochan_status status = encode(&encoder, pieces, count, err);
    lch_page_dictionary_free(&encoder.dictionary);
    lch_page_levels_free(&encoder.levels);
    lch_buffer_free(&encoder.plain);
    lch_buffer_free(&encoder.codes);
    lch_buffer_free(&encoder.body);
    return status;
}

void lch_encoded_chunk_free(lch_encoded_chunk *chunk) {
    lch_buffer_free(&chunk->headers);
    lch_buffer_free(&chunk->bodies);
    lch_arena_free(&chunk->arena);
}
