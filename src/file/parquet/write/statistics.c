#include "file/parquet/write/statistics.h"

#include "base/cpu.h"

#include <math.h>

#define BOUND_LENGTH 64 /* characters or bytes; longer strings would bloat the footer */

/* The low bytes of each bound are its plain value. */
typedef struct {
    int64_t min, max;
    size_t nans;
} word_range;

/* Both loops compare signed integers, which compilers vectorise. An unsigned number orders as one
 * once its top bit is flipped, and a real once the other bits of a negative one are. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define RANGE_TWINS(name)                                                                          \
    LCH_TWINS(range_of_##name, name##_loop,                                                        \
              (const void *values, size_t count, int64_t special, word_range *out),                \
              (values, count, special, out))
#define INTEGER_RANGE(bits)                                                                        \
    LCH_INLINE void integers##bits##_loop(const int##bits##_t *values, size_t count,               \
                                          int##bits##_t flip, word_range *out) {                   \
        int##bits##_t min = INT##bits##_MAX, max = INT##bits##_MIN;                                \
        for (size_t i = 0; i < count; i++) {                                                       \
            int##bits##_t key = values[i] ^ flip;                                                  \
            min = LCH_MIN(min, key);                                                               \
            max = LCH_MAX(max, key);                                                               \
        }                                                                                          \
        *out = (word_range){min ^ flip, max ^ flip, 0};                                            \
    }                                                                                              \
    RANGE_TWINS(integers##bits)
#define REAL_RANGE(bits)                                                                           \
    LCH_INLINE void reals##bits##_loop(const int##bits##_t *values, size_t count,                  \
                                       int##bits##_t infinity, word_range *out) {                  \
        const int##bits##_t magnitude = INT##bits##_MAX;                                           \
        int##bits##_t min = magnitude, max = ~magnitude;                                           \
        size_t nans = 0;                                                                           \
        for (size_t i = 0; i < count; i++) {                                                       \
            int##bits##_t key = values[i] < 0 ? values[i] ^ magnitude : values[i];                 \
            int##bits##_t nan = (values[i] & magnitude) > infinity ? -1 : 0;                       \
            int##bits##_t low = (key & ~nan) | (magnitude & nan);                                  \
            int##bits##_t high = (key & ~nan) | (~magnitude & nan);                                \
            min = LCH_MIN(min, low);                                                               \
            max = LCH_MAX(max, high);                                                              \
            nans += nan & 1;                                                                       \
        }                                                                                          \
        *out =                                                                                     \
            (word_range){min < 0 ? min ^ magnitude : min, max < 0 ? max ^ magnitude : max, nans};  \
    }                                                                                              \
    RANGE_TWINS(reals##bits)
// NOLINTEND(bugprone-macro-parentheses)

INTEGER_RANGE(32)
INTEGER_RANGE(64)
REAL_RANGE(16)
REAL_RANGE(32)
REAL_RANGE(64)

static word_range range_of_words(const lch_leaf_layout *leaf, lch_span plain) {
    lch_kind kind = leaf->field->type.kind;
    size_t count = plain.size / leaf->width;
    word_range range = {0};
    if (kind == LCH_BOOL)
        range = (word_range){!memchr(plain.data, 0, count), !!memchr(plain.data, 1, count), 0};
    else if (kind == LCH_HALF)
        range_of_reals16(plain.data, count, 0x7c00, &range);
    else if (kind == LCH_FLOAT)
        range_of_reals32(plain.data, count, 0x7f800000, &range);
    else if (kind == LCH_DOUBLE)
        range_of_reals64(plain.data, count, INT64_C(0x7ff0000000000000), &range);
    else if (leaf->width == 4)
        range_of_integers32(plain.data, count, kind == LCH_UINT32 ? INT32_MIN : 0, &range);
    else
        range_of_integers64(plain.data, count, kind == LCH_UINT64 ? INT64_MIN : 0, &range);
    return range;
}

/* Compares padded bytes a word at a time. `sign` is the top bit if they are a signed number. */
LCH_INLINE bool bytes_before(lch_span a, lch_span b, uint64_t sign) {
    size_t shared = LCH_MIN(a.size, b.size);
    for (size_t at = 0; at < shared; at += 8, sign = 0) {
        uint64_t left = lch_load64(a.data + at), right = lch_load64(b.data + at);
        if (left == right)
            continue;
        if (at + (size_t)__builtin_ctzll(left ^ right) / 8 >= shared)
            break;
        return (__builtin_bswap64(left) ^ sign) < (__builtin_bswap64(right) ^ sign);
    }
    return a.size < b.size;
}

LCH_INLINE lch_span bytes_at(const char *at, size_t width) {
    return width ? (lch_span){at, width} : (lch_span){at + sizeof(uint32_t), lch_load32(at)};
}

static void range_of_bytes(const lch_leaf_layout *leaf, lch_span plain, lch_statistics *out) {
    uint64_t sign = (uint64_t)(leaf->field->type.kind == LCH_DECIMAL) << 63;
    size_t width = leaf->width;
    lch_span min = bytes_at(plain.data, width), max = min;
    for (const char *at = min.data + min.size; at < plain.data + plain.size;) {
        lch_span value = bytes_at(at, width);
        if (bytes_before(max, value, sign))
            max = value;
        else if (bytes_before(value, min, sign))
            min = value;
        at = value.data + value.size;
    }
    out->min = min;
    out->max = max;
}

