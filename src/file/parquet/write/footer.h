/* Serialises what follows a file's pages: the page index and the footer. */
#pragma once

#include "file/parquet/write/chunk.h"

typedef struct {
    size_t start, size;
} lch_index_range;

typedef struct {
    lch_chunk_totals totals;
    int64_t offset;
    lch_index_range column_index, offset_index; /* each among the indexes of its kind */
} lch_written_chunk;

typedef struct {
    int64_t rows;
    lch_written_chunk *chunks; /* one per leaf */
} lch_written_group;

typedef struct {
    const lch_parquet_layout *layout;
    lch_written_group *groups;
    size_t group_count;
    int64_t rows;
    lch_buffer column_indexes, offset_indexes;
} lch_footer_draft;

/* Adds the page index of a chunk that lies at written->offset. */
void lch_footer_add_index(lch_footer_draft *draft, const lch_leaf_layout *leaf,
                          const lch_encoded_chunk *chunk, lch_written_chunk *written);

/* Writes the FileMetaData, given that the column indexes and then the offset indexes lie at
 * `index_offset`. */
void lch_footer_write(const lch_footer_draft *draft, int64_t index_offset, lch_buffer *out);
