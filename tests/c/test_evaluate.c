/* What SQL cannot choose: how vectors are encoded, which twin runs, and when memory runs out. */
#include "support/check.h"

#include "base/cpu.h"
#include "column/builder.h"
#include "column/select.h"
#include "expr/parser.h"

#define ROWS 1100 /* over two chunks, and no multiple of 8 */

static lochan_error error;

static const char *const expressions[] = {
    "i + 1 > i * 2 - l OR s = 'b' AND NOT d <= 1",
    "CASE WHEN i != 0 THEN 100 div i WHEN s IS NULL THEN -1 END",
    "i = 0 OR l % i >= 0 OR 1 / i > d",
    "coalesce(nullif(s, 'a'), upper(s) || i, 'it''s\\n')",
    "if(s = '7', CAST(s AS INT), TRY_CAST(s AS SMALLINT))",
    "i IN (1, 2.5, NULL) OR s NOT IN ('a', 'b', 'c', 'd', 'e', 'f', 'g') OR i IN (l, 3)",
    "(i <=> l) IS DISTINCT FROM (s LIKE '_%' OR s ILIKE 'É%')",
    "round(i * 1.25 / 3 - l, 1) + CAST(d > 0 AS INT) * -2",
    "date_trunc('month', ts + INTERVAL 1 MONTH 3 HOURS) > DATE '1970-02-01' + i",
    "concat_ws('-', year(ts), date_format(ts, 'dd MMM'), lpad(s, 3, '*'), hex(X'0A'))",
    "array(struct(i, map('k', s)), NULL)::ARRAY<STRUCT<x: LONG, y: MAP<STRING, BINARY>>>[0].x",
    "CAST(if(i > 0, array(i, l), array()) AS STRING) || size(map_keys(map(1, s)))",
    "array_contains(array(i, 2), l) OR (i, s) < (l, 'b')",
};

typedef struct {
    lch_arena arena;
    lch_field schema;
    lch_vector *encoded, *flat;
} table;

static lch_vector *encoded_column(lch_arena *arena, const lch_field *field, const char *entries,
                                  uint64_t *seed) {
    const lch_expr *expr = NULL;
    lch_vector *one_row = lch_vector_defer(arena, lch_batch_of(NULL, 0, 1)), *list = NULL;
    assert_ok(lch_expr_from_text(arena, entries, &expr, &error));
    assert_ok(lch_expr_bind(arena, expr, NULL, &expr, &error));
    assert_ok(lch_expr_evaluate(expr, one_row, &list, &error));
    lch_vector *column = lch_vector_new(field->type, ROWS, 0), *cast = NULL;
    assert_ok(lch_cast(list->children[0], field, LCH_CAST_EXPLICIT, &cast, &error));
    assert_ok(lch_vector_flatten(cast, &column->dictionary, &error));
    uint32_t *codes = lch_vector_alloc(column, ROWS * sizeof *codes);
    uint8_t *validity = lch_vector_alloc(column, lch_bitmap_bytes(ROWS));
    for (size_t row = 0; row < ROWS; row++) {
        bool valid = next_random(seed) % 7 > 0;
        size_t last = cast->length - 1; /* lies only under NULLs, and must raise no error */
        codes[row] = (uint32_t)(valid ? next_random(seed) % last : last);
        lch_bit_put(validity, row, valid);
    }
    column->values = codes;
    lch_vector_set_validity(column, validity);
    lch_vector_release(list);
    lch_vector_release(cast);
    return lch_vector_defer(arena, column);
}

