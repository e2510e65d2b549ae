#include "file/avro/reader.h"

#include "column/builder.h"
#include "file/avro/schema.h"
#include "storage/storage.h"

#define BATCH_BYTES (16 << 20) /* a batch of long rows ends early */
/* NULLs take memory, and a schema can make millions of them out of one byte, or out of none. */
#define MAX_IMPLIED_BYTES (64 << 20)
#define VALUE_BYTES 8 /* what any value counts for, beside its width */

/* One record being read. */
typedef struct {
    lch_avro_cursor *cursor;
    size_t implied; /* the memory of its values that are not stored */
} row_reader;

struct lch_avro_data {
    lch_stream stream; /* first, so that the stream is the file */
    lch_arena arena;
    const char *path;
    lch_avro_file container;
    lch_field schema;

    const lch_field *wanted;
    lch_builder builder;
    lch_buffer block;
    lch_avro_cursor cursor;
    size_t next_block;
    int64_t records_left; /* in the block */
};

static lch_value read_integer(lch_avro_cursor *cursor, const lch_avro_type *type, lch_kind kind) {
    int64_t value = lch_avro_long(cursor);
    bool is_time = kind == LCH_TIME || kind == LCH_TIMESTAMP;
    if ((type->kind == LCH_AVRO_INT && value != (int32_t)value) ||
        (is_time && lch_avro_counts_millis(type) && __builtin_mul_overflow(value, 1000, &value)))
        lch_avro_reject(cursor);
    return LCH_INTEGER(value);
}

static lch_value read_bytes(lch_avro_cursor *cursor, const lch_avro_type *type, lch_kind kind) {
    lch_span bytes =
        type->kind == LCH_AVRO_FIXED ? lch_avro_fixed(cursor, type->size) : lch_avro_bytes(cursor);
    lch_wide unscaled = 0;
    if ((kind == LCH_DECIMAL && !lch_wide_from_bytes(bytes, &unscaled)) ||
        (kind == LCH_STRING && !lch_utf8_valid(bytes)))
        lch_avro_reject(cursor);
    return kind == LCH_DECIMAL ? LCH_WIDE(unscaled) : LCH_BYTES(bytes);
}

static lch_value read_symbol(lch_avro_cursor *cursor, const lch_avro_type *type) {
    uint64_t index = (uint64_t)lch_avro_long(cursor);
    if (index < type->count)
        return LCH_BYTES(lch_span_of(type->symbols[index]));
    lch_avro_reject(cursor);
    return (lch_value){0};
}

static lch_value read_scalar(lch_avro_cursor *cursor, const lch_avro_type *type, lch_kind kind) {
    switch (type->kind) {
    case LCH_AVRO_BOOLEAN:
        return LCH_INTEGER(lch_avro_boolean(cursor));
    case LCH_AVRO_INT:
    case LCH_AVRO_LONG:
        return read_integer(cursor, type, kind);
    case LCH_AVRO_FLOAT:
        return LCH_REAL(lch_avro_float(cursor));
    case LCH_AVRO_DOUBLE:
        return LCH_REAL(lch_avro_double(cursor));
    case LCH_AVRO_ENUM:
        return read_symbol(cursor, type);
    default:
        return read_bytes(cursor, type, kind);
    }
}

static size_t size_of_null(const lch_field *field) {
    size_t size = VALUE_BYTES + lch_type_width(field->type);
    for (size_t i = 0; field->type.kind == LCH_STRUCT && i < field->child_count; i++)
        size += size_of_null(&field->children[i]);
    return size;
}

static bool imply(row_reader *row, size_t size) {
    row->implied += size;
    if (row->implied > MAX_IMPLIED_BYTES)
        lch_avro_reject(row->cursor);
    return !row->cursor->failed;
}

static void read_value(row_reader *row, const lch_avro_type *type, const lch_field *field,
                       lch_builder *builder);

/* The members of a record, or the key and the value of a map's entry. */
static void read_members(row_reader *row, const lch_avro_type *type, const lch_field *field,
                         lch_builder *builder) {
    size_t kept = 0;
    for (size_t i = 0; i < type->count; i++) {
        if (kept < field->child_count && (size_t)field->children[kept].ordinal == i) {
            read_value(row, type->members[i].type, &field->children[kept],
                       &builder->children[kept]);
            kept++;
        } else {
            lch_avro_skip(row->cursor, type->members[i].type);
        }
    }
    lch_builder_end_row(builder);
}

static void read_items(row_reader *row, const lch_avro_type *type, const lch_field *field,
                       lch_builder *builder) {
    for (size_t count; (count = lch_avro_items(row->cursor));) {
        for (; count && !row->cursor->failed; count--) {
            if (type->kind == LCH_AVRO_MAP)
                read_members(row, type, field->children, builder->children);
            else
                read_value(row, type->members[0].type, field->children, builder->children);
        }
    }
    lch_builder_end_row(builder);
}

