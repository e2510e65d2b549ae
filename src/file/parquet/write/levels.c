#include "file/parquet/write/levels.h"

#include "file/parquet/write/hybrid.h"

/* A level in the making. Its row counts only while its definition keeps up with the descent. */
typedef struct {
    uint32_t row;
    uint16_t definition, repetition;
} entry;

static bool repeats(const lch_field *field) {
    return field->type.kind == LCH_LIST || field->type.kind == LCH_MAP;
}

static lochan_status refuse_null(const lch_field *field, lochan_error *err) {
    return lch_fail(err, LOCHAN_INVALID, "cannot write NULL to the required field %s",
                    field->name ? field->name : "");
}

/* Lists the set bits among the `count` from `start`. It reads no byte beyond them. */
static size_t list_present(const uint8_t *bitmap, size_t start, size_t count, uint32_t *rows) {
    size_t found = 0;
    for (size_t at = start, end = start + count; at < end;) {
        size_t length = LCH_MIN(end - at, 56);
        uint64_t word = 0;
        if (end - at >= 64)
            word = lch_load64(bitmap + at / 8);
        else
            memcpy(&word, bitmap + at / 8, lch_bitmap_bytes(at % 8 + length));
        word = word >> (at % 8) & ((UINT64_C(1) << length) - 1);
        for (; word; word &= word - 1)
            rows[found++] = (uint32_t)(at - start) + (uint32_t)__builtin_ctzll(word);
        at += length;
    }
    return found;
}

static lochan_status add_flat(lch_page_levels *levels, const lch_leaf_layout *leaf, lch_piece piece,
                              lch_picked *values, lochan_error *err) {
    const lch_vector *vector = piece.vector->children[leaf->steps[0].child];
    *values = (lch_picked){.vector = vector, .start = piece.start, .count = piece.length};
    if (vector->null_count == vector->length) {
        values->count = 0;
    } else if (vector->null_count > 0) {
        uint32_t *rows = (void *)lch_buffer_reserve(&levels->rows, piece.length * sizeof *rows);
        LCH_NEED(rows);
        values->count = list_present(vector->validity, piece.start, piece.length, rows);
        values->rows = values->count < piece.length ? rows : NULL;
    }
    if (leaf->max_definition > 0) {
        lch_buffer *present = &levels->present;
        size_t more = lch_bitmap_bytes(levels->count + piece.length) - present->size;
        LCH_NEED(lch_buffer_reserve(present, more));
        memset(present->data + present->size, 0, more);
        present->size += more;
        uint8_t *bitmap = (uint8_t *)present->data;
        if (values->count == piece.length)
            lch_bits_fill(bitmap, levels->count, piece.length, true);
        else if (values->count > 0)
            lch_bits_copy(bitmap, levels->count, vector->validity, piece.start, piece.length);
    } else if (values->count < piece.length) {
        return refuse_null(leaf->field, err);
    }
    levels->count += piece.length;
    levels->nulls += piece.length - values->count;
    return LOCHAN_OK;
}

/* The entries of some rows, on their way down to a leaf. Rows count from `start`. */
typedef struct {
    entry *entries;
    size_t count, start;
    uint16_t definition, repetition;
} descent;

static lochan_status pass_nulls(descent *down, const lch_vector *vector, lch_leaf_step step,
                                lochan_error *err) {
    if (!step.optional && vector->null_count == 0)
        return LOCHAN_OK;
    for (entry *at = down->entries; at < down->entries + down->count; at++) {
        if (at->definition != down->definition)
            continue;
        bool valid = lch_vector_valid(vector, down->start + at->row);
        if (!valid && !step.optional)
            return refuse_null(step.field, err);
        at->definition += valid && step.optional;
    }
    down->definition += step.optional;
    return LOCHAN_OK;
}

/* Replaces each entry of a list by one for each element. An empty list keeps its entry. */
static lochan_status enter_lists(lch_page_levels *levels, descent *down, const lch_vector *lists,
                                 lochan_error *err) {
    const int32_t *offsets = lch_vector_offsets(lists) + down->start;
    size_t most = down->count;
    for (const entry *at = down->entries; at < down->entries + down->count; at++)
        if (at->definition == down->definition)
            most += (size_t)(offsets[at->row + 1] - offsets[at->row]);
    entry *out = (void *)lch_buffer_reserve(&levels->spare_entries, most * sizeof *out);
    LCH_NEED(out);

    uint16_t inside = down->definition + 1, repetition = down->repetition + 1;
    size_t count = 0;
    for (const entry *at = down->entries; at < down->entries + down->count; at++) {
        if (at->definition != down->definition || offsets[at->row] == offsets[at->row + 1]) {
            out[count++] = *at;
            continue;
        }
        size_t first = count;
        for (int32_t row = offsets[at->row]; row < offsets[at->row + 1]; row++)
            out[count++] = (entry){(uint32_t)row, inside, repetition};
        out[first].repetition = at->repetition;
    }
    *down = (descent){out, count, 0, inside, repetition};
    lch_buffer filled = levels->spare_entries;
    levels->spare_entries = levels->entries;
    levels->entries = filled;
    return LOCHAN_OK;
}

