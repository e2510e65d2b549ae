/* The public C API, as its headers describe it. */
#include "support/faults.h"
#include "support/public.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PEOPLE "id,city;1,Oban;2,Wick;3,Oban"
#define ALL_ROWS "SELECT * FROM t ORDER BY id"

static lochan_error error;
static const char *folder;
static lochan_catalog *catalog;
static lochan_table *table; /* t, partitioned by city */

static int set_up(void **state) {
    make_folder(state);
    folder = *state;
    catalog = open_catalog("sql", folder, "2");
    run_sql(catalog, "CREATE TABLE t (id INT NOT NULL, city STRING) PARTITIONED BY (city);"
                     "INSERT INTO t VALUES (1, 'Oban'), (2, 'Wick'), (3, 'Oban')");
    table = open_table(catalog, "t");
    return 0;
}

static int tear_down(void **state) {
    lochan_table_free(table);
    lochan_catalog_free(catalog);
    return remove_folder(state);
}

static struct ArrowArrayStream *people(const char *values) {
    char query[200];
    snprintf(query, sizeof query, "SELECT * FROM (VALUES %s) v(id, city)", values);
    return rows_of(catalog, query);
}

static void assert_list(char **list, const char *expected) {
    char text[200] = "";
    for (char **item = list; *item; item++)
        snprintf(text + strlen(text), sizeof text - strlen(text), item == list ? "%s" : " %s",
                 *item);
    assert_string_equal(text, expected);
    lochan_free(list);
}

static char *fact_of(lochan_table *of, const char *fact) {
    char *text;
    assert_ok(lochan_table_describe(of, fact, &text, &error));
    return text;
}

static void assert_fact(lochan_table *of, const char *fact, const char *words) {
    char *text = fact_of(of, fact);
    assert_mentions(text, words);
    lochan_free(text);
}

static int64_t count_rows(lochan_table *of, const char *const *options) {
    lochan_scan *scan;
    int64_t count;
    assert_ok(lochan_scan_new(of, options, &scan, &error));
    assert_ok(lochan_scan_count(scan, &count, &error));
    lochan_scan_free(scan);
    return count;
}

static void assert_stream_mentions(struct ArrowArrayStream *rows, const char *words) {
    char *text = stream_text(catalog, rows);
    assert_mentions(text, words);
    free(text);
}

static lochan_transaction *begin(void) {
    lochan_transaction *transaction;
    assert_ok(lochan_transaction_begin(table, &transaction, &error));
    return transaction;
}

static void commit(lochan_transaction *transaction) {
    assert_ok(lochan_transaction_commit(transaction, &error));
    lochan_transaction_free(transaction);
}

static void namespaces_nest_and_keep_properties(void **state) {
    (void)state;
    char **list;
    assert_ok(lochan_namespace_create(catalog, "a.b", OPTIONS("k", "1", "l", "2"), &error));
    assert_ok(lochan_namespace_create(catalog, "a_b", NULL, &error));
    assert_fails(lochan_namespace_create(catalog, "a", NULL, &error), LOCHAN_NAMESPACE_EXISTS, "a");
    assert_fails(lochan_namespace_create(catalog, "x..y", NULL, &error), LOCHAN_INVALID, "level");
    assert_ok(lochan_namespace_list(catalog, NULL, &list, &error));
    assert_list(list, "a a_b default");
    assert_ok(lochan_namespace_list(catalog, "a", &list, &error));
    assert_list(list, "a.b");
    assert_ok(lochan_namespace_alter(catalog, "a.b", OPTIONS("m", "3"), OPTIONS("k"), &error));
    assert_ok(lochan_namespace_properties(catalog, "a.b", &list, &error));
    assert_list(list, "l 2 m 3");
    assert_ok(lochan_namespace_alter(catalog, "a.b", NULL, OPTIONS("l", "m"), &error));
    assert_fails(lochan_namespace_drop(catalog, "a", &error), LOCHAN_NAMESPACE_NOT_EMPTY, "a");
    assert_ok(lochan_namespace_drop(catalog, "a.b", &error));
    assert_int_equal(lochan_namespace_tables(catalog, "a.b", &list, NULL),
                     LOCHAN_NO_SUCH_NAMESPACE);
}

