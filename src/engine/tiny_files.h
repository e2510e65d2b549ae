/* The notice that a write was cut too finely. */
#pragma once

#include "table/format.h"

/* If a committed change made many tiny files, says so, with a coarser scheme, and returns true.
 * `table` is the one that the change was worked out from. It cannot fail. */
bool lch_notice_tiny_files(lch_context *ctx, const lch_table *table, const lch_change *change);
