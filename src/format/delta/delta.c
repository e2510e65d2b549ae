#include "format/delta/delta.h"

#include "format/delta/carry.h"
#include "format/delta/deletion_vectors.h"
#include "format/delta/history.h"
#include "format/delta/layout.h"
#include "format/delta/load.h"
#include "format/delta/named_files.h"
#include "format/delta/paths.h"
#include "format/delta/planning.h"
#include "format/delta/write.h"

const lch_format lch_delta_format = {
    .name = "delta",
    .listed_by_folder = true,
    .has_rules = true,
    .names_ignore_case = true,
    .nulls_empty_partitions = true,
    .restores_definition = true,
    .adopts_files = true,
    .replaces_spec = true,
    .detect = lch_delta_detect,
    .load = lch_delta_load,
    .load_history = lch_delta_load_history,
    .stored_type = lch_delta_stored_type,
    .widens = lch_delta_widens,
    .lasting_id = lch_delta_lasting_id,
    .create = lch_delta_create,
    .plan = lch_delta_plan,
    .plan_feed = lch_delta_plan_feed,
    .read_positions = lch_delta_read_positions,
    .write_policy = lch_delta_write_policy,
    .place_file = lch_delta_place_file,
    .place_feed_file = lch_delta_place_feed_file,
    .write_positions = lch_delta_write_positions,
    .stage = lch_delta_stage,
    .publish = lch_delta_publish,
    .has_landed = lch_delta_has_landed,
    .written_spec = lch_delta_written_spec,
    .summary = lch_delta_summary,
    .reachable_files = lch_delta_reachable_files,
    .retained_files = lch_delta_retained_files,
    .is_own_name = lch_delta_is_own_name,
    .carry_overlay = lch_delta_carry_overlay,
};