static void make_table(table *it, size_t rows) {
    static const char *const entries[] = {
        "array(-3, 0, 1, 2, 3, 2147483647)", "array(-7, 0, 2, 3, -9223372036854775808)",
        "array('-0.0', '0.5', '2', 'NaN', '0')", "array('', 'a', 'b', '7', 'été', 'x')",
        "array(-1, 0, 86400, 1709251200, 9223372036854)"};
    uint64_t seed = 7;
    lch_vector *columns[LCH_COUNT(entries)];
    *it = (table){0};
    assert_ok(lch_columns_from_text(&it->arena, "i INT, l BIGINT, d DOUBLE, s STRING, ts TIMESTAMP",
                                    &it->schema, &error));
    for (size_t i = 0; i < LCH_COUNT(entries); i++)
        columns[i] = encoded_column(&it->arena, &it->schema.children[i], entries[i], &seed);
    lch_vector *whole =
        lch_vector_defer(&it->arena, lch_batch_of(columns, LCH_COUNT(columns), ROWS));
    assert_ok(lch_vector_slice(whole, 0, rows, &it->encoded, &error));
    assert_ok(lch_vector_flatten(it->encoded, &it->flat, &error));
    lch_vector_defer(&it->arena, it->encoded);
    lch_vector_defer(&it->arena, it->flat);
}

static lochan_status run(lch_arena *arena, const table *it, const char *text,
                         const lch_vector *batch, const lch_expr **bound, lch_vector **out) {
    lochan_error *err = &error;
    LCH_TRY(lch_expr_from_text(arena, text, bound, err));
    LCH_TRY(lch_expr_bind(arena, *bound, &(lch_scope){&it->schema}, bound, err));
    LCH_TRY(lch_expr_evaluate(*bound, batch, out, err));
    return LCH_GOT(lch_vector_defer(arena, *out));
}

static void assert_same(const char *text, const lch_vector *expected, size_t start,
                        const lch_vector *got) {
    assert_true(lch_type_equal(expected->type, got->type));
    for (size_t row = 0; row < got->length; row++) {
        lch_value a = lch_vector_value(expected, start + row), b = lch_vector_value(got, row);
        if (lch_value_compare(got->type, &a, &b) != 0)
            fail_msg("%s differs in row %zu", text, start + row);
    }
}

static void every_way_gives_the_same_rows(void **state) {
    (void)state;
    table it;
    make_table(&it, ROWS);
    bool had_avx2 = lch_use_avx2;
    for (size_t i = 0; i < LCH_COUNT(expressions); i++) {
        const char *text = expressions[i];
        const lch_expr *bound = NULL;
        lch_vector *expected = NULL, *got = NULL, *row = NULL;
        assert_ok(run(&it.arena, &it, text, it.flat, &bound, &expected));
        assert_int_equal(expected->length, ROWS);
        assert_ok(run(&it.arena, &it, text, it.encoded, &bound, &got));
        assert_same(text, expected, 0, got);

        lch_use_avx2 = false;
        assert_ok(run(&it.arena, &it, text, it.flat, &bound, &got));
        lch_use_avx2 = had_avx2;
        assert_same(text, expected, 0, got);

        for (size_t start = 0; start < ROWS; start += 13) {
            assert_ok(lch_vector_slice(it.encoded, start, 1, &row, &error));
            assert_ok(lch_expr_evaluate(bound, lch_vector_defer(&it.arena, row), &got, &error));
            assert_same(text, expected, start, lch_vector_defer(&it.arena, got));
        }

        lch_buffer printed = {0};
        assert_ok(lch_expr_from_text(&it.arena, text, &bound, &error));
        lch_expr_format(&printed, bound);
        text = lch_buffer_finish(&printed, &it.arena);
        assert_ok(run(&it.arena, &it, text, it.flat, &bound, &got));
        assert_same(text, expected, 0, got);
    }
    lch_arena_free(&it.arena);
}

static size_t allocations_left;

static bool fail_one_allocation(void) {
    return allocations_left-- == 0;
}

static void running_out_of_memory_is_an_error(void **state) {
    (void)state;
    table it;
    make_table(&it, 40);
    for (size_t i = 0; i < LCH_COUNT(expressions); i++) {
        bool failed_one = true;
        for (size_t spared = 0; failed_one; spared++) {
            lch_arena arena = {0};
            const lch_expr *bound;
            lch_vector *result;
            allocations_left = spared;
            lch_allocation_fails = fail_one_allocation;
            lochan_status status = run(&arena, &it, expressions[i], it.encoded, &bound, &result);
            lch_allocation_fails = NULL;
            failed_one = allocations_left > spared;
            assert_true(status == LOCHAN_OK || (failed_one && status == LOCHAN_NO_MEMORY));
            lch_arena_free(&arena);
        }
    }
    lch_arena_free(&it.arena);
}

