/* The sql catalog, in the layout of PyIceberg's SqlCatalog and Java's JdbcCatalog. A namespace
 * exists if it, or one below it, has a property or a table. Tables of other formats are listed
 * by folder in lochan_tables, where those two do not look. */
#include "catalog/backend.h"

#include "base/system.h"
#include "catalog/database.h"
#include "catalog/declaration.h"
#include "storage/storage.h"

#include <strings.h>

/* In every statement ?1 is the catalog's name, ?2 the namespace and ?3 the table or property. */
#define NAMESPACES                                                                                 \
    "(SELECT table_namespace AS name FROM iceberg_tables WHERE catalog_name = ?1 UNION ALL "       \
    "SELECT table_namespace FROM lochan_tables WHERE catalog_name = ?1 UNION ALL "                 \
    "SELECT namespace FROM iceberg_namespace_properties WHERE catalog_name = ?1)"
#define BELOW_NAMESPACE "(name > ?2 || '.' AND name < ?2 || '/')"
#define OF_NAMESPACE "catalog_name = ?1 AND namespace = ?2"
#define IN_NAMESPACE "catalog_name = ?1 AND table_namespace = ?2"
#define THE_TABLE IN_NAMESPACE " AND table_name = ?3"

/* Ends a statement whose last condition is on iceberg_tables, so that it leaves views out. */
#define TABLES_ONLY(connection, text)                                                              \
    ((connection)->has_types ? text " AND coalesce(iceberg_type, 'TABLE') = 'TABLE'" : (text))

/* The arguments and results of one operation. */
typedef struct {
    const lch_catalog *catalog;
    const char *namespace, *name;
    const char *new_namespace, *new_name;
    const char *expected, *location;
    lch_catalog_entry entry;
    const lch_options *set, *unset;

    lch_arena *arena;
    lch_names *names;
    lch_options *properties;
} operation;

static lochan_status run(lch_context *ctx, lch_database_access access, lch_database_work *work,
                         operation *op, lochan_error *err) {
    return lch_database_run(ctx, op->catalog->state, access, work, op, err);
}

static lch_statement statement_for(operation *op, const char *text, lch_row_reader *read) {
    return (lch_statement){text, {op->catalog->name, op->namespace, op->name}, read, op};
}

static lochan_status execute(lch_connection *connection, operation *op, const char *text,
                             lch_row_reader *read, int *count, lochan_error *err) {
    lch_statement statement = statement_for(op, text, read);
    return lch_execute(connection, &statement, count, err);
}

static lochan_status find_namespace(lch_connection *connection, operation *op, int *found,
                                    lochan_error *err) {
    return execute(connection, op,
                   "SELECT 1 FROM " NAMESPACES " WHERE name = ?2 OR " BELOW_NAMESPACE " LIMIT 1",
                   NULL, found, err);
}

static lochan_status need_namespace(lch_connection *connection, operation *op, lochan_error *err) {
    int found = 1;
    if (!lch_is_default_namespace(op->namespace))
        LCH_TRY(find_namespace(connection, op, &found, err));
    return found ? LOCHAN_OK : lch_no_such_namespace(op->namespace, err);
}

/* Only the default namespace can be written to before the file exists. */
static lch_database_access access_for(const char *namespace) {
    return lch_is_default_namespace(namespace) ? LCH_DATABASE_CREATE : LCH_DATABASE_CHANGE;
}

static lochan_status add_child_namespace(void *state, const char *name, const char *unused,
                                         lochan_error *err) {
    (void)unused;
    operation *op = state;
    const char *child = name + (op->namespace ? strnlen(name, strlen(op->namespace) + 1) : 0);
    return lch_add_full_name(op->names, op->arena, op->namespace,
                             (lch_span){child, strcspn(child, ".")}, err);
}

static lochan_status select_namespaces(lch_connection *connection, void *state, lochan_error *err) {
    operation *op = state;
    if (op->namespace)
        LCH_TRY(need_namespace(connection, op, err));
    return execute(connection, op,
                   "SELECT DISTINCT name FROM " NAMESPACES
                   " WHERE name != '' AND (?2 IS NULL OR " BELOW_NAMESPACE ")",
                   add_child_namespace, NULL, err);
}

