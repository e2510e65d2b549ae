/* Manifest lists and manifests. */
#pragma once

#include "format/iceberg/metadata.h"
#include "format/iceberg/values.h"

typedef enum {
    LCH_ENTRY_EXISTING,
    LCH_ENTRY_ADDED,
    LCH_ENTRY_DELETED,
    LCH_ENTRY_STATES
} lch_entry_state;
typedef enum { LCH_DATA, LCH_POSITION_DELETES, LCH_EQUALITY_DELETES, LCH_CONTENTS } lch_content;

/* Field ids in a position delete file. */
#define LCH_DELETE_PATH_ID 2147483546
#define LCH_DELETE_POSITION_ID 2147483545

/* What a manifest holds in one partition field. A bound's `data` is NULL if there is none. */
typedef struct {
    bool has_null, has_nan, nan_is_known;
    lch_span lower, upper;
} lch_partition_range;

typedef struct {
    const char *path; /* as recorded */
    int64_t bytes;
    const lch_spec *spec;
    bool holds_deletes;
    int64_t sequence, min_sequence, snapshot_id;
    int64_t files[LCH_ENTRY_STATES], rows[LCH_ENTRY_STATES]; /* -1 if unknown */
    lch_partition_range *ranges; /* one per field of the spec, or NULL */
} lch_manifest;

typedef struct {
    lch_manifest *items;
    size_t count;
} lch_manifests;

static inline bool lch_manifest_is_spent(const lch_manifest *manifest) {
    return manifest->files[LCH_ENTRY_EXISTING] == 0 && manifest->files[LCH_ENTRY_ADDED] == 0;
}

/* An entry's maps and lists stay encoded as Avro arrays, until something needs a value of them. */
typedef enum {
    LCH_COLUMN_SIZES,
    LCH_VALUE_COUNTS,
    LCH_NULL_COUNTS,
    LCH_NAN_COUNTS,
    LCH_LOWER_BOUNDS,
    LCH_UPPER_BOUNDS,
    LCH_SPLIT_OFFSETS,
    LCH_EQUALITY_IDS,
    LCH_ENTRY_ARRAYS
} lch_entry_array;

/* A file in a manifest, with inherited numbers filled in. Absent spans have NULL `data`, and absent
 * numbers are -1. */
typedef struct {
    lch_entry_state state;
    lch_content content;
    int64_t snapshot_id, sequence, file_sequence;
    lch_span path; /* as recorded */
    lch_span format;
    const lch_spec *spec;
    const lch_value *partition;
    int64_t rows, bytes, sort_order_id, first_row_id;
    lch_span arrays[LCH_ENTRY_ARRAYS];
    lch_span key_metadata, referenced_path;
    int64_t content_offset, content_bytes; /* of a deletion vector */
} lch_entry;

static inline lch_entry lch_entry_of_new_file(lch_content content, const char *path, int64_t rows) {
    return (lch_entry){.state = LCH_ENTRY_ADDED,
                       .content = content,
                       .path = lch_span_of(path),
                       .format = lch_span_of("PARQUET"),
                       .rows = rows,
                       .sort_order_id = -1,
                       .first_row_id = -1,
                       .content_offset = -1,
                       .content_bytes = -1};
}

typedef struct {
    void **items;
    size_t count;
} lch_kept;

/* The manifests of a version, which may be NULL. */
lochan_status lch_manifest_list_read(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                     const lch_version *version, lch_manifests *out,
                                     lochan_error *err);

/* Sees each live entry, on any thread, and may set `*kept`. The entry lasts only for the call. */
typedef lochan_status lch_entry_visitor(void *state, lch_arena *arena, const lch_entry *entry,
                                        void **kept, lochan_error *err);
lch_entry_visitor lch_entry_keep; /* keeps a copy, whose spans end with NUL */

/* Visits the manifests in parallel. `*out` has what was kept of each, in order. */
lochan_status lch_manifests_visit(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                  lch_manifests manifests, lch_entry_visitor *visit, void *state,
                                  lch_kept **out, lochan_error *err);

/* A copy of an entry's partition that `arena` owns, or NULL when memory runs out. */
const lch_value *lch_partition_copy(lch_arena *arena, const lch_entry *entry);
lch_file_kind lch_entry_file_kind(const lch_entry *entry);

/* Where the files of one new snapshot go. */
typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    lch_written *written;
    int64_t snapshot_id, sequence;
    const lch_version *parent;
    const char *folder, *uuid;
    size_t manifest_count;
} lch_snapshot_files;

/* Writes one or more entries of one spec, all of data or all of deletes. */
lochan_status lch_manifest_write(lch_snapshot_files *files, lch_kept entries, lch_manifest *out,
                                 lochan_error *err);
lochan_status lch_manifest_list_write(lch_snapshot_files *files, lch_manifests manifests,
                                      const char **path, lochan_error *err);
