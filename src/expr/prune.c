/* Each test works out which of TRUE, FALSE and NULL it could come to within the bounds. A conjunct
 * that cannot be TRUE matches no row, and one that can be nothing else matches all. */
#include "expr/filter.h"
#include "expr/range.h"

#include <math.h>
#include <stdlib.h>

/* A term that tells about one of the filter's columns. */
typedef struct {
    size_t index; /* among the caller's terms */
    lch_transform transform;
    /* For a bucket: by a leaf's number, the buckets of its values, in order, or NULL. */
    int32_t **buckets;
} source;

typedef struct {
    source *items;
    size_t count;
} source_list;

struct lch_pruner {
    const lch_filter *filter;
    source_list *sources; /* by column */
};

typedef struct {
    const lch_pruner *pruner;
    const lch_bounds *bounds;
} evidence;

static int order_buckets(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

static lochan_status hash_leaves(lch_arena *arena, const lch_filter *filter, size_t column,
                                 source *term, lochan_error *err) {
    LCH_NEW(arena, term->buckets, filter->tests->leaf_count);
    for (size_t i = 0; i < filter->tests->leaf_count; i++) {
        const lch_test *leaf = filter->tests->leaves[i];
        if (leaf->column != column || leaf->operand->kind != LCH_EXPR_COLUMN || !leaf->value_count)
            continue;
        int32_t *buckets;
        LCH_NEW(arena, buckets, leaf->value_count);
        for (size_t j = 0; j < leaf->value_count; j++)
            buckets[j] =
                (int32_t)lch_transform_value(term->transform, leaf->operand->type, &leaf->values[j])
                    .integer;
        qsort(buckets, leaf->value_count, sizeof *buckets, order_buckets);
        term->buckets[i] = buckets;
    }
    return LOCHAN_OK;
}

lochan_status lch_pruner_new(lch_arena *arena, const lch_filter *filter, const lch_term *terms,
                             size_t count, const lch_pruner **out, lochan_error *err) {
    lch_pruner *pruner;
    LCH_NEW(arena, pruner, 1);
    LCH_NEW(arena, pruner->sources, filter->column_count + 1);
    pruner->filter = filter;
    for (size_t column = 0; column < filter->column_count; column++) {
        const lch_field *field = filter->columns[column];
        source_list *list = &pruner->sources[column];
        for (size_t i = 0; i < count; i++) {
            source term = {i, terms[i].transform};
            lochan_error ignored;
            if (terms[i].field_id != field->id || term.transform.kind == LCH_VOID ||
                lch_transform_check(term.transform, field->type, &ignored) != LOCHAN_OK)
                continue;
            if (term.transform.kind == LCH_BUCKET)
                LCH_TRY(hash_leaves(arena, filter, column, &term, err));
            LCH_PUSH(arena, list->items, list->count, term);
        }
    }
    *out = pruner;
    return LOCHAN_OK;
}

/* Whether some value of the test falls in the rows' buckets, under every bucket term. */
static bool buckets_allow(const evidence *known, const lch_test *test) {
    const source_list *list = &known->pruner->sources[test->column];
    for (const source *term = list->items; list->count && term < list->items + list->count;
         term++) {
        const int32_t *buckets = term->buckets ? term->buckets[test->number] : NULL;
        const lch_bounds *bounds = &known->bounds[term->index];
        if (!buckets || !bounds->min.present || !bounds->max.present)
            continue;
        size_t low = 0, high = test->value_count;
        while (low < high) {
            size_t middle = low + (high - low) / 2;
            if (buckets[middle] < bounds->min.integer)
                low = middle + 1;
            else
                high = middle;
        }
        if (low == test->value_count || buckets[low] > bounds->max.integer)
            return false;
    }
    return true;
}

static lch_outcomes either(const lch_test *test, bool may_match, bool may_miss) {
    return (may_match ? test->on_true : 0) | (may_miss ? test->on_false : 0);
}

static lch_outcomes judge_order(const evidence *known, const lch_test *test,
                                const lch_range *range) {
    if (!test->value_count)
        return test->on_false;
    int min = lch_range_min_order(range, test->operand->type, test->values);
    int max = lch_range_max_order(range, test->operand->type, test->values);
    unsigned possible = (min < 0 ? LCH_LESS : 0) | (max > 0 ? LCH_GREATER : 0);
    if (min <= 0 && max >= 0 && (!possible || buckets_allow(known, test)))
        possible |= LCH_EQUAL;
    return either(test, possible & test->orders, possible & ~test->orders);
}

static lch_outcomes judge_among(const evidence *known, const lch_test *test,
                                const lch_range *range) {
    lch_type type = test->operand->type;
    size_t low = 0, high = test->value_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (lch_range_min_order(range, type, &test->values[middle]) > 0)
            low = middle + 1;
        else
            high = middle;
    }
    int max = low < test->value_count ? lch_range_max_order(range, type, &test->values[low]) : -1;
    if (max == 0 && lch_range_min_order(range, type, &test->values[low]) == 0)
        return test->on_true;
    return either(test, max >= 0 && buckets_allow(known, test), true);
}

static lch_outcomes judge_prefix(const lch_test *test, const lch_range *range) {
    const lch_value *min = &range->bounds.min, *max = &range->bounds.max;
    lch_span prefix = test->values->bytes;
    lch_type type = test->operand->type;
    bool min_has = !prefix.size || (min->present && lch_has_prefix(min->bytes, prefix));
    bool max_has = !prefix.size || (max->present && lch_has_prefix(max->bytes, prefix));
    bool overlaps = (min_has || lch_range_min_order(range, type, test->values) < 0) &&
                    lch_range_max_order(range, type, test->values) >= 0;
    return either(test, overlaps, !min_has || !max_has);
}

