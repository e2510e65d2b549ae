#include "format/hudi/writable.h"

#include "format/hudi/partitions.h"
#include "format/hudi/properties.h"
#include "format/hudi/schema.h"
#include "storage/storage.h"
#include "table/keyed.h"

#define DEFAULT_FILE_BYTES (INT64_C(120) << 20) /* Hudi's own, since an update rewrites a file */
#define HOUR_MS INT64_C(3600000)
#define MOST_HOURS 1000000
#define COMMIT_TIMEOUT_MS (HOUR_MS / 2)
#define PLAIN_SCALE 6 /* Java spells a decimal with more places with an exponent */

static bool spells_as_key(lch_type type) {
    return lch_hudi_has_plain_text(type) || (type.kind == LCH_TIMESTAMP && type.zoned) ||
           (type.kind == LCH_DECIMAL && type.scale <= PLAIN_SCALE);
}

/* Gives the ids of the columns that a property lists, and the name of the first that is missing. */
static lochan_status find_columns(lch_arena *arena, const lch_table *table,
                                  const char *const *names, size_t count, const int32_t **out,
                                  const char **missing, lochan_error *err) {
    int32_t *ids;
    LCH_NEW(arena, ids, count);
    *out = ids;
    for (size_t i = 0; i < count; i++) {
        const lch_field *field;
        LCH_TRY(lch_hudi_find_leaf(arena, table->schema, names[i], &field, err));
        if (field)
            ids[i] = field->id;
        else if (!*missing)
            *missing = names[i];
    }
    return LOCHAN_OK;
}

static lochan_status read_keying(lch_arena *arena, const lch_table *table, lch_keying *out,
                                 const char **missing, lochan_error *err) {
    const lch_hudi_state *state = lch_hudi_state_of(table);
    const char **keys = NULL;
    *out = (lch_keying){.ordering_count = state->ordering_count,
                        .row_key_id = table->schema->children[LCH_HUDI_KEY_COLUMN].id,
                        .row_version_id = table->schema->children[LCH_HUDI_TIME_COLUMN].id};
    *missing = NULL;
    LCH_TRY(lch_hudi_property_list(arena, table, LCH_HUDI_KEYS, &keys, &out->key_count, err));
    LCH_TRY(find_columns(arena, table, keys, out->key_count, &out->key_ids, missing, err));
    return find_columns(arena, table, state->ordering, state->ordering_count, &out->ordering_ids,
                        missing, err);
}

/* Under the bucket index, the id of each file group starts with the eight digits of its bucket. */
static bool has_buckets(const lch_table *table) {
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(table)->timeline;
    size_t seen = 0;
    for (const lch_hudi_instant *next = timeline->instants;
         timeline->count && next < timeline->instants + timeline->count; next++) {
        for (size_t i = 0; i < next->written_count; i++, seen++) {
            const char *name = lch_path_name(next->written[i].path);
            name += *name == '.';
            if (!lch_starts_with(name, "0000") || strspn(name, "0123456789") != 8)
                return false;
        }
    }
    return seen > 0;
}

static const char *unwritable_property(const lch_table *table) {
    static const lch_option settings[] = {
        {"hoodie.populate.meta.fields", "false"},
        {"hoodie.table.cdc.enabled", "true"},
        {"hoodie.index.type", "BUCKET"},
        {"hoodie.partition.metafile.use.base.format", "true"},
        {"hoodie.table.multiple.base.file.formats.enable", "true"},
        {"hoodie.datasource.write.keygenerator.consistent.logical.timestamp.enabled", "true"},
        {"hoodie.write.concurrency.mode", "NON_BLOCKING_CONCURRENCY_CONTROL"}};
    for (size_t i = 0; i < LCH_COUNT(settings); i++)
        if (lch_hudi_property_is(table, settings[i].key, settings[i].value))
            return settings[i].key;
    return lch_hudi_custom_merge(table);
}

static bool has_known_generator(const lch_table *table) {
    static const char *const types[] = {"SIMPLE", "COMPLEX", "NON_PARTITION", "TIMESTAMP",
                                        "CUSTOM"};
    for (size_t i = 0; i < LCH_COUNT(types); i++)
        if (lch_hudi_has_generator(table, types[i]))
            return true;
    return false;
}

/* The reasons that need no name. */
static const char *plain_obstacle(const lch_table *table, const lch_keying *keying) {
    const lch_hudi_state *state = lch_hudi_state_of(table);
    if (!has_known_generator(table))
        return "its key generator is not one of Hudi's own";
    if (!state->describes_partitions)
        return "its partitions are not by STRING, integer, DATE or BOOLEAN columns, or by the "
               "year, "
               "month, day or hour of a TIMESTAMP or DATE column in UTC";
    if (keying->key_count == 1 && lch_hudi_has_generator(table, "COMPLEX") &&
        !lch_hudi_property_is(table, "hoodie.table.initial.version", "9"))
        return "it has the complex key generator on one field, whose keys older Hudi versions "
               "spelled in two ways";
    if (has_buckets(table))
        return "it has a bucket index";
    if (strstr(state->schema_json, "-millis\"") || strstr(state->schema_json, "-nanos\"") ||
        strstr(state->schema_json, "\"symbols\":"))
        return "a column is an Avro enum, or counts milliseconds or nanoseconds";
    return NULL;
}

