/* What Lochan keeps of a Hive table. Its files are not among that: each plan lists them. */
#pragma once

#include "base/names.h"
#include "table/derived.h"
#include "table/format.h"

/* In a table's folder, where the names of its folders would not tell the definition. */
#define LCH_HIVE_DEFINITION_FILE "_lochan_hive.json"
/* Keeps other tables out of the folder of a catalog table that has no rows. */
#define LCH_HIVE_MARKER_FILE "_SUCCESS"

/* A file that is written, and not yet in its place. */
typedef struct {
    const char *path, *target;
    const char *partition; /* its name */
    int64_t rows, bytes;
} lch_hive_new_file;

typedef struct lch_hive_state {
    lch_derivations derivations;
    /* The definition as the catalog, or else the folder, holds it. NULL if it was inferred. */
    const char *declared;
    bool in_catalog;      /* the catalog holds, or will hold, the definition */
    lch_names registered; /* sorted */
    /* The listing from the load, if that was for one query. */
    const struct lch_hive_folder *seen;
    /* On S3, files of a write in progress lie in folders that are not registered yet. */
    atomic_bool is_being_written;

    /* Only in a staged table. */
    const struct lch_hive_state *loaded; /* NULL for a table that is new */
    bool over_files;                     /* it is new, and its folder has data already */
    bool redefined, emptied;
    bool has_read; /* a change went by which partitions there are */
    lch_hive_new_file *added;
    size_t added_count;
    lch_names removed;     /* paths, sorted */
    lch_names to_register; /* sorted */
} lch_hive_state;

static inline lch_hive_state *lch_hive_state_of(const lch_table *table) {
    return table->native;
}

static inline size_t lch_hive_depth(const lch_table *table) {
    return lch_hive_state_of(table)->derivations.stored_count;
}
