#include "file/parquet/write/footer.h"

#include "codec/thrift.h"

/* Most readers do not know the NaN count, and would take bounds as proof that `x > max` matches
 * no row, though NaN does. So a chunk with NaNs states no bounds. */
static bool states_bounds(const lch_statistics *statistics) {
    return statistics->nans == 0;
}

static lch_boundary_order order_of_pages(const lch_leaf_layout *leaf,
                                         const lch_encoded_chunk *chunk) {
    bool ascending = true, descending = true;
    lch_statistics previous = {0};
    for (size_t i = 0; i < chunk->page_count; i++) {
        lch_statistics page = lch_statistics_stated(leaf, chunk->pages[i].statistics);
        if (!page.bounded)
            continue;
        if (previous.bounded) {
            int mins = lch_statistics_compare(leaf, previous.min, page.min);
            int maxes = lch_statistics_compare(leaf, previous.max, page.max);
            ascending &= mins <= 0 && maxes <= 0;
            descending &= mins >= 0 && maxes >= 0;
        }
        previous = page;
    }
    return ascending    ? LCH_BOUNDARY_ASCENDING
           : descending ? LCH_BOUNDARY_DESCENDING
                        : LCH_BOUNDARY_UNORDERED;
}

static void write_page_bounds(lch_thrift_writer *thrift, const lch_leaf_layout *leaf,
                              const lch_encoded_chunk *chunk, bool upper) {
    lch_thrift_begin_list(thrift, upper ? 3 : 2, LCH_THRIFT_BINARY, chunk->page_count);
    for (size_t i = 0; i < chunk->page_count; i++) {
        lch_statistics page = lch_statistics_stated(leaf, chunk->pages[i].statistics);
        lch_thrift_write_binary(thrift, LCH_THRIFT_ITEM, upper ? page.max : page.min);
    }
}

static void write_column_index(lch_buffer *out, const lch_leaf_layout *leaf,
                               const lch_encoded_chunk *chunk) {
    lch_thrift_writer thrift = {.out = out};
    size_t count = chunk->page_count;
    lch_thrift_begin_struct(&thrift, LCH_THRIFT_ITEM);
    lch_thrift_begin_list(&thrift, 1, LCH_THRIFT_TRUE, count);
    for (size_t i = 0; i < count; i++)
        lch_thrift_write_bool(&thrift, LCH_THRIFT_ITEM, !chunk->pages[i].statistics.bounded);
    write_page_bounds(&thrift, leaf, chunk, false);
    write_page_bounds(&thrift, leaf, chunk, true);
    lch_thrift_write_i32(&thrift, 4, order_of_pages(leaf, chunk));
    lch_thrift_begin_list(&thrift, 5, LCH_THRIFT_I64, count);
    for (size_t i = 0; i < count; i++)
        lch_thrift_write_i64(&thrift, LCH_THRIFT_ITEM, chunk->pages[i].statistics.nulls);
    if (lch_is_real(leaf->field->type)) {
        lch_thrift_begin_list(&thrift, 8, LCH_THRIFT_I64, count);
        for (size_t i = 0; i < count; i++)
            lch_thrift_write_i64(&thrift, LCH_THRIFT_ITEM, chunk->pages[i].statistics.nans);
    }
    lch_thrift_end_struct(&thrift);
}

static void write_offset_index(lch_buffer *out, const lch_encoded_chunk *chunk, int64_t offset) {
    lch_thrift_writer thrift = {.out = out};
    offset += (int64_t)chunk->totals.dictionary_bytes;
    lch_thrift_begin_struct(&thrift, LCH_THRIFT_ITEM);
    lch_thrift_begin_list(&thrift, 1, LCH_THRIFT_STRUCT, chunk->page_count);
    for (size_t i = 0; i < chunk->page_count; i++) {
        const lch_encoded_page *page = &chunk->pages[i];
        int32_t size = (int32_t)(page->header_size + page->body_size);
        lch_thrift_begin_struct(&thrift, LCH_THRIFT_ITEM);
        lch_thrift_write_i64(&thrift, 1, offset);
        lch_thrift_write_i32(&thrift, 2, size);
        lch_thrift_write_i64(&thrift, 3, page->first_row);
        lch_thrift_end_struct(&thrift);
        offset += size;
    }
    lch_thrift_end_struct(&thrift);
}