static lochan_status list_namespaces(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                     const char *parent, lch_names *out, lochan_error *err) {
    operation op = {catalog, parent, .arena = arena, .names = out};
    return run(ctx, LCH_DATABASE_READ, select_namespaces, &op, err);
}

static lochan_status for_each_property(lch_connection *connection, operation *op, const char *text,
                                       const lch_options *properties, lochan_error *err) {
    lch_statement statement = statement_for(op, text, NULL);
    for (size_t i = 0; properties && i < properties->count; i++) {
        statement.parameters[2] = properties->items[i].key;
        statement.parameters[3] = properties->items[i].value;
        LCH_TRY(lch_execute(connection, &statement, NULL, err));
    }
    return LOCHAN_OK;
}

#define INTO_PROPERTIES                                                                            \
    "INTO iceberg_namespace_properties (catalog_name, namespace, property_key, property_value) "

static lochan_status write_properties(lch_connection *connection, operation *op,
                                      lochan_error *err) {
    LCH_TRY(for_each_property(connection, op,
                              "DELETE FROM iceberg_namespace_properties WHERE " OF_NAMESPACE
                              " AND property_key = ?3",
                              op->unset, err));
    LCH_TRY(for_each_property(connection, op, "REPLACE " INTO_PROPERTIES "VALUES (?1, ?2, ?3, ?4)",
                              op->set, err));
    return execute(connection, op,
                   "INSERT " INTO_PROPERTIES "SELECT ?1, ?2, 'exists', 'true' WHERE NOT EXISTS "
                   "(SELECT 1 FROM iceberg_namespace_properties WHERE " OF_NAMESPACE ")",
                   NULL, NULL, err);
}

/* "default" can be created while nothing is stored for it, as scripts for PyIceberg do. */
static lochan_status insert_namespace(lch_connection *connection, void *state, lochan_error *err) {
    operation *op = state;
    int found;
    LCH_TRY(find_namespace(connection, op, &found, err));
    return found ? lch_namespace_exists(op->namespace, err) : write_properties(connection, op, err);
}

static lochan_status create_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                      const lch_options *properties, lochan_error *err) {
    operation op = {catalog, namespace, .set = properties};
    return run(ctx, LCH_DATABASE_CREATE, insert_namespace, &op, err);
}

static lochan_status update_namespace(lch_connection *connection, void *state, lochan_error *err) {
    LCH_TRY(need_namespace(connection, state, err));
    return write_properties(connection, state, err);
}

static lochan_status alter_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                     const lch_options *set, const lch_options *unset,
                                     lochan_error *err) {
    operation op = {catalog, namespace, .set = set, .unset = unset};
    return run(ctx, access_for(namespace), update_namespace, &op, err);
}

static lochan_status delete_namespace(lch_connection *connection, void *state, lochan_error *err) {
    operation *op = state;
    LCH_TRY(need_namespace(connection, op, err));
    LCH_TRY(execute(connection, op, "DELETE FROM iceberg_namespace_properties WHERE " OF_NAMESPACE,
                    NULL, NULL, err));
    int remains;
    LCH_TRY(find_namespace(connection, op, &remains, err));
    return remains ? lch_namespace_not_empty(op->namespace, err) : LOCHAN_OK;
}

static lochan_status drop_namespace(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                    lochan_error *err) {
    operation op = {catalog, namespace};
    return run(ctx, LCH_DATABASE_CHANGE, delete_namespace, &op, err);
}

static lochan_status add_property(void *state, const char *key, const char *value,
                                  lochan_error *err) {
    operation *op = state;
    return lch_options_set(op->properties, op->arena, key, value, err);
}

static lochan_status select_properties(lch_connection *connection, void *state, lochan_error *err) {
    LCH_TRY(need_namespace(connection, state, err));
    return execute(connection, state,
                   "SELECT property_key, property_value FROM iceberg_namespace_properties "
                   "WHERE " OF_NAMESPACE " ORDER BY 1",
                   add_property, NULL, err);
}

static lochan_status namespace_properties(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                          const char *namespace, lch_options *out,
                                          lochan_error *err) {
    operation op = {catalog, namespace, .arena = arena, .properties = out};
    return run(ctx, LCH_DATABASE_READ, select_properties, &op, err);
}

