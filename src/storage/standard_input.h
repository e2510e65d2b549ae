/* The process's standard input, as a file that can only be read from front to back. */
#pragma once

#include "base/context.h"

#define LCH_STANDARD_INPUT "-" /* the path that stands for it */

/* Reads `capacity` bytes, or fewer at the end. */
lochan_status lch_standard_input_read(lch_context *ctx, char *out, size_t capacity, size_t *size,
                                      lochan_error *err);
