#include "file/text/split.h"

#include "base/bits.h"
#include "base/cpu.h"

#if LCH_HAS_AVX2_KERNELS
#include <immintrin.h>
#endif

#define BLOCK 64
#define STRIDE 64 /* blocks that are classified at a time */

/* A bit for each byte of a block. */
typedef struct {
    uint64_t quotes, delimiters, breaks;
} block_bits;

static uint64_t bytes_equal(uint64_t word, char byte) {
    const uint64_t low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    word ^= (uint8_t)byte * UINT64_C(0x0101010101010101);
    uint64_t zero_bytes = ~(((word & low_bits) + low_bits) | word | low_bits);
    return (zero_bytes >> 7) * UINT64_C(0x0102040810204080) >> 56;
}

static void classify_portable(const char *text, size_t count, char delimiter, block_bits *out) {
    for (size_t i = 0; i < count; i++, text += BLOCK) {
        out[i] = (block_bits){0};
        for (unsigned at = 0; at < BLOCK; at += 8) {
            uint64_t word = lch_load64(text + at);
            out[i].quotes |= bytes_equal(word, '"') << at;
            out[i].delimiters |= bytes_equal(word, delimiter) << at;
            out[i].breaks |= (bytes_equal(word, '\n') | bytes_equal(word, '\r')) << at;
        }
    }
}

#if LCH_HAS_AVX2_KERNELS
LCH_AVX2 static inline uint64_t block_equal(const char *text, char byte) {
    __m256i wanted = _mm256_set1_epi8(byte);
    __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)text), wanted);
    __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(text + 32)), wanted);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

LCH_AVX2 static void classify_avx2(const char *text, size_t count, char delimiter,
                                   block_bits *out) {
    for (size_t i = 0; i < count; i++, text += BLOCK)
        out[i] = (block_bits){block_equal(text, '"'), block_equal(text, delimiter),
                              block_equal(text, '\n') | block_equal(text, '\r')};
}
#else
#define classify_avx2 classify_portable
#endif

typedef struct {
    lch_span text;
    char delimiter;
    size_t offset;   /* of the next block */
    uint64_t inside; /* all ones if it starts within quotes */
    bool may_open;   /* whether its first byte may be an opening quote */
    block_bits blocks[STRIDE];
} scanner;

/* Each bit becomes the parity of the bits up to it. */
static uint64_t running_parity(uint64_t bits) {
    for (unsigned shift = 1; shift < BLOCK; shift *= 2)
        bits ^= bits << shift;
    return bits;
}

static bool starts_field(const scanner *scan, size_t at) {
    const char *text = scan->text.data;
    while (at > 0 && text[at - 1] == ' ' && scan->delimiter != ' ')
        at--;
    return at == 0 || text[at - 1] == scan->delimiter || lch_is_line_break(text[at - 1]);
}

/* Leaves out the quotes that are plain text, deciding them one by one. */
static uint64_t true_quotes(const scanner *scan, uint64_t quotes) {
    uint64_t kept = 0;
    for (bool inside = scan->inside; quotes; quotes &= quotes - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(quotes);
        bool doubled = ((kept << 1 | scan->may_open) >> bit) & 1;
        if (inside || doubled || starts_field(scan, scan->offset + bit)) {
            kept |= UINT64_C(1) << bit;
            inside = !inside;
        }
    }
    return kept;
}

/* Clears the delimiters and line breaks that lie within quotes or past the end. */
static void settle(scanner *scan, block_bits *block) {
    size_t left = scan->text.size - scan->offset;
    uint64_t in_text = left < BLOCK ? (UINT64_C(1) << left) - 1 : UINT64_MAX;
    uint64_t quotes = block->quotes & in_text, ends = block->delimiters | block->breaks;
    uint64_t inside = running_parity(quotes) ^ scan->inside;
    if (quotes & inside & ~((ends | quotes) << 1 | scan->may_open)) {
        quotes = true_quotes(scan, quotes);
        inside = running_parity(quotes) ^ scan->inside;
    }
    block->delimiters &= in_text & ~inside;
    block->breaks &= in_text & ~inside;
    scan->inside = (uint64_t)((int64_t)inside >> 63);
    scan->may_open = (ends | quotes) >> 63;
    scan->offset += BLOCK;
}

