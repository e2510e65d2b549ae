/* The metaData and protocol actions that a change needs. */
#pragma once

#include "format/delta/state.h"

/* Appends them for the change's edits. `*numbered` is the schema that they were written from. */
lochan_status lch_delta_redefine(lch_arena *arena, const lch_table *table, const lch_change *change,
                                 lch_buffer *lines, const lch_field **numbered, lochan_error *err);

/* Appends those that bring back the definition of an earlier version. */
lochan_status lch_delta_define_as(lch_arena *arena, const lch_table *table,
                                  const lch_delta_version *past, lch_buffer *lines,
                                  lochan_error *err);

/* A copy whose configuration can be edited. */
lochan_status lch_delta_metadata_copy(lch_arena *arena, const lch_delta_metadata *metadata,
                                      lch_delta_metadata *out, lochan_error *err);
