/* DESCRIBE, and SHOW for one table. */
#include "engine/inspect.h"
#include "sql/run.h"

lochan_status lch_run_describe(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_from from = {LCH_FROM_TABLE, statement->name.at, statement->name};
    lch_query_input input;
    LCH_TRY(lch_open_from(run, &from, &input, err));
    if (input.table && input.schema == input.table->schema)
        return lch_describe(run->arena, input.table, statement->extended, &run->rows, err);
    return lch_describe_columns(run->arena, input.schema, &run->rows, err);
}

lochan_status lch_run_show(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_table *table;
    LCH_TRY(lch_resolve_target(run, &statement->name, &table, NULL, err));
    switch (statement->kind) {
    case LCH_SQL_SHOW_PROPERTIES:
        return lch_show_properties(run->arena, &table->properties, statement->pattern, &run->rows,
                                   err);
    case LCH_SQL_SHOW_CREATE:
        return lch_show_create(run->arena, table, &run->rows, err);
    default:
        return lch_describe_history(run->ctx, run->arena, table, &run->rows, err);
    }
}
