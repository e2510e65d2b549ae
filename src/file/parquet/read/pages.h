/* Walks the pages of a column chunk, reading the file through a window. */
#pragma once

#include "codec/compression.h"
#include "file/parquet/read/metadata.h"

typedef struct {
    int32_t type, encoding;
    int32_t repetition_encoding, definition_encoding; /* version 1 */
    size_t repetition_size, definition_size;          /* version 2 */
    size_t count;                                     /* of values, NULLs too */
    size_t stored_size, plain_size;
    bool compressed, has_checksum;
    uint32_t checksum;
} lch_page_header;

typedef struct {
    const lch_parquet_file *file;
    lch_codec codec;
    int64_t next, end; /* where the next page starts, and where the chunk ends */
    lch_page_header header;
    lch_buffer window;
    int64_t window_offset;
    size_t read_ahead;
    lch_buffer plain;
} lch_page_source;

/* A page in memory, until the next call on the source. Padding follows both parts. */
typedef struct {
    lch_span levels; /* of a version 2 page, which does not compress them */
    lch_span content;
} lch_page_body;

lochan_status lch_page_source_open(lch_page_source *pages, const lch_parquet_file *file,
                                   const lch_stored_chunk *chunk, lochan_error *err);
void lch_page_source_free(lch_page_source *pages);

/* Decodes the next page's header, and passes over its body. */
lochan_status lch_page_source_next(lch_page_source *pages, lochan_error *err);

/* The size of the current page's content. */
size_t lch_page_source_content_size(const lch_page_source *pages);

/* Checks and decompresses the current page. The content goes to `target` unless that is NULL. */
lochan_status lch_page_source_load(lch_page_source *pages, char *target, lch_page_body *out,
                                   lochan_error *err);