/* Fills `blocks` with the next ones, and gives their number. */
static size_t scan_stride(scanner *scan) {
    size_t count = LCH_MIN((scan->text.size - scan->offset + BLOCK - 1) / BLOCK, STRIDE);
    (lch_use_avx2 ? classify_avx2 : classify_portable)(scan->text.data + scan->offset, count,
                                                       scan->delimiter, scan->blocks);
    for (size_t i = 0; i < count; i++)
        settle(scan, &scan->blocks[i]);
    return count;
}

LCH_INLINE void count_lines_loop(const char *text, size_t size, size_t *out) {
    *out = size > 0 && lch_is_line_break(text[0]);
    for (size_t at = 1; at < size;) {
        uint8_t found = 0; /* narrow, so that many bytes are counted at once */
        for (size_t end = LCH_MIN(size, at + 224); at < end; at++)
            found += (text[at] == '\r') | ((text[at] == '\n') & (text[at - 1] != '\r'));
        *out += found;
    }
}
LCH_TWINS(count_lines, count_lines_loop, (const char *text, size_t size, size_t *out),
          (text, size, out))

size_t lch_count_lines(lch_span text) {
    size_t count;
    count_lines(text.data, text.size, &count);
    return count;
}

size_t lch_whole_lines(lch_span text) {
    while (text.size > 0 && !lch_is_line_break(text.data[text.size - 1]))
        text.size--;
    return text.size;
}

size_t lch_whole_records(lch_span text, char delimiter) {
    if (!memchr(text.data, '"', text.size))
        return lch_whole_lines(text);
    size_t whole = 0;
    for (scanner scan = {.text = text, .delimiter = delimiter}; scan.offset < text.size;) {
        size_t start = scan.offset, count = scan_stride(&scan);
        for (size_t i = 0; i < count; i++)
            if (scan.blocks[i].breaks)
                whole = start + (i + 1) * BLOCK - (size_t)__builtin_clzll(scan.blocks[i].breaks);
    }
    return whole;
}

bool lch_records_split(lch_records *records, char *text, size_t size, char delimiter) {
    lch_buffer *ends = &records->ends;
    *records = (lch_records){.text = text, .delimiter = delimiter, .ends = *ends};
    ends->size = 0;
    for (scanner scan = {.text = {text, size}, .delimiter = delimiter}; scan.offset < size;) {
        size_t start = scan.offset, count = scan_stride(&scan);
        uint32_t *out = (void *)lch_buffer_reserve(ends, count * BLOCK * sizeof *out);
        if (!out)
            return false;
        for (size_t i = 0; i < count; i++, start += BLOCK) {
            uint64_t breaks = scan.blocks[i].breaks;
            for (uint64_t bits = breaks | scan.blocks[i].delimiters; bits; bits &= bits - 1) {
                unsigned bit = (unsigned)__builtin_ctzll(bits);
                *out++ = (uint32_t)(2 * (start + bit) + (breaks >> bit & 1));
            }
        }
        ends->size = (size_t)((char *)out - ends->data);
    }
    const uint32_t *kept = (const void *)ends->data;
    while (ends->size > 0 && kept[ends->size / sizeof *kept - 1] % 2 == 0)
        ends->size -= sizeof *kept;
    return true;
}

bool lch_records_next(lch_records *records, lch_record *out) {
    const uint32_t *ends = (const void *)records->ends.data;
    while (records->next < records->ends.size / sizeof *ends) {
        size_t first = records->next, last = first;
        while (ends[last] % 2 == 0)
            last++;
        records->next = last + 1;
        const char *at = records->text + lch_field_start(records, first);
        while (*at == records->delimiter || *at == ' ' || *at == '\t')
            at++;
        size_t count = last + 1 - first;
        if (!lch_is_line_break(*at) || (count > 1 && count == records->kept_width)) {
            *out = (lch_record){(uint32_t)first, (uint32_t)count};
            return true;
        }
        records->bare_records += last > first;
    }
    return false;
}
