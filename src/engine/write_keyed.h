/* Writes to tables that have `keying`. Every row that comes in is an upsert. */
#pragma once

#include "engine/rewrite.h"

/* lch_append. The transaction keeps the rows, so as to upsert them again if another writer gets to
 * their keys or groups first. `result` then changes, so it must last until the commit. */
lochan_status lch_keyed_append(lch_transaction *txn, lch_source *rows,
                               const lch_write_options *options, lch_write_result *result,
                               lochan_error *err);

/* lch_write_files for rows whose partitions keep no stored row: one row of each key is written. */
lochan_status lch_keyed_write_files(lch_transaction *txn, lch_source *rows, lch_change *change,
                                    lochan_error *err);

/* lch_rewrite_write. A new row takes the place of a marked one with its key whatever their ranks.
 */
lochan_status lch_keyed_rewrite(lch_rewrite *rewrite, bool by_log, lch_new_rows *new_rows,
                                void *state, lochan_error *err);

/* Stages a change that gives the table the rows of an earlier version. The groups that differ are
 * replaced, and their rows count as changed. */
lochan_status lch_keyed_restore(lch_transaction *txn, const lch_version *past, lochan_error *err);
