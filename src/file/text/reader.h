/* Reads text files of rows: CSV and its relatives, and JSON Lines. */
#pragma once

#include "column/stream.h"

/* Opens one or more files as one source, which `arena` owns. Their columns are joined by name.
 * They may be compressed with gzip or zstd, and the path "-" is standard input.
 * Types are inferred from the start of the files, and a later value that does not fit fails when
 * it is read, naming the file, line and column.
 *
 * `options` may be NULL, and an unknown one fails. A dash in a key may be an underscore.
 *   delimiter    one character, or "tab"; detected if left out
 *   encoding     a name that iconv knows; UTF-8 if left out
 *   date-format  such as dd/MM/yyyy, for dates that could be read in more than one way
 *   header       "false" if the first row is data
 *   decimal-separator  "," or ".", for numbers such as 1,234
 *
 * `hint`, if not NULL, is a schema. A column that has the name of one of its fields, ignoring case
 * and spaces, takes that field's name and type. Without a header, columns take them in order. */
lochan_status lch_text_open(lch_context *ctx, lch_arena *arena, const char *const *paths,
                            size_t count, const lch_options *options, const lch_field *hint,
                            lch_source **out, lochan_error *err);

/* After a failed read: if the source is text that can be read again, and a late value needs DOUBLE
 * for BIGINT or a timestamp for DATE, changes its schema, starts it afresh and gives true. */
bool lch_text_widen(lch_source *source);
