/* A Hudi writer that is killed or paused at each step, and clocks that jump. */
#include "support/faults.h"
#include "support/public.h"

#include "base/system.h"
#include "format/hudi/heartbeat.h"
#include "format/hudi/lock.h"
#include "storage/storage.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define HOUR_MS INT64_C(3600000)
#define VACUUM "VACUUM t RETAIN 0 HOURS FORCE"
#define COPY_ON_WRITE "type = 'cow', primaryKey = 'id'"
#define MERGE_ON_READ "type = 'mor', primaryKey = 'id'"
#define ROWS "SELECT id, n FROM t ORDER BY id"

static _Atomic int64_t skew_ms;

/* Takes the place of the C library's, so that time can pass at once. */
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int clock_gettime(clockid_t clock, struct timespec *out) {
    int status = (int)syscall(SYS_clock_gettime, clock, out);
    int64_t nanos = out->tv_sec * INT64_C(1000000000) + out->tv_nsec + skew_ms * 1000000;
    *out = (struct timespec){nanos / 1000000000, nanos % 1000000000};
    return status;
}

static lochan_catalog *new_table(const char *root, const char *properties) {
    static int number;
    char text[4096];
    skew_ms = 0;
    snprintf(text, sizeof text, "%s/%d", root, number++);
    lochan_catalog *catalog = open_catalog("hadoop", text, "1");
    snprintf(text, sizeof text,
             "CREATE TABLE t USING hudi TBLPROPERTIES (%s) AS "
             "SELECT * FROM (VALUES (1, 0), (2, 0)) v(id, n)",
             properties);
    run_sql(catalog, text);
    return catalog;
}

static long steps_left;
static int interruption;

static int interrupt(lch_io_call call, const char *path, const char *target) {
    (void)path, (void)target;
    bool is_step = call == LCH_IO_CREATE || call == LCH_IO_LINK || call == LCH_IO_RENAME ||
                   (call == LCH_IO_REMOVE && access(path, F_OK) == 0);
    if (is_step && steps_left-- == 0) {
        raise(interruption);
        skew_ms = HOUR_MS;
    }
    return 0;
}

/* Runs the statement in a process that gets the signal before one step. Gives 0 if it had fewer. */
static pid_t start_writer(lochan_catalog *catalog, const char *statement, int signal, long step) {
    pid_t writer = fork();
    assert_true(writer >= 0);
    if (!writer) {
        struct ArrowArrayStream rows;
        lochan_error error;
        steps_left = step;
        interruption = signal;
        lch_io_hook = interrupt;
        _exit((int)lochan_sql(catalog, statement, &rows, &error));
    }
    int status;
    assert_int_equal(waitpid(writer, &status, WUNTRACED), writer);
    if (WIFEXITED(status))
        assert_int_equal(WEXITSTATUS(status), LOCHAN_OK);
    return WIFEXITED(status) ? 0 : writer;
}

static lochan_status resume(pid_t writer) {
    int status;
    kill(writer, SIGCONT);
    assert_int_equal(waitpid(writer, &status, 0), writer);
    assert_true(WIFEXITED(status));
    return (lochan_status)WEXITSTATUS(status);
}

typedef struct {
    const char *properties, *statement;
    const char *rival;          /* which runs while the statement is interrupted */
    const char *without, *with; /* the rows in the end, by whether the statement committed */
} contest;

#define ADD_TEN "UPDATE t SET n = n + 10"
#define ADD_ONE_AND_CLEAN "UPDATE t SET n = n + 1; " VACUUM
#define INSERT_AND_CLEAN "INSERT INTO t VALUES (3, 0); INSERT INTO t VALUES (4, 0); " VACUUM

static const contest contests[] = {
    {COPY_ON_WRITE, ADD_TEN, ADD_ONE_AND_CLEAN, "id,n;1,1;2,1", "id,n;1,11;2,11"},
    {MERGE_ON_READ, "INSERT INTO t VALUES (5, 5)", INSERT_AND_CLEAN, "id,n;1,0;2,0;3,0;4,0",
     "id,n;1,0;2,0;3,0;4,0;5,5"},
    {COPY_ON_WRITE, "DELETE FROM t WHERE id < 3", INSERT_AND_CLEAN, "id,n;1,0;2,0;3,0;4,0",
     "id,n;3,0;4,0"},
    {MERGE_ON_READ, ADD_TEN "; OPTIMIZE t; " VACUUM, ADD_ONE_AND_CLEAN, "id,n;1,1;2,1",
     "id,n;1,11;2,11"},
};

static void interrupt_each_step(const char *root, const contest *game, int signal) {
    long step = 0, stride = strstr(game->statement, VACUUM) ? 7 : signal == SIGKILL ? 2 : 1;
    for (;; step += fault_stride(stride)) {
        lochan_catalog *catalog = new_table(root, game->properties);
        pid_t writer = start_writer(catalog, game->statement, signal, step);
        if (!writer) {
            lochan_catalog_free(catalog);
            break;
        }
        skew_ms = signal == SIGSTOP ? HOUR_MS : 0;
        run_sql(catalog, game->rival);
        lochan_status status = signal == SIGSTOP ? resume(writer) : LOCHAN_COMMIT_UNKNOWN;
        bool in_doubt = status == LOCHAN_COMMIT_UNKNOWN || strchr(game->statement, ';');
        char *rows = stream_text(catalog, rows_of(catalog, ROWS));
        if (strcmp(rows, status == LOCHAN_OK ? game->with : game->without) != 0 &&
            !(status != LOCHAN_OK && in_doubt && strcmp(rows, game->with) == 0))
            fail_msg("%s, step %ld, status %d: %s", game->statement, step, status, rows);
        free(rows);
        lochan_catalog_free(catalog);
    }
    assert_true(step > 10);
}

