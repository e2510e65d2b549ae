/* Statements about namespaces, and listings of the catalog. */
#include "catalog/catalog.h"
#include "engine/define.h"
#include "engine/inspect.h"
#include "sql/run.h"

#include <ctype.h>

lochan_status lch_run_create_namespace(lch_run *run, const lch_statement *statement,
                                       lochan_error *err) {
    const char *name;
    LCH_TRY(lch_resolve_namespace(run, &statement->name, &name, err));
    lochan_status status = lch_catalog_create_namespace(run->ctx, lch_run_catalog(run), name,
                                                        &statement->properties, err);
    if (status == LOCHAN_NAMESPACE_EXISTS && statement->lenient) {
        lch_run_summarize(run, "Namespace %s already exists", name);
        return LOCHAN_OK;
    }
    lch_run_summarize(run, "Created namespace %s", name);
    return lch_run_blame(run, statement->name.at, status, err);
}

static lochan_status drop_with_contents(lch_run *run, const char *name, lochan_error *err) {
    lch_catalog *catalog = lch_run_catalog(run);
    const char **names = NULL;
    size_t count = 0;
    LCH_TRY(lch_catalog_list_namespaces(run->ctx, run->arena, catalog, name, &names, &count, err));
    for (size_t i = 0; i < count; i++)
        LCH_TRY(drop_with_contents(run, names[i], err));
    bool held_others = count > 0;
    lochan_status status =
        lch_catalog_list_tables(run->ctx, run->arena, catalog, name, &names, &count, err);
    for (size_t i = 0; status == LOCHAN_OK && i < count; i++) {
        lch_address address = {.catalog = catalog, .namespace = name, .name = names[i]};
        status = lch_table_drop(run->ctx, run->session->tables, &address, NULL, false, err);
    }
    if (status == LOCHAN_OK)
        status = lch_catalog_drop_namespace(run->ctx, catalog, name, err);
    if (status == LOCHAN_NAMESPACE_NOT_EMPTY && lch_catalog_is_directory(catalog))
        return lch_fail(err, LOCHAN_NAMESPACE_NOT_EMPTY,
                        "the tables of %s are dropped, but its folder stays: it holds files that "
                        "belong to none of its tables",
                        name);
    /* A namespace that only its contents implied has gone with them. */
    return status == LOCHAN_NO_SUCH_NAMESPACE && (held_others || count) ? LOCHAN_OK : status;
}

lochan_status lch_run_drop_namespace(lch_run *run, const lch_statement *statement,
                                     lochan_error *err) {
    const char *name;
    LCH_TRY(lch_resolve_namespace(run, &statement->name, &name, err));
    if (strcmp(name, LCH_DEFAULT_NAMESPACE) == 0)
        return lch_run_fail(run, statement->name.at, err,
                            "the namespace default always exists, and cannot be dropped");
    lochan_status status =
        statement->cascade ? drop_with_contents(run, name, err)
                           : lch_catalog_drop_namespace(run->ctx, lch_run_catalog(run), name, err);
    if (status == LOCHAN_NO_SUCH_NAMESPACE && statement->lenient) {
        lch_run_summarize(run, "Namespace %s does not exist", name);
        return LOCHAN_OK;
    }
    lch_run_summarize(run, "Dropped namespace %s", name);
    return lch_run_blame(run, statement->name.at, status, err);
}

lochan_status lch_run_describe_namespace(lch_run *run, const lch_statement *statement,
                                         lochan_error *err) {
    const char *name;
    lch_options properties = {0};
    LCH_TRY(lch_resolve_namespace(run, &statement->name, &name, err));
    lochan_status status = lch_catalog_namespace_properties(
        run->ctx, run->arena, lch_run_catalog(run), name, &properties, err);
    LCH_TRY(lch_run_blame(run, statement->name.at, status, err));
    return lch_show_properties(run->arena, &properties, NULL, &run->rows, err);
}

lochan_status lch_run_use(lch_run *run, const lch_statement *statement, lochan_error *err) {
    const char *name;
    bool found;
    LCH_TRY(lch_resolve_namespace(run, &statement->name, &name, err));
    LCH_TRY(lch_catalog_has_namespace(run->ctx, lch_run_catalog(run), name, &found, err));
    if (!found) {
        lch_error_set(err, LOCHAN_NO_SUCH_NAMESPACE,
                      "namespace %s does not exist: SHOW NAMESPACES lists those that do", name);
        return lch_run_blame(run, statement->name.at, LOCHAN_NO_SUCH_NAMESPACE, err);
    }
    run->new_namespace = name;
    return LOCHAN_OK;
}

static bool matches_wildcards(const char *name, lch_span pattern) {
    const char *resume = NULL;
    size_t at = 0, after_wildcard = 0;
    for (;;) {
        if (at < pattern.size && (pattern.data[at] == '*' || pattern.data[at] == '%')) {
            after_wildcard = ++at;
            resume = name;
        } else if (!*name) {
            return at == pattern.size;
        } else if (at < pattern.size &&
                   tolower((unsigned char)pattern.data[at]) == tolower((unsigned char)*name)) {
            at++;
            name++;
        } else if (resume) {
            at = after_wildcard;
            name = ++resume;
        } else {
            return false;
        }
    }
}

/* Spark's patterns: * is any text, and | separates alternatives. */
static bool is_listed(const char *name, const char *pattern) {
    if (!pattern)
        return true;
    for (;; pattern++) {
        size_t length = strcspn(pattern, "|");
        if (matches_wildcards(name, (lch_span){pattern, length}))
            return true;
        pattern += length;
        if (!*pattern)
            return false;
    }
}

lochan_status lch_run_show_namespaces(lch_run *run, const lch_statement *statement,
                                      lochan_error *err) {
    static const char *const columns[] = {"namespace"};
    const char *parent, **names = NULL;
    size_t count = 0;
    LCH_TRY(lch_resolve_namespace(run, &statement->name, &parent, err));
    lochan_status status = lch_catalog_list_namespaces(run->ctx, run->arena, lch_run_catalog(run),
                                                       statement->name.parts.count ? parent : NULL,
                                                       &names, &count, err);
    LCH_TRY(lch_run_blame(run, statement->name.at, status, err));
    lch_text_rows rows = {0};
    for (size_t i = 0; i < count; i++)
        if (is_listed(names[i], statement->pattern))
            LCH_TRY(lch_text_rows_add(run->arena, &rows, &names[i], 1, err));
    return lch_text_rows_source(run->arena, &rows, columns, 1, &run->rows, err);
}

lochan_status lch_run_show_tables(lch_run *run, const lch_statement *statement, lochan_error *err) {
    static const char *const columns[] = {"namespace", "tableName"};
    const char *namespace, **names = NULL;
    size_t count = 0;
    LCH_TRY(lch_resolve_namespace(run, &statement->name, &namespace, err));
    lochan_status status = lch_catalog_list_tables(run->ctx, run->arena, lch_run_catalog(run),
                                                   namespace, &names, &count, err);
    LCH_TRY(lch_run_blame(run, statement->name.at, status, err));
    lch_text_rows rows = {0};
    for (size_t i = 0; i < count; i++)
        if (is_listed(names[i], statement->pattern))
            LCH_TRY(lch_text_rows_add(run->arena, &rows, (const char *[]){namespace, names[i]}, 2,
                                      err));
    return lch_text_rows_source(run->arena, &rows, columns, 2, &run->rows, err);
}
