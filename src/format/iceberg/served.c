#include "format/iceberg/served.h"

#include "base/system.h"
#include "catalog/rest.h"
#include "format/iceberg/updates.h"
#include "storage/storage.h"

static lch_rest_name name_of(const lch_address *address, const char *token) {
    return (lch_rest_name){address->catalog, address->namespace, address->name, token};
}

static lochan_status table_of(const lch_address *address, const lch_rest_table *served,
                              const lch_table *previous, lch_table **out, lochan_error *err) {
    lch_table *table;
    lch_metadata_file file = {.path = served->metadata_location};
    if (!file.path)
        return lch_fail(err, LOCHAN_CORRUPT, "the catalog gave no metadata location for %s.%s",
                        address->namespace, address->name);
    lochan_status status =
        lch_metadata_parse(address, &file, served->metadata, previous, &table, err);
    LCH_TRY(lch_error_at(err, status, "the metadata of %s.%s", address->namespace, address->name));
    lch_metadata *metadata = table->native;
    if (served->token && !(metadata->token = lch_arena_string(&table->arena, served->token))) {
        lch_table_release(table);
        return lch_no_memory(err);
    }
    *out = table;
    return LOCHAN_OK;
}

lochan_status lch_served_load(lch_context *ctx, lch_arena *arena, const lch_address *address,
                              const lch_table *previous, lch_table **out, lochan_error *err) {
    lch_rest_name name = name_of(address, NULL);
    lch_rest_table served;
    LCH_TRY(lch_rest_load(ctx, arena, &name, &served, err));
    return table_of(address, &served, previous, out, err);
}

static void write_definition(lch_buffer *out, const json_object *head) {
    static const char *const members[][2] = {{"schema", "schemas"},
                                             {"partition-spec", "partition-specs"},
                                             {"write-order", "sort-orders"}};
    lch_buffer_string(out, "\"properties\":");
    lch_json_write(out, lch_json_get(head, "properties"));
    for (size_t i = 0; i < LCH_COUNT(members); i++) {
        lch_json_key(out, members[i][0]);
        lch_json_write(out, lch_json_at(lch_json_get(head, members[i][1]), 0));
    }
}

static lochan_status ask_for_place(lch_context *ctx, lch_arena *arena, const lch_table *wanted,
                                   const char *location, lch_table_seed *out, lochan_error *err) {
    json_object *head;
    lch_buffer text = {0};
    LCH_TRY(lch_json_parse(arena, lch_metadata_of(wanted)->head, &head, err));
    write_definition(&text, head);
    const char *definition = lch_buffer_finish(&text, arena);
    LCH_NEED(definition);
    lch_rest_name name = name_of(&wanted->address, NULL);
    lch_rest_table served;
    LCH_TRY(lch_rest_stage(ctx, arena, &name, definition, location, &served, err));
    *out = (lch_table_seed){.token = served.token};
    LCH_TRY(lch_json_parse(arena, served.metadata, &head, err));
    LCH_TRY(lch_json_need_text(arena, head, "location", &out->location, err));
    LCH_TRY(lch_json_need_text(arena, head, "table-uuid", &out->uuid, err));
    return lch_json_options(arena, head, "properties", &out->properties, err);
}

lochan_status lch_served_place(lch_context *ctx, lch_arena *arena, const lch_table *wanted,
                               const char *location, lch_table_seed *out, lochan_error *err) {
    /* The server would give those ids to new columns, which would then show the old values. */
    if (wanted->last_field_id > lch_field_max_id(wanted->schema))
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a REST catalog cannot be told of the dropped columns in these files; copy "
                        "the rows with CREATE TABLE ... AS SELECT");
    LCH_TRY(ask_for_place(ctx, arena, wanted, location, out, err));
    if (location)
        return LOCHAN_OK;
    /* Many servers offer the folder of a table that was renamed, and VACUUM would take its files
     * for the new table's strays. */
    lch_file_info *files;
    size_t count;
    const char *folder = lch_path_join(arena, out->location, "metadata");
    LCH_NEED(folder);
    LCH_TRY(lch_storage_list(ctx, arena, folder, true, &files, &count, err));
    if (!count)
        return LOCHAN_OK;
    LCH_NEED(location = lch_arena_printf(arena, "%s-%08x", out->location, (unsigned)lch_random()));
    return ask_for_place(ctx, arena, wanted, location, out, err);
}

/* Whether the commit holds something that no other writer could have made. */
static bool is_unique(const lch_staging *staging) {
    return !staging->origin || staging->snapshot_id;
}

bool lch_served_has_landed(const lch_table *staged, const lch_table *newest) {
    const lch_staging *staging = &lch_metadata_of(staged)->staging;
    if (strcmp(newest->identity, staged->identity) != 0)
        return false;
    if (!is_unique(staging))
        return lch_updates_hold(staged, newest);
    return !staging->origin || lch_table_version(newest, staging->snapshot_id);
}

/* A refusal may not be what it seems. A gateway that repeats a request gets a conflict with the
 * commit itself, and a snapshot that was expired meanwhile makes an update invalid. */
static lochan_status judge_refusal(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                                   lch_table **out, lochan_error *err) {
    const lch_staging *staging = &lch_metadata_of(staged)->staging;
    lch_table *newest;
    lochan_error unloaded;
    if (lch_served_load(ctx, arena, &staged->address, staged, &newest, &unloaded) == LOCHAN_OK) {
        if (is_unique(staging) && lch_served_has_landed(staged, newest)) {
            *out = newest;
            return LOCHAN_OK;
        }
        if (!staging->base || strcmp(newest->metadata_location, staging->base) != 0)
            err->status = LOCHAN_CONFLICT;
        lch_table_release(newest);
    } else if (err->status == LOCHAN_CONFLICT && is_unique(staging) &&
               unloaded.status != LOCHAN_NO_SUCH_TABLE) {
        return lch_fail(err, LOCHAN_COMMIT_UNKNOWN,
                        "it is unknown whether the commit to %s met another writer's or a "
                        "repeat of itself, so look before repeating it: %s",
                        staged->label, unloaded.message);
    }
    if (err->status == LOCHAN_CONFLICT && !staging->base)
        return lch_fail(err, LOCHAN_TABLE_EXISTS, "table %s already exists", staged->label);
    return err->status;
}

lochan_status lch_served_publish(lch_context *ctx, lch_arena *arena, const lch_table *staged,
                                 lch_table **out, lochan_error *err) {
    const lch_metadata *metadata = lch_metadata_of(staged);
    lch_buffer text = {0};
    lch_requirements_write(&text, staged);
    const char *requirements = lch_buffer_finish(&text, arena);
    LCH_NEED(requirements);
    lch_rest_name name = name_of(&staged->address, metadata->token);
    lch_rest_table served;
    lochan_status status = lch_rest_commit(ctx, arena, &name, lch_span_of(requirements),
                                           metadata->staging.updates, &served, err);
    if (status == LOCHAN_CONFLICT || status == LOCHAN_INVALID)
        return judge_refusal(ctx, arena, staged, out, err);
    LCH_TRY(status);
    served.token = metadata->token;
    if (table_of(&staged->address, &served, staged, out, err) != LOCHAN_OK)
        return lch_error_at(err, LOCHAN_COMMIT_UNKNOWN, "the reply to the commit was unreadable");
    return LOCHAN_OK;
}
