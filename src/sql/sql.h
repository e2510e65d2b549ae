/* SQL statements, and the pieces of SQL that the C and Python APIs take. Text ends with NUL. */
#pragma once

#include "engine/session.h"
#include "engine/travel.h"
#include "engine/write.h"

/* Starts as {.tables = ...}. */
typedef struct {
    const lch_session *tables;
    char *current_namespace; /* set by USE, and NULL for "default". The owner calls lch_free */
} lch_sql_session;

typedef struct {
    lch_source *rows;    /* NULL if the statement is no query */
    const char *summary; /* one line that says what was done, or NULL */
    /* The offset of the next statement, or the text's length if only comments follow. */
    size_t next;
} lch_sql_result;

/* Finds a syntax error anywhere in a script. Call it once, before running the first statement. */
lochan_status lch_sql_check(const char *text, lochan_error *err);

/* Runs the statement at offset `start` of a script; an empty one does nothing. The result lives in
 * `arena`. `text` must outlive it, since an error in reading the rows points into the text. */
lochan_status lch_sql_run(lch_context *ctx, lch_arena *arena, lch_sql_session *session,
                          lch_span text, size_t start, lch_sql_result *out, lochan_error *err);

/* Whether the text ends with a semicolon outside quotes and comments, or has no statement. */
bool lch_sql_is_complete(const char *text);

/* The keywords, in capitals and ended by NULL, for completion. */
const char *const *lch_sql_keywords(void);

/* Reads a table's name: t, db.t, catalog.db.t, 'PATH', format.`PATH`, or a bare path, which is
 * text with a slash. `*format` is NULL unless the text names one. */
lochan_status lch_sql_parse_table(lch_context *ctx, lch_arena *arena,
                                  const lch_sql_session *session, const char *text,
                                  lch_address *address, const char **format, lochan_error *err);

/* Reads "store_id, day(ts) AS order_day", with or without parentheses around it; empty text is no
 * partitioning. The fields of `schema` have ids. */
lochan_status lch_sql_parse_spec(lch_arena *arena, const lch_field *schema, const char *text,
                                 lch_spec *out, lochan_error *err);

/* Stages what follows ALTER TABLE t, but for RENAME TO. Several clauses may be given, separated by
 * semicolons: a run of column edits makes one new schema, and a run of partition edits one spec. */
lochan_status lch_sql_alter(lch_transaction *txn, const char *clauses, lochan_error *err);

/* In these two, `options` and `result` may be NULL. */

/* Stages UPDATE t SET `assignments` WHERE `condition`, which is NULL for all rows. */
lochan_status lch_sql_update(lch_transaction *txn, const char *assignments, const char *condition,
                             const lch_write_options *options, lch_write_result *result,
                             lochan_error *err);

typedef struct {
    lch_source *source;
    const char *target_alias, *source_alias; /* NULL for "target" and "source" */
    const char *on;                          /* a condition, or a list of key columns */
    const char *clauses;                     /* WHEN MATCHED THEN ... WHEN NOT MATCHED THEN ... */
} lch_sql_merge_request;

lochan_status lch_sql_merge(lch_transaction *txn, const lch_sql_merge_request *request,
                            const lch_write_options *options, lch_write_result *result,
                            lochan_error *err);

typedef struct {
    lch_as_of as_of;
    const char *columns;   /* a SELECT list, or NULL for all */
    const char *condition; /* NULL for all rows */
    int64_t limit;         /* -1 for none */
    int64_t now_us;        /* for current_timestamp() and its kin; 0 reads the clock */
} lch_sql_scan_request;

/* Runs SELECT `columns` FROM table WHERE `condition` LIMIT `limit`. `arena` keeps the table alive.
 * Either of `rows` and `plan` may be NULL; with `tally_all`, the plan suits lch_explain. */
lochan_status lch_sql_scan(lch_context *ctx, lch_arena *arena, const lch_table *table,
                           const lch_sql_scan_request *request, bool tally_all, lch_source **rows,
                           const lch_plan **plan, lochan_error *err);

/* Whether each row of the result comes from one of the table, so that parts can be read apart. */
lochan_status lch_sql_scan_goes_by_row(lch_arena *arena, const lch_sql_scan_request *request,
                                       bool *out, lochan_error *err);
