/* Avro: schemas, the binary encoding, and container files. */
#pragma once

#include "base/bits.h"
#include "base/buffer.h"
#include "base/options.h"
#include "codec/compression.h"

typedef enum {
    LCH_AVRO_NULL,
    LCH_AVRO_BOOLEAN,
    LCH_AVRO_INT,
    LCH_AVRO_LONG,
    LCH_AVRO_FLOAT,
    LCH_AVRO_DOUBLE,
    LCH_AVRO_BYTES,
    LCH_AVRO_STRING,
    LCH_AVRO_FIXED,
    LCH_AVRO_ENUM,
    LCH_AVRO_ARRAY, /* one member, the item */
    LCH_AVRO_MAP,   /* two members: the key, which is a string, and the value */
    LCH_AVRO_RECORD,
    LCH_AVRO_UNION
} lch_avro_kind;

#define LCH_AVRO_NO_ID (-1)

typedef struct {
    const char *name; /* "element", "key" or "value" in a collection; "" in a union */
    int32_t id;       /* as stored in field-id, element-id, key-id or value-id */
    const struct lch_avro_type *type;
} lch_avro_member;

typedef struct lch_avro_type {
    lch_avro_kind kind;
    const char *logical; /* logicalType, such as "date" or "map"; "" if there is none */
    int32_t precision, scale;
    bool adjust_to_utc; /* Iceberg's mark on a timestamp; true if it is absent */
    bool takes_no_bytes;
    size_t size;          /* FIXED */
    const char **symbols; /* ENUM: `count` of them */
    lch_avro_member *members;
    size_t count;
    size_t nodes, depth; /* of the tree, with named types written out */
} lch_avro_type;

/* Refuses a type that holds itself, and one that is too deep or too large when written out. */
lochan_status lch_avro_schema_parse(lch_arena *arena, lch_span json, const lch_avro_type **out,
                                    lochan_error *err);

/* The type that a union has beside null, or NULL if it has several. Other types give themselves. */
const lch_avro_type *lch_avro_without_null(const lch_avro_type *type);

/* Reads encoded values. After bad input `failed` is set and every read gives zero or nothing, so
 * check once per record. */
typedef struct {
    const char *at, *end;
    bool failed;
} lch_avro_cursor;

static inline lch_avro_cursor lch_avro_cursor_of(lch_span bytes) {
    return (lch_avro_cursor){bytes.data, bytes.data + bytes.size, false};
}

static inline void lch_avro_reject(lch_avro_cursor *cursor) {
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* Also an int, or the index of an enum. */
static inline int64_t lch_avro_long(lch_avro_cursor *cursor) {
    if (cursor->at < cursor->end && (uint8_t)*cursor->at < 0x80)
        return lch_unzigzag((uint8_t)*cursor->at++);
    lch_span rest = {cursor->at, (size_t)(cursor->end - cursor->at)};
    uint64_t value = 0;
    if (lch_take_varint(&rest, &value))
        cursor->at = rest.data;
    else
        lch_avro_reject(cursor);
    return lch_unzigzag(value);
}

static inline lch_span lch_avro_fixed(lch_avro_cursor *cursor, size_t size) {
    if (size > (size_t)(cursor->end - cursor->at)) {
        lch_avro_reject(cursor);
        size = 0;
    }
    cursor->at += size;
    return (lch_span){cursor->at - size, size};
}

/* Also a string, which is not checked to be UTF-8. */
static inline lch_span lch_avro_bytes(lch_avro_cursor *cursor) {
    return lch_avro_fixed(cursor, (size_t)lch_avro_long(cursor));
}

bool lch_avro_boolean(lch_avro_cursor *cursor);
float lch_avro_float(lch_avro_cursor *cursor);
double lch_avro_double(lch_avro_cursor *cursor);

/* The type of the value that follows: a union's chosen branch, or else `type` itself. */
static inline const lch_avro_type *lch_avro_branch(lch_avro_cursor *cursor,
                                                   const lch_avro_type *type) {
    if (type->kind != LCH_AVRO_UNION)
        return type;
    uint64_t index = (uint64_t)lch_avro_long(cursor);
    if (index >= type->count) {
        lch_avro_reject(cursor);
        index = 0;
    }
    return type->members[index].type;
}

/* The number of items in the next run of an array or a map, and 0 after the last. It is never more
 * than the bytes that are left. */
size_t lch_avro_items(lch_avro_cursor *cursor);

void lch_avro_skip(lch_avro_cursor *cursor, const lch_avro_type *type);

static inline void lch_avro_put_long(lch_buffer *out, int64_t value) {
    lch_buffer_varint(out, lch_zigzag(value));
}

static inline void lch_avro_put_bytes(lch_buffer *out, lch_span bytes) {
    lch_avro_put_long(out, (int64_t)bytes.size);
    lch_buffer_add(out, bytes.data, bytes.size);
}

typedef struct {
    int64_t records;
    lch_span stored; /* perhaps compressed */
} lch_avro_block;

/* A container file. Its blocks borrow from the content, and threads may decode them at once. */
typedef struct {
    lch_span schema_json;
    const lch_avro_type *schema;
    lch_options metadata;
    lch_codec codec;
    lch_avro_block *blocks;
    size_t block_count;
    size_t size;
    /* The sum of the blocks opened so far, which has a manifest's limit. A reader that keeps
     * nothing of earlier blocks sets it to NULL. */
    _Atomic size_t *unpacked;
} lch_avro_file;

lochan_status lch_avro_open(lch_arena *arena, lch_span content, lch_avro_file *out,
                            lochan_error *err);

/* The same, but leaves `schema` NULL, for a caller that has met `schema_json` before. */
lochan_status lch_avro_open_unparsed(lch_arena *arena, lch_span content, lch_avro_file *out,
                                     lochan_error *err);

/* A cursor over a block's records, which lie in the content or in `scratch`. Unless the schema
 * takes no bytes, the block has no more records than bytes. */
lochan_status lch_avro_block_open(const lch_avro_file *file, size_t index, lch_buffer *scratch,
                                  lch_avro_cursor *out, lochan_error *err);

/* Writes a container in memory. Encode a record into `records`, then call lch_avro_end_record. */
typedef struct {
    lch_buffer file, records, packed;
    int64_t record_count;
    size_t unpacked;
    lch_codec codec;
    uint64_t marker[2];
} lch_avro_writer;

void lch_avro_writer_init(lch_avro_writer *writer, lch_span schema_json,
                          const lch_options *metadata, lch_codec codec);
lochan_status lch_avro_end_record(lch_avro_writer *writer, lochan_error *err);
/* Gives the whole file, which the writer owns. */
lochan_status lch_avro_writer_finish(lch_avro_writer *writer, lch_span *out, lochan_error *err);
void lch_avro_writer_free(lch_avro_writer *writer);