static void read_value(row_reader *row, const lch_avro_type *type, const lch_field *field,
                       lch_builder *builder) {
    lch_avro_cursor *cursor = row->cursor;
    type = lch_avro_branch(cursor, type);
    if (type->kind == LCH_AVRO_NULL) {
        if (imply(row, size_of_null(field)))
            lch_builder_null(builder);
    } else if (!imply(row, type->takes_no_bytes ? VALUE_BYTES : 0)) {
        return; /* the batch is given up */
    } else if (type->kind == LCH_AVRO_RECORD) {
        read_members(row, type, field, builder);
    } else if (lch_is_nested(field->type)) {
        read_items(row, type, field, builder);
    } else {
        lch_value value = read_scalar(cursor, type, field->type.kind);
        if (!cursor->failed) /* else the batch is given up */
            lch_builder_value(builder, value);
    }
}

lochan_status lch_avro_read_record(lch_avro_cursor *cursor, const lch_avro_type *record,
                                   const lch_field *wanted, lch_builder *builder, size_t *size,
                                   lochan_error *err) {
    const char *start = cursor->at;
    row_reader row = {cursor};
    read_members(&row, record, wanted, builder);
    if (row.implied > MAX_IMPLIED_BYTES)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the NULLs of one row take over %d MB",
                        MAX_IMPLIED_BYTES >> 20);
    *size = (size_t)(cursor->at - start) + row.implied;
    return LOCHAN_OK;
}

static lochan_status damaged(lochan_error *err) {
    return lch_fail(err, LOCHAN_CORRUPT, "the Avro file is damaged: its rows cannot be decoded");
}

/* Leaves no records only at the end of the file. */
static lochan_status find_records(lch_avro_data *file, lochan_error *err) {
    while (!file->records_left) {
        if (file->cursor.at != file->cursor.end)
            return damaged(err);
        if (file->next_block == file->container.block_count)
            break;
        LCH_TRY(lch_avro_block_open(&file->container, file->next_block, &file->block, &file->cursor,
                                    err));
        file->records_left = file->container.blocks[file->next_block++].records;
    }
    return LOCHAN_OK;
}

static lochan_status read_batch(lch_avro_data *file, lch_vector **out, lochan_error *err) {
    size_t rows = 0;
    for (size_t bytes = 0; rows < LCH_BATCH_ROWS && bytes < BATCH_BYTES; rows++) {
        LCH_TRY(find_records(file, err));
        if (!file->records_left)
            break;
        size_t size;
        LCH_TRY(lch_avro_read_record(&file->cursor, file->container.schema, file->wanted,
                                     &file->builder, &size, err));
        if (file->cursor.failed)
            return damaged(err);
        bytes += size;
        file->records_left--;
    }
    *out = NULL;
    return rows ? lch_builder_finish(&file->builder, out, err) : LOCHAN_OK;
}

static lochan_status next_batch(lch_stream *stream, lch_vector **out, lochan_error *err) {
    lch_avro_data *file = (lch_avro_data *)stream;
    return lch_error_at(err, read_batch(file, out, err), "%s", file->path);
}

static void close_stream(lch_stream *stream) {
    lch_avro_data *file = (lch_avro_data *)stream;
    lch_builder_free(&file->builder);
    lch_buffer_free(&file->block);
}

lochan_status lch_avro_data_rows(lch_avro_data *file, const lch_field *wanted, lch_stream **out,
                                 lochan_error *err) {
    file->stream = (lch_stream){next_batch, close_stream};
    file->wanted = wanted;
    lochan_status status = lch_builder_init(&file->builder, wanted, err);
    if (status == LOCHAN_OK)
        *out = &file->stream;
    else
        close_stream(&file->stream);
    return status;
}

static lochan_status decode_header(lch_avro_data *file, lch_span content, lochan_error *err) {
    LCH_TRY(lch_avro_open(&file->arena, content, &file->container, err));
    file->container.unpacked = NULL;
    return lch_avro_fields(&file->arena, file->container.schema, &file->schema, err);
}

lochan_status lch_avro_data_open(lch_context *ctx, const char *path, lch_avro_data **out,
                                 lochan_error *err) {
    lochan_status status;
    lch_span content;
    lch_avro_data *file = lch_alloc_zeroed(1, sizeof *file);
    LCH_NEED(file);
    LCH_CHECK(LCH_GOT(file->path = lch_arena_string(&file->arena, path)));
    LCH_CHECK(lch_storage_read(ctx, &file->arena, path, &content, err));
    LCH_CHECK(lch_error_at(err, decode_header(file, content, err), "%s", path));
    *out = file;
    file = NULL;
done:
    lch_avro_data_close(file);
    return status;
}

void lch_avro_data_close(lch_avro_data *file) {
    if (!file)
        return;
    lch_arena_free(&file->arena);
    lch_free(file);
}

const lch_field *lch_avro_data_schema(const lch_avro_data *file) {
    return &file->schema;
}
