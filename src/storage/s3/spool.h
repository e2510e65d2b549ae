/* The memory and the scratch file that the uploads of one call share. Any thread may use them. */
#pragma once

#include "storage/storage.h"

#include <pthread.h>

typedef struct lch_spool {
    lch_context *ctx;
    size_t users;
    _Atomic int64_t held_bytes; /* in memory and not yet sent; its users keep the count */
    _Atomic(lch_scratch *) file;
    pthread_mutex_t lock;
    pthread_cond_t room_freed;
    int64_t room_taken;
} lch_spool;

lochan_status lch_spool_join(lch_context *ctx, lch_spool **out, lochan_error *err);
void lch_spool_leave(lch_spool *self);
bool lch_spool_is_full(const lch_spool *self);

/* Appends to `file`. */
lochan_status lch_spool_write(lch_spool *self, lch_span bytes, lch_byte_range *out,
                              lochan_error *err);

/* Waits until so much of `file` may come back to memory. Send it at once, and free the room. */
void lch_spool_take_room(lch_spool *self, size_t size);
void lch_spool_free_room(lch_spool *self, size_t size);
