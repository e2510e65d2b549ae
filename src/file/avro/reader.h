/* Reads the rows of an Avro data file. */
#pragma once

#include "codec/avro.h"
#include "column/builder.h"
#include "column/stream.h"

/* An open file with its header decoded. Errors name the file. */
typedef struct lch_avro_data lch_avro_data;

lochan_status lch_avro_data_open(lch_context *ctx, const char *path, lch_avro_data **out,
                                 lochan_error *err);
void lch_avro_data_close(lch_avro_data *file); /* accepts NULL */

/* Fields have the file's ids, or LCH_NO_ID, and an `ordinal` that the call below goes by. */
const lch_field *lch_avro_data_schema(const lch_avro_data *file);

/* All rows in order, as batches of the shape of `wanted`: the file's schema, or a copy in which
 * structs keep only some of their children, in order (a map keeps key and value; the root may keep
 * none). Call it once. The file and `wanted` outlive the stream. */
lochan_status lch_avro_data_rows(lch_avro_data *file, const lch_field *wanted, lch_stream **out,
                                 lochan_error *err);

/* Adds one record to a builder of the shape of `wanted`. Bad input fails the cursor, and only
 * a limit fails the call. `size` gets about the memory that the record takes. */
lochan_status lch_avro_read_record(lch_avro_cursor *cursor, const lch_avro_type *record,
                                   const lch_field *wanted, lch_builder *builder, size_t *size,
                                   lochan_error *err);
