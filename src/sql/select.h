/* A SELECT while its names are being resolved. */
#pragma once

#include "base/map.h"
#include "engine/query.h"
#include "sql/run.h"

typedef struct {
    const lch_expr **items;
    size_t count;
} lch_expr_list;

/* A column of the result, or one that only ORDER BY needs. */
typedef struct {
    const lch_expr *value; /* unbound, over the input */
    const char *name;
    const char *at;
} lch_result_column;

typedef struct {
    lch_run *run;
    const lch_select *select;
    const lch_query_input *input;
    lch_scope scope;
    lch_map former_names; /* those that the user has been told of */

    lch_result_column *columns;
    size_t column_count, visible_count;
} lch_selection;

/* GROUP BY and the aggregates. Its rows have the keys, and then the aggregates. */
typedef struct {
    lch_selection *selection;
    lch_expr_list inputs; /* bound: the keys, and then the aggregates' arguments */
    size_t key_count;
    lch_aggregate *aggregates;
    size_t aggregate_count;
    bool sees_aliases;
} lch_grouping;

/* Expands the stars and names the result's columns. */
lochan_status lch_selection_start(lch_selection *selection, lochan_error *err);

/* Drops what the binder does not know from qualified names: the db of db.t.column. */
lochan_status lch_selection_shorten(lch_selection *selection, const lch_expr *expr,
                                    const lch_expr **out, lochan_error *err);

/* The result column that a bare name stands for, or NULL. */
lochan_status lch_selection_alias(const lch_selection *selection, const lch_expr *expr,
                                  const lch_result_column **out, lochan_error *err);

/* The result column that a number stands for, or NULL if `expr` is no whole number. */
lochan_status lch_selection_ordinal(const lch_selection *selection, const lch_expr *expr,
                                    const lch_result_column **out, lochan_error *err);

bool lch_is_aggregate(const lch_expr *expr);
const lch_expr *lch_find_aggregate(const lch_expr *expr); /* anywhere in it, or NULL */

lochan_status lch_grouping_start(lch_selection *selection, lch_grouping *out, lochan_error *err);

/* Turns an unbound expression over the input into one over the grouped rows. */
lochan_status lch_grouping_rewrite(lch_grouping *grouping, const lch_expr *expr,
                                   const lch_expr **out, lochan_error *err);
