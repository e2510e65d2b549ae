/* Opens what follows FROM. */
#include "engine/incremental.h"
#include "engine/inspect.h"
#include "engine/maintain.h"
#include "engine/scan.h"
#include "sql/run.h"

#include <strings.h>

lochan_status lch_input_at(lch_context *ctx, const lch_table *table, const lch_as_of *as_of,
                           lch_query_input *out, lochan_error *err) {
    lch_plan_request request = {0};
    LCH_TRY(lch_with_history_for(ctx, &table, as_of, err));
    LCH_TRY(lch_travel(table, as_of, &request, err));
    out->table = table;
    out->version = request.version;
    out->schema = request.schema;
    return LOCHAN_OK;
}

static lochan_status open_one_row(lch_run *run, lch_source **out, lochan_error *err) {
    static const lch_field no_columns = {.name = "", .type = {.kind = LCH_STRUCT}};
    lch_vector *row = lch_vector_defer(run->arena, lch_batch_of(NULL, 0, 1));
    LCH_NEED(row);
    return lch_source_of(run->arena, &no_columns, &row, 1, out, err);
}

/* The x of branch_x or tag_x, or NULL. */
static const char *ref_in_suffix(const char *suffix) {
    if (suffix && (lch_starts_with(suffix, "branch_") || lch_starts_with(suffix, "tag_")))
        return strchr(suffix, '_') + 1;
    return NULL;
}

static lochan_status open_named(lch_run *run, const lch_from *from, lch_query_input *out,
                                lochan_error *err) {
    lch_relation relation;
    const char *suffix;
    LCH_TRY(lch_resolve_relation(run, &from->table, &relation, &suffix, err));
    out->name = from->table.parts;
    if (!relation.table) {
        out->rows = relation.source;
        if (suffix || from->as_of.value)
            return lch_run_fail(run, from->at, err,
                                "a text file has no versions and no metadata tables");
        return LOCHAN_OK;
    }

    lch_as_of as_of;
    const char *ref = ref_in_suffix(suffix);
    LCH_TRY(lch_resolve_moment(run->arena, relation.table, &from->as_of, &as_of, err));
    if (ref && from->as_of.value)
        return lch_run_fail(run, from->at, err, "give either .%s or AS OF, not both", suffix);
    if (ref)
        as_of = (lch_as_of){LCH_AT_REF, .ref = ref};
    LCH_TRY(lch_run_blame(run, from->at, lch_input_at(run->ctx, relation.table, &as_of, out, err),
                          err));
    if (ref)
        out->name.count--;
    if (ref || !suffix)
        return LOCHAN_OK;
    lochan_status status =
        lch_inspect(run->ctx, run->arena, out->table, out->version, suffix, &out->rows, err);
    out->table = NULL;
    return lch_run_blame(run, from->at, status, err);
}

static lochan_status add_csv_option(lch_run *run, const lch_sql_argument *argument,
                                    const char *text, lch_options *options, lch_field **hint,
                                    lochan_error *err) {
    if (strcasecmp(argument->name, "schema") == 0) {
        LCH_NEW(run->arena, *hint, 1);
        return lch_columns_from_text(run->arena, text, *hint, err);
    }
    if (strcasecmp(argument->name, "no_header") != 0)
        return lch_options_set(options, run->arena, argument->name, text, err);
    bool no_header;
    lch_options given = {&(lch_option){"no_header", text}, 1};
    LCH_TRY(lch_options_bool(&given, "no_header", false, &no_header, err));
    return lch_options_set(options, run->arena, "header", no_header ? "false" : "true", err);
}

