/* What one public call may use, and how it talks back. It outlives the streams the call returns. */
#pragma once

#include "base/options.h"

#include <stdatomic.h>

#define LCH_PROGRESS_INTERVAL_US 50000L

typedef struct lch_context {
    int threads;
    int64_t memory_limit;
    const lch_options *settings; /* the catalog's properties, for storage; may be NULL */
    struct lch_access *access;   /* storage/access.h; may be NULL */

    /* Both may be NULL, and neither runs on a pool thread. Progress returns true to cancel. */
    void (*notice)(void *user, const char *message);
    bool (*progress)(void *user, int64_t rows);
    void *user;

    atomic_bool is_remote;   /* it has used S3, so its loops keep many requests in flight */
    struct lch_spool *spool; /* what its unfinished uploads share */

    atomic_bool cancelled;
    _Atomic int64_t rows; /* read so far */
    int64_t last_progress_us;
} lch_context;

/* A context with the same access to storage, for work that goes on beside the call or after it was
 * cancelled. It has one thread and no callbacks. */
lch_context lch_context_aside(const lch_context *ctx);

/* Fails with LOCHAN_CANCELLED once the call is cancelled. Cheap: call it per batch or file. */
lochan_status lch_context_check(lch_context *ctx, lochan_error *err);

/* Tells the user something that is no error. Call it on the caller's thread only. */
LCH_PRINTF(2, 3) void lch_notice(lch_context *ctx, const char *format, ...);
