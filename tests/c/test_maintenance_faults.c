/* Statements that read and rewrite much lose no row and leak nothing, wherever they fail. */
#include "support/faults.h"
#include "support/public.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TABLE                                                                                      \
    "CREATE TABLE t AS SELECT * FROM (VALUES (1, 'a'), (2, 'a'), (3, 'b')) v(id, city);"           \
    "DELETE FROM t WHERE id = 3; ALTER TABLE t CREATE TAG last;"                                   \
    "ALTER TABLE t ADD PARTITION FIELD city"
#define ROWS "id,city;1,a;2,a"

/* None of them changes what the table reads as. */
static const char *const statements[] = {
    "OPTIMIZE t",
    "VACUUM t RETAIN 0 HOURS FORCE",
    "ALTER TABLE t ALTER COLUMN id TYPE STRING",
    "INSERT OVERWRITE t DYNAMIC VALUES (1, 'a'), (2, 'a')",
    "CREATE TABLE u AS SELECT * FROM table_changes('t', 'last')",
};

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
    assert_int_equal(lochan_sql(catalog, "SELECT * FROM t ORDER BY id", &rows, &error), LOCHAN_OK);
    char *text = stream_text(catalog, &rows);
    assert_string_equal(text, ROWS);
    free(text);
    return reached;
}

static void each_allocation_fails(void **state) {
    for (size_t i = 0; i < sizeof statements / sizeof statements[0]; i++) {
        lochan_catalog *catalog = NULL;
        bool ran = true;
        long spared = 0;
        do {
            if (ran) {
                char warehouse[4096];
                snprintf(warehouse, sizeof warehouse, "%s/%zu-%ld", (char *)*state, i, spared);
                lochan_catalog_free(catalog);
                catalog = open_catalog("hadoop", warehouse, "1");
                run_sql(catalog, TABLE);
            }
        } while (survives(catalog, statements[i], spared++, &ran));
        assert_true(spared > 3);
        lochan_catalog_free(catalog);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_fails, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
