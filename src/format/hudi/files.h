/* The base files and logs that belong to a version, from the folders and from the commits. */
#pragma once

#include "format/hudi/state.h"

typedef struct {
    const char *path; /* below the table's folder */
    lch_span partition, id;
    bool is_log;
    lch_hudi_time time; /* in its name */
    int64_t log_version;
    int64_t bytes;
    lch_hudi_time *writers; /* the commits that say they put changes into it */
    size_t writer_count;
} lch_hudi_file;

/* What the name says of a file that the table has planned or placed. */
lch_hudi_file lch_hudi_file_at(const lch_table *table, const char *path);

/* The group of a file, as partition/id. NULL when memory runs out. */
const char *lch_hudi_group_of(lch_arena *arena, const lch_hudi_file *file);

/* What the folders hold, committed or not. */
typedef struct {
    lch_hudi_file *files;
    size_t count;
    const char **markers; /* that of each partition, as a path to open */
    size_t marker_count;
} lch_hudi_stored;

lochan_status lch_hudi_walk(lch_context *ctx, lch_arena *arena, const lch_table *table,
                            lch_hudi_stored *out, lochan_error *err);

/* Removes the files, and the checksums that Hadoop keeps beside them. */
lochan_status lch_hudi_remove(lch_context *ctx, const char *const *paths, size_t count,
                              lochan_error *err);

/* The path of such a checksum. NULL when memory runs out. */
const char *lch_hudi_checksum_path(lch_arena *arena, const char *path);

/* The files of all groups that were not replaced, superseded slices included. They are sorted by
 * partition and group, and then oldest first. A file that a commit names may be gone. */
lochan_status lch_hudi_list_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_hudi_time sequence, lch_hudi_file ***files, size_t *count,
                                  lochan_error *err);

lochan_status lch_hudi_reachable_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                       const char ***paths, size_t *count, lochan_error *err);
