/* Threads that share one catalog and one table handle. */
#include "support/public.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 5 };

typedef struct {
    lochan_catalog *catalog;
    lochan_table *table;
    lochan_status status;
    lochan_error error;
    bool went_back;
} worker;

static lochan_status append_two_rows(worker *self) {
    lochan_transaction *txn = NULL;
    struct ArrowArrayStream rows;
    lochan_status status;
    (void)((status = lochan_transaction_begin(self->table, &txn, &self->error)) ||
           (status = lochan_sql(self->catalog,
                                "USE default; SELECT * FROM (VALUES (1, 'a'), (2, 'b')) v(n, k)",
                                &rows, &self->error)) ||
           (status = lochan_transaction_append(txn, &rows, NULL, &self->error)) ||
           (status = lochan_transaction_commit(txn, &self->error)));
    lochan_transaction_free(txn);
    return status;
}

static lochan_status count_rows(worker *self, int64_t *count) {
    lochan_scan *scan = NULL;
    lochan_status status =
        lochan_scan_new(self->table, OPTIONS("filter", "n % 3 > 0"), &scan, &self->error);
    if (status == LOCHAN_OK)
        status = lochan_scan_count(scan, count, &self->error);
    lochan_scan_free(scan);
    return status;
}

static void *work(void *state) {
    worker *self = state;
    int64_t before = 0, after = 0;
    for (int round = 0; round < ROUNDS && self->status == LOCHAN_OK; round++, before = after) {
        (void)((self->status = append_two_rows(self)) ||
               (self->status = count_rows(self, &after)) ||
               (self->status = lochan_table_refresh(self->table, &self->error)));
        self->went_back |= after < before + 2;
    }
    return NULL;
}

static void share_handles(const char *type, const char *folder) {
    lochan_catalog *catalog = open_catalog(type, folder, "3");
    run_sql(catalog, "CREATE TABLE t (n INT, k STRING) PARTITIONED BY (k)");
    lochan_table *table = open_table(catalog, "t");
    pthread_t threads[THREADS];
    worker workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){catalog, table};
        assert_int_equal(pthread_create(&threads[i], NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) {
        if (workers[i].status != LOCHAN_OK)
            fail_msg("%s", workers[i].error.message);
        assert_false(workers[i].went_back);
    }
    assert_query(catalog, "SELECT k, sum(n) AS s FROM t GROUP BY k ORDER BY k", "k,s;a,20;b,40");
    lochan_table_free(table);
    lochan_catalog_free(catalog);
}

static void in_a_sql_catalog(void **state) {
    share_handles("sql", *state);
}

static void in_a_hadoop_catalog(void **state) {
    share_handles("hadoop", *state);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(in_a_sql_catalog, make_folder, remove_folder),
        cmocka_unit_test_setup_teardown(in_a_hadoop_catalog, make_folder, remove_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
