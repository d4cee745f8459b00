/* Ratings and features: reading them from tables and text, splitting them and handing them back. */
#include "python/native/native.h"

#include "doubts/values.h"

#define IMPORT(member) FIELD(quern_import_options, member)
static const struct field import_options[] = {
    IMPORT(layout),    IMPORT(header),     IMPORT(quoting),
    IMPORT(separator), IMPORT(columns),    IMPORT(missing),
    IMPORT(decimal),   IMPORT(date_order), IMPORT(weights),
    IMPORT(since),     IMPORT(until),      IMPORT(implicit),
    IMPORT(pairs),     IMPORT(pair_times), IMPORT(skip_bad),
    IMPORT(threads),   IMPORT(user),       {0}};

#define BUILDER(member) FIELD(quern_builder_options, member)
static const struct field builder_options[] = {BUILDER(duplicates),
                                               BUILDER(min_user_ratings),
                                               BUILDER(min_item_ratings),
                                               BUILDER(memory),
                                               BUILDER(spill_directory),
                                               BUILDER(threads),
                                               {0}};

#define READ(member) FIELD(quern_import_info, member)
static const struct field import_info[] = {READ(doubt),
                                           READ(rows),
                                           READ(missing),
                                           READ(filtered),
                                           READ(untimed),
                                           READ(marked),
                                           READ(bad),
                                           READ(first_bad),
                                           READ(columns[0]),
                                           READ(columns[1]),
                                           READ(columns[2]),
                                           READ(columns[3]),
                                           {0}};

#define INFO(member) FIELD(quern_ratings_info, member)
static const struct field ratings_info[] = {
    INFO(count),   INFO(implicit), INFO(timed), INFO(min),   INFO(max),
    INFO(repeats), INFO(merged),   INFO(users), INFO(items), {0}};

#define SPLIT(member) FIELD(quern_split_options, member)
static const struct field split_options[] = {SPLIT(method), SPLIT(fraction),        SPLIT(seed),
                                             SPLIT(memory), SPLIT(spill_directory), SPLIT(threads),
                                             SPLIT(at),     SPLIT(duplicates),      {0}};

static const struct field features_options[] = {FIELD(quern_features_options, side),
                                                FIELD(quern_features_options, columns),
                                                FIELD(quern_features_options, skip_bad),
                                                {0}};

/* ---- Sources: what columns() made, the capsule of an Arrow stream, or a binary file ---- */

struct source {
    struct ArrowArrayStream table; /* if it has a `release` */
    quern_stream text;
    PyObject *file;
    struct call call;
};

static quern_status read_file(void *user, void *buffer, size_t capacity, size_t *got,
                              quern_error *err)
{
    struct source *source = user;
    char *bytes;
    Py_ssize_t length = 0;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *chunk = PyObject_CallMethod(source->file, "read", "n", (Py_ssize_t)capacity);
    *got = 0;
    if (chunk && PyBytes_AsStringAndSize(chunk, &bytes, &length) == 0) {
        *got = (size_t)length < capacity ? (size_t)length : capacity;
        memcpy(buffer, bytes, *got);
    }
    Py_XDECREF(chunk);
    if (call_leave(&source->call, state)) return QUERN_OK;
    *err = (quern_error){QUERN_ECANCELLED, "Python raised an exception"};
    return err->status;
}

static bool source_load(struct source *source, PyObject *object, const char *name)
{
    void *columns = handle_peek(object, COLUMNS);
    *source = (struct source){.text = {name, read_file, source}, .file = object};
    if (columns) source->table = columns_stream(columns);
    if (!PyCapsule_CheckExact(object)) return true;
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(object, "arrow_array_stream");
    if (!stream) return false;
    source->table = *stream;
    stream->release = NULL;
    if (!source->table.release) PyErr_SetString(PyExc_ValueError, "the stream was read already");
    return source->table.release != NULL;
}

/* ---- Reading ---- */

