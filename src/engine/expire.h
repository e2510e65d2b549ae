/* The first half of VACUUM: choosing the versions to forget. */
#pragma once

#include "engine/transaction.h"

/* Stages the expiry of the versions, tags and branches that no rule keeps at time `now_ms`. */
lochan_status lch_expire(lch_transaction *txn, int64_t retention_ms, int64_t now_ms,
                         int64_t *versions_expired, lochan_error *err);
