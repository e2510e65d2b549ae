/* Clears away what crashed writers left. */
#pragma once

#include "format/hudi/turn.h"

/* Rolls back each pending write whose writer is gone. Spark's table services are left to it. */
lochan_status lch_hudi_recover(lch_hudi_turn *turn, lochan_error *err);

/* Removes the markers of an instant, and then its heartbeat. */
lochan_status lch_hudi_remove_traces(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     lch_hudi_time begun, lochan_error *err);