static lochan_status add_table_name(void *state, const char *name, const char *unused,
                                    lochan_error *err) {
    (void)unused;
    operation *op = state;
    return lch_add_full_name(op->names, op->arena, NULL, lch_span_of(name), err);
}

static lochan_status select_tables(lch_connection *connection, void *state, lochan_error *err) {
    LCH_TRY(need_namespace(connection, state, err));
    return execute(
        connection, state,
        TABLES_ONLY(connection,
                    "SELECT table_name FROM lochan_tables WHERE " IN_NAMESPACE
                    " UNION ALL SELECT table_name FROM iceberg_tables WHERE " IN_NAMESPACE),
        add_table_name, NULL, err);
}

static lochan_status list_tables(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                 const char *namespace, lch_names *out, lochan_error *err) {
    operation op = {catalog, namespace, .arena = arena, .names = out};
    return run(ctx, LCH_DATABASE_READ, select_tables, &op, err);
}

/* A folder below the database's is stored as a relative path. Otherwise a statement on a copy of
 * the warehouse would change the original's table, or purge it. */
static const char *folder_to_store(const lch_catalog *catalog, const char *folder) {
    const char *home = lch_database_folder(catalog->state);
    if (!home || !lch_starts_with(folder, home) || folder[strlen(home)] != '/')
        return folder;
    return folder + strlen(home) + 1;
}

/* `format` is empty for a row of iceberg_tables. */
static lochan_status keep_entry(void *state, const char *location, const char *format,
                                lochan_error *err) {
    operation *op = state;
    if (!*location)
        return lch_fail(err, LOCHAN_CORRUPT, "the catalog has no metadata location for table %s.%s",
                        op->namespace, op->name);
    LCH_NEED(location = lch_arena_string(op->arena, location));
    if (!*format) {
        op->entry = (lch_catalog_entry){"iceberg", .metadata_location = location};
        return LOCHAN_OK;
    }
    const char *home = lch_database_folder(op->catalog->state);
    if (home && *location != '/' && !lch_path_scheme(location))
        LCH_NEED(location = lch_path_join(op->arena, home, location));
    op->entry = (lch_catalog_entry){lch_arena_string(op->arena, format), .folder = location};
    return LCH_GOT(op->entry.format);
}

/* Without an arena, this only checks that the table exists. */
static lochan_status select_table(lch_connection *connection, void *state, lochan_error *err) {
    operation *op = state;
    int count;
    LCH_TRY(execute(
        connection, op,
        TABLES_ONLY(connection,
                    "SELECT folder, table_format FROM lochan_tables WHERE " THE_TABLE
                    " UNION ALL SELECT metadata_location, '' FROM iceberg_tables WHERE " THE_TABLE),
        op->arena ? keep_entry : NULL, &count, err));
    if (count > 1)
        return lch_fail(err, LOCHAN_INVALID,
                        "two tables are called %s.%s, since another program made an Iceberg table "
                        "of that name: rename or drop it with that program",
                        op->namespace, op->name);
    return count ? LOCHAN_OK : lch_no_such_table(op->catalog, op->namespace, op->name, err);
}

static lochan_status lookup(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                            const char *namespace, const char *name, lch_catalog_entry *out,
                            lochan_error *err) {
    operation op = {catalog, namespace, name, .arena = arena};
    LCH_TRY(run(ctx, LCH_DATABASE_READ, select_table, &op, err));
    *out = op.entry;
    return LOCHAN_OK;
}

static lochan_status default_location(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                      const char *namespace, const char *name, const char **out,
                                      lochan_error *err) {
    lch_options properties = {0};
    LCH_TRY(namespace_properties(ctx, arena, catalog, namespace, &properties, err));
    const char *parent = lch_options_get(&properties, "location", "");
    if (!*parent) {
        LCH_TRY(lch_check_folder_name(namespace, err));
        LCH_NEED(parent = lch_path_join(arena, catalog->warehouse, namespace));
    } else if (!strchr(parent, ':')) {
        LCH_NEED(parent = lch_path_normal(arena, parent));
    }
    LCH_NEED(*out = lch_path_join(arena, parent, name));

    /* A table that was renamed or dropped may still be there, and VACUUM would take its files for
     * the new table's strays. */
    lch_file_info *files;
    size_t count;
    LCH_TRY(lch_storage_list(ctx, arena, *out, true, &files, &count, err));
    if (count)
        LCH_NEED(*out = lch_arena_printf(arena, "%s-%08x", *out, (unsigned)lch_random()));
    return LOCHAN_OK;
}

