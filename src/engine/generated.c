/* Generated columns. */
#include "engine/rule_text.h"
#include "engine/rules.h"
#include "expr/parser.h"

/* At most one of the two is set. */
typedef struct {
    const lch_expr *value;
    const lch_expr *agrees;
    const char *complaint; /* if it does not agree */
} column_rule;

struct lch_generator {
    const lch_field *schema;
    column_rule *rules; /* per column */
};

static lochan_status reads_any(lch_arena *arena, const char *text, const lch_field *schema,
                               const bool *columns, bool *out, lochan_error *err) {
    *out = false;
    for (size_t i = 0; !*out && i < schema->child_count; i++)
        if (columns[i])
            LCH_TRY(lch_rule_reads(arena, text, &schema->children[i].name, 1, out, err));
    return LOCHAN_OK;
}

/* Leaves the expression unbound, and cast to the column's type. */
static lochan_status parse_value(lch_arena *arena, const lch_field *column, const lch_expr **out,
                                 lochan_error *err) {
    LCH_TRY(lch_expr_from_text(arena, column->generated, out, err));
    return LCH_GOT(*out = lch_expr_cast(arena, *out, column, LCH_CAST_ASSIGN));
}

static lochan_status bind_rule(lch_arena *arena, const lch_field *schema, size_t index, bool given,
                               column_rule *out, lochan_error *err) {
    const lch_field *column = &schema->children[index];
    const lch_scope scope = {.schema = schema};
    const lch_expr *value, *test;
    LCH_TRY(parse_value(arena, column, &value, err));
    if (!given)
        return lch_expr_bind(arena, value, &scope, &out->value, err);
    LCH_NEED(test = lch_expr_binary(arena, "<=>", lch_expr_position(arena, index), value));
    LCH_NEED(out->complaint =
                 lch_arena_printf(arena, "column '%s' is generated, so leave it out: it is not %s",
                                  column->name, column->generated));
    return lch_expr_bind(arena, test, &scope, &out->agrees, err);
}

lochan_status lch_generator_new(lch_arena *arena, const lch_field *schema, const bool *given,
                                bool updates, const lch_generator **out, lochan_error *err) {
    lch_generator *generator = NULL;
    for (size_t i = 0; i < schema->child_count; i++) {
        const lch_field *column = &schema->children[i];
        bool affected = column->generated != NULL;
        if (affected && updates && !given[i])
            LCH_TRY(reads_any(arena, column->generated, schema, given, &affected, err));
        if (!affected)
            continue;
        if (!generator) {
            LCH_NEW(arena, generator, 1);
            LCH_NEW(arena, generator->rules, schema->child_count);
            generator->schema = schema;
        }
        lochan_status status = bind_rule(arena, schema, i, given[i], &generator->rules[i], err);
        LCH_TRY(lch_error_at(err, status, "cannot work out the generated column '%s' (%s)",
                             column->name, column->generated));
    }
    *out = generator;
    return LOCHAN_OK;
}

bool lch_generator_computes(const lch_generator *generator, size_t column) {
    return generator && generator->rules[column].value;
}

static lochan_status make_column(const lch_generator *generator, size_t index,
                                 const lch_vector *batch, lch_vector **out, lochan_error *err) {
    const column_rule *rule = &generator->rules[index];
    const lch_field *column = &generator->schema->children[index];
    if (rule->agrees)
        LCH_TRY(lch_rule_check(rule->agrees, rule->complaint, generator->schema, batch, err));
    if (!rule->value)
        return LCH_GOT(*out = lch_vector_retain(batch->children[index]));
    LCH_TRY(lch_error_at(err, lch_expr_evaluate(rule->value, batch, out, err),
                         "the generated column '%s'", column->name));
    if (column->required && (*out)->null_count)
        return lch_fail(err, LOCHAN_INVALID,
                        "column '%s' is required (NOT NULL), but %s is NULL for a row",
                        column->name, column->generated);
    return LOCHAN_OK;
}

static lochan_status generate_batch(void *generator, const lch_vector *batch, lch_vector **out,
                                    lochan_error *err) {
    lch_vector *result = lch_vector_new(batch->type, batch->length, batch->child_count);
    lochan_status status = LCH_GOT(result);
    for (size_t i = 0; status == LOCHAN_OK && i < batch->child_count; i++)
        status = make_column(generator, i, batch, &result->children[i], err);
    return lch_vector_yield(status, result, out);
}

lochan_status lch_generate(lch_arena *arena, const lch_generator *generator, lch_source **rows,
                           lochan_error *err) {
    if (!generator)
        return LOCHAN_OK;
    return lch_source_map(arena, *rows, generator->schema, generate_batch, (void *)generator, rows,
                          err);
}

bool lch_omits_generated(const lch_field *schema, size_t count) {
    size_t plain = 0;
    for (size_t i = 0; i < schema->child_count; i++)
        plain += !schema->children[i].generated && !schema->children[i].stamped;
    return count == plain;
}

static lochan_status prepare_column(lch_arena *arena, const lch_field *schema, lch_field *column,
                                    lochan_error *err) {
    const lch_expr *value;
    bool *used;
    LCH_NEW(arena, used, schema->child_count);
    LCH_TRY(parse_value(arena, column, &value, err));
    LCH_TRY(lch_expr_bind(arena, value, &(lch_scope){.schema = schema}, &value, err));
    lch_expr_mark_columns(value, used);
    for (size_t i = 0; i < schema->child_count; i++)
        if (used[i] && schema->children[i].generated)
            return lch_fail(err, LOCHAN_INVALID, "it cannot use %s, which is generated too",
                            schema->children[i].name);
    return lch_rule_spell(arena, column->generated, &column->generated, err);
}

lochan_status lch_prepare_generated(lch_arena *arena, lch_field *schema, lochan_error *err) {
    for (size_t i = 0; i < schema->child_count; i++) {
        lch_field *column = &schema->children[i];
        if (column->generated)
            LCH_TRY(lch_error_at(err, prepare_column(arena, schema, column, err),
                                 "the generated column '%s'", column->name));
    }
    return LOCHAN_OK;
}
