#include "engine/marks.h"

#include "column/select.h"

static void free_marks(void *resource) {
    lch_marks *marks = resource;
    for (size_t i = 0; i < marks->count; i++)
        lch_buffer_free(&marks->slices[i].bits);
    pthread_mutex_destroy(&marks->lock);
}

lochan_status lch_marks_new(lch_arena *arena, const lch_plan *plan, lch_marks **out,
                            lochan_error *err) {
    lch_marks *marks;
    LCH_NEW(arena, marks, 1);
    LCH_NEW(arena, marks->slices, plan->count);
    marks->count = plan->count;
    pthread_mutex_init(&marks->lock, NULL);
    *out = marks;
    return LCH_GOT(lch_arena_defer(arena, free_marks, marks));
}

size_t lch_origin_slice(const lch_vector *batch) {
    return (size_t)lch_vector_value(batch->children[batch->child_count - 1], 0).integer;
}

const int64_t *lch_origin_positions(const lch_vector *batch) {
    return batch->children[batch->child_count - 2]->values;
}

static bool cover(lch_buffer *bits, size_t rows) {
    size_t size = lch_bitmap_bytes(rows);
    if (size <= bits->size)
        return true;
    char *room = lch_buffer_reserve(bits, size - bits->size);
    if (room) {
        memset(room, 0, size - bits->size);
        bits->size = size;
    }
    return room;
}

lochan_status lch_marks_put(lch_marks *marks, size_t slice, const int64_t *positions, size_t count,
                            bool *repeated, lochan_error *err) {
    int64_t last = 0;
    for (size_t row = 0; row < count; row++)
        last = LCH_MAX(last, positions[row]);

    lch_slice_marks *own = &marks->slices[slice];
    size_t fresh = 0;
    pthread_mutex_lock(&marks->lock);
    bool covered = cover(&own->bits, (size_t)last + 1);
    uint8_t *bits = (uint8_t *)own->bits.data;
    for (size_t row = 0; covered && row < count; row++) {
        fresh += !lch_bit(bits, (size_t)positions[row]);
        lch_bit_put(bits, (size_t)positions[row], true);
    }
    own->count += (int64_t)fresh;
    pthread_mutex_unlock(&marks->lock);
    if (repeated)
        *repeated = fresh < count;
    return LCH_GOT(covered);
}

lochan_status lch_marks_add(lch_marks *marks, size_t slice, const lch_vector *batch, bool *repeated,
                            lochan_error *err) {
    return lch_marks_put(marks, slice, lch_origin_positions(batch), batch->length, repeated, err);
}

lochan_status lch_marks_join(lch_slice_marks *marks, const lch_slice_marks *others,
                             lochan_error *err) {
    LCH_NEED(cover(&marks->bits, others->bits.size * 8));
    uint8_t *bits = (uint8_t *)marks->bits.data;
    for (size_t i = 0; i < others->bits.size; i++) {
        unsigned fresh = (uint8_t)others->bits.data[i] & ~(unsigned)bits[i];
        marks->count += __builtin_popcount(fresh);
        bits[i] |= (uint8_t)fresh;
    }
    if (others->whole) {
        marks->whole = true;
        marks->count = others->count;
    }
    return LOCHAN_OK;
}

int64_t lch_marks_total(const lch_marks *marks) {
    int64_t total = 0;
    for (size_t i = 0; i < marks->count; i++)
        total += marks->slices[i].count;
    return total;
}

static lochan_status choose_rows(const lch_slice_marks *marks, bool marked, const lch_vector *batch,
                                 size_t columns, lch_vector **out, lochan_error *err) {
    uint32_t *rows = lch_alloc_array(batch->length, sizeof *rows);
    lch_vector *narrow = lch_batch_of(batch->children, columns, batch->length);
    lochan_status status;
    LCH_CHECK(LCH_GOT(rows && narrow));
    const int64_t *positions = lch_origin_positions(batch);
    const lch_slice_marks own = *marks;
    size_t count = 0;
    for (size_t row = 0; row < batch->length; row++) {
        rows[count] = (uint32_t)row;
        count += lch_is_marked(&own, positions[row]) == marked;
    }
    if (count == batch->length)
        *out = lch_vector_retain(narrow);
    else
        status = lch_vector_take(narrow, rows, count, out, err);
done:
    lch_vector_release(narrow);
    lch_free(rows);
    return status;
}

lochan_status lch_unmarked_rows(const lch_slice_marks *marks, const lch_vector *batch,
                                size_t columns, lch_vector **out, lochan_error *err) {
    return choose_rows(marks, false, batch, columns, out, err);
}

lochan_status lch_marked_rows(const lch_slice_marks *marks, const lch_vector *batch, size_t columns,
                              lch_vector **out, lochan_error *err) {
    return choose_rows(marks, true, batch, columns, out, err);
}

void lch_marked_positions(const lch_slice_marks *marks, lch_buffer *out) {
    for (size_t byte = 0; byte < marks->bits.size; byte++) {
        for (unsigned rest = (uint8_t)marks->bits.data[byte]; rest; rest &= rest - 1) {
            int64_t position = (int64_t)byte * 8 + __builtin_ctz(rest);
            lch_buffer_add(out, &position, sizeof position);
        }
    }
}
