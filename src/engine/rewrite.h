/* The steps that all changes to existing rows share: plan, mark the rows that go, and then write
 * what takes their place, a partition at a time and in parallel. */
#pragma once

#include "engine/grouping.h"
#include "engine/marks.h"
#include "engine/row_change.h"
#include "expr/expr.h"

typedef struct {
    lch_transaction *txn;
    lch_arena arena; /* for what the change does not point to */
    lch_change change;
    lch_write_policy policy;

    lch_plan *plan;
    lch_grouping *grouping;
    lch_marks *marks;
    bool *copied;    /* per slice: write it again even if none of its rows go */
    double *weights; /* per group: the bytes in memory of the rows to be written, roughly */

    /* In a keyed table, writing replaces the plan and the marks with wider ones, and sets these. */
    bool joins_groups; /* set beforehand: copied slices go to new groups, as in any other table */
    lch_terms terms;
    int64_t arrivals;  /* the new rows */
    int64_t losers;    /* those of them that another row with their key outranks */
    int64_t overtaken; /* those that replace a row which was not marked */
    int64_t erased;    /* the rows that were not marked, and that they delete */
} lch_rewrite;

/* Free the rewrite even if this fails. */
lochan_status lch_rewrite_begin(lch_rewrite *rewrite, lch_transaction *txn, lch_operation operation,
                                const lch_write_options *options, lochan_error *err);
void lch_rewrite_free(lch_rewrite *rewrite);

/* What names mean in a statement about the table. */
lch_scope lch_table_scope(const lch_table *table, const char *alias);

/* Plans the slices that may hold rows of `where`, and notes that the change has read them. */
lochan_status lch_rewrite_plan(lch_rewrite *rewrite, const lch_where *where, lochan_error *err);

/* Marks the rows of the plan's filter. It reads only the slices that metadata leaves in doubt. */
lochan_status lch_rewrite_mark_matches(lch_rewrite *rewrite, lochan_error *err);

/* Whether all the rows of one of the plan's slices are marked. */
bool lch_rewrite_drops(const lch_rewrite *rewrite, size_t index);

/* Gives the rows to write along with what is left of a group, or NULL. Threads call it at once. */
typedef lochan_status lch_new_rows(void *state, lch_arena *arena, size_t group, lch_source **out,
                                   lochan_error *err);

/* Adds to the change: slices lose their marked rows, through overlays or by being written again,
 * and the new rows come in, if they meet the table's constraints. `new_rows` may be NULL. */
lochan_status lch_rewrite_write(lch_rewrite *rewrite, bool by_overlay, lch_new_rows *new_rows,
                                void *state, lochan_error *err);

/* Stages the change. If it changes nothing, only what it read is staged, which later changes may
 * rest on. Set change.rows.inserted and .updated first; the marks tell the rest. */
lochan_status lch_rewrite_finish(lch_rewrite *rewrite, lch_write_result *result, lochan_error *err);

/* The rows of the slices that a change adds. */
int64_t lch_rows_added(const lch_change *change);

/* A generous guess at the bytes that a slice's rows take in memory. */
double lch_slice_weight(const lch_slice *slice, const lch_field *schema);

/* Whether a writer on every thread, each with rows of that weight, would stay within the memory
 * limit. */
bool lch_is_light(const lch_context *ctx, double weight);
