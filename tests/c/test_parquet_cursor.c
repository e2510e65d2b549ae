/* Column cursors: any way through a row group gives its rows, and any allocation may fail. */
#include "support/check.h"

#include "column/builder.h"
#include "file/parquet/reader.h"
#include "file/parquet/writer.h"

#include <stdio.h>

#define ROWS 70000 /* several pages, and more than is read with the footer */

static lch_field element = {"element", {LCH_INT64}};
static lch_field columns[] = {
    {"number", {LCH_INT64}},
    {"word", {LCH_STRING}},
    {"list", {LCH_LIST}, .children = &element, .child_count = 1},
};
static const lch_field schema = {"", {LCH_STRUCT}, true, .children = columns, .child_count = 3};
static const char *const words[] = {"", "loch", "lochan", NULL, "a small lake in the Highlands"};

static lch_context context = {.threads = 1, .memory_limit = 1 << 30};
static char path[4096];

static lch_value number_at(size_t row) {
    uint64_t seed = row;
    return row > ROWS / 2 && row % 3 == 0 ? (lch_value){0}
                                          : LCH_INTEGER((int64_t)next_random(&seed));
}

static lch_vector *make_rows(void) {
    lochan_error error;
    lch_builder builder;
    lch_vector *rows;
    assert_ok(lch_builder_init(&builder, &schema, &error));
    for (size_t row = 0; row < ROWS; row++) {
        lch_builder_value(&builder.children[0], number_at(row));
        lch_builder_string(&builder.children[1], words[row % LCH_COUNT(words)]);
        for (size_t i = 0; i < row % 4; i++)
            lch_builder_value(builder.children[2].children, number_at(row + i));
        lch_builder_end_row(&builder.children[2]);
        lch_builder_end_row(&builder);
    }
    assert_ok(lch_builder_finish(&builder, &rows, &error));
    lch_builder_free(&builder);
    return rows;
}

static int write_file(void **state) {
    lochan_error error;
    lch_arena arena = {0};
    const lch_parquet_layout *layout;
    lch_parquet_group *group;
    lch_parquet_writer *writer;
    lch_output *output;
    assert_int_equal(make_folder(state), 0);
    snprintf(path, sizeof path, "%s/rows.parquet", (char *)*state);
    lch_piece piece = {lch_vector_defer(&arena, make_rows()), 0, ROWS};
    assert_ok(lch_parquet_layout_new(&arena, &schema, &(lch_parquet_settings){0}, &layout, &error));
    assert_ok(lch_parquet_encode(&context, layout, &piece, 1, &group, &error));
    assert_ok(lch_output_create(&context, path, &output, &error));
    assert_ok(lch_parquet_writer_new(layout, output, &writer, &error));
    assert_ok(lch_parquet_writer_add(writer, group, &error));
    assert_ok(lch_parquet_writer_finish(writer, &arena, &(lch_parquet_summary){0}, &error));
    assert_ok(lch_output_finish(output, &error));
    lch_parquet_writer_free(writer);
    lch_parquet_group_free(group);
    lch_output_close(output);
    lch_arena_free(&arena);
    return 0;
}

static void check_value(const lch_vector *vector, size_t index, lch_value expected) {
    lch_value actual = lch_vector_value(vector, index);
    assert_int_equal(lch_value_compare(vector->type, &actual, &expected), 0);
}

static void check_row(const lch_vector *vector, size_t index, size_t row) {
    const char *word = words[row % LCH_COUNT(words)];
    if (vector->type.kind == LCH_INT64) {
        check_value(vector, index, number_at(row));
    } else if (vector->type.kind == LCH_STRING) {
        check_value(vector, index, word ? LCH_BYTES(lch_span_of(word)) : (lch_value){0});
    } else {
        const int32_t *offsets = lch_vector_offsets(vector) + index;
        assert_int_equal(offsets[1] - offsets[0], row % 4);
        for (size_t i = 0; i < row % 4; i++)
            check_value(vector->children[0], (size_t)offsets[0] + i, number_at(row + i));
    }
}

/* Reads stretches of up to `most_rows` rows, with gaps of up to `most_gap`. */
static lochan_status wander(size_t index, size_t most_rows, size_t most_gap, lochan_error *err) {
    lochan_status status;
    lch_parquet_file *file = NULL;
    lch_parquet_column *column = NULL;
    uint64_t seed = most_rows + most_gap;
    LCH_CHECK(lch_parquet_open(&context, path, &file, err));
    const lch_field *field = &lch_parquet_schema(file)->children[index];
    LCH_CHECK(lch_parquet_column_open(file, 0, field, &column, err));
    for (size_t row = 0; (row += next_random(&seed) % (most_gap + 1)) < ROWS;) {
        lch_vector *vector;
        size_t count = 1 + next_random(&seed) % most_rows;
        count = LCH_MIN(count, ROWS - row);
        LCH_CHECK(lch_parquet_column_read(column, (int64_t)row, count, &vector, err));
        assert_int_equal(vector->length, count);
        for (size_t i = 0; i < count; i++)
            check_row(vector, i, row++);
        lch_vector_release(vector);
    }
done:
    lch_parquet_column_close(column);
    lch_parquet_close(file);
    return status;
}

static void any_way_through_gives_the_rows(void **state) {
    (void)state;
    lochan_error error;
    const size_t ways[][2] = {{100 * ROWS, 0}, {30000, 0}, {9, 500}, {3000, 3000}, {50, 45000}};
    for (size_t index = 0; index < LCH_COUNT(columns); index++)
        for (size_t way = 0; way < LCH_COUNT(ways); way++)
            assert_ok(wander(index, ways[way][0], ways[way][1], &error));
}

static int allocations_left;

static bool allocation_fails(void) {
    return allocations_left-- == 0;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    lochan_error error;
    for (size_t index = 0; index < LCH_COUNT(columns); index++) {
        lochan_status status = LOCHAN_NO_MEMORY;
        for (int failing = 0; status != LOCHAN_OK; failing++) {
            allocations_left = failing;
            lch_allocation_fails = allocation_fails;
            status = wander(index, 300, 45000, &error);
            lch_allocation_fails = NULL;
            assert_int_equal(status, allocations_left < 0 ? LOCHAN_NO_MEMORY : LOCHAN_OK);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_way_through_gives_the_rows),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, write_file, remove_folder);
}
