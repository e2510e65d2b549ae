#include "expr/lanes.h"

#include "base/calendar.h"

void lch_bits_and(uint8_t *to, const uint8_t *from, size_t length) {
    size_t size = from ? lch_bitmap_bytes(length) : 0;
    for (size_t i = 0; i < size; i++)
        to[i] &= from[i];
}

#define WIDEN(type)                                                                                \
    for (size_t i = 0; i < count; i++)                                                             \
    out[i] = (int64_t)((const type *)values)[i]

LCH_INLINE void widen_loop(lch_kind kind, const void *values, size_t count, int64_t *restrict out) {
    if (kind == LCH_INT32 || kind == LCH_DATE)
        WIDEN(int32_t);
    else if (kind == LCH_INT16)
        WIDEN(int16_t);
    else if (kind == LCH_INT8)
        WIDEN(int8_t);
    else if (kind == LCH_UINT32)
        WIDEN(uint32_t);
    else if (kind == LCH_UINT16)
        WIDEN(uint16_t);
    else
        WIDEN(uint8_t);
}
LCH_TWINS(widen, widen_loop, (lch_kind kind, const void *values, size_t count, int64_t *out),
          (kind, values, count, out))

const int64_t *lch_load_integers(const lch_vector *vector, size_t start, size_t count,
                                 int64_t *room) {
    if (vector->length == 1) {
        int64_t value = vector->null_count ? 0 : lch_vector_value(vector, 0).integer;
        for (size_t i = 0; i < count; i++)
            room[i] = value;
    } else if (lch_type_width(vector->type) == 8) {
        return lch_vector_run(vector, start, count, room);
    } else {
        uint32_t narrow[LCH_CHUNK];
        widen(vector->type.kind, lch_vector_run(vector, start, count, narrow), count, room);
    }
    return room;
}

#define NARROW(type)                                                                               \
    for (size_t i = 0; i < count; i++)                                                             \
    ((type *)values)[start + i] = (type)from[i]

LCH_INLINE void narrow_loop(void *values, size_t width, size_t start, size_t count,
                            const int64_t *restrict from) {
    if (width == 8)
        NARROW(int64_t);
    else if (width == 4)
        NARROW(int32_t);
    else if (width == 2)
        NARROW(int16_t);
    else
        NARROW(int8_t);
}
LCH_TWINS(narrow, narrow_loop,
          (void *values, size_t width, size_t start, size_t count, const int64_t *from),
          (values, width, start, count, from))

void lch_store_integers(void *values, size_t width, size_t start, size_t count,
                        const int64_t *from) {
    narrow(values, width, start, count, from);
}

LCH_INLINE void divide_loop(int64_t *out, const int64_t *values, size_t count, int64_t divisor) {
    for (size_t i = 0; i < count; i++)
        out[i] = lch_floor_div(values[i], divisor);
}

/* A divisor that the compiler knows becomes a multiplication. */
void lch_floor_divide(int64_t *out, const int64_t *values, size_t count, int64_t divisor) {
    const int64_t hour = 3600 * LCH_MICROS_PER_SECOND, day = 24 * hour;
    if (divisor == day)
        divide_loop(out, values, count, day);
    else if (divisor == hour)
        divide_loop(out, values, count, hour);
    else if (divisor == 1000)
        divide_loop(out, values, count, 1000);
    else if (divisor == 1)
        divide_loop(out, values, count, 1);
    else
        divide_loop(out, values, count, divisor);
}

lochan_status lch_hand_over(lch_vector *vector, bool complete, lch_vector **out,
                            lochan_error *err) {
    if (!vector || !complete) {
        lch_vector_release(vector);
        return lch_no_memory(err);
    }
    *out = vector;
    return LOCHAN_OK;
}

/* NULL wherever either bitmap is clear. */
static bool set_both(lch_vector *vector, const uint8_t *first, const uint8_t *second) {
    if (!first && !second)
        return true;
    size_t size = lch_bitmap_bytes(vector->length);
    uint8_t *validity = lch_vector_alloc(vector, size);
    if (!validity)
        return false;
    memcpy(validity, first ? first : second, size);
    lch_bits_and(validity, second, vector->length);
    lch_vector_set_validity(vector, validity);
    return true;
}

bool lch_copy_validity(lch_vector *vector, const uint8_t *validity) {
    return set_both(vector, validity, NULL);
}

lch_vector *lch_vector_view(const lch_vector *vector, lch_type type) {
    lch_vector *view = lch_vector_new(type, vector->length, vector->child_count);
    if (!view)
        return NULL;
    lch_vector_borrow(view, vector);
    view->null_count = vector->null_count;
    view->validity = vector->validity;
    view->values = vector->values;
    view->bytes = vector->bytes;
    view->dictionary = vector->dictionary ? lch_vector_retain(vector->dictionary) : NULL;
    for (size_t i = 0; i < vector->child_count; i++)
        view->children[i] = lch_vector_retain(vector->children[i]);
    return view;
}

lochan_status lch_vector_only(const lch_vector *vector, const uint8_t *rows, lch_vector **out,
                              lochan_error *err) {
    if (!rows || vector->type.kind == LCH_NULL)
        return lch_hand_over(lch_vector_retain(vector), true, out, err);
    lch_vector *view = lch_vector_view(vector, vector->type);
    return lch_hand_over(view, view && set_both(view, vector->validity, rows), out, err);
}

LCH_INLINE void gather_bits_loop(uint8_t *out, const uint8_t *bits, size_t entries,
                                 const uint32_t *codes, size_t length) {
    uint8_t flags[LCH_CHUNK];
    uint32_t few = 0; /* a small dictionary's bits fit in a register */
    memcpy(&few, bits, LCH_MIN(lch_bitmap_bytes(entries), sizeof few));
    for (size_t start = 0; start < length; start += LCH_CHUNK) {
        size_t count = LCH_MIN(length - start, LCH_CHUNK);
        if (entries <= 32)
            for (size_t i = 0; i < count; i++)
                flags[i] = few >> codes[start + i] & 1;
        else
            for (size_t i = 0; i < count; i++)
                flags[i] = lch_bit(bits, codes[start + i]);
        lch_pack_flags(out + start / 8, flags, count);
    }
}
LCH_TWINS(gather_bits, gather_bits_loop,
          (uint8_t * out, const uint8_t *bits, size_t entries, const uint32_t *codes,
           size_t length),
          (out, bits, entries, codes, length))

lochan_status lch_spread_entries(const lch_vector *encoded, const lch_vector *entries,
                                 lch_vector **out, lochan_error *err) {
    lch_vector *spread = NULL;
    if (entries->null_count || entries->dictionary || lch_is_nested(entries->type)) {
        LCH_TRY(lch_vector_take(entries, encoded->values, encoded->length, &spread, err));
        lochan_status status = lch_vector_only(spread, encoded->validity, out, err);
        lch_vector_release(spread);
        return status;
    }
    if (entries->type.kind == LCH_BOOL) {
        void *bits;
        LCH_NEED(spread = lch_vector_fixed(entries->type, encoded->length, &bits));
        gather_bits(bits, entries->values, entries->length, encoded->values, encoded->length);
        return lch_hand_over(spread, lch_copy_validity(spread, encoded->validity), out, err);
    }
    LCH_NEED(spread = lch_vector_view(encoded, entries->type));
    lch_vector_release(spread->dictionary);
    spread->dictionary = lch_vector_retain(entries);
    *out = spread;
    return LOCHAN_OK;
}
