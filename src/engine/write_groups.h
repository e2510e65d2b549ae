/* Writes what a routing decided: new groups for new keys, and for each group that is touched, a new
 * file or one more log. */
#pragma once

#include "engine/rewrite.h"
#include "engine/routing.h"

/* Adds the arrivals that are new to the table to the change, in new groups. */
lochan_status lch_write_new_groups(lch_transaction *txn, const lch_routing *routing,
                                   lch_change *change, lochan_error *err);

/* The routing's plan and marks are the rewrite's. */
lochan_status lch_write_touched_groups(lch_rewrite *rewrite, const lch_routing *routing,
                                       bool by_log, lochan_error *err);
