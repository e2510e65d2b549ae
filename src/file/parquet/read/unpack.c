#include "file/parquet/read/unpack.h"

#include "base/cpu.h"
#include "base/memory.h"

#if LCH_HAS_AVX2_KERNELS
#include <immintrin.h>
#endif

#define GROUP 8           /* numbers are packed in eights, which fill whole bytes */
#define MAX_LANE_WIDTH 25 /* such a number lies within four bytes, wherever it starts */
#define WORD_BITS 56      /* the bits that one load gives, wherever they start */

lch_hybrid_reader lch_hybrid_of_runs(lch_span bytes, unsigned width) {
    return (lch_hybrid_reader){.rest = bytes, .width = width, .left = width ? 0 : SIZE_MAX};
}

lch_hybrid_reader lch_hybrid_of_packed(lch_span bytes, unsigned width) {
    return (lch_hybrid_reader){
        .width = width, .left = bytes.size * 8 / width, .packed = bytes.data};
}

LCH_INLINE bool start_run(lch_hybrid_reader *reader) {
    uint64_t header;
    if (!lch_take_varint(&reader->rest, &header) || header > UINT32_MAX)
        return false;
    size_t size;
    if (header & 1) {
        size = (header >> 1) * reader->width;
        reader->left = (header >> 1) * GROUP;
        if (size > reader->rest.size) { /* some writers do not pad the last group */
            size = reader->rest.size;
            reader->left = size * 8 / reader->width;
        }
        reader->packed = reader->rest.data;
        reader->index = 0;
    } else {
        size = lch_bitmap_bytes(reader->width);
        uint64_t value = lch_load32(reader->rest.data) & ((UINT64_C(1) << 8 * size) - 1);
        if (size > reader->rest.size || value >> reader->width)
            return false;
        reader->left = header >> 1;
        reader->packed = NULL;
        reader->value = (uint32_t)value;
    }
    reader->rest.data += size;
    reader->rest.size -= size;
    return true;
}

LCH_INLINE void advance(lch_hybrid_reader *reader, size_t count) {
    reader->left -= count;
    reader->index += count;
}

/* These two give the greatest of the numbers. */

LCH_INLINE uint32_t unpack_portably(const char *packed, unsigned width, size_t index, uint32_t *out,
                                    size_t count) {
    uint64_t mask = (UINT64_C(1) << width) - 1;
    uint32_t most = 0;
    for (size_t i = 0, bit = index * width; i < count; i++, bit += width) {
        uint32_t number = (uint32_t)(lch_load64(packed + bit / 8) >> bit % 8 & mask);
        most = LCH_MAX(most, number);
        out[i] = number;
    }
    return most;
}

#if LCH_HAS_AVX2_KERNELS
/* Each half of a register takes four numbers: a shuffle brings each its bytes, and a shift and a
 * mask its bits. Every group has the same layout. */
LCH_AVX2 static inline uint32_t unpack_avx2(const char *packed, unsigned width, size_t index,
                                            uint32_t *out, size_t count) {
    if (width > MAX_LANE_WIDTH)
        return unpack_portably(packed, width, index, out, count);
    size_t head = LCH_MIN(count, (0 - index) % GROUP);
    uint32_t most = unpack_portably(packed, width, index, out, head);
    packed += (index + head) / GROUP * width;

    int step = (int)width, carry = step % 2 * 4;
    __m256i bits = _mm256_setr_epi32(0, step, 2 * step, 3 * step, carry, carry + step,
                                     carry + 2 * step, carry + 3 * step);
    __m256i shuffle = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1);
    __m256i greatest = _mm256_set1_epi32((int)most);
    size_t i = head;
    for (; i + GROUP <= count; i += GROUP, packed += width) {
        __m256i bytes =
            _mm256_loadu2_m128i((const __m128i *)(packed + width / 2), (const __m128i *)packed);
        __m256i lanes = _mm256_srlv_epi32(_mm256_shuffle_epi8(bytes, shuffle), shifts);
        lanes = _mm256_and_si256(lanes, mask);
        greatest = _mm256_max_epu32(greatest, lanes);
        _mm256_storeu_si256((__m256i *)(out + i), lanes);
    }
    __m128i half =
        _mm_max_epu32(_mm256_castsi256_si128(greatest), _mm256_extracti128_si256(greatest, 1));
    half = _mm_max_epu32(half, _mm_srli_si128(half, 8));
    most = (uint32_t)_mm_cvtsi128_si32(_mm_max_epu32(half, _mm_srli_si128(half, 4)));
    uint32_t last = unpack_portably(packed, width, 0, out + i, count - i);
    return LCH_MAX(most, last);
}
#else
#define unpack_avx2 unpack_portably
#endif

