#include "column/bounds.h"

#include "base/utf8.h"

#include <math.h>

lch_bounds lch_bounds_of_value(lch_type type, const lch_value *value) {
    if (!value->present || lch_value_is_nan(type, value))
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
    if (!lch_value_is_nan(stats->type, &stats->min) &&
        !lch_value_is_nan(stats->type, &stats->max)) {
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
    uint32_t point = lch_utf8_decode((lch_span){(char *)at, size});
    point = point == 0xd7ff ? 0xe000 : point + 1; /* surrogates are no characters */
    return point > 0x10ffff ? 0 : lch_utf8_encode(point, (char *)at);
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