static lochan_status open_csv(lch_run *run, const lch_from *from, lch_source **out,
                              lochan_error *err) {
    const char **paths = NULL;
    size_t path_count = 0;
    lch_options *options;
    lch_field *hint = NULL;
    LCH_NEW(run->arena, options, 1);
    for (size_t i = 0; i < from->arguments.count; i++) {
        const lch_sql_argument *argument = &from->arguments.items[i];
        const char *text;
        LCH_TRY(lch_constant_text(run->arena, argument->value, &text, err));
        if (argument->name)
            LCH_TRY(add_csv_option(run, argument, text, options, &hint, err));
        else
            LCH_PUSH(run->arena, paths, path_count, text);
    }
    if (!path_count)
        return lch_run_fail(run, from->at, err, "read_csv needs a path, as in read_csv('a.csv')");
    lch_relation relation;
    lochan_status status =
        lch_files_open(run->ctx, run->arena, paths, path_count, options, hint, &relation, err);
    LCH_TRY(lch_run_blame(run, from->at, status, err));
    return lch_relation_read(run->ctx, run->arena, &relation, out, err);
}

/* A number is a version, and so is a tag or a branch. Anything else is a time. */
static lochan_status resolve_bound(lch_run *run, const lch_table *table, const lch_expr *bound,
                                   lch_as_of *out, lochan_error *err) {
    LCH_TRY(lch_resolve_moment(run->arena, table, &(lch_sql_moment){bound}, out, err));
    if (out->kind != LCH_AT_REF || lch_table_ref(table, out->ref))
        return LOCHAN_OK;
    return lch_resolve_moment(run->arena, table, &(lch_sql_moment){bound, .is_time = true}, out,
                              err);
}

static lochan_status resolve_table_argument(lch_run *run, const char *function,
                                            const lch_expr *argument, lch_relation *out,
                                            lochan_error *err) {
    const char *text, *suffix;
    lch_sql_name name;
    LCH_TRY(lch_constant_text(run->arena, argument, &text, err));
    LCH_TRY(lch_name_from_text(run->arena, text, &name, err));
    name.at = argument->at;
    LCH_TRY(lch_resolve_relation(run, &name, out, &suffix, err));
    if (!out->table || suffix)
        return lch_run_fail(run, name.at, err, "%s needs a table", function);
    return LOCHAN_OK;
}

static lochan_status open_hudi_query(lch_run *run, const lch_from *from, lch_query_input *out,
                                     lochan_error *err) {
    const lch_sql_argument *arguments = from->arguments.items;
    const char *mode = "";
    if (from->arguments.count == 2 && !arguments[0].name && !arguments[1].name)
        LCH_TRY(lch_constant_text(run->arena, arguments[1].value, &mode, err));
    bool without_logs = strcasecmp(mode, "read_optimized") == 0;
    if (!without_logs && strcasecmp(mode, "snapshot") != 0)
        return lch_run_fail(run, from->at, err,
                            "expected hudi_query('table', 'read_optimized' or 'snapshot')");

    lch_relation relation;
    LCH_TRY(resolve_table_argument(run, "hudi_query", arguments[0].value, &relation, err));
    if (!relation.table->format->read_log)
        return lch_run_fail(run, from->at, err, "hudi_query needs a Hudi table, and %s is not one",
                            relation.table->label);
    LCH_TRY(lch_input_at(run->ctx, relation.table, NULL, out, err));
    if (out->version) {
        lch_version *version;
        LCH_NEED(version = lch_arena_copy(run->arena, out->version, sizeof *version));
        version->without_logs = without_logs;
        out->version = version;
    }
    return LOCHAN_OK;
}

static lochan_status open_changes(lch_run *run, const lch_from *from, lch_source **out,
                                  lochan_error *err) {
    const lch_sql_argument *arguments = from->arguments.items;
    size_t count = from->arguments.count;
    if (count < 2 || count > 3 || arguments[0].name || arguments[1].name ||
        arguments[count - 1].name)
        return lch_run_fail(run, from->at, err, "expected table_changes('table', from [, to])");

    lch_relation relation;
    LCH_TRY(resolve_table_argument(run, "table_changes", arguments[0].value, &relation, err));
    lch_as_of first, last = {LCH_AT_CURRENT};
    LCH_TRY(resolve_bound(run, relation.table, arguments[1].value, &first, err));
    if (count == 3)
        LCH_TRY(resolve_bound(run, relation.table, arguments[2].value, &last, err));
    lochan_status status =
        lch_table_changes(run->ctx, run->arena, relation.table, &first, &last, out, err);
    return lch_run_blame(run, from->at, status, err);
}

