/* CREATE OR REPLACE: a new definition and new rows, in the same history. */
#include "engine/evolve.h"
#include "engine/row_change.h"
#include "engine/rules.h"
#include "engine/session.h"
#include "engine/storable.h"
#include "storage/storage.h"

/* Gives fields their old ids where name and type stay, so that older specs keep their columns. */
static void reuse_ids(lch_field *field, const lch_field *old, bool may_widen) {
    for (size_t i = 0; i < field->child_count; i++) {
        lch_field *child = &field->children[i];
        for (size_t k = 0; k < old->child_count; k++) {
            const lch_field *match = &old->children[k];
            if (strcmp(match->name, child->name) == 0 &&
                (may_widen ? lch_type_widens : lch_type_equal)(match->type, child->type)) {
                child->id = match->id;
                reuse_ids(child, match, may_widen);
            }
        }
    }
}

/* The id in `to` of the field that has `id` in `from`, a schema of the same shape. */
static int32_t translate_id(const lch_field *from, const lch_field *to, int32_t id) {
    lch_field_path path = {0};
    lch_field_locate(from, id, &path);
    for (size_t i = 0; i < path.depth; i++)
        to = &to->children[path.steps[i]];
    return to->id;
}

static lochan_status stage_definition(lch_transaction *txn, const lch_table_definition *definition,
                                      lochan_error *err) {
    const lch_table *table = txn->table;
    lch_arena *arena = &txn->arena;
    lch_field *schema;
    LCH_TRY(lch_schema_for_format(arena, table->format, definition->schema, table->last_field_id,
                                  &schema, err));
    reuse_ids(schema, table->schema, table->can.evolve_spec);
    lch_spec *spec;
    LCH_NEW(arena, spec, 1);
    for (size_t i = 0; i < definition->spec.count; i++) {
        lch_partition_field field = definition->spec.fields[i];
        field.id = LCH_NO_ID;
        field.source_id = translate_id(definition->schema, schema, field.source_id);
        if (field.name)
            LCH_NEED(field.name = lch_arena_string(arena, field.name));
        LCH_PUSH(arena, spec->fields, spec->count, field);
    }
    lch_sort_order *order;
    LCH_NEW(arena, order, 1);
    for (size_t i = 0; i < definition->sort_order.count; i++) {
        lch_sort_field field = definition->sort_order.fields[i];
        field.source_id = translate_id(definition->schema, schema, field.source_id);
        LCH_PUSH(arena, order->fields, order->count, field);
    }
    lch_change change = {
        .operation = LCH_REPLACE_TABLE, .schema = schema, .spec = spec, .sort_order = order};
    for (size_t i = 0; i < table->constraint_count; i++)
        LCH_PUSH(arena, change.constraint_edits, change.constraint_edit_count,
                 (lch_constraint){table->constraints[i].name, NULL});
    LCH_TRY(lch_options_set_all(&change.set_properties, arena, &definition->properties, err));
    LCH_TRY(lch_options_set(&change.unset_properties, arena, LCH_FORMER_NAMES, "", err));
    LCH_TRY(lch_transaction_apply(txn, &change, err));
    return lch_check_side_branches(txn, table->schema, err);
}

lochan_status lch_replace_table(lch_transaction *txn, const lch_table_definition *definition,
                                lch_source *rows, lch_write_result *result, lochan_error *err) {
    if (definition->location) {
        const char *asked = lch_path_normal(&txn->arena, definition->location);
        const char *present = lch_path_normal(&txn->arena, txn->table->location);
        LCH_NEED(asked && present);
        if (strcmp(asked, present) != 0)
            return lch_fail(err, LOCHAN_INVALID,
                            "%s lies in %s, and replacing it cannot move it; drop it first",
                            txn->table->label, present);
    }
    LCH_TRY(lch_need_changeable(txn->table, err));
    LCH_TRY(stage_definition(txn, definition, err));
    lch_change change;
    LCH_TRY(lch_change_begin(txn, LCH_REPLACE_TABLE, NULL, &change, err));
    /* The rows may have come from the table itself. */
    change.has_read = rows != NULL;
    lch_matching matching = {.by_position = true};
    if (rows)
        LCH_TRY(lch_conform(&txn->arena, rows, txn->table->schema, &matching, &rows, err));
    return lch_replace_all_rows(txn, &change, rows, result, err);
}
