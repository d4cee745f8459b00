/* Models: opening, saving, reading, predicting and evaluating. */
#include "python/native/native.h"

#define INFO(member) FIELD(quern_model_info, member)
static const struct field model_info[] = {
    INFO(users), INFO(items), INFO(implicit), INFO(has_seen), {0}};

static const struct field spec_fields[] = {FIELD(quern_model_spec, rank),
                                           FIELD(quern_model_spec, mean),
                                           FIELD(quern_model_spec, ratings),
                                           {0}};

#define BLEND(member) FIELD(quern_blend_info, member)
static const struct field blend_info[] = {BLEND(neighbours),
                                          BLEND(followers),
                                          BLEND(trends),
                                          BLEND(repeats),
                                          BLEND(ndcg),
                                          BLEND(popular_ndcg),
                                          BLEND(trending_ndcg),
                                          BLEND(timed),
                                          BLEND(lookalikes),
                                          BLEND(counts),
                                          BLEND(last_time),
                                          BLEND(unfitted),
                                          {0}};

static const struct field predict_options[] = {
    FIELD(quern_predict_options, raw), FIELD(quern_predict_options, threads), {0}};

#define EVAL(member) FIELD(quern_eval_options, member)
static const struct field eval_options[] = {
    EVAL(threshold), EVAL(top), EVAL(whole_order), EVAL(threads), {0}};

#define VALUES(member) FIELD(quern_value_metrics, member)
#define OF_VALUES(figure) VALUES(model.figure), VALUES(baseline.figure)
static const struct field value_metrics[] = {
    OF_VALUES(rmse),    OF_VALUES(mae),  OF_VALUES(log_loss), OF_VALUES(accuracy), OF_VALUES(kl),
    VALUES(rmse_error), VALUES(ratings), VALUES(unknown),     VALUES(overlap),     {0}};

#define RANKING(member) FIELD(quern_ranking_metrics, member)
#define OF_RANKING(figure) RANKING(model.figure), RANKING(baseline.figure), RANKING(trending.figure)
static const struct field ranking_metrics[] = {OF_RANKING(precision),
                                               OF_RANKING(recall),
                                               OF_RANKING(ndcg),
                                               OF_RANKING(map),
                                               OF_RANKING(hit_rate),
                                               OF_RANKING(auc),
                                               OF_RANKING(percentile_rank),
                                               OF_RANKING(coverage),
                                               RANKING(ndcg_error),
                                               RANKING(users),
                                               RANKING(relevant),
                                               RANKING(unknown_users),
                                               RANKING(unknown_items),
                                               {0}};

static PyObject *open_model(PyObject *self, PyObject *args)
{
    const char *path;
    quern_open_options options;
    quern_model *model;
    struct call call;
    int copy;
    if (!PyArg_ParseTuple(args, "yp", &path, &copy)) return NULL;
    quern_open_options_init(&options, sizeof options);
    options.copy = copy;
    call_begin(&call, NULL);
    const quern_status st = quern_model_open(path, &options, &model, &call.err);
    return call_result(&call, st, MODEL, model, NULL);
}

static PyObject *load_model(PyObject *self, PyObject *bytes)
{
    quern_model *model;
    struct call call;
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes, &data, &size) != 0) return NULL;
    call_begin(&call, NULL);
    const quern_status st = quern_model_open_memory(data, (size_t)size, NULL, &model, &call.err);
    return call_result(&call, st, MODEL, model, bytes);
}

