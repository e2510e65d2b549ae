/* The hadoop catalog: a table is a folder with numbered metadata or a log, and a namespace any
 * other. */
#include "catalog/backend.h"

#include "base/system.h"
#include "storage/storage.h"

typedef enum { NOTHING, NAMESPACE, TABLE } folder_kind;

/* Files that only a table holds. */
static const struct {
    const char *path, *format;
} markers[] = {
    {"metadata/version-hint.text", "iceberg"},
    {"_delta_log/00000000000000000000.json", "delta"},
    {"_delta_log/_last_checkpoint", "delta"},
    {".hoodie/hoodie.properties", "hudi"},
};

/* Whether the folder's table of this format was converted from another one there, going by the
 * name of its record (table/sharing.c). */
static lochan_status is_newcomer(lch_context *ctx, lch_arena *arena, const char *folder,
                                 const char *format, bool *out, lochan_error *err) {
    lch_file_info *records;
    size_t count;
    LCH_NEED(folder = lch_path_join(arena, folder, "_lochan_shared"));
    LCH_TRY(lch_storage_list(ctx, arena, folder, false, &records, &count, err));
    *out = false;
    for (size_t i = 0; i < count; i++) {
        const char *name = lch_path_name(records[i].path);
        *out |= lch_starts_with(name, format) && lch_ends_with(name, "-beside.json");
    }
    return LOCHAN_OK;
}

/* Gives NULL if the folder is no table. If it holds two, the name stays with the first. */
static lochan_status find_format(lch_context *ctx, lch_arena *arena, const char *folder,
                                 const char **format, lochan_error *err) {
    *format = NULL;
    for (size_t i = 0; i < LCH_COUNT(markers); i++) {
        lch_file_info info;
        const char *path = lch_path_join(arena, folder, markers[i].path);
        LCH_NEED(path);
        LCH_TRY(lch_storage_stat(ctx, path, &info, err));
        if (!info.exists)
            continue;
        bool newcomer;
        *format = markers[i].format;
        LCH_TRY(is_newcomer(ctx, arena, folder, *format, &newcomer, err));
        if (!newcomer)
            return LOCHAN_OK;
    }
    if (*format)
        return LOCHAN_OK;
    const char *metadata = lch_path_join(arena, folder, "metadata");
    LCH_NEED(metadata);
    lch_file_info *files;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, arena, metadata, false, &files, &count, err));
    for (size_t i = 0; i < count; i++) {
        const char *name = lch_path_name(files[i].path);
        if (name[0] == 'v' &&
            (lch_ends_with(name, ".metadata.json") || lch_ends_with(name, ".metadata.json.gz")))
            *format = "iceberg";
    }
    return LOCHAN_OK;
}

static lochan_status classify(lch_context *ctx, lch_arena *arena, const char *folder,
                              folder_kind *kind, lochan_error *err) {
    lch_file_info info;
    const char *format;
    *kind = NOTHING;
    LCH_TRY(lch_storage_stat(ctx, folder, &info, err));
    if (!info.exists || !info.is_folder)
        return LOCHAN_OK;
    LCH_TRY(find_format(ctx, arena, folder, &format, err));
    *kind = format ? TABLE : NAMESPACE;
    return LOCHAN_OK;
}

/* Walks down the levels. Nothing inside a table is a namespace, so the walk stops at one. */
static lochan_status find_namespace(lch_context *ctx, lch_arena *arena, const lch_catalog *catalog,
                                    const char *namespace, const char **folder, folder_kind *kind,
                                    lochan_error *err) {
    char *rest = lch_arena_string(arena, namespace);
    LCH_NEED(rest);
    *folder = catalog->warehouse;
    *kind = NAMESPACE;
    while (rest && *kind != TABLE) {
        const char *level = strsep(&rest, ".");
        LCH_TRY(lch_check_folder_name(level, err));
        LCH_NEED(*folder = lch_path_join(arena, *folder, level));
        LCH_TRY(classify(ctx, arena, *folder, kind, err));
    }
    return LOCHAN_OK;
}

static lochan_status need_namespace(lch_context *ctx, lch_arena *arena, const lch_catalog *catalog,
                                    const char *namespace, const char **folder, lochan_error *err) {
    folder_kind kind;
    LCH_TRY(find_namespace(ctx, arena, catalog, namespace, folder, &kind, err));
    if (kind == NAMESPACE || (kind == NOTHING && lch_is_default_namespace(namespace)))
        return LOCHAN_OK;
    return lch_no_such_namespace(namespace, err);
}

