#include "engine/advice/advice.h"

#include "base/tasks.h"
#include "column/built.h"
#include "engine/advice/cost.h"
#include "engine/advice/losses.h"
#include "engine/advice/search.h"
#include "engine/grouping.h"
#include "engine/inspect.h"
#include "engine/scheme.h"
#include "table/keyed.h"

#include <math.h>
#include <stdlib.h>

/* The columns that the most filters test. Further ones could hardly earn a place in a spec. */
#define MOST_COLUMNS 6

/* The sample has this many rows for each partition of the finest spec that may be offered, so a
 * partition's size is known to about 7%. */
#define ROWS_PER_PARTITION 200
#define FEWEST_ROWS 32768
#define MOST_ROWS 524288
#define BYTES_PER_ROW 1024 /* of memory, generously */

/* Specs are screened on less. */
#define ROUGH_STEP 8
#define FEWEST_ROUGH_ROWS 8192
#define MOST_ROUGH_QUERIES 32

/* A rewrite must bring this much. */
#define STAYING_BONUS 1.05

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_table *table;
    lch_blueprint blueprint;
    lch_plan *plan;
    lch_query_shape *queries;
    const lch_field **columns;
    size_t column_count;
    lch_sample sample, thinned;
    lch_trial trial, rough;

    lch_spec scheme; /* the current one */
    bool is_tidy;    /* OPTIMIZE would do nothing */
    lch_layout *layouts;
    size_t count;
} advisor;

typedef struct {
    const lch_field *field;
    size_t uses;
} column_use;

static int compare_uses(const void *a, const void *b) {
    const column_use *left = a, *right = b;
    return left->uses != right->uses ? (left->uses < right->uses) - (left->uses > right->uses)
                                     : left->field->id - right->field->id;
}

static lochan_status choose_columns(advisor *self, lochan_error *err) {
    column_use *uses = NULL;
    size_t count = 0;
    for (size_t i = 0; i < self->trial.query_count; i++) {
        const lch_filter *filter = self->queries[i].filter;
        for (size_t k = 0; k < filter->column_count; k++) {
            size_t at = 0;
            while (at < count && uses[at].field != filter->columns[k])
                at++;
            if (at == count)
                LCH_PUSH(self->arena, uses, count, (column_use){filter->columns[k]});
            uses[at].uses++;
        }
    }
    if (count)
        qsort(uses, count, sizeof *uses, compare_uses);
    for (size_t i = 0; i < LCH_MIN(count, MOST_COLUMNS); i++)
        LCH_PUSH(self->arena, self->columns, self->column_count, uses[i].field);
    self->trial.bounded_count = self->column_count;
    return LOCHAN_OK;
}

static lochan_status sample_source(advisor *self, int32_t id, lch_transform transform,
                                   size_t *index, lochan_error *err) {
    const lch_field *field = lch_field_locate(self->table->schema, id, NULL);
    if (!field || transform.kind == LCH_UNKNOWN_TRANSFORM)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s is partitioned or sorted by %s: change that first, with ALTER TABLE",
                        self->table->label,
                        field ? "an unknown transform" : "a column that is gone");
    for (*index = 0; *index < self->column_count; ++*index)
        if (self->columns[*index] == field)
            return LOCHAN_OK;
    LCH_PUSH(self->arena, self->columns, self->column_count, field);
    return LOCHAN_OK;
}

/* The current layout is tried like any other, so its columns are sampled too. */
static lochan_status add_own_columns(advisor *self, lochan_error *err) {
    const lch_sort_order *order = &self->table->sort_order;
    size_t index;
    LCH_TRY(lch_scheme_of(self->arena, self->table, &self->scheme, err));
    for (size_t i = 0; i < self->scheme.count; i++) {
        const lch_partition_field *field = &self->scheme.fields[i];
        LCH_TRY(sample_source(self, field->source_id, field->transform, &index, err));
    }
    self->trial.own_order = LCH_OWN_ORDER;
    if (!order->count || order->fields->transform.kind != LCH_IDENTITY)
        return LOCHAN_OK;
    return sample_source(self, order->fields->source_id, order->fields->transform,
                         &self->trial.own_order, err);
}

