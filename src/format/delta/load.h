/* Finds a table and reads its log. */
#pragma once

#include "table/format.h"

lochan_status lch_delta_detect(lch_context *ctx, const char *path, bool *found, lochan_error *err);
lochan_status lch_delta_load(lch_context *ctx, const lch_address *address,
                             const lch_table *previous, lch_table **out, lochan_error *err);
