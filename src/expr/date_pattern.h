/* Dates and times as text, by a pattern in Spark's letters such as "dd/MM/yyyy HH:mm". */
#pragma once

#include "expr/scalar.h"

/* `type` is that of a timestamp. */
lochan_status lch_format_by_pattern(lch_buffer *out, lch_span pattern, lch_type type, int64_t ticks,
                                    lochan_error *err);

/* Fails, naming both, unless the whole text fits the pattern. */
lochan_status lch_parse_by_pattern(lch_span text, lch_span pattern, int64_t *micros,
                                   lochan_error *err);
