/* The steps of a driver and its workers, which share nothing but bytes and the files. */
#include "codec/compression.h"
#include "support/faults.h"
#include "support/public.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *format, *properties;
    bool deletes_only_partitions;
} home;

static const home homes[] = {
    {"iceberg", "'write.delete.mode' = 'merge-on-read'"},
    {"delta", "'delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'name', "
              "'delta.enableChangeDataFeed' = 'true'"},
    {"hudi", "'type' = 'mor', 'primaryKey' = 'id'"},
    {"hive", "'purpose' = 'test'", .deletes_only_partitions = true},
};
static const home *const iceberg = &homes[0], *const delta = &homes[1];

#define HOMES_END (homes + sizeof homes / sizeof *homes)
#define SECRET "never-show-this"
#define ALL_ROWS "SELECT id, city FROM t ORDER BY id"
#define FIRST_ROWS "id,city;1,a;3,b;4,b;5,c"

typedef struct {
    char warehouse[4096];
    lochan_catalog *driver, *worker;
    lochan_table *table;
} cluster;

static cluster connect_to(const char *root) {
    static int number;
    lochan_error error;
    cluster made = {0};
    snprintf(made.warehouse, sizeof made.warehouse, "%s/%d", root, number++);
    assert_ok(lochan_catalog_open("default",
                                  OPTIONS("type", "sql", "uri", "", "warehouse", made.warehouse,
                                          "threads", "1", "s3.secret-access-key", SECRET),
                                  &made.driver, &error));
    made.worker = open_catalog("path", "", "1");
    return made;
}

static cluster start(const char *root, const home *where) {
    cluster made = connect_to(root);
    char text[1024];
    snprintf(
        text, sizeof text,
        "CREATE TABLE t (id INT, tags ARRAY<STRING>, price DECIMAL(9, 2), city STRING) USING %s "
        "PARTITIONED BY (city) TBLPROPERTIES (%s, 'password' = '" SECRET "');"
        "INSERT INTO t (id, city) VALUES (1, 'a'), (2, '%s'), (3, 'b'), (4, 'b'), (5, 'c');"
        "DELETE FROM t WHERE %s",
        where->format, where->properties, where->deletes_only_partitions ? "z" : "a",
        where->deletes_only_partitions ? "city = 'z'" : "id = 2");
    run_sql(made.driver, text);
    made.table = open_table(made.driver, "t");
    return made;
}

static void stop(cluster *self) {
    lochan_table_free(self->table);
    lochan_catalog_free(self->driver);
    lochan_catalog_free(self->worker);
}

static void assert_no_secret(lochan_bytes bytes) {
    assert_null(memmem(bytes.data, bytes.size, SECRET, strlen(SECRET)));
}

static lochan_task *split(const lochan_scan *scan, const char *const *options, size_t *count) {
    lochan_error error;
    lochan_task *tasks;
    assert_ok(lochan_scan_split(scan, options, &tasks, count, &error));
    return tasks;
}

static lochan_scan *scan_of(const cluster *self, const char *const *options) {
    lochan_error error;
    lochan_scan *scan;
    assert_ok(lochan_scan_new(self->table, options, &scan, &error));
    return scan;
}

static char *task_text(const cluster *self, lochan_bytes task) {
    lochan_error error;
    struct ArrowArrayStream rows;
    assert_ok(lochan_task_read(self->worker, task, &rows, &error));
    return stream_text(self->worker, &rows);
}

/* Checks that the tasks, in order, give the rows of the scan. Gives their number. */
static size_t check_split(const cluster *self, const char *const *options, const char *wanted) {
    lochan_error error;
    struct ArrowArrayStream rows;
    size_t count;
    lochan_scan *scan = scan_of(self, options);
    lochan_task *tasks = split(scan, OPTIONS("tasks", wanted), &count);
    assert_ok(lochan_scan_read(scan, &rows, &error));
    char *whole = stream_text(self->driver, &rows);
    size_t header = strcspn(whole, ";"), at = header;
    for (size_t i = 0; i < count; i++) {
        char *text = task_text(self, tasks[i].bytes);
        int64_t lines = 0;
        for (const char *letter = text; *letter; letter++)
            lines += *letter == ';';
        assert_true(tasks[i].rows == -1 || tasks[i].rows == lines);
        assert_int_equal(strncmp(text, whole, header), 0);
        assert_int_equal(strncmp(text + header, whole + at, strlen(text + header)), 0);
        at += strlen(text + header);
        assert_no_secret(tasks[i].bytes);
        free(text);
    }
    assert_int_equal(at, strlen(whole));
    free(whole);
    lochan_free(tasks);
    lochan_scan_free(scan);
    return count;
}

