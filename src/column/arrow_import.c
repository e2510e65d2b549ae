/* Arrow arrays as vectors. */
#include "column/arrow_layout.h"
#include "column/builder.h"
#include "column/select.h"
#include "column/validate.h"

#define INLINE_VIEW 12

/* Some rows of an array. `start` counts from the start of its buffers. */
typedef struct {
    const lch_arrow_layout *layout;
    const struct ArrowArray *array;
    const lch_vector *owner;
    size_t start;
} arrow_rows;

static lochan_status import_child(const arrow_rows *from, size_t child, size_t start, size_t length,
                                  lch_vector **out, lochan_error *err) {
    return lch_arrow_import_rows(&from->layout->children[child], from->array->children[child],
                                 from->owner, start, length, out, err);
}

static inline int64_t integer_at(const void *values, size_t width, bool is_unsigned, size_t row) {
    switch (width) {
    case 1:
        return is_unsigned ? ((const uint8_t *)values)[row]
                           : (int64_t)((const int8_t *)values)[row];
    case 2:
        return is_unsigned ? ((const uint16_t *)values)[row] : ((const int16_t *)values)[row];
    case 4:
        return ((const int32_t *)values)[row];
    default:
        return ((const int64_t *)values)[row];
    }
}

static lochan_status malformed(const arrow_rows *from, lochan_error *err) {
    return lch_fail(err, LOCHAN_INVALID, "the Arrow array '%s' is malformed", from->layout->name);
}

/* Lists get offsets from 0, so that only the items in use are converted. */
static lochan_status import_ranges(const arrow_rows *from, lch_vector *out, lochan_error *err) {
    const void *const *buffers = from->array->buffers;
    bool is_fixed = from->layout->form == LCH_ARROW_FIXED_LIST;
    size_t width = from->layout->form == LCH_ARROW_LONG_OFFSETS ? 8 : 4, start = from->start;
    int32_t *offsets;
    LCH_NEED(out->values = offsets = lch_vector_alloc(out, (out->length + 1) * sizeof *offsets));
    int64_t first = 0, end = 0;
    for (size_t i = 0; i <= out->length; i++) {
        end = is_fixed ? (int64_t)(start + i) * from->layout->factor
                       : integer_at(buffers[1], width, false, start + i);
        first = i ? first : end;
        offsets[i] = (int32_t)(end - first);
    }
    if (first < 0 || end < first)
        return malformed(from, err);
    if (end - first > INT32_MAX)
        return lch_too_long(err);
    if (out->child_count)
        return import_child(from, 0, (size_t)first, (size_t)(end - first), out->children, err);
    out->bytes = buffers[2] ? (const char *)buffers[2] + first : "";
    return LOCHAN_OK;
}

static lochan_status import_text_views(const arrow_rows *from, lch_vector *out, lochan_error *err) {
    typedef struct {
        uint32_t size;
        char prefix[4];
        uint32_t buffer, offset;
    } text_view;
    const void *const *buffers = from->array->buffers;
    const text_view *views = (const text_view *)buffers[1] + from->start;
    int32_t *offsets;
    LCH_NEED(out->values = offsets = lch_vector_alloc(out, (out->length + 1) * sizeof *offsets));
    size_t total = 0;
    offsets[0] = 0;
    for (size_t i = 0; i < out->length; i++)
        offsets[i + 1] = (int32_t)(total += lch_vector_valid(out, i) ? views[i].size : 0);
    if (total > INT32_MAX)
        return lch_too_long(err);
    char *bytes;
    LCH_NEED(out->bytes = bytes = lch_vector_alloc(out, total));
    for (size_t i = 0; i < out->length; i++) {
        size_t size = (size_t)(offsets[i + 1] - offsets[i]);
        if (size <= INLINE_VIEW)
            memcpy(bytes + offsets[i], (const char *)&views[i] + sizeof views->size, INLINE_VIEW);
        else
            memcpy(bytes + offsets[i], (const char *)buffers[2 + views[i].buffer] + views[i].offset,
                   size);
    }
    return LOCHAN_OK;
}

