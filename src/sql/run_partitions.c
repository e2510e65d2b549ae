/* SHOW PARTITIONS, ADD PARTITION, DROP PARTITION and MSCK REPAIR TABLE. */
#include "engine/inspect.h"
#include "engine/registration.h"
#include "sql/run.h"

lochan_status lch_partition_constant(lch_run *run, const lch_expr *expr, const lch_field *column,
                                     lch_value *out, lochan_error *err) {
    lch_type type;
    lch_value value;
    LCH_TRY(lch_expr_constant(run->arena, expr, &type, &value, err));
    lochan_status status =
        value.present && type.kind == LCH_STRING
            ? lch_value_parse(run->arena, column->type, value.bytes, out, err)
            : lch_cast_value(run->arena, type, &value, column->type, LCH_CAST_ASSIGN, out, err);
    return lch_run_blame(run, expr->at, lch_error_at(err, status, "column '%s'", column->name),
                         err);
}

static lochan_status choose_value(lch_run *run, const lch_table *table,
                                  const lch_partition_value *item, lch_partition_choice *choice,
                                  lochan_error *err) {
    int found = lch_field_child(table->schema, item->column);
    const lch_field *column = found < 0 ? NULL : &table->schema->children[found];
    for (size_t i = 0; column && i < table->spec->count; i++) {
        if (table->spec->fields[i].derived || table->spec->fields[i].source_id != column->id)
            continue;
        if (!item->value || choice->given[i])
            return lch_run_fail(run, item->at, err, "%s needs one value, as in %s = 'x'",
                                item->column, item->column);
        lch_value *value = &choice->values[i];
        choice->given[i] = true;
        LCH_TRY(lch_partition_constant(run, item->value, column, value, err));
        if (table->format->nulls_empty_partitions && value->present &&
            lch_is_variable(column->type) && !value->bytes.size)
            *value = (lch_value){0};
        return LOCHAN_OK;
    }
    return lch_run_fail(run, item->at, err, "%s is not a partition column of %s", item->column,
                        table->label);
}

/* Gives at least one choice, which with no clause matches everything. */
static lochan_status read_choices(lch_run *run, const lch_table *table,
                                  const lch_partition_list *list, lch_partition_choice **out,
                                  lochan_error *err) {
    LCH_NEW(run->arena, *out, LCH_MAX(list->count, 1));
    for (size_t i = 0; i < list->count; i++)
        for (size_t k = 0; k < list->clauses[i].count; k++)
            LCH_TRY(choose_value(run, table, &list->clauses[i].values[k], &(*out)[i], err));
    return LOCHAN_OK;
}

lochan_status lch_run_show_partitions(lch_run *run, const lch_statement *statement,
                                      lochan_error *err) {
    lch_table *table;
    lch_partition_choice *choice;
    LCH_TRY(lch_resolve_target(run, &statement->name, &table, NULL, err));
    if (table->format->list_partitions) {
        LCH_TRY(read_choices(run, table, &statement->partitions, &choice, err));
        return lch_show_listed_partitions(run->ctx, run->arena, table, choice, &run->rows, err);
    }
    if (statement->partitions.count)
        return lch_run_fail(run, statement->partitions.clauses->values->at, err,
                            "only Hive tables take a PARTITION here: query %s.partitions instead",
                            table->label);
    return lch_show_partitions(run->ctx, run->arena, table, &run->rows, err);
}

typedef struct {
    lch_table_job job;
    lch_repair outcome;
} registration_job;

static lochan_status edit_partitions(lch_transaction *txn, lch_table_job *job, lochan_error *err) {
    const lch_statement *statement = job->statement;
    lch_repair *outcome = &((registration_job *)job)->outcome;
    LCH_TRY(
        lch_run_blame(job->run, statement->name.at, lch_need_registration(txn->table, err), err));
    if (statement->kind == LCH_SQL_REPAIR) {
        *outcome = (lch_repair){statement->repair.adds, statement->repair.drops};
        return lch_repair_partitions(txn, outcome, err);
    }
    lch_partition_choice *choices;
    size_t count = statement->partitions.count;
    LCH_TRY(read_choices(job->run, txn->table, &statement->partitions, &choices, err));
    if (statement->kind == LCH_SQL_ADD_PARTITIONS)
        return lch_add_partitions(txn, choices, count, statement->lenient, &outcome->added, err);
    outcome->drops = true;
    return lch_drop_partitions(txn, choices, count, statement->lenient, statement->purge,
                               &outcome->dropped, err);
}

lochan_status lch_run_registration(lch_run *run, const lch_statement *statement,
                                   lochan_error *err) {
    registration_job work = {{run, statement, edit_partitions}};
    LCH_TRY(lch_table_job_run(&work.job, err));
    const lch_repair *outcome = &work.outcome;
    const lch_table *table = work.job.table;
    bool keeps_files = statement->kind == LCH_SQL_DROP_PARTITIONS && outcome->dropped &&
                       table->is_external && !statement->purge;
    if (outcome->adds && outcome->drops)
        lch_run_summarize(run, "Added %lld %s%s to %s and dropped %lld",
                          LCH_COUNTED(outcome->added, "partition"), table->label,
                          (long long)outcome->dropped);
    else if (outcome->drops)
        lch_run_summarize(run, "Dropped %lld %s%s of %s%s",
                          LCH_COUNTED(outcome->dropped, "partition"), table->label,
                          keeps_files ? ", and left the files" : "");
    else
        lch_run_summarize(run, "Added %lld %s%s to %s", LCH_COUNTED(outcome->added, "partition"),
                          table->label);
    return LOCHAN_OK;
}