static quern_status build(quern_import *import, quern_builder_options *options, quern_ratings **out,
                          quern_error *err)
{
    const quern_import_info *info = quern_import_describe(import);
    quern_builder *builder;
    uint64_t ordinal = 0;
    options->implicit = info->implicit;
    options->timed = info->timed;
    quern_status st = quern_builder_create(options, &builder, err);
    if (st == QUERN_OK) st = quern_import_into(import, builder, &ordinal, err);
    if (st == QUERN_OK && info->rows) st = quern_builder_finish(builder, NULL, out, NULL, err);
    quern_builder_free(builder);
    return st;
}

/* Gives the ratings, or None if there are none or it is only to `look`, and what was read. */
static PyObject *read_ratings(PyObject *self, PyObject *args)
{
    PyObject *object, *given, *watcher, *result = NULL;
    quern_import_options options;
    quern_builder_options builder;
    quern_import *import = NULL;
    quern_ratings *ratings = NULL;
    struct source source;
    struct call *call = &source.call;
    int look;
    quern_import_options_init(&options, sizeof options);
    quern_builder_options_init(&builder, sizeof builder);
    if (!PyArg_ParseTuple(args, "OyOpO", &object, &builder.name, &given, &look, &watcher) ||
        !fields_load(&options, import_options, given) ||
        !fields_load(&builder, builder_options, given) ||
        !source_load(&source, object, builder.name))
        return NULL;
    options.progress = builder.progress = call_progress;
    options.progress_user = builder.progress_user = call;
    call_begin(call, watcher);
    quern_status st =
        source.table.release
            ? quern_import_open_arrow(&source.table, builder.name, &options, &import, &call->err)
            : quern_import_open(&source.text, &options, &import, &call->err);
    if (st == QUERN_OK && !look) st = build(import, &builder, &ratings, &call->err);
    PyObject *info = NULL;
    if (st == QUERN_OK) {
        PyGILState_STATE state = PyGILState_Ensure();
        info = fields_dict(quern_import_describe(import), import_info);
        call_leave(call, state);
    }
    quern_import_close(import); /* a stream's release may wait for threads that need the GIL */
    PyObject *handle = call_result(call, st, RATINGS, ratings, NULL);
    if (handle) result = Py_BuildValue("OO", ratings ? handle : Py_None, info);
    Py_XDECREF(handle);
    Py_XDECREF(info);
    return result;
}

static PyObject *read_features(PyObject *self, PyObject *args)
{
    PyObject *object, *given, *model, *watcher;
    const char *name;
    quern_features_options options;
    quern_features *features;
    struct source source;
    struct call *call = &source.call;
    quern_features_options_init(&options, sizeof options);
    if (!PyArg_ParseTuple(args, "OyOOO", &object, &name, &given, &model, &watcher) ||
        !fields_load(&options, features_options, given) || !source_load(&source, object, name))
        return NULL;
    options.model = handle_peek(model, MODEL);
    options.progress = call_progress;
    options.progress_user = call;
    call_begin(call, watcher);
    const quern_status st =
        source.table.release
            ? quern_features_read_arrow(&source.table, name, &options, &features, &call->err)
            : quern_features_read(&source.text, &options, &features, &call->err);
    PyObject *handle = call_result(call, st, FEATURES, features, NULL);
    if (!handle) return NULL;
    return Py_BuildValue("NN", handle, text_new(quern_features_describe(features)->doubt));
}

static PyObject *open_ratings(PyObject *self, PyObject *args)
{
    const char *path;
    quern_ratings *ratings;
    struct call call;
    if (!PyArg_ParseTuple(args, "y", &path)) return NULL;
    call_begin(&call, NULL);
    const quern_status st = quern_ratings_open(path, NULL, &ratings, &call.err);
    return call_result(&call, st, RATINGS, ratings, NULL);
}

static PyObject *is_file(PyObject *self, PyObject *bytes)
{
    struct span start;
    return as_span(bytes, &start) ? PyBool_FromLong(quern_is_file(start.data, start.size)) : NULL;
}