static void a_writer_is_killed_at_each_step(void **state) {
    for (size_t i = 0; i < LCH_COUNT(contests); i++)
        interrupt_each_step(*state, &contests[i], SIGKILL);
}

static void a_writer_sleeps_past_its_lease_at_each_step(void **state) {
    for (size_t i = 0; i < LCH_COUNT(contests); i++)
        interrupt_each_step(*state, &contests[i], SIGSTOP);
}

static lochan_status append(lochan_catalog *catalog, lochan_transaction *transaction,
                            lochan_error *error) {
    static int key = 10;
    char query[64];
    snprintf(query, sizeof query, "SELECT %d AS id, 0 AS n", key++);
    return lochan_transaction_append(transaction, rows_of(catalog, query), NULL, error);
}

static void a_transaction_goes_on_after_a_pause_unless_it_was_rolled_back(void **state) {
    lochan_error error;
    lochan_catalog *catalog = new_table(*state, "type = 'cow'");
    lochan_table *table = open_table(catalog, "t");
    lochan_transaction *transaction;
    assert_ok(lochan_transaction_begin(table, &transaction, &error));
    assert_ok(append(catalog, transaction, &error));
    skew_ms = HOUR_MS;
    assert_ok(append(catalog, transaction, &error));
    run_sql(catalog, INSERT_AND_CLEAN);
    skew_ms = 2 * HOUR_MS;
    assert_fails(append(catalog, transaction, &error), LOCHAN_IO, "rolled back");
    assert_query(catalog, ROWS, "id,n;1,0;2,0;3,0;4,0");
    lochan_transaction_free(transaction);
    lochan_table_free(table);
    lochan_catalog_free(catalog);
}

static void later_writes_win_when_the_clock_goes_back(void **state) {
    lochan_catalog *catalog = new_table(*state, MERGE_ON_READ);
    skew_ms = 48 * HOUR_MS;
    run_sql(catalog, "INSERT INTO t VALUES (1, 1)");
    char *text = stream_text(catalog, rows_of(catalog, "SELECT max(_hoodie_commit_time) FROM t"));
    char changes[256];
    snprintf(changes, sizeof changes,
             "SELECT id, n FROM hudi_table_changes('t', 'latest_state', '%s') ORDER BY id",
             strchr(text, ';') + 1);
    free(text);
    skew_ms = 0;
    run_sql(catalog, "INSERT INTO t VALUES (1, 2); OPTIMIZE t; INSERT INTO t VALUES (3, 3)");
    assert_query(catalog, changes, "id,n;1,2;3,3");
    skew_ms = 72 * HOUR_MS;
    run_sql(catalog, VACUUM);
    assert_query(catalog, changes, "id,n;1,2;3,3");
    assert_query(catalog, ROWS, "id,n;1,2;2,0;3,3");
    lochan_catalog_free(catalog);
}

static void a_lease_is_renewed_until_it_is_taken_over(void **state) {
    lochan_error error;
    lch_context ctx = {.threads = 1};
    lch_arena arena = {0};
    lch_table table = {.location = *state};
    lch_hudi_lock first = {0}, second = {0};
    lch_span stored;
    skew_ms = 0;
    assert_ok(lch_hudi_lock_take(&ctx, &arena, &table, &first, &error));
    skew_ms = HOUR_MS;
    int64_t now = lch_wall_clock_ms();
    assert_ok(lch_hudi_lock_confirm(&first, &error));
    assert_ok(lch_storage_read(&ctx, &arena, first.path, &stored, &error));
    assert_true(strtoll(strstr(stored.data, "Until\":") + strlen("Until\":"), NULL, 10) > now);
    skew_ms = 2 * HOUR_MS;
    assert_ok(lch_hudi_lock_take(&ctx, &arena, &table, &second, &error));
    assert_fails(lch_hudi_lock_confirm(&first, &error), LOCHAN_CONFLICT, "took over");
    lch_hudi_lock_release(&first);
    assert_ok(lch_hudi_lock_confirm(&second, &error));
    lch_hudi_lock_release(&second);
    lch_arena_free(&arena);
}

/* The kernel's clock is not skewed, so each wait ends almost at once. */
static void a_heartbeat_is_written_again_and_again(void **state) {
    lochan_error error;
    lch_context ctx = {.threads = 1};
    lch_hudi_heartbeat heartbeat = {0};
    char path[4096];
    snprintf(path, sizeof path, "%s/heartbeat", (const char *)*state);
    skew_ms = 5 - LCH_HUDI_HEARTBEAT_MS;
    assert_ok(lch_hudi_heartbeat_start(&ctx, path, &heartbeat, &error));
    int beats = 0;
    for (int tries = 0; beats < 3 && tries < 10000; tries++) {
        beats += unlink(path) == 0;
        lch_sleep_us(1000);
    }
    lch_hudi_heartbeat_stop(&heartbeat);
    assert_int_equal(beats, 3);
}

int main(void) {
#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, remove_folder)
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_writer_is_killed_at_each_step),
        IN_FOLDER(a_writer_sleeps_past_its_lease_at_each_step),
        IN_FOLDER(a_transaction_goes_on_after_a_pause_unless_it_was_rolled_back),
        IN_FOLDER(later_writes_win_when_the_clock_goes_back),
        IN_FOLDER(a_lease_is_renewed_until_it_is_taken_over),
        IN_FOLDER(a_heartbeat_is_written_again_and_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