static lch_outcomes judge_values(const evidence *known, const lch_test *test,
                                 const lch_range *range) {
    if (test->kind == LCH_TEST_ORDER)
        return judge_order(known, test, range);
    return test->kind == LCH_TEST_AMONG ? judge_among(known, test, range)
                                        : judge_prefix(test, range);
}

/* An end that the cast overflows becomes the end of the type, past which no result lies. */
static void map_cast(lch_type from, lch_type to, int64_t *end) {
    lch_wide least, greatest, result = *end;
    lch_type_range(to, &least, &greatest);
    if (lch_is_dated(to)) {
        int64_t have = lch_ticks_per_day(from), want = lch_ticks_per_day(to);
        result = want >= have ? result * (want / have) : lch_floor_div(*end, have / want);
    }
    *end = (int64_t)LCH_MAX(LCH_MIN(result, greatest), least);
}

/* Turns the bounds of the column under `operand` into those of `operand`. */
static void map_bounds(const lch_expr *operand, lch_bounds *bounds) {
    const lch_expr *argument = lch_mapped_argument(operand);
    if (!argument)
        return;
    map_bounds(argument, bounds);
    lch_wide least, greatest;
    lch_type_range(argument->type, &least, &greatest);
    int64_t min = bounds->min.present ? bounds->min.integer : (int64_t)least;
    int64_t max = bounds->max.present ? bounds->max.integer : (int64_t)greatest;
    bool mapped =
        operand->kind == LCH_EXPR_CAST || operand->function->map_range(operand, &min, &max);
    if (operand->kind == LCH_EXPR_CAST) {
        map_cast(argument->type, operand->type, &min);
        map_cast(argument->type, operand->type, &max);
    }
    bounds->min = mapped ? LCH_INTEGER(min) : (lch_value){0};
    bounds->max = mapped ? LCH_INTEGER(max) : (lch_value){0};
}

static lch_outcomes judge_leaf(const evidence *known, const lch_test *test) {
    const source_list *list = &known->pruner->sources[test->column];
    lch_type type = known->pruner->filter->columns[test->column]->type;
    lch_range range = {0};
    lch_bounds *bounds = &range.bounds;
    for (size_t i = 0; i < list->count; i++)
        lch_range_narrow(&range, type, list->items[i].transform,
                         &known->bounds[list->items[i].index]);
    lch_outcomes outcomes = bounds->no_nulls ? 0 : test->on_null;
    if (lch_is_real(type) && !bounds->no_nans)
        outcomes |= judge_values(known, test, &(lch_range){{LCH_REAL(NAN), LCH_REAL(NAN)}});
    if (bounds->no_values)
        return outcomes;
    if (lch_is_real(type) && !bounds->max.present)
        bounds->max = LCH_REAL(INFINITY);
    if (bounds->min.present && lch_range_max_order(&range, type, &bounds->min) < 0)
        return LCH_IS_ANYTHING; /* bounds that contradict each other prove nothing */
    map_bounds(test->operand, bounds);
    return outcomes | judge_values(known, test, &range);
}

/* `decisive` is FALSE for AND, and TRUE for OR. */
static lch_outcomes join(lch_outcomes a, lch_outcomes b, lch_outcomes decisive) {
    lch_outcomes neutral = (LCH_IS_TRUE | LCH_IS_FALSE) & ~decisive;
    bool may_be_null = ((a | b) & LCH_IS_NULL) && (a & ~decisive) && (b & ~decisive);
    return ((a | b) & decisive) | (a & b & neutral) | (may_be_null ? LCH_IS_NULL : 0);
}

static lch_outcomes judge(const evidence *known, const lch_test *test) {
    if (test->kind == LCH_TEST_FIXED)
        return test->on_null;
    if (test->kind > LCH_TEST_RELABEL)
        return judge_leaf(known, test);
    lch_outcomes outcomes = judge(known, &test->children[0]);
    if (test->kind == LCH_TEST_RELABEL)
        return either(test, outcomes & LCH_IS_TRUE, outcomes & LCH_IS_FALSE) |
               (outcomes & LCH_IS_NULL ? test->on_null : 0);
    lch_outcomes decisive = test->kind == LCH_TEST_AND ? LCH_IS_FALSE : LCH_IS_TRUE;
    for (size_t i = 1; i < test->child_count && outcomes != decisive; i++)
        outcomes = join(outcomes, judge(known, &test->children[i]), decisive);
    return outcomes;
}

lch_match lch_pruner_judge(const lch_pruner *pruner, const lch_bounds *bounds,
                           lch_residual *residual) {
    evidence known = {pruner, bounds};
    *residual &= lch_filter_whole(pruner->filter);
    for (size_t i = 0; i < pruner->filter->count; i++) {
        if (!(*residual >> i & 1))
            continue;
        lch_outcomes outcomes = judge(&known, &pruner->filter->tests->conjuncts[i]);
        if (outcomes == LCH_IS_TRUE)
            *residual &= ~(UINT64_C(1) << i);
        else if (outcomes && !(outcomes & LCH_IS_TRUE)) /* no outcome: the counts contradict */
            return LCH_NONE;
    }
    return *residual ? LCH_SOME : LCH_ALL;
}