static double count_leaves(const lch_field *field) {
    double leaves = !field->child_count;
    for (size_t i = 0; i < field->child_count; i++)
        leaves += count_leaves(&field->children[i]);
    return leaves;
}

static lochan_status measure_table(advisor *self, lochan_error *err) {
    const lch_table *table = self->table;
    lch_write_policy policy;
    LCH_TRY(table->format->write_policy(table, &policy, err));
    LCH_TRY(lch_table_plan(self->ctx, self->arena, table, &(lch_plan_request){table->current},
                           &self->plan, err));
    for (size_t i = 0; i < self->plan->count; i++)
        self->trial.bytes += (double)self->plan->slices[i]->bytes;
    self->trial.target_file_bytes = (double)policy.target_file_bytes;
    self->trial.leaves = count_leaves(table->schema);
    return LOCHAN_OK;
}

static lochan_status size_query(void *state, size_t index, lochan_error *err) {
    const advisor *self = state;
    LCH_TRY(lch_context_check(self->ctx, err));
    return lch_query_size(&self->rough, &self->queries[index], err);
}

static lochan_status take_samples(advisor *self, lochan_error *err) {
    lch_trial *trial = &self->trial;
    double rows = fmin(trial->bytes / LCH_LEAST_MEAN_BYTES * ROWS_PER_PARTITION,
                       fmin((double)self->ctx->memory_limit / BYTES_PER_ROW, MOST_ROWS));
    LCH_TRY(lch_sample_take(self->ctx, self->arena, self->plan, self->columns, self->column_count,
                            (size_t)fmax(rows, FEWEST_ROWS), &self->sample, err));
    size_t step = LCH_MIN(self->sample.count / FEWEST_ROUGH_ROWS, ROUGH_STEP);
    LCH_TRY(lch_sample_thin(self->ctx, self->arena, self->table->schema, &self->sample, step,
                            &self->thinned, err));
    self->rough = *trial;
    self->rough.sample = &self->thinned;
    LCH_TRY(lch_parallel_for(self->ctx, trial->query_count, size_query, self, err));

    /* Steps of the golden ratio spread evenly, and fall in with no pattern in the list. */
    lch_query_shape *some;
    if (trial->query_count <= MOST_ROUGH_QUERIES)
        return LOCHAN_OK;
    LCH_NEW(self->arena, some, MOST_ROUGH_QUERIES);
    for (size_t i = 0; i < MOST_ROUGH_QUERIES; i++)
        some[i] =
            self->queries[(size_t)(fmod((double)i * 0.6180339887, 1) * (double)trial->query_count)];
    self->rough.queries = some;
    self->rough.query_count = MOST_ROUGH_QUERIES;
    return LOCHAN_OK;
}

