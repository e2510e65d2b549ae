#pragma once

#include "file/parquet/reader.h"

/* Whether a leaf that is read in microseconds is stored in milliseconds. */
bool lch_parquet_counts_millis(const lch_parquet_file *file, const lch_field *leaf);
