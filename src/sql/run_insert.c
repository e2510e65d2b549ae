/* INSERT INTO and INSERT OVERWRITE. */
#include "engine/query.h"
#include "sql/run.h"

/* One attempt at the statement. */
typedef struct {
    lch_run *run;
    const lch_statement *statement;
    lch_transaction *txn;
    const lch_field *schema;
    bool *taken;     /* per column of the table: it has been given a value */
    lch_field given; /* the columns that the query fills, in its order */

    /* From PARTITION (column = value). */
    const char **fixed_names;
    const lch_expr **fixed_values;
    size_t fixed_count;
} insertion;

static lochan_status take_column(insertion *insert, const char *name, const char *at,
                                 const lch_field **out, lochan_error *err) {
    size_t index;
    LCH_TRY(lch_run_blame(insert->run, at, lch_field_need_child(insert->schema, name, &index, err),
                          err));
    if (insert->taken[index])
        return lch_run_fail(insert->run, at, err, "column %s is given more than once", name);
    insert->taken[index] = true;
    *out = &insert->schema->children[index];
    return LOCHAN_OK;
}

static lochan_status need_partition_column(const insertion *insert, const lch_partition_value *item,
                                           lochan_error *err) {
    const lch_table *table = insert->txn->table;
    int index = lch_field_child(insert->schema, item->column);
    for (size_t i = 0; index >= 0 && i < table->spec->count; i++) {
        const lch_partition_field *field = &table->spec->fields[i];
        if (field->transform.kind == LCH_IDENTITY &&
            field->source_id == insert->schema->children[index].id)
            return LOCHAN_OK;
    }
    return lch_run_fail(insert->run, item->at, err,
                        "%s is not a partition column of %s: PARTITION takes only columns that "
                        "partition the table with no transform",
                        item->column, table->label);
}

static lochan_status partition_literal(lch_run *run, const lch_expr *expr, const lch_field *column,
                                       const lch_expr **out, lochan_error *err) {
    lch_value fitted;
    LCH_TRY(lch_partition_constant(run, expr, column, &fitted, err));
    return LCH_GOT(*out = lch_expr_literal(run->arena, column->type, fitted));
}

static lochan_status read_partition(insertion *insert, lochan_error *err) {
    const lch_insert *syntax = &insert->statement->insert;
    LCH_NEW(insert->run->arena, insert->fixed_names, syntax->partition_count);
    LCH_NEW(insert->run->arena, insert->fixed_values, syntax->partition_count);
    for (size_t i = 0; i < syntax->partition_count; i++) {
        const lch_partition_value *item = &syntax->partition[i];
        const lch_field *column = NULL;
        LCH_TRY(need_partition_column(insert, item, err));
        if (!item->value)
            continue;
        LCH_TRY(take_column(insert, item->column, item->at, &column, err));
        LCH_TRY(partition_literal(insert->run, item->value, column,
                                  &insert->fixed_values[insert->fixed_count], err));
        insert->fixed_names[insert->fixed_count++] = column->name;
    }
    return LOCHAN_OK;
}

/* The rows may hold a NULL anywhere until they are conformed, which is what checks for it. */
static void allow_nulls(lch_field *field) {
    field->required = false;
    for (size_t i = 0; i < field->child_count; i++) {
        lch_field *child = &field->children[i];
        allow_nulls(field->type.kind == LCH_MAP ? &child->children[1] : child);
    }
}

static lochan_status add_given(insertion *insert, const lch_field *column, lochan_error *err) {
    lch_field copy;
    LCH_TRY(lch_field_copy(insert->run->arena, column, &copy, err));
    allow_nulls(&copy);
    LCH_PUSH(insert->run->arena, insert->given.children, insert->given.child_count, copy);
    return LOCHAN_OK;
}

static lochan_status read_columns(insertion *insert, lochan_error *err) {
    lch_name_path listed = insert->statement->insert.columns;
    for (size_t i = 0; i < listed.count; i++) {
        const lch_field *column = NULL;
        LCH_TRY(take_column(insert, listed.names[i], insert->statement->name.at, &column, err));
        LCH_TRY(add_given(insert, column, err));
    }
    return LOCHAN_OK;
}

/* With no list, the rows fill the other columns: all of them, or those that are not filled in. */
static lochan_status add_unlisted(insertion *insert, size_t width, lochan_error *err) {
    bool all = width + insert->fixed_count == insert->schema->child_count;
    for (size_t i = 0; i < insert->schema->child_count; i++) {
        const lch_field *column = &insert->schema->children[i];
        if (!insert->taken[i] && (all || (!column->generated && !column->stamped)))
            LCH_TRY(add_given(insert, column, err));
    }
    return LOCHAN_OK;
}

static lochan_status need_width(insertion *insert, size_t width, lochan_error *err) {
    if (!insert->statement->insert.columns.count)
        LCH_TRY(add_unlisted(insert, width, err));
    const lch_field *given = &insert->given;
    if (width == given->child_count)
        return LOCHAN_OK;
    lch_buffer names = {0};
    for (size_t i = 0; i < given->child_count; i++)
        lch_buffer_printf(&names, "%s%s", i ? ", " : "", given->children[i].name);
    const char *text = lch_buffer_finish(&names, insert->run->arena);
    LCH_NEED(text);
    return lch_run_fail(insert->run, insert->statement->name.at, err,
                        "INSERT into %s needs %lld %s%s (%.*s), but the rows have %zu",
                        insert->txn->table->label, LCH_COUNTED(given->child_count, "column"),
                        LCH_SHOW(lch_span_of(text)), width);
}

