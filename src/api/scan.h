/* The public handle of a scan. */
#pragma once

#include "api/call.h"

struct lochan_scan {
    lch_arena *arena; /* owns all of this */
    lochan_catalog *catalog;
    lch_table *table;
    lch_sql_scan_request request;
};
