/* Arranges rows as a table lays them out: sorted, and grouped by partition. */
#pragma once

#include "column/stream.h"
#include "table/table.h"

/* A scattered batch has one row per partition that its input touched, and these two columns. */
enum {
    LCH_SCATTERED_PARTITION, /* a struct of the spec's fields */
    LCH_SCATTERED_ROWS /* a list of the rows in their order, with the columns that files store */
};

/* `rows` have the table's schema. Fails if the table's spec cannot be written. */
lochan_status lch_scatter(lch_context *ctx, lch_arena *arena, const lch_table *table,
                          lch_source *rows, lch_source **out, lochan_error *err);