static lochan_status keep_entries(lch_page_levels *levels, const lch_leaf_layout *leaf,
                                  const descent *down, lch_picked *values, lochan_error *err) {
    size_t size = down->count * sizeof(uint32_t);
    uint32_t *definitions = (void *)lch_buffer_reserve(&levels->definitions, size);
    uint32_t *repetitions = (void *)lch_buffer_reserve(&levels->repetitions, size);
    uint32_t *rows = (void *)lch_buffer_reserve(&levels->rows, size);
    LCH_NEED(definitions && repetitions && rows);
    size_t found = 0;
    for (size_t i = 0; i < down->count; i++) {
        definitions[i] = down->entries[i].definition;
        repetitions[i] = down->entries[i].repetition;
        rows[found] = down->entries[i].row;
        found += down->entries[i].definition == leaf->max_definition;
    }
    levels->definitions.size += size;
    levels->repetitions.size += size;
    levels->count += down->count;
    levels->nulls += down->count - found;
    values->start = down->start;
    values->count = found;
    if (found > 0 && rows[found - 1] - rows[0] + 1 == found)
        values->start += rows[0];
    else
        values->rows = rows;
    return LOCHAN_OK;
}

static lochan_status add_nested(lch_page_levels *levels, const lch_leaf_layout *leaf,
                                lch_piece piece, lch_picked *values, lochan_error *err) {
    descent down = {.count = piece.length, .start = piece.start};
    down.entries = (void *)lch_buffer_reserve(&levels->entries, piece.length * sizeof(entry));
    LCH_NEED(down.entries);
    for (size_t i = 0; i < piece.length; i++)
        down.entries[i] = (entry){.row = (uint32_t)i};

    const lch_vector *vector = piece.vector;
    for (size_t i = 0; i < leaf->step_count; i++) {
        vector = vector->children[leaf->steps[i].child];
        LCH_TRY(pass_nulls(&down, vector, leaf->steps[i], err));
        if (vector->null_count == vector->length)
            break;
        if (repeats(leaf->steps[i].field))
            LCH_TRY(enter_lists(levels, &down, vector, err));
    }
    *values = (lch_picked){.vector = vector};
    return keep_entries(levels, leaf, &down, values, err);
}

lochan_status lch_page_levels_add(lch_page_levels *levels, const lch_leaf_layout *leaf,
                                  lch_piece piece, lch_picked *values, lochan_error *err) {
    return leaf->step_count == 1 ? add_flat(levels, leaf, piece, values, err)
                                 : add_nested(levels, leaf, piece, values, err);
}

/* `stored` is NULL for the bitmap of a top-level leaf. */
static void write_levels(const lch_page_levels *levels, const lch_buffer *stored, uint32_t largest,
                         lch_buffer *out) {
    if (largest == 0)
        return;
    uint32_t size = 0;
    lch_buffer_add(out, &size, sizeof size);
    size_t start = out->size;
    if (stored)
        lch_hybrid_write(out, (const void *)stored->data, levels->count, lch_hybrid_width(largest));
    else if (levels->nulls == 0 || levels->nulls == levels->count)
        lch_hybrid_write_run(out, levels->nulls == 0, levels->count, 1);
    else
        lch_hybrid_write_bitmap(out, (const uint8_t *)levels->present.data, levels->count);
    size = (uint32_t)(out->size - start);
    if (!out->failed)
        memcpy(out->data + start - sizeof size, &size, sizeof size);
}

void lch_page_levels_flush(lch_page_levels *levels, const lch_leaf_layout *leaf, lch_buffer *out) {
    write_levels(levels, &levels->repetitions, leaf->max_repetition, out);
    write_levels(levels, leaf->step_count > 1 ? &levels->definitions : NULL, leaf->max_definition,
                 out);
    levels->count = levels->nulls = 0;
    levels->present.size = levels->definitions.size = levels->repetitions.size = 0;
}

void lch_page_levels_free(lch_page_levels *levels) {
    lch_buffer_free(&levels->present);
    lch_buffer_free(&levels->definitions);
    lch_buffer_free(&levels->repetitions);
    lch_buffer_free(&levels->entries);
    lch_buffer_free(&levels->spare_entries);
    lch_buffer_free(&levels->rows);
}

lch_piece lch_leaf_rows(const lch_leaf_layout *leaf, lch_piece piece) {
    for (size_t i = 0; i < leaf->step_count; i++) {
        piece.vector = piece.vector->children[leaf->steps[i].child];
        if (piece.vector->null_count == piece.vector->length)
            return (lch_piece){0};
        if (repeats(leaf->steps[i].field)) {
            const int32_t *offsets = lch_vector_offsets(piece.vector) + piece.start;
            piece.start = (size_t)offsets[0];
            piece.length = (size_t)(offsets[piece.length] - offsets[0]);
        }
    }
    return piece;
}
