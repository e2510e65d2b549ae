#include "codec/avro.h"

#include "base/expansion.h"
#include "base/system.h"

#include <stdatomic.h>

#define MAGIC "Obj\1"
#define MARKER_SIZE 16
#define WRITTEN_BLOCK_BYTES 65536
#define MAX_HEADER_ENTRIES 10000

static const struct {
    const char *name;
    lch_codec codec;
} codecs[] = {{"null", LCH_UNCOMPRESSED},
              {"deflate", LCH_DEFLATE},
              {"snappy", LCH_SNAPPY},
              {"zstandard", LCH_ZSTD}};

bool lch_avro_boolean(lch_avro_cursor *cursor) {
    lch_span byte = lch_avro_fixed(cursor, 1);
    return byte.size && byte.data[0];
}

float lch_avro_float(lch_avro_cursor *cursor) {
    float value = 0;
    lch_span bytes = lch_avro_fixed(cursor, sizeof value);
    memcpy(&value, bytes.data, bytes.size);
    return value;
}

double lch_avro_double(lch_avro_cursor *cursor) {
    double value = 0;
    lch_span bytes = lch_avro_fixed(cursor, sizeof value);
    memcpy(&value, bytes.data, bytes.size);
    return value;
}

size_t lch_avro_items(lch_avro_cursor *cursor) {
    int64_t stored = lch_avro_long(cursor);
    uint64_t count = (uint64_t)stored;
    if (stored < 0) {
        count = 0 - count;
        lch_avro_long(cursor); /* the run's size in bytes */
    }
    if (count <= (size_t)(cursor->end - cursor->at))
        return count;
    lch_avro_reject(cursor);
    return 0;
}

static inline void skip(lch_avro_cursor *cursor, const lch_avro_type *type) {
    if (type->kind == LCH_AVRO_INT || type->kind == LCH_AVRO_LONG)
        lch_avro_long(cursor);
    else if (type->kind == LCH_AVRO_BYTES || type->kind == LCH_AVRO_STRING)
        lch_avro_bytes(cursor);
    else if (!type->takes_no_bytes)
        lch_avro_skip(cursor, type);
}

static void skip_collection(lch_avro_cursor *cursor, const lch_avro_type *type) {
    const lch_avro_type *first = type->members[0].type;
    const lch_avro_type *item =
        type->kind == LCH_AVRO_ARRAY && first->kind == LCH_AVRO_RECORD ? first : type;
    for (size_t count; (count = lch_avro_items(cursor));)
        for (size_t i = 0; i < count && !first->takes_no_bytes && !cursor->failed; i++)
            for (size_t member = 0; member < item->count; member++)
                skip(cursor, item->members[member].type);
}

void lch_avro_skip(lch_avro_cursor *cursor, const lch_avro_type *type) {
    type = lch_avro_branch(cursor, type);
    switch (type->kind) {
    case LCH_AVRO_BOOLEAN:
        lch_avro_fixed(cursor, 1);
        break;
    case LCH_AVRO_INT:
    case LCH_AVRO_LONG:
    case LCH_AVRO_ENUM:
        lch_avro_long(cursor);
        break;
    case LCH_AVRO_FLOAT:
        lch_avro_fixed(cursor, sizeof(float));
        break;
    case LCH_AVRO_DOUBLE:
        lch_avro_fixed(cursor, sizeof(double));
        break;
    case LCH_AVRO_BYTES:
    case LCH_AVRO_STRING:
        lch_avro_bytes(cursor);
        break;
    case LCH_AVRO_FIXED:
        lch_avro_fixed(cursor, type->size);
        break;
    case LCH_AVRO_ARRAY:
    case LCH_AVRO_MAP:
        skip_collection(cursor, type);
        break;
    case LCH_AVRO_RECORD:
        for (size_t i = 0; i < type->count; i++)
            skip(cursor, type->members[i].type);
        break;
    default:
        break;
    }
}

