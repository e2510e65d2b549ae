/* Changing a table. A transaction stages any number of operations, each of which sees those before
 * it, and commits all of them or none. After an operation fails, it can only be freed.
 *
 * The columns of `rows` are matched by name. A value that does not fit its column is an error. The
 * transaction takes `rows` over, and may keep the stream until it is freed.
 *
 * Every operation that takes options accepts:
 *
 *   branch        to change instead of the main one
 *   summary.KEY   a note to store with the new snapshot, under KEY
 *
 * and append, overwrite and upsert also:
 *
 *   merge-schema  "true" adds the columns that the table lacks, and widens types */
#ifndef LOCHAN_TRANSACTION_H
#define LOCHAN_TRANSACTION_H

#include <lochan/table.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct lochan_transaction lochan_transaction;

/* Starts from the version that the handle is at. */
LOCHAN_API lochan_status lochan_transaction_begin(lochan_table *table, lochan_transaction **out,
                                                  lochan_error *error);

/* Commits durably, and moves the table's handle to the result. If other writers came first, the
 * operations are applied after theirs; but if they changed rows that an operation read or replaced,
 * this fails with LOCHAN_CONFLICT: refresh the table and begin again. After any failure but
 * LOCHAN_COMMIT_UNKNOWN, nothing was committed. */
LOCHAN_API lochan_status lochan_transaction_commit(lochan_transaction *transaction,
                                                   lochan_error *error);

/* Every transaction must be freed. Without a commit, this removes the files that were written. */
LOCHAN_API void lochan_transaction_free(lochan_transaction *transaction);

LOCHAN_API lochan_status lochan_transaction_append(lochan_transaction *transaction,
                                                   struct ArrowArrayStream *rows,
                                                   const char *const *options, lochan_error *error);

/* Replaces all rows, or with one of these options only some:
 *
 *   filter   those that match
 *   dynamic  "true": those in the partitions that the new rows fall in */
LOCHAN_API lochan_status lochan_transaction_overwrite(lochan_transaction *transaction,
                                                      struct ArrowArrayStream *rows,
                                                      const char *const *options,
                                                      lochan_error *error);

/* Option: filter; all rows by default. */
LOCHAN_API lochan_status lochan_transaction_delete(lochan_transaction *transaction,
                                                   const char *const *options, lochan_error *error);

/* `assignments` is such as "n = n + 1, note = NULL". Option: filter; all rows by default. */
LOCHAN_API lochan_status lochan_transaction_update(lochan_transaction *transaction,
                                                   const char *assignments,
                                                   const char *const *options, lochan_error *error);

/* Replaces the rows that have the same values in the columns `key`, such as "region, id", and adds
 * the others. Options: update and insert, where "false" leaves that half out.
 *
 * If `key` is a Hudi table's record key, then as in an append to it, a key is matched within its
 * partition, and the ordering fields decide which row stays. */
LOCHAN_API lochan_status lochan_transaction_upsert(lochan_transaction *transaction,
                                                   struct ArrowArrayStream *rows, const char *key,
                                                   const char *const *options, lochan_error *error);

/* MERGE INTO. `on` is a condition or a list of key columns, and `clauses` is such as
 * "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *". Options: target-alias and
 * source-alias, by default "target" and "source". */
LOCHAN_API lochan_status lochan_transaction_merge(lochan_transaction *transaction,
                                                  struct ArrowArrayStream *rows, const char *on,
                                                  const char *clauses, const char *const *options,
                                                  lochan_error *error);

/* Adds Parquet files where they lie. `paths` are files or globs, ended by NULL. */
LOCHAN_API lochan_status lochan_transaction_add_files(lochan_transaction *transaction,
                                                      const char *const *paths,
                                                      const char *const *options,
                                                      lochan_error *error);

/* What follows ALTER TABLE t, but for RENAME TO: columns, partition fields, the sort order,
 * properties, constraints, tags and branches. Clauses are separated by semicolons. A run of column
 * clauses makes one new schema, and a run of partition clauses one new spec. */
LOCHAN_API lochan_status lochan_transaction_alter(lochan_transaction *transaction,
                                                  const char *clauses, lochan_error *error);

/* Adds the columns of `schema` that the table lacks, and widens types. The schema is borrowed. */
LOCHAN_API lochan_status lochan_transaction_merge_schema(lochan_transaction *transaction,
                                                         const struct ArrowSchema *schema,
                                                         lochan_error *error);

/* As lochan_table_describe, for the table with the operations so far. */
LOCHAN_API lochan_status lochan_transaction_describe(lochan_transaction *transaction,
                                                     const char *fact, char **out,
                                                     lochan_error *error);

typedef enum lochan_count {
    LOCHAN_ROWS_INSERTED = 0,
    LOCHAN_ROWS_UPDATED = 1,
    LOCHAN_ROWS_DELETED = 2
} lochan_count;

/* A total over the operations so far. */
LOCHAN_API int64_t lochan_transaction_count(const lochan_transaction *transaction,
                                            lochan_count count);

#ifdef __cplusplus
}
#endif
#endif
