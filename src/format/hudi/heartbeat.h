/* Tells other writers that an instant is still being written, so that they do not roll it back. */
#pragma once

#include "base/claim.h"
#include "format/hudi/state.h"

#include <pthread.h>
#include <sys/types.h>

#define LCH_HUDI_HEARTBEATS LCH_HUDI_FOLDER "/.heartbeat"
#define LCH_HUDI_HEARTBEAT_MS INT64_C(20000) /* Spark waits for at least two minutes */

/* A file that holds a claim, and that a thread writes again and again. */
typedef struct {
    lch_context ctx;
    const char *path;
    lch_claim claim;
    pthread_t thread;
    pid_t process; /* that has the thread; 0 if none runs */
    pthread_mutex_t lock;
    pthread_cond_t wake;
    bool stopping;
} lch_hudi_heartbeat;

/* Stop the heartbeat, which starts as {0}, even if this fails. `path` outlives it. */
lochan_status lch_hudi_heartbeat_start(lch_context *ctx, const char *path, lch_hudi_heartbeat *self,
                                       lochan_error *err);

/* Leaves the file. */
void lch_hudi_heartbeat_stop(lch_hudi_heartbeat *self);
