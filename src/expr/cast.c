/* Casts of whole vectors. The common ones have a quick loop that gives up at the first value in
 * doubt; the loop over single values then decides, and words the error. */
#include "base/utf8.h"
#include "column/builder.h"
#include "expr/lanes.h"
#include "expr/scalar.h"

#include <math.h>

static bool has_type(const lch_vector *vector, const lch_field *field) {
    if (!lch_type_equal(vector->type, field->type) || vector->child_count != field->child_count)
        return false;
    for (size_t i = 0; i < field->child_count; i++)
        if (!has_type(vector->children[i], &field->children[i]))
            return false;
    return true;
}

static bool same_bytes(const lch_vector *vector, lch_type to) {
    lch_type from = vector->type;
    if (lch_is_variable(from) && lch_is_variable(to))
        return to.kind == LCH_BINARY ||
               lch_utf8_all_valid(vector->bytes, lch_vector_offsets(vector), vector->length);
    if (lch_is_bytes(from) && lch_is_bytes(to))
        return lch_type_width(from) == lch_type_width(to);
    if (from.kind == LCH_DECIMAL && to.kind == LCH_DECIMAL)
        return from.scale == to.scale && from.precision <= to.precision;
    return from.kind == LCH_TIMESTAMP && to.kind == LCH_TIMESTAMP && from.nanos == to.nanos;
}

/* How integers, dates or ticks become another type: divided, checked, then multiplied. */
typedef struct {
    int64_t divisor, least, greatest, factor;
    bool exact; /* the division may leave no rest */
} scaling;

static bool plan_scaling(lch_type from, lch_type to, lch_cast_mode mode, scaling *plan) {
    bool lossy = mode == LCH_CAST_EXPLICIT || mode == LCH_CAST_TRY;
    bool from_integer = lch_is_integer(from) && from.kind != LCH_UINT64;
    *plan = (scaling){.divisor = 1, .factor = 1, .least = INT64_MIN, .greatest = INT64_MAX};
    if (from_integer && lch_is_real(to)) {
        if (!lossy) {
            plan->greatest = INT64_C(1) << (to.kind == LCH_FLOAT ? 24 : 53);
            plan->least = -plan->greatest;
        }
        return true;
    }
    if (from_integer && to.kind == LCH_DECIMAL && to.scale <= 18) {
        plan->factor = (int64_t)lch_power_of_ten(to.scale);
    } else if ((lch_is_dated(from) && lch_is_dated(to)) ||
               (from.kind == LCH_TIME && to.kind == LCH_TIME)) {
        plan->factor = LCH_MAX(lch_ticks_per_day(to) / lch_ticks_per_day(from), 1);
        plan->divisor = LCH_MAX(lch_ticks_per_day(from) / lch_ticks_per_day(to), 1);
        plan->exact = !lossy && !(mode == LCH_CAST_STORED && from.kind == to.kind);
    } else if (!from_integer ||
               !(lch_is_integer(to) ||
                 (mode == LCH_CAST_STORED && (lch_is_dated(to) || to.kind == LCH_TIME)))) {
        return false;
    }
    lch_wide least, greatest;
    lch_type_range(to, &least, &greatest);
    plan->least = (int64_t)LCH_MAX(least / plan->factor, INT64_MIN);
    plan->greatest = (int64_t)LCH_MIN(greatest / plan->factor, INT64_MAX);
    return true;
}

LCH_INLINE void check_range_loop(const int64_t *values, size_t count, int64_t least,
                                 int64_t greatest, bool *fits) {
    int64_t outside = 0;
    for (size_t i = 0; i < count; i++)
        outside |= (values[i] < least) | (values[i] > greatest);
    *fits = !outside;
}
LCH_TWINS(check_range, check_range_loop,
          (const int64_t *values, size_t count, int64_t least, int64_t greatest, bool *fits),
          (values, count, least, greatest, fits))

