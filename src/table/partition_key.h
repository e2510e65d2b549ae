/* Telling partitions apart, for programs and for people. */
#pragma once

#include "table/slice.h"

/* Appends bytes that are equal only for the same partition of the same spec. */
void lch_partition_key(lch_buffer *out, const lch_spec *spec, const lch_value *partition);

/* Writes "store_id=S01/ts_day=2024-03-01" to an empty buffer. It is not escaped. */
void lch_partition_describe(lch_buffer *out, const lch_slice *slice);
