/* The advisor: which partitioning and sort order would serve some filters best. */
#pragma once

#include "column/stream.h"
#include "expr/expr.h"
#include "table/table.h"

/* Far more than people collect from their logs; each is judged against every file of a layout. */
#define LCH_MAX_ADVICE_FILTERS 10000

/* Gives ranked rows: rank, spec, sort_order, partitions, median_file_bytes, share_read and
 * statements. Conditions are bound to the table's schema, and NULL reads every row. */
lochan_status lch_advise(lch_context *ctx, lch_arena *arena, const lch_table *table,
                         const lch_expr *const *conditions, size_t count, lch_source **out,
                         lochan_error *err);