static lochan_status damaged(lochan_error *err) {
    return lch_fail(err, LOCHAN_CORRUPT, "the Avro file is cut short or damaged");
}

static lochan_status read_metadata(lch_arena *arena, lch_avro_cursor *cursor, lch_options *out,
                                   lochan_error *err) {
    for (size_t count; (count = lch_avro_items(cursor));) {
        if (count > MAX_HEADER_ENTRIES - out->count)
            return lch_fail(err, LOCHAN_CORRUPT, "the Avro header has over %d entries",
                            MAX_HEADER_ENTRIES);
        for (size_t i = 0; i < count; i++) {
            lch_option entry;
            LCH_NEED(entry.key = lch_arena_text(arena, lch_avro_bytes(cursor)));
            LCH_NEED(entry.value = lch_arena_text(arena, lch_avro_bytes(cursor)));
            LCH_PUSH(arena, out->items, out->count, entry);
        }
    }
    return cursor->failed ? damaged(err) : LOCHAN_OK;
}

static lochan_status find_codec(const char *name, lch_codec *out, lochan_error *err) {
    for (size_t i = 0; i < LCH_COUNT(codecs); i++) {
        *out = codecs[i].codec;
        if (strcmp(name, codecs[i].name) == 0)
            return LOCHAN_OK;
    }
    return lch_fail(err, LOCHAN_UNSUPPORTED, "the Avro codec \"%.*s\" is not supported",
                    LCH_SHOW(lch_span_of(name)));
}

lochan_status lch_avro_open_unparsed(lch_arena *arena, lch_span content, lch_avro_file *out,
                                     lochan_error *err) {
    *out = (lch_avro_file){.size = content.size};
    LCH_NEW(arena, out->unpacked, 1);
    lch_avro_cursor cursor = lch_avro_cursor_of(content);
    if (!lch_span_equal(lch_avro_fixed(&cursor, strlen(MAGIC)), lch_span_of(MAGIC)))
        return lch_fail(err, LOCHAN_CORRUPT, "this is not an Avro file");
    LCH_TRY(read_metadata(arena, &cursor, &out->metadata, err));
    out->schema_json = lch_span_of(lch_options_get(&out->metadata, "avro.schema", ""));
    LCH_TRY(find_codec(lch_options_get(&out->metadata, "avro.codec", "null"), &out->codec, err));
    lch_span marker = lch_avro_fixed(&cursor, MARKER_SIZE);
    while (cursor.at < cursor.end) {
        lch_avro_block block = {.records = lch_avro_long(&cursor)};
        block.stored = lch_avro_bytes(&cursor);
        if (block.records < 0 || !lch_span_equal(lch_avro_fixed(&cursor, MARKER_SIZE), marker))
            return damaged(err);
        LCH_PUSH(arena, out->blocks, out->block_count, block);
    }
    return cursor.failed ? damaged(err) : LOCHAN_OK;
}

lochan_status lch_avro_open(lch_arena *arena, lch_span content, lch_avro_file *out,
                            lochan_error *err) {
    LCH_TRY(lch_avro_open_unparsed(arena, content, out, err));
    return lch_avro_schema_parse(arena, out->schema_json, &out->schema, err);
}

static lochan_status unpack(lch_codec codec, lch_span stored, lch_buffer *out, lochan_error *err) {
    size_t limit = lch_expansion_limit(LCH_AVRO_BLOCK, stored.size);
    out->size = 0;
    if (codec != LCH_SNAPPY)
        return lch_decompress_all(codec, stored, limit, out, err);
    if (stored.size < sizeof(uint32_t))
        return damaged(err);
    stored.size -= sizeof(uint32_t);
    LCH_TRY(lch_decompress_all(codec, stored, limit, out, err));
    uint32_t checksum = __builtin_bswap32(lch_load32(stored.data + stored.size));
    return checksum == lch_crc32(lch_buffer_span(out)) ? LOCHAN_OK : damaged(err);
}

