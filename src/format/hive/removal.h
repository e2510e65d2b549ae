/* Any folder with a Parquet file in it reads as a table. This keeps an overwrite or a PURGE that is
 * aimed at the wrong one from removing what a person saved there. */
#pragma once

#include "format/hive/state.h"

/* Fails with LOCHAN_INVALID unless the table may remove all these files of its own. */
lochan_status lch_hive_need_removable(const lch_table *table, const lch_names *paths,
                                      lochan_error *err);
