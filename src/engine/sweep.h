/* Removes a table's files. Only what a listing of its folder shows is ever removed, so nothing
 * outside it is, even behind a link. A file goes if an expired version was the last to need it, or
 * if it is an orphan: never committed, old, and not possibly someone else's. */
#pragma once

#include "base/map.h"
#include "engine/maintain.h"
#include "storage/storage.h"
#include "table/sharing.h"

/* Start it with its first three members. */
typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;

    lch_sharing sharing;
    const char *root;
    lch_file_info *files;
    size_t file_count;
    lch_map listed;

    lch_map committed, needed; /* paths, before and after the expiry */
    lch_map needed_names;      /* of needed files that the listing does not show under that path */
    lch_map own_folders;       /* those that directly hold a file of the table */
    lch_map own_trees; /* those just below the root that hold one at any depth, or get new ones */
    lch_map foreign_folders; /* a verdict for each folder that was looked at */

    const char *metadata; /* the path of the table's newest metadata file */
    /* The chosen files, in two kinds. A state is a metadata file that is a table by itself. */
    const char **states, **others;
    size_t state_count, other_count;
} lch_sweep;

lochan_status lch_sweep_list(lch_sweep *work, lochan_error *err);

/* Both add to `set`, which is `committed` or, once the folder is listed, `needed`. */
lochan_status lch_sweep_note(lch_sweep *work, const char **paths, size_t count, lch_map *set,
                             lochan_error *err);
lochan_status lch_sweep_note_reachable(lch_sweep *work, const lch_table *table, lch_map *set,
                                       lochan_error *err);

/* Sets the paths and the bytes of `out` to the files that may go. Younger orphans stay. */
lochan_status lch_sweep_choose(lch_sweep *work, int64_t orphan_cutoff_ms, lch_vacuum_result *out,
                               lochan_error *err);
lochan_status lch_sweep_remove(const lch_sweep *work, lochan_error *err); /* those files */

/* In place of all those steps: removes the files that the table's versions name. */
lochan_status lch_sweep_purge(lch_sweep *work, lochan_error *err);
