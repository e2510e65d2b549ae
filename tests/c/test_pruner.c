/* The pruner may say NONE or ALL only where evaluating the filter agrees. */
#include "support/check.h"

#include "column/builder.h"
#include "expr/parser.h"
#include "expr/prune.h"

#include <math.h>

#define MAX_ROWS 4
#define MAX_TERMS 24

static lochan_error error;
static uint64_t seed = 1;

/* Values are in order, and lists end with NULL. In an operand, @ is the column. */
static const struct column {
    const char *name, *type;
    const char *values[16];
    const char *strangers[8]; /* literals of other types, or out of range */
    const char *transforms[6];
} columns[] = {
    {"i",
     "INT",
     {"-2147483648", "-2147483641", "-11", "-10", "-1", "0", "1", "9", "10", "2147483646",
      "2147483647"},
     {"0.5", "-10.5", "9.0", "3000000000", "-1e30", "'9'", "DOUBLE 'NaN'"},
     {"bucket[3]", "truncate[10]", "truncate[4]", "truncate[7]"}},
    {"l",
     "BIGINT",
     {"-9223372036854775808", "-2147483648", "-5", "0", "5", "9007199254740993",
      "9223372036854775807"},
     {"9007199254740992e0", "9223372036854775808", "4.99"},
     {"bucket[2]", "truncate[10]"}},
    {"d",
     "DOUBLE",
     {"'-Infinity'", "-1.5", "-0e0", "0", "0.1", "2", "'Infinity'", "'NaN'"},
     {"1", "0.10", "0.1F"},
     {"void"}},
    {"m",
     "DECIMAL(5,2)",
     {"-999.99", "-0.51", "-0.50", "0", "0.49", "0.50", "999.99"},
     {"0.495", "1000", "0.49e0", "-0.505"},
     {"bucket[4]", "truncate[50]"}},
    {"s",
     "STRING",
     {"''", "'a'", "'ab'", "'abc'", "'abd'", "'ac'", "'b'", "'é'", "'é日'", "'é日本'"},
     {"'abca'", "'aa'"},
     {"bucket[3]", "truncate[1]", "truncate[2]", "truncate[3]"}},
    {"dt",
     "DATE",
     {"'1968-12-31'", "'1969-01-01'", "'1969-12-01'", "'1969-12-31'", "'1970-01-01'",
      "'1970-01-02'", "'2024-02-29'", "'2024-03-01'", "'2025-01-01'"},
     {"TIMESTAMP '1969-12-31 12:00:00'", "'2024-02-29 00:00:01'"},
     {"bucket[3]", "year", "month", "day"}},
    {"ts",
     "TIMESTAMP",
     {"'1969-01-01'", "'1969-11-30 10:00:00'", "'1969-12-31'", "'1969-12-31 23:59:59.999999'",
      "'1970-01-01'", "'1970-01-01 00:30:00'", "'2024-02-29 23:59:59.999999'", "'2024-03-01'",
      "'2024-03-01 01:00:00'", "timestamp_micros(9223372036854775807)"},
     {"DATE '1969-12-31'", "DATE '2024-03-01'", "'1970-01-01 00:00:00.000000001'"},
     {"bucket[3]", "year", "month", "day", "hour"}},
    {"b", "BOOLEAN", {"false", "true"}, {"'true'"}, {"void"}},
};
enum { I, L, D, M, S, DT, TS, B, COLUMNS };

typedef struct {
    lch_arena arena;
    lch_field schema;
    lch_term terms[MAX_TERMS];
    lch_bounds bounds[MAX_TERMS];
    size_t term_count;
} trial;

static size_t below(size_t limit) {
    return (size_t)(next_random(&seed) % limit);
}

static size_t count_of(const char *const *list) {
    size_t count = 0;
    while (list[count])
        count++;
    return count;
}

static const char *one_of(const char *const *list) {
    return list[below(count_of(list))];
}
#define ONE_OF(...) one_of((const char *[]){__VA_ARGS__, NULL})

static void start_trial(trial *it) {
    *it = (trial){.schema = {.type = {LCH_STRUCT}, .child_count = COLUMNS}};
    it->schema.children = lch_arena_array(&it->arena, COLUMNS, sizeof(lch_field));
    for (int c = 0; c < COLUMNS; c++) {
        it->schema.children[c] = (lch_field){.name = columns[c].name, .id = c + 1};
        assert_ok(lch_type_from_text(&it->arena, columns[c].type, &it->schema.children[c], &error));
    }
}

static lch_value constant(trial *it, const char *text, const char *type_name) {
    const lch_expr *expr = NULL;
    lch_type type;
    lch_value value = {0};
    text = lch_arena_printf(&it->arena, "CAST(%s AS %s)", text, type_name);
    assert_ok(lch_expr_from_text(&it->arena, text, &expr, &error));
    assert_ok(lch_expr_constant(&it->arena, expr, &type, &value, &error));
    return value;
}