static void tasks_give_the_rows_of_the_scan(void **state) {
    for (const home *where = homes; where < HOMES_END; where++) {
        cluster self = start(*state, where);
        assert_int_equal(check_split(&self, NULL, "1"), 1);
        assert_int_equal(check_split(&self, NULL, "100"), 3);
        assert_int_equal(check_split(&self, OPTIONS("filter", "city > 'a' AND id != 4"), "9"), 2);
        assert_int_equal(check_split(&self, OPTIONS("filter", "city = 'none'"), "9"), 1);
        assert_int_equal(check_split(&self, OPTIONS("columns", "id * 2 AS twice, city"), "2"), 2);
        assert_int_equal(check_split(&self, OPTIONS("columns", "sum(id)"), "9"), 1);
        assert_int_equal(check_split(&self, OPTIONS("limit", "3"), "9"), 1);
        stop(&self);
    }
}

static void tasks_follow_versions_and_former_names(void **state) {
    for (const home *where = iceberg; where <= delta; where++) {
        lochan_error error;
        char *version;
        cluster self = start(*state, where);
        assert_ok(lochan_table_describe(self.table, "version", &version, &error));
        run_sql(self.driver, "ALTER TABLE t RENAME COLUMN id TO number; ALTER TABLE t ADD COLUMN "
                             "late INT; INSERT INTO t (number, city, late) VALUES (6, 'd', 1)");
        assert_ok(lochan_table_refresh(self.table, &error));
        assert_int_equal(check_split(&self, OPTIONS("filter", "id > 3"), "9"), 3);
        assert_int_equal(check_split(&self, OPTIONS("version", version), "9"), 3);
        lochan_free(version);
        stop(&self);
    }
}

static void a_task_needs_no_metadata_and_keeps_its_time(void **state) {
    lochan_error error;
    size_t count;
    char folder[4200], elsewhere[4200], *location;
    cluster self = start(*state, iceberg);
    lochan_scan *scan = scan_of(&self, OPTIONS("columns", "id, current_timestamp() AS now"));
    lochan_task *tasks = split(scan, NULL, &count);
    char *before = task_text(&self, tasks[0].bytes);
    assert_ok(lochan_table_describe(self.table, "location", &location, &error));
    snprintf(folder, sizeof folder, "%s/metadata", strchr(location, '/'));
    snprintf(elsewhere, sizeof elsewhere, "%s/gone", self.warehouse);
    assert_int_equal(rename(folder, elsewhere), 0);
    for (int i = 0; i < 5; i++) {
        char *again = task_text(&self, tasks[0].bytes);
        assert_string_equal(again, before);
        free(again);
    }
    free(before);
    lochan_free(location);
    lochan_free(tasks);
    lochan_scan_free(scan);
    stop(&self);
}

