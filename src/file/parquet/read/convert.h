/* Turns stored values of fixed width into those of a vector. */
#pragma once

#include "file/parquet/read/metadata.h"

/* Without a conversion, `stored` may be `out`. False if a value does not fit its type. */
bool lch_convert_stored(const lch_stored_leaf *leaf, const char *stored, size_t count, void *out);

/* The DATE or TIMESTAMP at which the Julian calendar gave way: 15 October 1582. */
int64_t lch_gregorian_start(lch_type type);
