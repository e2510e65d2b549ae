/* Encodes the Avro files of the timeline from JSON of the same shape. */
#pragma once

#include "base/buffer.h"

typedef enum {
    LCH_HUDI_COMMIT_RECORD,
    LCH_HUDI_REPLACE_RECORD,
    LCH_HUDI_REPLACE_PLAN,
    LCH_HUDI_COMPACTION_PLAN,
    LCH_HUDI_ROLLBACK_PLAN,
    LCH_HUDI_ROLLBACK_RECORD,
    LCH_HUDI_CLEAN_PLAN,
    LCH_HUDI_CLEAN_RECORD
} lch_hudi_record;

/* A member that `json` lacks is null if it may be, and else empty or 0. The buffer is checked and
 * freed. */
lochan_status lch_hudi_encode(lch_arena *arena, lch_hudi_record kind, lch_buffer *json,
                              lch_span *out, lochan_error *err);
