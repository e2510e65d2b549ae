/* Numbers, the calendar, paths and the page pool, against the C library where it has an answer. */
#include "base/calendar.h"
#include "base/pages.h"
#include "column/bounds.h"
#include "storage/storage.h"
#include "support/check.h"

#include <math.h>
#include <time.h>

static void calendar_agrees_with_libc(void **state) {
    (void)state;
    for (int64_t days = -800000; days < 3000000; days += 13) {
        struct tm expected;
        gmtime_r(&(time_t){days * LCH_SECONDS_PER_DAY}, &expected);
        lch_date date = lch_date_from_days(days);
        assert_int_equal(date.year, expected.tm_year + 1900);
        assert_int_equal(date.month, expected.tm_mon + 1);
        assert_int_equal(date.day, expected.tm_mday);
        assert_int_equal(lch_days_from_date(date), days);
    }
}

static void timestamps_read_back(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        int64_t ticks = (int64_t)next_random(&seed) >> (i % 40), parsed;
        int64_t per_second = i % 2 ? LCH_MICROS_PER_SECOND : LCH_NANOS_PER_SECOND;
        char text[LCH_TIME_TEXT];
        size_t size = lch_format_timestamp(text, ticks, per_second, 'T');
        assert_true(lch_parse_timestamp((lch_span){text, size}, per_second, &parsed, NULL));
        assert_int_equal(parsed, ticks);
    }
    const char *wrong[] = {"2023-02-29",
                           "2024-01-01 24:00",
                           "2024-01-01T1",
                           "24-01-01",
                           "2024-01-01 00:00:00.0000001",
                           "2024-01-01 00:00+19"};
    for (size_t i = 0; i < LCH_COUNT(wrong); i++)
        assert_false(
            lch_parse_timestamp(lch_span_of(wrong[i]), LCH_MICROS_PER_SECOND, &(int64_t){0}, NULL));
}

static void decimals_read_back_from_text_and_bytes(void **state) {
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 20000; i++) {
        lch_unsigned_wide bits = next_random(&seed);
        bits = bits << 64 | next_random(&seed);
        lch_wide value = (lch_wide)bits % lch_power_of_ten(i % 39), parsed;
        int scale;
        char text[LCH_NUMBER_TEXT];
        assert_true(lch_parse_decimal((lch_span){text, lch_format_decimal(text, value, i % 38)},
                                      &parsed, &scale));
        assert_true(parsed == value && scale == i % 38);
        lch_wide_to_bytes(value, lch_wide_size(value), text);
        assert_true(lch_wide_from_bytes((lch_span){text, lch_wide_size(value)}, &parsed) &&
                    parsed == value);
    }
    assert_false(lch_parse_int64(lch_span_of("9223372036854775808"), &(int64_t){0}));
    assert_true(lch_parse_int64(lch_span_of("-9223372036854775808"), &(int64_t){0}));
}

static void every_half_float_reads_back(void **state) {
    (void)state;
    for (uint32_t half = 0; half <= UINT16_MAX; half++) {
        float value = lch_half_to_float((uint16_t)half);
        if (!isnan(value))
            assert_int_equal(lch_half_from_double(value), half);
    }
}

static void shortened_upper_bounds_stay_bounds(void **state) {
    (void)state;
    const char *cases[][2] = {{"abc", "ac"},
                              {"a\x7fz", "a\xc2\x80"},
                              {"a\xf4\x8f\xbf\xbfz", "b"},
                              {"a\xed\x9f\xbfz", "a\xee\x80\x80"},
                              {"ab", "ab"}};
    lch_arena arena = {0};
    lochan_error error;
    for (size_t i = 0; i < LCH_COUNT(cases); i++) {
        lch_value bound = LCH_BYTES(lch_span_of(cases[i][0]));
        assert_ok(lch_shorten_upper_bound(&arena, LCH_TYPE(LCH_STRING), 2, &bound, &error));
        assert_true(bound.present && lch_span_equal(bound.bytes, lch_span_of(cases[i][1])));
    }
    lch_value highest = LCH_BYTES(lch_span_of("\xff\xff\x01"));
    assert_ok(lch_shorten_upper_bound(&arena, LCH_TYPE(LCH_BINARY), 2, &highest, &error));
    assert_false(highest.present);
    lch_arena_free(&arena);
}

static void paths_are_made_normal(void **state) {
    (void)state;
    lch_arena arena = {0};
    assert_string_equal(lch_path_normal(&arena, "file:///a//b/./c/../d/"), "/a/b/d");
    assert_string_equal(lch_path_normal(&arena, "file:/../.."), "/");
    assert_true(lch_path_inside("/a/b", "/a/b/c"));
    assert_false(lch_path_inside("/a/b", "/a/bc"));
    lch_arena_free(&arena);
}

/* Sanitized builds bypass the pool, so it is called directly. */
static void pooled_blocks_never_overlap(void **state) {
    (void)state;
    struct {
        uint8_t *data;
        size_t size;
    } blocks[100] = {0};
    uint64_t seed = 3;
    for (size_t turn = 0; turn < 3000; turn++) {
        bool emptying = turn >= 3000 - LCH_COUNT(blocks);
        size_t i = (emptying ? turn : next_random(&seed)) % LCH_COUNT(blocks);
        for (size_t at = 0; at < blocks[i].size; at += 8192)
            assert_int_equal(blocks[i].data[at], i);
        if (blocks[i].data)
            lch_pages_give(blocks[i].data, blocks[i].size);
        if (emptying)
            continue;
        blocks[i].size = next_random(&seed) % (turn % 16 ? 1 << 20 : 10 << 20) + 1;
        assert_non_null(blocks[i].data = lch_pages_take(blocks[i].size));
        for (size_t at = 0; at < blocks[i].size; at += 8192)
            blocks[i].data[at] = (uint8_t)i;
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(calendar_agrees_with_libc),
        cmocka_unit_test(timestamps_read_back),
        cmocka_unit_test(decimals_read_back_from_text_and_bytes),
        cmocka_unit_test(every_half_float_reads_back),
        cmocka_unit_test(shortened_upper_bounds_stay_bounds),
        cmocka_unit_test(paths_are_made_normal),
        cmocka_unit_test(pooled_blocks_never_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
