/* DELETE, UPDATE and MERGE. */
#include "sql/run.h"

static lochan_status delete_work(lch_transaction *txn, lch_table_job *job, lochan_error *err) {
    return lch_delete(txn, &job->statement->rows.where, &job->options, &job->result, err);
}

lochan_status lch_run_delete(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_table_job job = {run, statement, delete_work, .allows_branch = true};
    LCH_TRY(lch_table_job_run(&job, err));
    lch_run_summarize(run, "Deleted %lld %s%s from %s", LCH_COUNTED(job.result.rows_deleted, "row"),
                      job.table->label);
    return LOCHAN_OK;
}

static lochan_status update_work(lch_transaction *txn, lch_table_job *job, lochan_error *err) {
    const lch_row_statement *update = &job->statement->rows;
    return lch_update(txn, &update->where, update->assignments, update->assignment_count,
                      &job->options, &job->result, err);
}

lochan_status lch_run_update(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_table_job job = {run, statement, update_work, .allows_branch = true};
    LCH_TRY(lch_table_job_run(&job, err));
    lch_run_summarize(run, "Updated %lld %s%s of %s", LCH_COUNTED(job.result.rows_updated, "row"),
                      job.table->label);
    return LOCHAN_OK;
}

static const char *source_alias(const lch_from *source) {
    lch_name_path parts = source->table.parts;
    return source->alias ? source->alias : parts.count ? parts.names[parts.count - 1] : NULL;
}

static lochan_status merge_work(lch_transaction *txn, lch_table_job *job, lochan_error *err) {
    const lch_row_statement *merge = &job->statement->rows;
    lch_merge_request request = {.target_alias = merge->where.alias,
                                 .source_alias = source_alias(&merge->source),
                                 .on = merge->where.condition,
                                 .clauses = merge->clauses,
                                 .clause_count = merge->clause_count};
    lch_select all = {.from = merge->source, .limit = -1};
    LCH_TRY(lch_select_for_write(job->run, txn, job->options.branch, &all, &request.source, err));
    return lch_merge(txn, &request, &job->options, &job->result, err);
}

lochan_status lch_run_merge(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_table_job job = {run, statement, merge_work, .allows_branch = true};
    LCH_TRY(lch_table_job_run(&job, err));
    lch_run_summarize(run, "Merged into %s: %lld %s%s inserted, %lld updated, %lld deleted",
                      job.table->label, LCH_COUNTED(job.result.rows_inserted, "row"),
                      (long long)job.result.rows_updated, (long long)job.result.rows_deleted);
    return LOCHAN_OK;
}
