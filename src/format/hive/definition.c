#include "format/hive/definition.h"

#include "catalog/catalog.h"
#include "codec/compression.h"
#include "format/hive/hive.h"
#include "storage/storage.h"

#define FIRST_PARTITION_ID 1000

static const lch_version only_version = {.operation = ""};

static lochan_status set_up(lch_table *table, const char *location, lochan_error *err) {
    lch_hive_state *state;
    LCH_TRY(lch_catalog_keep(&table->arena, table->address.catalog, err));
    LCH_NEW(&table->arena, state, 1);
    table->native = state;
    LCH_NEED(table->location = lch_path_normal(&table->arena, location));
    table->identity = table->location;
    table->current = &only_version;
    table->match_by_name = true;
    return LOCHAN_OK;
}

lochan_status lch_hive_table_new(const lch_address *address, const char *location, lch_table **out,
                                 lochan_error *err) {
    lch_table *table;
    LCH_TRY(lch_table_new(&lch_hive_format, address, &table, err));
    lochan_status status = set_up(table, location, err);
    if (status == LOCHAN_OK)
        *out = table;
    else
        lch_table_release(table);
    return status;
}

static lochan_status make_spec(lch_table *table, const lch_names *columns, lochan_error *err) {
    if (columns->count > LCH_MAX_PARTITION_FIELDS)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "%s has over %d partition columns", table->label,
                        LCH_MAX_PARTITION_FIELDS);
    lch_spec *spec;
    LCH_NEW(&table->arena, spec, 1);
    LCH_NEW(&table->arena, spec->fields, 2 * columns->count); /* room for derived ones */
    for (; spec->count < columns->count; spec->count++) {
        const char *name = columns->items[spec->count];
        int index = lch_field_child(table->schema, name);
        if (index < 0 || lch_is_nested(table->schema->children[index].type))
            return lch_fail(err, LOCHAN_CORRUPT,
                            "the partition column '%.*s' is not a plain column of %s",
                            LCH_SHOW(lch_span_of(name)), table->label);
        const lch_field *column = &table->schema->children[index];
        spec->fields[spec->count] = (lch_partition_field){
            .source_id = column->id, .name = column->name, .type = column->type};
    }
    LCH_TRY(lch_derive_fields(&table->arena, table->schema, spec,
                              &lch_hive_state_of(table)->derivations, err));
    for (size_t i = 0; i < spec->count; i++)
        spec->fields[i].id = FIRST_PARTITION_ID + (int32_t)i;
    table->specs = table->spec = spec;
    table->spec_count = 1;
    return LOCHAN_OK;
}

static bool is_partition_column(const lch_table *table, const lch_field *column) {
    for (size_t i = 0; i < lch_hive_depth(table); i++)
        if (table->spec->fields[i].source_id == column->id)
            return true;
    return false;
}

static void clear_numbers(lch_field *field, bool ids_too) {
    field->ordinal = 0;
    field->id = ids_too ? LCH_NO_ID : field->id;
    for (size_t i = 0; i < field->child_count; i++)
        clear_numbers(&field->children[i], ids_too);
}

/* Files hold no partition columns and no ids. The mapping leaves those columns out as well, so a
 * folder's value beats a file's column of the same name, and that column's statistics. */
static lochan_status describe_files(lch_table *table, lochan_error *err) {
    lch_arena *arena = &table->arena;
    lch_field *mapping, *stored;
    LCH_NEW(arena, mapping, 1);
    LCH_NEW(arena, stored, 1);
    *mapping = *stored = (lch_field){"", {LCH_STRUCT}};
    for (size_t i = 0; i < table->schema->child_count; i++) {
        const lch_field *column = &table->schema->children[i];
        if (is_partition_column(table, column))
            continue;
        lch_field copy;
        LCH_TRY(lch_field_copy(arena, column, &copy, err));
        clear_numbers(&copy, true);
        copy.ordinal = (int32_t)i;
        LCH_PUSH(arena, stored->children, stored->child_count, copy);
        LCH_PUSH(arena, mapping->children, mapping->child_count, *column);
    }
    table->name_mapping = mapping;
    table->stored_schema = stored;
    return LOCHAN_OK;
}

static lochan_status number_schema(lch_table *table, lochan_error *err) {
    lch_buffer text = {0};
    lch_field_format_type(&text, table->schema);
    table->schema_id = (int32_t)(lch_crc32(lch_buffer_span(&text)) & INT32_MAX);
    table->last_field_id = lch_field_max_id(table->schema);
    lochan_status status = lch_buffer_status(&text, err);
    lch_buffer_free(&text);
    return status;
}

lochan_status lch_hive_define(lch_table *table, const lch_hive_definition *definition,
                              bool keep_ids, lochan_error *err) {
    lch_field *schema;
    int32_t last_id = 0;
    LCH_NEW(&table->arena, schema, 1);
    LCH_TRY(lch_field_copy(&table->arena, &definition->schema, schema, err));
    clear_numbers(schema, !keep_ids);
    if (!keep_ids)
        lch_field_assign_ids(schema, &last_id);
    table->schema = schema;
    table->is_external = definition->is_external;
    LCH_TRY(number_schema(table, err));
    LCH_TRY(make_spec(table, &definition->partition_columns, err));
    table->can.register_partitions = lch_hive_state_of(table)->in_catalog && lch_hive_depth(table);
    LCH_TRY(describe_files(table, err));
    if (!table->stored_schema->child_count)
        table->can.read_only = "its files have no columns but the partition columns";
    return lch_options_set_all(&table->properties, &table->arena, &definition->properties, err);
}

lochan_status lch_hive_definition_of(lch_arena *arena, const lch_table *table,
                                     lch_hive_definition *out, lochan_error *err) {
    *out = (lch_hive_definition){*table->schema, .is_external = table->is_external};
    lch_names *columns = &out->partition_columns;
    for (size_t i = 0; i < lch_hive_depth(table); i++)
        LCH_PUSH(arena, columns->items, columns->count, table->spec->fields[i].name);
    return lch_options_set_all(&out->properties, arena, &table->properties, err);
}
