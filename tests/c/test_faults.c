/* Whatever goes wrong during a commit, the table is at the old version or the new one, and the
 * status says which. A format joins by adding itself to `homes`. */
#include "support/faults.h"
#include "support/public.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *catalog, *format;
    const char *merge_on_read; /* the table properties that turn it on */
    const char *keyed;         /* if its tables have a record key: the properties of all of them */
} home;

#define ICEBERG_MERGE_ON_READ "'write.update.mode' = 'merge-on-read'"
/* With these, one UPDATE writes a vector, a change file and a checkpoint. */
#define DELTA_MERGE_ON_READ                                                                        \
    "'delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true', "              \
    "'delta.checkpointInterval' = '1'"
static const home homes[] = {{"sql", "iceberg", ICEBERG_MERGE_ON_READ},
                             {"hadoop", "iceberg", ICEBERG_MERGE_ON_READ},
                             {"sql", "delta", DELTA_MERGE_ON_READ},
                             {"sql", "hudi", .keyed = "'type' = 'cow', 'primaryKey' = 'id'"},
                             {"sql", "hudi", .keyed = "'type' = 'mor', 'primaryKey' = 'id'"}};

static const char *only_format; /* the argument, so that formats can run side by side */

#define NO_TABLE "no table"
#define FIRST_ROWS "id,city;1,a;2,a;3,b"

typedef struct {
    const char *statement; /* NULL creates the table, with the first rows */
    const char *after;
    bool merge_on_read;
    bool is_loaded; /* the statement is a query, whose rows overwrite the table */
    enum { ANY_TABLE, PLAIN_TABLE, KEYED_TABLE } needs;
} change;

static const change changes[] = {
    {NULL, FIRST_ROWS},
    {"INSERT INTO t VALUES (4, 'a'), (5, 'c')", FIRST_ROWS ";4,a;5,c", .needs = PLAIN_TABLE},
    {"INSERT INTO t VALUES (1, 'a'), (5, 'c')", FIRST_ROWS ";5,c", .needs = KEYED_TABLE},
    {"DELETE FROM t WHERE id = 2", "id,city;1,a;3,b"},
    {"UPDATE t SET id = 9 WHERE id = 2", "id,city;1,a;3,b;9,a", .merge_on_read = true},
    {"MERGE INTO t USING (VALUES (3, 'x'), (4, 'x')) s(id, city) ON t.id = s.id "
     "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
     "id,city;1,a;2,a;3,x;4,x"},
    {"SELECT 7 AS id, 'z' AS city", "id,city;7,z", .is_loaded = true},
    {"ALTER TABLE t RENAME COLUMN city TO town", "id,town;1,a;2,a;3,b", .needs = PLAIN_TABLE},
};

typedef struct {
    const home *home;
    const change *change;
    const char *root;
    char warehouse[4096], create[512];
    lochan_catalog *catalog;
} trial;

static void start_afresh(trial *run) {
    static int number;
    snprintf(run->warehouse, sizeof run->warehouse, "%s/%d", run->root, number++);
    snprintf(run->create, sizeof run->create,
             "CREATE TABLE t USING %s PARTITIONED BY (city) TBLPROPERTIES (%s) AS "
             "SELECT * FROM (VALUES (1, 'a'), (2, 'a'), (3, 'b')) v(id, city)",
             run->home->format,
             run->home->keyed             ? run->home->keyed
             : run->change->merge_on_read ? run->home->merge_on_read
                                          : "'purpose' = 'faults'");
    lochan_catalog_free(run->catalog);
    run->catalog = open_catalog(run->home->catalog, run->warehouse, "1");
    if (run->change->statement)
        run_sql(run->catalog, run->create);
}

/* Fails unless the table reads as before the change or as after it. */
static bool has_changed(const trial *run, const char *statement, long spared) {
    lochan_error error;
    struct ArrowArrayStream rows;
    const char *query =
        run->home->keyed ? "SELECT id, city FROM t ORDER BY id" : "SELECT * FROM t ORDER BY id";
    lochan_status status = lochan_sql(run->catalog, query, &rows, &error);
    if (status == LOCHAN_NO_SUCH_TABLE && !run->change->statement)
        return false;
    if (status != LOCHAN_OK)
        fail_msg("%s in %s, %s, fault %ld: %s", run->home->format, run->home->catalog, statement,
                 spared, error.message);
    char *text = stream_text(run->catalog, &rows);
    bool changed = strcmp(text, run->change->after) == 0;
    if (!changed)
        assert_string_equal(text, run->change->statement ? FIRST_ROWS : NO_TABLE);
    free(text);
    return changed;
}

