/* Training, tuning, cross-validation and fold-in, and the library's table of options. */
#include "python/native/native.h"

#define OPTION(member) FIELD(quern_option, member)
static const struct field option_fields[] = {
    OPTION(name), OPTION(type), OPTION(min), OPTION(max), OPTION(help), OPTION(help_off), {0}};

/* What the table leaves out. */
static const struct field other_options[] = {FIELD(quern_train_options, seed),
                                             FIELD(quern_train_options, threads),
                                             FIELD(quern_train_options, checkpoint),
                                             {0}};

#define EPOCH(member) FIELD(quern_epoch, member)
static const struct field epoch_fields[] = {EPOCH(epoch),      EPOCH(epochs),  EPOCH(train_loss),
                                            EPOCH(valid_loss), EPOCH(seconds), {0}};

#define FOLD(member) FIELD(quern_fold_in_options, member)
static const struct field fold_in_options[] = {FOLD(refit[0]), FOLD(refit[1]), FOLD(threads), {0}};

#define REPORT(member) FIELD(quern_fold_in_report, member)
static const struct field fold_in_report[] = {
    REPORT(added[0]), REPORT(added[1]),        REPORT(refitted[0]),    REPORT(refitted[1]),
    REPORT(events),   REPORT(repeated_events), REPORT(skipped_events), {0}};

/* Takes `entry` over, and frees the list if it fails. */
static void append(PyObject **list, PyObject *entry)
{
    if (!entry || PyList_Append(*list, entry) != 0) Py_CLEAR(*list);
    Py_XDECREF(entry);
}

static PyObject *choices_of(const quern_option *option)
{
    PyObject *list = PyList_New(0);
    for (int value = (int)option->min; list && option->choice && option->choice(value); value++)
        append(&list, text_new(option->choice(value)));
    return list;
}

static PyObject *train_options(PyObject *self, PyObject *unused)
{
    PyObject *list = PyList_New(0);
    const quern_option *option;
    for (size_t i = 0; list && (option = quern_train_option_at(i)); i++)
        append(&list, Py_BuildValue("NN", choices_of(option), fields_dict(option, option_fields)));
    return list;
}

/* ---- Callbacks ---- */

static void on_start(const quern_train_options *settled, void *user)
{
    struct call *call = user;
    const quern_option *option;
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && (option = quern_train_option_at(i)); i++) {
        double values[2];
        if (!quern_train_option_matters(settled, option)) continue;
        quern_train_option_get(settled, option, values);
        append(&list, Py_BuildValue("sdd", option->name, values[0], values[1]));
    }
    Py_XDECREF(
        PyObject_CallMethod(call->watcher, "start", "NK", list, (unsigned long long)settled->seed));
    call_leave(call, state);
}

static void on_epoch(const quern_epoch *epoch, void *user)
{
    struct call *call = user;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_XDECREF(PyObject_CallMethod(call->watcher, "epoch", "N", fields_dict(epoch, epoch_fields)));
    call_leave(call, state);
}

static void on_warning(const quern_warning *warning, void *user)
{
    struct call *call = user;
    PyGILState_STATE state = PyGILState_Ensure();
    Py_XDECREF(PyObject_CallMethod(call->watcher, "warn", "N", text_new(warning->message)));
    call_leave(call, state);
}

/* ---- Training ---- */

/* From (the table's options as pairs of numbers, the others, valid, from, both features). */
static int as_options(PyObject *object, void *out)
{
    quern_train_options *options = out;
    PyObject *pairs, *others, *from;
    const quern_option *option;
    quern_train_options_init(options, sizeof *options);
    if (!PyArg_ParseTuple(object, "OOO&O(O&O&)", &pairs, &others, as_ratings, &options->valid,
                          &from, as_features, &options->features[0], as_features,
                          &options->features[1]))
        return 0;
    options->from = handle_peek(from, MODEL);
    options->progress = call_progress;
    options->on_start = on_start;
    options->on_epoch = on_epoch;
    options->on_warning = on_warning;
    for (size_t i = 0; (option = quern_train_option_at(i)); i++) {
        PyObject *pair = PyDict_GetItemString(pairs, option->name);
        double values[2];
        quern_error err;
        if (!pair) continue;
        if (!PyArg_ParseTuple(pair, "dd", &values[0], &values[1])) return 0;
        const quern_status st = quern_train_option_set(options, option, values, &err);
        if (st != QUERN_OK) return raise_error(st, &err) != NULL;
    }
    return fields_load(options, other_options, others);
}

static PyObject *train(PyObject *self, PyObject *args)
{
    PyObject *watcher;
    const quern_ratings *data;
    quern_train_options options;
    quern_model *model;
    struct call call;
    int tune;
    if (!PyArg_ParseTuple(args, "O&O&pO", as_ratings, &data, as_options, &options, &tune, &watcher))
        return NULL;
    options.user = &call;
    call_begin(&call, watcher);
    const quern_status st = tune ? quern_tune(data, &options, NULL, &model, NULL, &call.err)
                                 : quern_train(data, &options, &model, NULL, &call.err);
    return call_result(&call, st, MODEL, model, NULL);
}

static PyObject *cross_validate(PyObject *self, PyObject *args)
{
    PyObject *watcher;
    const quern_ratings *data;
    quern_train_options options;
    double losses[QUERN_MAX_FOLDS];
    unsigned folds;
    struct call call;
    if (!PyArg_ParseTuple(args, "O&O&IO", as_ratings, &data, as_options, &options, &folds,
                          &watcher))
        return NULL;
    options.user = &call;
    call_begin(&call, watcher);
    if (!call_end(&call, quern_cross_validate(data, &options, folds, losses, &call.err)))
        return NULL;
    return PyByteArray_FromStringAndSize((char *)losses, (Py_ssize_t)(folds * sizeof *losses));
}

static PyObject *fold_in(PyObject *self, PyObject *args)
{
    PyObject *given, *watcher;
    quern_model *model, *folded;
    const quern_ratings *data;
    quern_fold_in_options options;
    quern_fold_in_report report = {.size = sizeof report};
    struct call call;
    quern_fold_in_options_init(&options, sizeof options);
    if (!PyArg_ParseTuple(args, "O&O&(O&O&)OO", as_model, &model, as_ratings, &data, as_features,
                          &options.features[0], as_features, &options.features[1], &given,
                          &watcher) ||
        !fields_load(&options, fold_in_options, given))
        return NULL;
    options.progress = call_progress;
    options.progress_user = &call;
    call_begin(&call, watcher);
    const quern_status st = quern_fold_in(model, data, &options, &folded, &report, &call.err);
    PyObject *handle = call_result(&call, st, MODEL, folded, NULL);
    return Py_BuildValue("NN", handle, fields_dict(&report, fold_in_report));
}

PyMethodDef train_functions[] = {{"train_options", train_options, METH_NOARGS},
                                 {"train", train, METH_VARARGS},
                                 {"cross_validate", cross_validate, METH_VARARGS},
                                 {"fold_in", fold_in, METH_VARARGS},
                                 {0}};
