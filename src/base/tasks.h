/* The process's thread pool. It starts on first use and again after a fork. */
#pragma once

#include "base/context.h"

#include <pthread.h>

/* Runs `body` for each index below `count`, on this thread and on those that are idle, so calls
 * may nest. Stops at the first failure and returns it. */
typedef lochan_status lch_loop_body(void *state, size_t index, lochan_error *err);
lochan_status lch_parallel_for(lch_context *ctx, size_t count, lch_loop_body *body, void *state,
                               lochan_error *err);

/* The same for work that mostly waits for a disk or a network, so more runs than there are cores.
 */
lochan_status lch_parallel_io(lch_context *ctx, size_t count, lch_loop_body *body, void *state,
                              lochan_error *err);

/* Work that runs in the background. Its owner keeps it in place until it has been joined. */
typedef struct lch_task {
    void (*run)(struct lch_task *task);
    struct lch_task *next;
    int state;
    int threads;
} lch_task;

/* Queues a task that is zeroed but for `run`, or was joined. */
void lch_task_start(lch_context *ctx, lch_task *task);
/* The same for a task that soon waits for a network, so that it does not queue for a core. */
void lch_task_start_io(lch_task *task);
bool lch_task_finished(lch_task *task);

/* Returns once the task has run, running it here if no thread has taken it. */
void lch_task_join(lch_context *ctx, lch_task *task);

/* Like a join, but a task that no thread has taken never runs. */
void lch_task_withdraw(lch_context *ctx, lch_task *task);

/* Takes a task out of the queue. False if it was not waiting there. */
bool lch_task_reclaim(lch_task *task);

/* Runs a task on this thread, which counts against the thread limit meanwhile. */
void lch_task_run(lch_task *task);

bool lch_on_pool_thread(void);

/* Between these two the thread waits for a network, and leaves its core to another task. Pass the
 * first one's result to the second. */
bool lch_wait_begin(void);
void lch_wait_end(bool was_working);

/* Like pthread_cond_wait, but wakes now and then to report progress and see a cancellation. */
void lch_wait_briefly(lch_context *ctx, pthread_cond_t *condition, pthread_mutex_t *lock);

/* The first failure among threads. Starts as {0}; ask for its status once they have ended. */
typedef struct {
    atomic_bool happened;
    lochan_error error;
} lch_failure;

void lch_failure_record(lch_failure *failure, lochan_status status, const lochan_error *error);
lochan_status lch_failure_status(const lch_failure *failure, lochan_error *err);
