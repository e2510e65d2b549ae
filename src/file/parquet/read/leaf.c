#include "file/parquet/read/leaf.h"

#define LEVELS_STEP 4096
#define MAX_LEVELS (LCH_MAX_BATCH_BYTES / sizeof(int32_t)) /* in one batch */
#define LENGTH_SIZE 4 /* before the levels of a version 1 page */

static lochan_status expect_levels(bool sound, lochan_error *err) {
    return sound ? LOCHAN_OK : lch_parquet_damaged(err, "a page's levels cannot be decoded");
}

static unsigned level_width(unsigned max_level) {
    return max_level ? 32 - (unsigned)__builtin_clz(max_level) : 0;
}

/* The deprecated BIT_PACKED fills bytes from the top, so it is repacked from the bottom. */
static void repack(const char *from, unsigned width, size_t count, uint8_t *to) {
    memset(to, 0, lch_bitmap_bytes(count * width));
    for (size_t first = 0; first < count * width; first += width)
        for (size_t bit = 0; bit < width; bit++)
            lch_bit_put(to, first + width - 1 - bit,
                        lch_bit((const uint8_t *)from, (first + bit) ^ 7));
}

/* Takes one kind of levels off the front of a version 1 page. */
static bool take_levels(lch_leaf_reader *reader, int32_t encoding, unsigned max_level,
                        lch_span *content, lch_hybrid_reader *out) {
    unsigned width = level_width(max_level);
    size_t size = 0, count = reader->pages.header.count;
    if (!width) {
        *out = lch_hybrid_of_runs((lch_span){0}, 0);
    } else if (encoding == LCH_ENCODING_RLE) {
        size = LENGTH_SIZE + (size_t)lch_load32(content->data);
        if (size > content->size)
            return false;
        *out =
            lch_hybrid_of_runs((lch_span){content->data + LENGTH_SIZE, size - LENGTH_SIZE}, width);
    } else {
        size = lch_bitmap_bytes(count * width);
        if (encoding != LCH_ENCODING_BIT_PACKED || size > content->size)
            return false;
        char *copy = reader->level_copies.data + reader->level_copies.size;
        repack(content->data, width, count, (uint8_t *)copy);
        reader->level_copies.size += size;
        *out = lch_hybrid_of_packed((lch_span){copy, size}, width);
    }
    *content = lch_span_after(*content, size);
    return true;
}

static bool has_repacked_levels(const lch_leaf_reader *reader) {
    const lch_page_header *header = &reader->pages.header;
    lch_nesting nesting = reader->leaf->nesting;
    return (nesting.repetition && header->repetition_encoding == LCH_ENCODING_BIT_PACKED) ||
           (nesting.defined && header->definition_encoding == LCH_ENCODING_BIT_PACKED);
}

/* Leaves only the values in the page's content. */
static lochan_status start_levels(lch_leaf_reader *reader, lch_page_body *body, lochan_error *err) {
    const lch_page_header *header = &reader->pages.header;
    lch_nesting nesting = reader->leaf->nesting;
    if (header->type == LCH_PAGE_DATA_V2) {
        lch_span repetitions = {body->levels.data, header->repetition_size};
        lch_span definitions = {body->levels.data + repetitions.size, header->definition_size};
        reader->repetition_runs = lch_hybrid_of_runs(repetitions, level_width(nesting.repetition));
        reader->definition_runs = lch_hybrid_of_runs(definitions, level_width(nesting.defined));
        return LOCHAN_OK;
    }
    if (has_repacked_levels(reader)) {
        reader->level_copies.size = 0;
        LCH_NEED(lch_buffer_reserve(&reader->level_copies, body->content.size));
    }
    return expect_levels(take_levels(reader, header->repetition_encoding, nesting.repetition,
                                     &body->content, &reader->repetition_runs) &&
                             take_levels(reader, header->definition_encoding, nesting.defined,
                                         &body->content, &reader->definition_runs),
                         err);
}

static lochan_status start_values(lch_leaf_reader *reader, lch_span values, lochan_error *err) {
    reader->page_waits = false;
    reader->pages_read++;
    return lch_decoder_start(&reader->decoder, reader->pages.header.encoding, values, err);
}

static lochan_status load_page(lch_leaf_reader *reader, lochan_error *err) {
    lch_page_body body;
    LCH_TRY(lch_page_source_load(&reader->pages, NULL, &body, err));
    LCH_TRY(start_levels(reader, &body, err));
    return start_values(reader, body.content, err);
}

