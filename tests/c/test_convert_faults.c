/* A conversion that fails leaves the source whole, and one that lands is protected. */
#include "support/faults.h"
#include "support/public.h"

#include <stdio.h>
#include <stdlib.h>

#define ROWS "id,city;1,a;2,b"

static lochan_catalog *new_source(const char *folder, const char *format, long trial) {
    char text[4096];
    snprintf(text, sizeof text, "%s/%s-%ld", folder, format, trial);
    lochan_catalog *catalog = open_catalog("hadoop", text, "1");
    snprintf(text, sizeof text,
             "CREATE TABLE old USING %s AS SELECT * FROM (VALUES (1, 'a'), (2, 'b')) v(id, city)",
             format);
    run_sql(catalog, text);
    return catalog;
}

static bool has_new_table(lochan_catalog *catalog) {
    lochan_table *table = NULL;
    lochan_status status = lochan_table_open(catalog, "new", NULL, &table, NULL);
    lochan_table_free(table);
    return status == LOCHAN_OK;
}

static void convert_under(fault_kind kind, const char *folder, const char *from, const char *to) {
    lochan_catalog *catalog = NULL;
    bool reached = true;
    long spared = 0;
    for (; reached; spared++) {
        lochan_error error;
        if (!catalog)
            catalog = new_source(folder, from, spared);
        start_fault(kind, spared);
        lochan_status status =
            lochan_convert(catalog, "old", to, OPTIONS("as", "new"), NULL, &error);
        reached = end_fault();
        if (status != LOCHAN_OK && !reached)
            fail_msg("to %s, after %ld faults: %s", to, spared, error.message);
        bool landed = has_new_table(catalog);
        assert_true(landed == (status == LOCHAN_OK) || status == LOCHAN_COMMIT_UNKNOWN);
        if (!landed)
            continue;
        assert_query(catalog, "SELECT * FROM old ORDER BY id", ROWS);
        run_sql(catalog, "DROP TABLE old");
        assert_query(catalog, "SELECT * FROM new ORDER BY id", ROWS);
        lochan_catalog_free(catalog);
        catalog = NULL;
    }
    assert_true(spared > 10);
}

static void each_allocation_fails(void **state) {
    convert_under(ALLOCATION_FAILS, *state, "delta", "iceberg");
    convert_under(ALLOCATION_FAILS, *state, "iceberg", "delta");
}

static void each_call_fails(void **state) {
    convert_under(IO_FAILS, *state, "delta", "iceberg");
    convert_under(IO_FAILS, *state, "iceberg", "delta");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_fails, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(each_call_fails, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
