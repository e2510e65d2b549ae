/* A picture of a table: one HTML page with no script, which asks for nothing else. */
#pragma once

#include "engine/report/figures.h"

lochan_status lch_report_page(lch_arena *arena, const lch_figures *figures, lch_buffer *out,
                              lochan_error *err);

/* Pieces of the page. */

#define LCH_SPEC_COLOURS 6
extern const char lch_report_style[];

lochan_status lch_report_map(lch_arena *arena, const lch_figures *figures, lch_buffer *out,
                             lochan_error *err);

static inline const char *lch_partition_label(const lch_partition_figures *partition) {
    return *partition->name ? partition->name : "unpartitioned";
}
