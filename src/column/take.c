/* Gathering rows by number, which also decodes dictionaries. */
#include "base/cpu.h"
#include "column/select.h"

#define WIDE_COPY 32
#define FEW_VALUES 8
#define SHORT_TEXT 8
#define LONGEST_EVEN 48

#define GATHER_AS(type)                                                                            \
    for (size_t i = 0; i < count; i++)                                                             \
    ((type *)out)[i] = ((const type *)values)[rows[i]]

LCH_INLINE void gather_loop(void *restrict out, const void *restrict values, size_t width,
                            const uint32_t *restrict rows, size_t count) {
    typedef struct {
        char bytes[16];
    } sixteen_bytes;
    if (width == 1)
        GATHER_AS(uint8_t);
    else if (width == 2)
        GATHER_AS(uint16_t);
    else if (width == 4)
        GATHER_AS(uint32_t);
    else if (width == 8)
        GATHER_AS(uint64_t);
    else if (width == 16)
        GATHER_AS(sixteen_bytes);
    else
        for (size_t i = 0; width && i < count; i++)
            memcpy((char *)out + i * width, (const char *)values + rows[i] * width, width);
}

#if LCH_HAS_AVX2_KERNELS
#include <immintrin.h>

/* Gives how many rows it gathered. Row numbers are below 2^31, so they pass as signed. */
LCH_AVX2 static size_t gather_avx2(char *out, const void *values, size_t width,
                                   const uint32_t *rows, size_t count) {
    size_t i = 0;
    for (; width == 4 && i + 8 <= count; i += 8) {
        __m256i indexes = _mm256_loadu_si256((const __m256i *)(rows + i));
        lch_fetch_ahead((const char *)values + 4 * (size_t)rows[i]);
        lch_fetch_ahead(out + 4 * i);
        _mm256_storeu_si256((__m256i *)(out + 4 * i), _mm256_i32gather_epi32(values, indexes, 4));
    }
    for (; width == 8 && i + 4 <= count; i += 4) {
        __m128i indexes = _mm_loadu_si128((const __m128i *)(rows + i));
        lch_fetch_ahead((const char *)values + 8 * (size_t)rows[i]);
        lch_fetch_ahead(out + 8 * i);
        _mm256_storeu_si256((__m256i *)(out + 8 * i), _mm256_i32gather_epi64(values, indexes, 8));
    }
    return i;
}

/* Up to FEW_VALUES fit in a register, or their low and high halves in two. */
LCH_AVX2 static size_t gather_few_avx2(char *out, const lch_vector *from, size_t width,
                                       const uint32_t *rows, size_t count) {
    /* Masked loads, since a table put together in memory would stall every short run. */
    const __m256i places = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
    int words = (int)(from->length * width / 4);
    __m256i lows =
        _mm256_maskload_epi32(from->values, _mm256_cmpgt_epi32(_mm256_set1_epi32(words), places));
    __m256i highs = lows;
    if (words > FEW_VALUES)
        highs = _mm256_maskload_epi32(
            (const int *)from->values + FEW_VALUES,
            _mm256_cmpgt_epi32(_mm256_set1_epi32(words - FEW_VALUES), places));
    if (width == 8) {
        __m256 first = _mm256_castsi256_ps(lows), second = _mm256_castsi256_ps(highs);
        lows = _mm256_permute4x64_epi64(_mm256_castps_si256(_mm256_shuffle_ps(first, second, 0x88)),
                                        0xd8);
        highs = _mm256_permute4x64_epi64(
            _mm256_castps_si256(_mm256_shuffle_ps(first, second, 0xdd)), 0xd8);
    }
    __m256i *to = (__m256i *)out;
    for (size_t i = 0; i + 8 <= count; i += 8) {
        __m256i indexes = _mm256_loadu_si256((const __m256i *)(rows + i));
        if (width == 4) {
            _mm256_storeu_si256(to++, _mm256_permutevar8x32_epi32(lows, indexes));
            continue;
        }
        indexes = _mm256_permute4x64_epi64(indexes, 0xd8); /* the order that unpacking undoes */
        __m256i low = _mm256_permutevar8x32_epi32(lows, indexes);
        __m256i high = _mm256_permutevar8x32_epi32(highs, indexes);
        _mm256_storeu_si256(to++, _mm256_unpacklo_epi32(low, high));
        _mm256_storeu_si256(to++, _mm256_unpackhi_epi32(low, high));
    }
    return count - count % 8;
}
#endif

