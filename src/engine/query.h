/* Operators over sources. Expressions are bound to the input's schema. Nothing runs until the
 * result is read. */
#pragma once

#include "column/stream.h"

struct lch_expr;

lochan_status lch_query_filter(lch_arena *arena, lch_source *input,
                               const struct lch_expr *condition, lch_source **out,
                               lochan_error *err);

/* One column per expression. `schema` names them, and has their types. */
lochan_status lch_query_project(lch_arena *arena, lch_source *input,
                                const struct lch_expr *const *columns, const lch_field *schema,
                                lch_source **out, lochan_error *err);

/* A limit of -1 is none. */
lochan_status lch_query_limit(lch_context *ctx, lch_arena *arena, lch_source *input, int64_t offset,
                              int64_t limit, lch_source **out, lochan_error *err);

typedef enum {
    LCH_COUNT_ROWS,
    LCH_COUNT_VALUES,
    LCH_SUM,
    LCH_AVERAGE,
    LCH_MINIMUM,
    LCH_MAXIMUM
} lch_aggregate_kind;

typedef struct {
    lch_aggregate_kind kind;
    size_t column; /* of the input; not used by LCH_COUNT_ROWS */
    bool distinct;
} lch_aggregate;

/* The type that Spark gives the aggregate of `input`, or an error if it does not apply. */
lochan_status lch_aggregate_type(lch_aggregate_kind kind, lch_type input, lch_type *out,
                                 lochan_error *err);

/* Groups by the input's first `key_count` columns, and gives those and then the aggregates. With
 * no keys there is exactly one row; with no aggregates this is DISTINCT. */
lochan_status lch_query_aggregate(lch_context *ctx, lch_arena *arena, lch_source *input,
                                  size_t key_count, const lch_aggregate *aggregates, size_t count,
                                  lch_source **out, lochan_error *err);

typedef struct {
    size_t column;
    bool descending, nulls_first;
} lch_sort_key;

/* A stable sort, which spills past the memory limit. With a `limit` other than -1, it keeps only
 * so many rows. */
lochan_status lch_query_sort(lch_context *ctx, lch_arena *arena, lch_source *input,
                             const lch_sort_key *keys, size_t count, int64_t limit,
                             lch_source **out, lochan_error *err);
