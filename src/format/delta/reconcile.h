/* Action reconciliation: the newest action about a file, an application or a domain holds. */
#pragma once

#include "format/delta/log.h"
#include "format/delta/state.h"

/* Replaces the files, tombstones, transactions and domains of `state` with those that follow from
 * the steps that were not skimmed. The new lists are in `arena`. */
lochan_status lch_delta_reconcile(lch_arena *arena, lch_delta_steps steps, lch_delta_state *state,
                                  lochan_error *err);