void lch_gather(void *out, const void *values, size_t width, const uint32_t *rows, size_t count) {
    size_t done = 0;
#if LCH_HAS_AVX2_KERNELS
    if (lch_use_avx2)
        done = gather_avx2(out, values, width, rows, count);
#endif
    if (done < count)
        gather_loop((char *)out + done * width, values, width, rows + done, count - done);
}

static void take_fixed(char *out, const lch_vector *from, size_t width, const uint32_t *rows,
                       size_t count) {
    size_t done = 0;
#if LCH_HAS_AVX2_KERNELS
    if (lch_use_avx2 && from->length <= FEW_VALUES && (width == 4 || width == 8))
        done = gather_few_avx2(out, from, width, rows, count);
#endif
    if (done < count)
        lch_gather(out + done * width, from->values, width, rows + done, count - done);
}

const void *lch_vector_run(const lch_vector *vector, size_t start, size_t count, void *room) {
    size_t width = lch_type_width(vector->type);
    if (!vector->dictionary)
        return (const char *)vector->values + start * width;
    take_fixed(room, vector->dictionary, width, (const uint32_t *)vector->values + start, count);
    return room;
}

static uint8_t *take_bits(lch_vector *owner, const uint8_t *bits, const uint32_t *rows) {
    size_t count = owner->length;
    uint8_t *out = lch_vector_alloc(owner, lch_bitmap_bytes(count));
    for (size_t start = 0; out && start < count; start += 64) {
        uint64_t word = 0;
        for (size_t i = 0, size = LCH_MIN(count - start, 64); i < size; i++)
            word |= (uint64_t)lch_bit(bits, rows[start + i]) << i;
        memcpy(out + start / 8, &word, sizeof word);
    }
    return out;
}

/* Gives `out` the offsets of the chosen rows, in which a NULL row is empty. */
static lochan_status take_offsets(const lch_vector *from, const uint32_t *rows, lch_vector *out,
                                  lochan_error *err) {
    const int32_t *offsets = from->values;
    const uint8_t *validity = out->validity;
    int32_t *ends;
    LCH_NEED(out->values = ends = lch_vector_alloc(out, (out->length + 1) * sizeof *ends));
    uint64_t total = 0;
    *ends++ = 0;
    for (size_t i = 0, count = out->length; i < count; i++) {
        uint32_t size = (uint32_t)(offsets[rows[i] + 1] - offsets[rows[i]]);
        total += validity ? size * lch_bit(validity, i) : size;
        ends[i] = (int32_t)total;
    }
    return total > INT32_MAX ? lch_too_long(err) : LOCHAN_OK;
}

LCH_INLINE void copy_texts_loop(const lch_vector *from, const uint32_t *rows, size_t count,
                                const int32_t *places, char *restrict bytes) {
    const int32_t *offsets = from->values;
    const char *source = from->bytes;
    int32_t last_wide_start = offsets[from->length] - 2 * WIDE_COPY; /* it may have no padding */
    for (size_t i = 0; i < count; i++) {
        int32_t start = offsets[rows[i]], size = places[i + 1] - places[i];
        if (size <= 2 * WIDE_COPY && start <= last_wide_start) {
            memcpy(bytes + places[i], source + start, WIDE_COPY);
            if (size > WIDE_COPY)
                memcpy(bytes + places[i] + WIDE_COPY, source + start + WIDE_COPY, WIDE_COPY);
        } else if (size) {
            memcpy(bytes + places[i], source + start, (size_t)size);
        }
    }
}
LCH_TWINS(copy_texts, copy_texts_loop,
          (const lch_vector *from, const uint32_t *rows, size_t count, const int32_t *places,
           char *bytes),
          (from, rows, count, places, bytes))

/* A few short texts, as in most dictionaries, are laid out so that one pass copies them. */
typedef struct {
    char bytes[256][2 * SHORT_TEXT];
    uint8_t sizes[256];
    size_t longest;
} text_table;

