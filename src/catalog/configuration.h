/* PyIceberg's configuration: .pyiceberg.yaml, and the PYICEBERG_ variables over it. */
#pragma once

#include "base/context.h"

/* Adds the properties of the catalog `wanted`, or of the default one if that is NULL, and gives its
 * name. */
lochan_status lch_read_configuration(lch_context *ctx, lch_arena *arena, const char *wanted,
                                     const char **name, lch_options *properties, lochan_error *err);