static lochan_status shorten(lch_statistics *statistics, lch_arena *arena, lch_type type,
                             lochan_error *err) {
    if (statistics->min.size <= BOUND_LENGTH && statistics->max.size <= BOUND_LENGTH)
        return LOCHAN_OK;
    lch_value min = LCH_BYTES(statistics->min), max = LCH_BYTES(statistics->max);
    lch_shorten_lower_bound(type, BOUND_LENGTH, &min);
    LCH_TRY(lch_shorten_upper_bound(arena, type, BOUND_LENGTH, &max, err));
    statistics->min = min.bytes;
    if (max.present)
        statistics->max = max.bytes;
    statistics->shortened = true;
    return LOCHAN_OK;
}

lochan_status lch_statistics_measure(lch_statistics *statistics, lch_arena *arena,
                                     const lch_leaf_layout *leaf, lch_span plain,
                                     lochan_error *err) {
    lch_type type = leaf->field->type;
    word_range range;
    if (plain.size == 0)
        return LOCHAN_OK;
    if (leaf->physical >= LCH_PHYSICAL_BYTE_ARRAY && type.kind != LCH_HALF) {
        range_of_bytes(leaf, plain, statistics);
        if (lch_is_variable(type))
            LCH_TRY(shorten(statistics, arena, type, err));
        statistics->bounded = true;
    } else {
        range = range_of_words(leaf, plain);
        statistics->min = (lch_span){(const char *)&range.min, leaf->width};
        statistics->max = (lch_span){(const char *)&range.max, leaf->width};
        statistics->nans = (int64_t)range.nans;
        statistics->bounded = range.nans < plain.size / leaf->width;
    }
    return LCH_GOT(lch_statistics_keep(statistics, arena));
}

bool lch_statistics_keep(lch_statistics *statistics, lch_arena *arena) {
    if (!statistics->bounded) {
        statistics->min = statistics->max = (lch_span){"", 0};
        return true;
    }
    statistics->min.data = lch_arena_text(arena, statistics->min);
    statistics->max.data = lch_arena_text(arena, statistics->max);
    return statistics->min.data && statistics->max.data;
}

static double real_of(lch_span bound) {
    union {
        uint16_t half;
        float single;
        double full;
    } real = {0};
    memcpy(&real, bound.data, bound.size);
    return bound.size == 2   ? lch_half_to_float(real.half)
           : bound.size == 4 ? real.single
                             : real.full;
}

static lch_wide integer_of(const lch_leaf_layout *leaf, lch_span bound) {
    lch_kind kind = leaf->field->type.kind;
    lch_wide value = 0;
    if (leaf->physical == LCH_PHYSICAL_FIXED)
        lch_wide_from_bytes(bound, &value);
    else if (kind == LCH_BOOL || kind == LCH_UINT32 || kind == LCH_UINT64)
        memcpy(&value, bound.data, bound.size);
    else
        value = bound.size == 4 ? (int32_t)lch_load32(bound.data) : (int64_t)lch_load64(bound.data);
    return value;
}

lch_value lch_statistics_value(const lch_leaf_layout *leaf, lch_span bound) {
    switch (lch_class_of(leaf->field->type)) {
    case LCH_AS_INTEGER:
        return LCH_INTEGER((int64_t)integer_of(leaf, bound));
    case LCH_AS_WIDE:
        return LCH_WIDE(integer_of(leaf, bound));
    case LCH_AS_REAL:
        return LCH_REAL(real_of(bound));
    default:
        return LCH_BYTES(bound);
    }
}

int lch_statistics_compare(const lch_leaf_layout *leaf, lch_span a, lch_span b) {
    lch_value left = lch_statistics_value(leaf, a), right = lch_statistics_value(leaf, b);
    int order = lch_value_compare(leaf->field->type, &left, &right);
    if (order == 0 && lch_is_real(leaf->field->type))
        return !signbit(left.real) - !signbit(right.real);
    return order;
}

void lch_statistics_merge(lch_statistics *whole, const lch_leaf_layout *leaf,
                          const lch_statistics *part) {
    whole->values += part->values;
    whole->nulls += part->nulls;
    whole->nans += part->nans;
    if (!part->bounded)
        return;
    if (!whole->bounded || lch_statistics_compare(leaf, part->min, whole->min) < 0)
        whole->min = part->min;
    if (!whole->bounded || lch_statistics_compare(leaf, part->max, whole->max) > 0)
        whole->max = part->max;
    whole->bounded = true;
    whole->shortened |= part->shortened;
}

lch_statistics lch_statistics_stated(const lch_leaf_layout *leaf, lch_statistics statistics) {
    static const char zeros[9] = {[8] = (char)0x80};
    if (statistics.bounded && lch_is_real(leaf->field->type)) {
        if (real_of(statistics.min) == 0)
            statistics.min.data = zeros + sizeof zeros - leaf->width;
        if (real_of(statistics.max) == 0)
            statistics.max.data = zeros;
    }
    return statistics;
}
