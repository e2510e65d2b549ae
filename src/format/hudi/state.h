/* What a loaded Hudi table holds beyond the neutral model. */
#pragma once

#include "base/map.h"
#include "table/table.h"

#define LCH_HUDI_FOLDER ".hoodie"
#define LCH_HUDI_PARTITION_MARKER ".hoodie_partition_metadata"
#define LCH_HUDI_COMMIT_TIME "_hoodie_commit_time"
#define LCH_HUDI_RECORD_KEY "_hoodie_record_key"
#define LCH_HUDI_IS_DELETED "_hoodie_is_deleted"

/* From this table version on, instants have completion times, and a log has one writer. */
#define LCH_HUDI_COMPLETION_VERSION 8

/* The digits of yyyyMMddHHmmssSSS as a number. */
typedef int64_t lch_hudi_time;

typedef struct {
    const char *path; /* below the table's folder */
    int64_t bytes;
    bool has_changes;
} lch_hudi_written;

/* An instant of the active timeline that writes rows. */
typedef struct {
    lch_hudi_time begun, completed; /* the same where the table has no completion times */
    const char *action;
    const char *path; /* of its metadata; NULL while it is pending */
    bool saved;       /* by a savepoint */
    bool is_service;  /* a pending compaction or clustering, which will change no row */
    bool staged;      /* known to this process alone */

    const char *operation, *schema_json; /* may be NULL */
    bool lists_files;
    lch_hudi_written *written;
    size_t written_count;
    const char **replaced; /* file groups, as partition/id */
    size_t replaced_count;
    int64_t inserts, updates, deletes;
    lch_options notes; /* its extra metadata, but for the schema */
} lch_hudi_instant;

typedef struct {
    const char *folder;
    lch_hudi_instant *instants; /* in the order they began */
    size_t count;
    lch_hudi_time start; /* what began earlier, and is not listed, was archived */
    bool has_archive;
    const char *last_clean; /* the path of its metadata or of its plan, or NULL */
} lch_hudi_timeline;

typedef struct {
    lch_hudi_timeline timeline;
    const char **ordering; /* the fields that decide a merge; none if the later write wins */
    size_t ordering_count;
    const char *key; /* the column that logs are merged by, or NULL if no one column is the key */

    const char *schema_json;                /* the newest */
    bool describes_partitions;              /* the table's spec gives the folder of every row */
    bool names_keys;                        /* a record key is spelled name:value */
    const struct lch_hudi_staging *staging; /* NULL unless the table is staged */
} lch_hudi_state;

static inline const lch_hudi_state *lch_hudi_state_of(const lch_table *table) {
    return table->native;
}
