/* The rows of a keyed table that changed after some moment, each in its latest state. */
#pragma once

#include "table/format.h"

/* A bound is "earliest", a cursor, a version's id, or a time with or without its punctuation.
 * `since` is left out and `until` is included; either may be NULL. `*cursor`, in `arena`, is the
 * `since` from which a later call gives the changes that this one did not. */
lochan_status lch_changes_since(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const char *since, const char *until, lch_source **out,
                                const char **cursor, lochan_error *err);
