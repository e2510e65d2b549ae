/* The rows that a write brings to a keyed table, numbered and kept so that they can be read again.
 */
#pragma once

#include "column/store.h"
#include "engine/identity.h"
#include "expr/expr.h"

/* Each batch of the two stores ends with a flat UINT32 column, the rows' numbers. */
typedef struct {
    lch_context *ctx;
    const lch_identity *identity;
    lch_store *rows, *identities;
    size_t first_batch, end_batch; /* in `rows`, which others may share */
    lch_field row_schema, identity_schema;
    size_t count;
    lch_buffer *deletes; /* a byte per row, set if it deletes its key; NULL if none can */
    int64_t index_bytes; /* what it takes to look all of them up by key at once */
} lch_arrivals;

/* Starts with no rows. They will be added to `store`, or if that is NULL, to one of their own. */
lochan_status lch_arrivals_new(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               lch_store *store, lch_arrivals **out, lochan_error *err);

/* Takes in rows of the table's shape, and clears their versions, so that they count as changed. */
lochan_status lch_arrivals_add(lch_arrivals *arrivals, lch_source *rows, lochan_error *err);

/* The same clearing alone. */
lochan_status lch_as_changed(lch_arena *arena, const lch_table *table, lch_source **rows,
                             lochan_error *err);

static inline const uint32_t *lch_arrival_numbers(const lch_vector *batch) {
    return batch->children[batch->child_count - 1]->values;
}

/* An unbound condition that holds for every row, present or future, that has the partition and key
 * of one of the arrivals. It lives in `arena`. */
lochan_status lch_arrivals_cover(const lch_arrivals *arrivals, lch_arena *arena,
                                 const lch_expr **out, lochan_error *err);
