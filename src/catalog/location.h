/* Where a new table goes, in a format that is known by its folder. */
#pragma once

#include "catalog/catalog.h"

/* The normal path of the folder. `wanted` may be NULL if there is a catalog, and then its default
 * is used. */
lochan_status lch_choose_folder(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                const char *namespace, const char *name, const char *wanted,
                                const char **out, lochan_error *err);
