/* lochan advise. */
#pragma once

#include "arguments.h"

#include <lochan/lochan.h>

int run_advise(lochan_catalog *catalog, const arguments *args); /* returns the exit status */
