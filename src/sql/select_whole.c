/* Tells a table which query it is opened for, so that its format can look at less. */
#include "sql/run.h"

static lochan_status open_for(lch_run *run, const lch_from *from, const lch_sole_query *query,
                              lch_query_input *out, lochan_error *err) {
    run->query = query;
    lochan_status status = lch_open_from(run, from, out, err);
    run->query = NULL;
    return status;
}

/* Whether the columns of the result may go by a position that the files decide. */
static bool writes_star(const lch_run *run, const lch_select *select) {
    for (size_t i = 0; run->target && i < select->item_count; i++)
        if (!select->items[i].value)
            return true;
    return false;
}

lochan_status lch_select_whole(lch_run *run, const lch_select *select, lch_query_input *input,
                               lch_query_plan *plan, lch_source **out, lochan_error *err) {
    const lch_from *from = &select->from;
    lch_sole_query query = {.qualifier = from->alias};
    if (from->kind == LCH_FROM_TABLE && !from->column_aliases.count && !writes_star(run, select))
        query.condition = select->where;
    LCH_TRY(open_for(run, from, &query, input, err));
    lochan_status status = lch_select_from(run, select, input, plan, out, err);
    if (status != LOCHAN_INVALID || !query.condition || !input->table ||
        !input->table->format->unversioned)
        return status;
    /* The files that were left out may have a column, or a type, that the query needs. */
    query.condition = NULL;
    LCH_TRY(open_for(run, from, &query, input, err));
    return lch_select_from(run, select, input, plan, out, err);
}