static void a_large_file_is_shared_out_by_row_groups(void **state) {
    lochan_error error;
    cluster self = connect_to(*state);
    char text[4096] = "CREATE TABLE t TBLPROPERTIES ('write.parquet.row-group-limit' = '10', "
                      "'write.delete.mode' = 'merge-on-read') AS SELECT * FROM (VALUES (0)";
    for (int i = 1; i < 120; i++)
        snprintf(text + strlen(text), 32, i < 119 ? ", (%d)" : ", (%d)) v(id)", i);
    run_sql(self.driver, text);
    self.table = open_table(self.driver, "t");
    size_t count;
    lochan_scan *scan = scan_of(&self, NULL);
    lochan_task *tasks = split(scan, OPTIONS("tasks", "4"), &count);
    assert_int_equal(count, 4);
    for (size_t i = 0; i < count; i++)
        assert_int_equal(tasks[i].rows, 30);
    lochan_free(tasks);
    lochan_free(split(scan, OPTIONS("task-size", "1"), &count));
    assert_int_equal(count, 12);
    assert_fails(lochan_scan_split(scan, OPTIONS("tasks", "0"), &tasks, &count, &error),
                 LOCHAN_INVALID, "at least 1");
    lochan_scan_free(scan);
    assert_int_equal(check_split(&self, OPTIONS("columns", "7"), "5"), 5);

    run_sql(self.driver, "DELETE FROM t WHERE id % 7 = 0");
    assert_ok(lochan_table_refresh(self.table, &error));
    assert_int_equal(check_split(&self, NULL, "5"), 5);
    assert_int_equal(check_split(&self, OPTIONS("filter", "id > 47"), "1000"), 12);
    stop(&self);
}

static lochan_job *begin(const cluster *self, const char *const *options) {
    lochan_error error;
    lochan_job *job;
    assert_ok(lochan_job_begin(self->table, options, &job, &error));
    assert_no_secret(lochan_job_ticket(job));
    return job;
}

static struct ArrowArrayStream *new_rows(const cluster *self, const char *values) {
    char query[512];
    snprintf(query, sizeof query,
             "SELECT *, array('x') AS tags, 1.5 AS price FROM (VALUES %s) v(id, city)", values);
    return rows_of(self->worker, query);
}

static lochan_bytes write_part(const cluster *self, const lochan_job *job, int64_t part,
                               const char *values) {
    lochan_error error;
    lochan_bytes result;
    assert_ok(lochan_job_write(self->worker, lochan_job_ticket(job), part, new_rows(self, values),
                               &result, &error));
    assert_no_secret(result);
    return result;
}

static void free_results(const lochan_bytes *results, size_t count) {
    for (size_t i = 0; i < count; i++)
        lochan_free((void *)results[i].data);
}

static void only_the_chosen_results_are_committed(void **state) {
    for (const home *where = homes; where < HOMES_END; where++) {
        lochan_error error;
        cluster self = start(*state, where);
        lochan_job *job = begin(&self, NULL), *other = begin(&self, NULL);
        lochan_bytes results[] = {write_part(&self, job, 1, "(8, 'x y=%'), (9, NULL)"),
                                  write_part(&self, job, 0, "(6, 'a'), (7, 'd')"),
                                  write_part(&self, job, 1, "(8, 'x y=%'), (9, NULL)"),
                                  write_part(&self, other, 2, "(0, 'a')")};
        assert_query(self.driver, ALL_ROWS, FIRST_ROWS);
        assert_fails(lochan_job_commit(job, results, 3, &error), LOCHAN_INVALID, "part 1");
        assert_fails(lochan_job_commit(job, results + 1, 3, &error), LOCHAN_INVALID, "another job");
        run_sql(self.driver, "INSERT INTO t (id, city) VALUES (10, 'e')");
        assert_ok(lochan_job_commit(job, results, 2, &error));
        assert_fails(lochan_job_commit(job, results, 2, &error), LOCHAN_INVALID, "already");
        assert_ok(lochan_job_abandon(job, &error));
        assert_ok(lochan_job_abandon(other, &error));
        assert_query(self.driver, ALL_ROWS, FIRST_ROWS ";6,a;7,d;8,x y=%;9,;10,e");
        assert_query(self.driver, "SELECT tags[0] AS tag, price FROM t WHERE id = 7 AND price > 1",
                     "tag,price;x,1.50");
        free_results(results, 4);
        lochan_job_free(job);
        lochan_job_free(other);
        stop(&self);
    }
}

