#include "base/system.h"
#include "catalog/catalog.h"
#include "format/delta/adopt.h"
#include "format/delta/state.h"
#include "format/delta/write.h"
#include "table/creation.h"

static lochan_status holds_files(lch_context *ctx, lch_arena *arena, const char *folder, bool *out,
                                 lochan_error *err) {
    lch_file_info *files;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, arena, folder, true, &files, &count, err));
    *out = count > 0;
    return LOCHAN_OK;
}

/* A table that was renamed, or dropped without PURGE, may still lie in the default folder. */
static lochan_status vacant_default(lch_context *ctx, lch_arena *arena, const lch_address *address,
                                    const char **out, lochan_error *err) {
    bool taken = false;
    LCH_TRY(lch_catalog_default_location(ctx, arena, address->catalog, address->namespace,
                                         address->name, out, err));
    if (!lch_catalog_is_directory(address->catalog))
        LCH_TRY(holds_files(ctx, arena, *out, &taken, err));
    char uuid[LCH_UUID_TEXT];
    lch_uuid_new(uuid);
    return taken ? LCH_GOT(*out = lch_arena_printf(arena, "%s-%.8s", *out, uuid)) : LOCHAN_OK;
}

static lochan_status check_folder(lch_context *ctx, lch_arena *arena, const char *location,
                                  lochan_error *err) {
    lch_file_info info;
    LCH_TRY(lch_storage_stat(ctx, location, &info, err));
    if (info.exists && !info.is_folder)
        return lch_fail(err, LOCHAN_INVALID, "%s is a file; a table needs a folder", location);
    const char *log = lch_path_join(arena, location, LCH_DELTA_LOG);
    lch_file_info *files;
    size_t count;
    LCH_NEED(log);
    LCH_TRY(lch_storage_list(ctx, arena, log, false, &files, &count, err));
    for (size_t i = 0; i < count; i++)
        if (*lch_path_name(files[i].path) == '0')
            return lch_fail(err, LOCHAN_TABLE_EXISTS, "a Delta table already exists at %s",
                            location);
    return LOCHAN_OK;
}

static lochan_status choose_location(lch_context *ctx, lch_arena *arena, const lch_address *address,
                                     const char *wanted, const char **out, lochan_error *err) {
    const char *location = address->catalog ? wanted : address->path;
    if (address->catalog && (!wanted || lch_catalog_is_directory(address->catalog)))
        LCH_TRY(vacant_default(ctx, arena, address, &location, err));
    /* A folder that was chosen for being vacant can hold only a rival's log, which publishing
     * meets. */
    if (!address->catalog || wanted || lch_catalog_is_directory(address->catalog))
        LCH_TRY(check_folder(ctx, arena, location, err));
    LCH_NEED(*out = lch_path_normal(arena, location));
    if (wanted)
        LCH_NEED(wanted = lch_path_normal(arena, wanted));
    if (wanted && strcmp(wanted, *out) != 0)
        return lch_fail(err, LOCHAN_INVALID,
                        "a directory table cannot have a LOCATION other than its folder, %s", *out);
    return LOCHAN_OK;
}

lochan_status lch_delta_create(lch_context *ctx, const lch_address *address,
                               const lch_table_definition *definition, lch_table **out,
                               lochan_error *err) {
    lch_change change = lch_creation_of(definition);
    lch_arena arena = {0};
    lch_table *empty = NULL;
    const char *location;
    lochan_status status;
    LCH_CHECK(choose_location(ctx, &arena, address, definition->location, &location, err));
    if (change.adoption)
        LCH_CHECK(lch_delta_adopt(&arena, location, change.adoption, &change.set_properties, err));
    LCH_CHECK(lch_delta_empty(address, location, &empty, err));
    status = lch_delta_stage(ctx, empty, &change, NULL, out, err);
done:
    lch_table_release(empty);
    lch_arena_free(&arena);
    return status;
}
