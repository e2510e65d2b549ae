#include "engine/explain_note.h"

#include "engine/scheme.h"
#include "expr/filter.h"
#include "expr/scalar.h"

#define LONGEST_QUOTE 120 /* bytes of an expression */

typedef struct {
    lch_buffer *out;
    const lch_plan *plan;
    const lch_spec *spec;
} note;

static void begin_reason(const note *self, const char *text) {
    lch_buffer_printf(self->out, "%s%s", self->out->size ? " " : "", text);
}

static void put_column(const note *self, int32_t id, const char *after) {
    lch_field_format_path(self->out, self->plan->schema, id);
    lch_buffer_string(self->out, after);
}

static void put_field(const note *self, const lch_partition_field *field, const char *after) {
    lch_partition_field_format(self->out, self->plan->schema, field);
    lch_buffer_string(self->out, after);
}

static bool tests_equality(const lch_test *leaf) {
    return leaf->kind == LCH_TEST_AMONG ||
           (leaf->kind == LCH_TEST_ORDER &&
            (leaf->orders == LCH_EQUAL || leaf->orders == (LCH_LESS | LCH_GREATER) ||
             !leaf->value_count));
}

static bool is_on(const lch_plan *plan, const lch_test *leaf, int32_t id) {
    return plan->filter->columns[leaf->column]->id == id;
}

static bool field_judges(const lch_plan *plan, const lch_partition_field *field,
                         const lch_test *leaf) {
    lch_transform_kind kind = field->transform.kind;
    if (!is_on(plan, leaf, field->source_id) || kind >= LCH_VOID)
        return false;
    return kind != LCH_BUCKET || (tests_equality(leaf) && leaf->operand->kind == LCH_EXPR_COLUMN);
}

/* Whether some fields can rule the test out. Under a NOT, ANDs and ORs change places. */
static bool can_refute(const lch_plan *plan, const lch_spec *spec, const lch_test *test,
                       bool negated) {
    if (test->kind == LCH_TEST_FIXED)
        return false;
    if (test->kind == LCH_TEST_RELABEL)
        return can_refute(plan, spec, test->children, negated != (test->on_true == LCH_IS_FALSE));
    size_t able = 0;
    for (size_t i = 0; test->kind > LCH_TEST_RELABEL && i < spec->count; i++)
        able += field_judges(plan, &spec->fields[i], test);
    for (size_t i = 0; i < test->child_count; i++)
        able += can_refute(plan, spec, &test->children[i], negated);
    bool needs_all = test->kind == (negated ? LCH_TEST_AND : LCH_TEST_OR);
    return needs_all ? able == test->child_count : able > 0;
}

static bool can_prune(const lch_plan *plan, const lch_spec *spec) {
    for (size_t i = 0; i < plan->filter->count; i++)
        if (can_refute(plan, spec, &plan->filter->tests->conjuncts[i], false))
            return true;
    return false;
}

/* Whether any field of the spec can judge some test of the column. */
static bool is_judged(const note *self, int32_t id) {
    const struct lch_filter_tests *tests = self->plan->filter->tests;
    for (size_t i = 0; i < tests->leaf_count; i++)
        for (size_t k = 0; is_on(self->plan, tests->leaves[i], id) && k < self->spec->count; k++)
            if (field_judges(self->plan, &self->spec->fields[k], tests->leaves[i]))
                return true;
    return false;
}

static bool is_column(const lch_field *field, const lch_expr *expr, int32_t id) {
    if (expr->kind != LCH_EXPR_COLUMN)
        return false;
    for (size_t i = 0; i < expr->depth; i++)
        field = &field->children[expr->steps[i]];
    return field->id == id;
}

/* The first expression that has the column as an argument, or NULL. */
static const lch_expr *find_user(const lch_field *schema, const lch_expr *expr, int32_t id) {
    const lch_expr *found = NULL;
    for (size_t i = 0; !found && i < expr->argument_count; i++)
        found = is_column(schema, expr->arguments[i], id)
                    ? expr
                    : find_user(schema, expr->arguments[i], id);
    return found;
}

