/* Failing. A function that can fail returns a status and takes `lochan_error *err` last. */
#pragma once

#include <lochan/error.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LCH_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define LCH_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define LCH_MIN(a, b) ((a) < (b) ? (a) : (b))
#define LCH_MAX(a, b) ((a) > (b) ? (a) : (b))

/* The deepest nesting of a type, an expression or a document that any parser accepts. */
#define LCH_MAX_DEPTH 200

LCH_PRINTF(3, 4)
void lch_error_set(lochan_error *err, lochan_status status, const char *format, ...);

/* Fills in `err` and gives `status`, which is evaluated twice. */
#define lch_fail(err, status, ...)                                                                 \
    (lch_error_set(err, status, __VA_ARGS__), (lochan_status)(status))
#define lch_no_memory(err) lch_fail(err, LOCHAN_NO_MEMORY, "out of memory")

LCH_PRINTF(3, 4)
void lch_error_prefix(lochan_error *err, lochan_status status, const char *format, ...);

/* Gives `status`, and puts "<where>: " before the message if it is a failure. */
#define lch_error_at(err, status, ...)                                                             \
    __extension__({                                                                                \
        lochan_status placed_ = (status);                                                          \
        if (placed_ != LOCHAN_OK)                                                                  \
            lch_error_prefix(err, placed_, __VA_ARGS__);                                           \
        placed_;                                                                                   \
    })

/* Returns a failure to the caller. */
#define LCH_TRY(call)                                                                              \
    do {                                                                                           \
        lochan_status tried_ = (call);                                                             \
        if (tried_ != LOCHAN_OK)                                                                   \
            return tried_;                                                                         \
    } while (0)

/* For a function that owns something: stores a failure in `status` and jumps to `done`. */
#define LCH_CHECK(call)                                                                            \
    do {                                                                                           \
        status = (call);                                                                           \
        if (status != LOCHAN_OK)                                                                   \
            goto done;                                                                             \
    } while (0)

/* The status of an allocation: NULL or false means that memory ran out. */
#define LCH_GOT(allocation) ((allocation) ? LOCHAN_OK : lch_no_memory(err))
#define LCH_NEED(allocation) LCH_TRY(LCH_GOT(allocation))
