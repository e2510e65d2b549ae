#include "column/bounds.h"

#include <math.h>

static bool is_nan(lch_type type, const lch_value *value) {
    return value->present && lch_is_real(type) && isnan(value->real);
}

lch_bounds lch_bounds_of_value(lch_type type, const lch_value *value) {
    if (!value->present || is_nan(type, value))
        return (lch_bounds){
            .no_nulls = value->present, .no_nans = !value->present, .no_values = true};
    return (lch_bounds){.min = *value, .max = *value, .no_nulls = true, .no_nans = true};
}

lch_bounds lch_bounds_of_stats(const lch_column_stats *stats) {
    int64_t nans = lch_is_real(stats->type) ? stats->nans : 0;
    bool counted = stats->values >= 0 && stats->nulls >= 0;
    lch_bounds bounds = {
        .no_nulls = stats->nulls == 0,
        .no_nans = nans == 0 || (counted && stats->nulls == stats->values),
        .no_values = counted && stats->values - stats->nulls == LCH_MAX(nans, 0),
    };
    /* A writer that let NaN into one bound may have got the other wrong too. */
    if (!is_nan(stats->type, &stats->min) && !is_nan(stats->type, &stats->max)) {
        bounds.min = stats->min;
        bounds.max = stats->max;
    }
    return bounds;
}

void lch_shorten_lower_bound(lch_type type, size_t length, lch_value *bound) {
    if (bound->present && type.kind == LCH_STRING)
        bound->bytes = lch_utf8_prefix(bound->bytes, length);
    else if (bound->present && type.kind == LCH_BINARY)
        bound->bytes.size = LCH_MIN(bound->bytes.size, length);
}

/* Replaces the character at `at` with the next one, and gives its size; 0 if there is none. */
static size_t next_character(uint8_t *at, size_t size) {
    uint32_t point = size == 1 ? at[0] : at[0] & (0x7f >> size);
    for (size_t i = 1; i < size; i++)
        point = point << 6 | (at[i] & 0x3f);
    point = point == 0xd7ff ? 0xe000 : point + 1; /* surrogates are no characters */
    if (point > 0x10ffff)
        return 0;
    size = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        at[i] = (uint8_t)(0x80 | (point & 0x3f));
    at[0] = (uint8_t)(size == 1 ? point : (0xff00U >> size) | point);
    return size;
}

lochan_status lch_shorten_upper_bound(lch_arena *arena, lch_type type, size_t length,
                                      lch_value *bound, lochan_error *err) {
    lch_value prefix = *bound;
    lch_shorten_lower_bound(type, length, &prefix);
    if (!bound->present || !lch_is_variable(type) || prefix.bytes.size == bound->bytes.size)
        return LOCHAN_OK;
    *bound = (lch_value){0};
    bool is_text = type.kind == LCH_STRING;
    if (is_text && !lch_utf8_valid(prefix.bytes))
        return LOCHAN_OK;
    uint8_t *bytes;
    LCH_NEW(arena, bytes, prefix.bytes.size + 1);
    memcpy(bytes, prefix.bytes.data, prefix.bytes.size);
    for (size_t end = prefix.bytes.size, start; end && !bound->present; end = start) {
        start = is_text ? lch_utf8_cut(prefix.bytes, end - 1).size : end - 1;
        size_t size = is_text ? next_character(bytes + start, end - start) : ++bytes[start] != 0;
        if (size)
            *bound = LCH_BYTES(((lch_span){(char *)bytes, start + size}));
    }
    return LOCHAN_OK;
}
