/* Finds what the names in a statement stand for. */
#include "catalog/catalog.h"
#include "sql/run.h"

#include <strings.h>

static bool is_missing(lochan_status status) {
    return status == LOCHAN_NO_SUCH_TABLE || status == LOCHAN_NO_SUCH_NAMESPACE;
}

/* The name itself if it is listed, or else the only one that differs in case alone. */
static const char *match_case(const char *name, const char **listed, size_t count) {
    const char *similar = NULL;
    size_t similar_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(listed[i], name) == 0)
            return name;
        if (strcasecmp(listed[i], name) == 0) {
            similar = listed[i];
            similar_count++;
        }
    }
    return similar_count == 1 ? similar : name;
}

static lochan_status find_namespace(lch_run *run, const char *parent, const char *level,
                                    const char **out, lochan_error *err) {
    LCH_NEED(*out = parent ? lch_arena_printf(run->arena, "%s.%s", parent, level) : level);
    bool found;
    LCH_TRY(lch_catalog_has_namespace(run->ctx, lch_run_catalog(run), *out, &found, err));
    if (found)
        return LOCHAN_OK;
    const char **names = NULL;
    size_t count = 0;
    lochan_status status = lch_catalog_list_namespaces(run->ctx, run->arena, lch_run_catalog(run),
                                                       parent, &names, &count, err);
    if (status == LOCHAN_OK)
        *out = match_case(*out, names, count);
    return is_missing(status) ? LOCHAN_OK : status;
}

static lochan_status find_table(lch_run *run, lch_address *address, lochan_error *err) {
    lch_catalog_entry entry;
    lochan_status status = lch_catalog_lookup(run->ctx, run->arena, address->catalog,
                                              address->namespace, address->name, &entry, err);
    if (!is_missing(status))
        return status;
    const char **names = NULL;
    size_t count = 0;
    status = lch_catalog_list_tables(run->ctx, run->arena, address->catalog, address->namespace,
                                     &names, &count, err);
    if (status == LOCHAN_OK)
        address->name = match_case(address->name, names, count);
    return is_missing(status) ? LOCHAN_OK : status;
}

static lochan_status resolve_levels(lch_run *run, lch_name_path levels, const char **out,
                                    lochan_error *err) {
    if (!lch_run_catalog(run))
        return lch_fail(err, LOCHAN_INVALID, "there is no catalog here: name a table by its path");
    if (!levels.count) {
        const char *current = run->session->current_namespace;
        return LCH_GOT(*out =
                           lch_arena_string(run->arena, current ? current : LCH_DEFAULT_NAMESPACE));
    }
    size_t first = levels.count > 1 &&
                   strcasecmp(levels.names[0], lch_catalog_name(lch_run_catalog(run))) == 0;
    *out = NULL;
    for (size_t i = first; i < levels.count; i++)
        LCH_TRY(find_namespace(run, *out, levels.names[i], out, err));
    return LOCHAN_OK;
}

lochan_status lch_resolve_namespace(lch_run *run, const lch_sql_name *name, const char **out,
                                    lochan_error *err) {
    return lch_run_blame(run, name->at, resolve_levels(run, name->parts, out, err), err);
}

static bool is_file_format(const char *word) {
    return word && (strcasecmp(word, "parquet") == 0 || strcasecmp(word, "csv") == 0 ||
                    strcasecmp(word, "json") == 0);
}

/* Turns format.`PATH` into a path. With no slash it is one only if no namespace has that name. */
static lochan_status split_format(lch_run *run, lch_sql_name *name, const char **format,
                                  lochan_error *err) {
    *format = NULL;
    if (name->path || !name->second_is_quoted || name->parts.count < 2)
        return LOCHAN_OK;
    const char *const *names = name->parts.names;
    if (!strchr(names[1], '/')) {
        const lch_format *known;
        lochan_error ignored;
        if (!is_file_format(names[0]) &&
            lch_session_format(run->session->tables, names[0], &known, &ignored) != LOCHAN_OK)
            return LOCHAN_OK;
        bool is_namespace = false;
        if (lch_run_catalog(run))
            LCH_TRY(lch_catalog_has_namespace(run->ctx, lch_run_catalog(run), names[0],
                                              &is_namespace, err));
        if (is_namespace)
            return LOCHAN_OK;
    }
    *format = names[0];
    name->path = names[1];
    name->parts = (lch_name_path){names + 2, name->parts.count - 2};
    return LOCHAN_OK;
}

static lochan_status catalog_address(lch_run *run, lch_name_path parts, lch_address *out,
                                     lochan_error *err) {
    *out = (lch_address){.catalog = lch_run_catalog(run), .name = parts.names[parts.count - 1]};
    parts.count--;
    LCH_TRY(resolve_levels(run, parts, &out->namespace, err));
    return find_table(run, out, err);
}

lochan_status lch_resolve_address(lch_run *run, const lch_sql_name *name, lch_address *out,
                                  const char **format, lochan_error *err) {
    lch_sql_name split = *name;
    LCH_TRY(split_format(run, &split, format, err));
    if (!split.path)
        return lch_run_blame(run, name->at, catalog_address(run, split.parts, out, err), err);
    if (split.parts.count)
        return lch_run_fail(run, name->at, err, "nothing may follow the table's path here");
    *out = (lch_address){.path = split.path};
    return LOCHAN_OK;
}

