/* Builds a column chunk's dictionary, for numbers of 4 or 8 bytes and for byte arrays. */
#pragma once

#include "file/parquet/write/plain.h"

/* Starts as {.leaf = leaf}. */
typedef struct {
    const lch_leaf_layout *leaf;
    lch_buffer plain; /* the content of the dictionary page */
    size_t count;

    uint32_t *slots; /* a code plus 1, or 0 if free */
    unsigned slot_bits;
    lch_buffer keys; /* what finds each byte array quickly */

    /* The dictionary of the last encoded input, and our codes for its entries. */
    const lch_vector *input;
    size_t input_rows;
    lch_buffer translation;

    lch_buffer marks;
} lch_page_dictionary;

/* Gives the codes of a block of values, flat or encoded. False when memory runs out. */
bool lch_page_dictionary_encode(lch_page_dictionary *dictionary, lch_picked picked,
                                uint32_t *codes);

/* Appends the plain value of each code. */
void lch_page_dictionary_decode(const lch_page_dictionary *dictionary, const uint32_t *codes,
                                size_t count, lch_buffer *out);

/* The same, but each distinct value once. False when memory runs out. */
bool lch_page_dictionary_used(lch_page_dictionary *dictionary, const uint32_t *codes, size_t count,
                              lch_buffer *out);

void lch_page_dictionary_free(lch_page_dictionary *dictionary);

/* The same block of an encoded vector, as rows of its dictionary. `scratch` holds a block. */
lch_picked lch_pick_entries(lch_picked picked, uint32_t *scratch);