static bool tabulate(const lch_vector *from, size_t count, text_table *table) {
    if (from->length > LCH_COUNT(table->sizes) || count < 4 * from->length ||
        count > INT32_MAX / sizeof table->bytes[0])
        return false;
    table->longest = 0;
    for (size_t i = 0; i < from->length; i++) {
        lch_span text = lch_vector_text(from, i);
        if (text.size > sizeof table->bytes[i])
            return false;
        memset(table->bytes[i], 0, sizeof table->bytes[i]);
        memcpy(table->bytes[i], text.size ? text.data : "", text.size);
        table->sizes[i] = (uint8_t)text.size;
        table->longest = LCH_MAX(table->longest, text.size);
    }
    return true;
}

static lochan_status take_tabulated(const text_table *table, const uint32_t *rows, lch_vector *out,
                                    lochan_error *err) {
    size_t count = out->length, end = 0;
    int32_t *restrict offsets;
    char *restrict bytes;
    LCH_NEED(out->values = offsets = lch_vector_alloc(out, (count + 1) * sizeof *offsets));
    LCH_NEED(out->bytes = bytes = lch_vector_alloc(out, count * table->longest));
    for (size_t i = 0; i < count; i++) {
        uint32_t row = rows[i];
        offsets[i] = (int32_t)end;
        memcpy(bytes + end, table->bytes[row], sizeof table->bytes[0]);
        end += table->sizes[row];
    }
    offsets[count] = (int32_t)end;
    return LOCHAN_OK;
}

LCH_INLINE void size_differences_loop(const int32_t *offsets, size_t count, int32_t *out) {
    int32_t size = offsets[1] - offsets[0], differences = 0;
    for (size_t i = 0; i < count; i++)
        differences |= (offsets[i + 1] - offsets[i]) ^ size;
    *out = differences;
}
LCH_TWINS(size_differences, size_differences_loop,
          (const int32_t *offsets, size_t count, int32_t *out), (offsets, count, out))

size_t lch_shared_size(const int32_t *offsets, size_t count) {
    if (!count || offsets[count] - offsets[0] != (int64_t)count * (offsets[1] - offsets[0]))
        return 0;
    int32_t differences;
    size_differences(offsets, count, &differences);
    return differences ? 0 : (size_t)(offsets[1] - offsets[0]);
}

/* Copies `move` bytes for each text, unless that would reach past the last of `length`. */
LCH_INLINE void gather_even(char *restrict out, const char *texts, size_t length, size_t size,
                            size_t move, const uint32_t *rows, size_t count) {
    size_t safe = length - LCH_MIN(length, (move - 1) / size);
    for (size_t i = 0; i < count; i++, out += size) {
        const char *text = texts + rows[i] * size;
        if (move > SHORT_TEXT) {
            lch_fetch_ahead(text);
            lch_fetch_ahead(out);
        }
        if (rows[i] < safe)
            memcpy(out, text, move);
        else
            memcpy(out, text, size);
    }
}

static lochan_status take_even(const lch_vector *from, size_t size, const uint32_t *rows,
                               lch_vector *out, lochan_error *err) {
    size_t count = out->length;
    int32_t *offsets;
    char *bytes;
    LCH_NEED(out->values = offsets = lch_vector_alloc(out, (count + 1) * sizeof *offsets));
    LCH_NEED(out->bytes = bytes = lch_vector_alloc(out, count * size));
    for (int32_t i = 0, end = 0; i <= (int32_t)count; i++, end += (int32_t)size)
        offsets[i] = end;
    const char *texts = lch_vector_text(from, 0).data;
    if (size <= SHORT_TEXT)
        gather_even(bytes, texts, from->length, size, SHORT_TEXT, rows, count);
    else if (size <= WIDE_COPY / 2)
        gather_even(bytes, texts, from->length, size, WIDE_COPY / 2, rows, count);
    else
        gather_even(bytes, texts, from->length, size, LONGEST_EVEN, rows, count);
    return LOCHAN_OK;
}

static lochan_status take_texts(const lch_vector *from, const uint32_t *rows, lch_vector *out,
                                lochan_error *err) {
    bool many = out->length >= from->length / 4 && out->length < INT32_MAX / LONGEST_EVEN - 1;
    size_t size = many ? lch_shared_size(from->values, from->length) : 0;
    if (size && size <= LONGEST_EVEN)
        return take_even(from, size, rows, out, err);
    text_table table;
    if (tabulate(from, out->length, &table))
        return take_tabulated(&table, rows, out, err);
    LCH_TRY(take_offsets(from, rows, out, err));
    const int32_t *places = out->values;
    char *bytes;
    LCH_NEED(out->bytes = bytes = lch_vector_alloc(out, (size_t)places[out->length]));
    copy_texts(from, rows, out->length, places, bytes);
    return LOCHAN_OK;
}

