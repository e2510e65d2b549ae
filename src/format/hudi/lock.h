/* The table's lock. On a disk it is the file of Hudi's FileSystemBasedLockProvider, which is free
 * when it is absent. On S3 it is that of StorageBasedLockProvider, which says when it is free. */
#pragma once

#include "base/claim.h"
#include "format/hudi/state.h"

/* How long a writer that is not Lochan may give no sign of life. It may be Spark at a large job. */
#define LCH_HUDI_PATIENCE_MS INT64_C(600000)

typedef struct {
    lch_context ctx; /* its own, so that a cancelled call still releases it */
    const char *path;
    const char *drafts; /* a folder, or NULL on S3 */
    lch_claim claim;
    char content[LCH_CLAIM_TEXT + 80];
    int64_t written_ms;
    bool held;
} lch_hudi_lock;

/* Waits for it. Release the lock, which starts as {0}, even if this fails. */
lochan_status lch_hudi_lock_take(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                 lch_hudi_lock *lock, lochan_error *err);

/* Makes sure that it is ours for some seconds more. LOCHAN_CONFLICT: another has taken it. */
lochan_status lch_hudi_lock_confirm(lch_hudi_lock *lock, lochan_error *err);

/* lch_storage_publish, into a folder that exists, unless the lock is lost. On a disk that holds
 * however long the caller is paused. */
lochan_status lch_hudi_lock_publish(lch_context *ctx, lch_arena *arena, lch_hudi_lock *lock,
                                    const char *path, lch_span content, lochan_error *err);

void lch_hudi_lock_release(lch_hudi_lock *lock);
