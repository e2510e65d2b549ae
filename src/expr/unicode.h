/* The case of UTF-8 text. */
#pragma once

#include "base/buffer.h"
#include "base/utf8.h"

/* Appends the text in upper or lower case, one character for one. */
lochan_status lch_change_case(lch_buffer *out, lch_span text, bool upper, lochan_error *err);
