#include "catalog/declaration.h"

#include "catalog/backend.h"
#include "catalog/database.h"

/* ?1 is the catalog's name, ?2 the namespace and ?3 the table. */
#define THE_TABLE "catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3"
#define THE_OLD_TABLE                                                                              \
    "catalog_name = old.catalog_name AND table_namespace = old.table_namespace AND "               \
    "table_name = old.table_name"
#define NEW_NAME " SET table_namespace = new.table_namespace, table_name = new.table_name"
#define NAME_COLUMNS                                                                               \
    "catalog_name TEXT NOT NULL, table_namespace TEXT NOT NULL, table_name TEXT NOT NULL, "

static const char *const setup[] = {
    "CREATE TABLE IF NOT EXISTS lochan_definitions (" NAME_COLUMNS "definition TEXT NOT NULL, "
    "PRIMARY KEY (catalog_name, table_namespace, table_name))",

    "CREATE TABLE IF NOT EXISTS lochan_partitions (" NAME_COLUMNS "partition_name TEXT NOT NULL, "
    "PRIMARY KEY (catalog_name, table_namespace, table_name, partition_name)) WITHOUT ROWID",

    "CREATE TRIGGER IF NOT EXISTS lochan_drop AFTER DELETE ON lochan_tables BEGIN "
    "DELETE FROM lochan_definitions WHERE " THE_OLD_TABLE "; "
    "DELETE FROM lochan_partitions WHERE " THE_OLD_TABLE "; END",

    "CREATE TRIGGER IF NOT EXISTS lochan_rename AFTER UPDATE ON lochan_tables BEGIN "
    "UPDATE lochan_definitions" NEW_NAME " WHERE " THE_OLD_TABLE "; "
    "UPDATE lochan_partitions" NEW_NAME " WHERE " THE_OLD_TABLE "; END",
};

typedef struct {
    const lch_catalog *catalog;
    const char *namespace, *name;
    const lch_declaration_edit *edit;
    lch_arena *arena;
    lch_declaration *found;
} operation;

static lch_statement statement_for(operation *op, const char *text, lch_row_reader *read) {
    return (lch_statement){text, {op->catalog->name, op->namespace, op->name}, read, op};
}

static lochan_status execute_each(lch_connection *connection, operation *op, const char *text,
                                  const char *const *values, size_t count, lochan_error *err) {
    lch_statement statement = statement_for(op, text, NULL);
    for (size_t i = 0; i < count; i++) {
        statement.parameters[3] = values[i];
        LCH_TRY(lch_execute(connection, &statement, NULL, err));
    }
    return LOCHAN_OK;
}

static lochan_status add_partitions(lch_connection *connection, operation *op,
                                    const lch_declaration *declaration, lochan_error *err) {
    return execute_each(connection, op,
                        "INSERT OR IGNORE INTO lochan_partitions VALUES (?1, ?2, ?3, ?4)",
                        declaration->partitions, declaration->partition_count, err);
}

bool lch_catalog_holds_declarations(const lch_catalog *catalog) {
    return catalog->backend == &lch_sqlite_catalog;
}

lochan_status lch_declaration_insert(lch_connection *connection, const lch_catalog *catalog,
                                     const char *namespace, const char *name,
                                     const lch_declaration *declaration, lochan_error *err) {
    operation op = {catalog, namespace, name};
    for (size_t i = 0; i < LCH_COUNT(setup); i++)
        LCH_TRY(lch_execute(connection, &(lch_statement){setup[i]}, NULL, err));
    LCH_TRY(execute_each(connection, &op, "INSERT INTO lochan_definitions VALUES (?1, ?2, ?3, ?4)",
                         &declaration->definition, 1, err));
    return add_partitions(connection, &op, declaration, err);
}

static lochan_status has_definitions(lch_connection *connection, int *found, lochan_error *err) {
    lch_statement statement = {"SELECT 1 FROM sqlite_master WHERE name = 'lochan_definitions'"};
    return lch_execute(connection, &statement, found, err);
}

static lochan_status keep_definition(void *state, const char *text, const char *unused,
                                     lochan_error *err) {
    (void)unused;
    operation *op = state;
    return LCH_GOT(op->found->definition = lch_arena_string(op->arena, text));
}

static lochan_status keep_partition(void *state, const char *name, const char *unused,
                                    lochan_error *err) {
    (void)unused;
    operation *op = state;
    LCH_NEED(name = lch_arena_string(op->arena, name));
    LCH_PUSH(op->arena, op->found->partitions, op->found->partition_count, name);
    return LOCHAN_OK;
}

static lochan_status select_declaration(lch_connection *connection, void *state,
                                        lochan_error *err) {
    operation *op = state;
    int found;
    *op->found = (lch_declaration){0};
    LCH_TRY(has_definitions(connection, &found, err));
    if (!found)
        return LOCHAN_OK;
    lch_statement definition = statement_for(
        op, "SELECT definition FROM lochan_definitions WHERE " THE_TABLE, keep_definition);
    lch_statement partitions = statement_for(
        op, "SELECT partition_name FROM lochan_partitions WHERE " THE_TABLE " ORDER BY 1",
        keep_partition);
    LCH_TRY(lch_execute(connection, &definition, NULL, err));
    return lch_execute(connection, &partitions, NULL, err);
}

lochan_status lch_catalog_declaration(lch_context *ctx, lch_arena *arena, lch_catalog *catalog,
                                      const char *namespace, const char *name, lch_declaration *out,
                                      lochan_error *err) {
    operation op = {catalog, namespace, name, .arena = arena, .found = out};
    *out = (lch_declaration){0};
    if (!lch_catalog_holds_declarations(catalog))
        return LOCHAN_OK;
    return lch_database_run(ctx, catalog->state, LCH_DATABASE_READ, select_declaration, &op, err);
}

static lochan_status update_declaration(lch_connection *connection, void *state,
                                        lochan_error *err) {
    operation *op = state;
    const lch_declaration_edit *edit = op->edit;
    lch_statement update = statement_for(
        op, "UPDATE lochan_definitions SET definition = ?5 WHERE " THE_TABLE " AND definition = ?4",
        NULL);
    update.parameters[3] = edit->expected;
    update.parameters[4] = edit->with.definition;
    int found;
    LCH_TRY(has_definitions(connection, &found, err));
    if (found)
        LCH_TRY(lch_execute(connection, &update, &found, err));
    if (!found)
        return lch_fail(err, LOCHAN_CONFLICT, "another writer changed table %s.%s first",
                        op->namespace, op->name);
    LCH_TRY(execute_each(
        connection, op, "DELETE FROM lochan_partitions WHERE " THE_TABLE " AND partition_name = ?4",
        edit->dropped, edit->dropped_count, err));
    return add_partitions(connection, op, &edit->with, err);
}

lochan_status lch_catalog_redeclare(lch_context *ctx, lch_catalog *catalog, const char *namespace,
                                    const char *name, const lch_declaration_edit *edit,
                                    lochan_error *err) {
    operation op = {catalog, namespace, name, edit};
    return lch_database_run(ctx, catalog->state, LCH_DATABASE_CHANGE, update_declaration, &op, err);
}
