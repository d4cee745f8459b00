/* Structs, text and arrays, between C and Python. */
#include "python/native/native.h"

PyObject *text_new(const char *text)
{
    if (!text) Py_RETURN_NONE;
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *array_new(size_t count, size_t width, void *data_out)
{
    if (count > (size_t)PY_SSIZE_T_MAX / width) return PyErr_NoMemory();
    PyObject *array = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)(count * width));
    char *data = array ? PyByteArray_AsString(array) : NULL;
    memcpy(data_out, (const void *)&data, sizeof data);
    return array;
}

int as_span(PyObject *object, void *out)
{
    struct span *span = out;
    Py_buffer buffer;
    *span = (struct span){0};
    if (object == Py_None) return 1;
    if (PyObject_GetBuffer(object, &buffer, PyBUF_SIMPLE) != 0) return 0;
    *span = (struct span){buffer.buf, (size_t)buffer.len};
    PyBuffer_Release(&buffer);
    return 1;
}

bool fields_load(void *out, const struct field *fields, PyObject *dict)
{
    for (const struct field *field = fields; field->name; field++) {
        PyObject *value = PyDict_GetItemString(dict, field->name);
        void *at = (char *)out + field->offset;
        if (!value || value == Py_None) continue;
        switch (field->type) {
        case FIELD_BOOL: *(bool *)at = PyObject_IsTrue(value) > 0; break;
        case FIELD_U32: *(uint32_t *)at = (uint32_t)PyLong_AsUnsignedLong(value); break;
        case FIELD_U64: *(uint64_t *)at = PyLong_AsUnsignedLongLong(value); break;
        case FIELD_I64: *(int64_t *)at = PyLong_AsLongLong(value); break;
        case FIELD_F32: *(float *)at = (float)PyFloat_AsDouble(value); break;
        case FIELD_F64: *(double *)at = PyFloat_AsDouble(value); break;
        case FIELD_TEXT: PyBytes_AsStringAndSize(value, (char **)at, NULL); break;
        }
        if (PyErr_Occurred()) return false;
    }
    return true;
}

static PyObject *value_at(const void *at, enum field_type type)
{
    switch (type) {
    case FIELD_BOOL: return PyBool_FromLong(*(const bool *)at);
    case FIELD_U32: return PyLong_FromUnsignedLong(*(const uint32_t *)at);
    case FIELD_U64: return PyLong_FromUnsignedLongLong(*(const uint64_t *)at);
    case FIELD_I64: return PyLong_FromLongLong(*(const int64_t *)at);
    case FIELD_F32: return PyFloat_FromDouble((double)*(const float *)at);
    case FIELD_F64: return PyFloat_FromDouble(*(const double *)at);
    default: return text_new(*(const char *const *)at);
    }
}

PyObject *fields_dict(const void *values, const struct field *fields)
{
    if (PyErr_Occurred()) return NULL;
    if (!values) Py_RETURN_NONE;
    PyObject *dict = PyDict_New();
    for (const struct field *field = fields; dict && field->name; field++) {
        PyObject *value = value_at((const char *)values + field->offset, field->type);
        if (!value || PyDict_SetItemString(dict, field->name, value) != 0) Py_CLEAR(dict);
        Py_XDECREF(value);
    }
    return dict;
}
