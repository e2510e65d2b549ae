/* JSON splitting, Avro schemas and containers, and Roaring bitmaps, on odd and damaged input. */
#include "support/check.h"

#include "codec/avro.h"
#include "codec/json.h"
#include "codec/roaring.h"

#define BYTES(literal) ((lch_span){literal, sizeof(literal) - 1})

static void json_splits_at_the_top_level_only(void **state) {
    (void)state;
    lochan_error error;
    lch_arena arena = {0};
    lch_json_part *parts;
    size_t count;
    assert_ok(lch_json_split(&arena, BYTES(" {\"a\\\"\" : [1,{\"]\":\",\\\\\"}] ,\"b\":2}\n"), '{',
                             &parts, &count, &error));
    assert_int_equal(count, 2);
    assert_true(lch_span_equal(parts[0].key, BYTES("a\\\"")));
    assert_true(lch_span_equal(parts[0].value, BYTES("[1,{\"]\":\",\\\\\"}]")));
    assert_true(lch_span_equal(parts[1].value, BYTES("2")));
    const char *damaged[] = {"",         "{",          "{,}",       "{\"a\"}",
                             "{\"a\":}", "{\"a\":1,}", "{\"a\":[}", "{\"}"};
    for (size_t i = 0; i < LCH_COUNT(damaged); i++)
        assert_fails(lch_json_split(&arena, lch_span_of(damaged[i]), '{', &parts, &count, &error),
                     LOCHAN_CORRUPT, "invalid JSON");
    lch_arena_free(&arena);
}

static void avro_schemas_without_end_are_refused(void **state) {
    (void)state;
    lochan_error error;
    lch_arena arena = {0};
    const lch_avro_type *type;
    lch_span loop = BYTES("{\"type\":\"record\",\"name\":\"a.r\",\"fields\":"
                          "[{\"name\":\"next\",\"type\":[\"null\",\"r\"]}]}");
    assert_fails(lch_avro_schema_parse(&arena, loop, &type, &error), LOCHAN_UNSUPPORTED, "itself");
    const char *doubling = "{\"type\":\"fixed\",\"name\":\"r0\",\"size\":0}";
    for (int i = 1; i < 40; i++)
        doubling = lch_arena_printf(&arena,
                                    "{\"type\":\"record\",\"name\":\"r%d\",\"fields\":[{\"name\":"
                                    "\"a\",\"type\":%s},{\"name\":\"b\",\"type\":\"r%d\"}]}",
                                    i, doubling, i - 1);
    assert_fails(lch_avro_schema_parse(&arena, lch_span_of(doubling), &type, &error),
                 LOCHAN_UNSUPPORTED, "types");
    lch_arena_free(&arena);
}

static void avro_containers_round_trip(void **state) {
    (void)state;
    const int64_t count = 40000;
    for (lch_codec codec = LCH_UNCOMPRESSED; codec <= LCH_DEFLATE; codec++) {
        if (codec == LCH_GZIP)
            continue;
        lochan_error error;
        lch_arena arena = {0};
        lch_buffer scratch = {0};
        lch_avro_writer writer;
        lch_avro_file file;
        lch_span content;
        lch_avro_writer_init(&writer, BYTES("\"long\""), &(lch_options){0}, codec);
        for (int64_t i = 0; i < count; i++) {
            lch_avro_put_long(&writer.records, -i * i);
            assert_ok(lch_avro_end_record(&writer, &error));
        }
        assert_ok(lch_avro_writer_finish(&writer, &content, &error));
        assert_ok(lch_avro_open(&arena, content, &file, &error));
        assert_true(file.block_count > 1);
        int64_t next = 0;
        for (size_t block = 0; block < file.block_count; block++) {
            lch_avro_cursor cursor;
            assert_ok(lch_avro_block_open(&file, block, &scratch, &cursor, &error));
            for (int64_t i = 0; i < file.blocks[block].records; i++, next++)
                assert_true(lch_avro_long(&cursor) == -next * next);
        }
        assert_int_equal(next, count);
        content.size--;
        assert_fails(lch_avro_open(&arena, content, &file, &error), LOCHAN_CORRUPT, "cut short");
        lch_avro_writer_free(&writer);
        lch_buffer_free(&scratch);
        lch_arena_free(&arena);
    }
}

/* Key 1, then a run of 10 to 12 in container 0 and an array of 5 and 7 in container 2. */
static const char bitmap[] = "\1\0\0\0\0\0\0\0\1\0\0\0\x3b\x30\1\0\1\0\0\2\0\2\0\1\0"
                             "\1\0\12\0\2\0\5\0\7\0";

static void roaring_bitmaps_are_checked(void **state) {
    (void)state;
    const int64_t high = INT64_C(1) << 32;
    const int64_t expected[] = {high + 10, high + 11, high + 12, high + 131077, high + 131079};
    lochan_error error;
    lch_buffer out = {0};
    lch_span input = BYTES(bitmap);
    assert_ok(lch_roaring64_decode(&input, 5, &out, &error));
    assert_int_equal(out.size, sizeof expected);
    assert_memory_equal(out.data, expected, sizeof expected);
    input = BYTES(bitmap);
    assert_fails(lch_roaring64_decode(&input, 4, &out, &error), LOCHAN_CORRUPT, "damaged");
    for (size_t size = 0; size < sizeof bitmap - 1; size++)
        assert_fails(lch_roaring64_decode(&(lch_span){bitmap, size}, 5, &out, &error),
                     LOCHAN_CORRUPT, "damaged");
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char damaged[sizeof bitmap - 1];
        memcpy(damaged, bitmap, sizeof damaged);
        damaged[next_random(&seed) % sizeof damaged] = (char)next_random(&seed);
        out.size = 0;
        lch_roaring64_decode(&(lch_span){damaged, sizeof damaged}, 100, &out, &error);
        for (size_t at = 8; at < out.size; at += 8)
            assert_true(lch_load64(out.data + at - 8) < lch_load64(out.data + at));
    }
    lch_buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(json_splits_at_the_top_level_only),
                                       cmocka_unit_test(avro_schemas_without_end_are_refused),
                                       cmocka_unit_test(avro_containers_round_trip),
                                       cmocka_unit_test(roaring_bitmaps_are_checked)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
