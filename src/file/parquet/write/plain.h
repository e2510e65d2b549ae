/* Takes values out of vectors, in Parquet's plain encoding. */
#pragma once

#include "file/parquet/write/layout.h"

#define LCH_BLOCK_VALUES 1024 /* handled at a time, so that every step works in the first cache */

/* Rows of a vector, none of them NULL: start + rows[i], or without `rows` a run from start. */
typedef struct {
    const lch_vector *vector;
    const uint32_t *rows;
    size_t start, count;
} lch_picked;

/* The values of a block of a flat STRING or BINARY vector. */
typedef struct {
    const char *bytes;
    size_t readable; /* the size of `bytes`, for loads that reach past a short value */
    const int32_t *starts, *ends;
    size_t count;
    size_t shared_size; /* if they all have it and follow each other, else 0 */
    int32_t gathered_starts[LCH_BLOCK_VALUES], gathered_ends[LCH_BLOCK_VALUES];
} lch_picked_strings;

void lch_pick_strings(lch_picked picked, lch_picked_strings *out);

/* Stores a flat vector's values of fixed width. `out` has room for them and the padding. */
void lch_plain_store(const lch_leaf_layout *leaf, lch_picked picked, char *out);

/* Appends a block of a flat vector's values. Booleans take a byte each. */
void lch_plain_append(const lch_leaf_layout *leaf, lch_picked picked, lch_buffer *out);

/* Packs such booleans into bits, in place, and gives the new size. Padding follows them. */
size_t lch_plain_pack_booleans(char *values, size_t count);
