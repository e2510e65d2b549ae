#include "engine/advice/terms.h"

#include "engine/scheme.h"
#include "expr/filter.h"
#include "expr/scalar.h"

#include <math.h>

/* Each size of a term makes this many times the partitions of the last. Finer steps would differ
 * by less than the estimates can tell. */
#define STEP 4
#define LONGEST_PREFIX 64

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_trial *trial;
    const lch_sampled_column *column;
    double most_partitions;
    lch_spec *terms;
} proposer;

static lochan_status propose(const proposer *self, lch_transform_kind kind, int32_t width,
                             lochan_error *err) {
    const lch_field *source = self->column->field;
    lch_partition_field term = {.source_id = source->id, .transform = {kind, width}};
    lochan_error ignored;
    bool allowed;
    if (lch_transform_check(term.transform, source->type, &ignored) != LOCHAN_OK ||
        lch_spec_has_term(self->terms, &term))
        return LOCHAN_OK;
    term.type = lch_transform_result(term.transform, source->type);
    LCH_TRY(lch_scheme_allowed(self->ctx, self->trial->blueprint,
                               &(lch_spec){.fields = &term, .count = 1}, &allowed, err));
    if (allowed)
        LCH_PUSH(self->arena, self->terms->fields, self->terms->count, term);
    return LOCHAN_OK;
}

static lch_value value_at(const lch_sampled_column *column, uint32_t rank) {
    return lch_vector_value(column->values, column->holder[rank]);
}

/* Real numbers, instants and raw bytes make poor folder names, and some formats would turn an empty
 * string into NULL. */
static bool suits_identity(const proposer *self) {
    lch_type type = self->column->field->type;
    if (type.kind == LCH_STRING)
        return value_at(self->column, 1).bytes.size ||
               !self->trial->table->format->nulls_empty_partitions;
    return !lch_is_real(type) && !lch_has_ticks(type) && !lch_is_bytes(type);
}

static bool is_looked_up(const lch_trial *trial, const lch_field *column) {
    for (size_t i = 0; i < trial->query_count; i++) {
        const lch_filter *filter = trial->queries[i].filter;
        for (size_t k = 0; k < filter->tests->leaf_count; k++) {
            const lch_test *leaf = filter->tests->leaves[k];
            if (filter->columns[leaf->column] == column && leaf->operand->kind == LCH_EXPR_COLUMN &&
                (leaf->kind == LCH_TEST_AMONG || leaf->orders == LCH_EQUAL))
                return true;
        }
    }
    return false;
}

/* 1, 2 or 5 times a power of ten. */
static double round_up_width(double width) {
    double power = pow(10, floor(log10(width)));
    return power * (width <= power ? 1 : width <= 2 * power ? 2 : width <= 5 * power ? 5 : 10);
}

static lochan_status propose_ranges(const proposer *self, int32_t parts, lochan_error *err) {
    const lch_sampled_column *column = self->column;
    lch_type type = column->field->type;
    uint32_t outliers = column->highest / 100;
    lch_value low = value_at(column, 1 + outliers);
    lch_value high = value_at(column, column->highest - outliers);
    double span = (double)lch_unscaled(type, &high) - (double)lch_unscaled(type, &low);
    double width = round_up_width(fmax(span / parts, 1));
    return width > 1 && width <= 1e9 ? propose(self, LCH_TRUNCATE, (int32_t)width, err) : LOCHAN_OK;
}

/* The longest prefix that makes no more than `parts` partitions. */
static lochan_status propose_prefix(const proposer *self, int32_t parts, lochan_error *err) {
    const lch_sampled_column *column = self->column;
    size_t parted_at[LONGEST_PREFIX + 1] = {0};
    for (uint32_t rank = 1; rank < column->highest; rank++) {
        lch_span a = value_at(column, rank).bytes, b = value_at(column, rank + 1).bytes;
        size_t shared = 0;
        while (shared < LCH_MIN(a.size, b.size) && a.data[shared] == b.data[shared])
            shared++;
        parted_at[LCH_MIN(lch_utf8_length(lch_utf8_cut(b, shared)), LONGEST_PREFIX)]++;
    }
    size_t made = 1;
    int32_t width = 0;
    while (width < LONGEST_PREFIX && made + parted_at[width] <= (size_t)parts)
        made += parted_at[width++];
    return made > 1 ? propose(self, LCH_TRUNCATE, width, err) : LOCHAN_OK;
}

static lochan_status propose_for_column(const proposer *self, lochan_error *err) {
    const lch_sampled_column *column = self->column;
    lch_type type = column->field->type;
    if (column->highest <= self->most_partitions && suits_identity(self))
        LCH_TRY(propose(self, LCH_IDENTITY, 0, err));
    if (lch_is_dated(type)) {
        lch_transform_kind finest = type.kind == LCH_DATE ? LCH_MONTH : LCH_HOUR;
        for (lch_transform_kind kind = LCH_YEAR; kind <= finest; kind++)
            LCH_TRY(propose(self, kind, 0, err));
        return LOCHAN_OK;
    }
    bool looked_up = is_looked_up(self->trial, column->field);
    double most = fmin(self->most_partitions, column->highest / 2.0);
    for (int32_t parts = STEP; parts <= most; parts *= STEP) {
        if (looked_up)
            LCH_TRY(propose(self, LCH_BUCKET, parts, err));
        if (type.kind == LCH_STRING)
            LCH_TRY(propose_prefix(self, parts, err));
        else if (lch_is_signed(type) || type.kind == LCH_DECIMAL)
            LCH_TRY(propose_ranges(self, parts, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_terms_to_try(lch_context *ctx, lch_arena *arena, const lch_trial *trial,
                               double most_partitions, lch_spec *out, lochan_error *err) {
    *out = (lch_spec){0};
    for (size_t i = 0; i < trial->bounded_count; i++) {
        proposer self = {ctx, arena, trial, &trial->sample->columns[i], most_partitions, out};
        if (self.column->highest)
            LCH_TRY(propose_for_column(&self, err));
    }
    return LOCHAN_OK;
}