static const lch_filter *filter_of(trial *it, const char *text) {
    const lch_expr *expr = NULL;
    const lch_filter *filter = NULL;
    assert_ok(lch_expr_from_text(&it->arena, text, &expr, &error));
    assert_ok(lch_expr_bind_condition(&it->arena, expr, &(lch_scope){&it->schema}, &expr, &error));
    assert_ok(lch_filter_new(&it->arena, &it->schema, expr, &filter, &error));
    return filter;
}

static lch_match judge(trial *it, const lch_filter *filter, lch_residual *residual) {
    const lch_pruner *pruner = NULL;
    assert_ok(lch_pruner_new(&it->arena, filter, it->terms, it->term_count, &pruner, &error));
    *residual = lch_filter_whole(filter);
    return lch_pruner_judge(pruner, it->bounds, residual);
}

/* With `old_java`, periods before 1970 are one too high. */
static lch_bounds *add_term(trial *it, int column, const char *name, const lch_value *rows,
                            size_t count, bool old_java) {
    lch_transform transform = lch_transform_parse(lch_span_of(name));
    lch_type source = it->schema.children[column].type;
    lch_type type = lch_transform_result(transform, source);
    lch_bounds *bounds = &it->bounds[it->term_count];
    it->terms[it->term_count++] = (lch_term){column + 1, transform};
    *bounds = (lch_bounds){.no_nulls = true, .no_nans = true, .no_values = true};
    old_java &=
        transform.kind >= LCH_YEAR && transform.kind <= LCH_HOUR && !lch_type_equal(source, type);
    for (size_t row = 0; row < count; row++) {
        lch_value value = lch_transform_value(transform, source, &rows[row]);
        bool nan = value.present && lch_is_real(type) && isnan(value.real);
        bounds->no_nulls &= value.present;
        bounds->no_nans &= !nan;
        if (!value.present || nan)
            continue;
        if (old_java && rows[row].integer < 0)
            value.integer++;
        if (bounds->no_values || lch_value_compare(type, &value, &bounds->min) < 0)
            bounds->min = value;
        if (bounds->no_values || lch_value_compare(type, &value, &bounds->max) > 0)
            bounds->max = value;
        bounds->no_values = false;
    }
    return bounds;
}

static void forget_some(lch_bounds *bounds) {
    bounds->min.present &= below(8) > 0;
    bounds->max.present &= below(8) > 0;
    bounds->no_nulls &= below(8) > 0;
    bounds->no_nans &= below(4) > 0;
    bounds->no_values &= below(4) > 0;
}

/* Neighbouring values, with terms for them. Sometimes it is dictionary-encoded. */
static lch_vector *random_column(trial *it, int c, size_t count) {
    lch_value rows[MAX_ROWS];
    size_t choices = count_of(columns[c].values), first = below(choices), spread = 1 + below(3);
    lch_builder builder;
    lch_vector *vector = NULL;
    assert_ok(lch_builder_init(&builder, &it->schema.children[c], &error));
    for (size_t row = 0; row < count; row++) {
        const char *text = below(8) ? columns[c].values[(first + below(spread)) % choices] : "NULL";
        rows[row] = constant(it, text, columns[c].type);
        lch_builder_value(&builder, rows[row]);
    }
    assert_ok(lch_builder_finish(&builder, &vector, &error));
    lch_builder_free(&builder);
    for (size_t terms = 1 + below(3); terms > 0; terms--)
        forget_some(add_term(it, c, below(3) ? one_of(columns[c].transforms) : "identity", rows,
                             count, !below(4)));
    if (spread == 1 && !vector->null_count && below(2)) {
        lch_vector_release(vector);
        vector = lch_vector_constant(it->schema.children[c].type, rows, count);
    }
    return lch_vector_defer(&it->arena, vector);
}

static const char *random_literal(int c) {
    return !below(25) ? "NULL" : one_of(below(4) ? columns[c].values : columns[c].strangers);
}

static const char *random_operator(void) {
    return ONE_OF("=", "!=", "<", "<=", ">", ">=", "<=>", "IS DISTINCT FROM");
}

static void add_date_test(lch_buffer *out, int c) {
    if (below(2))
        lch_buffer_printf(out, "%s%s) %s %s",
                          ONE_OF("to_date(", "date_trunc('month', ", "date_trunc('day', ",
                                 "date_trunc('week', ", "date_trunc('hour', ", "timestamp("),
                          columns[c].name, random_operator(), random_literal(DT));
    else
        lch_buffer_printf(out, "%s(%s) %s %s",
                          ONE_OF("year", "year", "month", "day", "hour", "quarter", "dayofweek",
                                 "weekday", "weekofyear", "dayofyear"),
                          columns[c].name, random_operator(),
                          ONE_OF("0", "1", "3", "4", "12", "31", "1969", "1970", "2024"));
}

