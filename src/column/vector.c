#include "column/vector.h"

#include "column/builder.h"

lch_vector *lch_vector_new(lch_type type, size_t length, size_t child_count) {
    lch_vector *vector = lch_alloc_zeroed(1, sizeof *vector + child_count * sizeof(lch_vector *));
    if (!vector)
        return NULL;
    vector->type = type;
    vector->length = length;
    vector->null_count = type.kind == LCH_NULL ? length : 0;
    vector->children = (lch_vector **)(vector + 1);
    vector->child_count = child_count;
    atomic_init(&vector->references, 1);
    return vector;
}

lch_vector *lch_vector_retain(const lch_vector *vector) {
    lch_vector *shared = (lch_vector *)vector;
    if (shared)
        atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
    return shared;
}

void lch_vector_release(lch_vector *vector) {
    if (!vector || atomic_fetch_sub(&vector->references, 1) != 1)
        return;
    for (size_t i = 0; i < vector->child_count; i++)
        lch_vector_release(vector->children[i]);
    for (size_t i = 0; i < LCH_COUNT(vector->blocks); i++)
        lch_free(vector->blocks[i]);
    lch_vector_release(vector->dictionary);
    lch_vector_release(vector->lender);
    if (vector->release_foreign)
        vector->release_foreign(vector->foreign);
    lch_free(vector);
}

static void release_deferred(void *vector) {
    lch_vector_release(vector);
}

lch_vector *lch_vector_defer(lch_arena *arena, lch_vector *vector) {
    return vector && lch_arena_defer(arena, release_deferred, vector) ? vector : NULL;
}

lochan_status lch_vector_yield(lochan_status status, lch_vector *vector, lch_vector **out) {
    if (status == LOCHAN_OK)
        *out = vector;
    else
        lch_vector_release(vector);
    return status;
}

static void *own_block(lch_vector *vector, void *block) {
    for (size_t i = 0; i < LCH_COUNT(vector->blocks); i++)
        if (!vector->blocks[i])
            return vector->blocks[i] = block;
    lch_free(block);
    return NULL;
}

void *lch_vector_alloc(lch_vector *vector, size_t size) {
    return size > SIZE_MAX / 2 ? NULL : own_block(vector, lch_alloc(size + LCH_PADDING));
}

void *lch_vector_adopt(lch_vector *vector, lch_buffer *buffer) {
    if (buffer->failed || (!buffer->data && !lch_buffer_grow(buffer, 0))) {
        lch_buffer_free(buffer);
        return NULL;
    }
    void *block = own_block(vector, buffer->data);
    *buffer = (lch_buffer){0};
    return block;
}

void lch_vector_borrow(lch_vector *vector, const lch_vector *lender) {
    vector->lender = lch_vector_retain(lender);
}

const uint8_t *lch_vector_bits(lch_vector *vector, const uint8_t *bitmap, size_t start) {
    if (start % 8 == 0)
        return bitmap + start / 8;
    uint8_t *copy = lch_vector_alloc(vector, lch_bitmap_bytes(vector->length));
    if (copy) {
        copy[vector->length / 8] = 0;
        lch_bits_copy(copy, 0, bitmap, start, vector->length);
    }
    return copy;
}

void lch_vector_set_validity(lch_vector *vector, const uint8_t *validity) {
    if (vector->type.kind == LCH_NULL)
        return;
    vector->null_count = validity ? vector->length - lch_bits_count(validity, vector->length) : 0;
    vector->validity = vector->null_count ? validity : NULL;
}

lch_vector *lch_vector_fixed(lch_type type, size_t length, void **values) {
    lch_vector *vector = lch_vector_new(type, length, 0);
    size_t size = type.kind == LCH_BOOL ? lch_bitmap_bytes(length) : length * lch_type_width(type);
    if (!vector || !(vector->values = *values = lch_vector_alloc(vector, size))) {
        lch_vector_release(vector);
        return NULL;
    }
    return vector;
}

static void *zeroed_block(lch_vector *vector, size_t size) {
    void *block = lch_vector_alloc(vector, size);
    return block ? memset(block, 0, size) : NULL;
}

lch_vector *lch_vector_nulls(const lch_field *field, size_t length) {
    lch_vector *vector = lch_vector_new(field->type, length, field->child_count);
    if (!vector || field->type.kind == LCH_NULL)
        return vector;
    /* One block of zeros serves as every buffer. */
    void *zeros = zeroed_block(vector, (length + 1) * LCH_MAX(lch_type_width(field->type), 4));
    vector->values = vector->bytes = zeros;
    vector->validity = length ? zeros : NULL;
    vector->null_count = length;
    bool complete = zeros != NULL;
    size_t child_length = field->type.kind == LCH_STRUCT ? length : 0;
    for (size_t i = 0; complete && i < field->child_count; i++)
        complete = (vector->children[i] = lch_vector_nulls(&field->children[i], child_length));
    if (complete)
        return vector;
    lch_vector_release(vector);
    return NULL;
}