static const lch_expr *user_in_filter(const lch_plan *plan, int32_t id) {
    const lch_expr *found = NULL;
    for (size_t i = 0; !found && i < plan->filter->count; i++) {
        const lch_expr *conjunct = plan->filter->conjuncts[i];
        found = is_column(plan->schema, conjunct, id) ? conjunct
                                                      : find_user(plan->schema, conjunct, id);
    }
    return found;
}

static bool note_older_files(const note *self) {
    const lch_spec *current = self->plan->table->spec;
    if (!self->plan->table->can.evolve_spec)
        return false;
    for (size_t i = 0; i < current->count; i++) {
        lch_partition_field *field = &current->fields[i];
        if (lch_spec_has_term(self->spec, field) ||
            !can_prune(self->plan, &(lch_spec){.fields = field, .count = 1}))
            continue;
        begin_reason(self, "These files were written before the partition field ");
        put_field(self, field, " was added. OPTIMIZE would move them to the current spec.");
        return true;
    }
    return false;
}

static bool has_range_on(const lch_plan *plan, int32_t id) {
    const struct lch_filter_tests *tests = plan->filter->tests;
    for (size_t i = 0; i < tests->leaf_count; i++)
        if (is_on(plan, tests->leaves[i], id) && tests->leaves[i]->operand->kind == LCH_EXPR_COLUMN)
            return true;
    return false;
}

static void note_range(const note *self, const lch_partition_field *field) {
    const lch_field *source = lch_field_by_id(self->plan->schema, field->source_id);
    begin_reason(self, "A range cannot prune ");
    put_field(self, field, ": only = and IN can. For ranges, sort by ");
    put_column(self, source->id, " or partition by ");
    lch_buffer_string(self->out, lch_is_dated(source->type) ? "day or month." : "truncate.");
}

static void note_hidden(const note *self, const lch_partition_field *field, const lch_expr *user) {
    lch_buffer text = {0};
    lch_expr_format(&text, user);
    lch_span quote = lch_utf8_cut(lch_buffer_span(&text), LONGEST_QUOTE);
    begin_reason(self, user->type.kind == LCH_BOOL ? "The test " : "The function ");
    lch_buffer_printf(self->out, "%.*s%s hides ", (int)quote.size, quote.data,
                      quote.size < text.size ? "..." : "");
    put_column(self, field->source_id, " from the partitioning. Compare ");
    put_column(self, field->source_id, " itself with constants.");
    self->out->failed |= text.failed;
    lch_buffer_free(&text);
}

/* Whether an earlier field that has values is of the same column. */
static bool repeats_source(const lch_spec *spec, size_t index) {
    for (size_t i = 0; i < index; i++)
        if (spec->fields[i].source_id == spec->fields[index].source_id &&
            spec->fields[i].transform.kind < LCH_VOID)
            return true;
    return false;
}

/* Says why a field is of no use although the filter names its source. False if it does not. */
static bool note_named_field(const note *self, size_t index) {
    const lch_partition_field *field = &self->spec->fields[index];
    const lch_expr *user = user_in_filter(self->plan, field->source_id);
    if (!user || field->transform.kind >= LCH_VOID)
        return false;
    if (repeats_source(self->spec, index) || is_judged(self, field->source_id))
        return true;
    if (has_range_on(self->plan, field->source_id))
        note_range(self, field);
    else
        note_hidden(self, field, user);
    return true;
}

/* The period that a column is named after, such as dt, year or order_month; else LCH_VOID. */
static lch_transform_kind period_named(const lch_field *column) {
    static const struct {
        const char *word;
        lch_transform_kind period;
    } words[] = {{"year", LCH_YEAR},   {"yr", LCH_YEAR}, {"month", LCH_MONTH}, {"ym", LCH_MONTH},
                 {"date", LCH_DAY},    {"day", LCH_DAY}, {"dt", LCH_DAY},      {"ds", LCH_DAY},
                 {"datestr", LCH_DAY}, {"ymd", LCH_DAY}, {"hour", LCH_HOUR},   {"hr", LCH_HOUR}};
    const char *underscore = strrchr(column->name, '_');
    for (size_t i = 0; i < LCH_COUNT(words); i++)
        if (lch_span_is(lch_span_of(underscore ? underscore + 1 : column->name), words[i].word))
            return words[i].period;
    return column->type.kind == LCH_DATE ? LCH_DAY : LCH_VOID;
}

