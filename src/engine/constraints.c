/* CHECK constraints, and what a table's rules forbid. */
#include "engine/rule_text.h"
#include "engine/rules.h"
#include "engine/scan.h"
#include "expr/parser.h"

typedef struct {
    const lch_field *schema;
    const char *name, *complaint;
    const lch_expr *condition;
} check;

typedef struct {
    lch_arena *arena;
    const lch_table *table;
} stored_view;

/* Makes a partition column read as it will once it is stored. */
static lochan_status null_if_empty(void *state, const lch_expr *expr, const lch_expr **out,
                                   lochan_error *err) {
    const stored_view *view = state;
    const lch_table *table = view->table;
    int index = expr->kind == LCH_EXPR_COLUMN ? lch_field_child(table->schema, expr->names[0]) : -1;
    for (size_t i = 0; index >= 0 && i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        if (field->source_id != table->schema->children[index].id || field->derived ||
            !lch_is_variable(field->type))
            continue;
        const lch_expr *empty =
            lch_expr_literal(view->arena, field->type, LCH_BYTES(lch_span_of("")));
        return LCH_GOT(*out = lch_expr_binary(view->arena, "nullif", expr, empty));
    }
    return LOCHAN_OK;
}

static lochan_status bind_condition(lch_arena *arena, const lch_table *table, const char *text,
                                    const lch_expr **out, lochan_error *err) {
    const lch_expr *parsed;
    LCH_TRY(lch_expr_from_text(arena, text, &parsed, err));
    if (table->format->nulls_empty_partitions)
        LCH_TRY(lch_expr_rewrite(arena, parsed, null_if_empty, &(stored_view){arena, table},
                                 &parsed, err));
    return lch_expr_bind_condition(arena, parsed, &(lch_scope){.schema = table->schema}, out, err);
}

static lochan_status bind_check(lch_arena *arena, const lch_table *table,
                                const lch_constraint *constraint, check **out, lochan_error *err) {
    LCH_NEW(arena, *out, 1);
    **out = (check){.schema = table->schema, .name = constraint->name};
    LCH_NEED((*out)->complaint =
                 lch_arena_printf(arena, "(%s) is not true", constraint->condition));
    lochan_status status =
        bind_condition(arena, table, constraint->condition, &(*out)->condition, err);
    return lch_error_at(err, status, "cannot evaluate the CHECK constraint %s (%s)",
                        constraint->name, constraint->condition);
}

static lochan_status check_batch(void *state, size_t worker, const lch_vector *batch,
                                 lochan_error *err) {
    (void)worker;
    const check *rule = state;
    lochan_status status =
        lch_rule_check(rule->condition, rule->complaint, rule->schema, batch, err);
    return lch_error_at(err, status, "the CHECK constraint %s is violated", rule->name);
}

static lochan_status pass_checked(void *rule, const lch_vector *batch, lch_vector **out,
                                  lochan_error *err) {
    LCH_TRY(check_batch(rule, 0, batch, err));
    *out = lch_vector_retain(batch);
    return LOCHAN_OK;
}

lochan_status lch_enforce_constraints(lch_arena *arena, const lch_table *table, lch_source **rows,
                                      lochan_error *err) {
    for (size_t i = 0; i < table->constraint_count; i++) {
        check *rule;
        LCH_TRY(bind_check(arena, table, &table->constraints[i], &rule, err));
        LCH_TRY(lch_source_map(arena, *rows, table->schema, pass_checked, rule, rows, err));
    }
    return LOCHAN_OK;
}

static lochan_status check_existing_rows(lch_transaction *txn, lch_arena *arena,
                                         const lch_constraint *constraint, lochan_error *err) {
    const lch_table *table = txn->table;
    check *rule;
    bool *wanted;
    lch_plan *plan;
    lch_source *rows;
    LCH_TRY(bind_check(arena, table, constraint, &rule, err));
    LCH_NEW(arena, wanted, table->schema->child_count);
    lch_expr_mark_columns(rule->condition, wanted);
    lch_plan_request request = {.version = table->current, .schema = table->schema};
    LCH_TRY(lch_table_plan(txn->ctx, arena, table, &request, &plan, err));
    LCH_TRY(
        lch_scan_open(txn->ctx, arena, plan, &(lch_scan_request){.wanted = wanted}, &rows, err));
    return lch_error_at(err, lch_source_consume(txn->ctx, rows, check_batch, rule, err),
                        "cannot add a constraint to %s", table->label);
}

static lochan_status find_constraint(const lch_table *table, const char *name,
                                     const lch_constraint **out, lochan_error *err) {
    *out = NULL;
    if (!table->format->has_rules)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "%s tables have no CHECK constraints; they have NOT NULL alone",
                        table->format->name);
    for (size_t i = 0; i < table->constraint_count; i++)
        if (lch_span_is(lch_span_of(table->constraints[i].name), name))
            *out = &table->constraints[i];
    return LOCHAN_OK;
}