static void tables_are_created_renamed_registered_and_dropped(void **state) {
    (void)state;
    struct ArrowSchema schema;
    lochan_table *made;
    char **list;
    assert_ok(lochan_table_schema(table, &schema, &error));
    assert_ok(lochan_table_create(catalog, "u", &schema,
                                  OPTIONS("partition-by", "bucket(4, id)", "order-by", "city DESC"),
                                  OPTIONS("colour", "teal"), &made, &error));
    assert_fails(lochan_table_create(catalog, "u", &schema, NULL, NULL, NULL, &error),
                 LOCHAN_TABLE_EXISTS, "u");
    schema.release(&schema);
    assert_fact(made, "partition-by", "bucket(4, id)");
    assert_fact(made, "metadata", "teal");
    assert_fact(made, "metadata", "\"desc\"");
    assert_null(fact_of(made, "version"));
    lochan_table_free(made);
    assert_ok(lochan_table_rename(catalog, "u", "`v w`", &error));
    assert_fails(lochan_table_open(catalog, "u", NULL, &made, &error), LOCHAN_NO_SUCH_TABLE, "u");

    char *location = fact_of(table, "metadata-location");
    assert_ok(lochan_table_drop(catalog, "t", false, &error));
    assert_ok(lochan_table_register(catalog, "again", location, &made, &error));
    assert_int_equal(count_rows(made, NULL), 3);
    lochan_table_free(made);
    assert_ok(lochan_namespace_tables(catalog, "default", &list, &error));
    assert_list(list, "again v w");

    lochan_catalog *paths = open_catalog("path", folder, "1");
    made = open_table(paths, location);
    assert_fails(lochan_namespace_list(paths, NULL, &list, &error), LOCHAN_INVALID, "path");
    assert_int_not_equal(lochan_sql(paths, "SELECT * FROM again", NULL, NULL), LOCHAN_OK);
    lochan_catalog_free(paths);
    assert_int_equal(count_rows(made, NULL), 3);
    lochan_table_free(made);

    assert_ok(lochan_table_drop(catalog, "again", true, &error));
    assert_int_not_equal(access(location, F_OK), 0);
    lochan_free(location);
}

static void a_scan_gives_rows_counts_files_and_a_plan(void **state) {
    (void)state;
    lochan_scan *scan;
    struct ArrowArrayStream rows, files, plan;
    assert_ok(
        lochan_scan_new(table, OPTIONS("filter", "city = 'Oban'", "columns", "id"), &scan, &error));
    assert_ok(lochan_scan_read(scan, &rows, &error));
    assert_ok(lochan_scan_files(scan, &files, &error));
    assert_ok(lochan_scan_explain(scan, &plan, &error));
    lochan_scan_free(scan);
    assert_stream(catalog, &rows, "id;1;3");
    assert_stream_mentions(&files, ".parquet,PARQUET,0,2,");
    assert_stream_mentions(&plan, "0,city,2,1,1,");
    assert_int_equal(count_rows(table, OPTIONS("filter", "id > 1")), 2);
    assert_int_equal(count_rows(table, OPTIONS("limit", "1")), 1);
    assert_fails(lochan_scan_new(table, OPTIONS("filters", "x"), &scan, &error), LOCHAN_INVALID,
                 "unknown option filters");
    assert_fails(lochan_scan_new(table, OPTIONS("ref", "a", "version", "1"), &scan, &error),
                 LOCHAN_INVALID, "only one");
}

