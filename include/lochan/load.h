/* Putting rows in a table in one call and one commit, which creates the table and its namespace if
 * need be. Options:
 *
 *   mode          "append" (the default), "overwrite" or "upsert". An overwrite has read nothing,
 *                 so it replaces whatever is there when it commits
 *   key           the columns that an upsert matches on, and a new Hudi table's record key
 *   merge-schema  "true" adds the columns that the table lacks, and widens types
 *   format        of a new table; "iceberg", the default, "delta", "hudi" or "hive"
 *   partition-by  of a new table. An existing one must be partitioned the same way
 *
 * `properties` are set on the table. `summary` may be NULL, and gets a line that says what was
 * done, for lochan_free. */
#ifndef LOCHAN_LOAD_H
#define LOCHAN_LOAD_H

#include <lochan/table.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Releases `rows`. A stream cannot be read twice, so an append or overwrite fails with
 * LOCHAN_CONFLICT if another writer creates the table meanwhile. */
LOCHAN_API lochan_status lochan_load_stream(lochan_catalog *catalog, const char *table,
                                            struct ArrowArrayStream *rows,
                                            const char *const *options,
                                            const char *const *properties, char **summary,
                                            lochan_error *error);

/* `paths` are Parquet, CSV or JSON Lines files or globs, ended by NULL. Further options:
 *
 *   schema             the columns' types, such as "id INT NOT NULL, name STRING"
 *   delimiter          of CSV: one character, or "tab"; detected by default
 *   encoding           a name that iconv knows; UTF-8 by default
 *   date-format        such as "dd/MM/yyyy"
 *   decimal-separator  "." or ","
 *   header             "false" if the first row is data */
LOCHAN_API lochan_status lochan_load_files(lochan_catalog *catalog, const char *table,
                                           const char *const *paths, const char *const *options,
                                           const char *const *properties, char **summary,
                                           lochan_error *error);

#ifdef __cplusplus
}
#endif
#endif