static lochan_status open_hudi_changes(lch_run *run, const lch_from *from, lch_source **out,
                                       lochan_error *err) {
    const lch_sql_argument *arguments = from->arguments.items;
    const char *texts[4] = {0}, *cursor;
    size_t count = from->arguments.count;
    bool well_formed = count == 3 || count == 4;
    for (size_t i = 0; well_formed && i < count; i++) {
        well_formed = !arguments[i].name;
        LCH_TRY(lch_constant_text(run->arena, arguments[i].value, &texts[i], err));
    }
    if (!well_formed || strcasecmp(texts[1], "latest_state") != 0)
        return lch_run_fail(run, from->at, err,
                            "expected hudi_table_changes('table', 'latest_state', from [, to])");

    lch_relation relation;
    LCH_TRY(resolve_table_argument(run, "hudi_table_changes", arguments[0].value, &relation, err));
    lochan_status status = lch_changes_since(run->ctx, run->arena, relation.table, texts[2],
                                             texts[3], out, &cursor, err);
    return lch_run_blame(run, from->at, status, err);
}

static lochan_status rename_columns(lch_run *run, const lch_from *from, lch_query_input *input,
                                    lochan_error *err) {
    lch_name_path aliases = from->column_aliases;
    if (aliases.count != input->schema->child_count)
        return lch_run_fail(run, from->at, err, "%s has %lld %s%s, but its alias names %zu",
                            from->alias, LCH_COUNTED(input->schema->child_count, "column"),
                            aliases.count);
    /* A plan must see the table's own names, so such a table is read as plain rows. */
    if (input->table) {
        lch_plan *plan;
        lch_plan_request request = {.version = input->version, .schema = input->schema};
        LCH_TRY(lch_table_plan(run->ctx, run->arena, input->table, &request, &plan, err));
        LCH_TRY(
            lch_scan_open(run->ctx, run->arena, plan, &(lch_scan_request){0}, &input->rows, err));
        input->table = NULL;
    }
    lch_field *renamed;
    LCH_NEW(run->arena, renamed, 1);
    LCH_TRY(lch_field_copy(run->arena, input->schema, renamed, err));
    for (size_t i = 0; i < aliases.count; i++)
        renamed->children[i].name = aliases.names[i];
    input->schema = renamed;
    return LOCHAN_OK;
}

static lochan_status open_kind(lch_run *run, const lch_from *from, lch_query_input *out,
                               lochan_error *err) {
    switch (from->kind) {
    case LCH_FROM_TABLE:
        return open_named(run, from, out, err);
    case LCH_FROM_VALUES:
        return lch_values_source(run->arena, &from->values, NULL, &out->rows, err);
    case LCH_FROM_CSV:
        return open_csv(run, from, &out->rows, err);
    case LCH_FROM_CHANGES:
        return open_changes(run, from, &out->rows, err);
    case LCH_FROM_HUDI_QUERY:
        return open_hudi_query(run, from, out, err);
    case LCH_FROM_HUDI_CHANGES:
        return open_hudi_changes(run, from, &out->rows, err);
    case LCH_FROM_QUERY:
        return lch_select_rows(run, from->query, &out->rows, err);
    default:
        return open_one_row(run, &out->rows, err);
    }
}

lochan_status lch_open_from(lch_run *run, const lch_from *from, lch_query_input *out,
                            lochan_error *err) {
    *out = (lch_query_input){0};
    LCH_TRY(open_kind(run, from, out, err));
    if (out->rows)
        out->schema = out->rows->schema;
    if (from->alias)
        out->name = (lch_name_path){&from->alias, 1};
    return from->column_aliases.count ? rename_columns(run, from, out, err) : LOCHAN_OK;
}
