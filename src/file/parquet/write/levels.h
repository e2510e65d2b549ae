/* Turns rows into one leaf's repetition and definition levels, and finds its values. */
#pragma once

#include "file/parquet/write/plain.h"

/* The levels of the page being filled. Starts as {0}. */
typedef struct {
    size_t count, nulls;
    lch_buffer present;                  /* a bitmap, which is all that a top-level leaf needs */
    lch_buffer definitions, repetitions; /* uint32, for a nested leaf */
    lch_buffer entries, spare_entries, rows;
} lch_page_levels;

/* Adds the levels of the piece's rows. `values` gets the rows of the leaf's vector that are not
 * NULL at any depth, and is valid until the next call. */
lochan_status lch_page_levels_add(lch_page_levels *levels, const lch_leaf_layout *leaf,
                                  lch_piece piece, lch_picked *values, lochan_error *err);

/* Appends the levels as a version 1 data page starts, and forgets them. */
void lch_page_levels_flush(lch_page_levels *levels, const lch_leaf_layout *leaf, lch_buffer *out);

void lch_page_levels_free(lch_page_levels *levels);

/* The rows of the leaf's vector that lie under the piece. Empty if they are all NULL. */
lch_piece lch_leaf_rows(const lch_leaf_layout *leaf, lch_piece piece);
