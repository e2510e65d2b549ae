#include "format/iceberg/create.h"

#include "base/system.h"
#include "catalog/rest.h"
#include "format/iceberg/adopt.h"
#include "format/iceberg/served.h"
#include "format/iceberg/stage.h"
#include "storage/storage.h"
#include "table/creation.h"

static lochan_status choose_location(lch_context *ctx, lch_table *table, const char *wanted,
                                     lochan_error *err) {
    const lch_address *address = &table->address;
    lch_arena *arena = &table->arena;
    bool is_directory = !lch_catalog_has_entries(address->catalog);
    const char *location = address->catalog ? wanted : address->path, *normal;
    if (address->catalog && (is_directory || !wanted))
        LCH_TRY(lch_catalog_default_location(ctx, arena, address->catalog, address->namespace,
                                             address->name, &location, err));
    lch_file_info info;
    LCH_TRY(lch_storage_stat(ctx, location, &info, err));
    if (info.exists && !info.is_folder)
        return lch_fail(err, LOCHAN_INVALID, "%s is a file; a table needs a folder", location);
    LCH_NEED(normal = lch_path_normal(arena, location));
    if (wanted)
        LCH_NEED(wanted = lch_path_normal(arena, wanted));
    if (wanted && strcmp(wanted, normal) != 0)
        return lch_fail(err, LOCHAN_INVALID,
                        "a directory table cannot have a LOCATION other than its folder, %s",
                        normal);
    ((lch_metadata *)table->native)->is_directory = is_directory;
    if (lch_path_is_remote(location)) /* an engine that was given s3a: may know no other scheme */
        return LCH_GOT(table->location =
                           lch_arena_printf(arena, "%.*s%s", (int)lch_path_scheme(location),
                                            location, normal + strlen("s3")));
    const char *scheme = lch_starts_with(location, "file:") ? "file://" : "";
    return LCH_GOT(table->location = lch_arena_printf(arena, "%s%s", scheme, normal));
}

/* Makes `blank` a staged table that has no schema yet. */
static lochan_status start_blank(lch_table *blank, const lch_table_seed *seed, lochan_error *err) {
    lch_metadata *metadata = blank->native;
    lch_buffer head = {0};
    blank->format_version = 2;
    metadata->token = seed->token;
    metadata->staging.active = true;
    metadata->last_partition_id = LCH_FIRST_PARTITION_ID - 1;
    lch_buffer_string(&head, "{\"format-version\":2");
    lch_json_put_text(&head, "table-uuid", seed->uuid);
    lch_json_put_text(&head, "location", blank->location);
    lch_buffer_string(&head, ",\"properties\":{");
    for (size_t i = 0; i < seed->properties.count; i++)
        lch_json_put_text(&head, seed->properties.items[i].key, seed->properties.items[i].value);
    lch_buffer_string(&head, "},\"schemas\":[],\"partition-specs\":[],\"current-snapshot-id\":-1}");
    metadata->head.size = head.size;
    return LCH_GOT(metadata->head.data = lch_buffer_finish(&head, &blank->arena));
}

static lochan_status create_from(lch_context *ctx, const lch_address *address,
                                 const lch_table_definition *definition, const lch_table_seed *seed,
                                 lch_table **out, lochan_error *err) {
    lch_change change = lch_creation_of(definition);
    lch_table *blank;
    lochan_status status;
    LCH_CHECK(lch_metadata_new_table(address, &blank, err));
    blank->location = seed->location;
    if (!blank->location)
        LCH_CHECK(choose_location(ctx, blank, definition->location, err));
    LCH_CHECK(start_blank(blank, seed, err));
    if (change.adoption)
        LCH_CHECK(lch_iceberg_adopt(blank, change.adoption, &change.set_properties, err));
    status = lch_iceberg_stage(ctx, blank, &change, NULL, out, err);
done:
    lch_table_release(blank);
    return status;
}

/* The table is worked out twice: to describe it to the server, and then where the server puts it.
 */
static lochan_status create_served(lch_context *ctx, lch_arena *arena, const lch_address *address,
                                   const lch_table_definition *definition, lch_table_seed seed,
                                   lch_table **out, lochan_error *err) {
    lch_table *wanted;
    seed.location = definition->location ? NULL : "/unplaced";
    LCH_TRY(create_from(ctx, address, definition, &seed, &wanted, err));
    LCH_TRY(lch_table_defer(arena, wanted, err));
    LCH_TRY(lch_served_place(ctx, arena, wanted, definition->location ? wanted->location : NULL,
                             &seed, err));
    return create_from(ctx, address, definition, &seed, out, err);
}

lochan_status lch_iceberg_create(lch_context *ctx, const lch_address *address,
                                 const lch_table_definition *definition, lch_table **out,
                                 lochan_error *err) {
    char uuid[LCH_UUID_TEXT];
    lch_uuid_new(uuid);
    const lch_table_seed seed = {.uuid = uuid};
    if (!lch_catalog_is_rest(address->catalog))
        return create_from(ctx, address, definition, &seed, out, err);
    lch_arena arena = {0};
    lochan_status status = create_served(ctx, &arena, address, definition, seed, out, err);
    lch_arena_free(&arena);
    return status;
}
