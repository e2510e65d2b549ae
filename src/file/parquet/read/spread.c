#include "file/parquet/read/spread.h"

#include "base/bits.h"
#include "base/cpu.h"

#if LCH_HAS_AVX2_KERNELS
#include <immintrin.h>
#endif

/* Fills rows from `end` down to `start`, and gives the number of values that are left. */
LCH_INLINE size_t spread_rows(char *values, size_t width, size_t count, const uint8_t *validity,
                              size_t start, size_t end) {
    while (end-- > start) {
        count -= lch_bit(validity, end);
        memmove(values + end * width, values + count * width, width);
    }
    return count;
}

#if LCH_HAS_AVX2_KERNELS
/* For each of eight bits, as a byte, the number of set bits before it. */
static inline uint64_t ranks_of(uint8_t bits) {
    const uint64_t each_byte = 0x0101010101010101;
    uint64_t own_bits = bits * each_byte & 0x8040201008040201;
    return ((own_bits + 0x7f * each_byte) >> 7 & each_byte) * (each_byte << 8);
}

LCH_AVX2 static inline void permute(char *to, const char *from, __m256i lanes) {
    __m256i loaded = _mm256_loadu_si256((const __m256i *)from);
    _mm256_storeu_si256((__m256i *)to, _mm256_permutevar8x32_epi32(loaded, lanes));
}

LCH_AVX2 static void spread_4_avx2(char *values, size_t count, const uint8_t *validity,
                                   size_t rows) {
    count = spread_rows(values, 4, count, validity, rows / 8 * 8, rows);
    for (size_t byte = rows / 8; byte--;) {
        count -= (size_t)__builtin_popcount(validity[byte]);
        __m128i ranks = _mm_cvtsi64_si128((int64_t)ranks_of(validity[byte]));
        permute(values + byte * 32, values + count * 4, _mm256_cvtepu8_epi32(ranks));
    }
}

/* A value of eight bytes is two lanes, so four rows go at a time. */
LCH_AVX2 static void spread_8_avx2(char *values, size_t count, const uint8_t *validity,
                                   size_t rows) {
    __m256i lanes[16];
    for (uint8_t bits = 0; bits < 16; bits++) {
        __m256i low = _mm256_cvtepu8_epi64(_mm_cvtsi64_si128((int64_t)ranks_of(bits) * 2));
        __m256i high = _mm256_add_epi64(low, _mm256_set1_epi64x(1));
        lanes[bits] = _mm256_or_si256(low, _mm256_slli_epi64(high, 32));
    }
    count = spread_rows(values, 8, count, validity, rows / 8 * 8, rows);
    for (size_t byte = rows / 8; byte--;) {
        unsigned low = validity[byte] & 15, high = validity[byte] >> 4;
        count -= (size_t)__builtin_popcount(high);
        permute(values + byte * 64 + 32, values + count * 8, lanes[high]);
        count -= (size_t)__builtin_popcount(low);
        permute(values + byte * 64, values + count * 8, lanes[low]);
    }
}
#endif

void lch_spread_values(void *values, size_t width, size_t count, const uint8_t *validity,
                       size_t rows) {
#if LCH_HAS_AVX2_KERNELS
    if (lch_use_avx2 && (width == 4 || width == 8)) {
        (width == 4 ? spread_4_avx2 : spread_8_avx2)(values, count, validity, rows);
        return;
    }
#endif
    switch (width) { /* a constant width makes each move one instruction */
    case 1:
        spread_rows(values, 1, count, validity, 0, rows);
        break;
    case 2:
        spread_rows(values, 2, count, validity, 0, rows);
        break;
    case 4:
        spread_rows(values, 4, count, validity, 0, rows);
        break;
    case 8:
        spread_rows(values, 8, count, validity, 0, rows);
        break;
    case 16:
        spread_rows(values, 16, count, validity, 0, rows);
        break;
    default:
        spread_rows(values, width, count, validity, 0, rows);
    }
}
