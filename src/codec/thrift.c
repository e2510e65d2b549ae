#include "codec/thrift.h"

#define LONG_LIST 15 /* in a list's header: the count follows as a varint */

void lch_thrift_fail(lch_thrift_reader *reader) {
    reader->failed = true;
    reader->rest.size = 0;
}

static lch_span take_bytes(lch_thrift_reader *reader, uint64_t size) {
    if (size > reader->rest.size) {
        lch_thrift_fail(reader);
        size = 0;
    }
    lch_span bytes = {reader->rest.data, size};
    reader->rest.data += size;
    reader->rest.size -= size;
    return bytes;
}

static uint8_t take_byte(lch_thrift_reader *reader) {
    lch_span byte = take_bytes(reader, 1);
    return byte.size ? (uint8_t)byte.data[0] : 0;
}

static uint64_t take_varint(lch_thrift_reader *reader) {
    uint64_t value = 0;
    if (!lch_take_varint(&reader->rest, &value))
        lch_thrift_fail(reader);
    return value;
}

/* Every item takes at least a byte. */
static size_t checked_count(lch_thrift_reader *reader, uint64_t count) {
    if (count <= reader->rest.size)
        return count;
    lch_thrift_fail(reader);
    return 0;
}

static size_t take_list_header(lch_thrift_reader *reader, lch_thrift_field *item) {
    uint8_t header = take_byte(reader);
    *item = (lch_thrift_field){.type = header & 15};
    return checked_count(reader, header >> 4 == LONG_LIST ? take_varint(reader) : header >> 4);
}

bool lch_thrift_next(lch_thrift_reader *reader, lch_thrift_field *field) {
    uint8_t header = take_byte(reader);
    if ((header & 15) == LCH_THRIFT_STOP)
        return false;
    int64_t id = header >> 4 ? field->id + (header >> 4) : lch_unzigzag(take_varint(reader));
    if (id == LCH_THRIFT_ITEM || id < INT16_MIN || id > INT16_MAX) {
        lch_thrift_fail(reader);
        return false;
    }
    *field = (lch_thrift_field){(int32_t)id, header & 15};
    return true;
}

static void skip(lch_thrift_reader *reader, lch_thrift_field field, int depth);

static void skip_list(lch_thrift_reader *reader, int depth) {
    lch_thrift_field item;
    for (size_t count = take_list_header(reader, &item); count && !reader->failed; count--)
        skip(reader, item, depth);
}

static void skip_map(lch_thrift_reader *reader, int depth) {
    size_t count = checked_count(reader, take_varint(reader));
    uint8_t types = count ? take_byte(reader) : 0;
    for (; count && !reader->failed; count--) {
        skip(reader, (lch_thrift_field){.type = types >> 4}, depth);
        skip(reader, (lch_thrift_field){.type = types & 15}, depth);
    }
}

static void skip(lch_thrift_reader *reader, lch_thrift_field field, int depth) {
    switch (depth > LCH_MAX_DEPTH ? LCH_THRIFT_STOP : field.type) {
    case LCH_THRIFT_TRUE:
    case LCH_THRIFT_FALSE:
        take_bytes(reader, field.id == LCH_THRIFT_ITEM); /* a field's header holds its value */
        break;
    case LCH_THRIFT_BYTE:
        take_bytes(reader, 1);
        break;
    case LCH_THRIFT_I16:
    case LCH_THRIFT_I32:
    case LCH_THRIFT_I64:
        take_varint(reader);
        break;
    case LCH_THRIFT_DOUBLE:
        take_bytes(reader, 8);
        break;
    case LCH_THRIFT_UUID:
        take_bytes(reader, 16);
        break;
    case LCH_THRIFT_BINARY:
        take_bytes(reader, take_varint(reader));
        break;
    case LCH_THRIFT_LIST:
    case LCH_THRIFT_SET:
        skip_list(reader, depth + 1);
        break;
    case LCH_THRIFT_MAP:
        skip_map(reader, depth + 1);
        break;
    case LCH_THRIFT_STRUCT:
        for (lch_thrift_field member = {0}; lch_thrift_next(reader, &member);)
            skip(reader, member, depth + 1);
        break;
    default:
        lch_thrift_fail(reader);
    }
}

void lch_thrift_skip(lch_thrift_reader *reader, lch_thrift_field field) {
    skip(reader, field, 0);
}

static bool expect(lch_thrift_reader *reader, lch_thrift_field field, lch_thrift_type first,
                   lch_thrift_type last) {
    if (field.type >= first && field.type <= last)
        return true;
    lch_thrift_skip(reader, field);
    return false;
}

