/* The edits of a definition that files which are found by name can bear. */
#pragma once

#include "format/hive/definition.h"

/* Applies the change's metadata edits to `definition`, or refuses them. */
lochan_status lch_hive_redefine(lch_arena *arena, const lch_change *change,
                                lch_hive_definition *definition, lochan_error *err);

bool lch_hive_is_redefining(const lch_change *change);
