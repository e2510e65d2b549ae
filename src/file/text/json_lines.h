/* Reads JSON Lines: one object a line. */
#pragma once

#include "column/builder.h"
#include "file/text/file.h"

/* Notes the keys and values of the file's first lines. */
lochan_status lch_json_lines_sample(lch_text_columns *columns, const lch_text_chunk *sample,
                                    lochan_error *err);

/* Gives the rows from `offset`, which it advances, or NULL at the end of the chunk. */
lochan_status lch_json_lines_read(const lch_text_columns *columns, const lch_field *schema,
                                  const lch_text_chunk *chunk, size_t *offset, lch_vector **out,
                                  lochan_error *err);

/* Adds one value of the column, such as a CSV cell holds. */
lochan_status lch_json_lines_value(const lch_text_column *column, lch_span text,
                                   lch_builder *builder, lochan_error *err);
