/* lochan._native: the public C API, function for function, on Python's stable ABI.
 * Handles and Arrow structures travel as capsules. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <lochan/lochan.h>

/* call.c: one call into the library, during which other Python threads run. */

typedef struct {
    PyObject *type, *value, *traceback;
} native_exception;

typedef struct native_call {
    lochan_status status;
    lochan_error error;
    native_exception raised; /* by a signal's handler or a notice; it cancels the call */
    PyThreadState *thread;
    struct native_call *outer; /* a generator that feeds one call may make another */
} native_call;

bool native_calls_init(void);
void native_leave_python(native_call *call);
void native_enter_python(native_call *call, lochan_status status);

/* Declares `call`, and evaluates the expression, which passes &call.error, without the GIL. */
#define CALL(expression)                                                                           \
    native_call call;                                                                              \
    native_leave_python(&call);                                                                    \
    native_enter_python(&call, (expression))

/* Gives `result`, or drops it and raises if the call failed. */
PyObject *native_finish(native_call *call, PyObject *result);

lochan_notice_callback native_notice;
lochan_progress_callback native_progress;

/* values.c. as_ functions are for "O&", and borrow from the argument. from_ functions take their
 * argument over, also on failure, and give None for NULL or a released stream. */

#define FUNCTION(name) static PyObject *name(PyObject *Py_UNUSED(module), PyObject *arguments)
#define PARSE(...)                                                                                 \
    if (!PyArg_ParseTuple(arguments, __VA_ARGS__))                                                 \
    return NULL
#define ENTRY(name)                                                                                \
    { #name, name, METH_VARARGS, NULL }

/* What as_list fills in from a tuple of str. It is freed when it goes out of scope. */
#define TEXT_LIST __attribute__((cleanup(native_free_list))) const char **
void native_free_list(const char ***list);

int as_list(PyObject *object, void *out);
int as_catalog(PyObject *object, void *out);
int as_table(PyObject *object, void *out);
int as_scan(PyObject *object, void *out);
int as_script(PyObject *object, void *out);
int as_transaction(PyObject *object, void *out);
int as_job(PyObject *object, void *out);
int as_stream(PyObject *object, void *out);
int as_schema(PyObject *object, void *out);

PyObject *from_nothing(void);
PyObject *from_text(char *text);
PyObject *from_list(char **list);
PyObject *from_catalog(lochan_catalog *handle);
PyObject *from_table(lochan_table *handle);
PyObject *from_scan(lochan_scan *handle);
PyObject *from_script(lochan_script *handle);
PyObject *from_transaction(lochan_transaction *handle);
PyObject *from_job(lochan_job *handle);
PyObject *from_stream(struct ArrowArrayStream *value);
PyObject *from_schema(struct ArrowSchema *value);

PyObject *native_decode(const char *text); /* borrows; None for NULL */

/* Frees a transaction or a stream now, since a traceback may hold its capsule for long. */
PyObject *native_close(PyObject *capsule);

/* schema.c. False means that memory ran out, and `out` is left released. */
bool native_schema_copy(const struct ArrowSchema *schema, struct ArrowSchema *out);
PyObject *native_schema_describe(const struct ArrowSchema *schema); /* see Layout in _native.pyi */

extern PyMethodDef native_batch_functions[], native_catalog_functions[],
    native_distribute_functions[], native_schema_functions[], native_table_functions[],
    native_transaction_functions[];
