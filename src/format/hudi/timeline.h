/* The timeline: which writes completed, and when. */
#pragma once

#include "format/hudi/state.h"

/* Takes the digits of an instant off the front of a text that ends in NUL. */
bool lch_hudi_take_time(const char **text, lch_hudi_time *out);
int64_t lch_hudi_time_ms(const lch_table *table, lch_hudi_time time);

/* Lists the active timeline, and reads the metadata of its completed writes. */
lochan_status lch_hudi_read_timeline(lch_context *ctx, lch_table *table, lochan_error *err);

/* NULL if no write of the active timeline began then. */
const lch_hudi_instant *lch_hudi_instant_at(const lch_hudi_timeline *timeline, lch_hudi_time begun);

/* Whether what was written under that time is part of the table as of `version`. */
bool lch_hudi_is_visible(const lch_hudi_timeline *timeline, lch_hudi_time begun,
                         lch_hudi_time version);

/* Maps the bytes of each archived instant's lch_hudi_time to that of its completion. */
lochan_status lch_hudi_read_archive(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                    lch_map *completions, lochan_error *err);
