/* Whether a change still holds after another writer has committed. */
#pragma once

#include "table/format.h"

/* The failure itself. `what` says what another writer did. */
lochan_status lch_conflict(const lch_table *table, const char *what, lochan_error *err);

/* `change` was worked out from `before`. Fails with LOCHAN_CONFLICT, saying why, unless working it
 * out from `now` would give the same. */
lochan_status lch_check_conflict(lch_context *ctx, const lch_change *change,
                                 const lch_table *before, const lch_table *now, lochan_error *err);
