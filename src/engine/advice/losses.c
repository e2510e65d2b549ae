#include "engine/advice/losses.h"

#include "column/keys.h"
#include "column/select.h"
#include "engine/scan.h"
#include "engine/scheme.h"
#include "expr/expr.h"
#include "expr/parser.h"
#include "table/keyed.h"

typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_plan *plan;
    const lch_spec *scheme;
    lch_layout *layouts;
    size_t count;
} sieve;

static lochan_status scan_column(const sieve *self, const lch_plan *plan, size_t column,
                                 lch_batch_visitor *visit, void *state, lochan_error *err) {
    bool *wanted;
    lch_source *scan;
    LCH_NEW(self->arena, wanted, plan->schema->child_count);
    wanted[column] = true;
    LCH_TRY(lch_scan_open(self->ctx, self->arena, plan, &(lch_scan_request){wanted}, &scan, err));
    return lch_source_each(self->ctx, scan, visit, state, err);
}

typedef struct {
    lch_key_table *keys;
    size_t column, rows, most_bytes;
    bool is_full;
} key_census;

static bool has_repeats(const key_census *census) {
    return lch_key_table_count(census->keys) < census->rows;
}

static lochan_status count_keys(void *state, const lch_vector *batch, lochan_error *err) {
    key_census *census = state;
    if (has_repeats(census) ||
        (census->is_full = lch_key_table_size(census->keys) > census->most_bytes))
        return LOCHAN_OK;
    lch_vector *keys = lch_batch_of(&batch->children[census->column], 1, batch->length);
    uint32_t *numbers = lch_alloc_zeroed(batch->length + 1, sizeof *numbers);
    lochan_status status =
        keys && numbers ? lch_key_table_add(census->keys, keys, numbers, err) : lch_no_memory(err);
    census->rows += batch->length;
    lch_vector_release(keys);
    lch_free(numbers);
    return status;
}

/* Whether rows with one key that the current scheme keeps apart stay apart under `spec`. */
static bool keeps_keys_apart(const sieve *self, const lch_spec *spec) {
    const lch_keying *keying = self->plan->table->keying;
    for (size_t i = 0; i < self->scheme->count; i++) {
        bool is_kept = lch_spec_has_term(spec, &self->scheme->fields[i]);
        for (size_t k = 0; k < keying->key_count; k++)
            is_kept |= keying->key_ids[k] == self->scheme->fields[i].source_id;
        if (!is_kept)
            return false;
    }
    return true;
}

/* A key is unique only within a partition. */
static lochan_status drop_merging(sieve *self, lochan_error *err) {
    const lch_table *table = self->plan->table;
    size_t safe = 0;
    while (safe < self->count && keeps_keys_apart(self, &self->layouts[safe].spec))
        safe++;
    if (safe == self->count)
        return LOCHAN_OK;
    lch_field_path path;
    lch_field_locate(self->plan->schema, table->keying->row_key_id, &path);
    key_census census = {lch_key_table_new(true), path.steps[0],
                         .most_bytes = (size_t)self->ctx->memory_limit / 2};
    LCH_NEED(census.keys);
    lochan_status status = scan_column(self, self->plan, census.column, count_keys, &census, err);
    bool repeats = has_repeats(&census);
    lch_key_table_free(census.keys);
    if (status != LOCHAN_OK || !(repeats || census.is_full))
        return status;
    lch_notice(self->ctx, "specs that could merge rows of %s are left out, since %s", table->label,
               repeats ? "some rows share a record key"
                       : "its record keys are too many to compare within the memory limit");
    for (size_t i = safe; i < self->count; i++)
        if (keeps_keys_apart(self, &self->layouts[i].spec))
            self->layouts[safe++] = self->layouts[i];
    self->count = safe;
    return LOCHAN_OK;
}

static lochan_status note_rows(void *found, const lch_vector *batch, lochan_error *err) {
    (void)err;
    *(bool *)found |= batch->length > 0;
    return LOCHAN_OK;
}

/* Statistics answer for nearly every file, since no string is less than the empty one. */
static lochan_status has_empty_strings(const sieve *self, int32_t id, bool *found,
                                       lochan_error *err) {
    const lch_table *table = self->plan->table;
    lch_buffer test = {0};
    lch_field_format_path(&test, table->schema, id);
    lch_buffer_string(&test, " = ''");
    const char *text;
    lch_plan *plan;
    lch_field_path path;
    lch_plan_request request = {table->current, table->schema};
    LCH_NEED(text = lch_buffer_finish(&test, self->arena));
    LCH_TRY(lch_expr_from_text(self->arena, text, &request.condition, err));
    LCH_TRY(lch_expr_bind_condition(self->arena, request.condition,
                                    &(lch_scope){.schema = table->schema}, &request.condition,
                                    err));
    LCH_TRY(lch_table_plan(self->ctx, self->arena, table, &request, &plan, err));
    lch_field_locate(table->schema, id, &path);
    *found = false;
    return scan_column(self, plan, path.steps[0], note_rows, found, err);
}

/* Such a format stores an empty string in a partition column as NULL. */
static lochan_status drop_nulling(sieve *self, const lch_field *column, lochan_error *err) {
    const lch_partition_field term = {.source_id = column->id};
    size_t safe = 0;
    while (safe < self->count && !lch_spec_has_term(&self->layouts[safe].spec, &term))
        safe++;
    if (safe == self->count || column->type.kind != LCH_STRING ||
        lch_spec_has_term(self->scheme, &term))
        return LOCHAN_OK;
    bool found;
    LCH_TRY(has_empty_strings(self, column->id, &found, err));
    if (!found)
        return LOCHAN_OK;
    lch_notice(self->ctx,
               "partitioning by %s is left out, since its empty strings would become NULL",
               column->name);
    for (size_t i = safe; i < self->count; i++)
        if (!lch_spec_has_term(&self->layouts[i].spec, &term))
            self->layouts[safe++] = self->layouts[i];
    self->count = safe;
    return LOCHAN_OK;
}

lochan_status lch_drop_lossy_layouts(lch_context *ctx, lch_arena *arena, const lch_plan *plan,
                                     const lch_spec *scheme, lch_layout *layouts, size_t *count,
                                     lochan_error *err) {
    const lch_table *table = plan->table;
    sieve self = {ctx, arena, plan, scheme, layouts, *count};
    if (table->keying && table->keying->key_count)
        LCH_TRY(drop_merging(&self, err));
    for (size_t i = 0; table->format->nulls_empty_partitions && i < table->schema->child_count; i++)
        LCH_TRY(drop_nulling(&self, &table->schema->children[i], err));
    *count = self.count;
    return LOCHAN_OK;
}
