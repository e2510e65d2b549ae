#include "file/parquet/write/plain.h"

#include "base/cpu.h"
#include "column/select.h"

#define SHORT_COPY 32 /* a string up to this size is copied by two fixed moves, with no call */

static size_t row_at(lch_picked picked, size_t index) {
    return picked.start + (picked.rows ? picked.rows[index] : index);
}

void lch_pick_strings(lch_picked picked, lch_picked_strings *out) {
    const int32_t *offsets = lch_vector_offsets(picked.vector);
    out->bytes = picked.vector->bytes ? picked.vector->bytes : "";
    out->readable = (size_t)offsets[picked.vector->length];
    out->count = picked.count;
    offsets += picked.start;
    out->shared_size = picked.rows ? 0 : lch_shared_size(offsets, picked.count);
    out->starts = picked.rows ? out->gathered_starts : offsets;
    out->ends = picked.rows ? out->gathered_ends : offsets + 1;
    for (size_t i = 0; picked.rows && i < picked.count; i++) {
        out->gathered_starts[i] = offsets[picked.rows[i]];
        out->gathered_ends[i] = offsets[picked.rows[i] + 1];
    }
}

static void append_even(const char *texts, uint32_t size, size_t count, lch_buffer *out) {
    char *at = lch_buffer_reserve(out, count * (sizeof size + size));
    if (!at)
        return;
    out->size += count * (sizeof size + size);
    for (; count > 0; count--, texts += size, at += sizeof size + size) {
        lch_fetch_ahead(texts);
        memcpy(at, &size, sizeof size);
        memcpy(at + sizeof size, texts, SHORT_COPY / 2);
        if (size > SHORT_COPY / 2)
            memcpy(at + sizeof size + SHORT_COPY / 2, texts + SHORT_COPY / 2, SHORT_COPY / 2);
    }
}

static void append_strings(lch_picked picked, lch_buffer *out) {
    lch_picked_strings strings;
    lch_pick_strings(picked, &strings);
    if (strings.shared_size && strings.shared_size <= SHORT_COPY &&
        (size_t)strings.starts[picked.count - 1] + SHORT_COPY <= strings.readable) {
        append_even(strings.bytes + strings.starts[0], (uint32_t)strings.shared_size, picked.count,
                    out);
        return;
    }
    const int32_t *starts = strings.starts, *ends = strings.ends;
    const char *bytes = strings.bytes;
    size_t readable = strings.readable, total = picked.count * sizeof(uint32_t);
    for (size_t i = 0; i < picked.count; i++)
        total += (uint32_t)(ends[i] - starts[i]);
    char *at = lch_buffer_reserve(out, total);
    if (!at)
        return;
    for (size_t i = 0; i < picked.count; i++) {
        size_t start = (size_t)starts[i];
        uint32_t size = (uint32_t)(ends[i] - starts[i]);
        memcpy(at, &size, sizeof size);
        at += sizeof size;
        if (size <= SHORT_COPY && start + SHORT_COPY <= readable)
            memcpy(at, bytes + start, SHORT_COPY);
        else
            memcpy(at, bytes + start, size);
        at += size;
    }
    out->size += total;
}

static void store_decimals(const lch_leaf_layout *leaf, lch_picked picked, char *out) {
    size_t width = leaf->width;
    for (size_t i = 0; i < picked.count; i++, out += width) {
        lch_unsigned_wide value = lch_decimal_at(picked.vector->values, row_at(picked, i));
        if (leaf->physical == LCH_PHYSICAL_FIXED) {
            value <<= 8 * (sizeof value - width);
            value = (lch_unsigned_wide)__builtin_bswap64((uint64_t)value) << 64 |
                    __builtin_bswap64((uint64_t)(value >> 64));
        }
        memcpy(out, &value, sizeof value); /* the next value overwrites what is too much */
    }
}

static int32_t small_integer_at(const lch_vector *vector, size_t row) {
    switch (vector->type.kind) {
    case LCH_INT8:
        return (int32_t)((const int8_t *)vector->values)[row];
    case LCH_INT16:
        return ((const int16_t *)vector->values)[row];
    case LCH_UINT8:
        return ((const uint8_t *)vector->values)[row];
    default:
        return ((const uint16_t *)vector->values)[row];
    }
}

void lch_plain_store(const lch_leaf_layout *leaf, lch_picked picked, char *out) {
    const char *values = picked.vector->values;
    size_t width = leaf->width;
    if (leaf->field->type.kind == LCH_DECIMAL) {
        store_decimals(leaf, picked, out);
    } else if (leaf->physical == LCH_PHYSICAL_BOOLEAN) {
        for (size_t i = 0; i < picked.count; i++)
            out[i] = lch_bit((const uint8_t *)values, row_at(picked, i));
    } else if (lch_type_width(leaf->field->type) < width) {
        for (size_t i = 0; i < picked.count; i++) {
            int32_t value = small_integer_at(picked.vector, row_at(picked, i));
            memcpy(out + i * sizeof value, &value, sizeof value);
        }
    } else if (picked.rows) {
        lch_gather(out, values + picked.start * width, width, picked.rows, picked.count);
    } else {
        memcpy(out, values + picked.start * width, picked.count * width);
    }
}

void lch_plain_append(const lch_leaf_layout *leaf, lch_picked picked, lch_buffer *out) {
    if (leaf->physical == LCH_PHYSICAL_BYTE_ARRAY) {
        append_strings(picked, out);
        return;
    }
    char *room = lch_buffer_reserve(out, picked.count * leaf->width);
    if (room) {
        lch_plain_store(leaf, picked, room);
        out->size += picked.count * leaf->width;
    }
}

size_t lch_plain_pack_booleans(char *values, size_t count) {
    lch_pack_flags((uint8_t *)values, (uint8_t *)values, count);
    return lch_bitmap_bytes(count);
}
