/* Z85, as in ZeroMQ's RFC 32: five characters for four bytes. Both calls append to `out`. */
#pragma once

#include "base/buffer.h"

void lch_z85_encode(lch_buffer *out, lch_span bytes); /* pads with zeros to a multiple of four */
bool lch_z85_decode(lch_buffer *out, lch_span text);  /* false if it is not Z85 */
