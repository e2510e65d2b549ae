/* Parquet files in folders named column=value. */
#pragma once

#include "table/format.h"

extern const lch_format lch_hive_format;