static int compare_sizes(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

/* Where all files have the current spec, metadata knows better than the sample. */
static lochan_status take_known_figures(advisor *self, lch_layout *current, lochan_error *err) {
    const lch_table *table = self->table;
    const lch_plan *plan = self->plan;
    int64_t *sizes;
    LCH_NEW(self->arena, sizes, plan->count);
    self->is_tidy = true;
    for (size_t i = 0; i < plan->count; i++) {
        const lch_slice *slice = plan->slices[i];
        self->is_tidy &= slice->spec->id == table->spec->id && !slice->overlay_count &&
                         (!table->sort_order.count || slice->sort_order_id == table->sort_order.id);
        if (slice->spec->id != table->spec->id)
            return LOCHAN_OK;
        sizes[i] = slice->bytes;
    }
    lch_grouping *grouping;
    LCH_TRY(lch_grouping_new(self->arena, table, plan->slices, plan->count, &grouping, err));
    current->partitions = 0;
    for (const lch_slice_group *group = grouping->groups;
         group < grouping->groups + grouping->count; group++) {
        size_t small = 0;
        for (size_t i = 0; i < group->count; i++)
            small += (double)sizes[group->members[i]] < self->trial.target_file_bytes * 3 / 4;
        self->is_tidy &= small <= 1;
        current->partitions += group->count > 0;
    }
    if (self->is_tidy && plan->count) {
        qsort(sizes, plan->count, sizeof *sizes, compare_sizes);
        size_t middle = plan->count / 2;
        current->median_file_bytes = (double)sizes[middle];
    }
    return LOCHAN_OK;
}

static bool is_current(const advisor *self, const lch_layout *layout) {
    return layout->order == LCH_OWN_ORDER && lch_same_fields(&layout->spec, &self->scheme);
}

static lochan_status add_current(advisor *self, lochan_error *err) {
    lch_layout current = {self->scheme, LCH_OWN_ORDER}, *others = self->layouts;
    size_t count = self->count;
    LCH_TRY(lch_layout_try(&self->trial, &current, 0, INFINITY, err));
    LCH_TRY(take_known_figures(self, &current, err));
    current.cost /= STAYING_BONUS;
    self->layouts = NULL;
    self->count = 0;
    for (size_t i = 0; i < count; i++)
        if (!is_current(self, &others[i]))
            LCH_PUSH(self->arena, self->layouts, self->count, others[i]);
    LCH_PUSH(self->arena, self->layouts, self->count, current);
    return LOCHAN_OK;
}

static lochan_status advise_no_partitions(advisor *self, lochan_error *err) {
    lch_layout whole = {.order = LCH_OWN_ORDER};
    lch_buffer size = {0};
    lch_format_size(&size, (int64_t)self->trial.bytes);
    const char *text = lch_buffer_finish(&size, self->arena);
    LCH_NEED(text);
    lch_notice(self->ctx, "%s holds only %s: do not partition a table this small",
               self->table->label, text);
    LCH_TRY(lch_layout_try(&self->trial, &whole, 0, INFINITY, err));
    LCH_PUSH(self->arena, self->layouts, self->count, whole);
    return add_current(self, err);
}

static lochan_status rank_layouts(advisor *self, lochan_error *err) {
    if (self->trial.bytes < LCH_SMALL_TABLE_BYTES)
        return advise_no_partitions(self, err);
    if (!self->trial.bounded_count)
        lch_notice(self->ctx, "no filter compares a column with a constant, so no partitioning "
                              "can help them");
    LCH_TRY(lch_search_layouts(self->ctx, self->arena, &self->rough, &self->trial, &self->layouts,
                               &self->count, err));
    LCH_TRY(add_current(self, err));
    lch_sort_layouts(self->layouts, self->count);
    return LOCHAN_OK;
}

static lochan_status statements_for(const advisor *self, const lch_layout *layout, const char **out,
                                    lochan_error *err) {
    const lch_table *table = self->table;
    *out = NULL;
    if (table->can.read_only || (is_current(self, layout) && self->is_tidy))
        return LOCHAN_OK;
    if (is_current(self, layout) && !table->format->unversioned)
        return lch_optimize_statement(self->arena, table, out, err);
    int32_t sort_id = layout->order == LCH_OWN_ORDER ? LCH_NO_ID : self->columns[layout->order]->id;
    return lch_scheme_statements(self->arena, &self->blueprint, &layout->spec, sort_id, out, err);
}

static lochan_status add_row(const advisor *self, lch_builder *rows, size_t index,
                             lochan_error *err) {
    const lch_layout *layout = &self->layouts[index];
    const char *statements;
    LCH_TRY(statements_for(self, layout, &statements, err));
    lch_buffer spec = {0}, order = {0};
    lch_spec_format(&spec, self->table->schema, &layout->spec);
    if (layout->order == LCH_OWN_ORDER)
        lch_format_sort_order(&order, self->table);
    else
        lch_field_format_path(&order, self->table->schema, self->columns[layout->order]->id);
    const lch_value values[] = {
        LCH_INTEGER((int64_t)index + 1),
        LCH_BYTES(spec.size ? lch_buffer_span(&spec) : lch_span_of("unpartitioned")),
        {.bytes = lch_buffer_span(&order), .present = order.size > 0},
        LCH_INTEGER(llround(layout->partitions)),
        LCH_INTEGER(llround(layout->median_file_bytes)),
        LCH_REAL(round(layout->share_read * 1e6) / 1e6),
        LCH_BYTES(lch_span_of(statements ? statements : "")),
    };
    for (size_t i = 0; i < LCH_COUNT(values); i++)
        lch_builder_value(&rows->children[i], values[i]);
    lch_builder_end_row(rows);
    lochan_status status = LCH_GOT(!spec.failed && !order.failed);
    lch_buffer_free(&spec);
    lch_buffer_free(&order);
    return status;
}

static lochan_status give_rows(const advisor *self, lch_source **out, lochan_error *err) {
    static lch_field columns[] = {{"rank", {LCH_INT32}},
                                  {"spec", {LCH_STRING}},
                                  {"sort_order", {LCH_STRING}},
                                  {"partitions", {LCH_INT64}},
                                  {"median_file_bytes", {LCH_INT64}},
                                  {"share_read", {LCH_DOUBLE}},
                                  {"statements", {LCH_STRING}}};
    static const lch_field schema = {
        "", {LCH_STRUCT}, .children = columns, .child_count = LCH_COUNT(columns)};
    lch_builder rows;
    lochan_status status;
    LCH_CHECK(lch_builder_init(&rows, &schema, err));
    for (size_t i = 0; i < self->count; i++)
        LCH_CHECK(add_row(self, &rows, i, err));
    status = lch_built_source(self->arena, &rows, &schema, out, err);
done:
    lch_builder_free(&rows);
    return status;
}

static void tell_caveats(const advisor *self) {
    const lch_table *table = self->table;
    if (table->can.read_only) {
        lch_notice(self->ctx, "there are no statements, since %s is read-only: %s", table->label,
                   table->can.read_only);
        return;
    }
    if (!lch_changes_in_place(table))
        lch_notice(self->ctx,
                   "%s cannot change its partitioning, so the statements make a copy %s. Stop "
                   "other writers first",
                   table->label,
                   table->address.path ? "in a folder beside it"
                                       : "that takes its name, and keep the old table");
    if (table->keying && table->keying->key_count)
        lch_notice(self->ctx, "a record key is unique within a partition, so under another spec "
                              "later writes may replace other rows than they do now");
    for (size_t i = 0; i < self->blueprint.refused.count; i++)
        lch_notice(self->ctx, "the statements drop the property %s, which Lochan cannot set",
                   self->blueprint.refused.items[i].key);
    for (size_t i = 0; !table->can.evolve_spec && i < table->schema->child_count; i++)
        if (table->schema->children[i].write_default.present)
            lch_notice(self->ctx, "the statements drop the default of %s, which Lochan cannot set",
                       table->schema->children[i].name);
}

lochan_status lch_advise(lch_context *ctx, lch_arena *arena, const lch_table *table,
                         const struct lch_expr *const *conditions, size_t count, lch_source **out,
                         lochan_error *err) {
    if (!table->format->create)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "cannot advise on %s: %s", table->label,
                        table->can.read_only);
    advisor self = {ctx, arena, table};
    LCH_NEW(arena, self.queries, count);
    for (size_t i = 0; i < count; i++)
        LCH_TRY(lch_filter_new(arena, table->schema, conditions[i], &self.queries[i].filter, err));
    self.trial = (lch_trial){table, &self.blueprint, &self.sample, .queries = self.queries,
                             .query_count = count};
    LCH_TRY(lch_blueprint_of(ctx, arena, table, &self.blueprint, err));
    LCH_TRY(choose_columns(&self, err));
    LCH_TRY(add_own_columns(&self, err));
    LCH_TRY(measure_table(&self, err));
    LCH_TRY(take_samples(&self, err));
    LCH_TRY(rank_layouts(&self, err));
    LCH_TRY(lch_drop_lossy_layouts(ctx, arena, self.plan, &self.scheme, self.layouts, &self.count,
                                   err));
    tell_caveats(&self);
    return give_rows(&self, out, err);
}
