#include "column/select.h"

#include "column/builder.h"

/* Points `out` at the rows of `vector` from `start`, all but their validity. */
static lochan_status share_values(const lch_vector *vector, size_t start, lch_vector *out,
                                  lochan_error *err) {
    bool has_codes = vector->dictionary || lch_has_offsets(vector->type);
    size_t width = has_codes ? sizeof(uint32_t) : lch_type_width(vector->type);
    if (vector->type.kind != LCH_STRUCT || vector->validity)
        lch_vector_borrow(out, vector);
    out->bytes = vector->bytes;
    out->dictionary = lch_vector_retain(vector->dictionary);
    if (vector->type.kind == LCH_BOOL && !has_codes && out->length)
        LCH_NEED(out->values = lch_vector_bits(out, vector->values, start));
    else if (vector->values)
        out->values = (const char *)vector->values + start * width;
    for (size_t i = 0; i < vector->child_count; i++) {
        if (vector->type.kind == LCH_STRUCT)
            LCH_TRY(
                lch_vector_slice(vector->children[i], start, out->length, &out->children[i], err));
        else
            out->children[i] = lch_vector_retain(vector->children[i]);
    }
    return LOCHAN_OK;
}

lochan_status lch_vector_slice(const lch_vector *vector, size_t start, size_t length,
                               lch_vector **out, lochan_error *err) {
    if (length == vector->length) {
        *out = lch_vector_retain(vector);
        return LOCHAN_OK;
    }
    lch_vector *slice;
    LCH_NEED(slice = lch_vector_new(vector->type, length, vector->child_count));
    lochan_status status = share_values(vector, start, slice, err);
    if (status == LOCHAN_OK && vector->validity) {
        const uint8_t *validity = lch_vector_bits(slice, vector->validity, start);
        lch_vector_set_validity(slice, validity);
        status = LCH_GOT(validity);
    }
    return lch_vector_yield(status, slice, out);
}

/* The 64 bits from `start`, a multiple of 64, without reading past the bitmap. */
static uint64_t word_at(const uint8_t *bits, size_t start, size_t length) {
    if (length - start >= 64)
        return lch_load64(bits + start / 8);
    uint64_t word = 0;
    memcpy(&word, bits + start / 8, lch_bitmap_bytes(length - start));
    return word & ((UINT64_C(1) << (length - start)) - 1);
}

size_t lch_true_rows(const lch_vector *mask, uint32_t *rows) {
    size_t count = 0, length = mask->length;
    if (mask->null_count == length)
        return 0;
    if (mask->dictionary) {
        const uint32_t *codes = mask->values;
        for (size_t i = 0; i < length; i++) {
            rows[count] = (uint32_t)i;
            count += lch_bit(mask->dictionary->values, codes[i]) && lch_vector_valid(mask, i);
        }
        return count;
    }
    for (size_t start = 0; start < length; start += 64) {
        uint64_t word = word_at(mask->values, start, length);
        if (mask->validity)
            word &= word_at(mask->validity, start, length);
        if (word == UINT64_MAX) {
            for (size_t i = 0; i < 64; i++)
                rows[count + i] = (uint32_t)(start + i);
            count += 64;
            continue;
        }
        for (; word; word &= word - 1)
            rows[count++] = (uint32_t)(start + (size_t)__builtin_ctzll(word));
    }
    return count;
}

lochan_status lch_vector_choose(const lch_vector *vector, const uint32_t *rows, size_t count,
                                lch_vector **out, lochan_error *err) {
    if (count && rows[count - 1] - rows[0] == count - 1 && count > vector->length / 2)
        return lch_vector_slice(vector, rows[0], count, out, err);
    return lch_vector_take(vector, rows, count, out, err);
}

lochan_status lch_vector_filter(const lch_vector *vector, const lch_vector *mask, lch_vector **out,
                                lochan_error *err) {
    uint32_t *rows;
    LCH_NEED(rows = lch_alloc_array(mask->length + 8, sizeof *rows));
    lochan_status status = lch_vector_choose(vector, rows, lch_true_rows(mask, rows), out, err);
    lch_free(rows);
    return status;
}

/* Sizes the buffers once, where that is quickly known, so that the builder need not move them. */
static void reserve_column(lch_builder *builder, const lch_piece *pieces, size_t count,
                           size_t column) {
    size_t rows = 0, bytes = 0;
    for (const lch_piece *piece = pieces; piece < pieces + count; piece++) {
        const lch_vector *vector = piece->vector;
        vector = vector->type.kind == LCH_STRUCT ? vector->children[column] : vector;
        rows += piece->length;
        if (lch_is_variable(vector->type) && !vector->dictionary && piece->length) {
            const int32_t *offsets = lch_vector_offsets(vector) + piece->start;
            bytes += (size_t)(offsets[piece->length] - offsets[0]);
        }
    }
    size_t width = lch_has_offsets(builder->type) ? sizeof(int32_t) : lch_type_width(builder->type);
    if (width)
        lch_buffer_reserve(&builder->values, (rows + 1) * width);
    if (bytes && bytes <= INT32_MAX)
        lch_buffer_reserve(&builder->bytes, bytes);
}

lochan_status lch_vector_concat(const lch_piece *pieces, size_t count, lch_vector **out,
                                lochan_error *err) {
    const lch_vector *model = pieces[0].vector;
    for (size_t i = 1; i < count && model->type.kind == LCH_NULL; i++)
        model = pieces[i].vector;
    lch_builder builder;
    lochan_status status;
    LCH_CHECK(lch_builder_init_like(&builder, model, err));
    if (model->type.kind != LCH_STRUCT)
        reserve_column(&builder, pieces, count, 0);
    for (size_t i = 0; model->type.kind == LCH_STRUCT && i < builder.child_count; i++)
        reserve_column(&builder.children[i], pieces, count, i);
    for (size_t i = 0; i < count; i++)
        lch_builder_rows(&builder, pieces[i].vector, pieces[i].start, pieces[i].length);
    status = lch_builder_finish(&builder, out, err);
done:
    lch_builder_free(&builder);
    return status;
}

lochan_status lch_vector_member(const lch_vector *parent, size_t child, lch_vector **out,
                                lochan_error *err) {
    const lch_vector *vector = parent->type.kind == LCH_NULL ? parent : parent->children[child];
    if (!parent->validity || vector->null_count == vector->length) {
        *out = lch_vector_retain(vector);
        return LOCHAN_OK;
    }
    lch_vector *member;
    LCH_NEED(member = lch_vector_new(vector->type, vector->length, vector->child_count));
    size_t size = lch_bitmap_bytes(vector->length);
    uint8_t *validity = lch_vector_alloc(member, size);
    for (size_t i = 0; validity && i < size; i++)
        validity[i] = parent->validity[i] & (vector->validity ? vector->validity[i] : 0xff);
    lch_vector_set_validity(member, validity);
    lochan_status status = validity ? share_values(vector, 0, member, err) : lch_no_memory(err);
    return lch_vector_yield(status, member, out);
}

lochan_status lch_vector_descend(const lch_vector *batch, const uint32_t *steps, size_t depth,
                                 lch_vector **out, lochan_error *err) {
    lch_vector *vector = lch_vector_retain(batch);
    for (size_t i = 0; i < depth; i++) {
        lch_vector *parent = vector;
        lochan_status status = lch_vector_member(parent, steps[i], &vector, err);
        lch_vector_release(parent);
        LCH_TRY(status);
    }
    *out = vector;
    return LOCHAN_OK;
}
