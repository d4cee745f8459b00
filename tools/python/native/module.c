/* The module, which gathers the functions of the other files. */
#include "python/native/native.h"

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "quern._native", .m_size = -1};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyMethodDef *const tables[] = {
        column_functions, id_functions,   rating_functions,  train_functions,
        model_functions,  list_functions, network_functions, NULL};
    PyObject *module = PyModule_Create(&definition);
    bool ok = module && handles_start(module) &&
              PyModule_AddStringConstant(module, "version", quern_version()) == 0;
    for (PyMethodDef *const *table = tables; ok && *table; table++)
        ok = PyModule_AddFunctions(module, *table) == 0;
    if (!ok) Py_CLEAR(module);
    return module;
}
