#pragma once

#include "table/adoption.h"

/* If "true", new files go into LCH_SEPARATE_DATA. */
#define LCH_DELTA_SEPARATE_DATA "lochan.separateData"

/* Adds the properties that a new table at `location` needs to read another's files. */
lochan_status lch_delta_adopt(lch_arena *arena, const char *location, const lch_adoption *adoption,
                              lch_options *properties, lochan_error *err);

bool lch_delta_separates_data(const lch_table *table);