static void add_test(lch_buffer *out, int c) {
    const char *name = columns[c].name;
    size_t form = below(10);
    if (form < 4 && (c == DT || c == TS)) {
        add_date_test(out, c);
    } else if (form < 4 && c == S) {
        lch_buffer_printf(out, "s LIKE '%s'",
                          ONE_OF("a%", "ab%", "abc%", "é%", "é日%", "%", "a_", "a%c", "ab", "%b"));
    } else if (form < 2 && (c == D || c == B)) {
        lch_buffer_string(out, c == D ? "isnan(d)" : "b");
    } else if (form < 2 && c == I) {
        lch_buffer_printf(out, "bigint(i) %s %s", random_operator(), random_literal(c));
    } else if (form == 4) {
        lch_buffer_printf(out, "%s IS %sNULL", name, ONE_OF("", "NOT "));
    } else if (form == 5) {
        lch_buffer_printf(out, "%s BETWEEN %s AND %s", name, random_literal(c), random_literal(c));
    } else if (form == 6) {
        lch_buffer_printf(out, "%s %sIN (%s", name, ONE_OF("", "NOT "), random_literal(c));
        for (size_t more = below(2) ? below(3) : 9; more > 0; more--)
            lch_buffer_printf(out, ", %s", random_literal(c));
        lch_buffer_byte(out, ')');
    } else {
        lch_buffer_printf(out, "%s %s %s", name, random_operator(), random_literal(c));
    }
}

static void add_condition(lch_buffer *out, int depth) {
    size_t form = depth ? below(6) : 5;
    lch_buffer_string(out, form == 0 ? "(NOT " : "(");
    if (form > 3)
        add_test(out, (int)below(COLUMNS));
    else
        add_condition(out, depth - 1);
    if (form == 1)
        lch_buffer_string(out, ONE_OF(" IS TRUE", " IS NOT TRUE", " IS NULL", " = false"));
    if (form == 2 || form == 3) {
        lch_buffer_string(out, form == 2 ? " AND " : " OR ");
        add_condition(out, depth - 1);
    }
    lch_buffer_byte(out, ')');
}

static size_t count_true(const lch_filter *filter, lch_residual residual, const lch_vector *batch) {
    unsigned kept = (1U << batch->length) - 1;
    for (; residual; residual &= residual - 1) {
        const lch_expr *conjunct = filter->conjuncts[__builtin_ctzll(residual)];
        lch_vector *mask = NULL;
        assert_ok(lch_expr_evaluate(conjunct, batch, &mask, &error));
        for (size_t row = 0; row < batch->length; row++) {
            lch_value value = lch_vector_value(mask, row);
            if (!value.present || !value.integer)
                kept &= ~(1U << row);
        }
        lch_vector_release(mask);
    }
    return (size_t)__builtin_popcount(kept);
}

static void verdicts_agree_with_rows(void **state) {
    (void)state;
    size_t verdicts[3] = {0};
    for (int round = 0; round < 500; round++) {
        trial it;
        start_trial(&it);
        size_t rows = 1 + below(MAX_ROWS);
        lch_vector *vectors[COLUMNS];
        for (int c = 0; c < COLUMNS; c++)
            vectors[c] = random_column(&it, c, rows);
        lch_vector *batch = lch_vector_defer(&it.arena, lch_batch_of(vectors, COLUMNS, rows));
        for (int i = 0; i < 60; i++) {
            lch_buffer buffer = {0};
            add_condition(&buffer, (int)below(3));
            const char *text = lch_buffer_finish(&buffer, &it.arena);
            const lch_filter *filter = filter_of(&it, text);
            lch_residual residual;
            lch_match match = judge(&it, filter, &residual);
            size_t matching = count_true(filter, lch_filter_whole(filter), batch);
            if (matching != (match == LCH_NONE ? 0 : count_true(filter, residual, batch)))
                fail_msg("round %d: %s was judged %d, and %zu rows match", round, text, match,
                         matching);
            verdicts[match]++;
        }
        lch_arena_free(&it.arena);
    }
    for (int match = LCH_NONE; match <= LCH_ALL; match++)
        assert_true(verdicts[match] > 3000);
}

