/* MERGE, in three steps: bind the statement, join the source with the table, and rewrite. */
#pragma once

#include "engine/assign.h"
#include "engine/rewrite.h"
#include "engine/shelves.h"

/* An equality in ON between something of the table and something of the source. */
typedef struct {
    const lch_expr *written; /* the table's side, unbound */
    bool null_safe;
} lch_merge_key;

typedef struct {
    const lch_expr *condition;  /* NULL for every row */
    const lch_row_maker *maker; /* NULL for DELETE */
} lch_merge_action;

/* The clauses of one kind of WHEN, and the columns that they see. */
typedef struct {
    lch_scope scope;
    lch_merge_action *actions;
    size_t count;
} lch_merge_case;

typedef struct {
    /* A matched row has the table's columns and then the source's. */
    lch_merge_case matched, source_only, target_only;
    size_t target_width, source_width;
    bool *used; /* per column of a matched row */

    lch_merge_key *keys;
    const lch_expr **target_keys, **source_keys; /* bound to their own side, in a common type */
    size_t key_count;
    const lch_expr *residual; /* the rest of ON, for matched rows, or NULL */

    /* Unbound conditions on the table: what ON asks of it alone, or NULL, and what the clauses of
     * NOT MATCHED BY SOURCE are about, if there are any. */
    const lch_expr *target_filter, *target_only_filter;

    /* The table has ordering fields, so a matched row stays if it outranks what would replace it.
     * For a DELETE, that is `delete_rank`, one value per field, unless it is NULL. */
    bool ranks_rows;
    const lch_expr **delete_rank;
    /* The source's columns for those fields, or NULL. Of its rows with one key, only the highest
     * then matches. */
    const size_t *source_rank;
} lch_bound_merge;

lochan_status lch_merge_bind(lch_arena *arena, const lch_table *table,
                             const lch_merge_request *request, lch_bound_merge *out,
                             lochan_error *err);

typedef struct {
    lch_rewrite rewrite; /* its marks are the rows that are updated or deleted */
    lch_bound_merge bound;
    bool unique_source; /* as in the request */

    int64_t budget; /* of each thing that is held in memory */
    lch_store *source;
    _Atomic int64_t source_bytes;
    lch_marks *matched;
    lch_shelves *new_rows; /* by group */
    _Atomic int64_t source_rows, inserted, updated;

    /* Only for a table with a change feed. */
    struct {
        lch_marks *deleted, *before;
        lch_store *inserted, *after;
    } feed;
} lch_merge_run;

/* The memory that a batch of the source takes once it is indexed by key. */
static inline int64_t lch_merge_weight(const lch_vector *batch) {
    enum { INDEX_BYTES_PER_ROW = 48 };
    return (int64_t)(lch_vector_size(batch) + batch->length * INDEX_BYTES_PER_ROW);
}

/* Applies to each row the first action that takes it. Rows of the table end with their origin. */
lochan_status lch_merge_act(lch_merge_run *run, const lch_merge_case *clauses,
                            const lch_vector *batch, lochan_error *err);

/* The plan's rows with their origin, and the columns that the statement uses. */
lochan_status lch_merge_scan(const lch_merge_run *run, lch_arena *arena, lch_source **out,
                             lochan_error *err);

/* Acts on the rows that match and on those of the source that do not, and fills `matched`. */
lochan_status lch_merge_join(lch_merge_run *run, lochan_error *err);
