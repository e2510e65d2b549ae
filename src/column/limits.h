/* Limits on a schema, wherever it comes from. */
#pragma once

#include "base/status.h"

/* A NULL takes the whole width in memory and next to nothing in a file. This is 4,096 floats. */
#define LCH_MAX_FIXED_BYTES 16384

/* Of a table, or of one struct. Columns are found by name, so time grows with the square. */
#define LCH_MAX_COLUMNS 100000

static inline lochan_status lch_check_column_count(size_t count, lochan_error *err) {
    if (count > LCH_MAX_COLUMNS)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "there are over %d columns: use an ARRAY or a MAP",
                        LCH_MAX_COLUMNS);
    return LOCHAN_OK;
}
