#include "format/hudi/heartbeat.h"

#include "storage/storage.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

static void *beat(void *state) {
    lch_hudi_heartbeat *self = state;
    lochan_error ignored;
    pthread_mutex_lock(&self->lock);
    while (!self->stopping) {
        struct timespec due;
        clock_gettime(CLOCK_MONOTONIC, &due);
        due.tv_sec += LCH_HUDI_HEARTBEAT_MS / 1000;
        if (pthread_cond_timedwait(&self->wake, &self->lock, &due) != 0)
            lch_storage_replace(&self->ctx, self->path, lch_span_of(self->claim.text), &ignored);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

lochan_status lch_hudi_heartbeat_start(lch_context *ctx, const char *path, lch_hudi_heartbeat *self,
                                       lochan_error *err) {
    *self = (lch_hudi_heartbeat){lch_context_aside(ctx), path, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t steady; /* so that a clock that is set back does not silence it */
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&self->wake, &steady);
    pthread_condattr_destroy(&steady);
    lch_claim_start(&self->claim);
    LCH_TRY(lch_storage_replace(ctx, path, lch_span_of(self->claim.text), err));
    sigset_t all, before; /* signals are the program's */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    self->process = pthread_create(&self->thread, NULL, beat, self) == 0 ? getpid() : 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return self->process ? LOCHAN_OK : lch_fail(err, LOCHAN_NO_MEMORY, "cannot start a thread");
}

void lch_hudi_heartbeat_stop(lch_hudi_heartbeat *self) {
    if (self->process == getpid()) {
        pthread_mutex_lock(&self->lock);
        self->stopping = true;
        pthread_cond_signal(&self->wake);
        pthread_mutex_unlock(&self->lock);
        pthread_join(self->thread, NULL);
    }
    self->process = 0;
    lch_claim_end(&self->claim);
}
