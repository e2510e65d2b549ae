/* The parsers that no statement reaches by itself. Each takes the entry named "data". */
#include "fuzz.h"

#include "codec/roaring.h"
#include "codec/thrift.h"
#include "file/avro/reader.h"
#include "storage/storage.h"

#define ENOUGH_MEMBERS 100000
#define ENOUGH_BATCHES 4

static void walk(lch_thrift_reader *reader, lch_thrift_field field, int depth) {
    lch_thrift_field inner = {0};
    if (depth == 0) {
        lch_thrift_skip(reader, field);
    } else if (field.type == LCH_THRIFT_STRUCT && lch_thrift_enter_struct(reader, field)) {
        while (lch_thrift_next(reader, &inner))
            walk(reader, inner, depth - 1);
    } else if (field.type == LCH_THRIFT_LIST) {
        for (size_t count = lch_thrift_enter_list(reader, field, &inner); count; count--)
            walk(reader, inner, depth - 1);
    } else if (field.type == LCH_THRIFT_BINARY) {
        lch_utf8_valid(lch_thrift_read_binary(reader, field));
    } else if (field.type == LCH_THRIFT_I32) {
        lch_thrift_read_i32(reader, field);
    } else if (field.type == LCH_THRIFT_I64) {
        lch_thrift_read_i64(reader, field);
    } else {
        lch_thrift_read_bool(reader, field);
    }
}

/* Skipping a struct must end where reading it does. */
void fuzz_thrift(const archive *files) {
    lch_thrift_reader read = {archive_find(files, "data")}, skipped = read;
    lch_thrift_field whole = {1, LCH_THRIFT_STRUCT};
    walk(&read, whole, LCH_THRIFT_WRITER_DEPTH);
    lch_thrift_skip(&skipped, whole);
    require(read.failed || skipped.failed || read.rest.size == skipped.rest.size, "the same end");
}

static void check_members(const int64_t *members, size_t count) {
    for (size_t i = 0; i < count; i++)
        require(members[i] > (i ? members[i - 1] : -1), "ascending members");
    lch_buffer encoded = {0}, decoded = {0};
    lochan_error error;
    lch_roaring64_encode(&encoded, members, count);
    lch_span rest = lch_buffer_span(&encoded), given = {(const char *)members, count * 8};
    require(lch_roaring64_decode(&rest, count, &decoded, &error) == LOCHAN_OK && !rest.size &&
                lch_span_equal(lch_buffer_span(&decoded), given),
            "the same members after encoding");
    lch_buffer_free(&encoded);
    lch_buffer_free(&decoded);
}

void fuzz_roaring(const archive *files) {
    lch_span input = archive_find(files, "data");
    lch_buffer members = {0};
    lochan_error error = {0};
    lochan_status status = lch_roaring64_decode(&input, ENOUGH_MEMBERS, &members, &error);
    check_status(status, &error);
    if (status == LOCHAN_OK)
        check_members((const int64_t *)members.data, members.size / sizeof(int64_t));
    lch_buffer_free(&members);
}

/* Reads every column, or else skips every column. */
static lochan_status read_avro(bool skips, lochan_error *err) {
    lch_context ctx = {.threads = 1, .memory_limit = 64 << 20};
    lch_avro_data *file;
    LCH_TRY(lch_avro_data_open(&ctx, "data", &file, err));
    lch_field wanted = *lch_avro_data_schema(file);
    wanted.child_count = skips ? 0 : wanted.child_count;
    lch_stream *rows = NULL;
    lochan_status status;
    LCH_CHECK(lch_avro_data_rows(file, &wanted, &rows, err));
    for (int i = 0; i < ENOUGH_BATCHES; i++) {
        lch_vector *batch;
        LCH_CHECK(rows->next(rows, &batch, err));
        if (!batch)
            break;
        lch_vector_release(batch);
    }
done:
    lch_stream_close(rows);
    lch_avro_data_close(file);
    return status;
}

void fuzz_avro(const archive *files) {
    lochan_error error = {0};
    archive_extract(files);
    check_status(read_avro(false, &error), &error);
    check_status(read_avro(true, &error), &error);
}