void lch_footer_add_index(lch_footer_draft *draft, const lch_leaf_layout *leaf,
                          const lch_encoded_chunk *chunk, lch_written_chunk *written) {
    written->column_index.start = draft->column_indexes.size;
    if (states_bounds(&chunk->totals.statistics) && leaf->field->type.kind != LCH_NULL)
        write_column_index(&draft->column_indexes, leaf, chunk);
    written->column_index.size = draft->column_indexes.size - written->column_index.start;
    written->offset_index.start = draft->offset_indexes.size;
    write_offset_index(&draft->offset_indexes, chunk, written->offset);
    written->offset_index.size = draft->offset_indexes.size - written->offset_index.start;
}

static void write_statistics(lch_thrift_writer *thrift, const lch_leaf_layout *leaf,
                             lch_statistics statistics) {
    lch_thrift_begin_struct(thrift, 12);
    lch_thrift_write_i64(thrift, 3, statistics.nulls);
    if (statistics.bounded && states_bounds(&statistics)) {
        lch_thrift_write_binary(thrift, 5, statistics.max);
        lch_thrift_write_binary(thrift, 6, statistics.min);
        lch_thrift_write_bool(thrift, 7, !statistics.shortened);
        lch_thrift_write_bool(thrift, 8, !statistics.shortened);
    }
    if (lch_is_real(leaf->field->type))
        lch_thrift_write_i64(thrift, 9, statistics.nans);
    lch_thrift_end_struct(thrift);
}

static void write_page_count(lch_thrift_writer *thrift, lch_page_type type,
                             lch_parquet_encoding encoding, size_t count) {
    if (count == 0)
        return;
    lch_thrift_begin_struct(thrift, LCH_THRIFT_ITEM);
    lch_thrift_write_i32(thrift, 1, type);
    lch_thrift_write_i32(thrift, 2, encoding);
    lch_thrift_write_i32(thrift, 3, (int32_t)count);
    lch_thrift_end_struct(thrift);
}

static void write_chunk_metadata(lch_thrift_writer *thrift, const lch_parquet_layout *layout,
                                 const lch_leaf_layout *leaf, const lch_written_chunk *chunk) {
    const lch_chunk_totals *totals = &chunk->totals;
    bool coded = totals->coded_pages > 0;
    lch_thrift_begin_struct(thrift, 3);
    lch_thrift_write_i32(thrift, 1, leaf->physical);
    lch_thrift_begin_list(thrift, 2, LCH_THRIFT_I32, 2 + coded);
    lch_thrift_write_i32(thrift, LCH_THRIFT_ITEM, LCH_ENCODING_PLAIN);
    lch_thrift_write_i32(thrift, LCH_THRIFT_ITEM, LCH_ENCODING_RLE);
    if (coded)
        lch_thrift_write_i32(thrift, LCH_THRIFT_ITEM, LCH_ENCODING_RLE_DICTIONARY);
    lch_thrift_begin_list(thrift, 3, LCH_THRIFT_BINARY, leaf->name_count);
    for (size_t i = 0; i < leaf->name_count; i++)
        lch_thrift_write_binary(thrift, LCH_THRIFT_ITEM, lch_span_of(leaf->names[i]));
    lch_thrift_write_i32(thrift, 4, layout->stored_codec);
    lch_thrift_write_i64(thrift, 5, totals->statistics.values);
    lch_thrift_write_i64(thrift, 6, totals->plain_bytes);
    lch_thrift_write_i64(thrift, 7, totals->stored_bytes);
    lch_thrift_write_i64(thrift, 9, chunk->offset + (int64_t)totals->dictionary_bytes);
    if (coded)
        lch_thrift_write_i64(thrift, 11, chunk->offset);
    write_statistics(thrift, leaf, lch_statistics_stated(leaf, totals->statistics));
    lch_thrift_begin_list(thrift, 13, LCH_THRIFT_STRUCT, 2 * coded + (totals->plain_pages > 0));
    write_page_count(thrift, LCH_PAGE_DICTIONARY, LCH_ENCODING_PLAIN, coded);
    write_page_count(thrift, LCH_PAGE_DATA, LCH_ENCODING_RLE_DICTIONARY, totals->coded_pages);
    write_page_count(thrift, LCH_PAGE_DATA, LCH_ENCODING_PLAIN, totals->plain_pages);
    lch_thrift_end_struct(thrift);
}

