/* Table features: those that a protocol asks for, and those that Lochan has. */
#pragma once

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
    unsigned flag;
    const char *name;
    int32_t reader_version, writer_version; /* the first that have it */
    const char *title;                      /* of one that readers need */
} lch_delta_known_feature;

/* Those that Lochan can turn on. The last has no flag and no name. */
extern const lch_delta_known_feature lch_delta_features[];

/* Whether the feature is listed, or implied by a version from before features were listed. */
bool lch_delta_supports(const lch_delta_protocol *protocol, const char *name);

/* Refuses, by name, what Lochan cannot read. */
lochan_status lch_delta_check_readable(const lch_delta_protocol *protocol, lochan_error *err);

/* Why Lochan must not write to such a table, or NULL. */
lochan_status lch_delta_why_read_only(lch_arena *arena, const lch_delta_protocol *protocol,
                                      const char **out, lochan_error *err);
