#include "support/check.h"

#include "codec/compression.h"

static const lch_codec written_codecs[] = {LCH_UNCOMPRESSED, LCH_ZSTD, LCH_SNAPPY,    LCH_GZIP,
                                           LCH_DEFLATE,      LCH_LZ4,  LCH_LZ4_HADOOP};

/* Compresses far better than any first guess of its size allows for. */
static lch_buffer sample(size_t size) {
    lch_buffer text = {0};
    uint64_t seed = size;
    lch_buffer_reserve(&text, size);
    while (text.size < size)
        lch_buffer_byte(&text, next_random(&seed) % 100 ? 'a' : 'b');
    return text;
}

static void blocks_come_back_only_at_their_own_size(void **state) {
    (void)state;
    lochan_error error;
    for (size_t i = 0; i < LCH_COUNT(written_codecs); i++) {
        for (size_t size = 1; size < 300000; size *= 23) {
            lch_codec codec = written_codecs[i];
            lch_buffer plain = sample(size), packed = {0}, back = {0};
            assert_ok(lch_compress(codec, 0, lch_buffer_span(&plain), &packed, &error));
            lch_span input = lch_buffer_span(&packed), cut = {input.data, input.size / 2};
            char *room = lch_buffer_reserve(&back, size + 1);
            assert_true(lch_could_decompress_to(codec, input, size));
            assert_false(lch_could_decompress_to(codec, input, (size_t)1 << 40));
            assert_ok(lch_decompress(codec, input, room, size, &error));
            assert_memory_equal(room, plain.data, size);
            assert_fails(lch_decompress(codec, input, room, size + 1, &error), LOCHAN_CORRUPT,
                         "damaged");
            assert_fails(lch_decompress(codec, input, room, size - 1, &error), LOCHAN_CORRUPT,
                         "damaged");
            assert_fails(lch_decompress(codec, cut, room, size, &error), LOCHAN_CORRUPT, "damaged");
            lch_buffer_free(&plain);
            lch_buffer_free(&packed);
            lch_buffer_free(&back);
        }
    }
}

static void content_of_unknown_size_stays_under_its_limit(void **state) {
    (void)state;
    lochan_error error;
    for (lch_codec codec = LCH_ZSTD; codec <= LCH_DEFLATE; codec++) {
        lch_buffer plain = sample(200000), packed = {0}, back = {0};
        assert_ok(lch_compress(codec, 0, lch_buffer_span(&plain), &packed, &error));
        lch_span input = lch_buffer_span(&packed), cut = {input.data, input.size - 9};
        assert_ok(lch_decompress_all(codec, input, plain.size, &back, &error));
        assert_true(lch_span_equal(lch_buffer_span(&back), lch_buffer_span(&plain)));
        assert_fails(lch_decompress_all(codec, input, plain.size - 1, &back, &error),
                     LOCHAN_UNSUPPORTED, "limit");
        assert_fails(lch_decompress_all(codec, cut, SIZE_MAX, &back, &error), LOCHAN_CORRUPT,
                     "damaged");
        lch_buffer_free(&plain);
        lch_buffer_free(&packed);
        lch_buffer_free(&back);
    }
}

static void joined_members_are_one_content(void **state) {
    (void)state;
    lochan_error error;
    const lch_codec codecs[] = {LCH_GZIP, LCH_ZSTD, LCH_LZ4_HADOOP};
    for (size_t i = 0; i < LCH_COUNT(codecs); i++) {
        lch_buffer packed = {0};
        char back[10];
        assert_ok(lch_compress(codecs[i], 0, lch_span_of("lake"), &packed, &error));
        assert_ok(lch_compress(codecs[i], 0, lch_span_of(" house"), &packed, &error));
        assert_true(lch_could_decompress_to(codecs[i], lch_buffer_span(&packed), sizeof back));
        assert_ok(lch_decompress(codecs[i], lch_buffer_span(&packed), back, sizeof back, &error));
        assert_memory_equal(back, "lake house", sizeof back);
        lch_buffer_free(&packed);
    }
}

static void the_checksum_is_that_of_gzip(void **state) {
    (void)state;
    assert_int_equal(lch_crc32(lch_span_of("123456789")), 0xcbf43926);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blocks_come_back_only_at_their_own_size),
        cmocka_unit_test(content_of_unknown_size_stays_under_its_limit),
        cmocka_unit_test(joined_members_are_one_content),
        cmocka_unit_test(the_checksum_is_that_of_gzip),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