/* Gives the text of the result, or NULL if the value does not fit. */
static const char *cast_text(lch_arena *arena, const char *value, const char *type,
                             lch_cast_mode mode) {
    const lch_expr *expr = NULL;
    lch_field to = {0};
    lch_vector *given = NULL, *flat = NULL, *result = NULL;
    lch_vector *batch = lch_vector_defer(arena, lch_batch_of(NULL, 0, 3));
    assert_ok(lch_type_from_text(arena, type, &to, &error));
    assert_ok(lch_expr_from_text(arena, value, &expr, &error));
    assert_ok(lch_expr_bind(arena, expr, NULL, &expr, &error));
    assert_ok(lch_expr_evaluate(expr, batch, &given, &error));
    assert_ok(lch_vector_flatten(lch_vector_defer(arena, given), &flat, &error));
    if (lch_cast(lch_vector_defer(arena, flat), &to, mode, &result, &error) != LOCHAN_OK)
        return NULL;
    assert_ok(lch_cast(lch_vector_defer(arena, result), &(lch_field){.type = {LCH_STRING}},
                       LCH_CAST_EXPLICIT, &result, &error));
    return lch_arena_text(arena, lch_vector_value(lch_vector_defer(arena, result), 2).bytes);
}

static void modes_differ_in_what_they_may_lose(void **state) {
    (void)state;
    /* A value, a type, and the result of CAST, of assignment and of reading it from a file. */
    static const char *const cases[][5] = {
        {"3000000000", "INT", NULL, NULL, NULL},
        {"7L", "TINYINT", "7", "7", "7"},
        {"1.5", "INT", "1", NULL, NULL},
        {"1.005", "DECIMAL(3,2)", "1.01", NULL, NULL},
        {"10", "DECIMAL(3,2)", NULL, NULL, NULL},
        {"4.35e0", "DECIMAL(3,2)", "4.35", "4.35", "4.35"},
        {"0.1", "FLOAT", "0.1", "0.1", "0.1"},
        {"1e300", "FLOAT", NULL, NULL, NULL},
        {"16777217", "FLOAT", "16777216.0", NULL, NULL},
        {"'12'", "INT", "12", NULL, NULL},
        {"'2024-03-01'", "DATE", "2024-03-01", "2024-03-01", "2024-03-01"},
        {"TIMESTAMP '1969-12-31 10:00:00'", "DATE", "1969-12-31", NULL, NULL},
        {"TIMESTAMP '1969-12-31 23:59:59.999999999'", "TIMESTAMP_NTZ", "1969-12-31 23:59:59.999999",
         NULL, "1969-12-31 23:59:59.999999"},
        {"1", "DATE", NULL, NULL, "1970-01-02"},
        {"X'61'", "STRING", "a", NULL, "a"},
        {"X'FF'", "STRING", NULL, NULL, NULL},
        {"X'6162'", "FIXED(3)", NULL, NULL, NULL},
        {"array(1, NULL, 300)", "ARRAY<SMALLINT>", "[1, null, 300]", "[1, null, 300]",
         "[1, null, 300]"},
        {"map('a', struct(1.5))", "MAP<STRING, STRUCT<n: INT>>", "{a -> {1}}", NULL, NULL},
    };
    static const lch_cast_mode modes[] = {LCH_CAST_EXPLICIT, LCH_CAST_ASSIGN, LCH_CAST_STORED};
    lch_arena arena = {0};
    for (size_t i = 0; i < LCH_COUNT(cases); i++) {
        for (size_t mode = 0; mode < LCH_COUNT(modes); mode++) {
            const char *got = cast_text(&arena, cases[i][0], cases[i][1], modes[mode]);
            const char *expected = cases[i][2 + mode];
            if (got && expected ? strcmp(got, expected) != 0 : got != expected)
                fail_msg("%s to %s in mode %zu gave %s", cases[i][0], cases[i][1], mode,
                         got ? got : error.message);
        }
    }
    lch_arena_free(&arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_gives_the_same_rows),
        cmocka_unit_test(running_out_of_memory_is_an_error),
        cmocka_unit_test(modes_differ_in_what_they_may_lose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
