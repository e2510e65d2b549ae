/* Generated partition columns, seen as transforms of their sources so that filters on those prune.
 *
 * Spark computes them from an instant in its session's time zone, which the table does not record.
 * So such a value counts as the transform's only where the file's statistics bear it out. */
#pragma once

#include "format/delta/state.h"

/* Appends a derived field to the spec for each generated column that has a known form. */
lochan_status lch_delta_derive_fields(lch_arena *arena, lch_delta_layout *layout,
                                      lochan_error *err);

/* The value of the derived field at `index` of the spec, from those of the stored fields; NULL if
 * it is in doubt. `source` is NULL, or what the file's statistics say of the source column. Where
 * they say nothing, it is given bounds that hold in any zone. */
lch_value lch_delta_derived_value(const lch_delta_layout *layout, size_t index,
                                  const lch_value *partition, lch_bounds *source);
