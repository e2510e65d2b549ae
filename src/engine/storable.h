/* Fits any columns to what a format allows. */
#pragma once

#include "table/format.h"

/* A copy of `columns` that the format can store: nearest types, distinct names, and new ids that
 * follow `last_id`. */
lochan_status lch_schema_for_format(lch_arena *arena, const lch_format *format,
                                    const lch_field *columns, int32_t last_id, lch_field **out,
                                    lochan_error *err);
