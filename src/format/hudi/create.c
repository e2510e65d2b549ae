/* Defining a table, and what of its definition may change. */
#include "catalog/catalog.h"
#include "catalog/location.h"
#include "format/hudi/model.h"
#include "format/hudi/schema.h"
#include "format/hudi/schema_write.h"
#include "format/hudi/settings.h"
#include "format/hudi/staging.h"
#include "format/hudi/writable.h"
#include "storage/storage.h"
#include "table/creation.h"

#define COPY_INSTEAD "Copy the rows into a new table with CREATE TABLE ... AS SELECT"

static bool has_spec(const lch_table *table, const lch_spec *spec) {
    if (spec->count != table->spec->count)
        return false;
    for (size_t i = 0; i < spec->count; i++)
        if (spec->fields[i].source_id != table->spec->fields[i].source_id ||
            spec->fields[i].transform.kind != table->spec->fields[i].transform.kind)
            return false;
    return true;
}

static lochan_status check_definition(lch_arena *arena, const lch_table *table,
                                      const lch_change *change, lochan_error *err) {
    const char *obstacle;
    lch_write_policy policy;
    const lch_parquet_layout *layout;
    if (change->sort_order && change->sort_order->count)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "a Hudi table cannot have a sort order");
    LCH_TRY(lch_hudi_find_obstacle(arena, table, &obstacle, err));
    if (obstacle)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "Lochan could not write %s as a Hudi table: %s",
                        table->label, obstacle);
    /* An empty spec leaves the partitioning to the options. */
    bool is_open = lch_hudi_is_new(table) ||
                   lch_options_get(&change->set_properties, LCH_HUDI_PARTITION_OPTION, NULL);
    if (change->spec && (change->spec->count || !is_open) && !has_spec(table, change->spec))
        return lch_hudi_is_new(table)
                   ? lch_fail(err, LOCHAN_INVALID,
                              "the key generator's options for %s contradict its partitioning",
                              table->label)
                   : lch_fail(err, LOCHAN_UNSUPPORTED,
                              "the partitioning of the Hudi table %s cannot change. " COPY_INSTEAD
                              ", or drop this one first",
                              table->label);
    LCH_TRY(lch_hudi_write_policy(table, &policy, err));
    return lch_parquet_layout_new(arena, table->stored_schema, &policy.parquet, &layout, err);
}

lochan_status lch_hudi_check_definition(const lch_table *table, const lch_change *change,
                                        lochan_error *err) {
    lch_arena arena = {0};
    lochan_status status = check_definition(&arena, table, change, err);
    lch_arena_free(&arena);
    return status;
}

/* The first field of `old` that `now` drops, renames or gives a type that files are not read as. */
static const lch_field *first_lost(const lch_field *old, const lch_field *now) {
    for (size_t i = 0; i < old->child_count; i++) {
        const lch_field *was = &old->children[i], *lost;
        int index = old->type.kind == LCH_STRUCT ? lch_field_child(now, was->name) : 0;
        const lch_field *is = index >= 0 ? &now->children[index] : NULL;
        if (!is || is->id != was->id || strcmp(is->name, was->name) != 0 ||
            !(lch_type_equal(was->type, is->type) || lch_hudi_widens(was->type, is->type)))
            return was;
        if ((lost = first_lost(was, is)))
            return lost;
    }
    return NULL;
}

lochan_status lch_hudi_check_evolution(const lch_table *table, const lch_change *change,
                                       lochan_error *err) {
    const lch_field *lost =
        change->operation == LCH_REPLACE_TABLE ? NULL : first_lost(table->schema, change->schema);
    if (lost)
        return lch_fail(
            err, LOCHAN_UNSUPPORTED,
            "the column %s of the Hudi table %s cannot be dropped, renamed or given that "
            "type: Hudi finds columns by name. " COPY_INSTEAD,
            lost->name, table->label);
    return lch_hudi_check_columns(change->schema, table->schema, err);
}

static lochan_status need_no_table(lch_context *ctx, lch_arena *arena, const char *location,
                                   lochan_error *err) {
    const char *found;
    LCH_TRY(lch_hudi_find_properties(ctx, arena, location, &found, err));
    return found ? lch_fail(err, LOCHAN_TABLE_EXISTS, "a Hudi table already exists at %s", location)
                 : LOCHAN_OK;
}

static lochan_status finish_new(lch_table *table, const lch_table_definition *definition,
                                lochan_error *err) {
    lch_hudi_staging *staging;
    LCH_NEW(&table->arena, staging, 1);
    staging->sets_properties = true;
    ((lch_hudi_state *)table->native)->staging = staging;
    LCH_TRY(lch_hudi_finish_table(table, definition->schema, err));
    const lch_change change = lch_creation_of(definition);
    return lch_hudi_check_definition(table, &change, err);
}

lochan_status lch_hudi_create(lch_context *ctx, const lch_address *address,
                              const lch_table_definition *definition, lch_table **out,
                              lochan_error *err) {
    lch_arena arena = {0};
    lch_table_definition placed = *definition;
    lch_options properties = {0};
    lch_table *table = NULL;
    lochan_status status;
    LCH_CHECK(lch_hudi_check_columns(definition->schema, NULL, err));
    LCH_CHECK(lch_choose_folder(ctx, &arena, address->catalog, address->namespace, address->name,
                                address->catalog ? definition->location : address->path,
                                &placed.location, err));
    LCH_CHECK(need_no_table(ctx, &arena, placed.location, err));
    LCH_CHECK(lch_hudi_new_properties(&arena, address, &placed, &properties, err));
    LCH_CHECK(lch_hudi_new_table(address, placed.location, &properties, &table, err));
    LCH_CHECK(finish_new(table, definition, err));
    *out = lch_table_retain(table);
done:
    lch_table_release(table);
    lch_arena_free(&arena);
    return status;
}