/* Whether the page looks like a few bytes of levels and then the vector's values, none missing. */
static bool is_ready_made(const lch_leaf_reader *reader, size_t *levels_size) {
    const lch_stored_leaf *leaf = reader->leaf;
    size_t size = reader->page_left * leaf->stored_width;
    *levels_size = lch_page_source_content_size(&reader->pages) - size;
    return reader->pages.header.encoding == LCH_ENCODING_PLAIN && size &&
           leaf->conversion == LCH_CONVERT_NOTHING && leaf->type.kind > LCH_BOOL &&
           *levels_size <= LCH_VALUES_HEADROOM && !has_repacked_levels(reader);
}

/* Loads a page that will be read whole. If it is ready made, it is decompressed straight into the
 * vector. Its levels then land on the values before, which are put back. */
static lochan_status load_whole_page(lch_leaf_reader *reader, lochan_error *err) {
    size_t size;
    if (!is_ready_made(reader, &size))
        return load_page(reader, err);
    char *room, saved[LCH_VALUES_HEADROOM];
    lch_page_body body;
    LCH_TRY(lch_values_room(&reader->values, reader->page_left, &room, err));
    memcpy(saved, room - size, size);
    LCH_TRY(lch_page_source_load(&reader->pages, room - size, &body, err));
    reader->level_copies.size = 0;
    char *levels = lch_buffer_reserve(&reader->level_copies, size);
    LCH_NEED(levels);
    memcpy(levels, room - size, size);
    memcpy(room - size, saved, size);

    lch_span values = {room, body.content.size - size};
    body.content = (lch_span){levels, size};
    if (start_levels(reader, &body, err) != LOCHAN_OK || body.content.size)
        return load_page(reader, err); /* a few NULLs made it look the same */
    return start_values(reader, values, err);
}

static lochan_status load_dictionary(lch_leaf_reader *reader, lochan_error *err) {
    const lch_page_header *header = &reader->pages.header;
    if (reader->started)
        return lch_parquet_damaged(err, "a dictionary is not the first page of its column");
    if (header->encoding != LCH_ENCODING_PLAIN && !lch_encoding_has_codes(header->encoding))
        return lch_parquet_damaged(err, "a dictionary has an unknown encoding");
    lch_page_body body;
    LCH_TRY(lch_page_source_load(&reader->pages, NULL, &body, err));
    return lch_values_set_dictionary(&reader->values, &reader->decoder, body.content, header->count,
                                     err);
}

/* Moves to the header of the next data page that is not empty. */
static lochan_status next_page(lch_leaf_reader *reader, lochan_error *err) {
    const lch_page_header *header = &reader->pages.header;
    do {
        LCH_TRY(lch_page_source_next(&reader->pages, err));
        if (header->type == LCH_PAGE_DICTIONARY)
            LCH_TRY(load_dictionary(reader, err));
        reader->started = true;
    } while ((header->type != LCH_PAGE_DATA && header->type != LCH_PAGE_DATA_V2) || !header->count);
    if ((int64_t)header->count > reader->chunk_left)
        return lch_parquet_damaged(err, "a page has more values than its column chunk");
    reader->chunk_left -= (int64_t)header->count;
    reader->page_left = header->count;
    reader->page_waits = true;
    reader->ahead.size = reader->ahead_taken = 0;
    return LOCHAN_OK;
}

/* Decodes definition levels to the batch's validity, and counts the values among them. */
static lochan_status read_validity(lch_leaf_reader *reader, size_t count, size_t *present,
                                   lochan_error *err) {
    size_t start = reader->slots;
    reader->slots += count;
    *present = count;
    if (!reader->leaf->nesting.defined)
        return LOCHAN_OK;
    reader->validity.size = lch_bitmap_bytes(start);
    LCH_NEED(lch_buffer_reserve(&reader->validity, lch_bitmap_bytes(count)));
    return expect_levels(lch_hybrid_read_bits(&reader->definition_runs,
                                              (uint8_t *)reader->validity.data, start, count,
                                              present),
                         err);
}

