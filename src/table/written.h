/* The files that a transaction has made, so that they are synced or removed together. */
#pragma once

#include "base/context.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    lch_arena arena;
    struct lch_written_file *files;
    size_t count;
    void *native; /* the format's own record of the write in progress */
} lch_written;

typedef enum {
    LCH_FOR_TRANSACTION, /* data, which every attempt to commit shares */
    LCH_FOR_ATTEMPT,     /* metadata, which is of no use once the attempt has lost */
    LCH_FROM_LOST_ATTEMPT
} lch_file_scope;

void lch_written_init(lch_written *written);
void lch_written_free(lch_written *written); /* forgets the files, and removes none */

/* Records a file before it is created. Any thread may call this. */
lochan_status lch_written_add(lch_written *written, const char *path, lch_file_scope scope,
                              lochan_error *err);

/* Syncs those not synced yet. `root` is as for lch_storage_sync. */
lochan_status lch_written_sync(lch_context *ctx, lch_written *written, const char *root,
                               lochan_error *err);

/* Sets the attempt's files aside. They stay for now, since later changes were planned from them. */
void lch_written_lose_attempt(lch_written *written);

/* Removes the files of one scope, as far as it can. */
void lch_written_remove(lch_context *ctx, lch_written *written, lch_file_scope scope);
