/* Turns rows into data files. */
#pragma once

#include "engine/transaction.h"
#include "table/keyed.h"

/* How the input's columns meet the table's. */
typedef struct {
    bool by_position; /* as INSERT does, also inside structs; else by name */
    /* By position: the table's columns that the input fills, or NULL for all. */
    const char *const *columns;
    size_t column_count;
    bool keeps_generated; /* generated and stamped columns are like any other, as in a copy */
} lch_matching;

/* Gives the input's rows in the exact shape of `schema`. Columns left out get their generated
 * value, their default or NULL, and by position the input may leave out all generated ones. Stamped
 * ones are NULL, and ignored in the input. An unknown column or a type that cannot fit fails here;
 * a value that does not fit, or a NULL in a required field, fails when it is read, naming the
 * column and the value. */
lochan_status lch_conform(lch_arena *arena, lch_source *input, const lch_field *schema,
                          const lch_matching *matching, lch_source **out, lochan_error *err);

/* Writes rows that have the shape of txn->table's schema, under its current spec and sort order:
 * one file per partition until the target size. Adds the slices to change->added. */
lochan_status lch_write_files(lch_transaction *txn, lch_source *rows, lch_change *change,
                              lochan_error *err);

/* The same as the one next file of a group in a keyed table, or none if there are no rows. */
lochan_status lch_write_successor(lch_transaction *txn, lch_source *rows,
                                  const lch_group_write *write, lch_change *change,
                                  lochan_error *err);

/* What every operation that changes rows accepts and reports. */
typedef struct {
    const char *branch;
    lch_options summary;
} lch_write_options;

typedef struct {
    int64_t rows_inserted, rows_updated, rows_deleted;
    int64_t files_added, files_removed, bytes_added;
} lch_write_result;

/* Starts a change with the options copied into the transaction. `options` may be NULL. */
lochan_status lch_change_begin(lch_transaction *txn, lch_operation operation,
                               const lch_write_options *options, lch_change *out,
                               lochan_error *err);

/* Applies the change, and adds its rows and files to `result`, which may be NULL. */
lochan_status lch_change_finish(lch_transaction *txn, const lch_change *change,
                                lch_write_result *result, lochan_error *err);

/* Only the second half of that. */
void lch_change_count(const lch_change *change, lch_write_result *result);

/* lch_write_files for rows that are new to the table: they must meet its constraints, and count as
 * inserted. In a keyed table, their partitions must keep no stored row. */
lochan_status lch_write_new_rows(lch_transaction *txn, lch_source *rows, lch_change *change,
                                 lochan_error *err);

/* Appends conformed rows, or upserts them if the table has a record key. `result` must last until
 * the commit. */
lochan_status lch_append(lch_transaction *txn, lch_source *rows, const lch_write_options *options,
                         lch_write_result *result, lochan_error *err);
