/* What every C test starts from. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <lochan/error.h>

/* Both expect a `lochan_error error` in scope. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != LOCHAN_OK)                                                                   \
            fail_msg("%s: %s", #call, error.message);                                              \
    } while (0)

#define assert_fails(call, status, words)                                                          \
    do {                                                                                           \
        assert_int_equal(call, status);                                                            \
        assert_mentions(error.message, words);                                                     \
    } while (0)

void assert_mentions(const char *text, const char *words);

/* A seeded generator, so that a failure repeats. */
uint64_t next_random(uint64_t *state);

/* A cmocka setup and teardown: the state is the path of a new empty folder. */
int make_folder(void **state);
int remove_folder(void **state);
