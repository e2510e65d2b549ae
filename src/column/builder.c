#include "column/builder.h"

#include "column/select.h"

static lochan_status init_node(lch_builder *builder, lch_type type, size_t child_count,
                               lochan_error *err) {
    *builder = (lch_builder){.type = type};
    if (child_count)
        LCH_NEED(builder->children = lch_alloc_zeroed(child_count, sizeof *builder));
    builder->child_count = child_count;
    return LOCHAN_OK;
}

lochan_status lch_builder_init(lch_builder *builder, const lch_field *field, lochan_error *err) {
    LCH_TRY(init_node(builder, field->type, field->child_count, err));
    for (size_t i = 0; i < field->child_count; i++)
        LCH_TRY(lch_builder_init(&builder->children[i], &field->children[i], err));
    return LOCHAN_OK;
}

lochan_status lch_builder_init_like(lch_builder *builder, const lch_vector *vector,
                                    lochan_error *err) {
    LCH_TRY(init_node(builder, vector->type, vector->child_count, err));
    for (size_t i = 0; i < vector->child_count; i++)
        LCH_TRY(lch_builder_init_like(&builder->children[i], vector->children[i], err));
    return LOCHAN_OK;
}

static void free_buffers(lch_builder *builder) {
    lch_buffer_free(&builder->validity);
    lch_buffer_free(&builder->values);
    lch_buffer_free(&builder->bytes);
}

void lch_builder_free(lch_builder *builder) {
    for (size_t i = 0; i < builder->child_count; i++)
        lch_builder_free(&builder->children[i]);
    lch_free(builder->children);
    free_buffers(builder);
    *builder = (lch_builder){0};
}

static void *extend(lch_buffer *buffer, size_t size) {
    char *room = lch_buffer_reserve(buffer, size);
    if (room)
        buffer->size += size;
    return room;
}

static void add_zeros(lch_buffer *buffer, size_t size) {
    void *room = extend(buffer, size);
    if (room)
        memset(room, 0, size);
}

/* Puts `count` bits at `at`: those of `from`, or else `fill`. */
static void add_bits(lch_buffer *bitmap, size_t at, const uint8_t *from, size_t start, size_t count,
                     bool fill) {
    add_zeros(bitmap, lch_bitmap_bytes(at + count) - bitmap->size);
    if (bitmap->failed)
        return;
    if (from)
        lch_bits_copy((uint8_t *)bitmap->data, at, from, start, count);
    else
        lch_bits_fill((uint8_t *)bitmap->data, at, count, fill);
}

/* Counts rows whose values were added. There is no bitmap until the first NULL may have come. */
static void end_rows(lch_builder *builder, const uint8_t *validity, size_t start, size_t count,
                     bool valid) {
    bool has_bitmap = builder->validity.data != NULL;
    if (builder->type.kind != LCH_NULL && (has_bitmap || validity || !valid)) {
        if (!has_bitmap)
            add_bits(&builder->validity, 0, NULL, 0, builder->length, true);
        add_bits(&builder->validity, builder->length, validity, start, count, valid);
    }
    builder->length += count;
}

/* Room for the end offsets of `count` rows, the last of which will be `end`. */
static int32_t *add_offsets(lch_builder *builder, size_t count, size_t end) {
    if (!builder->values.size)
        add_zeros(&builder->values, sizeof(int32_t));
    builder->too_long |= end > INT32_MAX;
    return builder->too_long ? NULL : extend(&builder->values, count * sizeof(int32_t));
}

static size_t content_size(const lch_builder *builder) {
    return builder->child_count ? builder->children[0].length : builder->bytes.size;
}

static void repeat_offset(lch_builder *builder, size_t count) {
    size_t end = content_size(builder);
    int32_t *offsets = add_offsets(builder, count, end);
    for (size_t i = 0; offsets && i < count; i++)
        offsets[i] = (int32_t)end;
}

static void add_nulls(lch_builder *builder, size_t count) {
    if (lch_has_offsets(builder->type))
        repeat_offset(builder, count);
    else if (builder->type.kind == LCH_STRUCT)
        for (size_t i = 0; i < builder->child_count; i++)
            add_nulls(&builder->children[i], count);
    else if (builder->type.kind == LCH_BOOL)
        add_bits(&builder->values, builder->length, NULL, 0, count, false);
    else
        add_zeros(&builder->values, count * lch_type_width(builder->type));
    end_rows(builder, NULL, 0, count, false);
}

void lch_builder_null(lch_builder *builder) {
    add_nulls(builder, 1);
}

void lch_builder_end_row(lch_builder *builder) {
    if (lch_has_offsets(builder->type))
        repeat_offset(builder, 1);
    end_rows(builder, NULL, 0, 1, true);
}

