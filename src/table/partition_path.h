/* Folders named column=value, as Hive and Spark lay out partitions. */
#pragma once

#include "column/type.h"

#define LCH_NULL_PARTITION "__HIVE_DEFAULT_PARTITION__"

/* Appends the name of one folder, escaped. An empty `value` stands for NULL. */
void lch_partition_folder(lch_buffer *out, const char *column, lch_span value);