lch_vector *lch_vector_constant(lch_type type, const lch_value *value, size_t length) {
    lch_field field = {.type = type};
    if (!value->present || type.kind == LCH_NULL)
        return lch_vector_nulls(&field, length);
    lch_builder entry = {.type = type};
    lch_builder_value(&entry, *value);
    lochan_error ignored;
    lch_vector *vector = lch_vector_new(type, length, 0);
    if (!vector || lch_builder_finish(&entry, &vector->dictionary, &ignored) != LOCHAN_OK ||
        !(vector->values = zeroed_block(vector, length * sizeof(uint32_t)))) {
        lch_vector_release(vector);
        vector = NULL;
    }
    lch_builder_free(&entry);
    return vector;
}

lch_vector *lch_batch_of(lch_vector *const *columns, size_t count, size_t length) {
    lch_vector *batch = lch_vector_new(LCH_TYPE(LCH_STRUCT), length, count);
    for (size_t i = 0; batch && i < count; i++)
        batch->children[i] = lch_vector_retain(columns[i]);
    return batch;
}

lch_vector *lch_batch_pick(const lch_vector *batch, const size_t *columns, size_t count) {
    lch_vector *picked = lch_vector_new(batch->type, batch->length, count);
    for (size_t i = 0; picked && i < count; i++)
        picked->children[i] = lch_vector_retain(batch->children[columns[i]]);
    return picked;
}

lch_vector *lch_batch_unread(size_t count, size_t length) {
    lch_vector *column = lch_vector_new(LCH_TYPE(LCH_NULL), length, 0);
    lch_vector *batch = column ? lch_vector_new(LCH_TYPE(LCH_STRUCT), length, count) : NULL;
    for (size_t i = 0; batch && i < count; i++)
        batch->children[i] = lch_vector_retain(column);
    lch_vector_release(column);
    return batch;
}

lch_vector *lch_vector_shell(const lch_vector *vector, size_t child_count) {
    lch_vector *shell = lch_vector_new(vector->type, vector->length, child_count);
    if (shell && (vector->validity || lch_has_offsets(vector->type))) {
        lch_vector_borrow(shell, vector);
        shell->null_count = vector->null_count;
        shell->validity = vector->validity;
        shell->values = vector->values;
    }
    return shell;
}

static size_t range_size(const lch_vector *vector, size_t start, size_t length) {
    size_t size = vector->validity || vector->type.kind == LCH_BOOL ? length / 8 : 0;
    if (vector->dictionary) {
        /* A dictionary is shared, so count no more of it than these rows can use. */
        size_t entries = vector->dictionary->length;
        size_t whole = range_size(vector->dictionary, 0, entries);
        return size + 4 * length + (length < entries ? whole / entries * length : whole);
    }
    if (lch_has_offsets(vector->type) && length) {
        const int32_t *offsets = lch_vector_offsets(vector) + start;
        size += 4 * length;
        start = (size_t)offsets[0];
        length = (size_t)(offsets[length] - offsets[0]);
    }
    for (size_t i = 0; i < vector->child_count; i++)
        size += range_size(vector->children[i], start, length);
    return size + length * (lch_is_variable(vector->type) ? 1 : lch_type_width(vector->type));
}

size_t lch_vector_size(const lch_vector *vector) {
    return range_size(vector, 0, vector->length);
}

lch_value lch_vector_value(const lch_vector *vector, size_t row) {
    if (!lch_vector_valid(vector, row))
        return (lch_value){0};
    const void *values = vector->values;
    if (vector->dictionary)
        return lch_vector_value(vector->dictionary, ((const uint32_t *)values)[row]);
    size_t width = lch_type_width(vector->type);
    switch (vector->type.kind) {
    case LCH_BOOL:
        return LCH_INTEGER(lch_bit(values, row));
    case LCH_INT8:
        return LCH_INTEGER((int64_t)((const int8_t *)values)[row]);
    case LCH_INT16:
        return LCH_INTEGER(((const int16_t *)values)[row]);
    case LCH_INT32:
    case LCH_DATE:
        return LCH_INTEGER(((const int32_t *)values)[row]);
    case LCH_INT64:
    case LCH_TIME:
    case LCH_TIMESTAMP:
        return LCH_INTEGER(((const int64_t *)values)[row]);
    case LCH_UINT8:
        return LCH_INTEGER(((const uint8_t *)values)[row]);
    case LCH_UINT16:
        return LCH_INTEGER(((const uint16_t *)values)[row]);
    case LCH_UINT32:
        return LCH_INTEGER(((const uint32_t *)values)[row]);
    case LCH_UINT64:
        return LCH_WIDE(((const uint64_t *)values)[row]);
    case LCH_HALF:
        return LCH_REAL(lch_half_to_float(((const uint16_t *)values)[row]));
    case LCH_FLOAT:
        return LCH_REAL(((const float *)values)[row]);
    case LCH_DOUBLE:
        return LCH_REAL(((const double *)values)[row]);
    case LCH_DECIMAL:
        return LCH_WIDE(lch_decimal_at(values, row));
    case LCH_STRING:
    case LCH_BINARY:
        return LCH_BYTES(lch_vector_text(vector, row));
    case LCH_FIXED:
    case LCH_UUID:
        return LCH_BYTES(((lch_span){(const char *)values + row * width, width}));
    default:
        return (lch_value){0};
    }
}
