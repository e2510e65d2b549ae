/* What a query costs, from what it has to touch. */
#pragma once

#include "engine/advice/layout.h"

typedef struct {
    double files_listed;       /* all of the table's */
    double files, file_rows;   /* that are opened */
    double groups_listed;      /* in their footers */
    double groups, group_rows; /* that are not skipped */
    double pages, page_rows;   /* the same */
    bool matches_adjoin;       /* the rows are sorted by a column that the filter tests */
} lch_query_work;

/* In nanoseconds of one thread, for a query that wants every column. */
double lch_query_cost(const lch_trial *trial, const lch_query_shape *query,
                      const lch_query_work *work);

/* Fills in a query whose filter is set. */
lochan_status lch_query_size(const lch_trial *trial, lch_query_shape *query, lochan_error *err);
