/* The interactive shell. */
#pragma once

#include "arguments.h"

#include <lochan/lochan.h>

int run_shell(lochan_catalog *catalog, const arguments *args);
