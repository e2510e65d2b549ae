/* What Avro data files may hold beyond the types that Iceberg writes, and reading part of a row. */
#include "support/check.h"

#include "codec/avro.h"
#include "file/avro/reader.h"
#include "storage/storage.h"

#define RECORD(fields) "{\"type\": \"record\", \"name\": \"row\", \"fields\": [" fields "]}"
#define FIELD(name, type) "{\"name\": \"" name "\", \"type\": " type "}"
#define SUIT FIELD("suit", "{\"type\": \"enum\", \"name\": \"e\", \"symbols\": [\"a\", \"b\"]}")
#define TAGS FIELD("tags", "{\"type\": \"map\", \"values\": \"long\"}")
#define SEEN                                                                                       \
    FIELD("seen", "[{\"type\": \"long\", \"logicalType\": \"timestamp-millis\"}, \"null\"]")

static lch_context context = {.threads = 1};

static const char *write_record(lch_arena *arena, const char *folder, const char *schema,
                                lch_span record) {
    lochan_error error;
    lch_avro_writer writer;
    lch_span content;
    const char *path = lch_path_join(arena, folder, "rows.avro");
    lch_avro_writer_init(&writer, lch_span_of(schema), &(lch_options){0}, LCH_DEFLATE);
    lch_buffer_add(&writer.records, record.data, record.size);
    assert_ok(lch_avro_end_record(&writer, &error));
    assert_ok(lch_avro_writer_finish(&writer, &content, &error));
    assert_ok(lch_storage_write(&context, path, content, &error));
    lch_avro_writer_free(&writer);
    return path;
}

static lochan_status read_first_and_last(const char *path, lch_vector **out, lochan_error *err) {
    lochan_status status;
    lch_avro_data *file = NULL;
    lch_stream *rows = NULL;
    lch_field kept[2], wanted = {"", {LCH_STRUCT}, .children = kept, .child_count = 2};
    LCH_CHECK(lch_avro_data_open(&context, path, &file, err));
    const lch_field *schema = lch_avro_data_schema(file);
    kept[0] = schema->children[0];
    kept[1] = schema->children[schema->child_count - 1];
    LCH_CHECK(lch_avro_data_rows(file, &wanted, &rows, err));
    status = rows->next(rows, out, err);
done:
    lch_stream_close(rows);
    lch_avro_data_close(file);
    return status;
}

static int allocations_left;

static bool allocation_fails(void) {
    return allocations_left-- == 0;
}

static void some_columns_are_read_once_memory_allows(void **state) {
    lochan_error error;
    lch_arena arena = {0};
    const char record[] = {2, 2, 2, 'k', 6, 0, 0, 3}; /* b, {k: 3}, -2 */
    const char *path = write_record(&arena, *state, RECORD(SUIT "," TAGS "," SEEN),
                                    (lch_span){record, sizeof record});
    lch_vector *batch = NULL;
    for (int failing = 0; !batch; failing++) {
        allocations_left = failing;
        lch_allocation_fails = allocation_fails;
        lochan_status status = read_first_and_last(path, &batch, &error);
        lch_allocation_fails = NULL;
        assert_int_equal(status, allocations_left < 0 ? LOCHAN_NO_MEMORY : LOCHAN_OK);
    }
    assert_int_equal(batch->length, 1);
    assert_true(lch_span_equal(lch_vector_text(batch->children[0], 0), lch_span_of("b")));
    assert_int_equal(batch->children[1]->type.kind, LCH_TIMESTAMP);
    assert_int_equal(lch_vector_value(batch->children[1], 0).integer, -2000);
    lch_vector_release(batch);
    lch_arena_free(&arena);
}

static void a_union_of_several_types_is_refused(void **state) {
    lochan_error error;
    lch_arena arena = {0};
    lch_avro_data *file;
    const char *path = write_record(
        &arena, *state, RECORD(FIELD("either", "[\"int\", \"string\"]")), (lch_span){"\0\0", 2});
    assert_fails(lch_avro_data_open(&context, path, &file, &error), LOCHAN_UNSUPPORTED,
                 "either is a union");
    lch_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(some_columns_are_read_once_memory_allows, make_folder,
                                        remove_folder),
        cmocka_unit_test_setup_teardown(a_union_of_several_types_is_refused, make_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
