/* The types of a format that has Spark's and no others. */
#pragma once

#include "table/table.h"

/* Changes a type that is not nested to the nearest that Spark has, or refuses it in the name of
 * `format`. Nanoseconds are left for the caller to judge. */
lochan_status lch_nearest_spark_type(const char *format, lch_type *type, lochan_error *err);

lochan_status lch_need_microseconds(const char *format, lch_type type, lochan_error *err);
