#include "column/validate.h"

#include "base/cpu.h"

LCH_INLINE void join_bits_loop(const uint8_t *bytes, size_t size, uint8_t *out) {
    uint8_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= bytes[i];
    *out = bits;
}
LCH_TWINS(join_bits, join_bits_loop, (const uint8_t *bytes, size_t size, uint8_t *out),
          (bytes, size, out))

static lochan_status validate_texts(const lch_vector *vector, lochan_error *err) {
    const int32_t *offsets = lch_vector_offsets(vector);
    uint8_t bits;
    join_bits((const uint8_t *)vector->bytes + offsets[0],
              (size_t)(offsets[vector->length] - offsets[0]), &bits);
    for (size_t row = 0; bits >= 0x80 && row < vector->length; row++) {
        lch_span text = lch_vector_text(vector, row);
        if (lch_vector_valid(vector, row) && !lch_utf8_valid(text))
            return lch_fail(err, LOCHAN_INVALID, "'%.*s' is not UTF-8: pass such values as binary",
                            LCH_SHOW(text));
    }
    return LOCHAN_OK;
}

static lochan_status validate_decimals(const lch_vector *vector, lochan_error *err) {
    lch_wide limit = lch_power_of_ten(vector->type.precision);
    for (size_t row = 0; row < vector->length; row++) {
        lch_wide value = lch_decimal_at(vector->values, row);
        if ((value < limit && value > -limit) || !lch_vector_valid(vector, row))
            continue;
        char text[LCH_NUMBER_TEXT];
        return lch_fail(err, LOCHAN_INVALID, "%.*s does not fit %s",
                        (int)lch_format_decimal(text, value, vector->type.scale), text,
                        lch_type_name(vector->type).text);
    }
    return LOCHAN_OK;
}

lochan_status lch_validate_values(const lch_vector *vector, lochan_error *err) {
    if (vector->dictionary)
        return LOCHAN_OK; /* a vector of its own */
    if (vector->type.kind == LCH_STRING)
        return validate_texts(vector, err);
    return vector->type.kind == LCH_DECIMAL ? validate_decimals(vector, err) : LOCHAN_OK;
}