/* The same for a nested leaf, whose levels are kept. */
static lochan_status read_definitions(lch_leaf_reader *reader, size_t count, size_t *present,
                                      lochan_error *err) {
    lch_nesting nesting = reader->leaf->nesting;
    if (reader->definitions.size + count > MAX_LEVELS)
        return lch_batch_too_large(err);
    reader->validity.size = lch_bitmap_bytes(reader->slots);
    uint8_t *levels = (uint8_t *)lch_buffer_reserve(&reader->definitions, count);
    LCH_NEED(levels && lch_buffer_reserve(&reader->validity, lch_bitmap_bytes(count)));
    LCH_TRY(expect_levels(
        lch_hybrid_read_bytes(&reader->definition_runs, levels, count, nesting.defined + 1U), err));
    reader->definitions.size += count;

    uint8_t *validity = (uint8_t *)reader->validity.data;
    size_t slot = reader->slots, values = 0;
    for (size_t i = 0; i < count; i++) {
        lch_bit_put(validity, slot, levels[i] == nesting.defined);
        values += levels[i] == nesting.defined;
        slot += levels[i] >= nesting.slot;
    }
    reader->slots = slot;
    *present = values;
    return LOCHAN_OK;
}

static void forget_levels(lch_leaf_reader *reader) {
    reader->slots = reader->repetitions.size = reader->definitions.size = 0;
}

/* Takes `count` levels and their values from the current page. */
static lochan_status take(lch_leaf_reader *reader, size_t count, bool keep, lochan_error *err) {
    size_t present = 0, page_left = reader->page_left;
    LCH_TRY(reader->leaf->has_optional_parent ? read_definitions(reader, count, &present, err)
                                              : read_validity(reader, count, &present, err));
    reader->page_left -= count;
    if (keep)
        return lch_values_add(&reader->values, &reader->decoder, present, page_left, err);
    forget_levels(reader);
    return lch_decoder_skip(&reader->decoder, present, err);
}

/* Outside lists, each level is a row. */
static lochan_status take_flat_rows(lch_leaf_reader *reader, size_t rows, bool keep,
                                    lochan_error *err) {
    for (size_t step; rows; rows -= step) {
        if (!reader->page_left)
            LCH_TRY(next_page(reader, err));
        step = LCH_MIN(rows, reader->page_left);
        bool finishes_page = step == reader->page_left;
        if (!keep && finishes_page) {
            reader->page_left = 0;
            continue;
        }
        if (reader->page_waits)
            LCH_TRY(finishes_page ? load_whole_page(reader, err) : load_page(reader, err));
        if (!keep)
            step = LCH_MIN(step, LCH_BATCH_ROWS);
        LCH_TRY(take(reader, step, keep, err));
    }
    return LOCHAN_OK;
}

/* Gives the next repetition levels of the page, without taking them. */
static lochan_status look_ahead(lch_leaf_reader *reader, lch_span *out, lochan_error *err) {
    if (!reader->page_left)
        LCH_TRY(next_page(reader, err));
    if (reader->page_waits)
        LCH_TRY(load_page(reader, err));
    lch_buffer *ahead = &reader->ahead;
    if (reader->ahead_taken == ahead->size) {
        size_t count = LCH_MIN(reader->page_left, LEVELS_STEP);
        ahead->size = reader->ahead_taken = 0;
        LCH_NEED(lch_buffer_reserve(ahead, count));
        LCH_TRY(
            expect_levels(lch_hybrid_read_bytes(&reader->repetition_runs, (uint8_t *)ahead->data,
                                                count, reader->leaf->nesting.repetition + 1U),
                          err));
        ahead->size = count;
    }
    *out = (lch_span){ahead->data + reader->ahead_taken, ahead->size - reader->ahead_taken};
    return LOCHAN_OK;
}

/* A row may go on in the next page, unless the chunk has an offset index. */
static bool row_may_go_on(const lch_leaf_reader *reader) {
    return reader->page_left || (!reader->location_count && reader->chunk_left &&
                                 reader->pages.next < reader->pages.end);
}

/* Inside lists, a row starts at each repetition level of 0. */
static lochan_status take_repeated_rows(lch_leaf_reader *reader, size_t rows, bool keep,
                                        lochan_error *err) {
    for (bool first = true; rows || row_may_go_on(reader); first = false) {
        lch_span levels;
        LCH_TRY(look_ahead(reader, &levels, err));
        LCH_TRY(expect_levels(!first || levels.data[0] == 0, err));
        size_t count = 0;
        for (; count < levels.size && (rows || levels.data[count]); count++)
            rows -= levels.data[count] == 0;
        if (!count)
            break;
        lch_buffer_add(&reader->repetitions, levels.data, count);
        LCH_TRY(lch_buffer_status(&reader->repetitions, err));
        reader->ahead_taken += count;
        LCH_TRY(take(reader, count, keep, err));
    }
    return LOCHAN_OK;
}

