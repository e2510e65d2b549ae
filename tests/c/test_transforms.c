#include "support/check.h"

#include "base/cpu.h"
#include "column/builder.h"
#include "expr/parser.h"
#include "expr/transform.h"

static lochan_error error;

static lch_value constant(lch_arena *arena, const char *text, lch_type *type) {
    const lch_expr *expr = NULL;
    lch_value value = {0};
    assert_ok(lch_expr_from_text(arena, text, &expr, &error));
    assert_ok(lch_expr_constant(arena, expr, type, &value, &error));
    return value;
}

/* From Appendix B of the Iceberg specification. */
static void hashes_are_the_specifications(void **state) {
    (void)state;
    static const struct {
        const char *value;
        int32_t hash;
    } cases[] = {
        {"34", 2017239379},
        {"34L", 2017239379},
        {"14.20", -500754589},
        {"DATE '2017-11-16'", -653330422},
        {"TIME '22:31:08'", -662762989},
        {"TIMESTAMP_NTZ '2017-11-16T22:31:08'", -2047944441},
        {"TIMESTAMP_NTZ '2017-11-16T22:31:08.000001'", -1207196810},
        {"TIMESTAMP '2017-11-16T14:31:08-08:00'", -2047944441},
        {"TIMESTAMP '2017-11-16T14:31:08.000001-08:00'", -1207196810},
        {"TIMESTAMP_NTZ '2017-11-16T22:31:08.000001001'", -1207196810},
        {"TIMESTAMP '2017-11-16T14:31:08.000001001-08:00'", -1207196810},
        {"'iceberg'", 1210000089},
        {"UUID 'f79c3e09-677c-4bbd-a479-3f349cb785e7'", 1488055340},
        {"CAST(X'00010203' AS FIXED(4))", -188683207},
        {"X'00010203'", -188683207},
    };
    lch_arena arena = {0};
    for (size_t i = 0; i < LCH_COUNT(cases); i++) {
        lch_type type;
        lch_value value = constant(&arena, cases[i].value, &type);
        assert_int_equal(lch_bucket_hash(type, &value), cases[i].hash);
        assert_int_equal(
            lch_transform_value((lch_transform){LCH_BUCKET, 1000}, type, &value).integer,
            (cases[i].hash & INT32_MAX) % 1000);
    }
    lch_arena_free(&arena);
}

static void results_read_as_in_paths(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"year", "DATE '1969-12-31'", "1969"},
        {"months", "TIMESTAMP '1969-12-31 23:59:59.999999'", "1969-12"},
        {"DAY", "TIMESTAMP '1969-12-31 23:59:59.999999999'", "1969-12-31"},
        {"hour", "TIMESTAMP '1969-12-31 23:00:00'", "1969-12-31-23"},
        {"truncate[10]", "-1", "-10"},
        {"truncate[10]", "-2147483648", "2147483646"},
        {"truncate[10]", "-9223372036854775808", "9223372036854775806"},
        {"truncate[50]", "10.65", "10.50"},
        {"truncate[2]", "'é日本'", "é日"},
        {"truncate[2]", "X'010203'", "AQI="},
        {"identity", "TIMESTAMP '2024-03-01 08:00:00'", "2024-03-01T08:00:00+00:00"},
        {"void", "1", "null"},
        {"bucket[4]", "CAST(NULL AS INT)", "null"},
    };
    lch_arena arena = {0};
    for (size_t i = 0; i < LCH_COUNT(cases); i++) {
        lch_type type;
        lch_transform transform = lch_transform_parse(lch_span_of(cases[i][0]));
        lch_value value = constant(&arena, cases[i][1], &type);
        assert_ok(lch_transform_check(transform, type, &error));
        value = lch_transform_value(transform, type, &value);
        lch_buffer text = {0};
        lch_transform_describe(&text, transform, lch_transform_result(transform, type), &value);
        assert_string_equal(lch_buffer_finish(&text, &arena), cases[i][2]);
    }
    lch_arena_free(&arena);
}

