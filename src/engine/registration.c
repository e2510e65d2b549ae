#include "engine/registration.h"

#include "engine/inspect.h"
#include "expr/expr.h"

typedef struct {
    lch_partition *items;
    size_t count;
} partition_list;

lochan_status lch_need_registration(const lch_table *table, lochan_error *err) {
    if (table->can.register_partitions)
        return LOCHAN_OK;
    if (!table->format->list_partitions)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "only Hive tables register partitions, and %s has the format %s. Use ADD "
                        "PARTITION FIELD to change the partitioning, or DELETE to remove rows",
                        table->label, table->format->name);
    if (!table->spec->count)
        return lch_fail(err, LOCHAN_INVALID, "%s is not partitioned", table->label);
    return lch_fail(err, LOCHAN_INVALID,
                    "%s has no registered partitions, since no catalog declares its columns: all "
                    "its folders are read. Use DELETE to remove one",
                    table->label);
}

static lochan_status list(lch_transaction *txn, bool registered, partition_list *out,
                          lochan_error *err) {
    LCH_TRY(lch_need_registration(txn->table, err));
    return txn->table->format->list_partitions(txn->ctx, &txn->arena, txn->table, registered,
                                               &out->items, &out->count, err);
}

static bool matches(const lch_spec *spec, const lch_partition_choice *choice,
                    const lch_value *values) {
    for (size_t i = 0; i < spec->count; i++)
        if (choice->given[i] &&
            lch_value_compare(spec->fields[i].type, &choice->values[i], &values[i]) != 0)
            return false;
    return true;
}

static lochan_status refuse_choice(lch_transaction *txn, const lch_partition_choice *choice,
                                   const char *complaint, const char *remedy, lochan_error *err) {
    const lch_spec *spec = txn->table->spec;
    lch_buffer buffer = {0};
    for (size_t i = 0; i < spec->count; i++) {
        if (!choice->given[i])
            continue;
        lch_buffer_printf(&buffer, "%s%s = ", buffer.size ? ", " : "", spec->fields[i].name);
        lch_format_literal(&buffer, spec->fields[i].type, &choice->values[i]);
    }
    const char *text = lch_buffer_finish(&buffer, &txn->arena);
    LCH_NEED(text);
    return lch_fail(err, LOCHAN_INVALID, "%s %s (%s): %s", txn->table->label, complaint, text,
                    remedy);
}

static lochan_status add_edit(lch_transaction *txn, lch_change *change, const lch_value *values,
                              bool drop, lochan_error *err) {
    LCH_PUSH(&txn->arena, change->registrations, change->registration_count,
             (lch_registration){values, drop});
    return LOCHAN_OK;
}

static lochan_status apply(lch_transaction *txn, const lch_change *change, lochan_error *err) {
    return change->registration_count ? lch_transaction_apply(txn, change, err) : LOCHAN_OK;
}

static lochan_status keep_values(lch_transaction *txn, const lch_partition_choice *choice,
                                 const lch_value **out, lochan_error *err) {
    const lch_spec *spec = txn->table->spec;
    lch_value *values;
    LCH_NEW(&txn->arena, values, spec->count);
    for (size_t i = 0; i < spec->count && !spec->fields[i].derived; i++) {
        if (!choice->given[i])
            return lch_fail(err, LOCHAN_INVALID, "a new partition needs a value for %s too",
                            spec->fields[i].name);
        values[i] = choice->values[i];
        LCH_NEED(lch_value_keep(&txn->arena, spec->fields[i].type, &values[i]));
    }
    *out = values;
    return LOCHAN_OK;
}

lochan_status lch_add_partitions(lch_transaction *txn, const lch_partition_choice *choices,
                                 size_t count, bool lenient, int64_t *added, lochan_error *err) {
    const lch_spec *spec = txn->table->spec;
    lch_change change = {LCH_ALTER};
    partition_list known;
    LCH_TRY(list(txn, true, &known, err));
    for (const lch_partition_choice *choice = choices; choice < choices + count; choice++) {
        const lch_value *values = NULL;
        LCH_TRY(keep_values(txn, choice, &values, err));
        bool found = false;
        for (size_t i = 0; !found && i < known.count; i++)
            found = matches(spec, choice, known.items[i].values);
        if (found && !lenient)
            return refuse_choice(txn, choice, "already has the partition", "use ADD IF NOT EXISTS",
                                 err);
        if (!found)
            LCH_TRY(add_edit(txn, &change, values, false, err));
    }
    *added = (int64_t)change.registration_count;
    return apply(txn, &change, err);
}

static lochan_status condition_of(lch_arena *arena, const lch_table *table,
                                  const lch_partition_choice *choice, const lch_expr **out,
                                  lochan_error *err) {
    *out = NULL;
    for (size_t i = 0; i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        if (!choice->given[i])
            continue;
        const lch_expr *column =
            lch_expr_column(arena, lch_field_by_id(table->schema, field->source_id)->name);
        const lch_expr *test =
            choice->values[i].present
                ? lch_expr_binary(arena, "=", column,
                                  lch_expr_literal(arena, field->type, choice->values[i]))
                : lch_expr_unary(arena, "isnull", column);
        LCH_NEED(*out = *out ? lch_expr_binary(arena, "and", *out, test) : test);
    }
    return LOCHAN_OK;
}

