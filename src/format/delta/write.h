/* The entries of lch_delta_format that write. */
#pragma once

#include "table/format.h"

lochan_status lch_delta_stored_type(lch_type *type, lochan_error *err);
bool lch_delta_widens(lch_type from, lch_type to);
lochan_status lch_delta_create(lch_context *ctx, const lch_address *address,
                               const lch_table_definition *definition, lch_table **out,
                               lochan_error *err);
lochan_status lch_delta_write_policy(const lch_table *table, lch_write_policy *out,
                                     lochan_error *err);
lochan_status lch_delta_place_file(lch_arena *arena, const lch_table *table, const lch_spec *spec,
                                   const lch_value *partition, const char *name, const char **out,
                                   lochan_error *err);
lochan_status lch_delta_place_feed_file(lch_arena *arena, const lch_table *table,
                                        const lch_spec *spec, const lch_value *partition,
                                        const char *name, const char **out, lochan_error *err);
lochan_status lch_delta_write_positions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                        const lch_slice *slice, const int64_t *positions,
                                        size_t count, lch_written *written, const lch_overlay **out,
                                        lochan_error *err);
lochan_status lch_delta_stage(lch_context *ctx, const lch_table *table, const lch_change *change,
                              lch_written *written, lch_table **out, lochan_error *err);
lochan_status lch_delta_publish(lch_context *ctx, const lch_table *staged, lch_written *written,
                                lch_table **out, lochan_error *err);
bool lch_delta_has_landed(const lch_table *staged, const lch_table *newest);
