/* lochan/transaction.h. */
#include "native.h"

FUNCTION(transaction_begin) {
    lochan_table *table;
    lochan_transaction *transaction = NULL;
    PARSE("O&", as_table, &table);
    CALL(lochan_transaction_begin(table, &transaction, &call.error));
    return native_finish(&call, from_transaction(transaction));
}

FUNCTION(transaction_commit) {
    lochan_transaction *transaction;
    PARSE("O&", as_transaction, &transaction);
    CALL(lochan_transaction_commit(transaction, &call.error));
    return native_finish(&call, from_nothing());
}

typedef lochan_status row_writer(lochan_transaction *, struct ArrowArrayStream *,
                                 const char *const *, lochan_error *);

static PyObject *write_rows(row_writer *writer, PyObject *arguments) {
    lochan_transaction *transaction;
    struct ArrowArrayStream *rows;
    TEXT_LIST options = NULL;
    PARSE("O&O&O&", as_transaction, &transaction, as_stream, &rows, as_list, &options);
    CALL(writer(transaction, rows, options, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(transaction_append) {
    return write_rows(lochan_transaction_append, arguments);
}

FUNCTION(transaction_overwrite) {
    return write_rows(lochan_transaction_overwrite, arguments);
}

FUNCTION(transaction_delete) {
    lochan_transaction *transaction;
    TEXT_LIST options = NULL;
    PARSE("O&O&", as_transaction, &transaction, as_list, &options);
    CALL(lochan_transaction_delete(transaction, options, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(transaction_update) {
    lochan_transaction *transaction;
    const char *assignments;
    TEXT_LIST options = NULL;
    PARSE("O&sO&", as_transaction, &transaction, &assignments, as_list, &options);
    CALL(lochan_transaction_update(transaction, assignments, options, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(transaction_upsert) {
    lochan_transaction *transaction;
    struct ArrowArrayStream *rows;
    const char *key;
    TEXT_LIST options = NULL;
    PARSE("O&O&sO&", as_transaction, &transaction, as_stream, &rows, &key, as_list, &options);
    CALL(lochan_transaction_upsert(transaction, rows, key, options, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(transaction_merge) {
    lochan_transaction *transaction;
    struct ArrowArrayStream *rows;
    const char *on, *clauses;
    TEXT_LIST options = NULL;
    PARSE("O&O&ssO&", as_transaction, &transaction, as_stream, &rows, &on, &clauses, as_list,
          &options);
    CALL(lochan_transaction_merge(transaction, rows, on, clauses, options, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(transaction_add_files) {
    lochan_transaction *transaction;
    TEXT_LIST paths = NULL;
    TEXT_LIST options = NULL;
    PARSE("O&O&O&", as_transaction, &transaction, as_list, &paths, as_list, &options);
    CALL(lochan_transaction_add_files(transaction, paths, options, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(transaction_alter) {
    lochan_transaction *transaction;
    const char *clauses;
    PARSE("O&s", as_transaction, &transaction, &clauses);
    CALL(lochan_transaction_alter(transaction, clauses, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(transaction_merge_schema) {
    lochan_transaction *transaction;
    struct ArrowSchema *schema;
    PARSE("O&O&", as_transaction, &transaction, as_schema, &schema);
    CALL(lochan_transaction_merge_schema(transaction, schema, &call.error));
    return native_finish(&call, from_nothing());
}

FUNCTION(transaction_describe) {
    lochan_transaction *transaction;
    const char *fact;
    char *text = NULL;
    PARSE("O&s", as_transaction, &transaction, &fact);
    CALL(lochan_transaction_describe(transaction, fact, &text, &call.error));
    return native_finish(&call, from_text(text));
}

/* The rows inserted, updated and deleted so far. */
FUNCTION(transaction_counts) {
    lochan_transaction *transaction;
    PARSE("O&", as_transaction, &transaction);
    return Py_BuildValue("LLL",
                         (long long)lochan_transaction_count(transaction, LOCHAN_ROWS_INSERTED),
                         (long long)lochan_transaction_count(transaction, LOCHAN_ROWS_UPDATED),
                         (long long)lochan_transaction_count(transaction, LOCHAN_ROWS_DELETED));
}

PyMethodDef native_transaction_functions[] = {
    ENTRY(transaction_begin),        ENTRY(transaction_commit),
    ENTRY(transaction_append),       ENTRY(transaction_overwrite),
    ENTRY(transaction_delete),       ENTRY(transaction_update),
    ENTRY(transaction_upsert),       ENTRY(transaction_merge),
    ENTRY(transaction_add_files),    ENTRY(transaction_alter),
    ENTRY(transaction_merge_schema), ENTRY(transaction_describe),
    ENTRY(transaction_counts),       {0}};
