/* What a version did to a table's rows, going by the slices that it and its parent do not share. */
#pragma once

#include "table/format.h"

/* Gives the rows that `version` lacks of its parent's, and then those that it has more, in the
 * shape of `columns`. Rows that were only copied from one file to another cancel out. */
lochan_status lch_version_difference(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     const lch_version *version, const lch_field *columns,
                                     lch_source *sides[2], lochan_error *err);

/* Fails unless the version's files can be read as `columns`, which are of a later version. */
lochan_status lch_need_same_types(const lch_table *table, const lch_field *columns,
                                  const lch_version *version, lochan_error *err);
