#pragma once

#include "table/adoption.h"

/* Readies a blank table for another's files, and adds the properties that it then needs. */
lochan_status lch_iceberg_adopt(lch_table *blank, const lch_adoption *adoption,
                                lch_options *properties, lochan_error *err);
