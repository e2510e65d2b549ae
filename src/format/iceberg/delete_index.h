/* Which delete files apply to which data files. */
#pragma once

#include "base/map.h"
#include "format/iceberg/manifest.h"

/* An overlay's `native` is its entry. */
typedef struct lch_delete_file {
    lch_overlay overlay;
    lch_span first_path, last_path; /* bounds on the data files that it names, if known */
    struct lch_delete_file *older;  /* the next under the same key of the index */
    atomic_bool in_use;
} lch_delete_file;

typedef struct {
    lch_kept *files; /* of each manifest, as lch_delete_file */
    lch_map by_path, by_partition;
    lch_delete_file *global;
    size_t count;
} lch_delete_index;

/* Reads delete manifests. Keys of equality deletes take their types from `schema` if it has them.
 */
lochan_status lch_delete_index_build(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     const lch_field *schema, lch_manifests manifests,
                                     lch_delete_index *out, lochan_error *err);

/* The overlays of a data file, each the start of an lch_delete_file. Any thread may call it. */
lochan_status lch_delete_index_find(const lch_delete_index *index, lch_arena *arena,
                                    const lch_entry *data, const lch_overlay ***overlays,
                                    size_t *count, lochan_error *err);