lochan_status lch_hudi_find_obstacle(lch_arena *arena, const lch_table *table, const char **out,
                                     lochan_error *err) {
    lch_keying keying;
    const char *name = unwritable_property(table);
    if (name)
        return LCH_GOT(
            *out = lch_arena_printf(arena, "it has %s=%s", name, lch_hudi_property(table, name)));
    LCH_TRY(read_keying(arena, table, &keying, &name, err));
    if (name)
        return LCH_GOT(
            *out = lch_arena_printf(
                arena, "its key or precombine field '%s' is not a column of single values", name));
    for (size_t i = 0; i < keying.key_count; i++) {
        const lch_field *key = lch_field_by_id(table->schema, keying.key_ids[i]);
        if (key->stamped || !spells_as_key(key->type))
            return LCH_GOT(
                *out = lch_arena_printf(
                    arena, "%s %s cannot be a record key, as writers would spell it differently",
                    key->name, lch_type_name(key->type).text));
    }
    *out = plain_obstacle(table, &keying);
    return LOCHAN_OK;
}

/* Without completion times, a pending write will appear under the time at which it began. */
static int64_t first_unsettled(const lch_table *table) {
    const lch_hudi_timeline *timeline = &lch_hudi_state_of(table)->timeline;
    if (table->format_version >= LCH_HUDI_COMPLETION_VERSION || !table->current)
        return 0;
    for (size_t i = 0; i < timeline->count && timeline->instants[i].begun < table->current->id; i++)
        if (!timeline->instants[i].path && !timeline->instants[i].saved &&
            !timeline->instants[i].is_service)
            return timeline->instants[i].begun;
    return 0;
}

static lochan_status set_keying(lch_table *table, lochan_error *err) {
    lch_keying *keying;
    const char *missing;
    LCH_NEW(&table->arena, keying, 1);
    LCH_TRY(read_keying(&table->arena, table, keying, &missing, err));
    if (missing) /* it is read-only, and its changes can still be read */
        keying->key_count = keying->ordering_count = 0;
    int flag = lch_field_child(table->schema, LCH_HUDI_IS_DELETED);
    if (flag >= 0 && table->schema->children[flag].type.kind == LCH_BOOL)
        keying->deleted = &table->schema->children[flag];
    keying->unsettled_sequence = first_unsettled(table);
    ((lch_hudi_state *)table->native)->names_keys =
        keying->key_count > 1 || lch_hudi_has_generator(table, "COMPLEX");
    table->keying = keying;
    return LOCHAN_OK;
}

static void drop_ids(lch_field *parent) {
    for (size_t i = 0; i < parent->child_count; i++) {
        parent->children[i].id = LCH_NO_ID;
        parent->children[i].ordinal = (int32_t)i;
        drop_ids(&parent->children[i]);
    }
}

lochan_status lch_hudi_prepare_writing(lch_table *table, lochan_error *err) {
    lch_arena *arena = &table->arena;
    if (!lch_hudi_property_is(table, "hoodie.populate.meta.fields", "false"))
        LCH_TRY(set_keying(table, err));
    if (table->format_version != LCH_HUDI_WRITTEN_VERSION)
        return LCH_GOT(table->can.read_only = lch_arena_printf(
                           arena,
                           "it has table version %d, and Lochan writes version %d. A write by "
                           "Spark with Hudi 1.1 or later upgrades it",
                           table->format_version, LCH_HUDI_WRITTEN_VERSION));
    const char *obstacle;
    LCH_TRY(lch_hudi_find_obstacle(arena, table, &obstacle, err));
    if (obstacle)
        return LCH_GOT(table->can.read_only = lch_arena_printf(
                           arena,
                           "%s. Write it with Spark, or copy its rows into a new table with CREATE "
                           "TABLE ... AS SELECT",
                           obstacle));
    lch_field *stored;
    LCH_NEW(arena, stored, 1);
    LCH_TRY(lch_field_copy(arena, table->schema, stored, err));
    drop_ids(stored);
    table->stored_schema = stored;
    return LOCHAN_OK;
}

static lochan_status read_positive(const lch_table *table, const char *key, int64_t least,
                                   int64_t most, int64_t *out, lochan_error *err) {
    if (!*lch_hudi_property(table, key))
        return LOCHAN_OK;
    LCH_TRY(lch_options_int(&table->properties, key, 0, out, err));
    if (*out < least || *out > most)
        return lch_fail(err, LOCHAN_INVALID, "%s must be from %lld to %lld", key, (long long)least,
                        (long long)most);
    return LOCHAN_OK;
}

lochan_status lch_hudi_write_policy(const lch_table *table, lch_write_policy *out,
                                    lochan_error *err) {
    bool by_log = lch_hudi_merges_on_read(table);
    int64_t hours = -1;
    *out = (lch_write_policy){
        .parquet = {lch_options_get(&table->properties, "hoodie.parquet.compression.codec", NULL),
                    .fixed_decimals = true},
        .target_file_bytes = DEFAULT_FILE_BYTES,
        .delete_by_overlay = by_log,
        .update_by_overlay = by_log,
        .merge_by_overlay = by_log,
        .min_versions = 1,
        .owns_files = true,
        .commit_timeout_ms = COMMIT_TIMEOUT_MS,
    };
    LCH_TRY(read_positive(table, "hoodie.parquet.max.file.size", 1, INT64_MAX,
                          &out->target_file_bytes, err));
    LCH_TRY(read_positive(table, "hoodie.clean.hours.retained", 0, MOST_HOURS, &hours, err));
    out->retention_ms = hours < 0 ? -1 : hours * HOUR_MS;
    return read_positive(table, "hoodie.clean.commits.retained", 1, INT32_MAX, &out->min_versions,
                         err);
}
