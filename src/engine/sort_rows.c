/* A key is read as a series of 64-bit words that order as unsigned numbers. Rows are radix sorted
 * by one word, and each range of ties then by the next. */
#include "engine/sort_rows.h"

#include <math.h>

#define SIGN (UINT64_C(1) << 63)
#define TEXT_PER_WORD 7 /* the last byte tells how much of the text is left */
#define FEWEST_FOR_RADIX 48

typedef struct {
    uint64_t word;
    uint32_t row;
} entry;

/* Entries that tie so far. Step 0 of a key sets its NULLs apart, and later steps are its words. */
typedef struct {
    size_t start, end, key, step;
} tie;

static uint64_t text_word(lch_span text, size_t skipped) {
    size_t left = text.size - skipped;
    uint64_t word = 0;
    if (left >= sizeof word)
        word = lch_load64(text.data + skipped) << 8 >> 8;
    else if (left)
        memcpy(&word, text.data + skipped, left);
    return __builtin_bswap64(word) | LCH_MIN(left, TEXT_PER_WORD + 1);
}

static uint64_t real_word(double value) {
    value = value == 0 ? 0 : value;
    uint64_t bits = lch_load64(&value);
    return isnan(value) ? UINT64_MAX : bits & SIGN ? ~bits : bits | SIGN;
}

static uint64_t word_of(const lch_vector *column, lch_value_class class, size_t row, size_t step) {
    lch_value value = lch_vector_value(column, row);
    switch (class) {
    case LCH_AS_INTEGER:
        return (uint64_t)value.integer ^ SIGN;
    case LCH_AS_REAL:
        return real_word(value.real);
    case LCH_AS_WIDE:
        return step == 1 ? (uint64_t)(value.wide >> 64) ^ SIGN : (uint64_t)value.wide;
    default:
        return text_word(value.bytes, (step - 1) * TEXT_PER_WORD);
    }
}

static void insertion_sort(entry *entries, size_t count) {
    for (size_t i = 1; i < count; i++) {
        entry moved = entries[i];
        size_t at = i;
        for (; at && entries[at - 1].word > moved.word; at--)
            entries[at] = entries[at - 1];
        entries[at] = moved;
    }
}

static void radix_sort(entry *entries, entry *spare, size_t count) {
    uint64_t differing = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        differing |= entries[i].word ^ entries[0].word;
        sorted &= entries[i - 1].word <= entries[i].word;
    }
    entry *from = entries, *to = spare;
    for (unsigned shift = 0; !sorted && shift < 64; shift += 8) {
        if (!(differing >> shift & 0xff))
            continue;
        uint32_t starts[257] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(from[i].word >> shift & 0xff) + 1]++;
        for (size_t i = 1; i < 256; i++)
            starts[i] += starts[i - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[from[i].word >> shift & 0xff]++] = from[i];
        to = from;
        from = from == entries ? spare : entries;
    }
    if (from != entries)
        memcpy(entries, from, count * sizeof *entries);
}

static void sort_tie(const lch_vector *column, const lch_sort_key *key, size_t step, entry *entries,
                     entry *spare, size_t count) {
    lch_value_class class = lch_class_of(column->type);
    uint64_t flip = key->descending ? UINT64_MAX : 0;
    for (size_t i = 0; i < count; i++)
        entries[i].word = step ? word_of(column, class, entries[i].row, step) ^ flip
                               : lch_vector_valid(column, entries[i].row) == key->nulls_first;
    if (count < FEWEST_FOR_RADIX)
        insertion_sort(entries, count);
    else
        radix_sort(entries, spare, count);
}

static bool has_more_words(const lch_vector *column, size_t row, size_t step) {
    lch_value_class class = lch_class_of(column->type);
    if (step == 0)
        return lch_vector_valid(column, row);
    if (class == LCH_AS_BYTES)
        return lch_vector_value(column, row).bytes.size > step * TEXT_PER_WORD;
    return class == LCH_AS_WIDE && step == 1;
}

lochan_status lch_sort_rows(const lch_vector *batch, const lch_sort_key *keys, size_t key_count,
                            size_t limit, uint32_t *order, lochan_error *err) {
    size_t length = batch->length;
    entry *entries;
    LCH_NEED(entries = lch_alloc_array(2 * length, sizeof *entries));
    for (size_t i = 0; i < length; i++)
        entries[i].row = (uint32_t)i;
    lch_buffer ties = {0};
    lch_buffer_add(&ties, &(tie){0, length}, key_count ? sizeof(tie) : 0);
    while (ties.size && !ties.failed) {
        tie range = *(tie *)(ties.data + (ties.size -= sizeof range));
        const lch_vector *column = batch->children[keys[range.key].column];
        range.step += range.step == 0 && !column->null_count;
        sort_tie(column, &keys[range.key], range.step, entries + range.start, entries + length,
                 range.end - range.start);
        for (size_t start = range.start, end; start < LCH_MIN(range.end, limit); start = end) {
            for (end = start + 1; end < range.end && entries[end].word == entries[start].word;)
                end++;
            if (end - start > 1 && has_more_words(column, entries[start].row, range.step))
                lch_buffer_add(&ties, &(tie){start, end, range.key, range.step + 1}, sizeof(tie));
            else if (end - start > 1 && range.key + 1 < key_count)
                lch_buffer_add(&ties, &(tie){start, end, range.key + 1}, sizeof(tie));
        }
    }
    for (size_t i = 0; i < length; i++)
        order[i] = entries[i].row;
    lochan_status status = lch_buffer_status(&ties, err);
    lch_buffer_free(&ties);
    lch_free(entries);
    return status;
}

int lch_compare_by_keys(const lch_sort_key *keys, size_t key_count, const lch_vector *left,
                        size_t left_row, const lch_vector *right, size_t right_row) {
    for (const lch_sort_key *key = keys; key < keys + key_count; key++) {
        const lch_vector *column = left->children[key->column];
        lch_value a = lch_vector_value(column, left_row);
        lch_value b = lch_vector_value(right->children[key->column], right_row);
        int order = lch_value_compare(column->type, &a, &b);
        if (order)
            return (a.present && b.present ? key->descending : !key->nulls_first) ? -order : order;
    }
    return 0;
}
