/* Ids, between Python's objects and the library's bytes. */
#include "python/native/native.h"

enum { LONGEST_INTEGER = 20, ROWS_BETWEEN_SIGNALS = 1 << 16 };

/* ---- Going in ---- */

/* Writes backwards from the end of `room`. */
static quern_id spell_integer(int64_t value, char room[LONGEST_INTEGER])
{
    char *end = room + LONGEST_INTEGER, *at = end;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do
        *--at = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0) *--at = '-';
    return (quern_id){at, (size_t)(end - at)};
}

bool ids_load(struct ids *ids, PyObject *object)
{
    struct span numbers, text = {0};
    const bool spelled = PyTuple_Check(object);
    if (spelled ? !PyArg_ParseTuple(object, "O&O&", as_span, &numbers, as_span, &text)
                : !as_span(object, &numbers))
        return false;
    const int64_t *at = numbers.data;
    ids->count = numbers.size / sizeof *at - spelled;
    ids->at = PyMem_Calloc(ids->count, sizeof *ids->at);
    ids->digits = PyMem_Calloc(spelled ? 0 : ids->count, LONGEST_INTEGER);
    if (!ids->at || !ids->digits) return PyErr_NoMemory() != NULL;
    for (size_t i = 0; i < ids->count; i++)
        ids->at[i] = spelled ? (quern_id){(char *)text.data + at[i], (size_t)(at[i + 1] - at[i])}
                             : spell_integer(at[i], ids->digits + i * LONGEST_INTEGER);
    return true;
}

void ids_free(struct ids *ids)
{
    PyMem_Free(ids->at);
    PyMem_Free(ids->digits);
}

struct spelling {
    PyObject *text, *other; /* a bytearray; what spells any other object as bytes */
    int64_t used;
    bool strings, bytes; /* some cell was one */
};

static bool append(struct spelling *spelling, quern_id cell)
{
    const Py_ssize_t needed = spelling->used + (Py_ssize_t)cell.length;
    if (needed > PyByteArray_Size(spelling->text) && PyByteArray_Resize(spelling->text, 2 * needed))
        return false;
    memcpy(PyByteArray_AsString(spelling->text) + spelling->used, cell.bytes, cell.length);
    spelling->used = needed;
    return true;
}

static bool append_bytes(struct spelling *spelling, PyObject *object)
{
    char *bytes;
    Py_ssize_t length;
    return object && PyBytes_AsStringAndSize(object, &bytes, &length) == 0 &&
           append(spelling, (quern_id){bytes, (size_t)length});
}

static bool append_cell(struct spelling *spelling, PyObject *cell)
{
    if (PyUnicode_Check(cell)) {
        Py_ssize_t length;
        const char *bytes = PyUnicode_AsUTF8AndSize(cell, &length);
        spelling->strings = true;
        if (bytes) return append(spelling, (quern_id){bytes, (size_t)length});
        PyErr_Clear();
    } else if (PyLong_CheckExact(cell)) {
        char room[LONGEST_INTEGER];
        int overflow;
        const int64_t value = PyLong_AsLongLongAndOverflow(cell, &overflow);
        if (!overflow) return append(spelling, spell_integer(value, room));
    } else if (PyBytes_Check(cell)) {
        spelling->bytes = true;
        return append_bytes(spelling, cell);
    }
    PyObject *spelled = PyObject_CallFunctionObjArgs(spelling->other, cell, NULL);
    const bool ok = append_bytes(spelling, spelled);
    Py_XDECREF(spelled);
    return ok;
}

static PyObject *spell(PyObject *self, PyObject *args)
{
    struct spelling spelling = {0};
    PyObject *cells, *offsets = NULL, *result = NULL;
    int64_t *ends = NULL;
    if (!PyArg_ParseTuple(args, "O!O", &PyList_Type, &cells, &spelling.other)) return NULL;
    const Py_ssize_t count = PyList_Size(cells);
    bool ok = (offsets = array_new((size_t)count + 1, sizeof *ends, (void *)&ends)) &&
              (spelling.text = PyByteArray_FromStringAndSize("", 1));
    if (ok) *ends++ = 0;
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        PyObject *cell = Py_XNewRef(PyList_GetItem(cells, i));
        ok = cell && append_cell(&spelling, cell) &&
             (i % ROWS_BETWEEN_SIGNALS || PyErr_CheckSignals() == 0);
        Py_XDECREF(cell);
        ends[i] = spelling.used;
    }
    if (ok)
        result = Py_BuildValue("OOii", offsets, spelling.text, spelling.strings, spelling.bytes);
    Py_XDECREF(offsets);
    Py_XDECREF(spelling.text);
    return result;
}

/* ---- Coming back ---- */

/* One side of a model or of ratings, or the ids that have features. */
struct dictionary {
    const quern_model *model;
    quern_ratings *ratings;
    const quern_features *features;
    quern_side side;
    uint32_t count;
};

