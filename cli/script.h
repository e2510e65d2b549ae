/* Runs SQL, and shows what it gives. */
#pragma once

#include "arguments.h"

#include <lochan/lochan.h>

/* The text of a file, or for NULL and "-" of standard input. NULL after saying what is wrong. */
char *read_sql(const char *path);

/* False, after saying so, if the format would put binary data on a terminal. */
bool suits_output(const arguments *args);

/* Prints or saves the rows, and returns the exit status. */
int show_rows(lochan_catalog *catalog, const arguments *args, struct ArrowArrayStream *rows);

/* Both return the exit status. */
int run_script(lochan_catalog *catalog, const arguments *args, const char *text);

/* The statements come from the argument, the file, or else standard input. */
int run_sql(lochan_catalog *catalog, const arguments *args);
