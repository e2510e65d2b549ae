/* Statements that are cut short or scrambled, and queries that run out of memory. */
#include "support/faults.h"
#include "support/public.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const char *const queries[] = {
    ("SELECT town , count ( DISTINCT id ) AS n , max ( s.x ) FROM db.t WHERE db.t.id > 0 GROUP BY "
     "1 "
     "HAVING n > 0 ORDER BY sum ( id ) DESC NULLS LAST LIMIT 5 OFFSET 1"),
    "SELECT DISTINCT id , * , s.* FROM DB.T VERSION AS OF 'first' ORDER BY id",
    "SELECT * FROM ( VALUES ( 1 , array ( 1 ) ) , ( 2.5 , array ( 0.5 ) ) ) v ( a , b )",
    "SELECT record_count FROM db.t.files ORDER BY 1",
    "SELECT id FROM table_changes ( 'db.t' , 'first' ) ORDER BY id",
    "EXPLAIN SELECT * FROM db.t WHERE city = 'a'",
    "DESCRIBE EXTENDED db.t",
    "DESCRIBE HISTORY db.t",
    "SHOW CREATE TABLE db.t",
    "SHOW PARTITIONS db.t",
    "SHOW TABLES IN db LIKE 't*'",
};

static const char *const changes[] = {
    "CREATE OR REPLACE TABLE db.u ( a INT NOT NULL COMMENT 'c' , b DATE ) USING iceberg "
    "PARTITIONED BY ( bucket [ 4 ] ( a ) AS p , days ( b ) ) TBLPROPERTIES ( 'k' = 'v' )",
    "INSERT OVERWRITE db.t DYNAMIC PARTITION ( city = 'c' ) ( id ) VALUES ( 7 ) , ( 8 )",
    "MERGE INTO db.t USING ( SELECT 1 AS k ) v ON id = k WHEN MATCHED AND k > 1 THEN UPDATE SET "
    "s.x = k WHEN NOT MATCHED THEN INSERT ( id ) VALUES ( k )",
    "ALTER TABLE db.t ADD COLUMNS ( s.y INT COMMENT 'c' FIRST , z STRING AFTER id )",
    "ALTER TABLE db.t REPLACE PARTITION FIELD truncate ( 2 , id ) WITH bucket ( id , 2 ) AS b",
    "ALTER TABLE db.t CREATE BRANCH b RETAIN 1 DAYS WITH SNAPSHOT RETENTION 2 SNAPSHOTS 3 HOURS",
};

static lochan_error error;
static lochan_catalog *catalog;

static int set_up(void **state) {
    make_folder(state);
    catalog = open_catalog("sql", *state, "1");
    run_sql(catalog, "CREATE NAMESPACE db;"
                     "CREATE TABLE db.t (id INT, town STRING, s STRUCT<x: INT>) PARTITIONED BY "
                     "(town) AS VALUES (1, 'a', struct(1)), (2, 'b', NULL), (3, 'b', struct(3));"
                     "ALTER TABLE db.t CREATE TAG first;"
                     "ALTER TABLE db.t RENAME COLUMN town TO city");
    return 0;
}

static int tear_down(void **state) {
    lochan_catalog_free(catalog);
    return remove_folder(state);
}

static void a_query_fails_cleanly_or_is_right_without_memory(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT(queries); i++) {
        char *expected = stream_text(catalog, rows_of(catalog, queries[i]));
        bool reached = true;
        for (long spared = 0; reached; spared++) {
            struct ArrowArrayStream rows;
            start_fault(ALLOCATION_FAILS, spared);
            lochan_status status = lochan_sql(catalog, queries[i], &rows, &error);
            reached = end_fault();
            if (status == LOCHAN_OK)
                assert_stream(catalog, &rows, expected);
            else if (!reached || status != LOCHAN_NO_MEMORY)
                fail_msg("%s, allocation %ld: %s", queries[i], spared, error.message);
        }
        free(expected);
    }
}

static void runs_or_says_why(const char *text) {
    struct ArrowArrayStream rows;
    lochan_status status = lochan_sql(catalog, text, &rows, &error);
    if (status == LOCHAN_OK && rows.release)
        rows.release(&rows);
    bool about_the_text =
        status == LOCHAN_INVALID || status == LOCHAN_UNSUPPORTED || status >= LOCHAN_NO_SUCH_FILE;
    if (status != LOCHAN_OK && !(about_the_text && error.message[0]))
        fail_msg("%s: status %d: %s", text, status, error.message);
}

/* Drops, doubles and swaps a few of the words. */
static void scramble(const char *statement, uint64_t *seed, char *out, size_t room) {
    char copy[300], *words[100], *rest = copy;
    size_t count = 0, size = 0;
    snprintf(copy, sizeof copy, "%s", statement);
    while (rest)
        words[count++] = strsep(&rest, " ");
    for (uint64_t edits = 1 + next_random(seed) % 2; edits > 0; edits--) {
        size_t at = next_random(seed) % count;
        words[at] = next_random(seed) % 2 ? "" : words[next_random(seed) % count];
    }
    for (size_t i = 0; i < count; i++)
        size += (size_t)snprintf(out + size, room - size, "%s ", words[i]);
}

static void damaged_statements_run_or_say_why(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < COUNT(queries) + COUNT(changes); i++) {
        const char *statement = i < COUNT(queries) ? queries[i] : changes[i - COUNT(queries)];
        char text[400];
        for (int length = 0; statement[length]; length++) {
            snprintf(text, sizeof text, "%.*s", length, statement);
            runs_or_says_why(text);
        }
        for (int round = 0; round < 150; round++) {
            scramble(statement, &seed, text, sizeof text);
            runs_or_says_why(text);
        }
    }
}

static void text_is_complete_at_a_semicolon_outside_quotes(void **state) {
    (void)state;
    assert_true(lochan_sql_is_complete(" -- nothing"));
    assert_true(lochan_sql_is_complete("SELECT 1; /* done */"));
    assert_false(lochan_sql_is_complete("SELECT 1; SELECT 2"));
    assert_false(lochan_sql_is_complete("SELECT 1 -- ;"));
    assert_false(lochan_sql_is_complete("SELECT 'a;"));
    assert_false(lochan_sql_is_complete("SELECT 1; /* ;"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_query_fails_cleanly_or_is_right_without_memory, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(damaged_statements_run_or_say_why, set_up, tear_down),
        cmocka_unit_test(text_is_complete_at_a_semicolon_outside_quotes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
