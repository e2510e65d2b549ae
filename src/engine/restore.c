#include "engine/evolve.h"
#include "engine/maintain.h"
#include "engine/rules.h"
#include "engine/write_keyed.h"

/* Files written since may hold wider values and NULLs, and other branches may still use them. */
static void keep_loosened(lch_field *field, const lch_field *today) {
    for (size_t i = 0; i < field->child_count; i++) {
        lch_field *child = &field->children[i];
        const lch_field *match = NULL;
        for (size_t k = 0; !match && k < today->child_count; k++)
            if (today->children[k].id == child->id)
                match = &today->children[k];
        if (match && lch_type_widens(child->type, match->type)) {
            child->type = match->type;
            child->required &= match->required;
            keep_loosened(child, match);
        }
    }
}

static bool same_columns(const lch_field *a, const lch_field *b) {
    if (a->child_count != b->child_count)
        return false;
    for (size_t i = 0; i < a->child_count; i++) {
        const lch_field *left = &a->children[i], *right = &b->children[i];
        if (left->id != right->id || left->required != right->required ||
            !lch_type_equal(left->type, right->type) || strcmp(left->name, right->name) != 0 ||
            !same_columns(left, right))
            return false;
    }
    return true;
}

/* Leaves out the partition and sort fields whose columns the restored schema lacks. */
static lochan_status trim_layout(lch_transaction *txn, lch_change *change, lochan_error *err) {
    const lch_table *table = txn->table;
    lch_spec *spec;
    LCH_NEW(&txn->arena, spec, 1);
    for (size_t i = 0; i < table->spec->count; i++) {
        if (lch_field_by_id(change->schema, table->spec->fields[i].source_id))
            LCH_PUSH(&txn->arena, spec->fields, spec->count, table->spec->fields[i]);
        else
            change->spec = spec;
    }
    lch_sort_order *order;
    LCH_NEW(&txn->arena, order, 1);
    for (size_t i = 0; i < table->sort_order.count; i++) {
        if (lch_field_by_id(change->schema, table->sort_order.fields[i].source_id))
            LCH_PUSH(&txn->arena, order->fields, order->count, table->sort_order.fields[i]);
        else
            change->sort_order = order;
    }
    return LOCHAN_OK;
}

static lochan_status restore_columns(lch_transaction *txn, const lch_field *past,
                                     lch_change *change, lochan_error *err) {
    lch_field *schema;
    LCH_NEW(&txn->arena, schema, 1);
    LCH_TRY(lch_field_copy(&txn->arena, past, schema, err));
    keep_loosened(schema, txn->table->schema);
    if (same_columns(schema, txn->table->schema))
        return LOCHAN_OK;
    change->schema = schema;
    return trim_layout(txn, change, err);
}

lochan_status lch_restore(lch_transaction *txn, const lch_as_of *as_of, lochan_error *err) {
    const lch_table *table = txn->table;
    lch_plan_request past = {0};
    LCH_TRY(lch_need_changeable(table, err));
    LCH_TRY(lch_with_history(txn->ctx, &table, err));
    LCH_TRY(lch_travel(table, as_of, &past, err));
    if (!past.version)
        return lch_fail(err, LOCHAN_INVALID, "%s has no version to restore", table->label);
    if (table->keying)
        return lch_keyed_restore(txn, past.version, err);
    lch_change change = {
        .operation = LCH_RESTORE, .restore_id = past.version->id, .has_read = true};
    if (!table->format->restores_definition)
        LCH_TRY(restore_columns(txn, past.schema, &change, err));
    if (past.version == table->current && !change.schema)
        return LOCHAN_OK;
    LCH_TRY(lch_transaction_apply(txn, &change, err));
    return lch_check_side_branches(txn, table->schema, err);
}
