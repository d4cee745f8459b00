/* Networks and their evaluators. A network never changes once Python has it. */
#include "python/native/native.h"

#include <unistd.h>

#define INFO(member) FIELD(quern_network_info, member)
static const struct field network_info[] = {
    INFO(precision), INFO(channels), INFO(height),     INFO(width),
    INFO(layers),    INFO(outputs),  INFO(parameters), {0}};

#define LAYER(member) FIELD(quern_layer_info, member)
static const struct field layer_info[] = {LAYER(channels), LAYER(height), LAYER(width), {0}};

static const struct field network_options[] = {
    FIELD(quern_network_options, precision), FIELD(quern_network_options, seed), {0}};

#define EVALUATOR(member) FIELD(quern_evaluator_options, member)
static const struct field evaluator_options[] = {
    EVALUATOR(loss), EVALUATOR(memory), EVALUATOR(threads), {0}};

/* ---- Networks ---- */

static PyObject *make_network(PyObject *self, PyObject *args)
{
    PyObject *given;
    const char *name;
    struct span text;
    quern_network_options options;
    quern_network *network;
    struct call call;
    quern_network_options_init(&options, sizeof options);
    if (!PyArg_ParseTuple(args, "O&yO", as_span, &text, &name, &given) ||
        !fields_load(&options, network_options, given))
        return NULL;
    call_begin(&call, NULL);
    const quern_status st =
        quern_network_create(text.data, text.size, name, &options, &network, &call.err);
    return call_result(&call, st, NETWORK, network, NULL);
}

/* From a file's bytes, with other weights unless they are None. */
static PyObject *load_network(PyObject *self, PyObject *args)
{
    struct span bytes, weights;
    quern_open_options options;
    quern_network *network;
    struct call call;
    quern_open_options_init(&options, sizeof options);
    if (!PyArg_ParseTuple(args, "O&yO&", as_span, &bytes, &options.name, as_span, &weights))
        return NULL;
    call_begin(&call, NULL);
    quern_status st =
        quern_network_open_memory(bytes.data, bytes.size, &options, &network, &call.err);
    if (st == QUERN_OK && weights.data)
        st = quern_network_set_weights(network, weights.data, weights.size / sizeof(double),
                                       &call.err);
    return call_result(&call, st, NETWORK, network, NULL);
}

