/* Tables. A handle stays at the version it was opened at, plus its own commits, until it is
 * refreshed.
 *
 * A table's `name` is written as in SQL: t, db.t or catalog.db.t, with backticks around a part that
 * needs them; or 'PATH' or format.`PATH`. Unquoted text with a slash is a path too.
 *
 * The caller frees each handle with lochan_table_free and text with lochan_free, and releases each
 * schema and stream that comes back. */
#ifndef LOCHAN_TABLE_H
#define LOCHAN_TABLE_H

#include <lochan/arrow.h>
#include <lochan/catalog.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lochan_table lochan_table;

/* Creates an empty table. `schema` is a struct of the columns, and is only borrowed. A field's
 * comment is its metadata "doc". Fields are numbered afresh. `out` may be NULL. Options:
 *
 *   format        "iceberg", the default, "delta", "hudi" or "hive"
 *   partition-by  such as "store_id, day(ts) AS order_day"
 *   order-by      such as "ts DESC NULLS LAST"
 *   location      the table's folder; by default the catalog chooses */
LOCHAN_API lochan_status lochan_table_create(lochan_catalog *catalog, const char *name,
                                             const struct ArrowSchema *schema,
                                             const char *const *options,
                                             const char *const *properties, lochan_table **out,
                                             lochan_error *error);

/* Opens the newest version, or fails with LOCHAN_NO_SUCH_TABLE. Parquet files and globs open as a
 * read-only table. Option: format, which is detected by default. */
LOCHAN_API lochan_status lochan_table_open(lochan_catalog *catalog, const char *name,
                                           const char *const *options, lochan_table **out,
                                           lochan_error *error);

/* Gives a name to the table at `location`: Iceberg's current metadata file, or a table's folder.
 * `out` may be NULL. */
LOCHAN_API lochan_status lochan_table_register(lochan_catalog *catalog, const char *name,
                                               const char *location, lochan_table **out,
                                               lochan_error *error);

LOCHAN_API lochan_status lochan_table_rename(lochan_catalog *catalog, const char *name,
                                             const char *new_name, lochan_error *error);

/* Takes the table out of the catalog. With `purge`, and always in a hadoop catalog, its files are
 * removed too. */
LOCHAN_API lochan_status lochan_table_drop(lochan_catalog *catalog, const char *name, bool purge,
                                           lochan_error *error);

/* A second handle at the same version, which moves on its own. */
LOCHAN_API lochan_status lochan_table_copy(lochan_table *table, lochan_table **out,
                                           lochan_error *error);

LOCHAN_API void lochan_table_free(lochan_table *table);

/* Moves the handle to the newest version. */
LOCHAN_API lochan_status lochan_table_refresh(lochan_table *table, lochan_error *error);

/* The current columns. Each field's id is its metadata "PARQUET:field_id". */
LOCHAN_API lochan_status lochan_table_schema(lochan_table *table, struct ArrowSchema *out,
                                             lochan_error *error);

/* One fact about the table as text, or NULL in `*out` if the table has no such thing:
 *
 *   namespace, name    in its catalog
 *   format, location, metadata-location
 *   version            the current snapshot's id, or Delta's version number
 *   serial             differs once the handle has moved, so that facts can be cached by it
 *   partition-by       as lochan_table_create takes it
 *   metadata           schemas, specs, snapshots, refs and properties: Iceberg's metadata JSON,
 *                      or for another format as much of it as applies
 *   recent-metadata    the same, less the earlier versions for which more files must be read */
LOCHAN_API lochan_status lochan_table_describe(lochan_table *table, const char *fact, char **out,
                                               lochan_error *error);

/* A metadata table: files, partitions, history, snapshots, manifests or refs. The options are
 * version, timestamp and ref, as for a scan. */
LOCHAN_API lochan_status lochan_table_inspect(lochan_table *table, const char *name,
                                              const char *const *options,
                                              struct ArrowArrayStream *out, lochan_error *error);

/* The rows that changed, as SQL's table_changes gives them. Options: from, and optionally to. Each
 * is a version or a timestamp, and is included. */
LOCHAN_API lochan_status lochan_table_changes(lochan_table *table, const char *const *options,
                                              struct ArrowArrayStream *out, lochan_error *error);

/* The rows of a Hudi table that were inserted or updated after some moment, each in its latest
 * state, up to the handle's version. Options:
 *
 *   since  a cursor, a commit time, a timestamp, or "earliest", the default; it is left out
 *   to     likewise, but included
 *
 * With `*cursor` as `since`, a later call gives exactly the changes that this one did not. `out`
 * or `cursor` may be NULL. */
LOCHAN_API lochan_status lochan_table_changes_since(lochan_table *table, const char *const *options,
                                                    struct ArrowArrayStream *out, char **cursor,
                                                    lochan_error *error);

/* Ranks ways to partition and sort the table for some filters, from a sample, and changes nothing.
 * `filters` ends with NULL. Each text holds conditions or SELECT statements, between semicolons or
 * on lines of their own. The rows, among them the current spec's, have these columns:
 *
 *   rank, spec, sort_order, partitions, median_file_bytes
 *   share_read   EXPLAIN's bytes_read over bytes_total, averaged over the filters
 *   statements   the SQL that applies it; empty if there is nothing to do */
LOCHAN_API lochan_status lochan_table_advise(lochan_table *table, const char *const *filters,
                                             struct ArrowArrayStream *out, lochan_error *error);

/* Writes a self-contained HTML page about the table's partitions, files, deletes and history to
 * `path`, whole or not at all. Option: filter, to show which partitions it reads. */
LOCHAN_API lochan_status lochan_table_report(lochan_table *table, const char *path,
                                             const char *const *options, lochan_error *error);

/* The next three commit at once, and move the handle to the result. */

/* As RESTORE. Option: one of version, timestamp and ref, as for a scan. */
LOCHAN_API lochan_status lochan_table_restore(lochan_table *table, const char *const *options,
                                              lochan_error *error);

/* Compacts the files, as OPTIMIZE does. `report` may be NULL, and gets one row: files_removed,
 * files_added and bytes_added. Option: filter. */
LOCHAN_API lochan_status lochan_table_optimize(lochan_table *table, const char *const *options,
                                               struct ArrowArrayStream *report,
                                               lochan_error *error);

/* Expires old versions and removes the files that no version needs, as VACUUM does. `report` may
 * be NULL, and gets the path of each. Options:
 *
 *   retain-hours    168, or what the table's properties say
 *   force           "true" allows a shorter retention
 *   dry-run         "true" only lists the files */
LOCHAN_API lochan_status lochan_table_vacuum(lochan_table *table, const char *const *options,
                                             struct ArrowArrayStream *report, lochan_error *error);

#ifdef __cplusplus
}
#endif
#endif
