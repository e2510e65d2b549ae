#include "catalog/database.h"

#include "base/system.h"
#include "storage/storage.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>

/* How long to wait for other processes in all, and between looks at whether to cancel. */
#define BUSY_LIMIT_SECONDS 60
#define BUSY_TRIES_PER_ATTEMPT 40
#define BUSY_PAUSE_US 2000

struct lch_database {
    const char *path, *folder;
    sqlite3 *in_memory;
};

/* SQLite's connections and locks must not cross a fork. So each transaction opens a connection of
 * its own, and a fork waits for the one that is open. */
static pthread_mutex_t connection_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_connections(void) {
    pthread_mutex_lock(&connection_lock);
}

static void unlock_connections(void) {
    pthread_mutex_unlock(&connection_lock);
}

static void guard_forks(void) {
    pthread_atfork(lock_connections, unlock_connections, unlock_connections);
}

static void close_in_memory(void *database) {
    lock_connections();
    sqlite3_close(((lch_database *)database)->in_memory);
    unlock_connections();
}

lochan_status lch_database_new(lch_arena *arena, const char *path, lch_database **out,
                               lochan_error *err) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, guard_forks);
    LCH_NEW(arena, *out, 1);
    if (!path)
        return LCH_GOT(lch_arena_defer(arena, close_in_memory, *out));
    (*out)->path = path;
    return LCH_GOT((*out)->folder = lch_path_parent(arena, path));
}

static lochan_status check(lch_connection *connection, int code, lochan_error *err) {
    lochan_status status = LOCHAN_IO;
    switch (code & 0xff) {
    case SQLITE_OK:
    case SQLITE_DONE:
        return LOCHAN_OK;
    case SQLITE_NOMEM:
        return lch_no_memory(err);
    case SQLITE_BUSY:
        connection->busy = true;
        break;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        status = LOCHAN_CORRUPT;
        break;
    default:
        break;
    }
    return lch_fail(err, status, "the catalog %s: %s", connection->label,
                    sqlite3_errmsg(connection->handle));
}

static const char *column_text(sqlite3_stmt *prepared, int column) {
    if (column >= sqlite3_column_count(prepared) ||
        sqlite3_column_type(prepared, column) == SQLITE_NULL)
        return "";
    return (const char *)sqlite3_column_text(prepared, column);
}

lochan_status lch_execute(lch_connection *connection, const lch_statement *statement, int *count,
                          lochan_error *err) {
    lochan_status status;
    sqlite3_stmt *prepared = NULL;
    int code = sqlite3_prepare_v2(connection->handle, statement->text, -1, &prepared, NULL);
    for (int i = 0; code == SQLITE_OK && i < sqlite3_bind_parameter_count(prepared); i++)
        code = sqlite3_bind_text(prepared, i + 1, statement->parameters[i], -1, SQLITE_STATIC);
    LCH_CHECK(check(connection, code, err));
    int rows = 0;
    for (; (code = sqlite3_step(prepared)) == SQLITE_ROW; rows++) {
        const char *first = column_text(prepared, 0), *second = column_text(prepared, 1);
        LCH_CHECK(LCH_GOT(first && second));
        if (statement->read)
            LCH_CHECK(statement->read(statement->state, first, second, err));
    }
    LCH_CHECK(check(connection, code, err));
    if (count)
        *count = sqlite3_stmt_readonly(prepared) ? rows : sqlite3_changes(connection->handle);
done:
    sqlite3_finalize(prepared);
    return status;
}

static lochan_status execute_text(lch_connection *connection, const char *text, lochan_error *err) {
    return check(connection, sqlite3_exec(connection->handle, text, NULL, NULL, NULL), err);
}

static lochan_status probe(lch_connection *connection, const char *query, bool *valid,
                           lochan_error *err) {
    sqlite3_stmt *prepared = NULL;
    int code = sqlite3_prepare_v2(connection->handle, query, -1, &prepared, NULL);
    sqlite3_finalize(prepared);
    *valid = code == SQLITE_OK;
    return code == SQLITE_ERROR ? LOCHAN_OK : check(connection, code, err);
}

