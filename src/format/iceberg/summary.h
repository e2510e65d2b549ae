/* A snapshot's summary: its operation, what it added and removed, and the totals. */
#pragma once

#include "base/map.h"
#include "format/iceberg/manifest.h"

typedef struct {
    int64_t files[LCH_CONTENTS], rows[LCH_CONTENTS], bytes;
} lch_file_tally;

/* Starts as {0}. */
typedef struct {
    lch_file_tally added, removed;
    lch_map partitions;
} lch_summary;

/* Counts an entry whose state is ADDED or DELETED. */
lochan_status lch_summary_count(lch_summary *summary, lch_arena *arena, const lch_entry *entry,
                                lochan_error *err);

lochan_status lch_summary_finish(const lch_summary *summary, const lch_snapshot_files *files,
                                 const lch_change *change, lch_options *out, lochan_error *err);

/* A stored summary, without the operation. */
lochan_status lch_iceberg_summary(lch_arena *arena, const lch_table *table,
                                  const lch_version *version, lch_options *out, lochan_error *err);
