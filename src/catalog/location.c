#include "catalog/location.h"

#include "storage/storage.h"

lochan_status lch_choose_folder(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                const char *namespace, const char *name, const char *wanted,
                                const char **out, lochan_error *err) {
    const char *folder = wanted;
    bool is_directory = catalog && lch_catalog_is_directory(catalog);
    if (!wanted || is_directory)
        LCH_TRY(lch_catalog_default_location(ctx, arena, catalog, namespace, name, &folder, err));
    lch_file_info info;
    LCH_TRY(lch_storage_stat(ctx, folder, &info, err));
    if (info.exists && !info.is_folder)
        return lch_fail(err, LOCHAN_INVALID, "%s is a file; a table needs a folder", folder);
    LCH_NEED(*out = lch_path_normal(arena, folder));
    if (wanted)
        LCH_NEED(wanted = lch_path_normal(arena, wanted));
    if (wanted && strcmp(wanted, *out) != 0)
        return lch_fail(err, LOCHAN_INVALID,
                        "a directory table cannot have a LOCATION other than its folder, %s", *out);
    return LOCHAN_OK;
}