static lochan_status list_folders(lch_context *ctx, lch_arena *arena, const lch_catalog *catalog,
                                  const char *namespace, folder_kind wanted, lch_names *out,
                                  lochan_error *err) {
    const char *folder = catalog->warehouse;
    if (namespace)
        LCH_TRY(need_namespace(ctx, arena, catalog, namespace, &folder, err));
    lch_file_info *files;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, arena, folder, false, &files, &count, err));
    for (size_t i = 0; i < count; i++) {
        const char *name = lch_path_name(files[i].path);
        if (!lch_is_folder_name(name) || (wanted == NAMESPACE && strchr(name, '.')))
            continue;
        folder_kind kind;
        LCH_TRY(classify(ctx, arena, files[i].path, &kind, err));
        if (kind == wanted)
            LCH_TRY(lch_add_full_name(out, arena, wanted == NAMESPACE ? namespace : NULL,
                                      lch_span_of(name), err));
    }
    return LOCHAN_OK;
}

static lochan_status list_namespaces(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                     const char *parent, lch_names *out, lochan_error *err) {
    return list_folders(ctx, arena, catalog, parent, NAMESPACE, out, err);
}

static lochan_status list_tables(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                 const char *namespace, lch_names *out, lochan_error *err) {
    return list_folders(ctx, arena, catalog, namespace, TABLE, out, err);
}

static lochan_status refuse_properties(lochan_error *err) {
    return lch_fail(err, LOCHAN_UNSUPPORTED,
                    "a hadoop catalog keeps no namespace properties; use a sql catalog");
}

static lochan_status refuse_table_as_namespace(const char *folder, lochan_error *err) {
    return lch_fail(err, LOCHAN_INVALID, "%s is a table, so it cannot be a namespace", folder);
}

static lochan_status create_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                      const lch_options *properties, lochan_error *err) {
    if (properties->count)
        return refuse_properties(err);
    lochan_status status;
    lch_arena arena = {0};
    const char *folder;
    folder_kind kind;
    LCH_CHECK(find_namespace(ctx, &arena, catalog, namespace, &folder, &kind, err));
    if (kind != NOTHING)
        LCH_CHECK(kind == TABLE ? refuse_table_as_namespace(folder, err)
                                : lch_namespace_exists(namespace, err));
    LCH_CHECK(lch_storage_make_folder(ctx, folder, err));
    status = lch_storage_sync(ctx, NULL, &folder, 1, err);
done:
    lch_arena_free(&arena);
    return status;
}

static lochan_status drop_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                    lochan_error *err) {
    lochan_status status;
    lch_arena arena = {0};
    const char *folder;
    lch_file_info *files;
    size_t count;
    LCH_CHECK(need_namespace(ctx, &arena, catalog, namespace, &folder, err));
    LCH_CHECK(lch_storage_list(ctx, &arena, folder, false, &files, &count, err));
    status = count ? lch_namespace_not_empty(namespace, err)
                   : lch_storage_remove_folder(ctx, folder, err);
done:
    lch_arena_free(&arena);
    return status;
}

static lochan_status namespace_properties(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                          const char *namespace, lch_options *out,
                                          lochan_error *err) {
    const char *folder;
    LCH_TRY(need_namespace(ctx, arena, catalog, namespace, &folder, err));
    return lch_options_set(out, arena, "location", folder, err);
}

static lochan_status alter_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                     const lch_options *set, const lch_options *unset,
                                     lochan_error *err) {
    (void)ctx, (void)catalog, (void)namespace, (void)set, (void)unset;
    return refuse_properties(err);
}

static lochan_status find_table(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                const char *namespace, const char *name, lch_catalog_entry *out,
                                lochan_error *err) {
    const char *folder;
    folder_kind kind;
    LCH_TRY(find_namespace(ctx, arena, catalog, namespace, &folder, &kind, err));
    if (kind != NAMESPACE || !lch_is_folder_name(name))
        return lch_no_such_table(catalog, namespace, name, err);
    LCH_NEED(folder = lch_path_join(arena, folder, name));
    *out = (lch_catalog_entry){.folder = folder};
    LCH_TRY(find_format(ctx, arena, folder, &out->format, err));
    return out->format ? LOCHAN_OK : lch_no_such_table(catalog, namespace, name, err);
}

