/* The table properties that Delta gives a meaning. */
#pragma once

#include "format/delta/features.h"

#define LCH_DELTA_CONSTRAINT "delta.constraints." /* and its name */
#define LCH_DELTA_USE_VECTORS "delta.enableDeletionVectors"
#define LCH_DELTA_USE_WIDENING "delta.enableTypeWidening"
#define LCH_DELTA_USE_COMMIT_TIMES "delta.enableInCommitTimestamps"
#define LCH_DELTA_COMMIT_TIMES_VERSION "delta.inCommitTimestampEnablementVersion"
#define LCH_DELTA_COMMIT_TIMES_START "delta.inCommitTimestampEnablementTimestamp"
#define LCH_DELTA_CHECKPOINT_INTERVAL "delta.checkpointInterval"
#define LCH_DELTA_STATS_AS_JSON "delta.checkpoint.writeStatsAsJson"
#define LCH_DELTA_STATS_AS_STRUCT "delta.checkpoint.writeStatsAsStruct"
#define LCH_DELTA_INDEXED_COUNT "delta.dataSkippingNumIndexedCols"
#define LCH_DELTA_INDEXED_COLUMNS "delta.dataSkippingStatsColumns"

bool lch_delta_is_on(const lch_options *configuration, const char *key);

/* Checks a property that the user sets, and stores it under Delta's spelling of its key. Those that
 * speak of the protocol go to `needs` instead. */
lochan_status lch_delta_set_property(lch_arena *arena, lch_options *configuration,
                                     lch_option property, lch_delta_needs *needs,
                                     lochan_error *err);
void lch_delta_unset_property(lch_options *configuration, const char *key);

/* For how many milliseconds the log is kept, or -1 for good. */
lochan_status lch_delta_log_retention(const lch_options *configuration, int64_t *out,
                                      lochan_error *err);

/* The features that the properties turn on. */
unsigned lch_delta_configured_features(const lch_options *configuration);

/* Reads names such as "a, b.c" into `*paths`, a list of column expressions. */
struct lch_expr;
lochan_status lch_delta_column_list(lch_arena *arena, const char *text,
                                    const struct lch_expr ***paths, size_t *count,
                                    lochan_error *err);
