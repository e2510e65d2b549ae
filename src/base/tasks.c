#include "base/tasks.h"

#include <signal.h>
#include <time.h>

#define MOST_HELPERS 255
#define IO_THREADS 16
#define REMOTE_RUNNERS 48 /* of one loop, all but a few of them waiting for a reply */
#define MOST_WAITING 96   /* threads that have left their cores to others */

enum { IDLE, QUEUED, RUNNING };

/* A task starts only while fewer threads are at work than it allows. Callers that run tasks
 * themselves count, and threads that wait for a task do not. */
typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t work, finished;
    lch_task *queue;
    int working, waiting, sleeping;
} pool_state;

#define EMPTY_POOL                                                                                 \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER }
static pool_state pool = EMPTY_POOL;
static _Thread_local bool is_pool_thread, is_working;

static void forget_threads(void) {
    pool = (pool_state)EMPTY_POOL;
    pool.working = is_working;
}

__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(NULL, NULL, forget_threads);
}

bool lch_on_pool_thread(void) {
    return is_pool_thread;
}

/* The functions from here to lch_task_start expect the lock to be held. */

static lch_task *next_allowed(void) {
    lch_task *task = pool.queue;
    int busy = pool.working + LCH_MAX(pool.waiting - MOST_WAITING, 0);
    while (task && busy >= task->threads)
        task = task->next;
    return task;
}

static void dequeue(lch_task *task) {
    lch_task **link = &pool.queue;
    while (*link != task)
        link = &(*link)->next;
    *link = task->next;
    task->state = IDLE;
}

static void *serve(void *unused);

/* If no thread can be made, the task is run by whoever joins it. */
static void wake_thread(void) {
    if (!next_allowed())
        return;
    if (pool.sleeping) {
        pthread_cond_signal(&pool.work);
        return;
    }
    sigset_t all, before; /* signals belong to the program's own threads */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, NULL) == 0) {
        pthread_detach(thread);
        pool.sleeping++;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void set_working(bool working) {
    pool.working += (int)working - (int)is_working;
    is_working = working;
}

static void execute(lch_task *task) {
    bool was_working = is_working;
    set_working(true);
    task->state = RUNNING;
    wake_thread();
    pthread_mutex_unlock(&pool.lock);
    task->run(task);
    pthread_mutex_lock(&pool.lock);
    task->state = IDLE;
    set_working(was_working);
    pthread_cond_broadcast(&pool.finished);
}

static void *serve(void *unused) {
    is_pool_thread = true;
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        lch_task *task = next_allowed();
        if (!task) {
            pthread_cond_wait(&pool.work, &pool.lock);
            continue;
        }
        dequeue(task);
        pool.sleeping--;
        execute(task);
        pool.sleeping++;
    }
    return unused;
}

static void enqueue(lch_task *task, int threads) {
    lch_task **link = &pool.queue;
    while (*link)
        link = &(*link)->next;
    *link = task;
    task->next = NULL;
    task->state = QUEUED;
    task->threads = threads;
}

void lch_wait_briefly(lch_context *ctx, pthread_cond_t *condition, pthread_mutex_t *lock) {
    if (is_pool_thread || !ctx->progress) {
        pthread_cond_wait(condition, lock);
        return;
    }
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += LCH_PROGRESS_INTERVAL_US * 1000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_cond_timedwait(condition, lock, &until);
    pthread_mutex_unlock(lock);
    lochan_error noticed_later;
    lch_context_check(ctx, &noticed_later);
    pthread_mutex_lock(lock);
}

static void await(lch_context *ctx, lch_task *task) {
    bool was_working = is_working;
    while (task->state == RUNNING) {
        set_working(false);
        wake_thread();
        lch_wait_briefly(ctx, &pool.finished, &pool.lock);
    }
    set_working(was_working);
}

void lch_task_start(lch_context *ctx, lch_task *task) {
    pthread_mutex_lock(&pool.lock);
    enqueue(task, ctx->threads > 1 || ctx->is_remote ? ctx->threads : 0);
    wake_thread();
    pthread_mutex_unlock(&pool.lock);
}

void lch_task_start_io(lch_task *task) {
    pthread_mutex_lock(&pool.lock);
    enqueue(task, LCH_MAX(pool.working + 1, IO_THREADS));
    wake_thread();
    pthread_mutex_unlock(&pool.lock);
}

