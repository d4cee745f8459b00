/* Arrays of Python's as an Arrow stream of one batch. The handle owns everything and the stream
 * only borrows, so its callbacks need no GIL. */
#include "python/native/native.h"

enum { MOST_BUFFERS = 3 };

struct column {
    struct ArrowSchema schema;
    struct ArrowArray array;
    const void *buffers[MOST_BUFFERS];
    struct ArrowSchema **schemas;
    struct ArrowArray **arrays;
    struct column *parts; /* the children, and then any dictionary */
    size_t part_count;
    bool sent;
};

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_array(struct ArrowArray *array)
{
    array->release = NULL;
}

static void clear(struct column *column) /* NOLINT(misc-no-recursion): a few levels */
{
    for (size_t i = 0; i < column->part_count; i++)
        clear(&column->parts[i]);
    PyMem_Free(column->parts);
    PyMem_Free((void *)column->schemas);
    PyMem_Free((void *)column->arrays);
}

void columns_free(void *columns)
{
    if (columns) clear(columns);
    PyMem_Free(columns);
}

/* A column that is Arrow already, from the capsules of its __arrow_c_array__(). */
static bool borrow(struct column *column, PyObject *description)
{
    PyObject *capsules[2];
    const char *name;
    if (!PyArg_ParseTuple(description, "y(OO)", &name, &capsules[0], &capsules[1])) return false;
    const struct ArrowSchema *schema = PyCapsule_GetPointer(capsules[0], "arrow_schema");
    const struct ArrowArray *array = PyCapsule_GetPointer(capsules[1], "arrow_array");
    if (!schema || !array) return false;
    column->schema = *schema;
    column->array = *array;
    column->schema.name = name;
    column->schema.release = release_schema;
    column->array.release = release_array;
    return true;
}

/* From (name, capsules), or (name, format, rows, nulls, buffers, children, dictionary). */
static bool describe(struct column *column, PyObject *description) /* NOLINT(misc-no-recursion) */
{
    struct ArrowSchema *schema = &column->schema;
    struct ArrowArray *array = &column->array;
    PyObject *buffers, *children, *dictionary;
    Py_ssize_t rows, nulls;
    if (PyTuple_Size(description) == 2) return borrow(column, description);
    if (!PyArg_ParseTuple(description, "ysnnO!O!O", &schema->name, &schema->format, &rows, &nulls,
                          &PyTuple_Type, &buffers, &PyTuple_Type, &children, &dictionary))
        return false;
    const size_t count = (size_t)PyTuple_Size(children);
    column->parts = PyMem_Calloc(count + 1, sizeof *column->parts);
    column->schemas = (struct ArrowSchema **)PyMem_Calloc(count, sizeof(struct ArrowSchema *));
    column->arrays = (struct ArrowArray **)PyMem_Calloc(count, sizeof(struct ArrowArray *));
    if (!column->parts || !column->schemas || !column->arrays) return PyErr_NoMemory() != NULL;
    column->part_count = count + 1;
    *schema = (struct ArrowSchema){schema->format,           schema->name,   NULL,
                                   ARROW_FLAG_NULLABLE,      (int64_t)count, column->schemas,
                                   .release = release_schema};
    *array = (struct ArrowArray){rows,
                                 nulls,
                                 .n_children = (int64_t)count,
                                 .buffers = column->buffers,
                                 .children = column->arrays,
                                 .release = release_array};
    for (; array->n_buffers < PyTuple_Size(buffers) && array->n_buffers < MOST_BUFFERS;
         array->n_buffers++) {
        struct span span;
        if (!as_span(PyTuple_GetItem(buffers, array->n_buffers), &span)) return false;
        column->buffers[array->n_buffers] = span.data;
    }
    for (size_t i = 0; i < count; i++) {
        if (!describe(&column->parts[i], PyTuple_GetItem(children, (Py_ssize_t)i))) return false;
        column->schemas[i] = &column->parts[i].schema;
        column->arrays[i] = &column->parts[i].array;
    }
    if (dictionary == Py_None) return true;
    schema->dictionary = &column->parts[count].schema;
    array->dictionary = &column->parts[count].array;
    return describe(&column->parts[count], dictionary);
}

static PyObject *columns(PyObject *self, PyObject *description)
{
    struct column *table = PyMem_Calloc(1, sizeof *table);
    if (!table) return PyErr_NoMemory();
    describe(table, description);
    return handle_new(COLUMNS, table, description);
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out)
{
    const struct column *table = stream->private_data;
    *out = table->schema;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out)
{
    struct column *table = stream->private_data;
    *out = table->sent ? (struct ArrowArray){0} : table->array;
    table->sent = true;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    return NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

struct ArrowArrayStream columns_stream(void *table)
{
    return (struct ArrowArrayStream){get_schema, get_next, get_last_error, release_stream, table};
}

/* The library reads a UUID as its text. Metadata has a count of pairs, and then their strings, each
 * after its length. */
static const char *format_of(const struct ArrowSchema *schema)
{
    static const char uuid[] = "arrow.uuid";
    const char *at = schema->metadata;
    int32_t pairs, length = 0;
    if (!at) return schema->format;
    memcpy(&pairs, at, sizeof pairs);
    at += sizeof pairs;
    for (int64_t left = 2 * (int64_t)pairs; left > 0; left--, at += length) {
        memcpy(&length, at, sizeof length);
        at += sizeof length;
        if (length == sizeof uuid - 1 && memcmp(at, uuid, sizeof uuid - 1) == 0) return "u";
    }
    return schema->format;
}

/* A dictionary's type is that of its values. */
static PyObject *list_columns(const struct ArrowSchema *schema)
{
    PyObject *list = PyList_New(schema->n_children);
    for (int64_t i = 0; list && i < schema->n_children; i++) {
        const struct ArrowSchema *child = schema->children[i];
        PyObject *entry = Py_BuildValue("Ns", text_new(child->name ? child->name : ""),
                                        format_of(child->dictionary ? child->dictionary : child));
        if (!entry || PyList_SetItem(list, i, entry) != 0) Py_CLEAR(list);
    }
    return list;
}

/* A stream that fails here has no columns, and the library then says why. */
static PyObject *stream_columns(PyObject *self, PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, "arrow_array_stream");
    struct ArrowSchema schema;
    if (!stream) return NULL;
    if (!stream->release || stream->get_schema(stream, &schema) != 0) return PyList_New(0);
    PyObject *list = list_columns(&schema);
    schema.release(&schema);
    return list;
}

PyMethodDef column_functions[] = {
    {"columns", columns, METH_O}, {"stream_columns", stream_columns, METH_O}, {0}};
