/* Builds a table from its properties and its timeline. */
#pragma once

#include "format/hudi/state.h"

/* A table at `location` with a copy of the properties, and an empty timeline. */
lochan_status lch_hudi_new_table(const lch_address *address, const char *location,
                                 const lch_options *properties, lch_table **out, lochan_error *err);

/* Once it has its timeline: its versions, columns, spec, keys, and whether it can be written.
 * Fields keep the ids that they have in `numbered`, which may be NULL. */
lochan_status lch_hudi_finish_table(lch_table *table, const lch_field *numbered, lochan_error *err);

lochan_status lch_hudi_load(lch_context *ctx, const lch_address *address, const lch_table *previous,
                            lch_table **out, lochan_error *err);

/* Some commits, such as deletes, store no schema or an empty one. */
static inline bool lch_hudi_has_columns(const char *schema_json) {
    return schema_json && strstr(schema_json, "\"fields\"");
}
