/* ALTER TABLE. */
#include "sql/run.h"

static lochan_status alter_columns(lch_transaction *txn, const lch_alter_clause *clauses,
                                   size_t count, lch_write_result *result, lochan_error *err) {
    lch_column_edit *edits;
    LCH_NEW(&txn->arena, edits, count);
    for (size_t i = 0; i < count; i++)
        edits[i] = clauses[i].column;
    return lch_alter_columns(txn, edits, count, result, err);
}

static lochan_status alter_partitioning(lch_transaction *txn, const lch_alter_clause *clauses,
                                        size_t count, lochan_error *err) {
    lch_partition_edit *edits;
    LCH_NEW(&txn->arena, edits, count);
    for (size_t i = 0; i < count; i++)
        edits[i] = clauses[i].partition;
    return lch_alter_partitioning(txn, edits, count, err);
}

static lochan_status create_ref(lch_transaction *txn, const lch_alter_clause *clause,
                                lochan_error *err) {
    lch_ref_request request = clause->ref;
    LCH_TRY(lch_resolve_moment(&txn->arena, txn->table, &clause->ref_at, &request.at, err));
    return lch_create_ref(txn, &request, err);
}

/* Only column and partition edits come several at a time. */
static lochan_status apply_clauses(lch_transaction *txn, const lch_alter_clause *first,
                                   size_t count, lch_write_result *result, lochan_error *err) {
    switch (first->kind) {
    case LCH_CLAUSE_COLUMN:
        return alter_columns(txn, first, count, result, err);
    case LCH_CLAUSE_PARTITION:
        return alter_partitioning(txn, first, count, err);
    case LCH_CLAUSE_SET:
        return lch_alter_properties(txn, &first->properties, NULL, err);
    case LCH_CLAUSE_UNSET:
        return lch_alter_properties(txn, NULL, &first->properties, err);
    case LCH_CLAUSE_ORDER:
        return lch_alter_sort_order(txn, first->order, first->order_count, err);
    case LCH_CLAUSE_CREATE_REF:
        return create_ref(txn, first, err);
    case LCH_CLAUSE_CONSTRAINT:
        if (first->constraint.condition)
            return lch_add_constraint(txn, first->constraint.name, first->constraint.condition,
                                      err);
        return lch_drop_constraint(txn, first->constraint.name, first->if_exists, err);
    default:
        return lch_drop_ref(txn, first->ref.ref.name, first->ref.ref.is_tag, first->if_exists, err);
    }
}

lochan_status lch_apply_alteration(lch_transaction *txn, const lch_alteration *alteration,
                                   lch_write_result *result, lochan_error *err) {
    for (size_t start = 0, end; start < alteration->count; start = end) {
        const lch_alter_clause *first = &alteration->clauses[start];
        bool joins = first->kind == LCH_CLAUSE_COLUMN || first->kind == LCH_CLAUSE_PARTITION;
        end = start + 1;
        while (joins && end < alteration->count && alteration->clauses[end].kind == first->kind)
            end++;
        LCH_TRY(apply_clauses(txn, first, end - start, result, err));
    }
    return LOCHAN_OK;
}

static lochan_status alter_work(lch_transaction *txn, lch_table_job *job, lochan_error *err) {
    const lch_alteration *alteration = &job->statement->alteration;
    lochan_status status = lch_apply_alteration(txn, alteration, &job->result, err);
    /* An error in AS OF has a caret of its own. */
    if (alteration->clauses[0].ref_at.value)
        return status;
    return lch_run_blame(job->run, alteration->at, status, err);
}

lochan_status lch_run_alter_table(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_table_job job = {run, statement, alter_work};
    LCH_TRY(lch_table_job_run(&job, err));
    if (job.result.files_removed)
        lch_run_summarize(run, "Altered table %s and rewrote %lld %s%s", job.table->label,
                          LCH_COUNTED(job.result.files_removed, "file"));
    else
        lch_run_summarize(run, "Altered table %s", job.table->label);
    return LOCHAN_OK;
}
