/* Reads schemaString. */
#pragma once

#include "format/delta/state.h"

/* From a layout's metadata and mapping, fills in `schema` without ids, `physical`, the invariants
 * among `constraints`, and `read_only`. */
lochan_status lch_delta_schema_read(lch_arena *arena, lch_delta_layout *layout, lochan_error *err);