static lochan_status import_list_views(const arrow_rows *from, lch_vector *out, lochan_error *err) {
    const void *const *buffers = from->array->buffers;
    size_t width = from->layout->width;
    int32_t *offsets;
    LCH_NEED(out->values = offsets = lch_vector_alloc(out, (out->length + 1) * sizeof *offsets));
    lch_builder items = {0};
    lch_vector *list = NULL;
    lochan_status status;
    LCH_CHECK(import_child(from, 0, 0, 0, &list, err));
    LCH_CHECK(lch_builder_init_like(&items, list, err));
    offsets[0] = 0;
    for (size_t i = 0; i < out->length; i++) {
        if (lch_vector_valid(out, i)) {
            lch_vector_release(list);
            list = NULL;
            LCH_CHECK(import_child(
                from, 0, (size_t)integer_at(buffers[1], width, false, from->start + i),
                (size_t)integer_at(buffers[2], width, false, from->start + i), &list, err));
            lch_builder_rows(&items, list, 0, list->length);
        }
        offsets[i + 1] = (int32_t)items.length;
    }
    status = items.length > INT32_MAX ? lch_too_long(err)
                                      : lch_builder_finish(&items, out->children, err);
done:
    lch_vector_release(list);
    lch_builder_free(&items);
    return status;
}

static lochan_status import_scaled(const arrow_rows *from, lch_vector *out, lochan_error *err) {
    const lch_arrow_layout *layout = from->layout;
    const char *values = from->array->buffers[1];
    size_t width = lch_type_width(out->type);
    lch_wide limit = out->type.kind == LCH_DATE ? INT32_MAX : INT64_MAX;
    char *scaled;
    LCH_NEED(out->values = scaled = lch_vector_alloc(out, out->length * width));
    for (size_t i = 0; i < out->length; i++) {
        size_t row = from->start + i;
        lch_wide value = layout->width > 8 ? lch_decimal_at(values + row * layout->width, 0)
                                           : integer_at(values, layout->width, false, row);
        value = layout->factor > 0 ? value * layout->factor
                                   : lch_floor_div((int64_t)value, -layout->factor);
        if (out->type.kind != LCH_DECIMAL && (value > limit || value < -limit) &&
            lch_vector_valid(out, i))
            return lch_fail(err, LOCHAN_INVALID, "column '%s' has a value too large for %s",
                            layout->name, lch_type_name(out->type).text);
        memcpy(scaled + i * width, &value, width);
    }
    return LOCHAN_OK;
}

/* Lochan's dictionaries are flat, of a simple type, not empty and free of NULLs. Others are
 * decoded. */
static lochan_status decode_awkward(const lch_vector *codes, const lch_vector *entries,
                                    lch_vector **out, lochan_error *err) {
    lch_builder builder;
    lochan_status status = lch_builder_init_like(&builder, entries, err);
    for (size_t i = 0; status == LOCHAN_OK && i < codes->length; i++) {
        if (lch_vector_valid(codes, i))
            lch_builder_rows(&builder, entries, ((const uint32_t *)codes->values)[i], 1);
        else
            lch_builder_null(&builder);
    }
    if (status == LOCHAN_OK)
        status = lch_builder_finish(&builder, out, err);
    lch_builder_free(&builder);
    return status;
}

static lochan_status import_dictionary(const arrow_rows *from, lch_vector **vector,
                                       lochan_error *err) {
    const struct ArrowArray *entries = from->array->dictionary;
    lch_vector *out = *vector;
    uint32_t *codes;
    LCH_NEED(out->values = codes = lch_vector_alloc(out, out->length * sizeof *codes));
    if (!entries)
        return malformed(from, err);
    for (size_t i = 0; i < out->length; i++) {
        int64_t code = integer_at(from->array->buffers[1], from->layout->width,
                                  from->layout->is_unsigned, from->start + i);
        bool in_range = code >= 0 && code < entries->length;
        if (!in_range && lch_vector_valid(out, i))
            return malformed(from, err);
        codes[i] = in_range ? (uint32_t)code : 0;
    }
    LCH_TRY(lch_arrow_import_rows(from->layout->children, entries, from->owner, 0,
                                  (size_t)entries->length, &out->dictionary, err));
    const lch_vector *dictionary = out->dictionary;
    if (dictionary->length && !dictionary->null_count && !dictionary->dictionary &&
        !lch_is_nested(out->type))
        return LOCHAN_OK;
    LCH_TRY(decode_awkward(out, dictionary, vector, err));
    lch_vector_release(out);
    return LOCHAN_OK;
}

