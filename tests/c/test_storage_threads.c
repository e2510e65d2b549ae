/* Grants, S3's addresses and the local swap. Nothing here makes a request. */
#include "base/tasks.h"
#include "storage/access.h"
#include "storage/s3/settings.h"
#include "storage/storage.h"
#include "support/check.h"

#include <stdlib.h>

#define SETTINGS(...)                                                                              \
    (&(lch_options){(lch_option[]){__VA_ARGS__}, LCH_COUNT(((lch_option[]){__VA_ARGS__}))})

static lochan_error error;

static void assert_url(const lch_options *settings, const char *path, const char *expected) {
    lch_context ctx = {.threads = 1, .settings = settings};
    lch_arena arena = {0};
    lch_s3_target target;
    assert_ok(lch_s3_resolve(&ctx, &arena, path, false, &target, &error));
    assert_string_equal(lch_s3_url(&arena, &target, NULL), expected);
    lch_arena_free(&arena);
}

static void addresses_follow_the_settings(void **state) {
    (void)state;
    assert_url(NULL, "s3://b/p=a+b/% é",
               "https://b.s3.us-east-1.amazonaws.com/p%3Da%2Bb/%25%20%C3%A9");
    assert_url(SETTINGS({"client.region", "eu-west-2"}), "s3a://b.c/k",
               "https://s3.eu-west-2.amazonaws.com/b.c/k");
    assert_url(SETTINGS({"s3.region", "cn-north-1"}, {"s3.path-style-access", "true"}), "s3://b/k",
               "https://s3.cn-north-1.amazonaws.com.cn/b/k");
    assert_url(SETTINGS({"s3.endpoint", "store.test/"}), "s3://b", "https://store.test/b");
}

typedef struct {
    lch_context ctx;
    atomic_int renewals, releases;
} holder;

static lochan_status renew(lch_context *ctx, void *state, lch_arena *arena, lch_options *out,
                           lochan_error *err) {
    (void)ctx;
    ((holder *)state)->renewals++;
    return lch_options_set(out, arena, "s3.access-key-id", "renewed", err);
}

static void release(void *state) {
    ((holder *)state)->releases++;
}

static bool has_key(holder *self, const char *location, const char *expected) {
    lch_arena arena = {0};
    lch_options settings;
    lochan_error own;
    bool has =
        lch_access_settings(&self->ctx, &arena, location, false, &settings, &own) == LOCHAN_OK &&
        strcmp(lch_options_get(&settings, "s3.access-key-id", ""), expected) == 0 &&
        !lch_options_get(&settings, "s3.session-token", NULL) == (strcmp(expected, "own") != 0);
    lch_arena_free(&arena);
    return has;
}

static lochan_status expect_renewed(void *state, size_t index, lochan_error *err) {
    (void)index;
    return has_key(state, "s3://b/t/inner/file", "renewed")
               ? LOCHAN_OK
               : lch_fail(err, LOCHAN_INVALID, "stale");
}

static void the_longest_grant_counts_and_is_renewed(void **state) {
    (void)state;
    lch_arena arena = {0};
    holder self = {{.threads = 4,
                    .settings = SETTINGS({"s3.access-key-id", "own"}, {"s3.session-token", "t"}),
                    .access = lch_access_new(&arena)}};
    lch_grant grants[] = {
        {"s3a://b/t/", SETTINGS({"s3.access-key-id", "outer"})},
        {"s3://b/t/inner",
         SETTINGS({"s3.access-key-id", "expired"}, {"s3.session-token-expires-at-ms", "1"}), renew,
         release, &self},
    };
    for (size_t i = 0; i < LCH_COUNT(grants); i++)
        assert_ok(lch_access_grant(&self.ctx, &grants[i], &error));
    assert_true(has_key(&self, "s3://b/t/file", "outer"));
    assert_true(has_key(&self, "s3://b/t2/file", "own"));
    assert_ok(lch_parallel_io(&self.ctx, 64, expect_renewed, &self, &error));
    assert_in_range(self.renewals, 1, 3);
    assert_int_equal(self.releases, 0);
    lch_arena_free(&arena);
    assert_int_equal(self.releases, 1);
}

typedef struct {
    lch_context ctx;
    const char *path;
} counter;

static lochan_status add_one(void *state, size_t index, lochan_error *err) {
    (void)index;
    counter *self = state;
    lochan_status status;
    do {
        lch_arena arena = {0};
        lch_span text;
        status = lch_storage_read(&self->ctx, &arena, self->path, &text, err);
        if (status == LOCHAN_OK)
            status = lch_storage_swap(&self->ctx, self->path, text,
                                      lch_span_of(lch_arena_printf(&arena, "%s+", text.data)), err);
        lch_arena_free(&arena);
    } while (status == LOCHAN_CONFLICT);
    return status;
}

static void no_swap_is_lost(void **state) {
    lch_arena arena = {0};
    lch_span text = lch_span_of("");
    counter self = {{.threads = 4}, lch_path_join(&arena, *state, "count")};
    assert_int_equal(lch_storage_swap(&self.ctx, self.path, text, text, &error), LOCHAN_CONFLICT);
    assert_ok(lch_storage_publish(&self.ctx, self.path, text, &error));
    assert_ok(lch_parallel_io(&self.ctx, 40, add_one, &self, &error));
    assert_ok(lch_storage_read(&self.ctx, &arena, self.path, &text, &error));
    assert_int_equal(text.size, 40);
    lch_arena_free(&arena);
}

int main(void) {
    clearenv(); /* of the machine's AWS settings */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(addresses_follow_the_settings),
        cmocka_unit_test(the_longest_grant_counts_and_is_renewed),
        cmocka_unit_test_setup_teardown(no_swap_is_lost, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
