/* Statements that change rows. Expressions are unbound, and are bound afresh to txn->table by each
 * call, so a call can be made again after a conflict. They, and sources, outlive the transaction.
 * `options` and `result` may be NULL; counts are added to `result`. */
#pragma once

#include "engine/alter.h"

struct lch_expr;

/* The rows that a statement is about. */
typedef struct {
    const char *alias;                /* may qualify columns; NULL for the table's own name */
    const struct lch_expr *condition; /* NULL for all rows */
} lch_where;

typedef struct {
    lch_name_path column; /* may start with the alias, and lead into structs */
    const struct lch_expr *value;
} lch_assignment;

lochan_status lch_delete(lch_transaction *txn, const lch_where *where,
                         const lch_write_options *options, lch_write_result *result,
                         lochan_error *err);

lochan_status lch_update(lch_transaction *txn, const lch_where *where,
                         const lch_assignment *assignments, size_t count,
                         const lch_write_options *options, lch_write_result *result,
                         lochan_error *err);

typedef struct {
    enum { LCH_WHEN_MATCHED, LCH_WHEN_NOT_MATCHED, LCH_WHEN_NOT_MATCHED_BY_SOURCE } when;
    enum { LCH_THEN_UPDATE, LCH_THEN_DELETE, LCH_THEN_INSERT } then;
    const struct lch_expr *condition; /* may be NULL */
    bool star;                        /* UPDATE SET * and INSERT *: every column, by name */
    /* For INSERT VALUES without a list of columns, the paths are empty. */
    const lch_assignment *assignments;
    size_t assignment_count;
} lch_merge_clause;

typedef struct {
    const char *target_alias; /* NULL for the table's own name */
    const char *source_alias; /* may be NULL */
    lch_source *source;       /* of any shape */
    const struct lch_expr *on;
    const lch_merge_clause *clauses; /* for each row, the first that applies */
    size_t clause_count;
    bool unique_source; /* a key that the source has twice is an error */
} lch_merge_request;

lochan_status lch_merge(lch_transaction *txn, const lch_merge_request *request,
                        const lch_write_options *options, lch_write_result *result,
                        lochan_error *err);

typedef struct {
    lch_source *source; /* matched to the table's columns by name */
    const char *const *keys;
    size_t key_count;
    bool skip_updates, skip_inserts;
} lch_upsert_request;

/* Updates the rows whose key is in the source and whose values differ, and inserts the rest. A
 * NULL key matches a NULL key. A key that the source has twice is an error.
 * With the table's record key, whole rows are upserted as lch_append does. */
lochan_status lch_upsert(lch_transaction *txn, const lch_upsert_request *request,
                         const lch_write_options *options, lch_write_result *result,
                         lochan_error *err);

typedef struct {
    lch_source *rows; /* conformed to txn->table's schema */
    lch_where where;  /* the rows that go */
    bool dynamic;     /* instead, those of the current spec's partitions that `rows` fall in */
    /* For all rows only: the caller has read nothing, so no other commit conflicts with this. */
    bool blind;
    /* With NULL `rows`, and neither `dynamic` nor `blind`: the new rows, in files already. */
    lch_slice *const *files;
    size_t file_count;
} lch_overwrite_request;

lochan_status lch_overwrite(lch_transaction *txn, const lch_overwrite_request *request,
                            const lch_write_options *options, lch_write_result *result,
                            lochan_error *err);

/* CREATE OR REPLACE of a table that exists: takes the definition, as for a new table, and keeps the
 * history and the other properties. `rows` may be NULL, and fills the columns by position. */
lochan_status lch_replace_table(lch_transaction *txn, const lch_table_definition *definition,
                                lch_source *rows, lch_write_result *result, lochan_error *err);

/* Stages `change` with `rows`, which may be NULL, in place of all others, and reads none. */
lochan_status lch_replace_all_rows(lch_transaction *txn, lch_change *change, lch_source *rows,
                                   lch_write_result *result, lochan_error *err);
