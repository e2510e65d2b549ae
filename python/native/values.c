/* Arguments and results. */
#include "native.h"

#include <unistd.h>

void native_free_list(const char ***list) {
    PyMem_Free((void *)*list);
}

int as_list(PyObject *object, void *out) {
    Py_ssize_t count = PyTuple_Size(object);
    if (count < 0)
        return 0;
    const char **list = (const char **)PyMem_Calloc((size_t)count + 1, sizeof *list);
    *(const char ***)out = list;
    if (!list)
        return PyErr_NoMemory() != NULL;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!PyArg_Parse(PyTuple_GetItem(object, i), "s", &list[i]))
            return 0;
    return 1;
}

PyObject *from_nothing(void) {
    return Py_NewRef(Py_None);
}

PyObject *native_decode(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : from_nothing();
}

PyObject *from_text(char *text) {
    PyObject *result = native_decode(text);
    lochan_free(text);
    return result;
}

PyObject *from_list(char **list) {
    PyObject *result = PyList_New(0);
    for (size_t i = 0; result && list && list[i]; i++) {
        PyObject *item = native_decode(list[i]);
        if (!item || PyList_Append(result, item) < 0)
            Py_CLEAR(result);
        Py_XDECREF(item);
    }
    lochan_free((void *)list);
    return result;
}

/* A capsule's context is the process that made it. A forked child frees nothing of its parent's:
 * that would remove the files of a transaction which the parent is about to commit. */
static void *this_process(void) {
    return (void *)(intptr_t)getpid(); /* NOLINT(performance-no-int-to-ptr) */
}

static void *owned_pointer(PyObject *capsule) {
    if (PyCapsule_GetContext(capsule) != this_process())
        return NULL;
    return PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
}

static PyObject *new_capsule(void *pointer, const char *name, PyCapsule_Destructor destroy) {
    PyObject *capsule = PyCapsule_New(pointer, name, destroy);
    if (capsule)
        PyCapsule_SetContext(capsule, this_process());
    return capsule;
}

PyObject *native_close(PyObject *capsule) {
    PyCapsule_Destructor destroy = PyCapsule_GetDestructor(capsule);
    if (destroy)
        destroy(capsule);
    PyCapsule_SetDestructor(capsule, NULL);
    PyCapsule_SetName(capsule, "lochan.closed");
    return from_nothing();
}

/* Freeing a transaction releases its input, which may wait for threads that need the GIL. */
#define HANDLE(kind)                                                                               \
    static void destroy_##kind(PyObject *capsule) {                                                \
        lochan_##kind *handle = owned_pointer(capsule);                                            \
        PyThreadState *thread = PyEval_SaveThread();                                               \
        lochan_##kind##_free(handle);                                                              \
        PyEval_RestoreThread(thread);                                                              \
    }                                                                                              \
    int as_##kind(PyObject *object, void *out) {                                                   \
        return (*(lochan_##kind **)out = PyCapsule_GetPointer(object, "lochan." #kind)) != NULL;   \
    }                                                                                              \
    PyObject *from_##kind(lochan_##kind *handle) {                                                 \
        PyObject *capsule =                                                                        \
            handle ? new_capsule(handle, "lochan." #kind, destroy_##kind) : from_nothing();        \
        if (!capsule)                                                                              \
            lochan_##kind##_free(handle);                                                          \
        return capsule;                                                                            \
    }

HANDLE(catalog)
HANDLE(table)
HANDLE(scan)
HANDLE(script)
HANDLE(transaction)
HANDLE(job)

/* The capsules of Arrow's PyCapsule interface, whose consumer may move the contents out. */
#define ARROW(kind, Type, name)                                                                    \
    static void destroy_##kind(PyObject *capsule) {                                                \
        struct Type *held = owned_pointer(capsule);                                                \
        if (held && held->release)                                                                 \
            held->release(held);                                                                   \
        free(held);                                                                                \
    }                                                                                              \
    int as_##kind(PyObject *object, void *out) {                                                   \
        struct Type *held = *(struct Type **)out = PyCapsule_GetPointer(object, name);             \
        if (held && !held->release)                                                                \
            PyErr_SetString(PyExc_ValueError, "the Arrow " #kind " has been consumed");            \
        return held && held->release;                                                              \
    }                                                                                              \
    PyObject *from_##kind(struct Type *value) {                                                    \
        if (!value->release)                                                                       \
            return from_nothing();                                                                 \
        struct Type *held = malloc(sizeof *held);                                                  \
        PyObject *capsule = held ? new_capsule(held, name, destroy_##kind) : PyErr_NoMemory();     \
        if (capsule) {                                                                             \
            *held = *value;                                                                        \
        } else {                                                                                   \
            value->release(value);                                                                 \
            free(held);                                                                            \
        }                                                                                          \
        return capsule;                                                                            \
    }

ARROW(stream, ArrowArrayStream, "arrow_array_stream")
ARROW(schema, ArrowSchema, "arrow_schema")
