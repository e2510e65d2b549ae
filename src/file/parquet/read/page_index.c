/* Decodes OffsetIndex and ColumnIndex. Field ids are those of parquet.thrift. */
#include "codec/thrift.h"
#include "file/parquet/read/metadata.h"

#define LEAST_LOCATION_BYTES 7

static lch_page_location read_location(lch_thrift_reader *reader) {
    lch_page_location location = {-1, -1};
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        if (field.id == 1)
            location.offset = lch_thrift_read_i64(reader, field);
        else if (field.id == 3)
            location.first_row = lch_thrift_read_i64(reader, field);
        else
            lch_thrift_skip(reader, field);
    }
    return location;
}

static bool are_in_order(const lch_page_location *pages, size_t count, lch_byte_range chunk,
                         int64_t rows) {
    if (pages[0].first_row != 0 || pages[0].offset < chunk.offset)
        return false;
    for (size_t i = 1; i < count; i++)
        if (pages[i].offset <= pages[i - 1].offset || pages[i].first_row <= pages[i - 1].first_row)
            return false;
    return pages[count - 1].offset < chunk.offset + chunk.size && pages[count - 1].first_row < rows;
}

/* An index that does not fit its chunk is left unused, since the pages can do without it. */
lochan_status lch_parquet_page_locations(const lch_parquet_file *file, lch_arena *arena,
                                         size_t group, size_t leaf, lch_page_location **out,
                                         size_t *count, lochan_error *err) {
    const lch_stored_chunk *chunk = &file->footer.groups[group].chunks[leaf];
    *count = 0;
    if (!chunk->offset_index.size || chunk->encrypted)
        return LOCHAN_OK;
    lch_thrift_reader reader = {0};
    LCH_TRY(lch_parquet_fetch(file, arena, chunk->offset_index, &reader.rest, err));
    lch_thrift_field field = {0}, item = {0};
    size_t length = lch_thrift_next(&reader, &field) && field.id == 1
                        ? lch_thrift_enter_list(&reader, field, &item)
                        : 0;
    if (!length || item.type != LCH_THRIFT_STRUCT ||
        length > reader.rest.size / LEAST_LOCATION_BYTES)
        return LOCHAN_OK;
    LCH_NEW(arena, *out, length);
    for (size_t i = 0; i < length; i++)
        (*out)[i] = read_location(&reader);
    if (!reader.failed && are_in_order(*out, length, chunk->pages, file->groups[group].rows))
        *count = length;
    return LOCHAN_OK;
}

typedef struct {
    lch_stored_stats stats;
    bool has_no_bounds; /* "null page", which some writers also say of a page of NaNs */
} page_entry;

static void read_entry_member(lch_thrift_reader *reader, int32_t id, lch_thrift_field item,
                              page_entry *entry) {
    if (id == 1 && item.type <= LCH_THRIFT_FALSE)
        entry->has_no_bounds = lch_thrift_read_bool(reader, item);
    else if (id == 2 && item.type == LCH_THRIFT_BINARY)
        entry->stats.min = lch_thrift_read_binary(reader, item);
    else if (id == 3 && item.type == LCH_THRIFT_BINARY)
        entry->stats.max = lch_thrift_read_binary(reader, item);
    else if (id == 5 && item.type == LCH_THRIFT_I64)
        entry->stats.nulls = lch_thrift_read_i64(reader, item);
    else if (id == 8 && item.type == LCH_THRIFT_I64)
        entry->stats.nans = lch_thrift_read_i64(reader, item);
    else
        lch_thrift_fail(reader);
}

static bool read_entries(lch_span bytes, page_entry *entries, size_t count) {
    for (size_t i = 0; i < count; i++)
        entries[i] = (page_entry){{.nulls = -1, .nans = -1}, true};
    lch_thrift_reader reader = {.rest = bytes};
    for (lch_thrift_field field = {0}, item; lch_thrift_next(&reader, &field);) {
        if (field.id > 3 && field.id != 5 && field.id != 8)
            lch_thrift_skip(&reader, field);
        else if (lch_thrift_enter_list(&reader, field, &item) != count)
            return false;
        else
            for (size_t i = 0; i < count; i++)
                read_entry_member(&reader, field.id, item, &entries[i]);
    }
    return !reader.failed;
}

static lochan_status read_page_bounds(const lch_parquet_file *file, lch_arena *arena, size_t group,
                                      size_t leaf, lch_page_bounds **out, size_t *out_count,
                                      lochan_error *err) {
    const lch_stored_chunk *chunk = &file->footer.groups[group].chunks[leaf];
    lch_page_location *locations = NULL;
    size_t count = 0;
    if (chunk->column_index.size)
        LCH_TRY(lch_parquet_page_locations(file, arena, group, leaf, &locations, &count, err));
    if (!count)
        return LOCHAN_OK;

    lch_span bytes = {0};
    page_entry *entries;
    LCH_TRY(lch_parquet_fetch(file, arena, chunk->column_index, &bytes, err));
    LCH_NEW(arena, entries, count);
    if (!read_entries(bytes, entries, count))
        return LOCHAN_OK;
    LCH_NEW(arena, *out, count);
    for (size_t i = 0; i < count; i++) {
        int64_t first = locations[i].first_row;
        int64_t end = i + 1 < count ? locations[i + 1].first_row : file->groups[group].rows;
        lch_stored_stats *stats = &entries[i].stats;
        if (entries[i].has_no_bounds) {
            stats->min = stats->max = (lch_span){0};
            stats->nulls = stats->nulls == end - first ? stats->nulls : -1;
        }
        (*out)[i] = (lch_page_bounds){
            first, lch_parquet_trusted_bounds(&file->leaves[leaf], stats, end - first)};
    }
    *out_count = count;
    return LOCHAN_OK;
}

lochan_status lch_parquet_page_bounds(const lch_parquet_file *file, lch_arena *arena, size_t group,
                                      const lch_field *leaf, lch_page_bounds **out, size_t *count,
                                      lochan_error *err) {
    *out = NULL;
    *count = 0;
    lochan_status status =
        read_page_bounds(file, arena, group, file->nodes[leaf->ordinal].leaf, out, count, err);
    return lch_error_at(err, status, "%s", file->path);
}