static void store_scaled(const int64_t *values, size_t start, size_t count, int64_t factor,
                         lch_type to, void *out) {
    if (to.kind == LCH_DECIMAL) {
        for (size_t i = 0; i < count; i++)
            ((lch_wide *)out)[start + i] = (lch_wide)values[i] * factor;
    } else if (to.kind == LCH_DOUBLE) {
        for (size_t i = 0; i < count; i++)
            ((double *)out)[start + i] = (double)values[i];
    } else if (to.kind == LCH_FLOAT) {
        for (size_t i = 0; i < count; i++)
            ((float *)out)[start + i] = (float)values[i];
    } else if (factor > 1) {
        for (size_t i = 0; i < count; i++)
            ((int64_t *)out)[start + i] = values[i] * factor;
    } else {
        lch_store_integers(out, lch_type_width(to), start, count, values);
    }
}

static bool scale_integers(const lch_vector *vector, const scaling *plan, lch_type to, void *out) {
    int64_t room[LCH_CHUNK];
    for (size_t start = 0; start < vector->length; start += LCH_CHUNK) {
        size_t count = LCH_MIN(vector->length - start, LCH_CHUNK);
        const int64_t *values = lch_load_integers(vector, start, count, room);
        if (vector->validity) {
            for (size_t i = 0; i < count; i++)
                room[i] = lch_bit(vector->validity, start + i) ? values[i] : 0;
            values = room;
        }
        if (plan->divisor > 1) {
            for (size_t i = 0; plan->exact && i < count; i++)
                if (values[i] % plan->divisor)
                    return false;
            lch_floor_divide(room, values, count, plan->divisor);
            values = room;
        }
        bool fits;
        check_range(values, count, plan->least, plan->greatest, &fits);
        if (!fits)
            return false;
        store_scaled(values, start, count, plan->factor, to, out);
    }
    return true;
}

static bool narrow_doubles(const double *values, size_t length, float *out) {
    bool overflow = false;
    for (size_t row = 0; row < length; row++) {
        out[row] = (float)values[row];
        overflow |= (fabsf(out[row]) == INFINITY) & (fabs(values[row]) != INFINITY);
    }
    return !overflow;
}

static bool rescale_decimals(const lch_vector *vector, lch_type to, lch_wide *out) {
    lch_wide factor = lch_power_of_ten(to.scale - vector->type.scale);
    lch_wide limit = lch_power_of_ten(to.precision) / factor;
    for (size_t row = 0; row < vector->length; row++) {
        lch_wide value = lch_vector_valid(vector, row) ? lch_decimal_at(vector->values, row) : 0;
        if (value && (value >= limit || value <= -limit))
            return false;
        out[row] = value * factor;
    }
    return true;
}

static bool convert_quickly(const lch_vector *vector, lch_type to, lch_cast_mode mode, void *out) {
    lch_type from = vector->type;
    scaling plan;
    if (plan_scaling(from, to, mode, &plan))
        return scale_integers(vector, &plan, to, out);
    if (from.kind == LCH_DOUBLE && to.kind == LCH_FLOAT)
        return narrow_doubles(vector->values, vector->length, out);
    if (from.kind == LCH_DECIMAL && to.kind == LCH_DECIMAL && to.scale >= from.scale)
        return rescale_decimals(vector, to, out);
    if (from.kind == LCH_FLOAT && to.kind == LCH_DOUBLE) {
        for (size_t row = 0; row < vector->length; row++)
            ((double *)out)[row] = ((const float *)vector->values)[row];
        return true;
    }
    if (from.kind == LCH_DECIMAL && to.kind == LCH_DOUBLE) {
        for (size_t row = 0; row < vector->length; row++)
            ((double *)out)[row] = lch_decimal_to_double(
                lch_vector_valid(vector, row) ? lch_decimal_at(vector->values, row) : 0,
                from.scale);
        return true;
    }
    return false;
}