/* A table that is missing and may not be created is stood in for by an empty, temporary one. */
static lochan_status need_table(lch_connection *connection, bool create, const char *name,
                                const char *columns, lochan_error *err) {
    char text[512];
    bool exists;
    snprintf(text, sizeof text, "SELECT 1 FROM %s", name);
    LCH_TRY(probe(connection, text, &exists, err));
    if (exists)
        return LOCHAN_OK;
    snprintf(text, sizeof text, "CREATE %sTABLE %s (%s)", create ? "" : "TEMP ", name, columns);
    return execute_text(connection, text, err);
}

static lochan_status need_tables(lch_connection *connection, bool create, lochan_error *err) {
    LCH_TRY(need_table(connection, create, "iceberg_tables",
                       "catalog_name VARCHAR(255) NOT NULL, table_namespace VARCHAR(255) NOT NULL, "
                       "table_name VARCHAR(255) NOT NULL, metadata_location VARCHAR(1000), "
                       "previous_metadata_location VARCHAR(1000), iceberg_type VARCHAR(5), "
                       "PRIMARY KEY (catalog_name, table_namespace, table_name)",
                       err));
    LCH_TRY(need_table(connection, create, "iceberg_namespace_properties",
                       "catalog_name VARCHAR(255) NOT NULL, namespace VARCHAR(255) NOT NULL, "
                       "property_key VARCHAR(255) NOT NULL, property_value VARCHAR(1000) NOT NULL, "
                       "PRIMARY KEY (catalog_name, namespace, property_key)",
                       err));
    return probe(connection, "SELECT iceberg_type FROM iceberg_tables", &connection->has_types,
                 err);
}

/* SQLite does its own I/O, so its steps are shown to the test seam here. */
static lochan_status pass_seam(const lch_connection *connection, lch_io_call call,
                               lochan_error *err) {
    int code = lch_io_hook ? lch_io_hook(call, connection->label, NULL) : 0;
    if (code)
        return lch_fail(err, LOCHAN_IO, "the catalog %s: %s", connection->label, strerror(code));
    return LOCHAN_OK;
}

static lochan_status note_write_ahead(void *state, const char *mode, const char *unused,
                                      lochan_error *err) {
    (void)unused, (void)err;
    *(bool *)state = strcmp(mode, "wal") == 0;
    return LOCHAN_OK;
}

/* A journal that stays in place makes no change to the folder, which would cost further syncs. A
 * file that its owner put in WAL mode is left so. */
static lochan_status begin_change(lch_connection *connection, lochan_error *err) {
    bool write_ahead = false;
    lch_statement mode = {"PRAGMA journal_mode", .read = note_write_ahead, .state = &write_ahead};
    LCH_TRY(lch_execute(connection, &mode, NULL, err));
    if (!write_ahead)
        LCH_TRY(execute_text(connection, "PRAGMA journal_mode = PERSIST", err));
    return execute_text(connection, "PRAGMA synchronous = FULL; BEGIN EXCLUSIVE", err);
}

static lochan_status commit(lch_connection *connection, lochan_error *err) {
    LCH_TRY(pass_seam(connection, LCH_IO_WRITE, err));
    int code = sqlite3_exec(connection->handle, "COMMIT", NULL, NULL, NULL);
    lochan_status status = check(connection, code, err);
    /* These come before the commit point. A failed sync may come after it. */
    if (connection->busy || code == SQLITE_FULL || code == SQLITE_IOERR_WRITE)
        return status;
    if (status == LOCHAN_OK)
        status = pass_seam(connection, LCH_IO_SYNC, err);
    if (status == LOCHAN_OK)
        return status;
    err->status = LOCHAN_COMMIT_UNKNOWN;
    return lch_error_at(err, LOCHAN_COMMIT_UNKNOWN, "the commit may or may not have landed");
}

