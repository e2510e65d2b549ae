/* DELTA_BINARY_PACKED integers. The input must be followed by LCH_PADDING spare bytes. */
#pragma once

#include "base/span.h"

typedef struct {
    lch_span rest;
    size_t miniblocks, miniblock_length;
    size_t left; /* in all */
    bool at_first;
    uint64_t last, min_delta;
    lch_span widths; /* of the block's miniblocks that are still to come */
    const char *packed;
    unsigned width;
    size_t index; /* in the miniblock */
} lch_delta_reader;

/* All of these are false if the input is damaged or ends early. */
bool lch_delta_open(lch_delta_reader *reader, lch_span bytes);

/* Reads integers of 4 or 8 bytes. */
bool lch_delta_read(lch_delta_reader *reader, void *out, size_t width, size_t count);

/* Finds the bytes that follow the integers of a reader that was just opened. */
bool lch_delta_find_end(lch_delta_reader reader, lch_span *after);
