/* Apache Iceberg: reads format versions 1 to 3, and writes 1 and 2. */
#pragma once

#include "table/format.h"

extern const lch_format lch_iceberg_format;

/* The table's metadata as JSON text, which the table owns. A NUL follows it. */
lch_span lch_iceberg_metadata_json(const lch_table *table);