/* The plain partition column with the finest period that the filter leaves alone, or NULL. */
static const lch_field *undeclared_period(const note *self) {
    const lch_field *finest = NULL;
    for (size_t i = 0; i < self->spec->count; i++) {
        const lch_partition_field *field = &self->spec->fields[i];
        const lch_field *column = lch_field_by_id(self->plan->schema, field->source_id);
        if (!column || column->generated || field->transform.kind != LCH_IDENTITY ||
            period_named(column) == LCH_VOID)
            continue;
        if (user_in_filter(self->plan, column->id))
            return NULL;
        if (!finest || period_named(column) > period_named(finest))
            finest = column;
    }
    return finest;
}

static bool note_undeclared(const note *self) {
    const lch_field *column = undeclared_period(self);
    const lch_filter *filter = self->plan->filter;
    for (size_t i = 0; column && i < filter->column_count; i++) {
        const lch_field *source = filter->columns[i];
        lch_partition_field term = {.source_id = source->id, .transform = {period_named(column)}};
        lochan_error ignored;
        if (is_judged(self, source->id) ||
            lch_transform_check(term.transform, source->type, &ignored) != LOCHAN_OK)
            continue;
        begin_reason(self, "The partition column ");
        put_column(self, column->id, " looks derived from ");
        put_column(self, source->id, ", but is not declared so. Filter on ");
        put_column(self, column->id, " too, or ");
        if (self->plan->table->format->has_rules && column->type.kind == LCH_DATE) {
            lch_buffer_string(self->out, "declare it as ");
            put_column(self, column->id, " DATE GENERATED ALWAYS AS (CAST(");
            put_column(self, source->id, " AS DATE)).");
        } else {
            lch_buffer_string(self->out, "partition by ");
            put_field(self, &term, ".");
        }
        return true;
    }
    return false;
}

static void note_unnamed(const note *self) {
    size_t count = 0;
    for (size_t i = 0; i < self->spec->count; i++) {
        const lch_partition_field *field = &self->spec->fields[i];
        const lch_field *source = lch_field_by_id(self->plan->schema, field->source_id);
        bool skipped = field->transform.kind >= LCH_VOID || !source ||
                       (source->generated && self->spec->fields[self->spec->count - 1].derived);
        if (skipped || repeats_source(self->spec, i))
            continue;
        if (count++)
            lch_buffer_string(self->out, " or ");
        else
            begin_reason(self, "The filter names no partition source. Add a test of ");
        put_column(self, field->source_id, "");
    }
    if (count)
        lch_buffer_string(self->out, ", or let lochan advise find a spec for this filter.");
}

void lch_explain_note(lch_buffer *out, const lch_plan *plan, size_t index) {
    const note self = {out, plan, &plan->table->specs[index]};
    const lch_spec_tally *tally = &plan->tallies[index];
    if (!plan->filter->count || tally->files_after_partition <= tally->files / 2 ||
        note_older_files(&self))
        return;
    bool named = false;
    for (size_t i = 0; i < self.spec->count; i++)
        named |= note_named_field(&self, i);
    if (!note_undeclared(&self) && !named)
        note_unnamed(&self);
    if (!out->size && named && !can_prune(plan, self.spec))
        begin_reason(&self, "An OR joins the test of the partition source to one that partitions "
                            "cannot answer. Query its two sides apart.");
    if (!out->size && !self.spec->count && tally->bytes_read > tally->bytes / 2 &&
        tally->bytes >= LCH_SMALL_TABLE_BYTES)
        begin_reason(&self, "These files are not partitioned. Let lochan advise find a spec for "
                            "this filter.");
}