lochan_status lch_avro_block_open(const lch_avro_file *file, size_t index, lch_buffer *scratch,
                                  lch_avro_cursor *out, lochan_error *err) {
    const lch_avro_block *block = &file->blocks[index];
    lch_span records = block->stored;
    if (file->codec != LCH_UNCOMPRESSED) {
        LCH_TRY(unpack(file->codec, block->stored, scratch, err));
        records = lch_buffer_span(scratch);
    }
    size_t sum = file->unpacked ? atomic_fetch_add(file->unpacked, records.size) + records.size : 0;
    LCH_TRY(lch_check_expansion(LCH_MANIFEST, file->size, sum, err));
    if ((uint64_t)block->records > records.size && !(file->schema && file->schema->takes_no_bytes))
        return damaged(err);
    *out = lch_avro_cursor_of(records);
    return LOCHAN_OK;
}

static void put_entry(lch_buffer *out, const char *key, lch_span value) {
    lch_avro_put_bytes(out, lch_span_of(key));
    lch_avro_put_bytes(out, value);
}

void lch_avro_writer_init(lch_avro_writer *writer, lch_span schema_json,
                          const lch_options *metadata, lch_codec codec) {
    *writer = (lch_avro_writer){.codec = codec, .marker = {lch_random(), lch_random()}};
    const char *codec_name = "";
    for (size_t i = 0; i < LCH_COUNT(codecs); i++)
        if (codecs[i].codec == codec)
            codec_name = codecs[i].name;
    lch_buffer *out = &writer->file;
    lch_buffer_string(out, MAGIC);
    lch_avro_put_long(out, (int64_t)metadata->count + 2);
    put_entry(out, "avro.schema", schema_json);
    put_entry(out, "avro.codec", lch_span_of(codec_name));
    for (size_t i = 0; i < metadata->count; i++)
        put_entry(out, metadata->items[i].key, lch_span_of(metadata->items[i].value));
    lch_avro_put_long(out, 0);
    lch_buffer_add(out, writer->marker, MARKER_SIZE);
}

static lochan_status end_block(lch_avro_writer *writer, lochan_error *err) {
    LCH_TRY(lch_buffer_status(&writer->records, err));
    lch_span records = lch_buffer_span(&writer->records);
    writer->packed.size = 0;
    LCH_TRY(lch_compress(writer->codec, 0, records, &writer->packed, err));
    LCH_TRY(lch_check_expansion(LCH_AVRO_BLOCK, writer->packed.size, records.size, err));
    if (writer->codec == LCH_SNAPPY) {
        uint32_t checksum = __builtin_bswap32(lch_crc32(records));
        lch_buffer_add(&writer->packed, &checksum, sizeof checksum);
    }
    lch_avro_put_long(&writer->file, writer->record_count);
    lch_avro_put_bytes(&writer->file, lch_buffer_span(&writer->packed));
    lch_buffer_add(&writer->file, writer->marker, MARKER_SIZE);
    writer->unpacked += records.size;
    writer->records.size = 0;
    writer->record_count = 0;
    return lch_buffer_status(&writer->packed, err);
}

lochan_status lch_avro_end_record(lch_avro_writer *writer, lochan_error *err) {
    writer->record_count++;
    return writer->records.size >= WRITTEN_BLOCK_BYTES ? end_block(writer, err) : LOCHAN_OK;
}

lochan_status lch_avro_writer_finish(lch_avro_writer *writer, lch_span *out, lochan_error *err) {
    if (writer->record_count)
        LCH_TRY(end_block(writer, err));
    *out = lch_buffer_span(&writer->file);
    LCH_TRY(lch_buffer_status(&writer->file, err));
    return lch_check_expansion(LCH_MANIFEST, out->size, writer->unpacked, err);
}

void lch_avro_writer_free(lch_avro_writer *writer) {
    lch_buffer_free(&writer->file);
    lch_buffer_free(&writer->records);
    lch_buffer_free(&writer->packed);
}
