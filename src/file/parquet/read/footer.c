/* Decodes FileMetaData. The numbers in the cases are the field ids of parquet.thrift. */
#include "codec/thrift.h"
#include "file/parquet/read/metadata.h"

/* Reads a union of empty structs, and gives the id of its member. */
static int32_t read_choice(lch_thrift_reader *reader, lch_thrift_field outer) {
    int32_t choice = 0;
    if (!lch_thrift_enter_struct(reader, outer))
        return choice;
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        choice = field.id;
        lch_thrift_skip(reader, field);
    }
    return choice;
}

static void read_logical_detail(lch_thrift_reader *reader, lch_thrift_field field,
                                lch_schema_element *element) {
    bool is_time =
        element->logical == LCH_LOGICAL_TIME || element->logical == LCH_LOGICAL_TIMESTAMP;
    if (element->logical == LCH_LOGICAL_DECIMAL && field.id == 1)
        element->scale = lch_thrift_read_i32(reader, field);
    else if (element->logical == LCH_LOGICAL_DECIMAL && field.id == 2)
        element->precision = lch_thrift_read_i32(reader, field);
    else if (element->logical == LCH_LOGICAL_INTEGER && field.id == 1)
        element->bits = lch_thrift_read_i32(reader, field);
    else if (element->logical == LCH_LOGICAL_INTEGER && field.id == 2)
        element->is_signed = lch_thrift_read_bool(reader, field);
    else if (is_time && field.id == 1)
        element->is_utc = lch_thrift_read_bool(reader, field);
    else if (is_time && field.id == 2)
        element->unit = read_choice(reader, field);
    else
        lch_thrift_skip(reader, field);
}

static void read_logical_type(lch_thrift_reader *reader, lch_schema_element *element) {
    for (lch_thrift_field choice = {0}; lch_thrift_next(reader, &choice);) {
        element->logical = choice.id;
        if (lch_thrift_enter_struct(reader, choice))
            for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);)
                read_logical_detail(reader, field, element);
    }
}

static lch_schema_element read_element(lch_thrift_reader *reader) {
    lch_schema_element element = {.physical = LCH_NO_PHYSICAL, .converted = LCH_CONVERTED_NONE};
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        switch (field.id) {
        case 1:
            element.physical = lch_thrift_read_i32(reader, field);
            break;
        case 2:
            element.length = lch_thrift_read_i32(reader, field);
            break;
        case 3:
            element.repetition = lch_thrift_read_i32(reader, field);
            break;
        case 4:
            element.name = lch_thrift_read_binary(reader, field);
            break;
        case 5:
            element.child_count = lch_thrift_read_i32(reader, field);
            break;
        case 6:
            element.converted = lch_thrift_read_i32(reader, field);
            break;
        case 7:
            element.scale = lch_thrift_read_i32(reader, field);
            break;
        case 8:
            element.precision = lch_thrift_read_i32(reader, field);
            break;
        case 9:
            element.id = lch_id_from_stored(lch_thrift_read_i32(reader, field));
            break;
        case 10:
            if (lch_thrift_enter_struct(reader, field))
                read_logical_type(reader, &element);
            break;
        default:
            lch_thrift_skip(reader, field);
        }
    }
    if (!element.name.data)
        lch_thrift_fail(reader);
    return element;
}

static void read_stats(lch_thrift_reader *reader, lch_stored_stats *stats) {
    lch_span old_min = {0}, old_max = {0};
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        bool is_bytes = field.type == LCH_THRIFT_BINARY, is_count = field.type == LCH_THRIFT_I64;
        if (field.id == 1 && is_bytes)
            old_max = lch_thrift_read_binary(reader, field);
        else if (field.id == 2 && is_bytes)
            old_min = lch_thrift_read_binary(reader, field);
        else if (field.id == 3 && is_count)
            stats->nulls = lch_thrift_read_i64(reader, field);
        else if (field.id == 5 && is_bytes)
            stats->max = lch_thrift_read_binary(reader, field);
        else if (field.id == 6 && is_bytes)
            stats->min = lch_thrift_read_binary(reader, field);
        else if (field.id == 9 && is_count)
            stats->nans = lch_thrift_read_i64(reader, field);
        else
            lch_thrift_skip(reader, field);
    }
    if (!stats->min.data && !stats->max.data) {
        stats->min = old_min;
        stats->max = old_max;
        stats->deprecated = true;
    }
}

static void read_column_metadata(lch_thrift_reader *reader, lch_stored_chunk *chunk) {
    int64_t dictionary = 0;
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        switch (field.id) {
        case 4:
            chunk->codec = lch_thrift_read_i32(reader, field);
            break;
        case 5:
            chunk->values = lch_thrift_read_i64(reader, field);
            break;
        case 6:
            chunk->plain_bytes = lch_thrift_read_i64(reader, field);
            break;
        case 7:
            chunk->pages.size = lch_thrift_read_i64(reader, field);
            break;
        case 9:
            chunk->pages.offset = lch_thrift_read_i64(reader, field);
            break;
        case 11:
            dictionary = lch_thrift_read_i64(reader, field);
            break;
        case 12:
            if (lch_thrift_enter_struct(reader, field))
                read_stats(reader, &chunk->stats);
            break;
        default:
            lch_thrift_skip(reader, field);
        }
    }
    /* Some writers give 0 for a dictionary that is absent, or that lies at the data's offset. */
    if (dictionary > 0 && dictionary < chunk->pages.offset)
        chunk->pages.offset = dictionary;
}

