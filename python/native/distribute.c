/* lochan/distribute.h. */
#include "native.h"

static int as_bytes(PyObject *object, void *out) {
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(object, &data, &size) < 0)
        return 0;
    *(lochan_bytes *)out = (lochan_bytes){data, (size_t)size};
    return 1;
}

static PyObject *copy_bytes(lochan_bytes bytes) {
    return PyBytes_FromStringAndSize(bytes.data, (Py_ssize_t)bytes.size);
}

/* The name and the properties of the table's catalog. */
FUNCTION(table_catalog) {
    lochan_table *table;
    char **properties = NULL;
    PARSE("O&", as_table, &table);
    lochan_catalog *catalog = lochan_table_catalog(table);
    CALL(lochan_catalog_properties(catalog, &properties, &call.error));
    return native_finish(&call,
                         Py_BuildValue("sN", lochan_catalog_name(catalog), from_list(properties)));
}

FUNCTION(scan_split) {
    lochan_scan *scan;
    TEXT_LIST options = NULL;
    lochan_task *tasks = NULL;
    size_t count = 0;
    PARSE("O&O&", as_scan, &scan, as_list, &options);
    CALL(lochan_scan_split(scan, options, &tasks, &count, &call.error));
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = Py_BuildValue("NLL", copy_bytes(tasks[i].bytes),
                                       (long long)tasks[i].file_bytes, (long long)tasks[i].rows);
        if (!item || PyList_Append(list, item) < 0)
            Py_CLEAR(list);
        Py_XDECREF(item);
    }
    lochan_free(tasks);
    return native_finish(&call, list);
}

FUNCTION(task_read) {
    lochan_catalog *catalog;
    lochan_bytes task;
    struct ArrowArrayStream rows = {0};
    PARSE("O&O&", as_catalog, &catalog, as_bytes, &task);
    CALL(lochan_task_read(catalog, task, &rows, &call.error));
    return native_finish(&call, from_stream(&rows));
}

FUNCTION(job_begin) {
    lochan_table *table;
    TEXT_LIST options = NULL;
    lochan_job *job = NULL;
    PARSE("O&O&", as_table, &table, as_list, &options);
    CALL(lochan_job_begin(table, options, &job, &call.error));
    return native_finish(&call, from_job(job));
}

FUNCTION(job_ticket) {
    lochan_job *job;
    PARSE("O&", as_job, &job);
    return copy_bytes(lochan_job_ticket(job));
}

FUNCTION(job_write) {
    lochan_catalog *catalog;
    lochan_bytes ticket, result = {0};
    long long part;
    struct ArrowArrayStream *rows;
    PARSE("O&O&LO&", as_catalog, &catalog, as_bytes, &ticket, &part, as_stream, &rows);
    CALL(lochan_job_write(catalog, ticket, part, rows, &result, &call.error));
    PyObject *copy = copy_bytes(result);
    lochan_free((void *)result.data);
    return native_finish(&call, copy);
}

FUNCTION(job_commit) {
    lochan_job *job;
    PyObject *tuple;
    PARSE("O&O!", as_job, &job, &PyTuple_Type, &tuple);
    Py_ssize_t count = PyTuple_Size(tuple);
    lochan_bytes *results = PyMem_Calloc((size_t)count, sizeof *results);
    if (!results)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!as_bytes(PyTuple_GetItem(tuple, i), &results[i])) {
            PyMem_Free(results);
            return NULL;
        }
    }
    CALL(lochan_job_commit(job, results, (size_t)count, &call.error));
    PyMem_Free(results);
    return native_finish(&call, from_nothing());
}

FUNCTION(job_abandon) {
    lochan_job *job;
    PARSE("O&", as_job, &job);
    CALL(lochan_job_abandon(job, &call.error));
    return native_finish(&call, from_nothing());
}

PyMethodDef native_distribute_functions[] = {
    ENTRY(table_catalog), ENTRY(scan_split),  ENTRY(task_read),
    ENTRY(job_begin),     ENTRY(job_ticket),  ENTRY(job_write),
    ENTRY(job_commit),    ENTRY(job_abandon), {0}};
