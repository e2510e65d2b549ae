/* Runs SQL, and shows what it gives. */
#pragma once

#include "arguments.h"

#include <lochan/lochan.h>

/* Both return the exit status. */
int run_script(lochan_catalog *catalog, const arguments *args, const char *text);

/* The statements come from the argument, the file, or else standard input. */
int run_sql(lochan_catalog *catalog, const arguments *args);