static lch_stored_chunk read_chunk(lch_thrift_reader *reader) {
    lch_stored_chunk chunk = {.values = -1, .stats = {.nulls = -1, .nans = -1}};
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        switch (field.id) {
        case 1:
            chunk.external = lch_thrift_read_binary(reader, field).size > 0;
            break;
        case 3:
            if (lch_thrift_enter_struct(reader, field))
                read_column_metadata(reader, &chunk);
            break;
        case 4:
            chunk.offset_index.offset = lch_thrift_read_i64(reader, field);
            break;
        case 5:
            chunk.offset_index.size = lch_thrift_read_i32(reader, field);
            break;
        case 6:
            chunk.column_index.offset = lch_thrift_read_i64(reader, field);
            break;
        case 7:
            chunk.column_index.size = lch_thrift_read_i32(reader, field);
            break;
        case 8:
            chunk.encrypted = true;
            lch_thrift_skip(reader, field);
            break;
        default:
            lch_thrift_skip(reader, field);
        }
    }
    if (chunk.values < 0)
        lch_thrift_fail(reader);
    return chunk;
}

/* Gives the length of a list of structs that take at least `least_bytes` each. */
static size_t enter_structs(lch_thrift_reader *reader, lch_thrift_field field, size_t least_bytes) {
    lch_thrift_field item;
    size_t count = lch_thrift_enter_list(reader, field, &item);
    if (!count || (item.type == LCH_THRIFT_STRUCT && count <= reader->rest.size / least_bytes))
        return count;
    lch_thrift_fail(reader);
    return 0;
}

static lochan_status read_group(lch_arena *arena, lch_thrift_reader *reader,
                                lch_stored_group *group, lochan_error *err) {
    *group = (lch_stored_group){.rows = -1};
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        if (field.id == 1) {
            group->chunk_count = enter_structs(reader, field, 10);
            LCH_NEW(arena, group->chunks, group->chunk_count);
            for (size_t i = 0; i < group->chunk_count; i++)
                group->chunks[i] = read_chunk(reader);
        } else if (field.id == 3) {
            group->rows = lch_thrift_read_i64(reader, field);
        } else {
            lch_thrift_skip(reader, field);
        }
    }
    if (group->rows < 0)
        lch_thrift_fail(reader);
    return LOCHAN_OK;
}

static lochan_status read_groups(lch_arena *arena, lch_thrift_reader *reader,
                                 lch_thrift_field field, lch_stored_footer *footer,
                                 lochan_error *err) {
    size_t count = enter_structs(reader, field, 3);
    LCH_NEW(arena, footer->groups, count);
    footer->group_count = 0;
    for (; count; count--) {
        lch_stored_group *group = &footer->groups[footer->group_count];
        LCH_TRY(read_group(arena, reader, group, err));
        footer->group_count += group->rows > 0;
    }
    return LOCHAN_OK;
}

static lochan_status read_property(lch_arena *arena, lch_thrift_reader *reader,
                                   lch_options *properties, lochan_error *err) {
    lch_span key = {0}, value = {"", 0};
    for (lch_thrift_field field = {0}; lch_thrift_next(reader, &field);) {
        if (field.id == 1)
            key = lch_thrift_read_binary(reader, field);
        else if (field.id == 2)
            value = lch_thrift_read_binary(reader, field);
        else
            lch_thrift_skip(reader, field);
    }
    if (!key.data)
        return LOCHAN_OK;
    lch_option property = {lch_arena_text(arena, key), lch_arena_text(arena, value)};
    LCH_NEED(property.key && property.value);
    LCH_PUSH(arena, properties->items, properties->count, property);
    return LOCHAN_OK;
}

static lochan_status read_member(lch_arena *arena, lch_thrift_reader *reader,
                                 lch_thrift_field field, lch_stored_footer *footer,
                                 lochan_error *err) {
    switch (field.id) {
    case 2:
        footer->element_count = enter_structs(reader, field, 3);
        LCH_NEW(arena, footer->elements, footer->element_count);
        for (size_t i = 0; i < footer->element_count; i++)
            footer->elements[i] = read_element(reader);
        return LOCHAN_OK;
    case 4:
        return read_groups(arena, reader, field, footer, err);
    case 5:
        for (size_t count = enter_structs(reader, field, 1); count; count--)
            LCH_TRY(read_property(arena, reader, &footer->properties, err));
        return LOCHAN_OK;
    case 6:
        return LCH_GOT(footer->created_by =
                           lch_arena_text(arena, lch_thrift_read_binary(reader, field)));
    case 7:
        footer->order_count = enter_structs(reader, field, 1);
        LCH_NEW(arena, footer->orders, footer->order_count);
        for (size_t i = 0; i < footer->order_count; i++)
            footer->orders[i] = read_choice(reader, (lch_thrift_field){.type = LCH_THRIFT_STRUCT});
        return LOCHAN_OK;
    default:
        lch_thrift_skip(reader, field);
        return LOCHAN_OK;
    }
}

lochan_status lch_footer_decode(lch_arena *arena, lch_span bytes, lch_stored_footer *out,
                                lochan_error *err) {
    *out = (lch_stored_footer){.created_by = ""};
    lch_thrift_reader reader = {.rest = bytes};
    for (lch_thrift_field field = {0}; lch_thrift_next(&reader, &field);)
        LCH_TRY(read_member(arena, &reader, field, out, err));
    if (reader.failed || !out->element_count || !out->groups)
        return lch_parquet_damaged(err, "its footer cannot be decoded");
    return LOCHAN_OK;
}
