/* Raises a protocol as far as the features in use need, and no further. */
#pragma once

#include "base/context.h"
#include "format/delta/actions.h"

/* From these versions on, a protocol lists its features. */
#define LCH_DELTA_LISTING_READER 3
#define LCH_DELTA_LISTING_WRITER 7

typedef enum {
    LCH_DELTA_APPEND_ONLY = 1 << 0,
    LCH_DELTA_INVARIANTS = 1 << 1,
    LCH_DELTA_CHECK_CONSTRAINTS = 1 << 2,
    LCH_DELTA_CHANGE_FEED = 1 << 3,
    LCH_DELTA_GENERATED_COLUMNS = 1 << 4,
    LCH_DELTA_COLUMN_MAPPING = 1 << 5,
    LCH_DELTA_IDENTITY_COLUMNS = 1 << 6,
    LCH_DELTA_DELETION_VECTORS = 1 << 7,
    LCH_DELTA_TIMESTAMP_NTZ = 1 << 8,
    LCH_DELTA_TYPE_WIDENING = 1 << 9,
    LCH_DELTA_V2_CHECKPOINT = 1 << 10,
    LCH_DELTA_VACUUM_CHECK = 1 << 11,
    LCH_DELTA_COMMIT_TIMESTAMPS = 1 << 12,
    LCH_DELTA_DOMAIN_METADATA = 1 << 13,
    LCH_DELTA_COLUMN_DEFAULTS = 1 << 14
} lch_delta_feature;

typedef struct {
    unsigned features;
    int32_t reader_version, writer_version; /* the least that the user asked for, or 0 */
} lch_delta_needs;

/* The feature that a protocol lists under this name, or 0 if Lochan cannot turn it on. */
unsigned lch_delta_feature_named(const char *name);
unsigned lch_delta_features_of(const lch_delta_protocol *protocol);

/* `present` is NULL for a new table. It is given back if it serves. */
lochan_status lch_delta_protocol_for(lch_arena *arena, const lch_delta_protocol *present,
                                     lch_delta_needs needs, const lch_delta_protocol **out,
                                     lochan_error *err);

/* Gives a notice for each feature that `after` newly asks of readers. */
void lch_delta_announce_features(lch_context *ctx, const char *label,
                                 const lch_delta_protocol *before, const lch_delta_protocol *after);
