/* Commits a staged table: by swapping a catalog's entry, or by being the next file in a folder. */
#pragma once

#include "table/format.h"

lochan_status lch_iceberg_publish(lch_context *ctx, const lch_table *staged, lch_written *written,
                                  lch_table **out, lochan_error *err);
bool lch_iceberg_has_landed(const lch_table *staged, const lch_table *newest);