/* Each case is a file whose partition comes from one value. */
static void partitions_are_pruned(void **state) {
    (void)state;
    static const struct {
        int column;
        lch_match expected;
        const char *transform, *value, *filter;
    } cases[] = {
        {TS, LCH_ALL, "day", "'2024-03-01 08:00:00'", "CAST(ts AS DATE) = '2024-03-01'"},
        {TS, LCH_NONE, "day", "'2024-03-01 08:00:00'",
         "to_date(ts) IN ('2024-02-29', '2024-03-02')"},
        {TS, LCH_NONE, "day", "'2024-03-01 08:00:00'", "ts < '2024-03-01' OR ts >= '2024-03-02'"},
        {TS, LCH_SOME, "day", "'2024-03-01 08:00:00'", "ts <= '2024-03-01'"},
        {TS, LCH_ALL, "hour", "'2024-03-01 08:00:00'", "year(ts) = 2024 AND month(ts) = 3"},
        {TS, LCH_NONE, "month", "'2024-03-01'", "date_trunc('month', ts) != DATE '2024-03-01'"},
        {TS, LCH_NONE, "year", "'2024-03-01'", "ts NOT BETWEEN '2024-01-01' AND '2025-01-01'"},
        {TS, LCH_SOME, "day", "'1969-12-31'", "date(ts) = '1969-12-30'"},
        {TS, LCH_SOME, "day", "'1969-12-31'", "date(ts) = '1969-12-31'"},
        {TS, LCH_NONE, "day", "'1969-12-31'", "date(ts) = '1969-12-29'"},
        {DT, LCH_ALL, "day", "'1969-12-31'", "dt = '1969-12-31'"},
        {I, LCH_NONE, "bucket[1000]", "34", "i IN (1, 2, 3, 4, 5, 6, 7, 8)"},
        {I, LCH_SOME, "bucket[1000]", "34", "i = 34.0"},
        {I, LCH_ALL, "bucket[1000]", "34", "i != 35"},
        {I, LCH_ALL, "truncate[10]", "-1", "i BETWEEN -10.5 AND -0.5"},
        {I, LCH_SOME, "truncate[10]", "-2147483648", "i < 0"},
        {L, LCH_SOME, "truncate[10]", "2147483646", "l > 2147483645"},
        {I, LCH_NONE, "identity", "NULL", "i != 5"},
        {I, LCH_NONE, "identity", "NULL", "NOT i = 5"},
        {I, LCH_ALL, "identity", "NULL", "(i = 5) IS NOT TRUE"},
        {I, LCH_NONE, "identity", "1", "i NOT IN (2, NULL)"},
        {I, LCH_SOME, "void", "1", "i IS NULL"},
        {D, LCH_ALL, "identity", "'NaN'", "d > 1e308 AND isnan(d)"},
        {D, LCH_ALL, "identity", "-0e0", "d = 0"},
        {S, LCH_ALL, "truncate[2]", "'abc'", "s LIKE 'a%' AND startswith(s, 'ab')"},
        {S, LCH_SOME, "truncate[2]", "'abc'", "s LIKE 'abz%'"},
        {S, LCH_NONE, "truncate[2]", "'abc'", "s LIKE 'ac%d' OR s >= 'ac'"},
        {S, LCH_ALL, "truncate[2]", "'a'", "s = 'a'"},
    };
    for (size_t i = 0; i < LCH_COUNT(cases); i++) {
        trial it;
        start_trial(&it);
        lch_value value = constant(&it, cases[i].value, columns[cases[i].column].type);
        add_term(&it, cases[i].column, cases[i].transform, &value, 1, false);
        lch_residual residual;
        lch_match match = judge(&it, filter_of(&it, cases[i].filter), &residual);
        if (match != cases[i].expected)
            fail_msg("%s by %s was judged %d", cases[i].filter, cases[i].transform, match);
        lch_arena_free(&it.arena);
    }
}

static void conjuncts_past_the_limit_still_count(void **state) {
    (void)state;
    trial it;
    start_trial(&it);
    lch_buffer text = {0};
    for (int i = 0; i < 2 * LCH_MAX_CONJUNCTS; i++)
        lch_buffer_printf(&text, "%si != %d", i ? " AND " : "", i);
    const lch_filter *filter = filter_of(&it, lch_buffer_finish(&text, &it.arena));
    lch_bounds *bounds = add_term(&it, I, "identity", &LCH_INTEGER(100), 1, false);
    lch_residual residual;
    assert_int_equal(judge(&it, filter, &residual), LCH_NONE);
    bounds->max.integer = 101;
    assert_int_equal(judge(&it, filter, &residual), LCH_SOME);
    assert_int_equal(residual, UINT64_C(1) << (LCH_MAX_CONJUNCTS - 1));
    lch_arena_free(&it.arena);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(verdicts_agree_with_rows),
        cmocka_unit_test(partitions_are_pruned),
        cmocka_unit_test(conjuncts_past_the_limit_still_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
