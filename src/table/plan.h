/* Choosing the slices that a filter needs. A format walks its metadata and asks the planner. */
#pragma once

#include "table/slice.h"

typedef struct {
    _Atomic int64_t files, files_after_partition, files_read, bytes, bytes_read;
} lch_spec_tally;

typedef struct {
    const lch_table *table;
    const lch_version *version; /* NULL for a table that has none */
    const lch_field *schema;    /* what the filter is bound to */
    const lch_filter *filter;
    /* Tally every file, even under metadata that could be skipped whole. */
    bool tally_all;

    lch_slice **slices; /* oldest first, where the format knows */
    size_t count;
    lch_spec_tally *tallies; /* one per spec of the table, counted only with `tally_all` */

    const lch_pruner **partition_pruners, **file_pruners;
} lch_plan;

/* Plans a version. `condition` is bound to `schema`, or NULL. The plan lives in `arena`, and keeps
 * the table alive. */
typedef struct {
    const lch_version *version;
    const lch_field *schema;
    const struct lch_expr *condition;
    bool tally_all;
} lch_plan_request;
lochan_status lch_table_plan(lch_context *ctx, lch_arena *arena, const lch_table *table,
                             const lch_plan_request *request, lch_plan **out, lochan_error *err);

size_t lch_plan_spec_index(const lch_plan *plan, const lch_spec *spec); /* in the table's specs */

/* A pruner that judges by the bounds of each of filter->columns. */
lochan_status lch_column_pruner(lch_arena *arena, const lch_filter *filter, const lch_pruner **out,
                                lochan_error *err);

/* For formats. Threads may call the first two at once. */

/* Can a group of files match, given bounds for each field of its spec? */
bool lch_plan_may_match(const lch_plan *plan, const lch_spec *spec, const lch_bounds *partitions);

/* Judges and tallies a file from its spec, partition and size, and `columns`, which has bounds for
 * each of plan->filter->columns. Sets slice->residual, and tells whether the slice is needed. */
bool lch_plan_admits(const lch_plan *plan, lch_slice *slice, const lch_bounds *columns);

lochan_status lch_plan_add(lch_plan *plan, lch_arena *arena, lch_slice *slice, lochan_error *err);

/* Equal for two plans only if they have the same slices with the same overlays. */
lch_unsigned_wide lch_slices_fingerprint(lch_slice *const *slices, size_t count);

#define LCH_MAX_PARTITION_FIELDS 64
