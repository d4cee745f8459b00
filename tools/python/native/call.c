/* Running the library without the GIL, and turning its failures into exceptions. */
#include "python/native/native.h"

#include <time.h>

/* Taking the GIL from a busy thread takes 5 ms, so reports are spaced out. */
static const double SECONDS_BETWEEN_REPORTS = 0.05;

PyObject *raise_error(quern_status status, const quern_error *err)
{
    PyObject *errors = PyImport_ImportModule("quern._errors");
    if (!errors) return NULL;
    Py_XDECREF(PyObject_CallMethod(errors, "fail", "iN", (int)status, text_new(err->message)));
    Py_DECREF(errors);
    return NULL;
}

void call_begin(struct call *call, PyObject *watcher)
{
    *call = (struct call){.watcher = watcher};
    call->thread = PyEval_SaveThread();
}

bool call_end(struct call *call, quern_status status)
{
    PyEval_RestoreThread(call->thread);
    if (call->failed)
        PyErr_Restore(call->exception[0], call->exception[1], call->exception[2]);
    else if (status != QUERN_OK)
        raise_error(status, &call->err);
    return !call->failed && status == QUERN_OK;
}

PyObject *call_result(struct call *call, quern_status status, enum kind kind, void *pointer,
                      PyObject *owner)
{
    call_end(call, status);
    return handle_new(kind, pointer, owner);
}

bool call_leave(struct call *call, PyGILState_STATE state)
{
    if (PyErr_Occurred() && !call->failed) {
        PyErr_Fetch(&call->exception[0], &call->exception[1], &call->exception[2]);
        call->failed = true;
    }
    PyErr_Clear();
    PyGILState_Release(state);
    return !call->failed;
}

bool call_progress(const quern_progress *progress, void *user)
{
    struct call *call = user;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    const double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    if (call->failed || now < call->next_report) return !call->failed;
    call->next_report = now + SECONDS_BETWEEN_REPORTS;
    PyGILState_STATE state = PyGILState_Ensure();
    if (PyErr_CheckSignals() == 0)
        Py_XDECREF(PyObject_CallMethod(call->watcher, "progress", "sKK", progress->phase,
                                       (unsigned long long)progress->done,
                                       (unsigned long long)progress->total));
    return call_leave(call, state);
}
