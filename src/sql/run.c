/* Runs a script's statements, and what all of them share. */
#include "sql/run.h"

#include <stdarg.h>
#include <stdio.h>

static lch_statement_runner *const runners[] = {
    [LCH_SQL_SELECT] = lch_run_select,
    [LCH_SQL_EXPLAIN] = lch_run_explain,
    [LCH_SQL_CREATE_NAMESPACE] = lch_run_create_namespace,
    [LCH_SQL_DROP_NAMESPACE] = lch_run_drop_namespace,
    [LCH_SQL_DESCRIBE_NAMESPACE] = lch_run_describe_namespace,
    [LCH_SQL_USE] = lch_run_use,
    [LCH_SQL_SHOW_NAMESPACES] = lch_run_show_namespaces,
    [LCH_SQL_SHOW_TABLES] = lch_run_show_tables,
    [LCH_SQL_SHOW_PARTITIONS] = lch_run_show_partitions,
    [LCH_SQL_SHOW_PROPERTIES] = lch_run_show,
    [LCH_SQL_SHOW_CREATE] = lch_run_show,
    [LCH_SQL_DESCRIBE] = lch_run_describe,
    [LCH_SQL_DESCRIBE_HISTORY] = lch_run_show,
    [LCH_SQL_CREATE_TABLE] = lch_run_create_table,
    [LCH_SQL_DROP_TABLE] = lch_run_drop_table,
    [LCH_SQL_RENAME_TABLE] = lch_run_rename_table,
    [LCH_SQL_ALTER_TABLE] = lch_run_alter_table,
    [LCH_SQL_ADD_PARTITIONS] = lch_run_registration,
    [LCH_SQL_DROP_PARTITIONS] = lch_run_registration,
    [LCH_SQL_REPAIR] = lch_run_registration,
    [LCH_SQL_INSERT] = lch_run_insert,
    [LCH_SQL_DELETE] = lch_run_delete,
    [LCH_SQL_UPDATE] = lch_run_update,
    [LCH_SQL_MERGE] = lch_run_merge,
    [LCH_SQL_RESTORE] = lch_run_restore,
    [LCH_SQL_OPTIMIZE] = lch_run_optimize,
    [LCH_SQL_VACUUM] = lch_run_vacuum,
    [LCH_SQL_ADD_FILES] = lch_run_add_files,
};

lochan_status lch_sql_check(const char *text, lochan_error *err) {
    lch_arena arena = {0};
    lch_parser parser;
    lch_parser_init(&parser, &arena, lch_span_of(text));
    lochan_status status = LOCHAN_OK;
    while (status == LOCHAN_OK && parser.token.kind != LCH_TOKEN_END) {
        lch_statement statement;
        status = lch_parse_statement(&parser, &statement, err);
        lch_arena_free(&arena);
    }
    return status;
}

static lochan_status use_namespace(lch_sql_session *session, const char *name, lochan_error *err) {
    size_t size = strlen(name) + 1;
    char *copy = lch_alloc(size);
    LCH_NEED(copy);
    lch_free(session->current_namespace);
    session->current_namespace = memcpy(copy, name, size);
    return LOCHAN_OK;
}

lochan_status lch_sql_run(lch_context *ctx, lch_arena *arena, lch_sql_session *session,
                          lch_span text, size_t start, lch_sql_result *out, lochan_error *err) {
    lch_parser parser;
    lch_parser_init(&parser, arena, lch_span_after(text, start));
    parser.text = text; /* so that errors count lines from the top of the script */

    lch_statement *statement;
    LCH_NEW(arena, statement, 1);
    LCH_TRY(lch_parse_statement(&parser, statement, err));

    lch_run run = {.ctx = ctx, .arena = arena, .session = session, .text = text};
    if (statement->kind != LCH_SQL_EMPTY)
        LCH_TRY(runners[statement->kind](&run, statement, err));
    if (run.new_namespace)
        LCH_TRY(use_namespace(session, run.new_namespace, err));

    bool last = parser.token.kind == LCH_TOKEN_END;
    *out =
        (lch_sql_result){.rows = run.rows,
                         .summary = run.summary,
                         .next = last ? text.size : (size_t)(parser.token.text.data - text.data)};
    return LOCHAN_OK;
}

lochan_status lch_run_blame(const lch_run *run, const char *at, lochan_status status,
                            lochan_error *err) {
    bool about_the_text =
        status == LOCHAN_INVALID || status == LOCHAN_UNSUPPORTED || status >= LOCHAN_NO_SUCH_TABLE;
    return about_the_text && at && run->text.data ? lch_point_at(err, status, run->text, at)
                                                  : status;
}

lochan_status lch_run_fail(const lch_run *run, const char *at, lochan_error *err,
                           const char *format, ...) {
    char message[sizeof err->message + 8];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return lch_run_blame(run, at, lch_fail(err, LOCHAN_INVALID, "%s", message), err);
}

void lch_run_summarize(lch_run *run, const char *format, ...) {
    char line[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    run->summary = lch_arena_text(run->arena, lch_utf8_cut(lch_span_of(line), sizeof line - 8));
}

static lochan_status attempt_job(lch_transaction *txn, void *state, lochan_error *err) {
    lch_table_job *job = state;
    job->result = (lch_write_result){0};
    return job->work(txn, job, err);
}

lochan_status lch_table_job_run(lch_table_job *job, lochan_error *err) {
    if (!job->table)
        LCH_TRY(lch_resolve_target(job->run, &job->statement->name, &job->table,
                                   job->allows_branch ? &job->options.branch : NULL, err));
    lch_table *after = NULL;
    LCH_TRY(lch_transact(job->run->ctx, job->table, true, attempt_job, job, &after, err));
    lch_table_release(after);
    return LOCHAN_OK;
}

lochan_status lch_select_for_write(lch_run *run, lch_transaction *txn, const char *branch,
                                   const lch_select *select, lch_source **out, lochan_error *err) {
    LCH_TRY(lch_table_defer(run->arena, lch_table_retain(txn->table), err));
    run->target = txn->table;
    run->target_was_read = false;
    LCH_TRY(lch_select_rows(run, select, out, err));
    if (!run->target_was_read)
        return LOCHAN_OK;
    lch_change reading = {.operation = LCH_ALTER, .branch = branch, .has_read = true};
    return lch_transaction_apply(txn, &reading, err);
}
