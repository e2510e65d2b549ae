/* Reads the rows of one leaf in one row group: its values, and the levels that place them. */
#pragma once

#include "file/parquet/read/pages.h"
#include "file/parquet/read/values.h"

/* Starts as {0}. */
typedef struct {
    const lch_stored_leaf *leaf;
    size_t group, index;
    lch_page_source pages;
    lch_page_decoder decoder;
    lch_leaf_values values;
    int64_t pages_read;

    bool started;
    int64_t row;        /* the next in the group */
    int64_t chunk_left; /* at most this many levels are in the pages to come */
    bool page_waits;    /* its header was decoded, but not its body */
    size_t page_left;   /* levels */
    lch_hybrid_reader repetition_runs, definition_runs;
    lch_buffer level_copies;
    lch_buffer ahead; /* repetition levels that were decoded to find where a row ends */
    size_t ahead_taken;

    lch_arena arena;
    bool sought_locations;
    lch_page_location *locations;
    size_t location_count;

    /* Of the last read. Levels are kept only if a list or an optional struct needs them. */
    lch_buffer repetitions, definitions;
    lch_buffer validity;
    size_t slots;
} lch_leaf_reader;

/* Free the reader even if this fails. */
lochan_status lch_leaf_open(lch_leaf_reader *reader, const lch_parquet_file *file, size_t group,
                            size_t index, lochan_error *err);
void lch_leaf_free(lch_leaf_reader *reader);

/* The vector has a row for each element of the innermost list around the leaf. */
lochan_status lch_leaf_read(lch_leaf_reader *reader, int64_t first_row, size_t rows,
                            lch_vector **out, lochan_error *err);
