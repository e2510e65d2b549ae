/* What the loops of this folder share. They work through a vector a chunk at a time, so that one
 * loop over int64 serves every width. A bitmap of rows that is NULL means all of them. */
#pragma once

#include "base/cpu.h"
#include "column/select.h"

#define LCH_CHUNK 512 /* rows; a multiple of 8 */

static inline bool lch_among(const uint8_t *rows, size_t row) {
    return !rows || lch_bit(rows, row);
}

/* `to` &= `from`, which may be NULL. */
void lch_bits_and(uint8_t *to, const uint8_t *from, size_t length);

/* A chunk of a vector of integers other than UINT64, dates, times or timestamps. A vector of one
 * row repeats it. The result is `room`, or points into the vector. */
const int64_t *lch_load_integers(const lch_vector *vector, size_t start, size_t count,
                                 int64_t *room);
void lch_store_integers(void *values, size_t width, size_t start, size_t count,
                        const int64_t *from);

/* Rounds down. `out` may be `values`. */
void lch_floor_divide(int64_t *out, const int64_t *values, size_t count, int64_t divisor);

/* Gives a vector that is being made a copy of a bitmap. False when memory runs out. */
bool lch_copy_validity(lch_vector *vector, const uint8_t *validity);

/* The same buffers under another type. NULL when memory runs out. */
lch_vector *lch_vector_view(const lch_vector *vector, lch_type type);

/* The vector with NULL in all but `rows`. */
lochan_status lch_vector_only(const lch_vector *vector, const uint8_t *rows, lch_vector **out,
                              lochan_error *err);

/* Whether to work on a vector's dictionary in place of its rows. */
static inline bool lch_dictionary_pays(const lch_vector *vector) {
    return vector->dictionary && vector->dictionary->length <= vector->length;
}

/* Gives each row of `encoded` the result that `entries` holds for its dictionary entry. */
lochan_status lch_spread_entries(const lch_vector *encoded, const lch_vector *entries,
                                 lch_vector **out, lochan_error *err);

/* Gives `*out` a finished vector, or releases it if it is NULL or `complete` is false. */
lochan_status lch_hand_over(lch_vector *vector, bool complete, lch_vector **out, lochan_error *err);