/* Whole groups, so that a short run is a store or two. */
LCH_INLINE void repeat(uint32_t value, uint32_t *out, size_t count) {
    typedef uint32_t lanes __attribute__((vector_size(GROUP * sizeof(uint32_t))));
    lanes group = (lanes){0} + value;
    for (size_t i = 0; i < count; i += GROUP)
        memcpy(out + i, &group, sizeof group);
}

LCH_INLINE bool read_words(lch_hybrid_reader *shared, uint32_t *out, size_t count, size_t limit,
                           bool avx2) {
    lch_hybrid_reader reader = *shared; /* a copy stays in registers across the stores */
    for (size_t done = 0, step; done < count; done += step) {
        if (!reader.left && !start_run(&reader))
            return false;
        step = LCH_MIN(reader.left, count - done);
        uint32_t most = reader.value;
        if (!reader.packed)
            repeat(reader.value, out + done, step);
        else if (avx2)
            most = unpack_avx2(reader.packed, reader.width, reader.index, out + done, step);
        else
            most = unpack_portably(reader.packed, reader.width, reader.index, out + done, step);
        if (step && most >= limit)
            return false;
        advance(&reader, step);
    }
    *shared = reader;
    return true;
}

LCH_AVX2 static bool read_words_avx2(lch_hybrid_reader *reader, uint32_t *out, size_t count,
                                     size_t limit) {
    return read_words(reader, out, count, limit, true);
}

bool lch_hybrid_read_words(lch_hybrid_reader *reader, uint32_t *out, size_t count, size_t limit) {
    return lch_use_avx2 ? read_words_avx2(reader, out, count, limit)
                        : read_words(reader, out, count, limit, false);
}

bool lch_hybrid_read_bytes(lch_hybrid_reader *reader, uint8_t *out, size_t count, size_t limit) {
    uint32_t words[1024 + GROUP];
    for (size_t step; count; count -= step, out += step) {
        step = LCH_MIN(count, LCH_COUNT(words) - GROUP);
        if (!lch_hybrid_read_words(reader, words, step, limit))
            return false;
        for (size_t i = 0; i < step; i++)
            out[i] = (uint8_t)words[i];
    }
    return true;
}

bool lch_hybrid_skip(lch_hybrid_reader *reader, size_t count) {
    for (size_t step; count; count -= step) {
        if (!reader->left && !start_run(reader))
            return false;
        step = LCH_MIN(reader->left, count);
        advance(reader, step);
    }
    return true;
}

/* Runs and packed bits go the same way, a word at a time. The bits of the last, partly filled byte
 * are carried along, since loading what was just stored would stall. */
LCH_INLINE bool read_bits(lch_hybrid_reader *shared, uint8_t *bitmap, size_t start, size_t count,
                          size_t *ones) {
    lch_hybrid_reader reader = *shared;
    uint64_t carried = start % 8 ? bitmap[start / 8] & ((1U << start % 8) - 1) : 0;
    size_t total = 0;
    for (size_t at = start, end = start + count, step; at < end; at += step) {
        if (!reader.left && !start_run(&reader))
            return false;
        step = LCH_MIN(LCH_MIN(reader.left, end - at), WORD_BITS);
        uint64_t bits = reader.packed
                            ? lch_load64(reader.packed + reader.index / 8) >> reader.index % 8
                            : 0 - (uint64_t)reader.value;
        bits &= (UINT64_C(1) << step) - 1;
        total += (size_t)__builtin_popcountll(bits);
        carried |= bits << at % 8;
        memcpy(bitmap + at / 8, &carried, sizeof carried);
        carried >>= (at % 8 + step) / 8 * 8;
        advance(&reader, step);
    }
    *shared = reader;
    *ones = total;
    return true;
}

LCH_AVX2 static bool read_bits_avx2(lch_hybrid_reader *reader, uint8_t *bitmap, size_t start,
                                    size_t count, size_t *ones) {
    return read_bits(reader, bitmap, start, count, ones);
}

bool lch_hybrid_read_bits(lch_hybrid_reader *reader, uint8_t *bitmap, size_t start, size_t count,
                          size_t *ones) {
    if (!reader->left && !start_run(reader))
        return false;
    if (!reader->packed && reader->left >= count) { /* most often, no value is NULL */
        lch_bits_fill(bitmap, start, count, reader->value);
        *ones = reader->value ? count : 0;
        advance(reader, count);
        return true;
    }
    return lch_use_avx2 ? read_bits_avx2(reader, bitmap, start, count, ones)
                        : read_bits(reader, bitmap, start, count, ones);
}