static lochan_status open_address(lch_run *run, const lch_address *address, lch_table **out,
                                  lochan_error *err) {
    return lch_session_open(run->ctx, run->arena, run->session->tables, address, NULL, out, err);
}

/* A table of that whole name comes first; only then is the last name a suffix. */
static lochan_status open_with_suffix(lch_run *run, lch_name_path parts, lch_table **out,
                                      const char **suffix, lochan_error *err) {
    lch_address whole, shorter;
    LCH_TRY(catalog_address(run, parts, &whole, err));
    lochan_status status = open_address(run, &whole, out, err);
    if (!is_missing(status) || parts.count < 2)
        return status;
    lochan_error whole_error = *err;
    LCH_TRY(catalog_address(run, (lch_name_path){parts.names, parts.count - 1}, &shorter, err));
    status = open_address(run, &shorter, out, err);
    *suffix = parts.names[parts.count - 1];
    if (!is_missing(status))
        return status;

    /* Neither exists. Of db.t.files, say so of db.t if only its namespace makes sense. */
    bool whole_fits, shorter_fits;
    lochan_error shorter_error = *err;
    LCH_TRY(lch_catalog_has_namespace(run->ctx, whole.catalog, whole.namespace, &whole_fits, err));
    LCH_TRY(
        lch_catalog_has_namespace(run->ctx, whole.catalog, shorter.namespace, &shorter_fits, err));
    *err = parts.count > 2 && shorter_fits && !whole_fits ? shorter_error : whole_error;
    return err->status;
}

static lochan_status open_relation(lch_run *run, lch_sql_name name, bool files_too,
                                   lch_relation *out, const char **suffix, lochan_error *err) {
    lch_session tables = *run->session->tables;
    const char *format;
    tables.query = run->query;
    *out = (lch_relation){0};
    *suffix = NULL;
    LCH_TRY(split_format(run, &name, &format, err));
    if (!name.path)
        return open_with_suffix(run, name.parts, &out->table, suffix, err);
    if (name.parts.count > 1)
        return lch_fail(err, LOCHAN_INVALID, "only one name may follow a path, as in 'path'.files");
    if (name.parts.count)
        *suffix = name.parts.names[0];
    if (files_too && (!format || is_file_format(format)))
        return lch_session_open_path(run->ctx, run->arena, &tables, name.path, out, err);
    return lch_session_open(run->ctx, run->arena, &tables, &(lch_address){.path = name.path},
                            format, &out->table, err);
}

static bool is_same_table(const lch_table *a, const lch_table *b) {
    return a->identity && b->identity && strcmp(a->identity, b->identity) == 0 &&
           strcmp(a->location, b->location) == 0;
}

lochan_status lch_resolve_relation(lch_run *run, const lch_sql_name *name, lch_relation *out,
                                   const char **suffix, lochan_error *err) {
    LCH_TRY(lch_run_blame(run, name->at, open_relation(run, *name, true, out, suffix, err), err));
    /* A read-only load, as of one metadata file, is not the table's newest version. */
    if (run->target && out->table && !out->table->can.read_only &&
        is_same_table(run->target, out->table)) {
        out->table = (lch_table *)run->target;
        run->target_was_read = true;
    }
    return LOCHAN_OK;
}

lochan_status lch_resolve_target(lch_run *run, const lch_sql_name *name, lch_table **out,
                                 const char **branch, lochan_error *err) {
    lch_relation relation;
    const char *suffix;
    lochan_status status = open_relation(run, *name, false, &relation, &suffix, err);
    LCH_TRY(lch_run_blame(run, name->at, status, err));
    *out = relation.table;
    if (!suffix)
        return LOCHAN_OK;
    if (!branch || !lch_starts_with(suffix, "branch_"))
        return lch_run_fail(
            run, name->at, err, "this statement works on the table %s%s, not on .%s",
            relation.table->label, branch ? " or a .branch_NAME of it" : "", suffix);
    *branch = suffix + strlen("branch_");
    return LOCHAN_OK;
}

lochan_status lch_name_from_text(lch_arena *arena, const char *text, lch_sql_name *out,
                                 lochan_error *err) {
    char *copy = lch_arena_string(arena, text);
    LCH_NEED(copy);
    lch_parser parser;
    lch_parser_init(&parser, arena, lch_span_of(copy));
    bool quoted =
        copy[0] == '\'' || copy[0] == '`' || (strstr(copy, ".`") && lch_ends_with(copy, "`"));
    if (!quoted && strchr(copy, '/')) {
        *out = (lch_sql_name){.path = copy};
        return LOCHAN_OK;
    }
    LCH_TRY(lch_parse_table_name(&parser, out, err));
    out->at = NULL;
    if (parser.token.kind != LCH_TOKEN_END)
        return lch_syntax_error(&parser, err,
                                "this is not a table's name: put a name with other characters than "
                                "letters, digits and _ in backticks, and start a path with ./");
    return LOCHAN_OK;
}
