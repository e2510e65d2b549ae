#include "support/public.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

lochan_catalog *open_catalog(const char *type, const char *warehouse, const char *threads) {
    lochan_error error;
    lochan_catalog *catalog;
    assert_ok(lochan_catalog_open(
        "default", OPTIONS("type", type, "uri", "", "warehouse", warehouse, "threads", threads),
        &catalog, &error));
    return catalog;
}

lochan_table *open_table(lochan_catalog *catalog, const char *name) {
    lochan_error error;
    lochan_table *table;
    assert_ok(lochan_table_open(catalog, name, NULL, &table, &error));
    return table;
}

void run_sql(lochan_catalog *catalog, const char *text) {
    lochan_error error;
    assert_ok(lochan_sql(catalog, text, NULL, &error));
}

struct ArrowArrayStream *rows_of(lochan_catalog *catalog, const char *query) {
    static _Thread_local struct ArrowArrayStream rows;
    lochan_error error;
    assert_ok(lochan_sql(catalog, query, &rows, &error));
    return &rows;
}

char *stream_text(lochan_catalog *catalog, struct ArrowArrayStream *rows) {
    lochan_error error;
    int file = memfd_create("rows", 0);
    assert_ok(lochan_stream_print(catalog, rows, "csv", file, NULL, &error));
    off_t size = lseek(file, 0, SEEK_END);
    char *text = calloc(size + 1, 1);
    assert_int_equal(pread(file, text, size, 0), size);
    close(file);
    for (char *at = text; (at = strchr(at, '\n'));)
        *at = at[1] ? ';' : '\0';
    return text;
}

void assert_stream(lochan_catalog *catalog, struct ArrowArrayStream *rows, const char *expected) {
    char *text = stream_text(catalog, rows);
    assert_string_equal(text, expected);
    free(text);
}

void assert_query(lochan_catalog *catalog, const char *query, const char *expected) {
    assert_stream(catalog, rows_of(catalog, query), expected);
}

static size_t files_seen;

static int count_file(const char *path, const struct stat *info, int kind, struct FTW *place) {
    (void)info;
    /* Another writer may rely on a Hudi partition's marker at once, so a failure leaves it. */
    files_seen += kind == FTW_F && !strstr(path + place->base, "catalog.db") &&
                  !strstr(path + place->base, ".hoodie_partition_metadata");
    return 0;
}

size_t count_files(const char *folder) {
    files_seen = 0;
    nftw(folder, count_file, 16, FTW_PHYS);
    return files_seen;
}