static int wait_while_busy(void *unused, int tries) {
    (void)unused;
    lch_sleep_us(1 + (int64_t)(lch_random() % BUSY_PAUSE_US));
    return tries < BUSY_TRIES_PER_ATTEMPT;
}

/* `path` is NULL for a database in memory. */
static lochan_status connect_to(lch_connection *connection, const char *path, bool create,
                                lochan_error *err) {
    LCH_TRY(pass_seam(connection, LCH_IO_OPEN, err));
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | (create ? SQLITE_OPEN_CREATE : 0);
    int code = sqlite3_open_v2(path ? path : ":memory:", &connection->handle, flags, NULL);
    LCH_TRY(check(connection, code, err));
    sqlite3_extended_result_codes(connection->handle, 1);
    sqlite3_busy_handler(connection->handle, wait_while_busy, NULL);
    return LOCHAN_OK;
}

static lochan_status attempt(lch_database *database, lch_connection *connection, bool on_disk,
                             lch_database_access access, lch_database_work *work, void *state,
                             lochan_error *err) {
    lochan_status status;
    bool create = access == LCH_DATABASE_CREATE || !on_disk;
    connection->handle = database->in_memory;
    if (!connection->handle)
        LCH_CHECK(connect_to(connection, on_disk ? database->path : NULL, create, err));
    if (!database->path)
        database->in_memory = connection->handle;
    LCH_CHECK(access == LCH_DATABASE_READ ? execute_text(connection, "BEGIN", err)
                                          : begin_change(connection, err));
    LCH_CHECK(need_tables(connection, create, err));
    LCH_CHECK(
        need_table(connection, create || access != LCH_DATABASE_READ, "lochan_tables",
                   "catalog_name TEXT NOT NULL, table_namespace TEXT NOT NULL, "
                   "table_name TEXT NOT NULL, table_format TEXT NOT NULL, folder TEXT NOT NULL, "
                   "PRIMARY KEY (catalog_name, table_namespace, table_name)",
                   err));
    LCH_CHECK(work(connection, state, err));
    if (access != LCH_DATABASE_READ)
        status = commit(connection, err);
done:
    if (connection->handle != database->in_memory)
        sqlite3_close(connection->handle); /* which rolls back */
    else if (connection->handle && !sqlite3_get_autocommit(connection->handle))
        sqlite3_exec(connection->handle, "ROLLBACK", NULL, NULL, NULL);
    return status;
}

static lochan_status find_file(lch_context *ctx, const lch_database *database, bool create,
                               bool *on_disk, lochan_error *err) {
    lch_file_info file = {0};
    if (database->path)
        LCH_TRY(lch_storage_stat(ctx, database->path, &file, err));
    *on_disk = file.exists || (database->path && create);
    if (file.exists || !*on_disk)
        return LOCHAN_OK;
    /* SQLite syncs the file's own name, but not the folders above it. */
    LCH_TRY(lch_storage_make_folder(ctx, database->folder, err));
    return lch_storage_sync(ctx, NULL, &database->folder, 1, err);
}

lochan_status lch_database_run(lch_context *ctx, lch_database *database, lch_database_access access,
                               lch_database_work *work, void *state, lochan_error *err) {
    bool on_disk;
    LCH_TRY(find_file(ctx, database, access == LCH_DATABASE_CREATE, &on_disk, err));
    int64_t deadline = lch_steady_clock_us() + BUSY_LIMIT_SECONDS * INT64_C(1000000);
    for (;;) {
        lch_connection connection = {.label = database->path ? database->path : "in memory"};
        lock_connections();
        lochan_status status = attempt(database, &connection, on_disk, access, work, state, err);
        unlock_connections();
        if (!connection.busy)
            return status;
        if (lch_steady_clock_us() > deadline)
            return lch_fail(err, LOCHAN_IO,
                            "another process has kept the catalog %s locked for %d seconds",
                            connection.label, BUSY_LIMIT_SECONDS);
        LCH_TRY(lch_context_check(ctx, err));
        wait_while_busy(NULL, 0);
    }
}

const char *lch_database_folder(const lch_database *database) {
    return database->folder;
}
