#include "catalog/backend.h"

#include "catalog/configuration.h"
#include "catalog/rest.h"
#include "storage/storage.h"

#include <stdlib.h>
#include <strings.h>

/* Iceberg's catalog tables declare names as VARCHAR(255), and most disks allow no more. */
#define MAX_NAME_BYTES 255

static lochan_status choose_backend(lch_catalog *catalog, lochan_error *err) {
    const char *type = lch_options_get(&catalog->properties, "type", "");
    const char *uri = lch_options_get(&catalog->properties, "uri", "");
    if (!*type)
        type = lch_starts_with(uri, "http") ? "rest" : "sql";
    if (strcasecmp(type, "sql") == 0 || strcasecmp(type, "in-memory") == 0)
        catalog->backend = &lch_sqlite_catalog;
    else if (strcasecmp(type, "hadoop") == 0)
        catalog->backend = &lch_directory_catalog;
    else if (strcasecmp(type, "rest") == 0)
        catalog->backend = &lch_rest_catalog;
    else
        return lch_fail(
            err, LOCHAN_UNSUPPORTED,
            "catalog %s has the type '%s', which is not supported: use sql, hadoop or rest",
            catalog->name, type);
    return LOCHAN_OK;
}

static lochan_status find_warehouse(lch_catalog *catalog, lochan_error *err) {
    const char *given = lch_options_get(&catalog->properties, "warehouse", "");
    if (!*given)
        given = getenv("LOCHAN_WAREHOUSE");
    if (!given || !*given)
        given = "warehouse";
    bool is_file_uri = lch_path_local(given) != given;
    if (!is_file_uri && strstr(given, "://")) {
        LCH_NEED(catalog->warehouse = lch_arena_string(catalog->arena, given));
        return LOCHAN_OK;
    }
    const char *path = lch_path_normal(catalog->arena, given);
    LCH_NEED(path);
    LCH_NEED(catalog->warehouse =
                 lch_arena_printf(catalog->arena, "%s%s", is_file_uri ? "file://" : "", path));
    return LOCHAN_OK;
}

lochan_status lch_catalog_open(lch_context *ctx, const char *name, const lch_options *properties,
                               lch_catalog **out, lochan_error *err) {
    lochan_status status;
    lch_arena *arena = lch_arena_new();
    LCH_NEED(arena);
    lch_catalog *catalog = lch_arena_array(arena, 1, sizeof *catalog);
    LCH_CHECK(LCH_GOT(catalog));
    catalog->arena = arena;
    atomic_init(&catalog->references, 1);
    LCH_CHECK(lch_read_configuration(ctx, arena, name, &catalog->name, &catalog->properties, err));
    if (properties)
        LCH_CHECK(lch_options_set_all(&catalog->properties, arena, properties, err));
    LCH_CHECK(choose_backend(catalog, err));
    if (!lch_catalog_is_rest(catalog))
        LCH_CHECK(find_warehouse(catalog, err));
    if (catalog->backend->open)
        LCH_CHECK(catalog->backend->open(ctx, catalog, err));
    *out = catalog;
done:
    if (status != LOCHAN_OK)
        lch_arena_free(arena);
    return status;
}

static lch_catalog *retain_catalog(lch_catalog *catalog) {
    atomic_fetch_add(&catalog->references, 1);
    return catalog;
}

void lch_catalog_release(lch_catalog *catalog) {
    if (catalog && atomic_fetch_sub(&catalog->references, 1) == 1)
        lch_arena_free(catalog->arena);
}

static void release_catalog(void *catalog) {
    lch_catalog_release(catalog);
}

lochan_status lch_catalog_keep(lch_arena *arena, lch_catalog *catalog, lochan_error *err) {
    return LCH_GOT(!catalog || lch_arena_defer(arena, release_catalog, retain_catalog(catalog)));
}

const char *lch_catalog_name(const lch_catalog *catalog) {
    return catalog->name;
}

const lch_options *lch_catalog_properties(const lch_catalog *catalog) {
    return &catalog->properties;
}

bool lch_catalog_is_directory(const lch_catalog *catalog) {
    return catalog->backend->is_directory;
}

const char *lch_catalog_only_format(const lch_catalog *catalog) {
    return catalog->backend->only_format;
}

