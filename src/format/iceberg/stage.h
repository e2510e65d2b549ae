/* Applies changes to a table in memory. */
#pragma once

#include "table/format.h"

lochan_status lch_iceberg_create(lch_context *ctx, const lch_address *address,
                                 const lch_table_definition *definition, lch_table **out,
                                 lochan_error *err);
lochan_status lch_iceberg_stage(lch_context *ctx, const lch_table *table, const lch_change *change,
                                lch_written *written, lch_table **out, lochan_error *err);