static void wrong_transforms_are_refused(void **state) {
    (void)state;
    static const char *const unknown[] = {"bucket", "bucket[0]", "bucket[4", "dayss", "zorder", ""};
    for (size_t i = 0; i < LCH_COUNT(unknown); i++)
        assert_int_equal(lch_transform_parse(lch_span_of(unknown[i])).kind, LCH_UNKNOWN_TRANSFORM);
    assert_fails(lch_transform_check((lch_transform){LCH_HOUR}, LCH_TYPE(LCH_DATE), &error),
                 LOCHAN_INVALID, "needs a TIMESTAMP");
    assert_fails(lch_transform_check((lch_transform){LCH_BUCKET, 4}, LCH_TYPE(LCH_DOUBLE), &error),
                 LOCHAN_INVALID, "DOUBLE");
}

static lch_vector *random_vector(lch_type type, uint64_t *seed) {
    static const char text[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKL";
    lch_builder builder;
    lch_vector *vector = NULL;
    assert_ok(lch_builder_init(&builder, &(lch_field){.type = type}, &error));
    for (int row = 0; row < 700; row++) {
        uint64_t bits = next_random(seed);
        size_t width = lch_type_width(type);
        lch_value value = LCH_INTEGER((int64_t)bits >> (bits % 32 + (width == 4 ? 32 : 0)));
        if (type.kind == LCH_DECIMAL)
            value = LCH_WIDE((lch_wide)value.integer * 1000003);
        if (lch_class_of(type) == LCH_AS_BYTES)
            value = LCH_BYTES(((lch_span){text + bits % 20, width ? width : bits / 20 % 12}));
        value.present = bits % 11 != 0;
        lch_builder_value(&builder, value);
    }
    assert_ok(lch_builder_finish(&builder, &vector, &error));
    lch_builder_free(&builder);
    return vector;
}

static void check_rows(lch_transform transform, const lch_vector *source) {
    lch_vector *result = NULL;
    assert_ok(lch_transform_apply(transform, source, &result, &error));
    assert_true(lch_type_equal(result->type, lch_transform_result(transform, source->type)));
    for (size_t row = 0; row < source->length; row++) {
        lch_value given = lch_vector_value(source, row), got = lch_vector_value(result, row);
        lch_value expected = lch_transform_value(transform, source->type, &given);
        assert_int_equal(lch_value_compare(result->type, &got, &expected), 0);
    }
    lch_vector_release(result);
}

static void vectors_agree_with_values(void **state) {
    (void)state;
    static const lch_type types[] = {{LCH_INT32},
                                     {LCH_INT64},
                                     {LCH_DECIMAL, 30, 2},
                                     {LCH_DATE},
                                     {LCH_TIME},
                                     {LCH_TIMESTAMP},
                                     {LCH_TIMESTAMP, .nanos = true},
                                     {LCH_STRING},
                                     {LCH_BINARY},
                                     {LCH_FIXED, .length = 7},
                                     {LCH_UUID}};
    uint64_t seed = 1;
    bool had_avx2 = lch_use_avx2;
    for (size_t i = 0; i < 2 * LCH_COUNT(types); i++) {
        lch_use_avx2 = had_avx2 && i % 2;
        lch_vector *source = random_vector(types[i / 2], &seed);
        for (lch_transform_kind kind = LCH_IDENTITY; kind <= LCH_VOID; kind++)
            for (int32_t width = 7; width > 0; width = width == 7 ? INT32_MAX : 0)
                if (lch_transform_check((lch_transform){kind, width}, source->type, &error) ==
                    LOCHAN_OK)
                    check_rows((lch_transform){kind, width}, source);
        lch_vector_release(source);
    }
    lch_use_avx2 = had_avx2;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hashes_are_the_specifications),
        cmocka_unit_test(results_read_as_in_paths),
        cmocka_unit_test(wrong_transforms_are_refused),
        cmocka_unit_test(vectors_agree_with_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