static bool is_bare_values(const lch_select *query) {
    return !query->item_count && !query->order_count && query->limit < 0 && !query->offset;
}

static lochan_status open_rows(insertion *insert, const char *branch, lch_source **out,
                               lochan_error *err) {
    const lch_select *query = insert->statement->query;
    bool by_name = insert->statement->insert.by_name;
    if (!by_name && is_bare_values(query)) {
        LCH_TRY(need_width(insert, query->from.values.width, err));
        return lch_values_source(insert->run->arena, &query->from.values, &insert->given, out, err);
    }
    LCH_TRY(lch_select_for_write(insert->run, insert->txn, branch, query, out, err));
    return by_name ? LOCHAN_OK : need_width(insert, (*out)->schema->child_count, err);
}

/* Adds the values of PARTITION as further columns. */
static lochan_status add_fixed_columns(insertion *insert, lch_source **rows, lochan_error *err) {
    lch_arena *arena = insert->run->arena;
    lch_scope scope = {.schema = (*rows)->schema};
    size_t own = scope.schema->child_count, width = own + insert->fixed_count;
    const lch_expr **values;
    lch_field *schema;
    LCH_NEW(arena, values, width);
    LCH_NEW(arena, schema, 1);
    *schema = (lch_field){.name = "", .type = LCH_TYPE(LCH_STRUCT), .child_count = width};
    LCH_NEW(arena, schema->children, width);
    for (size_t i = 0; i < width; i++) {
        const lch_expr *value =
            i < own ? lch_expr_position(arena, i) : insert->fixed_values[i - own];
        LCH_NEED(value);
        LCH_TRY(lch_expr_bind(arena, value, &scope, &values[i], err));
        schema->children[i] = *values[i]->field;
        if (i >= own)
            schema->children[i].name = insert->fixed_names[i - own];
    }
    return lch_query_project(arena, *rows, values, schema, rows, err);
}

static lochan_status conform(insertion *insert, lch_source **rows, lochan_error *err) {
    lch_arena *arena = insert->run->arena;
    size_t own = insert->given.child_count, width = own + insert->fixed_count;
    const char **names;
    LCH_NEW(arena, names, width);
    for (size_t i = 0; i < width; i++)
        names[i] = i < own ? insert->given.children[i].name : insert->fixed_names[i - own];
    lch_matching matching = {0};
    if (!insert->statement->insert.by_name)
        matching = (lch_matching){true, names, width};
    lochan_status status = lch_conform(arena, *rows, insert->schema, &matching, rows, err);
    return lch_run_blame(insert->run, insert->statement->name.at, status, err);
}

/* The rows that a static overwrite replaces, or NULL for all. */
static lochan_status fixed_condition(const insertion *insert, const lch_expr **out,
                                     lochan_error *err) {
    lch_arena *arena = insert->run->arena;
    *out = NULL;
    for (size_t i = 0; i < insert->fixed_count; i++) {
        const lch_expr *column = lch_expr_column(arena, insert->fixed_names[i]);
        const lch_expr *value = insert->fixed_values[i];
        const lch_expr *same = value->value.present ? lch_expr_binary(arena, "=", column, value)
                                                    : lch_expr_unary(arena, "isnull", column);
        LCH_NEED(*out = i ? lch_expr_binary(arena, "and", *out, same) : same);
    }
    return LOCHAN_OK;
}

static lochan_status insert_work(lch_transaction *txn, lch_table_job *job, lochan_error *err) {
    lch_arena *arena = job->run->arena;
    const lch_insert *syntax = &job->statement->insert;
    insertion *insert;
    LCH_NEW(arena, insert, 1);
    LCH_TRY(lch_table_defer(arena, lch_table_retain(txn->table), err));
    *insert = (insertion){job->run, job->statement, txn, txn->table->schema,
                          .given = {.name = "", .type = LCH_TYPE(LCH_STRUCT)}};
    LCH_NEW(arena, insert->taken, insert->schema->child_count);

    lch_source *rows;
    LCH_TRY(read_partition(insert, err));
    LCH_TRY(read_columns(insert, err));
    LCH_TRY(open_rows(insert, job->options.branch, &rows, err));
    if (insert->fixed_count)
        LCH_TRY(add_fixed_columns(insert, &rows, err));
    LCH_TRY(conform(insert, &rows, err));
    if (!syntax->overwrite)
        return lch_append(txn, rows, &job->options, &job->result, err);

    lch_overwrite_request request = {.rows = rows,
                                     .dynamic = syntax->dynamic,
                                     .blind = !syntax->dynamic && !insert->fixed_count};
    if (!syntax->dynamic)
        LCH_TRY(fixed_condition(insert, &request.where.condition, err));
    return lch_overwrite(txn, &request, &job->options, &job->result, err);
}

lochan_status lch_run_insert(lch_run *run, const lch_statement *statement, lochan_error *err) {
    lch_table_job job = {run, statement, insert_work, .allows_branch = true};
    LCH_TRY(lch_table_job_run(&job, err));
    const lch_write_result *result = &job.result;
    bool overwrite = statement->insert.overwrite;
    if (result->rows_updated)
        lch_run_summarize(run, "Updated %lld %s%s of %s and inserted %lld",
                          LCH_COUNTED(result->rows_updated, "row"), job.table->label,
                          (long long)result->rows_inserted);
    else
        lch_run_summarize(run, "%s %lld %s%s %s %s in %lld %s%s", overwrite ? "Wrote" : "Inserted",
                          LCH_COUNTED(result->rows_inserted, "row"), overwrite ? "over" : "into",
                          job.table->label, LCH_COUNTED(result->files_added, "file"));
    return LOCHAN_OK;
}
