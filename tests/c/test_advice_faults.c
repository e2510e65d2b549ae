/* The advisor and EXPLAIN's notes fail cleanly, and leak nothing, wherever memory runs out. */
#include "support/faults.h"
#include "support/public.h"

#include <stdio.h>

/* Uncompressed, the table is large enough to be worth partitioning, with few rows to sample. */
static lochan_catalog *make_table(const char *folder) {
    lochan_catalog *catalog = open_catalog("hadoop", folder, "1");
    char text[4096];
    int size = snprintf(text, sizeof text, "%s",
                        "CREATE TABLE t PARTITIONED BY (truncate(200, id)) TBLPROPERTIES "
                        "('write.parquet.compression-codec' = 'uncompressed') AS SELECT id, "
                        "lpad(CAST(id AS STRING), 25000, 'x') AS body FROM (VALUES (0)");
    for (int id = 1; id < 400; id++)
        size += snprintf(text + size, sizeof text - (size_t)size, ",(%d)", id);
    snprintf(text + size, sizeof text - (size_t)size, ") v(id)");
    run_sql(catalog, text);
    return catalog;
}

static bool reached_cleanly(lochan_status status, struct ArrowArrayStream *rows,
                            const lochan_error *error) {
    bool reached = end_fault();
    if (status == LOCHAN_OK)
        rows->release(rows);
    else if (!reached || status != LOCHAN_NO_MEMORY)
        fail_msg("%s", error->message);
    return reached;
}

static void each_allocation_fails(void **state) {
    lochan_catalog *catalog = make_table(*state);
    lochan_table *table = open_table(catalog, "t");
    struct ArrowArrayStream rows;
    lochan_error error;
    long spared = 0;
    do
        start_fault(ALLOCATION_FAILS, spared++);
    while (reached_cleanly(lochan_table_advise(table, OPTIONS("id = 7"), &rows, &error), &rows,
                           &error));
    assert_true(spared > 50);
    spared = 0;
    do
        start_fault(ALLOCATION_FAILS, spared++);
    while (reached_cleanly(
        lochan_sql(catalog, "EXPLAIN SELECT * FROM t WHERE id % 2 = 0", &rows, &error), &rows,
        &error));
    lochan_table_free(table);
    lochan_catalog_free(catalog);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_fails, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
