/* Change files: the rows that a write changes, stored with its commit. */
#pragma once

#include "engine/rewrite.h"

typedef enum { LCH_DELETED_ROW, LCH_INSERTED_ROW, LCH_ROW_BEFORE, LCH_ROW_AFTER } lch_change_type;

/* As the column _change_type has it. */
lch_value lch_change_type_value(lch_change_type type);

/* `columns` followed by that column. */
lochan_status lch_feed_schema(lch_arena *arena, const lch_field *columns, lch_field **out,
                              lochan_error *err);

/* Any of these may be NULL. The marks are of the rewrite's plan. */
typedef struct {
    const lch_marks *deleted, *before;
    lch_source *inserted, *after;
} lch_changed_rows;

/* Whether the table has a change feed, and the slices that come and go would not tell it. Ask once
 * the rows are marked and change.rows.updated is set. */
bool lch_feed_is_needed(const lch_rewrite *rewrite);

/* Writes the change files, and adds them to the rewrite's change. */
lochan_status lch_feed_write(lch_rewrite *rewrite, const lch_changed_rows *rows, lochan_error *err);

/* Before a commit of several changes, writes the change files that the table owes, if any.
 * The rows of one version have no order, so they tell only the net effect. */
lochan_status lch_feed_settle(lch_transaction *txn, lochan_error *err);