static lochan_status lookup(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                            const char *namespace, const char *name, lch_catalog_entry *out,
                            lochan_error *err) {
    lch_glance glance;
    lch_glance_begin(ctx, &glance);
    lochan_status status = find_table(ctx, arena, catalog, namespace, name, out, err);
    lch_glance_end(&glance);
    return status;
}

/* Whether an attempt to create a table may have left this in its folder. */
static lochan_status is_leftover(lch_context *ctx, lch_arena *arena, const lch_file_info *entry,
                                 bool *out, lochan_error *err) {
    const char *name = lch_path_name(entry->path);
    *out = !strcmp(name, "data") || !strcmp(name, "metadata") || !strcmp(name, "_delta_log") ||
           !strcmp(name, ".hoodie");
    if (*out || !entry->is_folder || !strchr(name, '='))
        return LOCHAN_OK;
    lch_file_info *files;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, arena, entry->path, true, &files, &count, err));
    *out = count == 0;
    return LOCHAN_OK;
}

static lochan_status default_location(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                      const char *namespace, const char *name, const char **out,
                                      lochan_error *err) {
    const char *parent;
    folder_kind kind;
    LCH_TRY(find_namespace(ctx, arena, catalog, namespace, &parent, &kind, err));
    if (kind == TABLE)
        return refuse_table_as_namespace(parent, err);
    LCH_NEED(*out = lch_path_join(arena, parent, name));

    /* Dropping the table would remove whatever else its folder holds. */
    lch_file_info *files;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, arena, *out, false, &files, &count, err));
    for (size_t i = 0; i < count; i++) {
        bool leftover;
        LCH_TRY(is_leftover(ctx, arena, &files[i], &leftover, err));
        if (!leftover)
            return lch_fail(err, LOCHAN_INVALID,
                            "the folder %s is in use, and holds %s; choose another name, or remove "
                            "the folder if nothing needs it",
                            *out, lch_path_name(files[i].path));
    }
    return LOCHAN_OK;
}

/* Nothing can be renamed on S3, so what makes the folder a table goes before its rows do. */
static lochan_status remove_remote(lch_context *ctx, lch_arena *arena, const char *folder,
                                   lochan_error *err) {
    static const char *const in_order[] = {"metadata", "_delta_log", ".hoodie", ""};
    for (size_t i = 0; i < LCH_COUNT(in_order); i++) {
        const char *path;
        LCH_NEED(path = lch_path_join(arena, folder, in_order[i]));
        LCH_TRY(lch_storage_remove_tree(ctx, path, err));
    }
    return LOCHAN_OK;
}

/* The folder is hidden first, so that no reader or crash sees half a table. */
static lochan_status drop(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                          const char *name, lochan_error *err) {
    lochan_status status;
    lch_arena arena = {0};
    lch_catalog_entry entry = {0};
    char id[LCH_UUID_TEXT];
    lch_uuid_new(id);
    LCH_CHECK(lookup(ctx, &arena, catalog, namespace, name, &entry, err));
    if (lch_path_is_remote(entry.folder)) {
        status = remove_remote(ctx, &arena, entry.folder, err);
        goto done;
    }
    const char *parent = lch_path_parent(&arena, entry.folder);
    const char *hidden = parent ? lch_arena_printf(&arena, "%s/.dropped-%s", parent, id) : NULL;
    LCH_CHECK(LCH_GOT(hidden));
    LCH_CHECK(lch_storage_rename(ctx, entry.folder, hidden, err));
    LCH_CHECK(lch_storage_sync(ctx, parent, &hidden, 1, err));
    status = lch_storage_remove_tree(ctx, hidden, err);
done:
    lch_arena_free(&arena);
    return status;
}

const lch_catalog_backend lch_directory_catalog = {
    .is_directory = true,
    .list_namespaces = list_namespaces,
    .create_namespace = create_namespace,
    .drop_namespace = drop_namespace,
    .namespace_properties = namespace_properties,
    .alter_namespace = alter_namespace,
    .list_tables = list_tables,
    .lookup = lookup,
    .default_location = default_location,
    .drop = drop,
};