static void a_transaction_commits_all_of_its_operations(void **state) {
    (void)state;
    lochan_transaction *txn = begin();
    assert_ok(lochan_transaction_append(txn, people("(4, 'Ayr')"), OPTIONS("summary.job", "night"),
                                        &error));
    assert_ok(lochan_transaction_delete(txn, OPTIONS("filter", "id = 1"), &error));
    assert_ok(lochan_transaction_update(txn, "id = id + 10", OPTIONS("filter", "id = 4"), &error));
    assert_ok(
        lochan_transaction_upsert(txn, people("(2, 'Tain'), (5, 'Uig')"), "id", NULL, &error));
    assert_ok(lochan_transaction_merge(txn, people("(5, '')"), "t.id = source.id",
                                       "WHEN MATCHED THEN DELETE", OPTIONS("target-alias", "t"),
                                       &error));
    assert_ok(lochan_transaction_alter(txn, "RENAME COLUMN city TO town", &error));
    assert_int_equal(lochan_transaction_count(txn, LOCHAN_ROWS_INSERTED), 2);
    assert_int_equal(lochan_transaction_count(txn, LOCHAN_ROWS_UPDATED), 2);
    assert_int_equal(lochan_transaction_count(txn, LOCHAN_ROWS_DELETED), 2);
    assert_query(catalog, ALL_ROWS, PEOPLE);
    assert_ok(lochan_transaction_commit(txn, &error));
    assert_fails(lochan_transaction_commit(txn, &error), LOCHAN_INVALID, "already committed");
    lochan_transaction_free(txn);
    assert_query(catalog, ALL_ROWS, "id,town;2,Tain;3,Oban;14,Ayr");
    assert_fact(table, "metadata", "night");
}

static void overwrites_replace_what_they_name(void **state) {
    (void)state;
    lochan_transaction *txn = begin();
    assert_ok(lochan_transaction_overwrite(txn, people("(7, 'Oban')"), OPTIONS("dynamic", "true"),
                                           &error));
    assert_ok(lochan_transaction_overwrite(txn, people("(8, 'Wick')"),
                                           OPTIONS("filter", "city = 'Wick'"), &error));
    assert_ok(lochan_transaction_append(txn, rows_of(catalog, "SELECT 9 AS id, true AS new"),
                                        OPTIONS("merge-schema", "true"), &error));
    commit(txn);
    assert_query(catalog, ALL_ROWS, "id,city,new;7,Oban,;8,Wick,;9,,true");
}

static void a_failed_transaction_leaves_nothing(void **state) {
    (void)state;
    size_t files = count_files(folder);
    lochan_transaction *txn = begin();
    assert_ok(lochan_transaction_append(txn, people("(4, 'Ayr')"), NULL, &error));
    assert_fails(lochan_transaction_append(txn, people("(5, 'a'), (NULL, 'b')"), NULL, &error),
                 LOCHAN_INVALID, "id");
    assert_fails(lochan_transaction_append(txn, people("(6, 'a')"), NULL, &error), LOCHAN_INVALID,
                 "has failed");
    assert_fails(lochan_transaction_commit(txn, &error), LOCHAN_INVALID, "has failed");
    lochan_transaction_free(txn);
    assert_query(catalog, ALL_ROWS, PEOPLE);
    assert_int_equal(count_files(folder), files);
}

static void a_handle_stays_at_its_version(void **state) {
    (void)state;
    lochan_table *copy;
    assert_ok(lochan_table_copy(table, &copy, &error));
    run_sql(catalog, "INSERT INTO t VALUES (4, 'Ayr')");
    assert_int_equal(count_rows(table, NULL), 3);
    lochan_transaction *txn = begin();
    assert_ok(lochan_transaction_overwrite(txn, people("(9, 'Uig')"), NULL, &error));
    assert_int_equal(lochan_transaction_commit(txn, &error), LOCHAN_CONFLICT);
    lochan_transaction_free(txn);
    txn = begin();
    assert_ok(lochan_transaction_append(txn, people("(5, 'Uig')"), NULL, &error));
    commit(txn);
    assert_int_equal(count_rows(table, NULL), 5);
    assert_int_equal(count_rows(copy, NULL), 3);
    assert_ok(lochan_table_refresh(copy, &error));
    assert_int_equal(count_rows(copy, NULL), 5);
    lochan_table_free(copy);
}