static lochan_status stage_edit(lch_transaction *txn, lch_constraint edit, lochan_error *err) {
    lch_change change = {.operation = LCH_ALTER, .has_read = edit.condition != NULL};
    LCH_PUSH(&txn->arena, change.constraint_edits, change.constraint_edit_count, edit);
    return lch_transaction_apply(txn, &change, err);
}

lochan_status lch_add_constraint(lch_transaction *txn, const char *name, const char *condition,
                                 lochan_error *err) {
    const lch_constraint *existing;
    LCH_TRY(find_constraint(txn->table, name, &existing, err));
    if (!*name)
        return lch_fail(err, LOCHAN_INVALID, "a constraint's name cannot be empty");
    if (existing)
        return lch_fail(err, LOCHAN_INVALID, "the constraint %s already exists (%s); drop it first",
                        existing->name, existing->condition);
    lch_constraint added = {0};
    LCH_NEED(added.name = lch_arena_string(&txn->arena, name));
    LCH_TRY(lch_rule_spell(&txn->arena, condition, &added.condition, err));
    lch_arena arena = {0};
    lochan_status status = check_existing_rows(txn, &arena, &added, err);
    lch_arena_free(&arena);
    return status == LOCHAN_OK ? stage_edit(txn, added, err) : status;
}

lochan_status lch_drop_constraint(lch_transaction *txn, const char *name, bool if_exists,
                                  lochan_error *err) {
    const lch_constraint *existing;
    LCH_TRY(find_constraint(txn->table, name, &existing, err));
    if (existing)
        return stage_edit(txn, (lch_constraint){existing->name, NULL}, err);
    return if_exists
               ? LOCHAN_OK
               : lch_fail(err, LOCHAN_INVALID, "%s has no constraint %s", txn->table->label, name);
}

lochan_status lch_need_independent(lch_arena *arena, const lch_table *table,
                                   const lch_field *schema, lch_name_path column, const char *verb,
                                   lochan_error *err) {
    const char *name = column.names[column.count - 1];
    bool reads;
    for (size_t i = 0; i < table->constraint_count; i++) {
        const lch_constraint *user = &table->constraints[i];
        LCH_TRY(lch_rule_reads(arena, user->condition, column.names, column.count, &reads, err));
        if (reads)
            return lch_fail(err, LOCHAN_INVALID,
                            "cannot %s %s, since the constraint %s (%s) uses it; DROP CONSTRAINT "
                            "first",
                            verb, name, user->name, user->condition);
    }
    for (size_t i = 0; i < schema->child_count; i++) {
        const lch_field *user = &schema->children[i];
        if (!user->generated)
            continue;
        LCH_TRY(lch_rule_reads(arena, user->generated, column.names, column.count, &reads, err));
        if (reads)
            return lch_fail(err, LOCHAN_INVALID,
                            "cannot %s %s, since the column %s is generated from it (%s); drop "
                            "that, or use CREATE OR REPLACE TABLE ... AS SELECT",
                            verb, name, user->name, user->generated);
    }
    return LOCHAN_OK;
}

lochan_status lch_need_changeable(const lch_table *table, lochan_error *err) {
    if (table->can.append_only)
        return lch_fail(err, LOCHAN_INVALID,
                        "%s is append-only, so its rows cannot be changed or removed; change that "
                        "property first",
                        table->label);
    return LOCHAN_OK;
}

bool lch_has_row_rules(const lch_table *table) {
    for (size_t i = 0; i < table->schema->child_count; i++)
        if (table->schema->children[i].generated)
            return true;
    return table->constraint_count > 0;
}

static bool has_rules_of(const lch_table *table, const lch_table *other) {
    for (size_t i = 0; i < other->constraint_count; i++) {
        bool found = false;
        for (size_t k = 0; !found && k < table->constraint_count; k++)
            found = strcmp(table->constraints[k].name, other->constraints[i].name) == 0 &&
                    strcmp(table->constraints[k].condition, other->constraints[i].condition) == 0;
        if (!found)
            return false;
    }
    for (size_t i = 0; i < other->schema->child_count; i++) {
        const lch_field *column = &other->schema->children[i];
        const lch_field *own =
            column->generated ? lch_field_by_id(table->schema, column->id) : NULL;
        if (column->generated &&
            !(own && own->generated && strcmp(own->generated, column->generated) == 0))
            return false;
    }
    return true;
}

bool lch_same_rules(const lch_table *a, const lch_table *b) {
    return a->can.append_only == b->can.append_only && a->can.change_feed == b->can.change_feed &&
           has_rules_of(a, b) && has_rules_of(b, a);
}