/* A time that is missing is 0, as in training. */
static PyObject *parse_times(PyObject *self, PyObject *given)
{
    struct ids texts = {0};
    int64_t *times = NULL;
    PyObject *array =
        ids_load(&texts, given) ? array_new(texts.count, sizeof *times, (void *)&times) : NULL;
    for (size_t i = 0; array && i < texts.count; i++) {
        const quern_id text = texts.at[i];
        quern_error err;
        times[i] = 0;
        if (!text.length || quern_parse_time(text.bytes, text.length, &times[i], &err) == QUERN_OK)
            continue;
        Py_CLEAR(array);
        raise_error(err.status, &err);
    }
    ids_free(&texts);
    return array;
}

/* ---- Using ratings ---- */

static PyObject *describe_ratings(PyObject *self, PyObject *handle)
{
    const quern_ratings *ratings;
    if (!as_ratings(handle, (void *)&ratings)) return NULL;
    return fields_dict(quern_ratings_describe(ratings), ratings_info);
}

static PyObject *doubt_values(PyObject *self, PyObject *args)
{
    const quern_ratings *ratings;
    const char *earlier;
    values_doubt doubt;
    struct call call;
    int points;
    if (!PyArg_ParseTuple(args, "O&sp", as_ratings, &ratings, &earlier, &points)) return NULL;
    call_begin(&call, NULL);
    const quern_status st = values_judge(ratings, earlier, points, &doubt, &call.err);
    return call_end(&call, st) ? text_new(doubt.message) : NULL;
}

static PyObject *copy_ratings(PyObject *self, PyObject *args)
{
    const quern_ratings *ratings;
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch;
    struct span to[4];
    struct call call;
    if (!PyArg_ParseTuple(args, "O&O&O&O&O&", as_ratings, &ratings, as_span, &to[0], as_span,
                          &to[1], as_span, &to[2], as_span, &to[3]))
        return NULL;
    call_begin(&call, NULL);
    quern_status st = quern_ratings_cursor_create(ratings, &cursor, &call.err);
    for (size_t done = 0; st == QUERN_OK; done += batch.count) {
        st = quern_ratings_cursor_next(cursor, &batch, &call.err);
        if (st != QUERN_OK || !batch.count || done + batch.count > to[0].size / sizeof(uint32_t))
            break;
        memcpy((uint32_t *)to[0].data + done, batch.users, batch.count * sizeof *batch.users);
        memcpy((uint32_t *)to[1].data + done, batch.items, batch.count * sizeof *batch.items);
        memcpy((float *)to[2].data + done, batch.values, batch.count * sizeof *batch.values);
        if (batch.times)
            memcpy((int64_t *)to[3].data + done, batch.times, batch.count * sizeof *batch.times);
    }
    quern_ratings_cursor_free(cursor);
    return call_end(&call, st) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *split(PyObject *self, PyObject *args)
{
    PyObject *given, *watcher;
    quern_ratings *ratings, *train, *test;
    quern_split_options options;
    struct call call;
    quern_split_options_init(&options, sizeof options);
    if (!PyArg_ParseTuple(args, "O&OO", as_ratings, &ratings, &given, &watcher) ||
        !fields_load(&options, split_options, given))
        return NULL;
    options.progress = call_progress;
    options.progress_user = &call;
    call_begin(&call, watcher);
    call_end(&call, quern_ratings_split(ratings, &options, NULL, NULL, &train, &test, &call.err));
    return Py_BuildValue("NN", handle_new(RATINGS, train, NULL), handle_new(RATINGS, test, NULL));
}

PyMethodDef rating_functions[] = {{"read_ratings", read_ratings, METH_VARARGS},
                                  {"read_features", read_features, METH_VARARGS},
                                  {"open_ratings", open_ratings, METH_VARARGS},
                                  {"is_file", is_file, METH_O},
                                  {"parse_times", parse_times, METH_O},
                                  {"describe_ratings", describe_ratings, METH_O},
                                  {"doubt_values", doubt_values, METH_VARARGS},
                                  {"copy_ratings", copy_ratings, METH_VARARGS},
                                  {"split", split, METH_VARARGS},
                                  {0}};