static void an_overwrite_replaces_what_it_saw(void **state) {
    for (const home *where = homes; where < HOMES_END; where++) {
        lochan_error error;
        cluster self = start(*state, where);
        lochan_job *job = begin(&self, OPTIONS("mode", "overwrite"));
        lochan_job *late = begin(&self, OPTIONS("mode", "overwrite"));
        lochan_bytes results[] = {write_part(&self, job, 0, "(6, 'a'), (7, 'd')"),
                                  write_part(&self, late, 0, "(8, 'a')")};
        assert_ok(lochan_job_commit(job, results, 1, &error));
        assert_int_equal(lochan_job_commit(late, results + 1, 1, &error), LOCHAN_CONFLICT);
        assert_query(self.driver, ALL_ROWS, "id,city;6,a;7,d");
        lochan_job_free(job);

        job = begin(&self, OPTIONS("mode", "overwrite"));
        assert_ok(lochan_job_commit(job, NULL, 0, &error));
        assert_query(self.driver, ALL_ROWS, "id,city");
        free_results(results, 2);
        lochan_job_free(job);
        lochan_job_free(late);
        stop(&self);
    }
}

static void an_abandoned_job_leaves_no_file(void **state) {
    for (const home *where = homes; where < HOMES_END; where++) {
        lochan_error error;
        cluster self = start(*state, where);
        size_t files = count_files(self.warehouse);
        lochan_job *job = begin(&self, NULL);
        lochan_bytes result = write_part(&self, job, 0, "(6, 'a'), (7, 'd')");
        assert_true(count_files(self.warehouse) > files);
        assert_ok(lochan_job_abandon(job, &error));
        assert_int_equal(count_files(self.warehouse), files);
        assert_fails(lochan_job_commit(job, &result, 1, &error), LOCHAN_INVALID, "abandoned");
        assert_query(self.driver, ALL_ROWS, FIRST_ROWS);
        free_results(&result, 1);
        lochan_job_free(job);
        stop(&self);
    }
}

static void workers_keep_the_rules_of_the_table(void **state) {
    lochan_error error;
    lochan_job *job;
    cluster self = connect_to(*state);
    run_sql(self.driver,
            "CREATE TABLE t (id INT NOT NULL, ts TIMESTAMP, twice INT GENERATED ALWAYS "
            "AS (id * 2)) USING delta PARTITIONED BY (day(ts)) TBLPROPERTIES "
            "('delta.appendOnly' = 'true'); ALTER TABLE t ADD CONSTRAINT small CHECK (id < 9)");
    self.table = open_table(self.driver, "t");
    assert_fails(lochan_job_begin(self.table, OPTIONS("mode", "overwrite"), &job, &error),
                 LOCHAN_INVALID, "append");
    assert_fails(lochan_job_begin(self.table, OPTIONS("mode", "upsert"), &job, &error),
                 LOCHAN_INVALID, "upsert");
    job = begin(&self, NULL);
    lochan_bytes result, ticket = lochan_job_ticket(job);
    assert_fails(lochan_job_write(self.worker, ticket, 0, rows_of(self.worker, "SELECT 9 AS id"),
                                  &result, &error),
                 LOCHAN_INVALID, "small");
    assert_fails(lochan_job_write(self.worker, ticket, 0, rows_of(self.worker, "SELECT 1 AS other"),
                                  &result, &error),
                 LOCHAN_INVALID, "other");
    assert_ok(
        lochan_job_write(self.worker, ticket, 0,
                         rows_of(self.worker, "SELECT 4 AS id, TIMESTAMP '2026-08-03 10:00' AS ts"),
                         &result, &error));
    assert_ok(lochan_job_commit(job, &result, 1, &error));
    assert_query(self.driver, "SELECT id, twice FROM t WHERE ts > '2026-08-03'", "id,twice;4,8");
    free_results(&result, 1);
    lochan_job_free(job);
    stop(&self);
}

/* Each of these gives a message to the step that takes it. */
typedef struct {
    cluster *cluster;
    lochan_job *job;
} receiver;
typedef lochan_status delivery(const receiver *to, lochan_bytes message, lochan_error *error);

