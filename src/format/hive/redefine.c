#include "format/hive/redefine.h"

#include "table/partition_columns.h"

#define USE_REPLACE "use CREATE OR REPLACE TABLE ... AS SELECT"

static lochan_status refuse_features(const lch_change *change, lochan_error *err) {
    const char *refusal = NULL;
    if (change->constraint_edit_count)
        refusal = "has no constraints, since any program may add files to it: convert it to Delta";
    else if (change->sort_order && change->sort_order->count)
        refusal = "has no sort order: use INSERT ... SELECT ... ORDER BY, or convert it to Iceberg";
    else if (change->ref_edit_count || change->branch)
        refusal = "has no history, and so no tags or branches: convert it to Iceberg";
    else if (change->map_names)
        refusal = "holds the files that lie in its folders: copy them there";
    else if (change->rewrites_rows)
        refusal = "can widen a column's type, and no more: " USE_REPLACE;
    else if (change->spec && change->operation != LCH_REPLACE_TABLE)
        refusal = "cannot change its partitioning in place: " USE_REPLACE;
    return refusal ? lch_fail(err, LOCHAN_UNSUPPORTED, "a Hive table %s", refusal) : LOCHAN_OK;
}

static const lch_field *child_with_id(const lch_field *parent, int32_t id) {
    for (size_t i = 0; i < parent->child_count; i++)
        if (parent->children[i].id == id)
            return &parent->children[i];
    return NULL;
}

/* Files know a column by its name, so one that was dropped would come back if it were added. */
static lochan_status check_evolution(const lch_field *old, const lch_field *now,
                                     lochan_error *err) {
    for (size_t i = 0; i < old->child_count; i++) {
        const lch_field *was = &old->children[i], *is = child_with_id(now, was->id);
        if (!is || strcmp(is->name, was->name) != 0)
            return lch_fail(err, LOCHAN_UNSUPPORTED,
                            "a Hive table cannot %s the column %s, which its files know by that "
                            "name: " USE_REPLACE,
                            is ? "rename" : "drop", was->name);
        LCH_TRY(check_evolution(was, is, err));
    }
    for (size_t i = 0; i < now->child_count; i++)
        if (now->children[i].required && !child_with_id(old, now->children[i].id))
            return lch_fail(err, LOCHAN_INVALID,
                            "cannot add %s as NOT NULL, since existing files have no value for it",
                            now->children[i].name);
    return LOCHAN_OK;
}

static lochan_status replace(lch_arena *arena, const lch_change *change,
                             lch_hive_definition *definition, lochan_error *err) {
    lch_names *columns = &definition->partition_columns;
    int32_t last_id =
        LCH_MAX(lch_field_max_id(&definition->schema), lch_field_max_id(change->schema));
    definition->schema = *change->schema;
    LCH_TRY(lch_partition_columns(arena, "Hive", change->spec, last_id, &definition->schema,
                                  &columns->items, &columns->count, err));
    for (size_t i = 0; i < columns->count; i++)
        if (columns->items[i][0] == '.')
            return lch_fail(err, LOCHAN_INVALID,
                            "cannot partition by '%s', since readers skip a folder whose name "
                            "starts with a dot: rename the column",
                            columns->items[i]);
    return LOCHAN_OK;
}

lochan_status lch_hive_redefine(lch_arena *arena, const lch_change *change,
                                lch_hive_definition *definition, lochan_error *err) {
    LCH_TRY(refuse_features(change, err));
    if (change->schema && change->operation == LCH_REPLACE_TABLE) {
        LCH_TRY(replace(arena, change, definition, err));
    } else if (change->schema) {
        LCH_TRY(check_evolution(&definition->schema, change->schema, err));
        definition->schema = *change->schema;
    }
    for (size_t i = 0; i < change->unset_properties.count; i++)
        lch_options_remove(&definition->properties, change->unset_properties.items[i].key);
    return lch_options_set_all(&definition->properties, arena, &change->set_properties, err);
}

bool lch_hive_is_redefining(const lch_change *change) {
    return change->schema || change->set_properties.count || change->unset_properties.count;
}
