/* Looking after a table's history and files. `options` and `result` may be NULL. */
#pragma once

#include "engine/row_change.h"

/* Brings back the rows and the columns of an earlier version. */
lochan_status lch_restore(lch_transaction *txn, const lch_as_of *as_of, lochan_error *err);

/* Rewrites the files that may hold rows of `where` and are small, have deletes or belong to an old
 * spec, and commits unless there are none. A keyed table takes up to two commits: one merges logs
 * into their groups, and the next joins small groups. `result` is needed, and is set. */
lochan_status lch_optimize(lch_context *ctx, const lch_table *table, const lch_where *where,
                           const lch_write_options *options, lch_write_result *result,
                           lch_table **out, lochan_error *err);

/* Makes Parquet files part of the table where they lie. Each path may be a glob. */
lochan_status lch_add_files(lch_transaction *txn, const char *const *paths, size_t count,
                            const lch_write_options *options, lch_write_result *result,
                            lochan_error *err);

typedef struct {
    int64_t retention_ms; /* -1 for the table's own, or else a week */
    bool force;           /* allows a shorter retention than that */
    bool dry_run;
} lch_vacuum_request;

/* What was removed, or in a dry run would be. */
typedef struct {
    lch_table *table; /* the table afterwards, which `arena` owns */
    int64_t versions_expired, bytes;
    const char **paths; /* sorted */
    size_t path_count;
} lch_vacuum_result;

/* Commits the expiry of old versions, and then removes the files that no version needs. So it
 * cannot be part of a transaction. Where the log outlives the data, it only removes files. */
lochan_status lch_vacuum(lch_context *ctx, lch_arena *arena, const lch_table *table,
                         const lch_vacuum_request *request, lch_vacuum_result *out,
                         lochan_error *err);

/* DROP TABLE PURGE: removes the files inside the table's folder that its versions name. Call it
 * once the table has left its catalog. */
lochan_status lch_purge(lch_context *ctx, const lch_table *table, lochan_error *err);

/* The rows that changed in the versions from `from` to `to`, both included, followed by the columns
 * _change_type, _commit_version and _commit_timestamp. A `to` of {0} is the current version. */
lochan_status lch_table_changes(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const lch_as_of *from, const lch_as_of *to, lch_source **out,
                                lochan_error *err);