bool lch_thrift_read_bool(lch_thrift_reader *reader, lch_thrift_field field) {
    return expect(reader, field, LCH_THRIFT_TRUE, LCH_THRIFT_FALSE) &&
           (field.id == LCH_THRIFT_ITEM ? take_byte(reader) : field.type) == LCH_THRIFT_TRUE;
}

int64_t lch_thrift_read_i64(lch_thrift_reader *reader, lch_thrift_field field) {
    if (!expect(reader, field, LCH_THRIFT_BYTE, LCH_THRIFT_I64))
        return 0;
    return field.type == LCH_THRIFT_BYTE ? (int8_t)take_byte(reader)
                                         : lch_unzigzag(take_varint(reader));
}

int32_t lch_thrift_read_i32(lch_thrift_reader *reader, lch_thrift_field field) {
    int64_t value = lch_thrift_read_i64(reader, field);
    if (value == (int32_t)value)
        return (int32_t)value;
    lch_thrift_fail(reader);
    return 0;
}

lch_span lch_thrift_read_binary(lch_thrift_reader *reader, lch_thrift_field field) {
    bool found = expect(reader, field, LCH_THRIFT_BINARY, LCH_THRIFT_BINARY);
    return take_bytes(reader, found ? take_varint(reader) : 0);
}

bool lch_thrift_enter_struct(lch_thrift_reader *reader, lch_thrift_field field) {
    return expect(reader, field, LCH_THRIFT_STRUCT, LCH_THRIFT_STRUCT);
}

size_t lch_thrift_enter_list(lch_thrift_reader *reader, lch_thrift_field field,
                             lch_thrift_field *item) {
    *item = (lch_thrift_field){0};
    bool found = expect(reader, field, LCH_THRIFT_LIST, LCH_THRIFT_SET);
    return found ? take_list_header(reader, item) : 0;
}

static void write_header(lch_thrift_writer *writer, int id, lch_thrift_type type) {
    if (id == LCH_THRIFT_ITEM)
        return;
    int step = id - writer->last_ids[writer->depth];
    writer->last_ids[writer->depth] = (int16_t)id;
    if (step > 0 && step <= 15) {
        lch_buffer_byte(writer->out, step << 4 | (int)type);
    } else {
        lch_buffer_byte(writer->out, (int)type);
        lch_buffer_varint(writer->out, lch_zigzag(id));
    }
}

static void write_integer(lch_thrift_writer *writer, int id, lch_thrift_type type, int64_t value) {
    write_header(writer, id, type);
    lch_buffer_varint(writer->out, lch_zigzag(value));
}

void lch_thrift_write_bool(lch_thrift_writer *writer, int id, bool value) {
    lch_thrift_type type = value ? LCH_THRIFT_TRUE : LCH_THRIFT_FALSE;
    if (id == LCH_THRIFT_ITEM)
        lch_buffer_byte(writer->out, (int)type);
    else
        write_header(writer, id, type);
}

void lch_thrift_write_byte(lch_thrift_writer *writer, int id, int8_t value) {
    write_header(writer, id, LCH_THRIFT_BYTE);
    lch_buffer_byte(writer->out, value);
}

void lch_thrift_write_i32(lch_thrift_writer *writer, int id, int32_t value) {
    write_integer(writer, id, LCH_THRIFT_I32, value);
}

void lch_thrift_write_i64(lch_thrift_writer *writer, int id, int64_t value) {
    write_integer(writer, id, LCH_THRIFT_I64, value);
}

void lch_thrift_write_binary(lch_thrift_writer *writer, int id, lch_span value) {
    write_header(writer, id, LCH_THRIFT_BINARY);
    lch_buffer_varint(writer->out, value.size);
    lch_buffer_add(writer->out, value.data, value.size);
}

void lch_thrift_begin_struct(lch_thrift_writer *writer, int id) {
    write_header(writer, id, LCH_THRIFT_STRUCT);
    writer->last_ids[++writer->depth] = 0;
}

void lch_thrift_end_struct(lch_thrift_writer *writer) {
    lch_buffer_byte(writer->out, LCH_THRIFT_STOP);
    writer->depth--;
}

void lch_thrift_begin_list(lch_thrift_writer *writer, int id, lch_thrift_type type, size_t count) {
    write_header(writer, id, LCH_THRIFT_LIST);
    lch_buffer_byte(writer->out, (int)(LCH_MIN(count, LONG_LIST) << 4 | type));
    if (count >= LONG_LIST)
        lch_buffer_varint(writer->out, count);
}
