#include "format/hive/hive.h"

#include "catalog/declaration.h"
#include "format/hive/declared.h"
#include "format/hive/inference.h"
#include "format/hive/other_formats.h"
#include "format/hive/planning.h"
#include "format/hive/write.h"
#include "storage/storage.h"
#include "table/spark_types.h"

#define DEFAULT_TARGET_BYTES (INT64_C(512) << 20)
#define COMMIT_TIMEOUT_MS 60000
#define TARGET_SIZE "write.target-file-size-bytes"
#define CODEC "parquet.compression"

/* Opens no partition, since the query may exclude it. */
static lochan_status look_for_table(lch_context *ctx, lch_arena *arena, const char *path,
                                    bool *found, lochan_error *err) {
    lch_file_info info;
    bool taken = false;
    LCH_TRY(lch_storage_stat(ctx, path, &info, err));
    if (info.is_folder)
        LCH_TRY(lch_hive_has_marker(ctx, arena, path, &taken, err));
    if (!info.is_folder || taken)
        return LOCHAN_OK;
    lch_hive_folder root = {path}, *folders[] = {&root};
    LCH_TRY(lch_hive_list(ctx, arena, folders, 1, err));
    *found = root.child_count || root.file_count || root.has_definition;
    return LOCHAN_OK;
}

static lochan_status detect(lch_context *ctx, const char *path, bool *found, lochan_error *err) {
    lch_arena arena = {0};
    *found = false;
    lochan_status status = look_for_table(ctx, &arena, path, found, err);
    lch_arena_free(&arena);
    return status;
}

static lochan_status find_declaration(lch_context *ctx, lch_table *table, lochan_error *err) {
    const lch_address *address = &table->address;
    lch_hive_state *state = table->native;
    lch_declaration declaration = {0};
    if (address->name)
        LCH_TRY(lch_catalog_declaration(ctx, &table->arena, address->catalog, address->namespace,
                                        address->name, &declaration, err));
    state->declared = declaration.definition;
    state->in_catalog = declaration.definition != NULL;
    state->registered = (lch_names){declaration.partitions, declaration.partition_count};
    if (state->in_catalog)
        return LOCHAN_OK;
    return lch_hive_definition_file(ctx, &table->arena, table->location, &state->declared, err);
}

static lochan_status read_table(lch_context *ctx, lch_arena *scratch, const lch_sole_query *query,
                                lch_table *table, lochan_error *err) {
    lch_hive_state *state = table->native;
    lch_hive_definition definition;
    LCH_TRY(lch_hive_refuse_other_formats(ctx, scratch, table->location, err));
    LCH_TRY(find_declaration(ctx, table, err));
    if (state->declared) {
        LCH_TRY(lch_error_at(err,
                             lch_hive_definition_read(scratch, state->declared, &definition, err),
                             "the definition of %s in %s", table->label,
                             state->in_catalog ? "the catalog" : LCH_HIVE_DEFINITION_FILE));
    } else {
        lch_arena *arena = query ? &table->arena : scratch;
        lch_hive_folder *root;
        LCH_NEW(arena, root, 1);
        root->path = table->location;
        LCH_TRY(lch_hive_infer(ctx, arena, root, query, &definition, err));
        state->seen = query ? root : NULL;
    }
    table->metadata_location = table->location;
    return lch_hive_define(table, &definition, false, err);
}

static lochan_status load(lch_context *ctx, const lch_address *address, const lch_table *previous,
                          lch_table **out, lochan_error *err) {
    (void)previous;
    lch_arena scratch = {0};
    lch_catalog_entry entry = {"hive", .folder = address->path};
    lch_table *table = NULL;
    lochan_status status;
    if (address->name)
        LCH_CHECK(lch_catalog_lookup(ctx, &scratch, address->catalog, address->namespace,
                                     address->name, &entry, err));
    if (strcmp(entry.format, "hive") != 0)
        LCH_CHECK(lch_fail(err, LOCHAN_NO_SUCH_TABLE, "%s.%s has the format %s, not hive",
                           address->namespace, address->name, entry.format));
    LCH_CHECK(lch_hive_table_new(address, entry.folder, &table, err));
    LCH_CHECK(read_table(ctx, &scratch, address->query, table, err));
    *out = lch_table_retain(table);
done:
    lch_table_release(table);
    lch_arena_free(&scratch);
    return status;
}

/* A timestamp with nanoseconds in it fails when it is written. */
static lochan_status stored_type(lch_type *type, lochan_error *err) {
    LCH_TRY(lch_nearest_spark_type("Hive", type, err));
    type->nanos = false;
    return LOCHAN_OK;
}

lochan_status lch_hive_write_policy(const lch_table *table, lch_write_policy *out,
                                    lochan_error *err) {
    static const char *const codecs[] = {"zstd", "snappy", "gzip", "lz4", "uncompressed"};
    *out = (lch_write_policy){
        .retention_ms = -1, .owns_files = true, .commit_timeout_ms = COMMIT_TIMEOUT_MS};
    const char *codec = lch_options_get(&table->properties, CODEC, codecs[0]);
    for (size_t i = 0; i < LCH_COUNT(codecs); i++)
        if (lch_span_is(lch_span_of(codec), codecs[i]))
            out->parquet.codec = codecs[i];
    if (!out->parquet.codec)
        return lch_fail(err, LOCHAN_INVALID,
                        CODEC " must be zstd, snappy, gzip, lz4 or uncompressed, not '%s'", codec);
    LCH_TRY(lch_options_int(&table->properties, TARGET_SIZE, DEFAULT_TARGET_BYTES,
                            &out->target_file_bytes, err));
    if (out->target_file_bytes < 1)
        return lch_fail(err, LOCHAN_INVALID, TARGET_SIZE " must be above 0");
    return LOCHAN_OK;
}

/* A write that stopped halfway is never all there. */
static bool has_landed(const lch_table *staged, const lch_table *newest) {
    (void)staged, (void)newest;
    return false;
}

static lochan_status summary(lch_arena *arena, const lch_table *table, const lch_version *version,
                             lch_options *out, lochan_error *err) {
    (void)arena, (void)table, (void)version, (void)err;
    *out = (lch_options){0};
    return LOCHAN_OK;
}

const lch_format lch_hive_format = {
    .name = "hive",
    .listed_by_folder = true,
    .has_rules = true,
    .names_ignore_case = true,
    .nulls_empty_partitions = true,
    .replaces_spec = true,
    .lists_no_bounds = true,
    .unversioned = true,
    .detect = detect,
    .load = load,
    .stored_type = stored_type,
    .create = lch_hive_create,
    .plan = lch_hive_plan,
    .write_policy = lch_hive_write_policy,
    .place_file = lch_hive_place_file,
    .stage = lch_hive_stage,
    .publish = lch_hive_publish,
    .has_landed = has_landed,
    .list_partitions = lch_hive_list_partitions,
    .summary = summary,
    .reachable_files = lch_hive_reachable_files,
};
