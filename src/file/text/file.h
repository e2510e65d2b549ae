/* What the readers of CSV and of JSON Lines share: a file, and a chunk of its text. */
#pragma once

#include "column/stream.h"
#include "file/text/columns.h"

typedef struct {
    const char *path;
    const char *name; /* for messages */
    bool is_json;
    size_t data_offset; /* where the rows start in the text */

    /* CSV only. */
    char delimiter; /* 0 until it is known */
    bool has_header;
    bool spaced;               /* each delimiter has a space after it */
    bool quotes_all;           /* every field of its sample, so "" is its only way to write NULL */
    lch_text_column **columns; /* for each field of a record */
    size_t width;
    bool has_bare_rows; /* its sample has rows of only delimiters */
} lch_text_file;

/* Whole records in valid UTF-8, which end in a line break and may be changed in place. */
typedef struct {
    const lch_text_file *file;
    lch_buffer text;
    int64_t first_line;
} lch_text_chunk;

lch_text_place lch_chunk_place(const lch_text_chunk *chunk, const char *at);

/* Fails, naming the line, unless the text is UTF-8. */
lochan_status lch_chunk_check_encoding(const lch_text_chunk *chunk, lochan_error *err);

/* The rows that a batch of these columns should have at most. */
size_t lch_text_batch_rows(const lch_text_columns *columns);
