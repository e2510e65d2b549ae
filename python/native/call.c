/* Errors, notices and signals, on their way from the library to Python.
 *
 * The callbacks also run when another library reads one of our streams, perhaps on a thread of its
 * own while its caller waits with the GIL held. Such a thread must never ask for the GIL. */
#include "native.h"

#include <unistd.h>

static PyObject *make_error, *report_notice;
static _Thread_local native_call *current;

bool native_calls_init(void) {
    PyObject *reports = PyImport_ImportModule("lochan._reports");
    make_error = reports ? PyObject_GetAttrString(reports, "error") : NULL;
    report_notice = make_error ? PyObject_GetAttrString(reports, "notice") : NULL;
    Py_XDECREF(reports);
    return report_notice != NULL;
}

void native_leave_python(native_call *call) {
    call->raised = (native_exception){0};
    call->outer = current;
    current = call;
    call->thread = PyEval_SaveThread();
}

void native_enter_python(native_call *call, lochan_status status) {
    PyEval_RestoreThread(call->thread);
    current = call->outer;
    call->status = status;
}

static void fetch(native_exception *out) {
    PyErr_Fetch(&out->type, &out->value, &out->traceback);
}

static void restore(const native_exception *raised) {
    PyErr_Restore(raised->type, raised->value, raised->traceback);
}

PyObject *native_finish(native_call *call, PyObject *result) {
    if (call->status == LOCHAN_OK && !call->raised.type)
        return result;
    Py_XDECREF(result);
    if (call->raised.type) {
        restore(&call->raised);
        return NULL;
    }
    PyObject *error = PyObject_CallFunction(make_error, "iN", (int)call->status,
                                            native_decode(call->error.message));
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

static int deliver_notice(const char *message) {
    PyObject *result = PyObject_CallFunction(report_notice, "N", native_decode(message));
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static int deliver_notice_later(void *message) {
    int outcome = deliver_notice(message);
    free(message);
    return outcome;
}

void native_notice(void *Py_UNUSED(user), const char *message) {
    if (!current) {
        char *copy = strdup(message);
        if (copy && Py_AddPendingCall(deliver_notice_later, copy) < 0)
            free(copy);
    } else if (!current->raised.type) {
        PyGILState_STATE state = PyGILState_Ensure();
        if (deliver_notice(message) < 0)
            fetch(&current->raised);
        PyGILState_Release(state);
    }
}

static int raise_later(void *raised) {
    restore(raised);
    free(raised);
    return -1;
}

/* Another library would turn the exception into one of its own, so it waits for the next line of
 * Python. */
static void postpone_exception(void) {
    native_exception *raised = malloc(sizeof *raised);
    if (raised && Py_AddPendingCall(raise_later, raised) == 0) {
        fetch(raised);
    } else {
        free(raised);
        PyErr_Clear();
    }
}

bool native_progress(void *Py_UNUSED(user), int64_t Py_UNUSED(rows)) {
    if (current && current->raised.type)
        return true;
    if (gettid() != getpid()) /* Python handles signals on the main thread alone. */
        return false;
    PyGILState_STATE state = PyGILState_Ensure();
    bool interrupted = PyErr_CheckSignals() < 0;
    if (interrupted && current)
        fetch(&current->raised);
    else if (interrupted)
        postpone_exception();
    PyGILState_Release(state);
    return interrupted;
}
