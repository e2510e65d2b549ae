/* Finds the files of a table whose definition is known, one depth of folders at a time. */
#pragma once

#include "format/hive/folder.h"
#include "format/hive/state.h"

/* A folder of files. Several may have one name, if they spell the same values differently. */
typedef struct {
    const char *name;
    lch_value *values; /* one per field of the spec */
    bool registered;   /* or the table registers none */
    bool excluded;     /* by the plan's filter, and only there to be tallied */
    const lch_hive_file *files;
    size_t file_count;
} lch_hive_leaf;

typedef struct {
    lch_hive_leaf *leaves; /* none is empty */
    size_t count;
    /* Where partitions are registered: a path that does not fit the definition, or NULL. In other
     * tables that is an error. */
    const char *misfit;
} lch_hive_leaves;

/* Opens no folder that `plan`, which may be NULL, cannot match. What is staged counts as done. */
lochan_status lch_hive_walk(lch_context *ctx, lch_arena *arena, const lch_table *table,
                            const lch_plan *plan, lch_hive_leaves *out, lochan_error *err);

/* Finds, however their folders are spelled, the stored files of these partitions that the staged
 * table neither adds nor removes. */
lochan_status lch_hive_walk_to(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               const lch_names *partitions, lch_hive_leaves *out,
                               lochan_error *err);

/* Appends the paths of all the table's files. */
lochan_status lch_hive_live_files(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_names *out, lochan_error *err);
