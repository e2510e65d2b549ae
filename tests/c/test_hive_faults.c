/* A Hive table has no commit, so it promises less than test_faults.c asks of the others. A write
 * that fails changes no row, unless it says that its outcome is unknown. Even then, and after a
 * power loss, every file is whole, and no old row is gone before all the new ones are there. */
#include "support/faults.h"
#include "support/public.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_ROWS "SELECT * FROM (VALUES (1, 'a'), (2, 'b')) v(id, city)"

/* Sets of rows are the digits of their ids. */
typedef struct {
    const char *verb, *rest; /* around the table's name */
    const char *before, *after;
    bool by_path;
} change;

static const change changes[] = {
    {"CREATE TABLE", "USING hive PARTITIONED BY (city) AS " FIRST_ROWS, "", "12"},
    {"INSERT INTO", "VALUES (3, 'a'), (4, 'c')", "12", "1234"},
    {"INSERT OVERWRITE", "VALUES (3, 'a'), (4, 'c')", "12", "34"},
    {"ALTER TABLE", "DROP PARTITION (city = 'a')", "12", "2"},
    {"INSERT OVERWRITE", "DYNAMIC VALUES (3, 'a')", "12", "23", .by_path = true},
};

typedef struct {
    const change *change;
    const char *root;
    char warehouse[1024], table[1100], statement[1400];
    lochan_catalog *catalog;
} trial;

static void start_afresh(trial *run) {
    static int number;
    snprintf(run->warehouse, sizeof run->warehouse, "%s/%d", run->root, number++);
    snprintf(run->table, sizeof run->table, run->change->by_path ? "hive.`%s/t`" : "t%.0s",
             run->warehouse);
    lochan_catalog_free(run->catalog);
    run->catalog = open_catalog("sql", run->warehouse, "1");
    snprintf(run->statement, sizeof run->statement, "%s %s %s", changes->verb, run->table,
             changes->rest);
    if (run->change != changes)
        run_sql(run->catalog, run->statement);
    snprintf(run->statement, sizeof run->statement, "%s %s %s", run->change->verb, run->table,
             run->change->rest);
}

/* Gives whether the table exists. */
static bool read_ids(const trial *run, char ids[16]) {
    char query[1200];
    lochan_error error;
    struct ArrowArrayStream rows;
    snprintf(query, sizeof query, "SELECT id FROM %s ORDER BY id", run->table);
    lochan_status status = lochan_sql(run->catalog, query, &rows, &error);
    *ids = '\0';
    if (status == LOCHAN_NO_SUCH_TABLE && run->change == changes)
        return false;
    if (status != LOCHAN_OK)
        fail_msg("%s: %s", run->statement, error.message);
    char *text = stream_text(run->catalog, &rows);
    for (const char *at = text; (at = strchr(at, ';'));)
        *ids++ = *++at;
    *ids = '\0';
    free(text);
    return true;
}

static bool has_all(const char *ids, const char *wanted) {
    return strspn(wanted, ids) == strlen(wanted);
}

/* Gives whether the fault was reached. */
static bool try_once(trial *run, fault_kind kind, long spared) {
    size_t files_before = count_files(run->warehouse);
    lochan_error error = {0};
    char ids[16];
    struct ArrowArrayStream rows = {0};
    start_fault(kind, spared);
    lochan_status status = lochan_sql(run->catalog, run->statement, &rows, &error);
    bool reached = end_fault();
    if (rows.release)
        rows.release(&rows);
    bool exists = read_ids(run, ids);
    bool changed = strcmp(ids, run->change->before) != 0 || (exists && run->change == changes);

    const char *problem = NULL;
    if (!has_all(ids, run->change->before) && !has_all(ids, run->change->after))
        problem = "rows are lost";
    else if (status == LOCHAN_OK)
        problem = strcmp(ids, run->change->after) == 0 ? NULL : "an acknowledged write is missing";
    else if (!reached)
        problem = "it failed with no fault";
    else if (status == LOCHAN_COMMIT_UNKNOWN)
        problem = NULL;
    else if (changed)
        problem = "it failed, yet changed the rows";
    else if (status != (kind == ALLOCATION_FAILS ? LOCHAN_NO_MEMORY : LOCHAN_IO))
        problem = "the status hides the cause";
    else if (kind < POWER_LOSES_ALL && count_files(run->warehouse) != files_before)
        problem = "it failed, and left files behind";
    if (problem)
        fail_msg("%s, fault %ld: %s (ids %s; %d: %s)", run->statement, spared, problem, ids, status,
                 error.message);
    if (reached && (changed || status == LOCHAN_COMMIT_UNKNOWN))
        start_afresh(run);
    return reached;
}

static void try_each_moment(const char *root, fault_kind kind) {
    for (size_t i = 0; i < sizeof changes / sizeof changes[0]; i++) {
        /* An overwrite allocates all that an append does. */
        if (kind == ALLOCATION_FAILS && strcmp(changes[i].verb, "INSERT INTO") == 0)
            continue;
        trial run = {&changes[i], root};
        start_afresh(&run);
        long spared = 0;
        while (try_once(&run, kind, spared))
            spared++;
        assert_true(spared >= 1);
        lochan_catalog_free(run.catalog);
    }
}

static void each_allocation_fails(void **state) {
    try_each_moment(*state, ALLOCATION_FAILS);
}

static void each_io_call_fails(void **state) {
    try_each_moment(*state, IO_FAILS);
    try_each_moment(*state, DISK_FILLS);
}

static void the_power_goes_at_each_moment(void **state) {
    try_each_moment(*state, POWER_LOSES_ALL);
    try_each_moment(*state, POWER_KEEPS_NAMES);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_fails, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(each_io_call_fails, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(the_power_goes_at_each_moment, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
