/* Transactions on the SQLite file of a sql catalog. */
#pragma once

#include "base/context.h"

typedef struct lch_database lch_database;

/* `path` is NULL for a database that lasts as long as `arena`. Touches no file. */
lochan_status lch_database_new(lch_arena *arena, const char *path, lch_database **out,
                               lochan_error *err);

/* Where its file lies, or NULL. */
const char *lch_database_folder(const lch_database *database);

typedef enum {
    LCH_DATABASE_READ,
    LCH_DATABASE_CHANGE, /* a missing file stays missing, and looks empty */
    LCH_DATABASE_CREATE
} lch_database_access;

typedef struct lch_connection {
    struct sqlite3 *handle;
    const char *label;
    bool has_types; /* older catalogs lack the column iceberg_type */
    bool busy;
} lch_connection;

/* Runs `work` in one transaction, and again for as long as another process keeps the file busy.
 * Iceberg's two tables are there, and lochan_tables. A change is durable when this succeeds. */
typedef lochan_status lch_database_work(lch_connection *connection, void *state, lochan_error *err);
lochan_status lch_database_run(lch_context *ctx, lch_database *database, lch_database_access access,
                               lch_database_work *work, void *state, lochan_error *err);

/* The first two columns of a row. NULL is empty. */
typedef lochan_status lch_row_reader(void *state, const char *first, const char *second,
                                     lochan_error *err);

typedef struct {
    const char *text;
    const char *parameters[5]; /* for ?1 to ?5 */
    lch_row_reader *read;      /* may be NULL */
    void *state;
} lch_statement;

/* `count` may be NULL, and gets the number of rows that were found or changed. */
lochan_status lch_execute(lch_connection *connection, const lch_statement *statement, int *count,
                          lochan_error *err);
