/* What a table needs in order to be written, and why some cannot be. */
#pragma once

#include "format/hudi/state.h"
#include "table/format.h"

#define LCH_HUDI_WRITTEN_VERSION 9

/* Sets its keying and stored schema, and `can.read_only` if Lochan would write it wrongly. */
lochan_status lch_hudi_prepare_writing(lch_table *table, lochan_error *err);

/* The reason for that without the way forward, or NULL in `out` if there is none. */
lochan_status lch_hudi_find_obstacle(lch_arena *arena, const lch_table *table, const char **out,
                                     lochan_error *err);

lochan_status lch_hudi_write_policy(const lch_table *table, lch_write_policy *out,
                                    lochan_error *err);