/* A view takes up its name too. */
static lochan_status need_free_name(lch_connection *connection, operation *op, lochan_error *err) {
    LCH_TRY(need_namespace(connection, op, err));
    int taken;
    LCH_TRY(execute(connection, op,
                    "SELECT 1 FROM iceberg_tables WHERE " THE_TABLE
                    " UNION ALL SELECT 1 FROM lochan_tables WHERE " THE_TABLE,
                    NULL, &taken, err));
    if (taken)
        return lch_fail(err, LOCHAN_TABLE_EXISTS, "a table or view %s.%s already exists",
                        op->namespace, op->name);
    return LOCHAN_OK;
}

#define INSERT_TABLE                                                                               \
    "INSERT INTO iceberg_tables (catalog_name, table_namespace, table_name, metadata_location"

static lochan_status insert_table(lch_connection *connection, void *state, lochan_error *err) {
    operation *op = state;
    LCH_TRY(need_free_name(connection, op, err));
    if (op->entry.folder) {
        lch_statement insert = {"INSERT INTO lochan_tables VALUES (?1, ?2, ?3, ?4, ?5)",
                                {op->catalog->name, op->namespace, op->name, op->entry.format,
                                 folder_to_store(op->catalog, op->entry.folder)}};
        LCH_TRY(lch_execute(connection, &insert, NULL, err));
        if (!op->entry.declaration)
            return LOCHAN_OK;
        return lch_declaration_insert(connection, op->catalog, op->namespace, op->name,
                                      op->entry.declaration, err);
    }
    lch_statement insert = {
        connection->has_types ? INSERT_TABLE ", iceberg_type) VALUES (?1, ?2, ?3, ?4, 'TABLE')"
                              : INSERT_TABLE ") VALUES (?1, ?2, ?3, ?4)",
        {op->catalog->name, op->namespace, op->name, op->entry.metadata_location}};
    return lch_execute(connection, &insert, NULL, err);
}

static lochan_status add(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                         const char *name, const lch_catalog_entry *entry, lochan_error *err) {
    operation op = {catalog, namespace, name, .entry = *entry};
    return run(ctx, access_for(namespace), insert_table, &op, err);
}

static lochan_status update_location(lch_connection *connection, void *state, lochan_error *err) {
    operation *op = state;
    lch_statement update = {
        "UPDATE iceberg_tables SET metadata_location = ?5, previous_metadata_location = ?4 "
        "WHERE " THE_TABLE " AND metadata_location = ?4",
        {op->catalog->name, op->namespace, op->name, op->expected, op->location}};
    int changed;
    LCH_TRY(lch_execute(connection, &update, &changed, err));
    if (changed)
        return LOCHAN_OK;
    LCH_TRY(select_table(connection, op, err));
    return lch_fail(err, LOCHAN_CONFLICT, "another writer changed table %s.%s first", op->namespace,
                    op->name);
}

static lochan_status swap(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                          const char *name, const char *expected, const char *metadata_location,
                          lochan_error *err) {
    operation op = {catalog, namespace, name, .expected = expected, .location = metadata_location};
    return run(ctx, LCH_DATABASE_CHANGE, update_location, &op, err);
}

/* Of two statements, runs the one for the list that the table is in. */
static lochan_status change_entry(lch_connection *connection, operation *op,
                                  const char *for_iceberg, const char *for_others,
                                  lochan_error *err) {
    lch_statement statement = {
        for_others, {op->catalog->name, op->namespace, op->name, op->new_namespace, op->new_name}};
    int changed;
    LCH_TRY(lch_execute(connection, &statement, &changed, err));
    statement.text = for_iceberg;
    return changed ? LOCHAN_OK : lch_execute(connection, &statement, NULL, err);
}

