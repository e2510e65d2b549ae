/* Places a new table, and stages its definition. */
#pragma once

#include "table/format.h"

lochan_status lch_iceberg_create(lch_context *ctx, const lch_address *address,
                                 const lch_table_definition *definition, lch_table **out,
                                 lochan_error *err);
