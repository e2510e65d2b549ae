/* The active timeline: which writes completed, and when. */
#pragma once

#include "format/hudi/listing.h"

/* Sets the timeline's folder, from the table's properties. */
lochan_status lch_hudi_locate_timeline(lch_table *table, lochan_error *err);

/* Lists it, and reads the metadata of the completed writes that `known` (may be NULL) lacks. */
lochan_status lch_hudi_read_timeline(lch_context *ctx, lch_table *table,
                                     const lch_hudi_timeline *known, lochan_error *err);

/* Gives the table a copy of `from`, with `added` (may be NULL) in place of any of its time. */
lochan_status lch_hudi_copy_timeline(lch_table *table, const lch_hudi_timeline *from,
                                     const lch_hudi_instant *added, lochan_error *err);

/* NULL if no write of the active timeline began then. */
const lch_hudi_instant *lch_hudi_instant_at(const lch_hudi_timeline *timeline, lch_hudi_time begun);

/* Whether what was written under `begun` is part of the version that completed at `sequence`. */
bool lch_hudi_is_visible(const lch_hudi_timeline *timeline, lch_hudi_time begun,
                         lch_hudi_time sequence);
