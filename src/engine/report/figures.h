/* The figures that a report shows. They come from metadata alone. */
#pragma once

#include "table/format.h"

#define LCH_SIZE_CLASSES 11 /* of files: under 4 KB, and then each four times the last */
#define LCH_LISTED_VERSIONS 200

typedef struct {
    int64_t files, bytes, files_read, bytes_read;
} lch_volume;

typedef struct {
    const char *name; /* "store_id=S01/ts_day=2024-03-01" */
    const lch_slice *first;
    size_t spec; /* its index in the table's */
    lch_volume volume;
    int64_t overlaid_files; /* those with deletes or logs */
} lch_partition_figures;

typedef struct {
    int64_t files, rows, bytes; /* rows are -1 if some overlay does not say */
} lch_overlay_total;

typedef struct {
    const lch_version *version;
    const char *spec; /* that its new files were written under, or NULL if it has none */
} lch_version_figures;

typedef struct {
    const lch_table *table;
    const char *filter; /* or NULL */
    lch_volume volume;
    int64_t rows; /* before deletes; -1 if unknown */
    int64_t median_file_bytes, size_classes[LCH_SIZE_CLASSES];

    const char **spec_names; /* per spec of the table, as are the volumes */
    lch_volume *spec_volumes;
    lch_partition_figures **partitions; /* largest first */
    size_t partition_count, partitions_read;

    int64_t overlaid_files;
    lch_overlay_total overlays[LCH_KEYED_LOG + 1]; /* by kind */

    lch_version_figures *versions; /* the newest LCH_LISTED_VERSIONS, newest first */
    size_t version_count;
} lch_figures;

static inline int64_t lch_size_class_limit(size_t size_class) {
    return INT64_C(4096) << 2 * size_class;
}

/* `filtered` is the current version's plan for `filter`. Both may be NULL. */
lochan_status lch_table_figures(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                const char *filter, const lch_plan *filtered, lch_figures *out,
                                lochan_error *err);
