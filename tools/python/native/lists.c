/* Lists: one at a time from a ranker, or many on several threads. */
#include "python/native/native.h"

#define LIST(member) FIELD(quern_list_options, member)
static const struct field list_options[] = {
    LIST(top), LIST(threads), LIST(skip_unknown), LIST(well_rated), {0}};

int as_filter(PyObject *object, void *out)
{
    quern_filter *filter = out;
    struct span candidates, blocked;
    int include_seen;
    quern_filter_init(filter, sizeof *filter);
    if (object == Py_None) return 1;
    if (!PyArg_ParseTuple(object, "O&O&IpO&I", as_span, &candidates, as_span, &blocked,
                          &filter->min_ratings, &include_seen, as_groups, &filter->groups,
                          &filter->per_group))
        return 0;
    filter->candidates = candidates.data;
    filter->candidate_count = candidates.size / sizeof(uint32_t);
    filter->blocked = blocked.data;
    filter->blocked_count = blocked.size / sizeof(uint32_t);
    filter->include_seen = include_seen;
    return 1;
}

static PyObject *make_groups(PyObject *self, PyObject *args)
{
    const quern_model *model;
    quern_side side;
    struct span members;
    struct ids names = {0};
    PyObject *given, *handle = NULL;
    if (PyArg_ParseTuple(args, "O&IO&O", as_model, &model, &side, as_span, &members, &given) &&
        ids_load(&names, given)) {
        quern_groups *groups;
        struct call call;
        call_begin(&call, NULL);
        const quern_status st = quern_groups_create(model, side, members.data, names.at,
                                                    names.count, &groups, &call.err);
        handle = call_result(&call, st, GROUPS, groups, PyTuple_GetItem(args, 0));
    }
    ids_free(&names);
    return handle;
}

static PyObject *make_ranker(PyObject *self, PyObject *args)
{
    const quern_model *model;
    quern_ranker *ranker;
    Py_ssize_t basket_limit;
    struct call call;
    if (!PyArg_ParseTuple(args, "O&n", as_model, &model, &basket_limit)) return NULL;
    call_begin(&call, NULL);
    const quern_status st = quern_ranker_create(model, (size_t)basket_limit, &ranker, &call.err);
    return call_result(&call, st, RANKER, ranker, PyTuple_GetItem(args, 0));
}

/* Fills `best` for a user's id, or for a basket of (items, values), and gives the count. */
static PyObject *rank(PyObject *self, PyObject *args)
{
    const quern_model *model;
    quern_ranker *ranker;
    PyObject *whom;
    quern_filter filter;
    struct span best, reasons, asked, values = {0};
    struct call call;
    size_t count = 0;
    if (!PyArg_ParseTuple(args, "O&O&OO&O&O&", as_model, &model, as_ranker, &ranker, &whom,
                          as_filter, &filter, as_span, &best, as_span, &reasons))
        return NULL;
    const bool is_user = PyBytes_Check(whom);
    if (is_user ? !as_span(whom, &asked)
                : !PyArg_ParseTuple(whom, "O&O&", as_span, &asked, as_span, &values))
        return NULL;
    const quern_id user = {asked.data, asked.size};
    const quern_basket basket = {asked.data, values.data, asked.size / sizeof(uint32_t)};
    const size_t top = best.size / sizeof(quern_match);
    quern_error *err = &call.err;
    call_begin(&call, NULL);
    quern_status st =
        is_user ? quern_rank_user(ranker, user, &filter, top, best.data, &count, err)
                : quern_rank_basket(ranker, &basket, &filter, top, best.data, &count, err);
    if (st == QUERN_OK && reasons.data)
        st = is_user ? quern_explain_user(model, user, best.data, count, reasons.data, err)
                     : quern_explain_basket(model, &basket, best.data, count, reasons.data, err);
    return call_end(&call, st) ? PyLong_FromSize_t(count) : NULL;
}

/* Where the next list goes, in arrays that have room for all. */
struct collection {
    const quern_model *model;
    uint32_t *count, *reasons;
    quern_match *matches;
};

static quern_status collect(const quern_list *list, void *user, quern_error *err)
{
    struct collection *next = user;
    *next->count++ = (uint32_t)list->count;
    if (list->count == 0) return QUERN_OK;
    memcpy(next->matches, list->matches, list->count * sizeof *list->matches);
    next->matches += list->count;
    if (!next->reasons) return QUERN_OK;
    next->reasons += list->count;
    return quern_explain_user(next->model, list->id, list->matches, list->count,
                              next->reasons - list->count, err);
}

/* Neighbours on a side, or with a side of -1 the best items for users. */
static PyObject *lists(PyObject *self, PyObject *args)
{
    const quern_model *model;
    PyObject *whom, *given, *watcher;
    quern_filter filter;
    quern_list_options options;
    struct span counts, matches, reasons;
    struct ids ids = {0};
    struct call call;
    int side;
    quern_list_options_init(&options, sizeof options);
    bool ok = PyArg_ParseTuple(args, "O&iOO&O&O(O&O&O&)O", as_model, &model, &side, &whom,
                               as_filter, &filter, as_ratings, &options.exclude, &given, as_span,
                               &counts, as_span, &matches, as_span, &reasons, &watcher) &&
              fields_load(&options, list_options, given) && ids_load(&ids, whom);
    if (ok) {
        struct collection next = {model, counts.data, reasons.data, matches.data};
        options.filter = &filter;
        options.progress = call_progress;
        options.progress_user = &call;
        call_begin(&call, watcher);
        ok = call_end(&call, side < 0 ? quern_recommend(model, ids.at, ids.count, &options, collect,
                                                        &next, &call.err)
                                      : quern_similar(model, (quern_side)side, ids.at, ids.count,
                                                      &options, collect, &next, &call.err));
    }
    ids_free(&ids);
    return ok ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef list_functions[] = {{"make_groups", make_groups, METH_VARARGS},
                                {"make_ranker", make_ranker, METH_VARARGS},
                                {"rank", rank, METH_VARARGS},
                                {"lists", lists, METH_VARARGS},
                                {0}};
