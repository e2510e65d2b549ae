/* Tests metadata against a filter. One pruner serves manifests, files, row groups and pages. */
#pragma once

#include "column/bounds.h"
#include "expr/transform.h"

struct lch_expr;

/* A bound condition, split at its top-level ANDs. With no conjuncts it keeps every row. Apply them
 * in order, each to the rows still kept: one may raise an error for a row that an earlier one
 * drops. */
#define LCH_MAX_CONJUNCTS 64
typedef struct {
    const struct lch_expr *conjuncts[LCH_MAX_CONJUNCTS]; /* the last takes in any further ones */
    size_t count;
    /* The leaf fields whose bounds can help, each once. They lie under structs alone. */
    const lch_field **columns;
    size_t column_count;
    const struct lch_filter_tests *tests; /* the pruner's form of the conjuncts */
} lch_filter;

/* Bit i stands for conjunct i: those that rows must still be tested against. */
typedef uint64_t lch_residual;

static inline lch_residual lch_filter_whole(const lch_filter *filter) {
    return filter->count == LCH_MAX_CONJUNCTS ? UINT64_MAX : (UINT64_C(1) << filter->count) - 1;
}

/* `condition` is bound to `schema`, whose fields have ids, or is NULL. */
lochan_status lch_filter_new(lch_arena *arena, const lch_field *schema,
                             const struct lch_expr *condition, const lch_filter **out,
                             lochan_error *err);

/* Something that metadata has bounds for: a transform of a column. */
typedef struct {
    int32_t field_id; /* one that the filter does not use, or the schema lacks, is ignored */
    lch_transform transform;
} lch_term;

typedef struct lch_pruner lch_pruner;

/* Matches the filter with the terms once, so that judging is quick and allocates nothing. */
lochan_status lch_pruner_new(lch_arena *arena, const lch_filter *filter, const lch_term *terms,
                             size_t count, const lch_pruner **out, lochan_error *err);

typedef enum { LCH_NONE, LCH_SOME, LCH_ALL } lch_match;

/* For which rows is the filter true? `bounds` has one entry per term, in the term's result type.
 * Only the conjuncts in `*residual` are tested, and those proven for every row are cleared from
 * it, so ALL leaves it 0. Threads may call this at once. */
lch_match lch_pruner_judge(const lch_pruner *pruner, const lch_bounds *bounds,
                           lch_residual *residual);
