/* Gathers a leaf's values from one page after another, side by side, and makes a vector of them. */
#pragma once

#include "file/parquet/read/decoder.h"

/* The bytes before the first value, into which a page's levels may be decompressed. */
#define LCH_VALUES_HEADROOM 64

/* Starts as {.leaf = leaf}, and serves one batch after another. */
typedef struct {
    const lch_stored_leaf *leaf;
    lch_vector *dictionary; /* with a byte for each boolean */
    bool encoded;           /* the values so far are codes */
    size_t count, expected;
    lch_buffer items; /* the headroom, then values, codes or offsets */
    lch_buffer bytes, scratch;
} lch_leaf_values;

void lch_values_free(lch_leaf_values *values);

lochan_status lch_values_set_dictionary(lch_leaf_values *values, lch_page_decoder *decoder,
                                        lch_span page, size_t count, lochan_error *err);

/* Starts a batch of about `expected` rows. */
void lch_values_begin(lch_leaf_values *values, size_t expected);

/* Where the next `count` values will go if they are not codes. */
lochan_status lch_values_room(lch_leaf_values *values, size_t count, char **out, lochan_error *err);

/* Takes `count` values from a page that has about `page_left`. */
lochan_status lch_values_add(lch_leaf_values *values, lch_page_decoder *decoder, size_t count,
                             size_t page_left, lochan_error *err);

/* Makes a vector of `rows` rows. With fewer values than that, it adopts `validity`. */
lochan_status lch_values_finish(lch_leaf_values *values, size_t rows, lch_buffer *validity,
                                lch_vector **out, lochan_error *err);
