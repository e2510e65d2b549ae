/* Makes a table's rows from the assignments of an UPDATE or an INSERT. */
#pragma once

#include "engine/row_change.h"
#include "expr/expr.h"

typedef struct lch_row_maker lch_row_maker;

typedef struct {
    const lch_scope *target; /* the table's schema and alias */
    const lch_scope *input;  /* what the values are bound to */
    /* The input starts with the table's columns, and those not assigned keep their values. Without
     * this they get their defaults. */
    bool updates;
    const lch_assignment *assignments;
    size_t count;
} lch_row_recipe;

lochan_status lch_row_maker_new(lch_arena *arena, const lch_row_recipe *recipe,
                                const lch_row_maker **out, lochan_error *err);

/* Sets `used[i]` for each column of the input that is read. */
void lch_row_maker_mark_columns(const lch_row_maker *maker, bool *used);

/* Whether anything in a top-level column of the table is assigned, or generated anew. */
bool lch_row_maker_assigns(const lch_row_maker *maker, size_t column);

/* One conformed row per row of `input`. Threads may call this at once, with their own arenas. */
lochan_status lch_row_maker_open(lch_arena *arena, const lch_row_maker *maker, lch_source *input,
                                 lch_source **out, lochan_error *err);