lochan_status lch_catalog_check_format(const lch_catalog *catalog, const char *format,
                                       lochan_error *err) {
    const char *only = catalog->backend->only_format;
    if (only && strcmp(only, format) != 0)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "catalog %s is a REST catalog, which holds only %s tables: name a %s table "
                        "by its path, as in %s.`PATH`, or use a sql catalog",
                        catalog->name, only, format, format);
    return LOCHAN_OK;
}

lochan_status lch_no_such_namespace(const char *namespace, lochan_error *err) {
    return lch_fail(err, LOCHAN_NO_SUCH_NAMESPACE,
                    "namespace %s does not exist; CREATE NAMESPACE makes one", namespace);
}

lochan_status lch_namespace_exists(const char *namespace, lochan_error *err) {
    return lch_fail(err, LOCHAN_NAMESPACE_EXISTS, "namespace %s already exists", namespace);
}

lochan_status lch_namespace_not_empty(const char *namespace, lochan_error *err) {
    return lch_fail(err, LOCHAN_NAMESPACE_NOT_EMPTY,
                    "namespace %s is not empty; drop what is in it first", namespace);
}

lochan_status lch_no_such_table(const lch_catalog *catalog, const char *namespace, const char *name,
                                lochan_error *err) {
    if (!catalog->warehouse)
        return lch_fail(err, LOCHAN_NO_SUCH_TABLE, "table %s.%s does not exist in catalog %s",
                        namespace, name, catalog->name);
    return lch_fail(err, LOCHAN_NO_SUCH_TABLE,
                    "table %s.%s does not exist in catalog %s (warehouse %s)", namespace, name,
                    catalog->name, catalog->warehouse);
}

bool lch_is_folder_name(const char *name) {
    return name[0] != '\0' && name[0] != '.' && !strchr(name, '/');
}

lochan_status lch_check_folder_name(const char *name, lochan_error *err) {
    if (!lch_is_folder_name(name))
        return lch_fail(err, LOCHAN_INVALID,
                        "'%s' cannot name a folder: use a name with no slash and no leading dot",
                        name);
    return LOCHAN_OK;
}

static lochan_status check_name(const char *name, lochan_error *err) {
    lch_span text = lch_span_of(name);
    if (text.size == 0 || text.size > MAX_NAME_BYTES || !lch_utf8_valid(text))
        return lch_fail(err, LOCHAN_INVALID, "the name '%.*s' must be 1 to %d bytes of UTF-8",
                        LCH_SHOW(text), MAX_NAME_BYTES);
    return LOCHAN_OK;
}

lochan_status lch_check_namespace(const char *namespace, lochan_error *err) {
    LCH_TRY(check_name(namespace, err));
    if (namespace[0] == '.' || lch_ends_with(namespace, ".") || strstr(namespace, ".."))
        return lch_fail(err, LOCHAN_INVALID, "the namespace '%s' has an empty level", namespace);
    return LOCHAN_OK;
}

lochan_status lch_add_full_name(lch_names *names, lch_arena *arena, const char *parent,
                                lch_span name, lochan_error *err) {
    const char *full = lch_arena_printf(arena, "%s%s%.*s", parent ? parent : "", parent ? "." : "",
                                        (int)name.size, name.data);
    LCH_NEED(full);
    LCH_PUSH(arena, names->items, names->count, full);
    return LOCHAN_OK;
}

static void sort_distinct(lch_names *list, const char ***names, size_t *count) {
    lch_names_sort(list);
    *names = list->items;
    *count = list->count;
}

lochan_status lch_catalog_list_namespaces(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                          const char *parent, const char ***names, size_t *count,
                                          lochan_error *err) {
    lch_names list = {0};
    LCH_TRY(catalog->backend->list_namespaces(ctx, arena, catalog, parent, &list, err));
    if (!parent)
        LCH_PUSH(arena, list.items, list.count, LCH_DEFAULT_NAMESPACE);
    sort_distinct(&list, names, count);
    return LOCHAN_OK;
}

lochan_status lch_catalog_has_namespace(lch_context *ctx, lch_catalog *catalog,
                                        const char *namespace, bool *found, lochan_error *err) {
    lch_arena arena = {0};
    lch_options properties;
    lochan_status status =
        lch_catalog_namespace_properties(ctx, &arena, catalog, namespace, &properties, err);
    lch_arena_free(&arena);
    *found = status == LOCHAN_OK;
    return status == LOCHAN_NO_SUCH_NAMESPACE ? LOCHAN_OK : status;
}

