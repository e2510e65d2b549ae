#include "format/hudi/hudi.h"

#include "catalog/catalog.h"
#include "format/hudi/log_rows.h"
#include "format/hudi/partitions.h"
#include "format/hudi/planning.h"
#include "format/hudi/properties.h"
#include "format/hudi/schema.h"
#include "format/hudi/timeline.h"
#include "storage/storage.h"

#define READ_ONLY                                                                                  \
    "Lochan does not write Hudi tables: write it with Spark, or copy its rows into an Iceberg or " \
    "Delta table with CREATE TABLE ... AS SELECT"

static lochan_status detect(lch_context *ctx, const char *path, bool *found, lochan_error *err) {
    lch_arena arena = {0};
    const char *properties = NULL;
    lochan_status status = lch_hudi_find_properties(ctx, &arena, path, &properties, err);
    *found = properties != NULL;
    lch_arena_free(&arena);
    return status;
}

/* Some commits, such as deletes, store no schema or an empty one. */
static bool has_columns(const char *schema_json) {
    return schema_json && strstr(schema_json, "\"fields\"");
}

static lch_version version_of(const lch_table *table, const lch_hudi_instant *instant) {
    const char *operation = instant->operation ? instant->operation : instant->action;
    return (lch_version){
        .id = instant->begun,
        .sequence = instant->begun,
        .timestamp_ms = lch_hudi_time_ms(table, instant->begun),
        .operation = operation,
        .keeps_rows = lch_ends_with(operation, "COMPACT") || strcmp(operation, "CLUSTER") == 0,
        .native = instant,
    };
}

static lochan_status read_versions(lch_table *table, lochan_error *err) {
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(table)->timeline;
    const char *created = lch_hudi_property(table, "hoodie.table.create.schema");
    lch_hudi_schemas known = {0};
    lch_version *versions;
    lch_history_entry *history;
    size_t count = 0;
    LCH_NEW(&table->arena, versions, timeline->count);
    LCH_NEW(&table->arena, history, timeline->count);
    if (has_columns(created))
        LCH_TRY(lch_error_at(err, lch_hudi_schema(table, &known, created, &table->schema, err),
                             "%s", table->metadata_location));
    for (size_t i = 0; i < timeline->count; i++) {
        const lch_hudi_instant *instant = &timeline->instants[i];
        if (!instant->path)
            continue;
        if (has_columns(instant->schema_json))
            LCH_TRY(lch_error_at(
                err, lch_hudi_schema(table, &known, instant->schema_json, &table->schema, err),
                "%s", instant->path));
        lch_version *version = &versions[count];
        *version = version_of(table, instant);
        version->schema = table->schema;
        version->has_parent = count > 0 || timeline->has_archive;
        version->parent_id = count ? version[-1].id : 0;
        history[count++] = (lch_history_entry){version->timestamp_ms, version->id};
        table->current = version;
    }
    table->versions = versions;
    table->history = history;
    table->version_count = table->history_count = count;
    if (!table->schema)
        return lch_fail(err, LOCHAN_INVALID, "%s has no columns yet: no commit has a schema",
                        table->label);
    return LOCHAN_OK;
}

static lochan_status fill_table(lch_context *ctx, lch_table *table, lochan_error *err) {
    const lch_address *address = &table->address;
    lch_arena *arena = &table->arena;
    lch_catalog_entry entry = {.folder = address->path};
    LCH_TRY(lch_catalog_keep(arena, address->catalog, err));
    if (address->catalog && address->name)
        LCH_TRY(lch_catalog_lookup(ctx, arena, address->catalog, address->namespace, address->name,
                                   &entry, err));
    if (!entry.folder)
        return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "%s is not a Hudi table", table->label);
    LCH_NEED(table->identity = table->location = lch_path_normal(arena, entry.folder));
    LCH_NEED(table->native = lch_arena_array(arena, 1, sizeof(lch_hudi_state)));
    table->can.read_only = READ_ONLY;
    table->match_by_name = true;
    LCH_TRY(lch_hudi_read_properties(ctx, table, err));
    LCH_TRY(lch_hudi_read_timeline(ctx, table, err));
    LCH_TRY(read_versions(table, err));
    return lch_hudi_read_specs(table, err);
}

static lochan_status load(lch_context *ctx, const lch_address *address, const lch_table *previous,
                          lch_table **out, lochan_error *err) {
    (void)previous;
    lch_table *table;
    LCH_TRY(lch_table_new(&lch_hudi_format, address, &table, err));
    lochan_status status = fill_table(ctx, table, err);
    if (status == LOCHAN_OK)
        *out = table;
    else
        lch_table_release(table);
    return status;
}

static lochan_status summary(lch_arena *arena, const lch_table *table, const lch_version *version,
                             lch_options *out, lochan_error *err) {
    (void)table;
    const lch_hudi_instant *instant = version->native;
    const struct {
        const char *key;
        int64_t count;
    } counts[] = {{"numFiles", (int64_t)instant->written_count},
                  {"numInserts", instant->inserts},
                  {"numUpdateWrites", instant->updates},
                  {"numDeletes", instant->deletes}};
    LCH_TRY(lch_options_set(out, arena, "action", instant->action, err));
    for (size_t i = 0; i < LCH_COUNT(counts); i++) {
        char text[LCH_NUMBER_TEXT];
        text[lch_format_int64(text, counts[i].count)] = '\0';
        LCH_TRY(lch_options_set(out, arena, counts[i].key, text, err));
    }
    return LOCHAN_OK;
}

static lochan_status keep_type(lch_type *type, lochan_error *err) {
    (void)type, (void)err;
    return LOCHAN_OK;
}

static lochan_status refuse_creation(lch_context *ctx, const lch_address *address,
                                     const lch_table_definition *definition, lch_table **out,
                                     lochan_error *err) {
    (void)ctx, (void)address, (void)definition, (void)out;
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "creating a hudi table is not supported: Lochan only reads them. Use iceberg "
                    "or delta, or create it with Spark");
}

static lochan_status refuse_writing(const lch_table *table, lch_write_policy *out,
                                    lochan_error *err) {
    (void)out;
    return lch_fail(err, LOCHAN_UNSUPPORTED, "%s is read-only: %s", table->label, READ_ONLY);
}

const lch_format lch_hudi_format = {
    .name = "hudi",
    .listed_by_folder = true,
    .names_ignore_case = true,
    .detect = detect,
    .load = load,
    .stored_type = keep_type,
    .create = refuse_creation,
    .plan = lch_hudi_plan,
    .read_log = lch_hudi_read_log,
    .write_policy = refuse_writing,
    .summary = summary,
};
