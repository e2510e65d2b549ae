#include "base/system.h"
#include "catalog/location.h"
#include "format/delta/adopt.h"
#include "format/delta/state.h"
#include "format/delta/write.h"
#include "table/creation.h"

static lochan_status need_no_log(lch_context *ctx, lch_arena *arena, const char *location,
                                 lochan_error *err) {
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
    wanted = address->catalog ? wanted : address->path;
    LCH_TRY(lch_choose_folder(ctx, arena, address->catalog, address->namespace, address->name,
                              wanted, out, err));
    /* A folder that was chosen for being vacant can hold only a rival's log, which publishing
     * meets. */
    if (!wanted && !lch_catalog_is_directory(address->catalog))
        return LOCHAN_OK;
    return need_no_log(ctx, arena, *out, err);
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