static const lch_options *or_none(const lch_options *options) {
    static const lch_options none = {0};
    return options ? options : &none;
}

lochan_status lch_catalog_create_namespace(lch_context *ctx, lch_catalog *catalog,
                                           const char *namespace, const lch_options *properties,
                                           lochan_error *err) {
    LCH_TRY(lch_check_namespace(namespace, err));
    return catalog->backend->create_namespace(ctx, catalog, namespace, or_none(properties), err);
}

lochan_status lch_catalog_drop_namespace(lch_context *ctx, lch_catalog *catalog,
                                         const char *namespace, lochan_error *err) {
    if (lch_is_default_namespace(namespace))
        return lch_fail(err, LOCHAN_INVALID, "the namespace default cannot be dropped");
    return catalog->backend->drop_namespace(ctx, catalog, namespace, err);
}

lochan_status lch_catalog_namespace_properties(lch_context *ctx, lch_arena *arena,
                                               lch_catalog *catalog, const char *namespace,
                                               lch_options *out, lochan_error *err) {
    *out = (lch_options){0};
    return catalog->backend->namespace_properties(ctx, arena, catalog, namespace, out, err);
}

lochan_status lch_catalog_alter_namespace(lch_context *ctx, lch_catalog *catalog,
                                          const char *namespace, const lch_options *set,
                                          const lch_options *unset, lochan_error *err) {
    return catalog->backend->alter_namespace(ctx, catalog, namespace, or_none(set), or_none(unset),
                                             err);
}

lochan_status lch_catalog_list_tables(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                      const char *namespace, const char ***names, size_t *count,
                                      lochan_error *err) {
    lch_names list = {0};
    LCH_TRY(catalog->backend->list_tables(ctx, arena, catalog, namespace, &list, err));
    sort_distinct(&list, names, count);
    return LOCHAN_OK;
}

lochan_status lch_catalog_lookup(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                 const char *namespace, const char *name, lch_catalog_entry *out,
                                 lochan_error *err) {
    return catalog->backend->lookup(ctx, arena, catalog, namespace, name, out, err);
}

lochan_status lch_catalog_default_location(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                           const char *namespace, const char *name,
                                           const char **out, lochan_error *err) {
    LCH_TRY(lch_check_namespace(namespace, err));
    LCH_TRY(check_name(name, err));
    LCH_TRY(lch_check_folder_name(name, err));
    if (!catalog->backend->default_location)
        return lch_fail(err, LOCHAN_UNSUPPORTED, "the server of catalog %s places its tables",
                        catalog->name);
    return catalog->backend->default_location(ctx, arena, catalog, namespace, name, out, err);
}

static lochan_status need_entries(const lch_catalog *catalog, const char *action,
                                  lochan_error *err) {
    if (catalog->backend->is_directory)
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "a hadoop catalog cannot %s a table, since a table's name is its folder; "
                        "use a sql catalog",
                        action);
    return LOCHAN_OK;
}

lochan_status lch_catalog_register(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                   const char *name, const lch_catalog_entry *entry,
                                   lochan_error *err) {
    LCH_TRY(need_entries(catalog, "register", err));
    LCH_TRY(lch_catalog_check_format(catalog, entry->format, err));
    LCH_TRY(check_name(name, err));
    return catalog->backend->add(ctx, catalog, namespace, name, entry, err);
}

lochan_status lch_catalog_swap(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                               const char *name, const char *expected,
                               const char *metadata_location, lochan_error *err) {
    LCH_TRY(need_entries(catalog, "repoint", err));
    return catalog->backend->swap(ctx, catalog, namespace, name, expected, metadata_location, err);
}

lochan_status lch_catalog_rename(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                 const char *name, const char *new_namespace, const char *new_name,
                                 lochan_error *err) {
    LCH_TRY(need_entries(catalog, "rename", err));
    LCH_TRY(check_name(new_name, err));
    return catalog->backend->rename(ctx, catalog, namespace, name, new_namespace, new_name, err);
}

lochan_status lch_catalog_drop(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                               const char *name, lochan_error *err) {
    return catalog->backend->drop(ctx, catalog, namespace, name, err);
}
