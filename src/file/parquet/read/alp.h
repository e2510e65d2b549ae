/* Floats and doubles in ALP, the adaptive lossless floating-point encoding of AlpEncoding.md.
 * The input must be followed by LCH_PADDING spare bytes. */
#pragma once

#include "base/span.h"

typedef struct {
    lch_span body; /* the offsets, then the vectors */
    size_t width;  /* 4 or 8 */
    size_t count, vector_length;
    size_t position;
} lch_alp_reader;

lochan_status lch_alp_open(lch_alp_reader *reader, lch_span bytes, size_t width, lochan_error *err);

/* False if the input is damaged or ends early. */
bool lch_alp_read(lch_alp_reader *reader, void *out, size_t count);