static PyObject *save_network(PyObject *self, PyObject *args)
{
    const quern_network *network;
    const char *path;
    struct call call;
    if (!PyArg_ParseTuple(args, "O&y", as_network, &network, &path)) return NULL;
    call_begin(&call, NULL);
    const quern_status st = quern_network_save(network, path, &call.err);
    return call_end(&call, st) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *network_bytes(PyObject *self, PyObject *handle)
{
    const quern_network *network;
    void *data;
    size_t size;
    struct call call;
    if (!as_network(handle, (void *)&network)) return NULL;
    call_begin(&call, NULL);
    if (!call_end(&call, quern_network_save_memory(network, &data, &size, &call.err))) return NULL;
    PyObject *bytes = PyBytes_FromStringAndSize(data, (Py_ssize_t)size);
    quern_free(data);
    return bytes;
}

static PyObject *describe_network(PyObject *self, PyObject *handle)
{
    const quern_network *network;
    if (!as_network(handle, (void *)&network)) return NULL;
    const quern_network_info *info = quern_network_describe(network);
    return Py_BuildValue(
        "NN", fields_dict(info, network_info),
        handle_view(quern_network_weights(network), info->parameters * sizeof(double), handle));
}

static PyObject *describe_layer(PyObject *self, PyObject *args)
{
    const quern_network *network;
    uint32_t layer;
    if (!PyArg_ParseTuple(args, "O&I", as_network, &network, &layer)) return NULL;
    return fields_dict(quern_network_layer(network, layer), layer_info);
}

/* ---- Evaluators ---- */

struct evaluator {
    quern_evaluator *inner;
    pid_t process;         /* that has its threads */
    struct call call;      /* the one in hand, for the progress callback */
    quern_samples samples; /* of that call, or of the linearization */
};

void evaluator_free(void *pointer)
{
    struct evaluator *evaluator = pointer;
    /* A forked child would wait for ever for threads that it does not have. */
    if (evaluator && evaluator->process == getpid()) quern_evaluator_free(evaluator->inner);
    PyMem_Free(evaluator);
}

static PyObject *make_evaluator(PyObject *self, PyObject *args)
{
    const quern_network *network;
    PyObject *given;
    quern_evaluator_options options;
    quern_evaluator_options_init(&options, sizeof options);
    if (!PyArg_ParseTuple(args, "O&O", as_network, &network, &given) ||
        !fields_load(&options, evaluator_options, given))
        return NULL;
    struct evaluator *evaluator = PyMem_Calloc(1, sizeof *evaluator);
    if (!evaluator) return PyErr_NoMemory();
    evaluator->process = getpid();
    struct call *call = &evaluator->call;
    options.progress = call_progress;
    options.progress_user = call;
    call_begin(call, NULL);
    const quern_status st =
        quern_evaluator_create(network, &options, &evaluator->inner, &call->err);
    return call_result(call, st, EVALUATOR, evaluator, PyTuple_GetItem(args, 0));
}

/* From None, which has no count, or (count, pixels, their type, labels, targets). */
static int as_samples(PyObject *object, void *out)
{
    quern_samples *samples = out;
    struct span pixels, labels, targets;
    Py_ssize_t count;
    quern_samples_init(samples, sizeof *samples, NULL);
    if (object == Py_None) return 1;
    if (!PyArg_ParseTuple(object, "nO&IO&O&", &count, as_span, &pixels, &samples->pixel_type,
                          as_span, &labels, as_span, &targets))
        return 0;
    samples->count = (uint64_t)count;
    samples->pixels = pixels.data;
    samples->labels = labels.data;
    samples->targets = targets.data;
    return 1;
}

static quern_status pour(uint64_t first, size_t count, const void *values, size_t bytes, void *user,
                         quern_error *err)
{
    struct span *room = user;
    if (bytes > room->size) {
        *err = (quern_error){QUERN_ELIMIT, "the result is larger than its array"};
        return err->status;
    }
    memcpy(room->data, values, bytes);
    *room = (struct span){(char *)room->data + bytes, room->size - bytes};
    return QUERN_OK;
}

struct task {
    const char *name;
    quern_samples samples, others;
    struct span vector, out;
    uint32_t layer;
};

static quern_status perform(struct evaluator *evaluator, struct task *task, quern_error *err)
{
    quern_evaluator *inner = evaluator->inner;
    const quern_samples *samples = &evaluator->samples;
    double *out = task->out.data;
    if (task->samples.count) evaluator->samples = task->samples;
#define IS(word) (strcmp(task->name, word) == 0)
    if (IS("outputs")) return quern_evaluator_predict(inner, samples, out, NULL, err);
    if (IS("labels")) return quern_evaluator_predict(inner, samples, NULL, task->out.data, err);
    if (IS("loss")) return quern_evaluator_loss(inner, samples, out, NULL, NULL, err);
    if (IS("gradient")) return quern_evaluator_loss(inner, samples, NULL, NULL, out, err);
    if (IS("jacobian")) return quern_evaluator_jacobian(inner, samples, pour, &task->out, err);
    if (IS("layer"))
        return quern_evaluator_layer_jacobian(inner, samples, task->layer, pour, &task->out, err);
    if (IS("gradients")) return quern_evaluator_gradients(inner, samples, pour, &task->out, err);
    if (IS("norms")) return quern_evaluator_gradient_norms(inner, samples, out, err);
    if (IS("kernel") || IS("trace"))
        return quern_evaluator_kernel(inner, samples, task->others.count ? &task->others : NULL,
                                      IS("trace") ? QUERN_KERNEL_TRACE : QUERN_KERNEL_FULL, pour,
                                      &task->out, err);
    if (IS("linearize")) return quern_evaluator_linearize(inner, samples, NULL, err);
    if (IS("jv")) return quern_evaluator_jv(inner, task->vector.data, out, err);
    if (IS("jtv")) return quern_evaluator_jtv(inner, task->vector.data, out, err);
    return quern_evaluator_gauss_newton(inner, task->vector.data, out, err);
#undef IS
}

static PyObject *run_network(PyObject *self, PyObject *args)
{
    struct evaluator *evaluator;
    struct task task;
    PyObject *watcher;
    if (!PyArg_ParseTuple(args, "O&sO&O&O&IO&O", as_evaluator, &evaluator, &task.name, as_samples,
                          &task.samples, as_samples, &task.others, as_span, &task.vector,
                          &task.layer, as_span, &task.out, &watcher))
        return NULL;
    struct call *call = &evaluator->call;
    call_begin(call, watcher);
    return call_end(call, perform(evaluator, &task, &call->err)) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef network_functions[] = {{"make_network", make_network, METH_VARARGS},
                                   {"load_network", load_network, METH_VARARGS},
                                   {"save_network", save_network, METH_VARARGS},
                                   {"network_bytes", network_bytes, METH_O},
                                   {"describe_network", describe_network, METH_O},
                                   {"describe_layer", describe_layer, METH_VARARGS},
                                   {"make_evaluator", make_evaluator, METH_VARARGS},
                                   {"run_network", run_network, METH_VARARGS},
                                   {0}};
