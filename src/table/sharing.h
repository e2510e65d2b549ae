/* Tables that share data files, after a conversion. Each leaves a record of the files it needs in
 * LCH_SHARING_FOLDER, under every table folder where they lie. Whatever removes committed data
 * files asks here first. Call these on the caller's thread. */
#pragma once

#include "table/table.h"

#define LCH_SHARING_FOLDER "_lochan_shared"

/* For a clean-up: takes out of `paths` the files that another table needs, with a notice. */
lochan_status lch_sharing_spare(lch_context *ctx, const lch_table *table, const char **paths,
                                size_t *count, lochan_error *err);

/* For a change that holds only if the files go: fails, naming the way forward, if another table
 * needs one of them. */
lochan_status lch_sharing_refuse(lch_context *ctx, const lch_table *table, const char *const *paths,
                                 size_t count, lochan_error *err);

/* Whether a table of this format was converted from in `folder`. It is then still a table, though
 * another format's metadata may lie beside its files. With a NULL format, any record counts. */
lochan_status lch_sharing_has_source(lch_context *ctx, const char *folder, const char *format,
                                     bool *found, lochan_error *err);

typedef struct {
    bool borrows;       /* the table came from a conversion */
    bool lends;         /* another table has a record in its folder */
    bool has_neighbour; /* and lies there, so files that are unknown to this table may be its */
} lch_sharing;

lochan_status lch_sharing_of(lch_context *ctx, const lch_table *table, lch_sharing *out,
                             lochan_error *err);

/* Records that both tables need the files. `target` is about to be created. */
lochan_status lch_sharing_record(lch_context *ctx, const lch_table *source, const lch_table *target,
                                 const char *const *paths, size_t count, lochan_error *err);

/* Gives up the table's claim on all borrowed files but `paths`, which its versions name. */
lochan_status lch_sharing_keep_only(lch_context *ctx, const lch_table *table,
                                    const char *const *paths, size_t count, lochan_error *err);

/* Removes the records of a table that is gone for good, or was never created. */
lochan_status lch_sharing_leave(lch_context *ctx, const lch_table *table, lochan_error *err);