static void history_is_read_restored_and_cleaned(void **state) {
    (void)state;
    struct ArrowArrayStream rows;
    char *first = fact_of(table, "version");
    lochan_transaction *txn = begin();
    assert_ok(lochan_transaction_append(txn, people("(4, 'Oban')"), NULL, &error));
    commit(txn);
    char *second = fact_of(table, "version");
    assert_int_equal(count_rows(table, OPTIONS("version", first)), 3);
    assert_int_equal(count_rows(table, OPTIONS("timestamp", "2999-01-01T00:00:00Z")), 4);
    assert_ok(lochan_table_changes(table, OPTIONS("from", second), &rows, &error));
    assert_stream_mentions(&rows, "_commit_timestamp;4,Oban,insert,");
    assert_ok(lochan_table_inspect(table, "history", NULL, &rows, &error));
    assert_stream_mentions(&rows, second);
    assert_ok(lochan_table_optimize(table, NULL, &rows, &error));
    assert_stream_mentions(&rows, "bytes_added;2,1,");
    assert_ok(lochan_table_restore(table, OPTIONS("version", first), &error));
    assert_query(catalog, ALL_ROWS, PEOPLE);
    assert_int_equal(lochan_table_vacuum(table, OPTIONS("retain-hours", "0"), NULL, &error),
                     LOCHAN_INVALID);
    assert_ok(
        lochan_table_vacuum(table, OPTIONS("retain-hours", "0", "force", "true"), &rows, &error));
    assert_stream_mentions(&rows, ".parquet");
    assert_query(catalog, ALL_ROWS, PEOPLE);
    lochan_free(first);
    lochan_free(second);
}

static void files_are_saved_added_and_loaded(void **state) {
    (void)state;
    char path[4096], *summary;
    int64_t count;
    snprintf(path, sizeof path, "%s/more.parquet", folder);
    assert_ok(lochan_stream_save(catalog, people("(4, 'Ayr')"), NULL, path, &count, &error));
    assert_int_equal(count, 1);
    lochan_transaction *txn = begin();
    assert_ok(lochan_transaction_add_files(txn, OPTIONS(path), NULL, &error));
    commit(txn);
    assert_query(catalog, ALL_ROWS, PEOPLE ";4,Ayr");
    assert_ok(lochan_load_files(catalog, "db.u", OPTIONS(path), NULL, NULL, &summary, &error));
    assert_string_equal(summary, "Created db.u with 1 row in 1 file");
    lochan_free(summary);
    assert_ok(lochan_load_stream(catalog, "db.u", people("(4, 'Uig'), (5, 'Ayr')"),
                                 OPTIONS("mode", "upsert", "key", "id"), NULL, NULL, &error));
    assert_query(catalog, "USE db; SELECT * FROM u ORDER BY id", "id,city;4,Uig;5,Ayr");
    lochan_table_free(open_table(catalog, "u"));
}

static void a_script_runs_a_statement_at_a_time(void **state) {
    (void)state;
    lochan_script *script;
    struct ArrowArrayStream rows;
    assert_fails(lochan_script_new(catalog, "DELETE FROM t; SELEC", &script, &error),
                 LOCHAN_INVALID, "SELEC");
    assert_ok(lochan_script_new(
        catalog, "DELETE FROM t WHERE id = 1; SELECT id * 2147483647 FROM t;", &script, &error));
    assert_ok(lochan_script_step(script, &rows, &error));
    assert_null(rows.release);
    assert_mentions(lochan_script_summary(script), "1 row");
    assert_ok(lochan_script_step(script, &rows, &error));
    assert_true(lochan_script_finished(script));
    lochan_script_free(script);

    struct ArrowArray batch;
    assert_null(lochan_stream_error(&rows));
    assert_int_not_equal(rows.get_next(&rows, &batch), 0);
    assert_int_equal(lochan_stream_error(&rows)->status, LOCHAN_INVALID);
    assert_mentions(lochan_stream_error(&rows)->message, "overflow");
    rows.release(&rows);
}

