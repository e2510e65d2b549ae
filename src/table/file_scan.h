/* Reads one data file as rows of a table: finds each field's values, skips row groups and pages,
 * and filters. Overlays are the engine's, which passes in the positions to leave out. */
#pragma once

#include "column/stream.h"
#include "table/slice.h"

typedef struct {
    _Atomic int64_t groups, groups_read, pages_read, rows_read, rows_kept;
} lch_scan_counters;

typedef struct {
    const lch_table *table; /* for its name mapping */
    /* The batches have this shape. A top-level field is also found by id inside a file's structs.
     */
    const lch_field *schema;
    /* One flag per column, or NULL for all. The rest come as vectors of kind NULL. */
    const bool *wanted;
    const lch_filter *filter;    /* bound to `schema`, or NULL; the slice's residual is applied */
    bool with_positions;         /* adds a last INT64 column: the row's number in the file */
    lch_scan_counters *counters; /* may be NULL */
    const lch_pruner *pruner;    /* the filter's lch_column_pruner, to share among files, or NULL */
} lch_file_request;

/* An open file, which threads may share. The request and the slice outlive it. */
typedef struct lch_file_scan lch_file_scan;

/* The slice's spec may be NULL. */
lochan_status lch_file_scan_open(lch_context *ctx, const lch_file_request *request,
                                 const lch_slice *slice, lch_file_scan **out, lochan_error *err);
void lch_file_scan_close(lch_file_scan *scan); /* accepts NULL */

/* The rows of one of `shares` parts of the file, in order, without the ascending row numbers in
 * `deleted`. The scan and `deleted` outlive the stream. */
lochan_status lch_file_scan_read(lch_file_scan *scan, size_t share, size_t shares,
                                 const int64_t *deleted, size_t deleted_count, lch_stream **out,
                                 lochan_error *err);

/* All of a small file's rows as one flat batch, as for an overlay. */
lochan_status lch_file_read_all(lch_context *ctx, const lch_file_request *request,
                                const lch_slice *slice, lch_vector **out, lochan_error *err);

/* A copy of a file's schema in which each field has the id that the table knows it by, or
 * LCH_NO_ID. `schema` is the table's, at the version being read. */
lochan_status lch_file_schema_resolve(lch_arena *arena, const lch_table *table,
                                      const lch_field *schema, const lch_field *file_schema,
                                      lch_field *out, lochan_error *err);
