#include "format/delta/delta.h"

#include "format/delta/deletion_vectors.h"
#include "format/delta/history.h"
#include "format/delta/load.h"
#include "format/delta/planning.h"

const lch_format lch_delta_format = {
    .name = "delta",
    .has_rules = true,
    .names_ignore_case = true,
    .restores_definition = true,
    .detect = lch_delta_detect,
    .load = lch_delta_load,
    .plan = lch_delta_plan,
    .plan_feed = lch_delta_plan_feed,
    .read_positions = lch_delta_read_positions,
    .summary = lch_delta_summary,
    .reachable_files = lch_delta_reachable_files,
    .retained_files = lch_delta_retained_files,
};
