/* quern._native: the library's calls, one for one. Only the package uses it, and the package checks
 * the shapes of arrays first. quern/_native.pyi lists the functions.
 *
 * A function that returns false or NULL has set an exception. */
#ifndef PYTHON_NATIVE_H
#define PYTHON_NATIVE_H

/* The stable ABI lets one wheel serve this Python and every later one. */
#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <quern/quern.h>

#include <string.h>

/* Each file has a table of functions. */
extern PyMethodDef column_functions[], id_functions[], rating_functions[], train_functions[],
    model_functions[], list_functions[], network_functions[];

/* ---- Handles: the library's objects, which live as long as Python refers to them ---- */

enum kind { VIEW, MODEL, RATINGS, FEATURES, RANKER, GROUPS, NETWORK, EVALUATOR, COLUMNS };

bool handles_start(PyObject *module);

/* Takes `pointer` over, even when it fails. `owner` (may be NULL) is kept alive meanwhile. */
PyObject *handle_new(enum kind kind, void *pointer, PyObject *owner);

/* A read-only buffer of memory that belongs to `owner`. */
PyObject *handle_view(const void *bytes, size_t size, PyObject *owner);

/* NULL, with no exception, unless `object` is a handle of that kind. */
void *handle_peek(PyObject *object, enum kind kind);

/* Converters for "O&". Those of ratings, features and groups take None as NULL. */
int as_model(PyObject *object, void *out);
int as_ratings(PyObject *object, void *out);
int as_features(PyObject *object, void *out);
int as_ranker(PyObject *object, void *out);
int as_groups(PyObject *object, void *out);
int as_network(PyObject *object, void *out);
int as_evaluator(PyObject *object, void *out);

void evaluator_free(void *pointer);
void columns_free(void *columns);

/* ---- Calls: the time without the GIL ---- */

struct call {
    PyObject *watcher; /* a quern._watch.Watcher, or NULL */
    PyThreadState *thread;
    double next_report;
    _Atomic bool failed;    /* Python code raised, */
    PyObject *exception[3]; /* and this waits for the end of the call */
    quern_error err;
};

void call_begin(struct call *call, PyObject *watcher);
bool call_end(struct call *call, quern_status status);

/* Ends the call and wraps what it made, which is freed if the call failed. */
PyObject *call_result(struct call *call, quern_status status, enum kind kind, void *pointer,
                      PyObject *owner);

/* A quern_progress_fn for a call. It also runs Python's signal handlers. */
bool call_progress(const quern_progress *progress, void *call);

/* Gives up a GIL that a callback took, keeping any exception. Returns whether the call may go on.
 */
bool call_leave(struct call *call, PyGILState_STATE state);

/* Raises the exception for a failure, and returns NULL. */
PyObject *raise_error(quern_status status, const quern_error *err);

/* ---- Structs as dicts ---- */

enum field_type { FIELD_BOOL, FIELD_U32, FIELD_U64, FIELD_I64, FIELD_F32, FIELD_F64, FIELD_TEXT };

/* Lists of these end with a NULL name. */
struct field {
    const char *name;
    size_t offset;
    enum field_type type;
};

/* clang-format off */
#define FIELD(parent, member)                                                                      \
    {#member, offsetof(parent, member), _Generic(((parent *)0)->member,                            \
        bool: FIELD_BOOL, uint32_t: FIELD_U32, uint64_t: FIELD_U64, int64_t: FIELD_I64,            \
        float: FIELD_F32, double: FIELD_F64, const char *: FIELD_TEXT)}
/* clang-format on */

/* Sets the fields that `dict` has and that are not None. Text is bytes, which `dict` keeps. */
bool fields_load(void *out, const struct field *fields, PyObject *dict);
PyObject *fields_dict(const void *values, const struct field *fields);

/* The library's text, whose bytes need not be UTF-8. NULL is None. */
PyObject *text_new(const char *text);

/* A bytearray, for NumPy to take over. */
PyObject *array_new(size_t count, size_t width, void *data_out);

/* The contents of bytes or a contiguous array that the caller keeps alive. None is NULL. */
struct span {
    void *data;
    size_t size;
};
int as_span(PyObject *object, void *out);

/* ---- Ids, from an array of int64 or from the offsets and bytes that spell() gives ---- */

struct ids {
    quern_id *at;
    size_t count;
    char *digits;
};
bool ids_load(struct ids *ids, PyObject *object);
void ids_free(struct ids *ids);

/* ---- What several files take ---- */

/* The stream over what columns() made, which must outlive it. */
struct ArrowArrayStream columns_stream(void *table);

/* From None, or (candidates, blocked, min_ratings, include_seen, groups, per_group). */
int as_filter(PyObject *object, void *out);

#endif