static int as_dictionary(PyObject *object, void *out)
{
    struct dictionary *ids = out;
    PyObject *handle;
    if (!PyArg_ParseTuple(object, "OI", &handle, &ids->side)) return 0;
    *ids = (struct dictionary){.features = handle_peek(handle, FEATURES), .side = ids->side};
    if (ids->features) {
        ids->count = quern_features_describe(ids->features)->ids;
        return 1;
    }
    if ((ids->ratings = handle_peek(handle, RATINGS))) {
        const quern_ratings_info *info = quern_ratings_describe(ids->ratings);
        ids->count = ids->side == QUERN_USERS ? info->users : info->items;
        return 1;
    }
    if (!as_model(handle, (void *)&ids->model)) return 0;
    const quern_model_info *info = quern_model_describe(ids->model);
    ids->count = ids->side == QUERN_USERS ? info->users : info->items;
    return 1;
}

static bool id_at(const struct dictionary *ids, uint32_t index, quern_id *id)
{
    quern_error err;
    quern_status st = QUERN_OK;
    if (ids->features) *id = quern_features_id(ids->features, index);
    if (ids->ratings) st = quern_ratings_id(ids->ratings, ids->side, index, id, &err);
    if (ids->model) st = quern_model_id(ids->model, ids->side, index, id, &err);
    if (st != QUERN_OK) raise_error(st, &err);
    return st == QUERN_OK && (index % ROWS_BETWEEN_SIGNALS || PyErr_CheckSignals() == 0);
}

/* Only the spelling that an integer would get counts, so "007", "+7" and "-0" are text. */
static bool read_integer(quern_id id, bool *negative, uint64_t *magnitude)
{
    *negative = id.length > 0 && id.bytes[0] == '-';
    *magnitude = 0;
    if (id.length == (size_t)*negative || (id.bytes[*negative] == '0' && id.length > 1))
        return false;
    for (size_t i = *negative; i < id.length; i++) {
        const uint64_t digit = (uint64_t)(id.bytes[i] - '0');
        if (digit > 9 || *magnitude > (UINT64_MAX - digit) / 10) return false;
        *magnitude = *magnitude * 10 + digit;
    }
    return !*negative || *magnitude - 1 <= INT64_MAX;
}

static PyObject *integer_ids(PyObject *self, PyObject *args)
{
    struct dictionary ids;
    uint64_t *values = NULL, magnitude = 0;
    bool integers = true, any_negative = false, any_large = false, negative = false;
    quern_id id;
    if (!as_dictionary(args, &ids)) return NULL;
    PyObject *array = array_new(ids.count, sizeof *values, (void *)&values);
    if (!array) return NULL;
    for (uint32_t i = 0; integers && i < ids.count; i++) {
        integers = id_at(&ids, i, &id) && read_integer(id, &negative, &magnitude);
        values[i] = negative ? -magnitude : magnitude;
        any_negative |= negative;
        any_large |= !negative && magnitude > INT64_MAX;
    }
    if (integers && !(any_negative && any_large))
        return Py_BuildValue("Ns", array, any_large ? "uint64" : "int64");
    Py_DECREF(array);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *text_ids(PyObject *self, PyObject *args)
{
    struct dictionary ids;
    int as_bytes;
    quern_id id;
    if (!PyArg_ParseTuple(args, "O&p", as_dictionary, &ids, &as_bytes)) return NULL;
    PyObject *list = PyList_New(ids.count);
    for (uint32_t i = 0; list && i < ids.count; i++) {
        PyObject *text = NULL;
        if (id_at(&ids, i, &id))
            text = as_bytes
                       ? PyBytes_FromStringAndSize(id.bytes, (Py_ssize_t)id.length)
                       : PyUnicode_DecodeUTF8(id.bytes, (Py_ssize_t)id.length, "surrogateescape");
        if (!text || PyList_SetItem(list, i, text) != 0) Py_CLEAR(list);
    }
    return list;
}

/* The first id of each if they have none in common, or else None. The second is no features. */
static PyObject *mismatch(PyObject *self, PyObject *args)
{
    struct dictionary ids, known;
    quern_id id, other;
    if (!PyArg_ParseTuple(args, "O&O&", as_dictionary, &ids, as_dictionary, &known)) return NULL;
    if (!ids.count) Py_RETURN_NONE;
    for (uint32_t i = 0, index; i < ids.count; i++) {
        quern_error err;
        if (!id_at(&ids, i, &id)) return NULL;
        const quern_status st =
            known.ratings ? quern_ratings_find(known.ratings, known.side, id, &index, &err)
                          : quern_model_find(known.model, known.side, &id, 1, &index, &err);
        if (st != QUERN_OK) return raise_error(st, &err);
        if (index != QUERN_NO_INDEX) Py_RETURN_NONE;
    }
    if (!id_at(&ids, 0, &id) || !id_at(&known, 0, &other)) return NULL;
    return Py_BuildValue("y#y#", id.bytes, (Py_ssize_t)id.length, other.bytes,
                         (Py_ssize_t)other.length);
}

PyMethodDef id_functions[] = {{"spell", spell, METH_VARARGS},
                              {"integer_ids", integer_ids, METH_VARARGS},
                              {"mismatch", mismatch, METH_VARARGS},
                              {"text_ids", text_ids, METH_VARARGS},
                              {0}};