static PyObject *verify_model(PyObject *self, PyObject *args)
{
    const quern_model *model;
    PyObject *watcher;
    struct call call;
    if (!PyArg_ParseTuple(args, "O&O", as_model, &model, &watcher)) return NULL;
    call_begin(&call, watcher);
    const quern_status st = quern_model_verify(model, call_progress, &call, &call.err);
    return call_end(&call, st) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *save_model(PyObject *self, PyObject *args)
{
    const quern_model *model;
    const char *path;
    PyObject *given, *watcher;
    quern_property marks[2] = {{.is_integer = true}, {.is_integer = true}};
    size_t count = 0;
    struct call call;
    if (!PyArg_ParseTuple(args, "O&yOO", as_model, &model, &path, &given, &watcher)) return NULL;
    for (; count < 2 && (Py_ssize_t)count < PyList_Size(given); count++)
        if (!PyArg_ParseTuple(PyList_GetItem(given, (Py_ssize_t)count), "sL", &marks[count].name,
                              &marks[count].integer))
            return NULL;
    call_begin(&call, watcher);
    const quern_status st = quern_file_save_with(quern_model_file(model), path, marks, count,
                                                 call_progress, &call, &call.err);
    return call_end(&call, st) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *model_bytes(PyObject *self, PyObject *handle)
{
    const quern_model *model;
    size_t size;
    if (!as_model(handle, (void *)&model)) return NULL;
    const void *bytes = quern_file_bytes(quern_model_file(model), &size);
    return PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
}

static PyObject *integer_properties(const quern_file *file)
{
    PyObject *dict = PyDict_New();
    quern_property property;
    for (size_t i = 0; dict && quern_file_property(file, i, &property); i++) {
        PyObject *name = text_new(property.name), *value = PyLong_FromLongLong(property.integer);
        if (!name || !value || PyDict_SetItem(dict, name, value) != 0) Py_CLEAR(dict);
        Py_XDECREF(name);
        Py_XDECREF(value);
    }
    return dict;
}

static PyObject *describe_model(PyObject *self, PyObject *handle)
{
    const quern_model *model;
    if (!as_model(handle, (void *)&model)) return NULL;
    const quern_model_info *info = quern_model_describe(model);
    return Py_BuildValue("NNssNN", fields_dict(info, model_info),
                         fields_dict(info->spec, spec_fields), quern_loss_name(info->spec->loss),
                         quern_solver_name(info->spec->solver),
                         fields_dict(quern_model_blend(model), blend_info),
                         integer_properties(quern_model_file(model)));
}

static PyObject *model_rows(PyObject *self, PyObject *args)
{
    const quern_model *model;
    quern_side side;
    uint32_t count;
    quern_model_rows rows;
    struct call call;
    if (!PyArg_ParseTuple(args, "O&II", as_model, &model, &side, &count)) return NULL;
    call_begin(&call, NULL);
    if (!call_end(&call, quern_model_view(model, side, 0, count, &rows, &call.err))) return NULL;
    PyObject *owner = PyTuple_GetItem(args, 0);
    return Py_BuildValue("NN",
                         handle_view(rows.factors, count * rows.stride * sizeof(float), owner),
                         handle_view(rows.biases, count * sizeof *rows.biases, owner));
}

static PyObject *find(PyObject *self, PyObject *args)
{
    const quern_model *model;
    quern_side side;
    PyObject *given, *array = NULL;
    struct ids ids = {0};
    uint32_t *indices;
    struct call call;
    if (PyArg_ParseTuple(args, "O&IO", as_model, &model, &side, &given) && ids_load(&ids, given) &&
        (array = array_new(ids.count, sizeof *indices, (void *)&indices))) {
        call_begin(&call, NULL);
        if (!call_end(&call, quern_model_find(model, side, ids.at, ids.count, indices, &call.err)))
            Py_CLEAR(array);
    }
    ids_free(&ids);
    return array;
}

static PyObject *predict(PyObject *self, PyObject *args)
{
    const quern_model *model;
    PyObject *users, *items, *given, *watcher;
    struct ids ids[2] = {{0}};
    struct span times, values, unknown, spreads;
    quern_predict_options options;
    struct call call;
    quern_predict_options_init(&options, sizeof options);
    bool ok = PyArg_ParseTuple(args, "O&(OO)O&(O&O&O&)OO", as_model, &model, &users, &items,
                               as_span, &times, as_span, &values, as_span, &unknown, as_span,
                               &spreads, &given, &watcher) &&
              fields_load(&options, predict_options, given) && ids_load(&ids[0], users) &&
              ids_load(&ids[1], items);
    if (ok) {
        const quern_pairs pairs = {sizeof pairs, ids[0].count, ids[0].at,  ids[1].at,
                                   values.data,  unknown.data, times.data, spreads.data};
        options.progress = call_progress;
        options.progress_user = &call;
        call_begin(&call, watcher);
        ok = call_end(&call, quern_predict(model, &pairs, &options, &call.err));
    }
    ids_free(&ids[0]);
    ids_free(&ids[1]);
    return ok ? Py_NewRef(Py_None) : NULL;
}

static PyObject *evaluate(PyObject *self, PyObject *args)
{
    const quern_model *model;
    const quern_ratings *data;
    PyObject *given, *watcher;
    quern_filter filter;
    quern_eval_options options;
    quern_value_metrics values = {.size = sizeof values};
    quern_ranking_metrics ranking = {.size = sizeof ranking};
    struct call call;
    struct ids candidates = {0};
    PyObject *named;
    int ranked;
    quern_eval_options_init(&options, sizeof options);
    bool ok =
        PyArg_ParseTuple(args, "O&O&O&O&OpOO", as_model, &model, as_ratings, &data, as_ratings,
                         &options.exclude, as_filter, &filter, &named, &ranked, &given, &watcher) &&
        fields_load(&options, eval_options, given) &&
        (named == Py_None || ids_load(&candidates, named));
    if (ok) {
        options.filter = &filter;
        options.candidate_ids = candidates.at;
        options.candidate_id_count = candidates.count;
        options.progress = call_progress;
        options.progress_user = &call;
        call_begin(&call, watcher);
        quern_status st = quern_eval_values(model, data, &options, &values, &call.err);
        if (st == QUERN_OK && ranked)
            st = quern_eval_ranking(model, data, &options, &ranking, &call.err);
        ok = call_end(&call, st);
    }
    ids_free(&candidates);
    if (!ok) return NULL;
    return Py_BuildValue("NN", fields_dict(&values, value_metrics),
                         fields_dict(&ranking, ranking_metrics));
}

PyMethodDef model_functions[] = {{"open_model", open_model, METH_VARARGS},
                                 {"load_model", load_model, METH_O},
                                 {"verify_model", verify_model, METH_VARARGS},
                                 {"save_model", save_model, METH_VARARGS},
                                 {"model_bytes", model_bytes, METH_O},
                                 {"describe_model", describe_model, METH_O},
                                 {"model_rows", model_rows, METH_VARARGS},
                                 {"find", find, METH_VARARGS},
                                 {"predict", predict, METH_VARARGS},
                                 {"evaluate", evaluate, METH_VARARGS},
                                 {0}};
