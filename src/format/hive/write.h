/* The format's part in writing: see table/format.h.
 *
 * There is no commit. On a disk, new files are written under hidden names at the top of the table's
 * folder, and publishing moves them into place. On S3, where a file appears whole anyway, they are
 * written in place. Old files go last. */
#pragma once

#include "table/format.h"

lochan_status lch_hive_place_file(lch_arena *arena, const lch_table *table, const lch_spec *spec,
                                  const lch_value *partition, const char *name, const char **out,
                                  lochan_error *err);

lochan_status lch_hive_write_policy(const lch_table *table, lch_write_policy *out,
                                    lochan_error *err);

lochan_status lch_hive_create(lch_context *ctx, const lch_address *address,
                              const lch_table_definition *definition, lch_table **out,
                              lochan_error *err);

lochan_status lch_hive_stage(lch_context *ctx, const lch_table *table, const lch_change *change,
                             lch_written *written, lch_table **out, lochan_error *err);

lochan_status lch_hive_publish(lch_context *ctx, const lch_table *staged, lch_written *written,
                               lch_table **out, lochan_error *err);
