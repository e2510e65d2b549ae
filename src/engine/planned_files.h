/* The files of a plan, as rows. */
#pragma once

#include "column/stream.h"
#include "table/plan.h"

/* One row per slice, with the columns that lochan_scan_files documents. */
lochan_status lch_planned_files(lch_arena *arena, const lch_plan *plan, lch_source **out,
                                lochan_error *err);
