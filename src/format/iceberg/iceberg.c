#include "format/iceberg/iceberg.h"

#include "format/iceberg/carry.h"
#include "format/iceberg/create.h"
#include "format/iceberg/delete_files.h"
#include "format/iceberg/inspect.h"
#include "format/iceberg/locate.h"
#include "format/iceberg/named_files.h"
#include "format/iceberg/planning.h"
#include "format/iceberg/policy.h"
#include "format/iceberg/publish.h"
#include "format/iceberg/schema.h"
#include "format/iceberg/stage.h"
#include "format/iceberg/summary.h"

const lch_format lch_iceberg_format = {
    .name = "iceberg",
    .adopts_files = true,
    .detect = lch_iceberg_detect,
    .load = lch_iceberg_load,
    .identify = lch_iceberg_identify,
    .stored_type = lch_iceberg_stored_type,
    .create = lch_iceberg_create,
    .plan = lch_iceberg_plan,
    .read_positions = lch_iceberg_read_positions,
    .read_keys = lch_iceberg_read_keys,
    .write_policy = lch_iceberg_write_policy,
    .place_file = lch_iceberg_place_file,
    .write_positions = lch_iceberg_write_positions,
    .stage = lch_iceberg_stage,
    .publish = lch_iceberg_publish,
    .has_landed = lch_iceberg_has_landed,
    .inspect = lch_iceberg_inspect,
    .written_spec = lch_iceberg_written_spec,
    .summary = lch_iceberg_summary,
    .reachable_files = lch_iceberg_reachable_files,
    .carry_table = lch_iceberg_carry_table,
    .carry_slice = lch_iceberg_carry_slice,
    .carry_overlay = lch_iceberg_carry_overlay,
};
