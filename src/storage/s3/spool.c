#include "storage/s3/spool.h"

#include "base/tasks.h"
#include "storage/lock.h"

#define MEMORY_SHARE 8

static int64_t budget(const lch_spool *self) {
    return self->ctx->memory_limit / MEMORY_SHARE;
}

lochan_status lch_spool_join(lch_context *ctx, lch_spool **out, lochan_error *err) {
    lch_spool *fresh;
    LCH_NEED(fresh = lch_alloc(sizeof *fresh));
    *fresh =
        (lch_spool){ctx, .lock = PTHREAD_MUTEX_INITIALIZER, .room_freed = PTHREAD_COND_INITIALIZER};
    lch_storage_lock();
    if (!ctx->spool)
        ctx->spool = fresh;
    *out = ctx->spool;
    (*out)->users++;
    lch_storage_unlock();
    if (*out != fresh)
        lch_free(fresh);
    return LOCHAN_OK;
}

void lch_spool_leave(lch_spool *self) {
    lch_storage_lock();
    bool is_last = --self->users == 0;
    if (is_last)
        self->ctx->spool = NULL;
    lch_storage_unlock();
    if (!is_last)
        return;
    lch_scratch_close(self->file);
    pthread_cond_destroy(&self->room_freed);
    pthread_mutex_destroy(&self->lock);
    lch_free(self);
}

bool lch_spool_is_full(const lch_spool *self) {
    return self->held_bytes > budget(self);
}

lochan_status lch_spool_write(lch_spool *self, lch_span bytes, lch_byte_range *out,
                              lochan_error *err) {
    if (!self->file) {
        lch_scratch *file, *none = NULL;
        LCH_TRY(lch_scratch_open(&file, err));
        if (!atomic_compare_exchange_strong(&self->file, &none, file))
            lch_scratch_close(file);
    }
    out->size = (int64_t)bytes.size;
    return lch_scratch_write(self->file, bytes, &out->offset, err);
}

void lch_spool_take_room(lch_spool *self, size_t size) {
    if (!size)
        return;
    bool was_working = lch_wait_begin();
    pthread_mutex_lock(&self->lock);
    while (self->room_taken && self->room_taken + (int64_t)size > budget(self))
        lch_wait_briefly(self->ctx, &self->room_freed, &self->lock);
    self->room_taken += (int64_t)size;
    pthread_mutex_unlock(&self->lock);
    lch_wait_end(was_working);
}

void lch_spool_free_room(lch_spool *self, size_t size) {
    pthread_mutex_lock(&self->lock);
    self->room_taken -= (int64_t)size;
    pthread_cond_broadcast(&self->room_freed);
    pthread_mutex_unlock(&self->lock);
}
