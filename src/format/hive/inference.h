/* The definition of a table for which nothing is declared. */
#pragma once

#include "format/hive/definition.h"
#include "format/hive/folder.h"

/* Takes the partition columns from the names of the folders, and the others from the files'
 * footers, joined by name. With a `query`, folders that it cannot match are not opened, so columns
 * that only they have are missed. What was listed stays in `root`. A folder with no data file is
 * LOCHAN_NO_SUCH_TABLE. */
lochan_status lch_hive_infer(lch_context *ctx, lch_arena *arena, lch_hive_folder *root,
                             const lch_sole_query *query, lch_hive_definition *out,
                             lochan_error *err);