static bool cancel(void *user, int64_t rows) {
    (void)user, (void)rows;
    return true;
}

static void keep_notice(void *user, const char *message) {
    snprintf(user, sizeof error.message, "%s", message);
}

static void callbacks_give_notices_and_cancel(void **state) {
    (void)state;
    char notice[sizeof error.message] = "";
    size_t files = count_files(folder);
    lochan_catalog *watched = open_catalog("sql", folder, "2");
    lochan_catalog_observe(watched, NULL, cancel, NULL);
    assert_int_equal(lochan_sql(watched, "DELETE FROM t WHERE id = 1", NULL, &error),
                     LOCHAN_CANCELLED);
    lochan_catalog_free(watched);
    assert_int_equal(count_files(folder), files);
    lochan_catalog_observe(catalog, keep_notice, NULL, notice);
    assert_query(catalog, "ALTER TABLE t RENAME COLUMN id TO n; SELECT count(id) AS c FROM t",
                 "c;3");
    assert_mentions(notice, "id");
}

static void handles_work_after_a_fork(void **state) {
    (void)state;
    pid_t child = fork();
    if (child == 0)
        _exit(lochan_sql(catalog, "INSERT INTO t VALUES (4, 'a'), (5, 'b')", NULL, NULL));
    run_sql(catalog, "INSERT INTO t VALUES (6, 'c')");
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_query(catalog, ALL_ROWS, PEOPLE ";4,a;5,b;6,c");
}

static lochan_status open_and_read(void) {
    lochan_catalog *opened = NULL;
    lochan_table *read = NULL;
    lochan_scan *scan = NULL;
    char *text = NULL, **list = NULL;
    struct ArrowArrayStream rows;
    int64_t count;
    char path[4096];
    snprintf(path, sizeof path, "%s/files.json", folder);
    lochan_status status;
    (void)((status = lochan_catalog_open("default", OPTIONS("warehouse", folder, "threads", "1"),
                                         &opened, &error)) ||
           (status = lochan_namespace_tables(opened, "default", &list, &error)) ||
           (status = lochan_table_open(opened, "t", NULL, &read, &error)) ||
           (status = lochan_table_describe(read, "metadata", &text, &error)) ||
           (status = lochan_scan_new(read, OPTIONS("filter", "id > 1"), &scan, &error)) ||
           (status = lochan_scan_count(scan, &count, &error)) ||
           (status = lochan_scan_files(scan, &rows, &error)) ||
           (status = lochan_stream_save(opened, &rows, NULL, path, &count, &error)));
    lochan_free(text);
    lochan_free(list);
    lochan_catalog_free(opened);
    lochan_table_free(read);
    lochan_scan_free(scan);
    return status;
}

static void a_read_survives_each_failed_allocation(void **state) {
    (void)state;
    for (long spared = 0;; spared++) {
        start_fault(ALLOCATION_FAILS, spared);
        lochan_status status = open_and_read();
        bool reached = end_fault();
        if (status != LOCHAN_OK && (status != LOCHAN_NO_MEMORY || !reached))
            fail_msg("allocation %ld: %s", spared, error.message);
        if (!reached)
            return;
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(namespaces_nest_and_keep_properties),
        TEST(tables_are_created_renamed_registered_and_dropped),
        TEST(a_scan_gives_rows_counts_files_and_a_plan),
        TEST(a_transaction_commits_all_of_its_operations),
        TEST(overwrites_replace_what_they_name),
        TEST(a_failed_transaction_leaves_nothing),
        TEST(a_handle_stays_at_its_version),
        TEST(history_is_read_restored_and_cleaned),
        TEST(files_are_saved_added_and_loaded),
        TEST(a_script_runs_a_statement_at_a_time),
        TEST(callbacks_give_notices_and_cancel),
        TEST(handles_work_after_a_fork),
        TEST(a_read_survives_each_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