static lochan_status take_rows(lch_leaf_reader *reader, size_t rows, bool keep, lochan_error *err) {
    forget_levels(reader);
    reader->row += (int64_t)rows;
    if (!rows)
        return LOCHAN_OK;
    return reader->leaf->nesting.repetition ? take_repeated_rows(reader, rows, keep, err)
                                            : take_flat_rows(reader, rows, keep, err);
}

/* Goes straight to the page that holds `row`, if there is an offset index and it is a later one. */
static lochan_status jump_towards(lch_leaf_reader *reader, int64_t row, lochan_error *err) {
    if (!reader->sought_locations)
        LCH_TRY(lch_parquet_page_locations(reader->pages.file, &reader->arena, reader->group,
                                           reader->index, &reader->locations,
                                           &reader->location_count, err));
    reader->sought_locations = true;
    if (!reader->location_count)
        return LOCHAN_OK;
    const lch_page_location *page = reader->locations;
    for (size_t count = reader->location_count; count > 1; count -= count / 2)
        page += page[count / 2].first_row <= row ? count / 2 : 0;
    if (page->offset >= reader->pages.next && page->first_row > reader->row) {
        reader->pages.next = page->offset;
        reader->row = page->first_row;
        reader->page_left = 0;
    }
    return LOCHAN_OK;
}

static lochan_status skip_to(lch_leaf_reader *reader, int64_t row, lochan_error *err) {
    size_t rows = (size_t)(row - reader->row);
    if (rows && (reader->leaf->nesting.repetition || rows > reader->page_left))
        LCH_TRY(jump_towards(reader, row, err));
    return take_rows(reader, (size_t)(row - reader->row), false, err);
}

/* If rows of the average length are too many for a batch, there is no need to fill one to see. */
static bool has_overlong_rows(const lch_leaf_reader *reader, size_t rows) {
    const lch_parquet_file *file = reader->pages.file;
    size_t count;
    int64_t all_rows = lch_parquet_groups(file, &count)[reader->group].rows;
    int64_t levels = file->footer.groups[reader->group].chunks[reader->index].values;
    return rows && all_rows > 0 && levels / all_rows > (int64_t)(MAX_LEVELS / rows);
}

lochan_status lch_leaf_read(lch_leaf_reader *reader, int64_t first_row, size_t rows,
                            lch_vector **out, lochan_error *err) {
    if (reader->leaf->nesting.repetition && has_overlong_rows(reader, rows))
        return lch_batch_too_large(err);
    if (!reader->started)
        LCH_TRY(next_page(reader, err)); /* loads the dictionary */
    LCH_TRY(skip_to(reader, first_row, err));
    lch_values_begin(&reader->values, rows);
    LCH_TRY(take_rows(reader, rows, true, err));
    return lch_values_finish(&reader->values, reader->slots, &reader->validity, out, err);
}

lochan_status lch_leaf_open(lch_leaf_reader *reader, const lch_parquet_file *file, size_t group,
                            size_t index, lochan_error *err) {
    const lch_stored_leaf *leaf = &file->leaves[index];
    const lch_stored_chunk *chunk = &file->footer.groups[group].chunks[index];
    reader->leaf = reader->decoder.leaf = reader->values.leaf = leaf;
    reader->group = group;
    reader->index = index;
    reader->chunk_left = chunk->values;
    if (leaf->unsupported)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s", leaf->unsupported);
    return lch_page_source_open(&reader->pages, file, chunk, err);
}

void lch_leaf_free(lch_leaf_reader *reader) {
    lch_page_source_free(&reader->pages);
    lch_decoder_free(&reader->decoder);
    lch_values_free(&reader->values);
    lch_buffer_free(&reader->level_copies);
    lch_buffer_free(&reader->ahead);
    lch_buffer_free(&reader->repetitions);
    lch_buffer_free(&reader->definitions);
    lch_buffer_free(&reader->validity);
    lch_arena_free(&reader->arena);
}
