/* Encodes one leaf of a row group as compressed pages. */
#pragma once

#include "file/parquet/write/statistics.h"

/* A page's header depends on its compressed body, so the two lie in different buffers. */
typedef struct {
    size_t header_start, header_size;
    size_t body_start, body_size;
    int64_t first_row;
    lch_statistics statistics;
} lch_encoded_page;

/* What the footer says of a chunk, apart from where it lies. */
typedef struct {
    lch_statistics statistics;
    int64_t plain_bytes, stored_bytes;
    size_t dictionary_bytes;         /* of the stored dictionary page, which comes first */
    size_t coded_pages, plain_pages; /* data pages with and without the dictionary */
} lch_chunk_totals;

/* Starts as {0}. */
typedef struct {
    lch_arena arena;
    lch_buffer headers, bodies;
    lch_encoded_page dictionary;
    lch_encoded_page *pages;
    size_t page_count;
    lch_chunk_totals totals;
} lch_encoded_chunk;

/* Free the chunk even if this fails. */
lochan_status lch_chunk_encode(const lch_parquet_layout *layout, const lch_leaf_layout *leaf,
                               const lch_piece *pieces, size_t count, lch_encoded_chunk *chunk,
                               lochan_error *err);
void lch_encoded_chunk_free(lch_encoded_chunk *chunk);
