/* Apache Iceberg: reads format versions 1 to 3, and writes 1 and 2. */
#pragma once

#include "table/format.h"

extern const lch_format lch_iceberg_format;

/* The metadata of an Iceberg table, staged or not, as JSON text. */
lochan_status lch_iceberg_metadata_json(lch_arena *arena, const lch_table *table, const char **out,
                                        lochan_error *err);
