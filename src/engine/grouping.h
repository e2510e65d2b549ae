/* Numbers the partitions that some slices have under a table's current spec. Group 0 is all the
 * rest: slices of older specs, and rows of any other partition. */
#pragma once

#include "column/keys.h"
#include "table/slice.h"

typedef struct {
    size_t *members; /* indexes of slices */
    size_t count;
} lch_slice_group;

typedef struct {
    const lch_table *table;
    lch_key_table *keys; /* NULL if there is only group 0, as in an unpartitioned table */
    lch_slice_group *groups;
    size_t count;
} lch_grouping;

lochan_status lch_grouping_new(lch_arena *arena, const lch_table *table, lch_slice *const *slices,
                               size_t count, lch_grouping **out, lochan_error *err);

/* The group of each of some other slices. */
lochan_status lch_group_slices(lch_arena *arena, const lch_grouping *grouping,
                               lch_slice *const *slices, size_t count, uint32_t **out,
                               lochan_error *err);

/* The group of each row of a batch of the table. Threads may call this at once. */
lochan_status lch_group_rows(const lch_grouping *grouping, const lch_vector *batch,
                             uint32_t *groups, lochan_error *err);

/* Sets `used[i]` for each top-level column that the current spec reads. */
void lch_mark_partition_columns(const lch_table *table, bool *used);

/* The current spec's partition of each row, as a batch of its listed fields. */
lochan_status lch_partition_rows(const lch_table *table, const lch_vector *batch, lch_vector **out,
                                 lochan_error *err);

/* One field of the slices' partitions. It is NULL for a slice of another spec. */
lochan_status lch_partition_values(const lch_table *table, size_t field, lch_slice *const *slices,
                                   size_t count, lch_vector **out, lochan_error *err);
