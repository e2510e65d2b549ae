/* Run-time choice between a kernel's AVX2 form and its portable twin. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
#define LCH_HAS_AVX2_KERNELS 1
#define LCH_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#else
#define LCH_HAS_AVX2_KERNELS 0
#define LCH_AVX2
#endif

#define LCH_INLINE static inline __attribute__((always_inline))
#define LCH_ALIGNED _Alignas(64) /* so that no wide store spans two lines of the cache */

/* For a loop that streams through cold memory, where the processor's own prefetching stops at the
 * end of each page. What lies ahead need not exist. */
LCH_INLINE void lch_fetch_ahead(const void *at) {
    __builtin_prefetch((const void *)((uintptr_t)at + 2048)); // NOLINT(performance-no-int-to-ptr)
}

/* Set when the library loads. False with LOCHAN_SIMD=off; tests flip it to compare the twins. */
extern bool lch_use_avx2;

/* Defines `name` to run the LCH_INLINE loop `body`, compiled once for AVX2 and once portably.
 * `parameters` and `arguments` are parenthesised lists. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LCH_TWINS(name, body, parameters, arguments)                                               \
    LCH_AVX2 static void name##_avx2 parameters {                                                  \
        body arguments;                                                                            \
    }                                                                                              \
    static void name parameters {                                                                  \
        if (lch_use_avx2)                                                                          \
            name##_avx2 arguments;                                                                 \
        else                                                                                       \
            body arguments;                                                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)
