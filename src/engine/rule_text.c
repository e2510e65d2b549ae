#include "engine/rule_text.h"

#include "column/select.h"
#include "expr/parser.h"

static lochan_status refuse_clock(void *state, const lch_expr *expr, const lch_expr **out,
                                  lochan_error *err) {
    (void)state, (void)out;
    if (lch_expr_is_call(expr, "now") || lch_expr_is_call(expr, "current_timestamp") ||
        lch_expr_is_call(expr, "current_date") ||
        (lch_expr_is_call(expr, "unix_timestamp") && !expr->argument_count))
        return lch_fail(err, LOCHAN_INVALID, "%s() cannot be used, since its value changes",
                        expr->name);
    return LOCHAN_OK;
}

lochan_status lch_rule_spell(lch_arena *arena, const char *text, const char **out,
                             lochan_error *err) {
    const lch_expr *parsed, *same;
    LCH_TRY(lch_expr_from_text(arena, text, &parsed, err));
    LCH_TRY(lch_expr_rewrite(arena, parsed, refuse_clock, NULL, &same, err));
    lch_buffer spelled = {0};
    lch_expr_format(&spelled, parsed);
    LCH_NEED(*out = lch_buffer_finish(&spelled, arena));
    /* Every operator comes in parentheses, which the outermost does not need. */
    if (**out == '(' && lch_ends_with(*out, ")"))
        LCH_NEED(*out = lch_arena_text(arena, (lch_span){*out + 1, strlen(*out) - 2}));
    return LOCHAN_OK;
}

typedef struct {
    const char *const *names;
    size_t depth;
    bool found;
} column_search;

static lochan_status note_column(void *state, const lch_expr *expr, const lch_expr **out,
                                 lochan_error *err) {
    (void)out, (void)err;
    column_search *search = state;
    bool same = expr->kind == LCH_EXPR_COLUMN;
    for (size_t i = 0; same && i < LCH_MIN(expr->depth, search->depth); i++)
        same = lch_span_is(lch_span_of(expr->names[i]), search->names[i]);
    search->found |= same;
    return LOCHAN_OK;
}

lochan_status lch_rule_reads(lch_arena *arena, const char *text, const char *const *names,
                             size_t depth, bool *out, lochan_error *err) {
    const lch_expr *parsed;
    lochan_status status = lch_expr_from_text(arena, text, &parsed, err);
    if (status != LOCHAN_OK) {
        *out = strcasestr(text, names[0]) != NULL;
        return status == LOCHAN_NO_MEMORY ? status : LOCHAN_OK;
    }
    column_search search = {names, depth, false};
    LCH_TRY(lch_expr_rewrite(arena, parsed, note_column, &search, &parsed, err));
    *out = search.found;
    return LOCHAN_OK;
}

static lochan_status blame_row(const lch_expr *condition, const char *complaint,
                               const lch_field *schema, const lch_vector *batch, size_t row,
                               lochan_error *err) {
    bool *used;
    LCH_NEED(used = lch_alloc_zeroed(schema->child_count, sizeof *used));
    lch_expr_mark_columns(condition, used);
    lch_buffer values = {0};
    for (size_t i = 0; i < schema->child_count; i++) {
        const lch_field *column = &schema->children[i];
        if (!used[i] || lch_is_nested(column->type))
            continue;
        lch_value value = lch_vector_value(batch->children[i], row);
        lch_buffer_printf(&values, "%s%s = ", values.size ? ", " : " with ", column->name);
        lch_format_literal(&values, column->type, &value);
    }
    lch_error_set(err, LOCHAN_INVALID, "%s in a row%.*s", complaint,
                  LCH_SHOW(lch_buffer_span(&values)));
    lch_buffer_free(&values);
    lch_free(used);
    return LOCHAN_INVALID;
}

lochan_status lch_rule_check(const lch_expr *condition, const char *complaint,
                             const lch_field *schema, const lch_vector *batch, lochan_error *err) {
    uint32_t *rows = lch_alloc_array(batch->length + 8, sizeof *rows);
    lch_vector *mask = NULL;
    lochan_status status;
    LCH_CHECK(LCH_GOT(rows));
    LCH_CHECK(lch_expr_evaluate(condition, batch, &mask, err));
    size_t count = lch_true_rows(mask, rows);
    if (count < batch->length) {
        size_t row = 0;
        while (row < count && rows[row] == row)
            row++;
        status = blame_row(condition, complaint, schema, batch, row, err);
    }
done:
    lch_vector_release(mask);
    lch_free(rows);
    return status;
}
