/* Generated partition columns, seen as transforms of their sources so that filters on those prune.
 * For formats that partition by columns alone. */
#pragma once

#include "table/plan.h"

/* What the derived fields of one spec follow from. */
typedef struct {
    size_t stored_count; /* the fields before the first derived one */
    const struct lch_derivation *items;
} lch_derivations;

/* Appends a derived field to `spec`, which has room for twice its identity fields, for each
 * generated column that has a known form. */
lochan_status lch_derive_fields(lch_arena *arena, const lch_field *schema, lch_spec *spec,
                                lch_derivations *out, lochan_error *err);

/* The value of the derived field at `index` of the spec, from those of the stored fields; NULL if
 * it is in doubt. `source` is NULL, or what the file's statistics say of the source column. Where
 * they say nothing, it is given bounds that hold in any zone.
 *
 * Spark computes the columns from an instant in its session's time zone, which no table records.
 * So such a value counts as the transform's only where the file's statistics bear it out. */
lch_value lch_derived_value(const lch_derivations *derivations, const lch_spec *spec, size_t index,
                            const lch_value *partition, lch_bounds *source);

/* The bounds of that field where the columns are known to be computed in UTC, and only the first
 * `known` stored fields have been read: a year alone gives its first and last day. */
lch_bounds lch_derived_bounds(const lch_derivations *derivations, const lch_spec *spec,
                              size_t index, const lch_value *partition, size_t known);
