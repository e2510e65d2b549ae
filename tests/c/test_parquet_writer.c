/* What the command cannot reach: row groups of many short pieces. */
#include "support/check.h"

#include "column/builder.h"
#include "file/parquet/reader.h"
#include "file/parquet/writer.h"

#include <math.h>

#define ROWS 6000

static lochan_error error;
static lch_context context = {.threads = 1, .memory_limit = 64 << 20};

static lch_field columns[] = {
    {.name = "word", .type = {.kind = LCH_STRING}, .id = 1},
    {.name = "real", .type = {.kind = LCH_DOUBLE}, .id = 2},
};
static const lch_field schema = {
    .name = "", .type = {.kind = LCH_STRUCT}, .children = columns, .child_count = 2};

static lch_vector *make_entries(lch_arena *arena, const lch_field *field, size_t count) {
    lch_builder builder;
    lch_vector *entries;
    assert_ok(lch_builder_init(&builder, field, &error));
    for (size_t i = 0; i < count; i++) {
        if (field->type.kind == LCH_STRING)
            lch_builder_string(&builder, lch_arena_printf(arena, "%0*zu", (int)(i % 20), i / 2));
        else
            lch_builder_value(&builder, LCH_REAL(i % 5 == 1 ? NAN : (double)i));
    }
    assert_ok(lch_builder_finish(&builder, &entries, &error));
    lch_builder_free(&builder);
    return entries;
}

/* A batch of encoded columns with NULLs, whose rows use the first `used` of their entries. */
static lch_vector *make_batch(lch_arena *arena, size_t entries, size_t used, uint64_t *seed) {
    lch_vector *batch = lch_vector_defer(arena, lch_vector_new(schema.type, ROWS, 2));
    for (size_t i = 0; i < 2; i++) {
        lch_vector *column = batch->children[i] = lch_vector_new(columns[i].type, ROWS, 0);
        uint32_t *codes = lch_vector_alloc(column, ROWS * sizeof *codes);
        uint8_t *validity = lch_vector_alloc(column, ROWS / 8);
        for (size_t row = 0; row < ROWS; row++) {
            codes[row] = (uint32_t)(next_random(seed) % used);
            lch_bit_put(validity, row, next_random(seed) % 9 > 0);
        }
        column->values = codes;
        column->dictionary = make_entries(arena, &columns[i], entries);
        lch_vector_set_validity(column, validity);
    }
    return batch;
}

static lch_parquet_summary write_twice(lch_arena *arena, const char *path, const lch_piece *pieces,
                                       size_t count) {
    const lch_parquet_layout *layout;
    lch_parquet_group *group;
    lch_parquet_writer *writer;
    lch_output *output;
    lch_parquet_summary summary;
    assert_ok(lch_parquet_layout_new(arena, &schema, &(lch_parquet_settings){0}, &layout, &error));
    assert_ok(lch_parquet_encode(&context, layout, pieces, count, &group, &error));
    assert_ok(lch_output_create(&context, path, &output, &error));
    assert_ok(lch_parquet_writer_new(layout, output, &writer, &error));
    assert_ok(lch_parquet_writer_add(writer, group, &error));
    assert_ok(lch_parquet_writer_add(writer, group, &error));
    lch_parquet_group_free(group);
    assert_ok(lch_parquet_writer_finish(writer, arena, &summary, &error));
    assert_int_equal(summary.bytes, lch_output_size(output));
    assert_ok(lch_output_finish(output, &error));
    lch_parquet_writer_free(writer);
    lch_output_close(output);
    return summary;
}

static void check_column(lch_parquet_file *file, size_t index, const lch_vector *expected,
                         const lch_column_stats *stats) {
    lch_parquet_column *column;
    lch_vector *found;
    lch_type type = expected->type;
    const lch_field *field = &lch_parquet_schema(file)->children[index];
    assert_ok(lch_parquet_column_open(file, 1, field, &column, &error));
    assert_ok(lch_parquet_column_read(column, 0, expected->length, &found, &error));
    lch_value min = {0}, max = {0};
    int64_t nans = 0;
    for (size_t row = 0; row < expected->length; row++) {
        lch_value value = lch_vector_value(expected, row), read = lch_vector_value(found, row);
        assert_int_equal(lch_value_compare(type, &value, &read), 0);
        bool nan = value.present && lch_is_real(type) && isnan(value.real);
        nans += nan;
        if (value.present && !nan && (!min.present || lch_value_compare(type, &value, &min) < 0))
            min = value;
        if (!nan && lch_value_compare(type, &value, &max) > 0)
            max = value;
    }
    assert_int_equal(stats->field_id, field->id);
    assert_int_equal(stats->values, 2 * expected->length);
    assert_int_equal(stats->nulls, 2 * expected->null_count);
    assert_int_equal(stats->nans, 2 * nans);
    assert_int_equal(lch_value_compare(type, &stats->min, &min), 0);
    assert_int_equal(lch_value_compare(type, &stats->max, &max), 0);
    lch_vector_release(found);
    lch_parquet_column_close(column);
}

static void test_short_pieces_of_many_dictionaries(void **folder) {
    static const size_t used[] = {1, 7, 300, 9000};
    for (uint64_t round = 0; round < LCH_COUNT(used); round++) {
        lch_arena arena = {0};
        uint64_t seed = round + 1;
        lch_vector *batches[3] = {make_batch(&arena, used[round], used[round], &seed),
                                  make_batch(&arena, 9000, used[round], &seed)};
        assert_ok(lch_vector_flatten(batches[0], &batches[2], &error));
        lch_vector_defer(&arena, batches[2]);
        lch_piece pieces[150];
        for (size_t i = 0; i < LCH_COUNT(pieces); i++) {
            size_t length = next_random(&seed) % (i % 10 ? 200 : 3000);
            pieces[i] = (lch_piece){batches[next_random(&seed) % 3],
                                    next_random(&seed) % (ROWS - length), length};
        }
        const char *path = lch_arena_printf(&arena, "%s/%d.parquet", (char *)*folder, (int)round);
        lch_parquet_summary summary = write_twice(&arena, path, pieces, LCH_COUNT(pieces));

        lch_vector *expected;
        lch_parquet_file *file;
        size_t group_count;
        assert_ok(lch_vector_concat(pieces, LCH_COUNT(pieces), &expected, &error));
        assert_ok(lch_parquet_open(&context, path, &file, &error));
        assert_int_equal(lch_parquet_groups(file, &group_count)[1].offset,
                         summary.group_offsets[1]);
        for (size_t i = 0; i < schema.child_count; i++)
            check_column(file, i, expected->children[i], &summary.columns[i]);
        lch_parquet_close(file);
        lch_vector_release(expected);
        lch_arena_free(&arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_short_pieces_of_many_dictionaries, make_folder,
                                        remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