/* A nested value as Spark prints it: [1, 2], {a -> 1} or {1, x}. */
static void format_row(lch_buffer *out, const lch_vector *vector, size_t row,
                       const char *separator) {
    lch_kind kind = vector->type.kind;
    if (!lch_vector_valid(vector, row)) {
        lch_buffer_string(out, "null");
    } else if (kind == LCH_STRUCT) {
        lch_buffer_string(out, separator ? "" : "{");
        for (size_t i = 0; i < vector->child_count; i++) {
            lch_buffer_string(out, !i ? "" : separator ? separator : ", ");
            format_row(out, vector->children[i], row, NULL);
        }
        lch_buffer_string(out, separator ? "" : "}");
    } else if (lch_is_nested(vector->type)) {
        const int32_t *offsets = lch_vector_offsets(vector);
        lch_buffer_byte(out, kind == LCH_MAP ? '{' : '[');
        for (int32_t item = offsets[row]; item < offsets[row + 1]; item++) {
            lch_buffer_string(out, item > offsets[row] ? ", " : "");
            format_row(out, vector->children[0], (size_t)item, kind == LCH_MAP ? " -> " : NULL);
        }
        lch_buffer_byte(out, kind == LCH_MAP ? '}' : ']');
    } else {
        lch_value value = lch_vector_value(vector, row);
        lch_cast_to_text(out, vector->type, &value);
    }
}

static lochan_status convert_row(const lch_vector *vector, size_t row, lch_type to,
                                 lch_cast_mode mode, lch_buffer *scratch, lch_value *out,
                                 lochan_error *err) {
    bool nested = lch_is_nested(vector->type), fits;
    lch_value value = nested ? (lch_value){0} : lch_vector_value(vector, row);
    if (nested) {
        scratch->size = 0;
        format_row(scratch, vector, row, NULL);
        *out = LCH_BYTES(lch_buffer_span(scratch));
        fits = lch_utf8_valid(out->bytes);
    } else {
        fits = lch_convert(vector->type, &value, to, mode, scratch, out);
    }
    LCH_TRY(lch_buffer_status(scratch, err));
    out->present = fits;
    if (fits || mode == LCH_CAST_TRY)
        return LOCHAN_OK;
    if (nested)
        return lch_fail(err, LOCHAN_INVALID, "cannot cast bytes that are not UTF-8 to STRING");
    return lch_fail_to_convert(vector->type, &value, to, mode, err);
}

static lochan_status convert_rows(const lch_vector *vector, const lch_field *to, lch_cast_mode mode,
                                  lch_vector **out, lochan_error *err) {
    lochan_status status;
    lch_builder builder;
    lch_buffer scratch = {0};
    LCH_CHECK(lch_builder_init(&builder, to, err));
    for (size_t row = 0; row < vector->length; row++) {
        lch_value value = {0};
        if (lch_vector_valid(vector, row))
            LCH_CHECK(convert_row(vector, row, to->type, mode, &scratch, &value, err));
        lch_builder_value(&builder, value);
    }
    status = lch_builder_finish(&builder, out, err);
done:
    lch_builder_free(&builder);
    lch_buffer_free(&scratch);
    return status;
}

static lochan_status cast_flat(const lch_vector *vector, const lch_field *to, lch_cast_mode mode,
                               lch_vector **out, lochan_error *err) {
    if (same_bytes(vector, to->type))
        return lch_hand_over(lch_vector_view(vector, to->type), true, out, err);
    if (!lch_is_bytes(vector->type) && !lch_is_bytes(to->type)) {
        void *values;
        lch_vector *result = lch_vector_fixed(to->type, vector->length, &values);
        LCH_NEED(result);
        if (convert_quickly(vector, to->type, mode, values))
            return lch_hand_over(result, lch_copy_validity(result, vector->validity), out, err);
        lch_vector_release(result);
    }
    return convert_rows(vector, to, mode, out, err);
}

static lochan_status cast_encoded(const lch_vector *vector, const lch_field *to, lch_cast_mode mode,
                                  lch_vector **out, lochan_error *err) {
    lch_vector *step = NULL;
    lochan_status status = LOCHAN_INVALID;
    if (lch_dictionary_pays(vector))
        status = cast_flat(vector->dictionary, to, mode, &step, err);
    if (status == LOCHAN_OK) {
        status = lch_spread_entries(vector, step, out, err);
    } else if (status == LOCHAN_INVALID) { /* perhaps for an entry that no row uses */
        LCH_TRY(lch_vector_flatten(vector, &step, err));
        status = cast_flat(step, to, mode, out, err);
    }
    lch_vector_release(step);
    return status;
}