static lochan_status make_change(const trial *run, const char *statement, lochan_error *error) {
    struct ArrowArrayStream rows;
    lochan_status status = lochan_sql(run->catalog, statement, &rows, error);
    if (status != LOCHAN_OK || !run->change->is_loaded)
        return status;
    return lochan_load_stream(run->catalog, "t", &rows, OPTIONS("mode", "overwrite"), NULL, NULL,
                              error);
}

/* Gives whether the fault was reached. */
static bool try_once(trial *run, fault_kind kind, long spared) {
    const char *statement = run->change->statement ? run->change->statement : run->create;
    bool power_lost = kind >= POWER_LOSES_ALL;
    size_t files_before = count_files(run->warehouse);
    lochan_error error = {0};
    start_fault(kind, spared);
    lochan_status status = make_change(run, statement, &error);
    bool reached = end_fault();
    bool changed = has_changed(run, statement, spared);

    const char *problem = NULL;
    if (status == LOCHAN_OK)
        problem = changed ? NULL : "an acknowledged commit is missing";
    else if (!reached)
        problem = "it failed with no fault";
    else if (status == LOCHAN_COMMIT_UNKNOWN)
        problem = NULL;
    else if (changed)
        problem = "it failed, yet committed";
    else if (status != (kind == ALLOCATION_FAILS ? LOCHAN_NO_MEMORY : LOCHAN_IO))
        problem = "the status hides the cause";
    else if (kind == DISK_FILLS && !strstr(error.message, "No space"))
        problem = "the message hides the cause";
    else if (!power_lost && count_files(run->warehouse) != files_before)
        problem = "it failed, and left files behind";
    if (problem)
        fail_msg("%s in %s, %s, fault %ld: %s (%d: %s)", run->home->format, run->home->catalog,
                 statement, spared, problem, status, error.message);
    if (changed && reached)
        start_afresh(run);
    return reached;
}

/* The commit is the same for every change, so one of them meets each fault of I/O. */
static long stride_of(const trial *run, fault_kind kind) {
    if (!run->home->keyed)
        return 1;
    return fault_stride(kind == ALLOCATION_FAILS ? 19 : run->change->needs == KEYED_TABLE ? 1 : 7);
}

static void try_each_moment(const char *root, fault_kind kind) {
    int homes_tried = 0;
    for (size_t i = 0; i < sizeof homes / sizeof homes[0]; i++) {
        if (only_format && strcmp(homes[i].format, only_format) != 0)
            continue;
        homes_tried++;
        for (size_t j = 0; j < sizeof changes / sizeof changes[0]; j++) {
            /* A format's catalogs differ only in how they publish, so two changes cover that. */
            if (j >= 2 && strcmp(homes[i].catalog, "sql") != 0)
                continue;
            if (changes[j].needs == (homes[i].keyed ? PLAIN_TABLE : KEYED_TABLE))
                continue;
            trial run = {&homes[i], &changes[j], root};
            start_afresh(&run);
            long spared = 0;
            while (try_once(&run, kind, spared))
                spared += stride_of(&run, kind);
            assert_true(spared >= 3);
            lochan_catalog_free(run.catalog);
        }
    }
    assert_true(homes_tried > 0);
}

static void each_allocation_fails(void **state) {
    try_each_moment(*state, ALLOCATION_FAILS);
}

static void each_io_call_fails(void **state) {
    try_each_moment(*state, IO_FAILS);
}

static void the_disk_fills_at_each_write(void **state) {
    try_each_moment(*state, DISK_FILLS);
}

static void the_power_goes_at_each_moment(void **state) {
    try_each_moment(*state, POWER_LOSES_ALL);
    try_each_moment(*state, POWER_KEEPS_NAMES);
    try_each_moment(*state, POWER_KEEPS_LAST_LINK);
}

int main(int count, char **values) {
    only_format = count > 1 ? values[1] : NULL;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_fails, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(each_io_call_fails, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(the_disk_fills_at_each_write, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(the_power_goes_at_each_moment, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
