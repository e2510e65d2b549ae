/* The metadata tables, with Spark's columns. */
#pragma once

#include "table/format.h"
#include "table/inspection.h"

lochan_status lch_iceberg_inspect(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  const lch_version *version, const char *name, lch_source **out,
                                  lochan_error *err);

lochan_status lch_iceberg_written_spec(lch_context *ctx, const lch_table *table,
                                       const lch_version *version, const lch_spec **out,
                                       lochan_error *err);

lochan_status lch_inspect_files(lch_inspection *self, bool data, bool deletes, lochan_error *err);
lochan_status lch_inspect_partitions(lch_inspection *self, lochan_error *err);
