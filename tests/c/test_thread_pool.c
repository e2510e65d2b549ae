/* The pool and the two ways to read a source, with nested loops and failures. */
#include "base/tasks.h"
#include "column/stream.h"
#include "support/check.h"

#define BATCHES 200
#define ROWS 5000

typedef struct {
    lch_context ctx;
    lch_arena arena;
    int64_t failing_value, next_value;
    _Atomic int64_t total;
} fixture;

static lochan_status do_nothing(void *state, size_t index, lochan_error *err) {
    (void)state, (void)index, (void)err;
    return LOCHAN_OK;
}

static int64_t first_value(const lch_vector *batch) {
    return lch_vector_value(batch->children[0], 0).integer;
}

static lochan_status pass_or_fail(void *state, const lch_vector *batch, lch_vector **out,
                                  lochan_error *err) {
    fixture *test = state;
    if (first_value(batch) == test->failing_value)
        return lch_fail(err, LOCHAN_INVALID, "the bad batch");
    LCH_TRY(lch_parallel_for(&test->ctx, 4, do_nothing, NULL, err));
    *out = lch_vector_retain(batch);
    return LOCHAN_OK;
}

static lch_source *numbered_batches(fixture *test) {
    lch_vector *batches[BATCHES];
    lch_source *source;
    lochan_error error;
    for (int i = 0; i < BATCHES; i++) {
        lch_vector *column = lch_vector_constant(LCH_TYPE(LCH_INT64), &LCH_INTEGER(i), ROWS);
        batches[i] = lch_vector_defer(&test->arena, lch_batch_of(&column, 1, ROWS));
        lch_vector_release(column);
    }
    assert_ok(lch_source_of(&test->arena, NULL, batches, BATCHES, &source, &error));
    assert_ok(lch_source_map(&test->arena, source, NULL, pass_or_fail, test, &source, &error));
    return source;
}

static lochan_status expect_next(void *state, const lch_vector *batch, lochan_error *err) {
    (void)err;
    assert_int_equal(first_value(batch), ((fixture *)state)->next_value++);
    return LOCHAN_OK;
}

static lochan_status add_up(void *state, size_t worker, const lch_vector *batch,
                            lochan_error *err) {
    (void)worker, (void)err;
    ((fixture *)state)->total += first_value(batch);
    return LOCHAN_OK;
}

static void every_batch_arrives_once(void **state) {
    (void)state;
    lochan_error error;
    for (int turn = 0; turn < 16; turn++) {
        fixture test = {{.threads = 1 + turn / 2, .memory_limit = turn % 2 ? 1 << 30 : 1},
                        .failing_value = -1};
        assert_ok(lch_source_each(&test.ctx, numbered_batches(&test), expect_next, &test, &error));
        assert_int_equal(test.next_value, BATCHES);
        assert_ok(lch_source_consume(&test.ctx, numbered_batches(&test), add_up, &test, &error));
        assert_int_equal(test.total, BATCHES * (BATCHES - 1) / 2);
        lch_arena_free(&test.arena);
    }
}

static void a_failure_comes_after_the_rows_before_it(void **state) {
    (void)state;
    lochan_error error;
    for (int threads = 1; threads <= 8; threads++) {
        fixture test = {{.threads = threads, .memory_limit = 1 << 30}, .failing_value = 77};
        assert_fails(
            lch_source_each(&test.ctx, numbered_batches(&test), expect_next, &test, &error),
            LOCHAN_INVALID, "bad batch");
        assert_int_equal(test.next_value, 77);
        assert_fails(lch_source_consume(&test.ctx, numbered_batches(&test), add_up, &test, &error),
                     LOCHAN_INVALID, "bad batch");
        lch_arena_free(&test.arena);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_batch_arrives_once),
        cmocka_unit_test(a_failure_comes_after_the_rows_before_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
