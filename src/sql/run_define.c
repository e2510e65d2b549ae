/* CREATE, REPLACE, RENAME and DROP of a table. */
#include "catalog/catalog.h"
#include "engine/define.h"
#include "sql/run.h"
#include "storage/storage.h"

#include <strings.h>

static lochan_status find_source(const lch_field *schema, const lch_named_term *term,
                                 const lch_field **out, lochan_error *err) {
    *out = schema;
    for (size_t i = 0; i < term->column.count; i++) {
        size_t index;
        if ((*out)->type.kind != LCH_STRUCT)
            return lch_fail(err, LOCHAN_INVALID,
                            "cannot partition by a field inside %s, which is not a struct",
                            (*out)->name);
        LCH_TRY(lch_field_need_child(*out, term->column.names[i], &index, err));
        *out = &(*out)->children[index];
    }
    return lch_error_at(err, lch_transform_check(term->transform, (*out)->type, err),
                        "cannot partition by column %s", (*out)->name);
}

lochan_status lch_resolve_partitioning(lch_run *run, const lch_field *schema,
                                       const lch_sql_partitioning *partitioning, lch_spec *out,
                                       lochan_error *err) {
    *out = (lch_spec){.count = partitioning->count};
    LCH_NEW(run->arena, out->fields, out->count);
    for (size_t i = 0; i < out->count; i++) {
        const lch_sql_partition *item = &partitioning->items[i];
        const lch_field *source;
        LCH_TRY(lch_run_blame(run, item->at, find_source(schema, &item->term, &source, err), err));
        out->fields[i] =
            (lch_partition_field){.source_id = source->id,
                                  .name = item->name,
                                  .transform = item->term.transform,
                                  .type = lch_transform_result(item->term.transform, source->type)};
    }
    return LOCHAN_OK;
}

/* The listed columns, or else the query's, which as in Spark may all hold NULL. */
static lochan_status make_definition(lch_run *run, const lch_statement *statement,
                                     const lch_source *rows, lch_table_definition *out,
                                     lochan_error *err) {
    const lch_create *create = &statement->create;
    bool from_query = rows && !create->columns.child_count;
    lch_field *schema;
    int32_t last_id = 0;
    LCH_NEW(run->arena, schema, 1);
    LCH_TRY(lch_field_copy(run->arena, from_query ? rows->schema : &create->columns, schema, err));
    for (size_t i = 0; from_query && i < schema->child_count; i++) {
        schema->children[i].required = false;
        schema->children[i].generated = NULL;
    }
    lch_field_assign_ids(schema, &last_id);
    *out = (lch_table_definition){
        .schema = schema, .location = create->location, .properties = statement->properties};
    return lch_resolve_partitioning(run, schema, &create->partitioning, &out->spec, err);
}

typedef struct {
    lch_source *rows; /* NULL for an empty table */
    lch_write_result result;
} first_rows;

static lochan_status fill_table(lch_transaction *txn, void *state, lochan_error *err) {
    first_rows *first = state;
    if (!first->rows)
        return LOCHAN_OK;
    lch_source *rows;
    LCH_TRY(lch_conform(&txn->arena, first->rows, txn->table->schema,
                        &(lch_matching){.by_position = true}, &rows, err));
    return lch_append(txn, rows, NULL, &first->result, err);
}

static void summarize(lch_run *run, const lch_statement *statement, const char *verb,
                      const lch_table *table, const lch_write_result *result) {
    if (statement->query)
        lch_run_summarize(run, "%s table %s with %lld %s%s in %lld %s%s", verb, table->label,
                          LCH_COUNTED(result->rows_inserted, "row"),
                          LCH_COUNTED(result->files_added, "file"));
    else
        lch_run_summarize(run, "%s table %s", verb, table->label);
}

static lochan_status create_table(lch_run *run, const lch_statement *statement,
                                  const lch_address *address, const char *format,
                                  lochan_error *err) {
    first_rows first = {0};
    lch_table_definition definition;
    lch_table *staged, *created = NULL;
    if (statement->query)
        LCH_TRY(lch_select_rows(run, statement->query, &first.rows, err));
    LCH_TRY(make_definition(run, statement, first.rows, &definition, err));
    lochan_status status = lch_table_define(run->ctx, run->arena, run->session->tables, address,
                                            format, &definition, &staged, err);
    LCH_TRY(lch_run_blame(run, statement->name.at, status, err));
    LCH_TRY(lch_transact(run->ctx, staged, false, fill_table, &first, &created, err));
    lch_table_release(created);
    summarize(run, statement, "Created", staged, &first.result);
    return LOCHAN_OK;
}

/* With a location and no columns, the statement gives a name to the table that is there. */
static lochan_status register_table(lch_run *run, const char *location, const lch_address *address,
                                    const char *format, lochan_error *err) {
    if (address->path)
        return lch_fail(err, LOCHAN_INVALID, "a table that is named by its path takes no location");
    lch_table *table;
    LCH_TRY(lch_session_open(run->ctx, run->arena, run->session->tables,
                             &(lch_address){.path = location}, format, &table, err));
    if (!table->format->listed_by_folder)
        return lch_fail(err, LOCHAN_INVALID,
                        "a catalog lists %s tables by their metadata file: register that in C or "
                        "Python, or query the table by its path",
                        table->format->name);
    lch_catalog_entry entry = {table->format->name,
                               .folder = lch_path_normal(run->arena, table->location)};
    LCH_NEED(entry.folder);
    LCH_TRY(lch_catalog_register(run->ctx, address->catalog, address->namespace, address->name,
                                 &entry, err));
    lch_run_summarize(run, "Registered table %s.%s", address->namespace, address->name);
    return LOCHAN_OK;
}

