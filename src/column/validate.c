#include "column/validate.h"

#include "base/utf8.h"

static lochan_status validate_texts(const lch_vector *vector, lochan_error *err) {
    if (lch_utf8_all_valid(vector->bytes, lch_vector_offsets(vector), vector->length))
        return LOCHAN_OK;
    for (size_t row = 0; row < vector->length; row++) {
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
