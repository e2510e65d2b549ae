#include "format/hudi/model.h"

#include "base/hash.h"
#include "catalog/catalog.h"
#include "format/hudi/hudi.h"
#include "format/hudi/partitions.h"
#include "format/hudi/properties.h"
#include "format/hudi/schema.h"
#include "format/hudi/timeline.h"
#include "format/hudi/writable.h"
#include "storage/storage.h"

#include <stdlib.h>

static lochan_status start_table(lch_table *table, const char *location,
                                 const lch_options *properties, lochan_error *err) {
    lch_arena *arena = &table->arena;
    LCH_TRY(lch_catalog_keep(arena, table->address.catalog, err));
    LCH_NEED(table->location = lch_path_normal(arena, location));
    LCH_NEED(table->native = lch_arena_array(arena, 1, sizeof(lch_hudi_state)));
    LCH_TRY(lch_options_set_all(&table->properties, arena, properties, err));
    table->identity = lch_options_get(&table->properties, LCH_HUDI_TABLE_ID, table->location);
    table->match_by_name = true;
    LCH_TRY(lch_hudi_apply_properties(table, err));
    return lch_hudi_locate_timeline(table, err);
}

lochan_status lch_hudi_new_table(const lch_address *address, const char *location,
                                 const lch_options *properties, lch_table **out,
                                 lochan_error *err) {
    LCH_TRY(lch_table_new(&lch_hudi_format, address, out, err));
    lochan_status status = start_table(*out, location, properties, err);
    if (status != LOCHAN_OK) {
        lch_table_release(*out);
        *out = NULL;
    }
    return status;
}

static lch_version version_of(const lch_table *table, const lch_hudi_instant *instant) {
    const char *operation = instant->operation ? instant->operation : instant->action;
    return (lch_version){
        .id = instant->begun,
        .sequence = instant->completed,
        .timestamp_ms = lch_hudi_time_ms(table, instant->begun),
        .operation = operation,
        .keeps_rows = lch_ends_with(operation, "COMPACT") || strcmp(operation, "CLUSTER") == 0,
        .native = instant,
    };
}

static int compare_versions(const void *a, const void *b) {
    const lch_version *left = a, *right = b;
    if (left->sequence != right->sequence)
        return left->sequence < right->sequence ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static lochan_status adopt_schema(lch_table *table, lch_hudi_schemas *known, const char *json,
                                  const char *source, lochan_error *err) {
    lch_hudi_state *state = table->native;
    if (json == state->schema_json || !lch_hudi_has_columns(json))
        return LOCHAN_OK;
    state->schema_json = json;
    return lch_error_at(err, lch_hudi_schema(table, known, json, &table->schema, err), "%s",
                        source);
}

static lochan_status list_versions(lch_table *table, lch_hudi_schemas *known, lochan_error *err) {
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(table)->timeline;
    lch_version *versions;
    lch_history_entry *history;
    size_t count = 0;
    LCH_NEW(&table->arena, versions, timeline->count);
    LCH_NEW(&table->arena, history, timeline->count);
    for (size_t i = 0; i < timeline->count; i++)
        if (timeline->instants[i].path)
            versions[count++] = version_of(table, &timeline->instants[i]);
    qsort(versions, count, sizeof *versions, compare_versions);
    for (size_t i = 0; i < count; i++) {
        lch_version *version = &versions[i];
        const lch_hudi_instant *instant = version->native;
        /* A compaction has the schema of when it began, which may be out of date. */
        if (!version->keeps_rows || !i || !table->schema)
            LCH_TRY(adopt_schema(table, known, instant->schema_json, instant->path, err));
        version->schema = table->schema;
        version->has_parent = i > 0 || timeline->has_archive;
        version->parent_id = i ? version[-1].id : 0;
        /* A slow write's version holds the rows of those that began after it. */
        int64_t since_ms =
            LCH_MAX(version->timestamp_ms, i ? history[i - 1].timestamp_ms : INT64_MIN);
        history[i] = (lch_history_entry){since_ms, version->id};
        table->current = version;
    }
    table->versions = versions;
    table->history = history;
    table->version_count = table->history_count = count;
    return LOCHAN_OK;
}

/* Hudi does not number its schemas. */
static uint64_t hash_field(const lch_field *field, uint64_t seed) {
    seed = lch_hash_seeded(lch_span_of(field->name), seed + field->required);
    seed = lch_hash_seeded(lch_span_of(lch_type_name(field->type).text), seed + field->child_count);
    for (size_t i = 0; i < field->child_count; i++)
        seed = hash_field(&field->children[i], seed);
    return seed;
}

lochan_status lch_hudi_finish_table(lch_table *table, const lch_field *numbered,
                                    lochan_error *err) {
    lch_hudi_schemas known = {0};
    if (numbered)
        LCH_TRY(lch_hudi_keep_ids(table, &known, numbered, err));
    LCH_TRY(adopt_schema(table, &known, lch_hudi_property(table, LCH_HUDI_CREATE_SCHEMA),
                         table->metadata_location ? table->metadata_location : table->label, err));
    LCH_TRY(list_versions(table, &known, err));
    if (!table->schema)
        return lch_fail(err, LOCHAN_INVALID, "%s has no columns yet: no commit has a schema",
                        table->label);
    table->schema_id = (int32_t)(hash_field(table->schema, 0) & INT32_MAX);
    LCH_TRY(lch_hudi_read_specs(table, err));
    return lch_hudi_prepare_writing(table, err);
}

static lochan_status fill_table(lch_context *ctx, lch_table *table, const char *properties,
                                const lch_table *previous, lochan_error *err) {
    if (previous &&
        (previous->format != table->format || strcmp(previous->identity, table->identity) != 0))
        previous = NULL;
    LCH_NEED(table->metadata_location = lch_arena_string(&table->arena, properties));
    LCH_TRY(lch_hudi_read_timeline(ctx, table,
                                   previous ? &lch_hudi_state_of(previous)->timeline : NULL, err));
    return lch_hudi_finish_table(table, previous ? previous->schema : NULL, err);
}

static lochan_status find_table(lch_context *ctx, lch_arena *arena, const lch_address *address,
                                const char **location, lch_hudi_property_file *properties,
                                lochan_error *err) {
    lch_catalog_entry entry = {.folder = address->path};
    if (address->catalog && address->name)
        LCH_TRY(lch_catalog_lookup(ctx, arena, address->catalog, address->namespace, address->name,
                                   &entry, err));
    if (!entry.folder)
        return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "%s is not a Hudi table", address->name);
    LCH_NEED(*location = lch_path_normal(arena, entry.folder));
    LCH_TRY(lch_hudi_read_properties(ctx, arena, *location, properties, err));
    if (!properties->path)
        return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "there is no Hudi table at %s", *location);
    return LOCHAN_OK;
}

lochan_status lch_hudi_load(lch_context *ctx, const lch_address *address, const lch_table *previous,
                            lch_table **out, lochan_error *err) {
    lch_arena arena = {0};
    lch_table *table = NULL;
    const char *location;
    lch_hudi_property_file properties;
    lochan_status status;
    LCH_CHECK(find_table(ctx, &arena, address, &location, &properties, err));
    LCH_CHECK(lch_hudi_new_table(address, location, &properties.values, &table, err));
    LCH_CHECK(fill_table(ctx, table, properties.path, previous, err));
    *out = lch_table_retain(table);
done:
    lch_table_release(table);
    lch_arena_free(&arena);
    return status;
}
