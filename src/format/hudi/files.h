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

/* The files of all groups that were not replaced, superseded slices included. They are sorted by
 * partition and group, and then oldest first. A file that a commit names may be gone. */
lochan_status lch_hudi_list_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_hudi_time version, lch_hudi_file ***files, size_t *count,
                                  lochan_error *err);