/* The plan is a tally, which opens no file, so a partition with a damaged one can be dropped. */
static lochan_status remove_files(lch_transaction *txn, const lch_partition_choice *choices,
                                  size_t count, lch_change *change, lochan_error *err) {
    const lch_table *table = txn->table;
    const lch_expr **conditions, *any;
    LCH_NEW(&txn->arena, conditions, count);
    for (size_t i = 0; i < count; i++)
        LCH_TRY(condition_of(&txn->arena, table, &choices[i], &conditions[i], err));
    LCH_NEED(any = count == 1 ? *conditions : lch_expr_call(&txn->arena, "or", conditions, count));
    lch_plan_request request = {table->current, table->schema, .tally_all = true};
    lch_plan *plan;
    LCH_TRY(lch_expr_bind_condition(&txn->arena, any, &(lch_scope){.schema = table->schema},
                                    &request.condition, err));
    LCH_TRY(lch_table_plan(txn->ctx, &txn->arena, table, &request, &plan, err));
    for (size_t i = 0; i < plan->count; i++) {
        bool chosen = false;
        for (size_t k = 0; !chosen && k < count; k++)
            chosen = matches(table->spec, &choices[k], plan->slices[i]->partition);
        if (chosen)
            LCH_PUSH(&txn->arena, change->removed, change->removed_count, plan->slices[i]);
    }
    return LOCHAN_OK;
}

lochan_status lch_drop_partitions(lch_transaction *txn, const lch_partition_choice *choices,
                                  size_t count, bool lenient, bool purge, int64_t *dropped,
                                  lochan_error *err) {
    lch_change change = {LCH_DELETE};
    partition_list known;
    bool *chosen;
    LCH_TRY(list(txn, true, &known, err));
    LCH_NEW(&txn->arena, chosen, known.count);
    for (const lch_partition_choice *choice = choices; choice < choices + count; choice++) {
        bool found = false;
        for (size_t i = 0; i < known.count; i++)
            if (matches(txn->table->spec, choice, known.items[i].values))
                found = chosen[i] = true;
        if (!found && !lenient)
            return refuse_choice(txn, choice, "has no partition", "SHOW PARTITIONS lists them",
                                 err);
    }
    for (size_t i = 0; i < known.count; i++)
        if (chosen[i])
            LCH_TRY(add_edit(txn, &change, known.items[i].values, true, err));
    *dropped = (int64_t)change.registration_count;
    if (*dropped && (purge || !txn->table->is_external))
        LCH_TRY(remove_files(txn, choices, count, &change, err));
    return apply(txn, &change, err);
}

/* Adds an edit for each of `from` that `other` lacks. Both are sorted by name. */
static lochan_status edit_missing(lch_transaction *txn, const partition_list *from,
                                  const partition_list *other, bool drop, lch_change *change,
                                  lochan_error *err) {
    for (size_t i = 0, k = 0; i < from->count; i++) {
        while (k < other->count && strcmp(other->items[k].name, from->items[i].name) < 0)
            k++;
        if (k == other->count || strcmp(other->items[k].name, from->items[i].name) != 0)
            LCH_TRY(add_edit(txn, change, from->items[i].values, drop, err));
    }
    return LOCHAN_OK;
}

lochan_status lch_repair_partitions(lch_transaction *txn, lch_repair *repair, lochan_error *err) {
    lch_change change = {LCH_ALTER};
    partition_list known, stored;
    LCH_TRY(list(txn, true, &known, err));
    LCH_TRY(list(txn, false, &stored, err));
    if (repair->adds)
        LCH_TRY(edit_missing(txn, &stored, &known, false, &change, err));
    repair->added = (int64_t)change.registration_count;
    if (repair->drops)
        LCH_TRY(edit_missing(txn, &known, &stored, true, &change, err));
    repair->dropped = (int64_t)change.registration_count - repair->added;
    return apply(txn, &change, err);
}

lochan_status lch_show_listed_partitions(lch_context *ctx, lch_arena *arena, const lch_table *table,
                                         const lch_partition_choice *choice, lch_source **out,
                                         lochan_error *err) {
    static const char *const names[] = {"partition"};
    partition_list found;
    lch_text_rows rows = {0};
    LCH_TRY(table->format->list_partitions(ctx, arena, table, table->can.register_partitions,
                                           &found.items, &found.count, err));
    for (size_t i = 0; i < found.count; i++)
        if (matches(table->spec, choice, found.items[i].values))
            LCH_TRY(lch_text_rows_add(arena, &rows, &found.items[i].name, 1, err));
    return lch_text_rows_source(arena, &rows, names, 1, out, err);
}
