/* lochan/catalog.h, load.h and sql.h. */
#include "native.h"

FUNCTION(catalog_open) {
    const char *name;
    TEXT_LIST properties = NULL;
    lochan_catalog *catalog = NULL;
    PARSE("zO&", &name, as_list, &properties);
    CALL(lochan_catalog_open(name, properties, &catalog, &call.error));
    if (catalog)
        lochan_catalog_observe(catalog, native_notice, native_progress, NULL);
    return native_finish(&call, from_catalog(catalog));
}

FUNCTION(catalog_name) {
    lochan_catalog *catalog;
    PARSE("O&", as_catalog, &catalog);
    return native_decode(lochan_catalog_name(catalog));
}

FUNCTION(catalog_properties) {
    lochan_catalog *catalog;
    char **list = NULL;
    PARSE("O&", as_catalog, &catalog);
    CALL(lochan_catalog_properties(catalog, &list, &call.error));
    return native_finish(&call, from_list(list));
}

typedef lochan_status namespace_lister(lochan_catalog *, const char *, char ***, lochan_error *);

static PyObject *list_with(namespace_lister *lister, PyObject *arguments, const char *format) {
    lochan_catalog *catalog;
    const char *name;
    char **list = NULL;
    PARSE(format, as_catalog, &catalog, &name);
    CALL(lister(catalog, name, &list, &call.error));
    return native_finish(&call, from_list(list));
}

FUNCTION(namespace_list) {
    return list_with(lochan_namespace_list, arguments, "O&z");
}

FUNCTION(namespace_properties) {
    return list_with(lochan_namespace_properties, arguments, "O&s");
}

FUNCTION(namespace_tables) {
    return list_with(lochan_namespace_tables, arguments, "O&s");
}

FUNCTION(namespace_create) {
    lochan_catalog *catalog;
    const char *name;
    TEXT_LIST properties = NULL;
    PARSE("O&sO&", as_catalog, &catalog, &name, as_list, &properties);
    CALL(lochan_namespace_create(catalog, name, properties, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(namespace_drop) {
    lochan_catalog *catalog;
    const char *name;
    PARSE("O&s", as_catalog, &catalog, &name);
    CALL(lochan_namespace_drop(catalog, name, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(namespace_alter) {
    lochan_catalog *catalog;
    const char *name;
    TEXT_LIST set = NULL;
    TEXT_LIST unset = NULL;
    PARSE("O&sO&O&", as_catalog, &catalog, &name, as_list, &set, as_list, &unset);
    CALL(lochan_namespace_alter(catalog, name, set, unset, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(load_stream) {
    lochan_catalog *catalog;
    const char *table;
    struct ArrowArrayStream *rows;
    TEXT_LIST options = NULL;
    TEXT_LIST properties = NULL;
    char *summary = NULL;
    PARSE("O&sO&O&O&", as_catalog, &catalog, &table, as_stream, &rows, as_list, &options, as_list,
          &properties);
    CALL(lochan_load_stream(catalog, table, rows, options, properties, &summary, &call.error));
    return native_finish(&call, from_text(summary));
}

FUNCTION(script_new) {
    lochan_catalog *catalog;
    const char *text;
    lochan_script *script = NULL;
    PARSE("O&s", as_catalog, &catalog, &text);
    CALL(lochan_script_new(catalog, text, &script, &call.error));
    return native_finish(&call, from_script(script));
}

FUNCTION(script_finished) {
    lochan_script *script;
    PARSE("O&", as_script, &script);
    return PyBool_FromLong(lochan_script_finished(script));
}

FUNCTION(script_step) {
    lochan_script *script;
    struct ArrowArrayStream rows = {0};
    PARSE("O&", as_script, &script);
    CALL(lochan_script_step(script, &rows, &call.error));
    return native_finish(&call, from_stream(&rows));
}

FUNCTION(script_summary) {
    lochan_script *script;
    PARSE("O&", as_script, &script);
    return native_decode(lochan_script_summary(script));
}

PyMethodDef native_catalog_functions[] = {
    ENTRY(catalog_open),     ENTRY(catalog_name),         ENTRY(catalog_properties),
    ENTRY(namespace_list),   ENTRY(namespace_properties), ENTRY(namespace_tables),
    ENTRY(namespace_create), ENTRY(namespace_drop),       ENTRY(namespace_alter),
    ENTRY(load_stream),      ENTRY(script_new),           ENTRY(script_finished),
    ENTRY(script_step),      ENTRY(script_summary),       {0}};
