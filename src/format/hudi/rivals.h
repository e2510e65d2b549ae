/* What other writers have done or planned that a commit must not go past. */
#pragma once

#include "format/hudi/turn.h"

/* For a turn of a staged table that exists. LOCHAN_CONFLICT if it has changed since it was loaded.
 * Refuses to touch a file group that a pending compaction or clustering will rewrite. */
lochan_status lch_hudi_check_rivals(lch_hudi_turn *turn, lochan_error *err);
