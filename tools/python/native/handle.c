/* One Python type for all of the library's objects. None can be closed by hand, so none is freed
 * while a call or an array still uses it. */
#include "python/native/native.h"

struct handle {
    PyObject base;
    enum kind kind;
    void *pointer;
    size_t size; /* of a view */
    PyObject *owner;
};

static PyTypeObject *handle_type;

static void release(enum kind kind, void *pointer)
{
    switch (kind) {
    case VIEW: break;
    case MODEL: quern_model_close(pointer); break;
    case RATINGS: quern_ratings_close(pointer); break;
    case FEATURES: quern_features_free(pointer); break;
    case RANKER: quern_ranker_free(pointer); break;
    case GROUPS: quern_groups_free(pointer); break;
    case NETWORK: quern_network_close(pointer); break;
    case EVALUATOR: evaluator_free(pointer); break;
    case COLUMNS: columns_free(pointer); break;
    }
}

static void deallocate(PyObject *object)
{
    struct handle *handle = (struct handle *)object;
    release(handle->kind, handle->pointer);
    Py_XDECREF(handle->owner);
    PyObject_Free(handle);
    Py_DECREF(handle_type);
}

static int get_buffer(PyObject *object, Py_buffer *buffer, int flags)
{
    const struct handle *handle = (struct handle *)object;
    return PyBuffer_FillInfo(buffer, object, handle->pointer, (Py_ssize_t)handle->size, 1, flags);
}

bool handles_start(PyObject *module)
{
    PyType_Slot slots[] = {{Py_tp_dealloc, __extension__(void *) deallocate},
                           {Py_bf_getbuffer, __extension__(void *) get_buffer},
                           {0}};
    PyType_Spec spec = {"quern._native.Handle", sizeof(struct handle),
                        .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
                        .slots = slots};
    handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return handle_type && PyModule_AddType(module, handle_type) == 0;
}

PyObject *handle_new(enum kind kind, void *pointer, PyObject *owner)
{
    struct handle *handle = PyErr_Occurred() ? NULL : PyObject_New(struct handle, handle_type);
    if (!handle) {
        release(kind, pointer);
        return NULL;
    }
    *handle = (struct handle){handle->base, kind, pointer, 0, Py_XNewRef(owner)};
    return &handle->base;
}

PyObject *handle_view(const void *bytes, size_t size, PyObject *owner)
{
    PyObject *view = handle_new(VIEW, (void *)bytes, owner);
    if (view) ((struct handle *)view)->size = size;
    return view;
}

void *handle_peek(PyObject *object, enum kind kind)
{
    const struct handle *handle = (struct handle *)object;
    return Py_IS_TYPE(object, handle_type) && handle->kind == kind ? handle->pointer : NULL;
}

static int convert(PyObject *object, enum kind kind, void *out)
{
    void *pointer = handle_peek(object, kind);
    memcpy(out, (const void *)&pointer, sizeof pointer);
    if (pointer || (object == Py_None && (kind == RATINGS || kind == FEATURES || kind == GROUPS)))
        return 1;
    PyErr_SetString(PyExc_TypeError, "not a handle of the right kind");
    return 0;
}

#define CONVERTER(name, kind)                                                                      \
    int name(PyObject *object, void *out)                                                          \
    {                                                                                              \
        return convert(object, kind, out);                                                         \
    }

CONVERTER(as_model, MODEL)
CONVERTER(as_ratings, RATINGS)
CONVERTER(as_features, FEATURES)
CONVERTER(as_ranker, RANKER)
CONVERTER(as_groups, GROUPS)
CONVERTER(as_network, NETWORK)
CONVERTER(as_evaluator, EVALUATOR)
