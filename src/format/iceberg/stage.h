/* Applies changes to a table in memory. */
#pragma once

#include "table/format.h"

lochan_status lch_iceberg_stage(lch_context *ctx, const lch_table *table, const lch_change *change,
                                lch_written *written, lch_table **out, lochan_error *err);
