/* A scan's unit of work: one file, and all that is needed to read its live rows. */
#pragma once

#include "expr/prune.h"
#include "table/table.h"

typedef enum { LCH_PARQUET_FILE, LCH_AVRO_FILE, LCH_ORC_FILE, LCH_OTHER_FILE } lch_file_kind;

/* As Iceberg spells it; NULL for LCH_OTHER_FILE. */
static inline const char *lch_file_kind_name(lch_file_kind kind) {
    static const char *const names[LCH_OTHER_FILE + 1] = {
        [LCH_PARQUET_FILE] = "PARQUET", [LCH_AVRO_FILE] = "AVRO", [LCH_ORC_FILE] = "ORC"};
    return names[kind];
}

typedef enum { LCH_DELETED_POSITIONS, LCH_DELETED_KEYS, LCH_KEYED_LOG } lch_overlay_kind;

/* Changes to a slice that are stored apart from its file, and loaded only when it is read. One
 * that applies to several slices of a plan is the same object in each. */
typedef struct {
    lch_overlay_kind kind;
    const char *path; /* to open; with `offset`, it identifies the overlay */
    int64_t offset;
    int64_t rows, bytes;
    const lch_field *keys; /* DELETED_KEYS: a struct of the leaf fields, even dropped ones */
    const void *native;
} lch_overlay;

/* Some of a file: the shares from `first` up to `end`, when it is divided into `of`. {0} is all. */
typedef struct {
    size_t first, end, of;
} lch_shares;

typedef struct {
    const char *path; /* to open; it identifies the slice */
    lch_file_kind kind;
    const lch_spec *spec;
    const lch_value *partition; /* one per field of the spec */
    int64_t rows, bytes;        /* of the file, before overlays */

    const lch_overlay **overlays;
    size_t overlay_count;
    lch_residual residual; /* the part of the plan's filter that metadata could not settle */
    const struct lch_merge_rule *merge; /* set if the overlays are keyed logs */
    lch_shares shares;                  /* set where workers divide a file among them */
    int64_t sequence; /* in a keyed table: of the last version to write to it, or 0 if unknown */

    /* Only in a slice that is being added. */
    const lch_column_stats *stats;
    size_t stat_count;
    const int64_t *split_offsets;
    size_t split_count;
    int32_t sort_order_id;
    const struct lch_group_write *group; /* in a keyed table */

    const void *native;
} lch_slice;

/* The slice's value for the identity field of a column, or NULL if its spec has none. */
static inline const lch_value *lch_identity_value(const lch_slice *slice, int32_t source_id) {
    for (size_t i = 0; slice->spec && i < slice->spec->count; i++) {
        const lch_partition_field *field = &slice->spec->fields[i];
        if (field->source_id == source_id && field->transform.kind == LCH_IDENTITY &&
            !field->derived)
            return &slice->partition[i];
    }
    return NULL;
}
