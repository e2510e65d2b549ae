/* Statements that read and rewrite much lose no row and leak nothing, wherever they fail. */
#include "support/faults.h"
#include "support/public.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utime.h>

#define FIRST_ROWS " AS SELECT * FROM (VALUES (1, 'a'), (2, 'a'), (3, 'b')) v(id, city);"
#define ICEBERG                                                                                    \
    "CREATE TABLE t" FIRST_ROWS "DELETE FROM t WHERE id = 3; ALTER TABLE t CREATE TAG last;"       \
    "ALTER TABLE t ADD PARTITION FIELD city"
#define DELTA                                                                                      \
    "CREATE TABLE t USING delta TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')" FIRST_ROWS \
    "DELETE FROM t WHERE id = 3"
#define CHECKPOINTED "; ALTER TABLE t SET TBLPROPERTIES ('delta.checkpointInterval' = '1')"
#define HUDI                                                                                       \
    "CREATE TABLE t USING hudi TBLPROPERTIES ('type' = 'mor', 'primaryKey' = 'id', "               \
    "'preCombineField' = 'city') AS SELECT * FROM (VALUES (1, 'a'), (3, 'b')) v(id, city);"        \
    "DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (2, 'a')"
#define ROWS "id,city;1,a;2,a"

/* None of them changes what the table reads as. */
static const struct {
    const char *table, *statement;
} trials[] = {
    {ICEBERG, "OPTIMIZE t"},
    {ICEBERG, "VACUUM t RETAIN 0 HOURS FORCE"},
    {ICEBERG, "ALTER TABLE t ALTER COLUMN id TYPE STRING"},
    {ICEBERG, "INSERT OVERWRITE t DYNAMIC VALUES (1, 'a'), (2, 'a')"},
    {ICEBERG, "CREATE TABLE u AS SELECT * FROM table_changes('t', 'last')"},
    {DELTA, "OPTIMIZE t"},
    {DELTA "; OPTIMIZE t", "VACUUM t RETAIN 0 HOURS FORCE"},
    {DELTA "; OPTIMIZE t", "RESTORE TABLE t TO VERSION AS OF 1"},
    {DELTA CHECKPOINTED, "RESTORE TABLE t TO VERSION AS OF 1"},
    {DELTA, "ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)"},
    {HUDI, "OPTIMIZE t"},
    {HUDI "; OPTIMIZE t", "VACUUM t RETAIN 0 HOURS FORCE"},
    {HUDI, "MERGE INTO t USING (VALUES (1, 'a'), (2, '')) s(id, city) ON t.id = s.id "
           "WHEN MATCHED AND s.id = 2 THEN DELETE WHEN MATCHED THEN UPDATE SET *"},
    {HUDI, "CREATE TABLE u AS SELECT id FROM hudi_table_changes('t', 'latest_state', '20010101')"},
};

/* So that the next checkpoint of a Delta table cleans its log. */
static void expire_log(const char *warehouse) {
    char pattern[4200];
    glob_t files = {0};
    snprintf(pattern, sizeof pattern, "%s/*/t/_delta_log/*", warehouse);
    assert_int_equal(glob(pattern, 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        assert_int_equal(utime(files.gl_pathv[i], &(struct utimbuf){1, 1}), 0);
    globfree(&files);
}

/* Gives whether the fault was reached. */
static bool survives(lochan_catalog *catalog, const char *statement, long spared, bool *ran) {
    struct ArrowArrayStream rows;
    lochan_error error;
    start_fault(ALLOCATION_FAILS, spared);
    lochan_status status = lochan_sql(catalog, statement, &rows, &error);
    bool reached = end_fault();
    *ran = status == LOCHAN_OK;
    if (!*ran && (!reached || status != LOCHAN_NO_MEMORY))
        fail_msg("%s, fault %ld: %s", statement, spared, error.message);
    assert_int_equal(lochan_sql(catalog, "SELECT id, city FROM t ORDER BY id", &rows, &error),
                     LOCHAN_OK);
    char *text = stream_text(catalog, &rows);
    assert_string_equal(text, ROWS);
    free(text);
    return reached;
}

static void each_allocation_fails(void **state) {
    for (size_t i = 0; i < sizeof trials / sizeof trials[0]; i++) {
        lochan_catalog *catalog = NULL;
        bool ran = true;
        long stride = strstr(trials[i].table, "hudi") ? fault_stride(13) : 1, spared = -stride;
        do {
            spared += stride;
            if (ran) {
                char warehouse[4096];
                snprintf(warehouse, sizeof warehouse, "%s/%zu-%ld", (char *)*state, i, spared);
                lochan_catalog_free(catalog);
                catalog = open_catalog("hadoop", warehouse, "1");
                run_sql(catalog, trials[i].table);
                if (strstr(trials[i].table, CHECKPOINTED))
                    expire_log(warehouse);
            }
        } while (survives(catalog, trials[i].statement, spared, &ran));
        assert_true(spared >= 3);
        lochan_catalog_free(catalog);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_fails, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