static lochan_status import_native(const arrow_rows *from, lch_vector *out, lochan_error *err) {
    const void *const *buffers = from->array->buffers;
    if (out->type.kind == LCH_STRUCT) {
        for (size_t i = 0; i < out->child_count; i++)
            LCH_TRY(import_child(from, i, from->start, out->length, &out->children[i], err));
        return LOCHAN_OK;
    }
    if (lch_is_nested(out->type))
        return import_ranges(from, out, err);
    if (out->type.kind == LCH_BOOL)
        return LCH_GOT(out->values = lch_vector_bits(out, buffers[1], from->start));
    size_t width = lch_is_variable(out->type) ? sizeof(int32_t) : lch_type_width(out->type);
    out->values = (const char *)buffers[1] + from->start * width;
    if (lch_is_variable(out->type))
        out->bytes = buffers[2] ? buffers[2] : "";
    return LOCHAN_OK;
}

/* An empty array need not have buffers. */
static lochan_status import_empty(const lch_arrow_layout *layout, lch_vector **out,
                                  lochan_error *err) {
    static const int32_t first_offset[4];
    if (layout->form == LCH_ARROW_DICTIONARY)
        return import_empty(layout->children, out, err);
    lch_vector *vector;
    LCH_NEED(vector = lch_vector_new(layout->type, 0, layout->child_count));
    vector->values = first_offset;
    vector->bytes = "";
    lochan_status status = LOCHAN_OK;
    for (size_t i = 0; status == LOCHAN_OK && i < layout->child_count; i++)
        status = import_empty(&layout->children[i], &vector->children[i], err);
    return lch_vector_yield(status, vector, out);
}

static lochan_status import_buffers(const arrow_rows *from, lch_vector **vector,
                                    lochan_error *err) {
    const struct ArrowArray *array = from->array;
    lch_vector *out = *vector;
    if (out->type.kind == LCH_NULL)
        return LOCHAN_OK;
    if (array->n_buffers < 1 || array->n_children != (int64_t)out->child_count)
        return malformed(from, err);
    lch_vector_borrow(out, from->owner);
    if (array->null_count != 0 && array->buffers[0]) {
        const uint8_t *validity;
        LCH_NEED(validity = lch_vector_bits(out, array->buffers[0], from->start));
        lch_vector_set_validity(out, validity);
    }
    switch (from->layout->form) {
    case LCH_ARROW_NATIVE:
        return import_native(from, out, err);
    case LCH_ARROW_TEXT_VIEW:
        return import_text_views(from, out, err);
    case LCH_ARROW_LIST_VIEW:
        return import_list_views(from, out, err);
    case LCH_ARROW_SCALED:
        return import_scaled(from, out, err);
    case LCH_ARROW_DICTIONARY:
        return import_dictionary(from, vector, err);
    default:
        return import_ranges(from, out, err);
    }
}

lochan_status lch_arrow_import_rows(const lch_arrow_layout *layout, const struct ArrowArray *array,
                                    const lch_vector *owner, size_t start, size_t length,
                                    lch_vector **out, lochan_error *err) {
    if (!length)
        return import_empty(layout, out, err);
    arrow_rows from = {layout, array, owner, (size_t)array->offset + start};
    if (array->offset < 0 || (int64_t)(start + length) > array->length)
        return malformed(&from, err);
    lch_vector *vector;
    LCH_NEED(vector = lch_vector_new(layout->type, length, layout->child_count));
    lochan_status status = import_buffers(&from, &vector, err);
    if (status == LOCHAN_OK)
        status = lch_error_at(err, lch_validate_values(vector, err), "column '%s'", layout->name);
    return lch_vector_yield(status, vector, out);
}
