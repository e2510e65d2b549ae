#include "native.h"

FUNCTION(version) {
    PARSE("");
    return native_decode(lochan_version());
}

FUNCTION(close_now) {
    PyObject *capsule;
    PARSE("O!", &PyCapsule_Type, &capsule);
    return native_close(capsule);
}

static PyMethodDef functions[] = {ENTRY(version), ENTRY(close_now), {0}};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "lochan._native", NULL, -1, functions};

PyMODINIT_FUNC PyInit__native(void) {
    PyMethodDef *groups[] = {native_batch_functions,      native_catalog_functions,
                             native_distribute_functions, native_schema_functions,
                             native_table_functions,      native_transaction_functions};
    PyObject *module = native_calls_init() ? PyModule_Create(&definition) : NULL;
    for (size_t i = 0; module && i < sizeof groups / sizeof *groups; i++)
        if (PyModule_AddFunctions(module, groups[i]) < 0)
            Py_CLEAR(module);
    return module;
}
