/* Writes rows as an aligned table that is safe to show on a terminal. */
#pragma once

#include "column/stream.h"
#include "storage/storage.h"

/* Writes the header and all of the stream's rows. A long result is aligned a stretch at a time,
 * so a column may grow wider further down. */
lochan_status lch_grid_write(const lch_field *schema, lch_stream *batches, lch_output *output,
                             lochan_error *err);