static lochan_status deliver_task(const receiver *to, lochan_bytes task, lochan_error *error) {
    struct ArrowArrayStream rows;
    struct ArrowArray batch;
    lochan_status status = lochan_task_read(to->cluster->worker, task, &rows, error);
    if (status != LOCHAN_OK)
        return status;
    while (rows.get_next(&rows, &batch) == 0 && batch.release)
        batch.release(&batch);
    if (lochan_stream_error(&rows))
        status = (*error = *lochan_stream_error(&rows)).status;
    rows.release(&rows);
    return status;
}

static lochan_status deliver_ticket(const receiver *to, lochan_bytes ticket, lochan_error *error) {
    lochan_bytes result = {0};
    struct ArrowArrayStream *rows = new_rows(to->cluster, "(6, 'a')");
    /* A changed ticket may name any folder, so nothing may be created. */
    start_fault(DISK_FILLS, 0);
    lochan_status status = lochan_job_write(to->cluster->worker, ticket, 0, rows, &result, error);
    end_fault();
    free_results(&result, 1);
    return status;
}

/* Twice, so that it is unpacked and then refused, and the job goes on. */
static lochan_status deliver_result(const receiver *to, lochan_bytes result, lochan_error *error) {
    return lochan_job_commit(to->job, (lochan_bytes[]){result, result}, 2, error);
}

static void seal(char *message, size_t size) {
    uint32_t checksum = lch_crc32((lch_span){message, size - sizeof checksum});
    memcpy(message + size - sizeof checksum, &checksum, sizeof checksum);
}

static void deliver_damaged(const receiver *to, delivery *deliver, lochan_bytes sound) {
    lochan_error error;
    uint64_t seed = 8;
    assert_int_equal(deliver(to, (lochan_bytes){0}, &error), LOCHAN_CORRUPT);
    for (size_t size = 1; size < sound.size; size++) {
        char *cut = memcpy(malloc(size), sound.data, size);
        assert_int_equal(deliver(to, (lochan_bytes){cut, size}, &error), LOCHAN_CORRUPT);
        if (size > 4)
            seal(cut, size);
        assert_int_equal(deliver(to, (lochan_bytes){cut, size}, &error), LOCHAN_CORRUPT);
        free(cut);
    }
    char *copy = malloc(sound.size);
    lochan_bytes changed = {copy, sound.size};
    for (size_t trial = 0; trial < 3 * sound.size; trial++) {
        memcpy(copy, sound.data, sound.size);
        uint64_t random = next_random(&seed);
        copy[trial / 3] ^= (char)(trial % 3 ? UINT64_C(1) << random % 8 : 1 + random % 255);
        assert_int_equal(deliver(to, changed, &error), LOCHAN_CORRUPT);
        /* With a true checksum it may mean something else, but the sanitizers must stay quiet. */
        seal(copy, sound.size);
        deliver(to, changed, &error);
    }
    memcpy(copy, sound.data, sound.size);
    copy[strlen("LCHNT") + 1] = '9';
    seal(copy, sound.size);
    assert_fails(deliver(to, changed, &error), LOCHAN_UNSUPPORTED, "run the same Lochan");
    free(copy);
}

static void damaged_bytes_are_refused(void **state) {
    for (const home *where = homes; where < HOMES_END; where++) {
        lochan_error error;
        size_t count;
        cluster self = start(*state, where);
        receiver to = {&self, begin(&self, NULL)};
        lochan_scan *scan = scan_of(&self, OPTIONS("filter", "id != 4 AND city = 'a'"));
        lochan_task *tasks = split(scan, NULL, &count);
        lochan_bytes result = write_part(&self, to.job, 0, "(6, 'a')");
        deliver_damaged(&to, deliver_task, tasks[0].bytes);
        deliver_damaged(&to, deliver_ticket, lochan_job_ticket(to.job));
        deliver_damaged(&to, deliver_result, result);
        assert_fails(deliver_task(&to, result, &error), LOCHAN_CORRUPT, "not a task");
        assert_ok(lochan_job_commit(to.job, &result, 1, &error));
        assert_query(self.driver, ALL_ROWS, FIRST_ROWS ";6,a");
        free_results(&result, 1);
        lochan_free(tasks);
        lochan_scan_free(scan);
        lochan_job_free(to.job);
        stop(&self);
    }
}

