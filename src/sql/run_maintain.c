/* RESTORE, OPTIMIZE, VACUUM and add_files. */
#include "engine/inspect.h"
#include "engine/maintain.h"
#include "sql/run.h"

#include <strings.h>

static lochan_status restore_work(lch_transaction *txn, lch_table_job *job, lochan_error *err) {
    lch_as_of as_of;
    LCH_TRY(lch_resolve_moment(&txn->arena, txn->table, &job->statement->restore_to, &as_of, err));
    return lch_restore(txn, &as_of, err);
}

lochan_status lch_run_restore(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_table_job job = {run, statement, restore_work};
    LCH_TRY(lch_table_job_run(&job, err));
    lch_run_summarize(run, "Restored table %s", job.table->label);
    return LOCHAN_OK;
}

lochan_status lch_run_optimize(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_table *table, *after = NULL;
    lch_write_options options = {0};
    lch_write_result result;
    LCH_TRY(lch_resolve_target(run, &statement->name, &table, &options.branch, err));
    LCH_TRY(lch_optimize(run->ctx, table, &statement->rows.where, &options, &result, &after, err));
    lch_table_release(after);
    lch_run_summarize(run, "Rewrote %lld %s%s of %s as %lld",
                      LCH_COUNTED(result.files_removed, "file"), table->label,
                      (long long)result.files_added);
    return LOCHAN_OK;
}

lochan_status lch_run_vacuum(lch_run *run, const lch_statement *statement, lochan_error *err) {
    static const char *const columns[] = {"path"};
    lch_vacuum_request request = {statement->vacuum.retention_ms, statement->vacuum.force,
                                  statement->vacuum.dry_run};
    lch_vacuum_result result = {0};
    lch_table *table;
    LCH_TRY(lch_resolve_target(run, &statement->name, &table, NULL, err));
    LCH_TRY(lch_vacuum(run->ctx, run->arena, table, &request, &result, err));
    lch_run_summarize(run, "%s %lld %s%s and %lld %s%s (%lld bytes) from %s",
                      request.dry_run ? "Would remove" : "Removed",
                      LCH_COUNTED(result.versions_expired, "version"),
                      LCH_COUNTED(result.path_count, "file"), (long long)result.bytes,
                      table->label);
    if (!request.dry_run)
        return LOCHAN_OK;
    return lch_text_rows_source(run->arena, &(lch_text_rows){result.paths, result.path_count},
                                columns, 1, &run->rows, err);
}

/* The arguments of add_files, which has Spark's names for them. */
static lochan_status add_files_argument(lch_run *run, const lch_statement *statement,
                                        size_t position, const char **out, lochan_error *err) {
    static const char *const names[] = {"table", "source_table"};
    const lch_sql_arguments *arguments = &statement->arguments;
    for (size_t i = 0; arguments->count == LCH_COUNT(names) && i < arguments->count; i++) {
        const lch_sql_argument *argument = &arguments->items[i];
        if (argument->name ? strcasecmp(argument->name, names[position]) == 0 : i == position)
            return lch_constant_text(run->arena, argument->value, out, err);
    }
    return lch_run_fail(run, statement->name.at, err,
                        "expected add_files(table => 'db.t', source_table => 'files/*.parquet')");
}

static lochan_status add_files_work(lch_transaction *txn, lch_table_job *job, lochan_error *err) {
    const char *path;
    LCH_TRY(add_files_argument(job->run, job->statement, 1, &path, err));
    /* Spark spells it `parquet`.`PATH`. */
    if (strstr(path, ".`") && lch_ends_with(path, "`")) {
        lch_sql_name name;
        LCH_TRY(lch_name_from_text(job->run->arena, path, &name, err));
        if (name.parts.count == 2 && strcasecmp(name.parts.names[0], "parquet") == 0)
            path = name.parts.names[1];
    }
    return lch_add_files(txn, &path, 1, &job->options, &job->result, err);
}

lochan_status lch_run_add_files(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_table_job job = {run, statement, add_files_work};
    const char *text;
    lch_sql_name name;
    LCH_TRY(add_files_argument(run, statement, 0, &text, err));
    LCH_TRY(lch_name_from_text(run->arena, text, &name, err));
    LCH_TRY(lch_resolve_target(run, &name, &job.table, &job.options.branch, err));
    LCH_TRY(lch_table_job_run(&job, err));
    lch_run_summarize(run, "Added %lld %s%s with %lld %s%s to %s",
                      LCH_COUNTED(job.result.files_added, "file"),
                      LCH_COUNTED(job.result.rows_inserted, "row"), job.table->label);
    return LOCHAN_OK;
}
