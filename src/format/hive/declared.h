/* A definition as text, which the catalog holds, or else a file in the table's folder. */
#pragma once

#include "format/hive/definition.h"

lochan_status lch_hive_definition_write(lch_arena *arena, const lch_hive_definition *definition,
                                        const char **out, lochan_error *err);
lochan_status lch_hive_definition_read(lch_arena *arena, const char *text, lch_hive_definition *out,
                                       lochan_error *err);

/* The text of the folder's file, or NULL if it has none. */
lochan_status lch_hive_definition_file(lch_context *ctx, lch_arena *arena, const char *folder,
                                       const char **out, lochan_error *err);