static lochan_status replace_work(lch_transaction *txn, lch_table_job *job, lochan_error *err) {
    lch_run *run = job->run;
    lch_source *rows = NULL;
    lch_table_definition given, *prepared;
    if (job->statement->query)
        LCH_TRY(lch_select_for_write(run, txn, NULL, job->statement->query, &rows, err));
    LCH_TRY(make_definition(run, job->statement, rows, &given, err));
    LCH_NEW(run->arena, prepared, 1);
    LCH_TRY(lch_definition_prepare(run->arena, txn->table->format, &given, prepared, err));
    return lch_replace_table(txn, prepared, rows, &job->result, err);
}

static lochan_status replace_table(lch_run *run, const lch_statement *statement, lch_table *table,
                                   const char *format, lochan_error *err) {
    if (format && strcasecmp(format, table->format->name) != 0)
        return lch_run_fail(run, statement->name.at, err,
                            "%s has the format %s, which REPLACE cannot change: drop it first",
                            table->label, table->format->name);
    lch_table_job job = {run, statement, replace_work, .table = table};
    LCH_TRY(lch_table_job_run(&job, err));
    summarize(run, statement, "Replaced", table, &job.result);
    return LOCHAN_OK;
}

static lochan_status create_or_replace(lch_run *run, const lch_statement *statement,
                                       const lch_address *address, const char *format,
                                       lochan_error *err) {
    const lch_session *tables = run->session->tables;
    lch_table *table;
    lochan_status status = LOCHAN_NO_SUCH_TABLE;
    /* A folder may hold two formats. */
    if (address->path && format)
        status = lch_session_open(run->ctx, run->arena, tables, address, format, &table, err);
    if (status != LOCHAN_OK)
        status = lch_session_open(run->ctx, run->arena, tables, address, NULL, &table, err);
    bool missing = status == LOCHAN_NO_SUCH_TABLE || status == LOCHAN_NO_SUCH_NAMESPACE;
    if (missing && !statement->create.must_exist) {
        status = create_table(run, statement, address, format, err);
        if (status != LOCHAN_TABLE_EXISTS)
            return status;
        /* Another writer made it meanwhile. */
        status = lch_session_open(run->ctx, run->arena, tables, address, NULL, &table, err);
    }
    LCH_TRY(lch_run_blame(run, statement->name.at, status, err));
    return replace_table(run, statement, table, format, err);
}

static void summarize_address(lch_run *run, const char *before, const lch_address *address,
                              const char *after) {
    if (address->path)
        lch_run_summarize(run, "%s %s%s", before, address->path, after);
    else
        lch_run_summarize(run, "%s %s.%s%s", before, address->namespace, address->name, after);
}

lochan_status lch_run_create_table(lch_run *run, const lch_statement *statement,
                                   lochan_error *err) {
    const char *format, *using = statement->create.format;
    lch_address address;
    LCH_TRY(lch_resolve_address(run, &statement->name, &address, &format, err));
    if (format && using && strcasecmp(format, using) != 0)
        return lch_run_fail(run, statement->name.at, err, "the name says %s, but USING says %s",
                            format, using);
    format = format ? format : using;
    const lch_format *known;
    lochan_status status = lch_session_format(run->session->tables, format, &known, err);
    LCH_TRY(lch_run_blame(run, statement->name.at, status, err));
    if (statement->create.replace)
        return create_or_replace(run, statement, &address, format, err);

    status = statement->query || statement->create.columns.child_count
                 ? create_table(run, statement, &address, format, err)
                 : register_table(run, statement->create.location, &address, format, err);
    if (status != LOCHAN_TABLE_EXISTS || !statement->lenient)
        return status;
    summarize_address(run, "Table", &address, " already exists");
    return LOCHAN_OK;
}

lochan_status lch_run_drop_table(lch_run *run, const lch_statement *statement, lochan_error *err) {
    const char *format;
    lch_address address;
    LCH_TRY(lch_resolve_address(run, &statement->name, &address, &format, err));
    lochan_status status =
        lch_table_drop(run->ctx, run->session->tables, &address, format, statement->purge, err);
    if (statement->lenient &&
        (status == LOCHAN_NO_SUCH_TABLE || status == LOCHAN_NO_SUCH_NAMESPACE)) {
        summarize_address(run, "Table", &address, " does not exist");
        return LOCHAN_OK;
    }
    summarize_address(run, "Dropped table", &address, statement->purge ? " and its files" : "");
    return lch_run_blame(run, statement->name.at, status, err);
}

lochan_status lch_run_rename_table(lch_run *run, const lch_statement *statement,
                                   lochan_error *err) {
    const lch_sql_name *new_name = &statement->new_name;
    const char *format;
    lch_address from, to;
    LCH_TRY(lch_resolve_address(run, &statement->name, &from, &format, err));
    LCH_TRY(lch_resolve_address(run, new_name, &to, &format, err));
    if (!from.path && !to.path) {
        /* As written, so that a rename can change the case alone. */
        to.name = new_name->parts.names[new_name->parts.count - 1];
        if (new_name->parts.count == 1)
            to.namespace = from.namespace;
    }
    lochan_status status = lch_table_rename(run->ctx, &from, &to, err);
    LCH_TRY(lch_run_blame(run, status == LOCHAN_NO_SUCH_TABLE ? statement->name.at : new_name->at,
                          status, err));
    lch_run_summarize(run, "Renamed table %s.%s to %s.%s", from.namespace, from.name, to.namespace,
                      to.name);
    return LOCHAN_OK;
}