static lochan_status take_lists(const lch_vector *from, const uint32_t *rows, lch_vector *out,
                                lochan_error *err) {
    LCH_TRY(take_offsets(from, rows, out, err));
    const int32_t *offsets = from->values, *places = out->values;
    size_t total = (size_t)places[out->length];
    uint32_t *items;
    LCH_NEED(items = lch_alloc_array(total, sizeof *items));
    for (size_t i = 0; i < out->length; i++)
        for (int32_t place = places[i]; place < places[i + 1]; place++)
            items[place] = (uint32_t)(offsets[rows[i]] + (place - places[i]));
    lochan_status status = lch_vector_take(from->children[0], items, total, out->children, err);
    lch_free(items);
    return status;
}

/* Fills in the values of `out`, which has its length and validity. */
static lochan_status take_values(const lch_vector *from, const uint32_t *rows, lch_vector *out,
                                 lochan_error *err) {
    lch_kind kind = from->type.kind;
    if (from->dictionary || lch_type_width(from->type) || kind == LCH_FIXED) {
        size_t width = from->dictionary ? sizeof(uint32_t) : lch_type_width(from->type);
        void *values;
        LCH_NEED(out->values = values = lch_vector_alloc(out, out->length * width));
        take_fixed(values, from, width, rows, out->length);
        out->dictionary = lch_vector_retain(from->dictionary);
        return LOCHAN_OK;
    }
    if (kind == LCH_BOOL)
        return LCH_GOT(out->values = take_bits(out, from->values, rows));
    if (lch_has_offsets(from->type))
        return (lch_is_variable(from->type) ? take_texts : take_lists)(from, rows, out, err);
    for (size_t i = 0; i < from->child_count; i++)
        LCH_TRY(lch_vector_take(from->children[i], rows, out->length, &out->children[i], err));
    return LOCHAN_OK;
}

static lochan_status take_rows(const lch_vector *from, const uint32_t *rows, lch_vector *out,
                               lochan_error *err) {
    if (from->validity) {
        const uint8_t *validity;
        LCH_NEED(validity = take_bits(out, from->validity, rows));
        lch_vector_set_validity(out, validity);
    }
    return take_values(from, rows, out, err);
}

lochan_status lch_vector_take(const lch_vector *vector, const uint32_t *rows, size_t count,
                              lch_vector **out, lochan_error *err) {
    lch_vector *taken;
    LCH_NEED(taken = lch_vector_new(vector->type, count, vector->child_count));
    return lch_vector_yield(take_rows(vector, rows, taken, err), taken, out);
}

static bool is_flat(const lch_vector *vector) {
    for (size_t i = 0; i < vector->child_count; i++)
        if (!is_flat(vector->children[i]))
            return false;
    return !vector->dictionary;
}

/* The result borrows nothing, so that the codes can be freed. */
static lochan_status flatten_into(const lch_vector *vector, lch_vector *out, lochan_error *err) {
    out->null_count = vector->null_count;
    if (vector->validity) {
        size_t size = lch_bitmap_bytes(vector->length);
        uint8_t *validity;
        LCH_NEED(validity = lch_vector_alloc(out, size));
        out->validity = memcpy(validity, vector->validity, size);
    }
    if (vector->dictionary)
        return take_values(vector->dictionary, vector->values, out, err);
    if (lch_has_offsets(vector->type)) {
        size_t size = (vector->length + 1) * sizeof(int32_t);
        void *offsets;
        LCH_NEED(offsets = lch_vector_alloc(out, size));
        out->values = memcpy(offsets, vector->values, size);
    }
    for (size_t i = 0; i < vector->child_count; i++)
        LCH_TRY(lch_vector_flatten(vector->children[i], &out->children[i], err));
    return LOCHAN_OK;
}

lochan_status lch_vector_flatten(const lch_vector *vector, lch_vector **out, lochan_error *err) {
    if (is_flat(vector)) {
        *out = lch_vector_retain(vector);
        return LOCHAN_OK;
    }
    lch_vector *flat;
    LCH_NEED(flat = lch_vector_new(vector->type, vector->length, vector->child_count));
    return lch_vector_yield(flatten_into(vector, flat, err), flat, out);
}
