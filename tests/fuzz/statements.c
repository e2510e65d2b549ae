/* Puts an input's files in the scratch folder, and runs each line of the one named "script". */
#include "fuzz.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* A few bytes can stand for billions of rows, and the first of them show as much as the rest. */
#define ENOUGH_ROWS 100000

static bool has_had_enough(void *user, int64_t rows) {
    (void)user;
    return rows > ENOUGH_ROWS || ran_long();
}

static void check_notice(void *user, const char *message) {
    (void)user;
    require(lch_utf8_valid(lch_span_of(message)), "a notice in UTF-8");
}

void watch_catalog(lochan_catalog *catalog) {
    lochan_catalog_observe(catalog, check_notice, has_had_enough, NULL);
}

lochan_catalog *open_catalog(void) {
    lochan_catalog *catalog;
    const char *const *properties = OPTIONS("type", "sql", "uri", "", "warehouse", HERE, "threads",
                                            "1", "memory-limit", "64MB");
    require(lochan_catalog_open("default", properties, &catalog, NULL) == LOCHAN_OK, "a catalog");
    watch_catalog(catalog);
    return catalog;
}

void check_status(lochan_status status, const lochan_error *error) {
    if (status == LOCHAN_OK)
        return;
    if (verbose)
        fprintf(stderr, "refused: %s\n", error->message);
    require(error->status == status && *error->message, "an error that says what is wrong");
    require(lch_utf8_valid(lch_span_of(error->message)), "an error in UTF-8");
}

/* Printing visits every value, so the sanitizers see an offset or an index that is wrong. */
void print_rows(lochan_catalog *catalog, struct ArrowArrayStream *rows, const char *format) {
    lochan_error error = {0};
    int sink = memfd_create("rows", 0);
    check_status(lochan_stream_print(catalog, rows, format, sink, NULL, &error), &error);
    close(sink);
}

void run_script(lochan_catalog *catalog, const archive *files) {
    static const char *const formats[] = {"json", "csv", "table", "parquet"};
    lch_arena arena = {0};
    char *script = lch_arena_text(&arena, archive_find(files, "script"));
    archive_extract(files);
    for (const char *line; (line = strsep(&script, "\n")) && !ran_long();) {
        lochan_error error = {0};
        struct ArrowArrayStream rows = {0};
        lochan_sql_is_complete(line);
        check_status(lochan_sql(catalog, line, &rows, &error), &error);
        if (rows.release)
            print_rows(catalog, &rows, formats[strlen(line) % LCH_COUNT(formats)]);
    }
    lch_arena_free(&arena);
}

void fuzz_statements(const archive *files) {
    lochan_catalog *catalog = open_catalog();
    run_script(catalog, files);
    lochan_catalog_free(catalog);
}