#define SET_NAME " SET table_namespace = ?4, table_name = ?5 WHERE " THE_TABLE

static lochan_status update_name(lch_connection *connection, void *state, lochan_error *err) {
    operation *op = state;
    operation target = {op->catalog, op->new_namespace, op->new_name};
    LCH_TRY(select_table(connection, op, err));
    LCH_TRY(need_free_name(connection, &target, err));
    return change_entry(connection, op, "UPDATE iceberg_tables" SET_NAME,
                        "UPDATE lochan_tables" SET_NAME, err);
}

static lochan_status rename_table(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                  const char *name, const char *new_namespace, const char *new_name,
                                  lochan_error *err) {
    operation op = {catalog, namespace, name, new_namespace, new_name};
    return run(ctx, LCH_DATABASE_CHANGE, update_name, &op, err);
}

static lochan_status delete_table(lch_connection *connection, void *state, lochan_error *err) {
    LCH_TRY(select_table(connection, state, err));
    return change_entry(connection, state, "DELETE FROM iceberg_tables WHERE " THE_TABLE,
                        "DELETE FROM lochan_tables WHERE " THE_TABLE, err);
}

static lochan_status drop(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                          const char *name, lochan_error *err) {
    operation op = {catalog, namespace, name};
    return run(ctx, LCH_DATABASE_CHANGE, delete_table, &op, err);
}

/* The file in a URI of SQLAlchemy's or JDBC's form, or NULL if it is neither. */
static const char *file_of_uri(const char *uri) {
    static const char *const prefixes[] = {"sqlite:///", "sqlite+pysqlite:///", "jdbc:sqlite:"};
    for (size_t i = 0; i < LCH_COUNT(prefixes); i++)
        if (lch_starts_with(uri, prefixes[i]))
            return uri + strlen(prefixes[i]);
    return strcmp(uri, "sqlite://") == 0 ? "" : NULL;
}

static lochan_status locate_database(lch_catalog *catalog, const char **path, lochan_error *err) {
    const char *uri = lch_options_get(&catalog->properties, "uri", "");
    *path = NULL;
    if (!*uri) {
        if (strcasecmp(lch_options_get(&catalog->properties, "type", ""), "in-memory") == 0)
            return LOCHAN_OK;
        if (lch_path_is_remote(catalog->warehouse))
            return lch_fail(err, LOCHAN_INVALID,
                            "a sql catalog cannot keep its database on S3: set uri=sqlite:///FILE, "
                            "or type=hadoop for a catalog that lives in the warehouse");
        return LCH_GOT(*path = lch_path_join(catalog->arena, lch_path_local(catalog->warehouse),
                                             "catalog.db"));
    }
    const char *file = file_of_uri(uri);
    if (!file) /* The URI may hold a password, so it is not shown. */
        return lch_fail(err, LOCHAN_UNSUPPORTED,
                        "the uri of catalog %s must name a SQLite file, as sqlite:///FILE does",
                        catalog->name);
    LCH_NEED(file = lch_arena_text(catalog->arena, (lch_span){file, strcspn(file, "?")}));
    if (*file && strcmp(file, ":memory:") != 0)
        LCH_NEED(*path = lch_path_normal(catalog->arena, file));
    return LOCHAN_OK;
}

static lochan_status open_catalog(lch_context *ctx, lch_catalog *catalog, lochan_error *err) {
    (void)ctx;
    const char *path;
    lch_database *database;
    LCH_TRY(locate_database(catalog, &path, err));
    LCH_TRY(lch_database_new(catalog->arena, path, &database, err));
    catalog->state = database;
    return LOCHAN_OK;
}

const lch_catalog_backend lch_sqlite_catalog = {
    .open = open_catalog,
    .list_namespaces = list_namespaces,
    .create_namespace = create_namespace,
    .drop_namespace = drop_namespace,
    .namespace_properties = namespace_properties,
    .alter_namespace = alter_namespace,
    .list_tables = list_tables,
    .lookup = lookup,
    .default_location = default_location,
    .drop = drop,
    .add = add,
    .swap = swap,
    .rename = rename_table,
};
