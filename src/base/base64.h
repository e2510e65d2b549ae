/* Base64 with padding, as in RFC 4648. Both calls append to `out`. */
#pragma once

#include "base/buffer.h"

void lch_base64_encode(lch_buffer *out, lch_span bytes);
bool lch_base64_decode(lch_buffer *out, lch_span text); /* false if it is not base64 */
