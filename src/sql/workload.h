/* The filters that a user's queries put on one table. */
#pragma once

#include "expr/expr.h"
#include "table/table.h"

typedef struct {
    const lch_expr **conditions; /* bound; NULL for a query with no WHERE */
    size_t count;
} lch_workload;

/* Each text holds conditions or SELECT statements, between semicolons or on lines of their own.
 * Queries of other tables are left out, with a notice. Fails if that leaves none. */
lochan_status lch_sql_workload(lch_context *ctx, lch_arena *arena, const lch_table *table,
                               const char *const *texts, size_t count, lch_workload *out,
                               lochan_error *err);
