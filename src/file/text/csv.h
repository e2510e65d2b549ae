/* Reads delimited text. */
#pragma once

#include "file/text/file.h"
#include "file/text/split.h"

/* Learns the file's delimiter and header from its first lines, and notes their values. `whole`
 * says that there are no more. `enough` is false if a longer sample is needed. */
lochan_status lch_csv_sample(lch_text_columns *columns, lch_text_file *file, lch_text_chunk *sample,
                             bool whole, bool *enough, lochan_error *err);

/* Gives the chunk's next rows, or NULL. `records` starts as {0}, and the caller frees its ends. */
lochan_status lch_csv_read(const lch_text_columns *columns, const lch_field *schema,
                           lch_text_chunk *chunk, lch_records *records, lch_vector **out,
                           lochan_error *err);

/* A field's content, unquoted in place. An empty field without quotes gives no data. */
lochan_status lch_csv_cell(const lch_text_chunk *chunk, const lch_records *records, size_t field,
                           lch_span *out, lochan_error *err);

/* Fails unless the record has a field for each column, and any further ones are empty. */
lochan_status lch_csv_check_width(const lch_text_chunk *chunk, const lch_records *records,
                                  lch_record record, lochan_error *err);

/* Fails if the text goes on after its last record, inside quotes. */
lochan_status lch_csv_check_end(const lch_text_chunk *chunk, const lch_records *records,
                                lochan_error *err);

/* Spreadsheets pad with rows of only delimiters, so those are skipped. But where every column takes
 * "" as a value, a row of NULLs has no other spelling. The types must have been chosen. */
bool lch_csv_keeps_bare_rows(const lch_text_file *file);
