/* lochan/table.h and scan.h. */
#include "native.h"

FUNCTION(table_create) {
    lochan_catalog *catalog;
    const char *name;
    struct ArrowSchema *schema;
    TEXT_LIST options = NULL;
    TEXT_LIST properties = NULL;
    lochan_table *table = NULL;
    PARSE("O&sO&O&O&", as_catalog, &catalog, &name, as_schema, &schema, as_list, &options, as_list,
          &properties);
    CALL(lochan_table_create(catalog, name, schema, options, properties, &table, &call.error));
    return native_finish(&call, from_table(table));
}

FUNCTION(table_open) {
    lochan_catalog *catalog;
    const char *name;
    TEXT_LIST options = NULL;
    lochan_table *table = NULL;
    PARSE("O&sO&", as_catalog, &catalog, &name, as_list, &options);
    CALL(lochan_table_open(catalog, name, options, &table, &call.error));
    return native_finish(&call, from_table(table));
}

FUNCTION(table_register) {
    lochan_catalog *catalog;
    const char *name, *location;
    lochan_table *table = NULL;
    PARSE("O&ss", as_catalog, &catalog, &name, &location);
    CALL(lochan_table_register(catalog, name, location, &table, &call.error));
    return native_finish(&call, from_table(table));
}

FUNCTION(table_rename) {
    lochan_catalog *catalog;
    const char *name, *new_name;
    PARSE("O&ss", as_catalog, &catalog, &name, &new_name);
    CALL(lochan_table_rename(catalog, name, new_name, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(table_drop) {
    lochan_catalog *catalog;
    const char *name;
    int purge;
    PARSE("O&sp", as_catalog, &catalog, &name, &purge);
    CALL(lochan_table_drop(catalog, name, purge, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(table_copy) {
    lochan_table *table, *copy = NULL;
    PARSE("O&", as_table, &table);
    CALL(lochan_table_copy(table, &copy, &call.error));
    return native_finish(&call, from_table(copy));
}

FUNCTION(table_refresh) {
    lochan_table *table;
    PARSE("O&", as_table, &table);
    CALL(lochan_table_refresh(table, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(table_describe) {
    lochan_table *table;
    const char *fact;
    char *text = NULL;
    PARSE("O&s", as_table, &table, &fact);
    CALL(lochan_table_describe(table, fact, &text, &call.error));
    return native_finish(&call, from_text(text));
}

FUNCTION(table_inspect) {
    lochan_table *table;
    const char *name;
    TEXT_LIST options = NULL;
    struct ArrowArrayStream rows = {0};
    PARSE("O&sO&", as_table, &table, &name, as_list, &options);
    CALL(lochan_table_inspect(table, name, options, &rows, &call.error));
    return native_finish(&call, from_stream(&rows));
}

FUNCTION(table_restore) {
    lochan_table *table;
    TEXT_LIST options = NULL;
    PARSE("O&O&", as_table, &table, as_list, &options);
    CALL(lochan_table_restore(table, options, &call.error));
    return native_finish(&call, from_nothing());
}

typedef lochan_status table_reader(lochan_table *, const char *const *, struct ArrowArrayStream *,
                                   lochan_error *);

static PyObject *read_table(table_reader *reader, PyObject *arguments) {
    lochan_table *table;
    TEXT_LIST options = NULL;
    struct ArrowArrayStream rows = {0};
    PARSE("O&O&", as_table, &table, as_list, &options);
    CALL(reader(table, options, &rows, &call.error));
    return native_finish(&call, from_stream(&rows));
}

FUNCTION(table_changes) {
    return read_table(lochan_table_changes, arguments);
}

static lochan_status changed_rows(lochan_table *table, const char *const *options,
                                  struct ArrowArrayStream *out, lochan_error *error) {
    return lochan_table_changes_since(table, options, out, NULL, error);
}

FUNCTION(table_changes_since) {
    return read_table(changed_rows, arguments);
}

FUNCTION(table_cursor) {
    lochan_table *table;
    TEXT_LIST options = NULL;
    char *cursor = NULL;
    PARSE("O&O&", as_table, &table, as_list, &options);
    CALL(lochan_table_changes_since(table, options, NULL, &cursor, &call.error));
    return native_finish(&call, from_text(cursor));
}

FUNCTION(table_advise) {
    return read_table(lochan_table_advise, arguments);
}

FUNCTION(table_optimize) {
    return read_table(lochan_table_optimize, arguments);
}

FUNCTION(table_vacuum) {
    return read_table(lochan_table_vacuum, arguments);
}

FUNCTION(scan_new) {
    lochan_table *table;
    TEXT_LIST options = NULL;
    lochan_scan *scan = NULL;
    PARSE("O&O&", as_table, &table, as_list, &options);
    CALL(lochan_scan_new(table, options, &scan, &call.error));
    return native_finish(&call, from_scan(scan));
}

FUNCTION(scan_count) {
    lochan_scan *scan;
    int64_t count = 0;
    PARSE("O&", as_scan, &scan);
    CALL(lochan_scan_count(scan, &count, &call.error));
    return native_finish(&call, PyLong_FromLongLong(count));
}

typedef lochan_status scan_reader(const lochan_scan *, struct ArrowArrayStream *, lochan_error *);

static PyObject *read_scan(scan_reader *reader, PyObject *arguments) {
    lochan_scan *scan;
    struct ArrowArrayStream rows = {0};
    PARSE("O&", as_scan, &scan);
    CALL(reader(scan, &rows, &call.error));
    return native_finish(&call, from_stream(&rows));
}

FUNCTION(scan_read) {
    return read_scan(lochan_scan_read, arguments);
}

FUNCTION(scan_files) {
    return read_scan(lochan_scan_files, arguments);
}

FUNCTION(scan_explain) {
    return read_scan(lochan_scan_explain, arguments);
}

PyMethodDef native_table_functions[] = {ENTRY(table_create),   ENTRY(table_open),
                                        ENTRY(table_register), ENTRY(table_rename),
                                        ENTRY(table_drop),     ENTRY(table_copy),
                                        ENTRY(table_refresh),  ENTRY(table_describe),
                                        ENTRY(table_inspect),  ENTRY(table_restore),
                                        ENTRY(table_changes),  ENTRY(table_changes_since),
                                        ENTRY(table_cursor),   ENTRY(table_advise),
                                        ENTRY(table_optimize), ENTRY(table_vacuum),
                                        ENTRY(scan_new),       ENTRY(scan_count),
                                        ENTRY(scan_read),      ENTRY(scan_files),
                                        ENTRY(scan_explain),   {0}};
