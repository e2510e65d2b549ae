#include "storage/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void lch_storage_lock(void) {
    pthread_mutex_lock(&lock);
}

void lch_storage_unlock(void) {
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void guard_forks(void) {
    pthread_atfork(lch_storage_lock, lch_storage_unlock, lch_storage_unlock);
}