static void write_index_range(lch_thrift_writer *thrift, int id, int64_t base,
                              lch_index_range range) {
    if (range.size == 0)
        return;
    lch_thrift_write_i64(thrift, id, base + (int64_t)range.start);
    lch_thrift_write_i32(thrift, id + 1, (int32_t)range.size);
}

static void write_row_group(lch_thrift_writer *thrift, const lch_footer_draft *draft,
                            const lch_written_group *group, int64_t index_offset) {
    const lch_parquet_layout *layout = draft->layout;
    int64_t plain_bytes = 0, stored_bytes = 0;
    lch_thrift_begin_struct(thrift, LCH_THRIFT_ITEM);
    lch_thrift_begin_list(thrift, 1, LCH_THRIFT_STRUCT, layout->leaf_count);
    for (size_t i = 0; i < layout->leaf_count; i++) {
        const lch_written_chunk *chunk = &group->chunks[i];
        lch_thrift_begin_struct(thrift, LCH_THRIFT_ITEM);
        lch_thrift_write_i64(thrift, 2, 0);
        write_chunk_metadata(thrift, layout, &layout->leaves[i], chunk);
        write_index_range(thrift, 4, index_offset + (int64_t)draft->column_indexes.size,
                          chunk->offset_index);
        write_index_range(thrift, 6, index_offset, chunk->column_index);
        lch_thrift_end_struct(thrift);
        plain_bytes += chunk->totals.plain_bytes;
        stored_bytes += chunk->totals.stored_bytes;
    }
    lch_thrift_write_i64(thrift, 2, plain_bytes);
    lch_thrift_write_i64(thrift, 3, group->rows);
    lch_thrift_write_i64(thrift, 5, group->chunks[0].offset);
    lch_thrift_write_i64(thrift, 6, stored_bytes);
    lch_thrift_end_struct(thrift);
}

/* Without this key Spark 3 refuses dates before 1582 and timestamps before 1900, unsure of their
 * calendar. From 3.0 on it means the proleptic Gregorian one. */
static void write_properties(lch_thrift_writer *thrift) {
    lch_thrift_begin_list(thrift, 5, LCH_THRIFT_STRUCT, 1);
    lch_thrift_begin_struct(thrift, LCH_THRIFT_ITEM);
    lch_thrift_write_binary(thrift, 1, lch_span_of("org.apache.spark.version"));
    lch_thrift_write_binary(thrift, 2, lch_span_of("3.5.0"));
    lch_thrift_end_struct(thrift);
}

static void write_column_orders(lch_thrift_writer *thrift, size_t count) {
    lch_thrift_begin_list(thrift, 7, LCH_THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) {
        lch_thrift_begin_struct(thrift, LCH_THRIFT_ITEM);
        lch_thrift_begin_struct(thrift, LCH_ORDER_OF_TYPE);
        lch_thrift_end_struct(thrift);
        lch_thrift_end_struct(thrift);
    }
}

void lch_footer_write(const lch_footer_draft *draft, int64_t index_offset, lch_buffer *out) {
    const lch_parquet_layout *layout = draft->layout;
    lch_thrift_writer thrift = {.out = out};
    lch_thrift_begin_struct(&thrift, LCH_THRIFT_ITEM);
    lch_thrift_write_i32(&thrift, 1, 1);
    lch_thrift_begin_list(&thrift, 2, LCH_THRIFT_STRUCT, layout->element_count);
    lch_buffer_add(out, layout->elements.data, layout->elements.size);
    lch_thrift_write_i64(&thrift, 3, draft->rows);
    lch_thrift_begin_list(&thrift, 4, LCH_THRIFT_STRUCT, draft->group_count);
    for (size_t i = 0; i < draft->group_count; i++)
        write_row_group(&thrift, draft, &draft->groups[i], index_offset);
    write_properties(&thrift);
    lch_thrift_write_binary(&thrift, 6, lch_span_of("lochan version " LOCHAN_VERSION_TEXT));
    write_column_orders(&thrift, layout->leaf_count);
    lch_thrift_end_struct(&thrift);
}
