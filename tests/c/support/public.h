/* Short ways to drive the public API. A failure fails the test. */
#pragma once

#include "support/check.h"

#include <lochan/lochan.h>

#define OPTIONS(...) ((const char *const[]){__VA_ARGS__, NULL})

lochan_catalog *open_catalog(const char *type, const char *warehouse, const char *threads);
lochan_table *open_table(lochan_catalog *catalog, const char *name);
void run_sql(lochan_catalog *catalog, const char *text);

/* The rows of a query. The stream lasts until the next call on this thread. */
struct ArrowArrayStream *rows_of(lochan_catalog *catalog, const char *query);

/* Reads a stream as CSV with semicolons between lines, such as "id,name;1,a". Free the text. */
char *stream_text(lochan_catalog *catalog, struct ArrowArrayStream *rows);
void assert_stream(lochan_catalog *catalog, struct ArrowArrayStream *rows, const char *expected);
void assert_query(lochan_catalog *catalog, const char *query, const char *expected);

size_t count_files(const char *folder); /* at any depth, but for the catalog's own */