static lochan_status read_through_tasks(cluster *self, const lochan_scan *scan,
                                        lochan_error *error) {
    lochan_task *tasks = NULL;
    size_t count = 0;
    lochan_status status = lochan_scan_split(scan, OPTIONS("tasks", "2"), &tasks, &count, error);
    if (status == LOCHAN_OK)
        status = deliver_task(&(receiver){self}, tasks[0].bytes, error);
    lochan_free(tasks);
    return status;
}

static void reading_survives_each_failed_allocation(void **state) {
    for (const home *where = homes; where < HOMES_END; where++) {
        lochan_error error;
        cluster self = start(*state, where);
        lochan_scan *scan = scan_of(&self, OPTIONS("filter", "city = 'a'"));
        bool reached = true;
        for (long spared = 0; reached; spared++) {
            start_fault(ALLOCATION_FAILS, spared);
            lochan_status status = read_through_tasks(&self, scan, &error);
            reached = end_fault();
            assert_true(status == LOCHAN_OK || (reached && status == LOCHAN_NO_MEMORY));
        }
        lochan_scan_free(scan);
        stop(&self);
    }
}

static lochan_status write_through_job(cluster *self, struct ArrowArrayStream *rows,
                                       lochan_job **job, lochan_error *error) {
    lochan_bytes result = {0};
    lochan_status status = lochan_job_begin(self->table, NULL, job, error);
    if (status != LOCHAN_OK) {
        rows->release(rows);
        return status;
    }
    status = lochan_job_write(self->worker, lochan_job_ticket(*job), 0, rows, &result, error);
    if (status == LOCHAN_OK)
        status = lochan_job_commit(*job, &result, 1, error);
    free_results(&result, 1);
    return status;
}

static bool has_changed(const cluster *self) {
    char *text = stream_text(self->driver, rows_of(self->driver, ALL_ROWS));
    bool changed = strcmp(text, FIRST_ROWS) != 0;
    free(text);
    return changed;
}

/* Goes through the faults up to the first that the commit survives. */
static void write_with_faults(const char *root, const home *where, fault_kind kind) {
    lochan_error error;
    cluster self = start(root, where);
    for (long spared = 0;; spared++) {
        lochan_job *job = NULL;
        struct ArrowArrayStream *rows = new_rows(&self, "(6, 'a')");
        start_fault(kind, spared);
        lochan_status status = write_through_job(&self, rows, &job, &error);
        assert_true(end_fault() || status == LOCHAN_OK);
        if (job)
            assert_ok(lochan_job_abandon(job, &error));
        lochan_job_free(job);
        if (status == LOCHAN_OK || (status == LOCHAN_COMMIT_UNKNOWN && has_changed(&self)))
            break;
        if (status != LOCHAN_COMMIT_UNKNOWN)
            assert_int_equal(status, kind == IO_FAILS ? LOCHAN_IO : LOCHAN_NO_MEMORY);
    }
    assert_query(self.driver, ALL_ROWS, FIRST_ROWS ";6,a");
    stop(&self);
}

static void a_job_that_fails_commits_nothing(void **state) {
    for (const home *where = homes; where < HOMES_END; where++) {
        write_with_faults(*state, where, ALLOCATION_FAILS);
        write_with_faults(*state, where, IO_FAILS);
    }
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, make_folder, remove_folder)
    const struct CMUnitTest tests[] = {
        TEST(tasks_give_the_rows_of_the_scan),
        TEST(tasks_follow_versions_and_former_names),
        TEST(a_task_needs_no_metadata_and_keeps_its_time),
        TEST(a_large_file_is_shared_out_by_row_groups),
        TEST(only_the_chosen_results_are_committed),
        TEST(an_overwrite_replaces_what_it_saw),
        TEST(an_abandoned_job_leaves_no_file),
        TEST(workers_keep_the_rules_of_the_table),
        TEST(damaged_bytes_are_refused),
        TEST(reading_survives_each_failed_allocation),
        TEST(a_job_that_fails_commits_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