void lch_builder_value(lch_builder *builder, lch_value value) {
    lch_type type = builder->type;
    lch_buffer *values = &builder->values;
    if (!value.present) {
        add_nulls(builder, 1);
        return;
    }
    if (type.kind == LCH_BOOL)
        add_bits(values, builder->length, NULL, 0, 1, value.integer != 0);
    else if (type.kind == LCH_HALF)
        lch_buffer_add(values, &(uint16_t){lch_half_from_double(value.real)}, sizeof(uint16_t));
    else if (type.kind == LCH_FLOAT)
        lch_buffer_add(values, &(float){(float)value.real}, sizeof(float));
    else if (lch_is_variable(type))
        lch_buffer_add(&builder->bytes, value.bytes.data, value.bytes.size);
    else if (lch_class_of(type) == LCH_AS_BYTES)
        lch_buffer_add(values, value.bytes.data, lch_type_width(type));
    else /* little-endian, so a narrow number is the start of the wide one */
        lch_buffer_add(values, &value.wide, lch_type_width(type));
    lch_builder_end_row(builder);
}

void lch_builder_string(lch_builder *builder, const char *text) {
    lch_builder_value(builder, text ? LCH_BYTES(lch_span_of(text)) : (lch_value){0});
}

static void add_encoded_rows(lch_builder *builder, const lch_vector *vector, size_t start,
                             size_t length) {
    lch_vector *slice = NULL, *flat = NULL;
    lochan_error error;
    if (lch_vector_slice(vector, start, length, &slice, &error) == LOCHAN_OK &&
        lch_vector_flatten(slice, &flat, &error) == LOCHAN_OK)
        lch_builder_rows(builder, flat, 0, length);
    else if (error.status == LOCHAN_NO_MEMORY)
        builder->values.failed = true;
    else
        builder->too_long = true;
    lch_vector_release(flat);
    lch_vector_release(slice);
}

static void add_ranges(lch_builder *builder, const lch_vector *vector, size_t start,
                       size_t length) {
    const int32_t *from = lch_vector_offsets(vector) + start;
    size_t base = content_size(builder), size = (size_t)(from[length] - from[0]);
    int32_t *offsets = add_offsets(builder, length, base + size);
    if (!offsets)
        return;
    int32_t shift = (int32_t)base - from[0];
    for (size_t i = 0; i < length; i++)
        offsets[i] = from[i + 1] + shift;
    if (builder->child_count)
        lch_builder_rows(builder->children, vector->children[0], (size_t)from[0], size);
    else if (size)
        lch_buffer_add(&builder->bytes, vector->bytes + from[0], size);
}

void lch_builder_rows(lch_builder *builder, const lch_vector *vector, size_t start, size_t length) {
    if (!length)
        return;
    if (vector->type.kind == LCH_NULL || builder->type.kind == LCH_NULL) {
        add_nulls(builder, length);
        return;
    }
    if (vector->dictionary) {
        add_encoded_rows(builder, vector, start, length);
        return;
    }
    size_t width = lch_type_width(builder->type);
    if (lch_has_offsets(builder->type))
        add_ranges(builder, vector, start, length);
    else if (builder->type.kind == LCH_STRUCT)
        for (size_t i = 0; i < builder->child_count; i++)
            lch_builder_rows(&builder->children[i], vector->children[i], start, length);
    else if (builder->type.kind == LCH_BOOL)
        add_bits(&builder->values, builder->length, vector->values, start, length, false);
    else if (width)
        lch_buffer_add(&builder->values, (const char *)vector->values + start * width,
                       length * width);
    end_rows(builder, vector->validity, start, length, true);
}

static lochan_status move_rows(lch_builder *builder, lch_vector *vector, lochan_error *err) {
    if (builder->too_long)
        return lch_too_long(err);
    if (lch_has_offsets(builder->type))
        add_offsets(builder, 0, 0);
    if (builder->validity.data || builder->validity.failed) {
        const uint8_t *validity;
        LCH_NEED(validity = lch_vector_adopt(vector, &builder->validity));
        lch_vector_set_validity(vector, validity);
    }
    if (builder->type.kind != LCH_STRUCT && builder->type.kind != LCH_NULL)
        LCH_NEED(vector->values = lch_vector_adopt(vector, &builder->values));
    if (lch_is_variable(builder->type))
        LCH_NEED(vector->bytes = lch_vector_adopt(vector, &builder->bytes));
    for (size_t i = 0; i < builder->child_count; i++)
        LCH_TRY(lch_builder_finish(&builder->children[i], &vector->children[i], err));
    free_buffers(builder);
    builder->length = 0;
    return LOCHAN_OK;
}

lochan_status lch_builder_finish(lch_builder *builder, lch_vector **out, lochan_error *err) {
    lch_vector *vector;
    LCH_NEED(vector = lch_vector_new(builder->type, builder->length, builder->child_count));
    return lch_vector_yield(move_rows(builder, vector, err), vector, out);
}
