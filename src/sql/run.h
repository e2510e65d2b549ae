/* Running parsed statements through the engine. */
#pragma once

#include "sql/sql.h"
#include "sql/syntax.h"
#include "table/file_scan.h"

/* The state of one statement. */
typedef struct {
    lch_context *ctx;
    lch_arena *arena;
    const lch_sql_session *session;
    lch_span text;

    /* While a write works out its rows: its table, which a query must see at this same version. */
    const lch_table *target;
    bool target_was_read;
    const lch_sole_query *query; /* while a table is opened for one SELECT alone */

    lch_source *rows;
    const char *summary;
    const char *new_namespace; /* from USE */
} lch_run;

/* NULL where tables have only paths. */
static inline struct lch_catalog *lch_run_catalog(const lch_run *run) {
    return run->session->tables->catalog;
}

typedef lochan_status lch_statement_runner(lch_run *run, const lch_statement *statement,
                                           lochan_error *err);
lch_statement_runner lch_run_select, lch_run_explain;
lch_statement_runner lch_run_create_namespace, lch_run_drop_namespace, lch_run_describe_namespace,
    lch_run_use, lch_run_show_namespaces, lch_run_show_tables;
lch_statement_runner lch_run_create_table, lch_run_drop_table, lch_run_rename_table,
    lch_run_describe, lch_run_show, lch_run_alter_table;
lch_statement_runner lch_run_show_partitions, lch_run_registration;
lch_statement_runner lch_run_insert, lch_run_delete, lch_run_update, lch_run_merge;
lch_statement_runner lch_run_restore, lch_run_optimize, lch_run_vacuum, lch_run_add_files;

/* Fails as LOCHAN_INVALID, with a caret at `at`. */
LCH_PRINTF(4, 5)
lochan_status lch_run_fail(const lch_run *run, const char *at, lochan_error *err,
                           const char *format, ...);

/* Adds a caret to a failure that is about a name or a value. Returns `status`. */
lochan_status lch_run_blame(const lch_run *run, const char *at, lochan_status status,
                            lochan_error *err);

/* Sets the summary. It cannot fail, since it follows a commit. */
LCH_PRINTF(2, 3) void lch_run_summarize(lch_run *run, const char *format, ...);

/* The arguments for "%lld %s%s": a count, a noun and its plural ending. */
#define LCH_COUNTED(count, noun) (long long)(count), noun, (count) == 1 ? "" : "s"

/* Names. */

lochan_status lch_resolve_namespace(lch_run *run, const lch_sql_name *name, const char **out,
                                    lochan_error *err);

/* Where a table is or would be. `*format` is NULL unless the name gives it. */
lochan_status lch_resolve_address(lch_run *run, const lch_sql_name *name, lch_address *out,
                                  const char **format, lochan_error *err);

/* Opens what a query names. `*suffix` is the "files" of db.t.files, or NULL. */
lochan_status lch_resolve_relation(lch_run *run, const lch_sql_name *name, lch_relation *out,
                                   const char **suffix, lochan_error *err);

/* Opens a table to change. With a `branch`, the name may end in .branch_x. */
lochan_status lch_resolve_target(lch_run *run, const lch_sql_name *name, lch_table **out,
                                 const char **branch, lochan_error *err);

/* Reads a table's name that was given as text, where anything with a slash is a path. */
lochan_status lch_name_from_text(lch_arena *arena, const char *text, lch_sql_name *out,
                                 lochan_error *err);

/* Constants. */

lochan_status lch_resolve_moment(lch_arena *arena, const lch_table *table,
                                 const lch_sql_moment *moment, lch_as_of *out, lochan_error *err);
lochan_status lch_constant_text(lch_arena *arena, const lch_expr *expr, const char **out,
                                lochan_error *err);
/* As in Spark, a partition's value may be written as a string, whatever its type. */
lochan_status lch_partition_constant(lch_run *run, const lch_expr *expr, const lch_field *column,
                                     lch_value *out, lochan_error *err);

/* Queries. */

/* What FROM gives: a version of a table, or else rows. */
typedef struct {
    const lch_table *table;
    const lch_version *version;
    lch_source *rows;
    const lch_field *schema;
    lch_name_path name; /* its last names may qualify a column */
} lch_query_input;

/* How a query over a table was planned. */
typedef struct {
    bool tally_all, count_work;
    lch_plan *plan;
    lch_scan_counters *counters;
} lch_query_plan;

lochan_status lch_open_from(lch_run *run, const lch_from *from, lch_query_input *out,
                            lochan_error *err);
lochan_status lch_input_at(lch_context *ctx, const lch_table *table, const lch_as_of *as_of,
                           lch_query_input *out, lochan_error *err);

/* `types`, if not NULL, has a child for each column, and every cell is assigned to its type. */
lochan_status lch_values_source(lch_arena *arena, const lch_sql_values *values,
                                const lch_field *types, lch_source **out, lochan_error *err);

/* Runs all of a SELECT but its FROM. */
lochan_status lch_select_from(lch_run *run, const lch_select *select, const lch_query_input *input,
                              lch_query_plan *plan, lch_source **out, lochan_error *err);
/* Opens its FROM, for this query alone, and runs the rest. */
lochan_status lch_select_whole(lch_run *run, const lch_select *select, lch_query_input *input,
                               lch_query_plan *plan, lch_source **out, lochan_error *err);
lochan_status lch_select_rows(lch_run *run, const lch_select *select, lch_source **out,
                              lochan_error *err);

/* Writes. */

/* Opens a query whose rows `txn` will write. If it reads the table itself, the transaction then
 * conflicts with any other change to the rows. */
lochan_status lch_select_for_write(lch_run *run, lch_transaction *txn, const char *branch,
                                   const lch_select *select, lch_source **out, lochan_error *err);

/* A statement that changes a table, and may be run again after a conflict. */
typedef struct lch_table_job {
    lch_run *run;
    const lch_statement *statement;
    lochan_status (*work)(lch_transaction *txn, struct lch_table_job *job, lochan_error *err);
    bool allows_branch;

    lch_table *table; /* as it was before */
    lch_write_options options;
    lch_write_result result;
} lch_table_job;

/* Opens the statement's table unless the job has one, and commits the work. */
lochan_status lch_table_job_run(lch_table_job *job, lochan_error *err);

lochan_status lch_resolve_partitioning(lch_run *run, const lch_field *schema,
                                       const lch_sql_partitioning *partitioning, lch_spec *out,
                                       lochan_error *err);
lochan_status lch_apply_alteration(lch_transaction *txn, const lch_alteration *alteration,
                                   lch_write_result *result, lochan_error *err);