bool lch_wait_begin(void) {
    pthread_mutex_lock(&pool.lock);
    bool was_working = is_working;
    set_working(false);
    pool.waiting++;
    wake_thread();
    pthread_mutex_unlock(&pool.lock);
    return was_working;
}

void lch_wait_end(bool was_working) {
    pthread_mutex_lock(&pool.lock);
    pool.waiting--;
    set_working(was_working);
    wake_thread();
    pthread_mutex_unlock(&pool.lock);
}

void lch_task_run(lch_task *task) {
    pthread_mutex_lock(&pool.lock);
    execute(task);
    wake_thread();
    pthread_mutex_unlock(&pool.lock);
}

bool lch_task_finished(lch_task *task) {
    pthread_mutex_lock(&pool.lock);
    bool finished = task->state == IDLE;
    pthread_mutex_unlock(&pool.lock);
    return finished;
}

bool lch_task_reclaim(lch_task *task) {
    pthread_mutex_lock(&pool.lock);
    bool queued = task->state == QUEUED;
    if (queued)
        dequeue(task);
    pthread_mutex_unlock(&pool.lock);
    return queued;
}

void lch_task_withdraw(lch_context *ctx, lch_task *task) {
    pthread_mutex_lock(&pool.lock);
    if (task->state == QUEUED)
        dequeue(task);
    await(ctx, task);
    pthread_mutex_unlock(&pool.lock);
}

void lch_task_join(lch_context *ctx, lch_task *task) {
    if (lch_task_reclaim(task))
        lch_task_run(task);
    else
        lch_task_withdraw(ctx, task);
}

void lch_failure_record(lch_failure *failure, lochan_status status, const lochan_error *error) {
    if (status != LOCHAN_OK && !atomic_exchange(&failure->happened, true)) {
        failure->error = *error;
        failure->error.status = status;
    }
}

lochan_status lch_failure_status(const lch_failure *failure, lochan_error *err) {
    if (!failure->happened)
        return LOCHAN_OK;
    *err = failure->error;
    return err->status;
}

typedef struct {
    lch_loop_body *body;
    void *state;
    size_t count;
    atomic_size_t next;
    lch_failure failure;
} shared_loop;

typedef struct {
    lch_task task;
    shared_loop *loop;
} loop_runner;

static void run_loop(lch_task *task) {
    shared_loop *loop = ((loop_runner *)task)->loop;
    lochan_error error;
    for (size_t index; !loop->failure.happened && (index = loop->next++) < loop->count;)
        lch_failure_record(&loop->failure, loop->body(loop->state, index, &error), &error);
}

static lochan_status share_loop(lch_context *ctx, int threads, size_t count, lch_loop_body *body,
                                void *state, lochan_error *err) {
    int runners = ctx->is_remote ? LCH_MAX(threads, REMOTE_RUNNERS) : threads;
    if (runners <= 1 || count <= 1) {
        for (size_t i = 0; i < count; i++)
            LCH_TRY(body(state, i, err));
        return LOCHAN_OK;
    }
    shared_loop loop = {body, state, count};
    loop_runner self = {{run_loop}, &loop}, helpers[MOST_HELPERS];
    size_t helper_count = LCH_MIN(LCH_MIN((size_t)runners, count) - 1, MOST_HELPERS);
    pthread_mutex_lock(&pool.lock);
    for (size_t i = 0; i < helper_count; i++) {
        helpers[i] = self;
        enqueue(&helpers[i].task, threads);
    }
    execute(&self.task);
    for (size_t i = 0; i < helper_count; i++)
        if (helpers[i].task.state == QUEUED)
            dequeue(&helpers[i].task);
    wake_thread();
    for (size_t i = 0; i < helper_count; i++)
        await(ctx, &helpers[i].task);
    pthread_mutex_unlock(&pool.lock);
    return lch_failure_status(&loop.failure, err);
}

lochan_status lch_parallel_for(lch_context *ctx, size_t count, lch_loop_body *body, void *state,
                               lochan_error *err) {
    return share_loop(ctx, ctx->threads, count, body, state, err);
}

lochan_status lch_parallel_io(lch_context *ctx, size_t count, lch_loop_body *body, void *state,
                              lochan_error *err) {
    int threads = ctx->threads > 1 || ctx->is_remote ? LCH_MAX(ctx->threads, IO_THREADS) : 1;
    return share_loop(ctx, threads, count, body, state, err);
}
