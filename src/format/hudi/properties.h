/* hoodie.properties: a table's version, type, keys and merge mode. */
#pragma once

#include "format/hudi/state.h"

/* Gives NULL if the folder has no such file. */
lochan_status lch_hudi_find_properties(lch_context *ctx, lch_arena *arena, const char *location,
                                       const char **path, lochan_error *err);

/* Sets the table's properties and version, and how it merges. Refuses what cannot be read. */
lochan_status lch_hudi_read_properties(lch_context *ctx, lch_table *table, lochan_error *err);

/* A missing property is empty. */
const char *lch_hudi_property(const lch_table *table, const char *key);
bool lch_hudi_property_is(const lch_table *table, const char *key, const char *word);
lochan_status lch_hudi_property_list(lch_arena *arena, const lch_table *table, const char *key,
                                     const char ***items, size_t *count, lochan_error *err);