static lochan_status cast_struct(const lch_vector *vector, const lch_field *to, lch_cast_mode mode,
                                 lch_vector *result, lochan_error *err) {
    for (size_t i = 0; i < to->child_count; i++) {
        lch_vector *member;
        if (has_type(vector->children[i], &to->children[i])) {
            result->children[i] = lch_vector_retain(vector->children[i]);
            continue;
        }
        LCH_TRY(lch_vector_member(vector, i, &member, err));
        lochan_status status = lch_cast(member, &to->children[i], mode, &result->children[i], err);
        lch_vector_release(member);
        LCH_TRY(status);
    }
    return LOCHAN_OK;
}

/* Casts only the items that a row holds. */
static lochan_status cast_list(const lch_vector *vector, const lch_field *to, lch_cast_mode mode,
                               lch_vector *result, lochan_error *err) {
    const int32_t *old = lch_vector_offsets(vector);
    int32_t *offsets = lch_vector_alloc(result, (vector->length + 1) * sizeof *offsets);
    LCH_NEED(offsets);
    result->values = offsets;
    offsets[0] = 0;
    for (size_t row = 0; row < vector->length; row++)
        offsets[row + 1] =
            offsets[row] + (lch_vector_valid(vector, row) ? old[row + 1] - old[row] : 0);
    size_t count = (size_t)offsets[vector->length];
    lochan_status status;
    lch_vector *items = NULL;
    uint32_t *held = NULL;
    if (offsets[vector->length] == old[vector->length] - old[0]) {
        LCH_CHECK(lch_vector_slice(vector->children[0], (size_t)old[0], count, &items, err));
    } else {
        LCH_CHECK(LCH_GOT(held = lch_alloc_array(count, sizeof *held)));
        for (size_t row = 0; row < vector->length; row++)
            for (int32_t item = offsets[row]; item < offsets[row + 1]; item++)
                held[item] = (uint32_t)(old[row] + (item - offsets[row]));
        LCH_CHECK(lch_vector_take(vector->children[0], held, count, &items, err));
    }
    LCH_CHECK(lch_cast(items, to->children, mode, &result->children[0], err));
    if (to->type.kind == LCH_MAP && result->children[0]->children[0]->null_count)
        status = lch_fail(err, LOCHAN_INVALID, "a map's key cannot be cast to NULL");
done:
    lch_free(held);
    lch_vector_release(items);
    return status;
}

static lochan_status cast_nested(const lch_vector *vector, const lch_field *to, lch_cast_mode mode,
                                 lch_vector **out, lochan_error *err) {
    if (vector->child_count != to->child_count)
        return lch_fail(err, LOCHAN_INVALID, "a struct of %zu fields does not fit one of %zu",
                        vector->child_count, to->child_count);
    lch_vector *result = lch_vector_new(to->type, vector->length, to->child_count);
    LCH_NEED(result);
    lochan_status status = to->type.kind == LCH_STRUCT ? cast_struct(vector, to, mode, result, err)
                                                       : cast_list(vector, to, mode, result, err);
    if (status != LOCHAN_OK) {
        lch_vector_release(result);
        return status;
    }
    return lch_hand_over(result, lch_copy_validity(result, vector->validity), out, err);
}

lochan_status lch_cast(const lch_vector *vector, const lch_field *to, lch_cast_mode mode,
                       lch_vector **out, lochan_error *err) {
    if (has_type(vector, to))
        return lch_hand_over(lch_vector_retain(vector), true, out, err);
    if (vector->null_count == vector->length)
        return lch_hand_over(lch_vector_nulls(to, vector->length), true, out, err);
    if (lch_is_nested(to->type) && vector->type.kind == to->type.kind)
        return cast_nested(vector, to, mode, out, err);
    if (lch_is_nested(vector->type) && !lch_can_cast(&(lch_field){.type = vector->type}, to, mode))
        return lch_fail(err, LOCHAN_INVALID, "a value of type %s does not fit the type %s",
                        lch_type_name(vector->type).text, lch_type_name(to->type).text);
    LCH_TRY(lch_need_cast(&(lch_field){.type = vector->type}, to, mode, err));
    return vector->dictionary ? cast_encoded(vector, to, mode, out, err)
                              : cast_flat(vector, to, mode, out, err);
}
