/* Making a network, and getting and setting what it holds. */
#include "cnn/network.h"

#include "base/alloc.h"
#include "base/options.h"
#include "base/random.h"
#include "base/sizes.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const quern_network_options defaults = {sizeof defaults, QUERN_PRECISION_F32, 1};

void quern_network_options_init(quern_network_options *options, size_t size)
{
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

static double rounded(double value, quern_precision precision)
{
    return precision == QUERN_PRECISION_F32 ? (double)(float)value : value;
}

quern_status quern_network_new(const struct quern_shape *shape, quern_network **out,
                               quern_error *err)
{
    quern_network *network = NULL;
    quern_status st;
    *out = NULL;
    QUERN_TRY(quern_require_memory(quern_mul(shape->info.parameters, sizeof(double)),
                                   "this network", err));
    QUERN_TRY(QUERN_NEW(network, 1, err));
    network->shape = *shape;
    network->shape.info.iterations = 0;
    network->scale = 1;
    network->revision = 1;
    QUERN_TRY(QUERN_NEW(network->weights, shape->info.parameters, err));
    QUERN_TRY(QUERN_NEW(network->mean, quern_network_pixels(network), err));
    QUERN_TRY(QUERN_NEW(network->labels, shape->info.outputs, err));
    QUERN_TRY(QUERN_NEW(network->sorted, shape->info.outputs, err));
    *out = network;
    network = NULL;
done:
    quern_network_close(network);
    return st;
}

static void draw_weights(quern_network *network, uint64_t seed)
{
    const quern_network_info *info = &network->shape.info;
    struct quern_random random = quern_random_stream(seed, 0);
    for (uint32_t m = 0; m < info->layers; m++) {
        const quern_layer_info *layer = &network->shape.layers[m];
        double deviation = sqrt(2.0 * layer->channels / (double)layer->weights);
        for (uint64_t i = 0; i < layer->weights; i++)
            network->weights[layer->first_parameter + i] =
                rounded(deviation * quern_random_normal(&random), info->precision);
    }
}

quern_status quern_network_create(const char *text, size_t length, const char *name,
                                  const quern_network_options *options, quern_network **out,
                                  quern_error *err)
{
    quern_network_options chosen = defaults;
    struct quern_shape shape = {0};
    *out = NULL;
    QUERN_CHECK(quern_struct_load(&chosen, sizeof chosen, options, err));
    if (chosen.precision != QUERN_PRECISION_F32 && chosen.precision != QUERN_PRECISION_F64)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "the precision must be QUERN_PRECISION_F32 or QUERN_PRECISION_F64");
    QUERN_CHECK(quern_shape_parse(text, length, name ? name : "config", &shape, err));
    shape.info.precision = chosen.precision;
    QUERN_CHECK(quern_network_new(&shape, out, err));
    draw_weights(*out, chosen.seed);
    return QUERN_OK;
}

static void forget_run(quern_network *network)
{
    quern_free(network->run.latest);
    quern_free(network->run.moments);
    network->run = (struct quern_network_run){0};
    network->shape.info.iterations = 0;
}

quern_status quern_network_start_run(quern_network *network, quern_optimizer optimizer,
                                     quern_network_loss loss, quern_error *err)
{
    size_t parameters = network->shape.info.parameters;
    struct quern_network_run run = {.optimizer = optimizer, .loss = loss};
    if (QUERN_NEW(run.latest, parameters, err) != QUERN_OK ||
        QUERN_NEW(run.moments, quern_moment_count(optimizer) * parameters, err) != QUERN_OK) {
        quern_free(run.latest);
        return QUERN_ENOMEM;
    }
    memcpy(run.latest, network->weights, parameters * sizeof(double));
    forget_run(network);
    network->run = run;
    return QUERN_OK;
}

void quern_network_close(quern_network *network)
{
    if (!network) return;
    forget_run(network);
    quern_free(network->weights);
    quern_free(network->mean);
    quern_free(network->labels);
    quern_free(network->sorted);
    quern_free(network);
}

const quern_network_info *quern_network_describe(const quern_network *network)
{
    return &network->shape.info;
}

const quern_layer_info *quern_network_layer(const quern_network *network, uint32_t layer)
{
    return layer < network->shape.info.layers ? &network->shape.layers[layer] : NULL;
}

const double *quern_network_weights(const quern_network *network)
{
    return network->weights;
}

double quern_network_scale(const quern_network *network)
{
    return network->scale;
}

const double *quern_network_mean(const quern_network *network)
{
    return network->mean;
}

const int64_t *quern_network_labels(const quern_network *network)
{
    return network->labelled ? network->labels : NULL;
}

bool quern_finite_in(const double *values, size_t count, quern_precision precision)
{
    double most = precision == QUERN_PRECISION_F32 ? (double)FLT_MAX : DBL_MAX;
    for (size_t i = 0; i < count; i++)
        if (!islessequal(fabs(values[i]), most)) return false;
    return true;
}

bool quern_network_assign_part(quern_network *network, const double *weights, size_t first,
                               size_t end)
{
    quern_precision precision = network->shape.info.precision;
    if (!quern_finite_in(weights + first, end - first, precision)) return false;
    for (size_t i = first; i < end; i++)
        network->weights[i] = rounded(weights[i], precision);
    return true;
}

bool quern_network_assign(quern_network *network, const double *weights)
{
    network->revision++;
    return quern_network_assign_part(network, weights, 0, network->shape.info.parameters);
}

static quern_status check_count(size_t given, size_t needed, const char *what, quern_error *err)
{
    if (given == needed) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL, "the network has %zu %s, but %zu were given", needed, what,
                      given);
}

quern_status quern_network_set_weights(quern_network *network, const double *weights, size_t count,
                                       quern_error *err)
{
    QUERN_CHECK(check_count(count, network->shape.info.parameters, "parameters", err));
    if (!quern_network_assign(network, weights))
        return QUERN_FAIL(err, QUERN_EINVAL, "a weight is not finite in the network's precision");
    forget_run(network);
    return QUERN_OK;
}

quern_status quern_network_set_preprocessing(quern_network *network, double scale,
                                             const double *mean, size_t count, quern_error *err)
{
    size_t pixels = quern_network_pixels(network);
    quern_precision precision = network->shape.info.precision;
    if (mean) QUERN_CHECK(check_count(count, pixels, "values in its mean image", err));
    if (!quern_finite_in(&scale, 1, QUERN_PRECISION_F64) ||
        (mean && !quern_finite_in(mean, pixels, precision)))
        return QUERN_FAIL(err, QUERN_EINVAL, "the scale or the mean image is not finite");
    for (size_t i = 0; i < pixels; i++)
        network->mean[i] = mean ? mean[i] : 0;
    network->scale = scale;
    network->revision++;
    return QUERN_OK;
}

static void sort_labels(quern_network *network, const int64_t *labels)
{
    uint32_t outputs = network->shape.info.outputs;
    for (uint32_t k = 0; k < outputs; k++)
        network->sorted[k] = (struct quern_label){labels[k], k};
    qsort(network->sorted, outputs, sizeof *network->sorted, quern_compare_int64);
}

quern_status quern_network_set_labels(quern_network *network, const int64_t *labels, size_t count,
                                      quern_error *err)
{
    if (labels) {
        QUERN_CHECK(check_count(count, network->shape.info.outputs, "outputs to label", err));
        sort_labels(network, labels);
        for (size_t k = 1; k < count; k++) {
            int64_t label = network->sorted[k].label;
            if (label != network->sorted[k - 1].label) continue;
            sort_labels(network, network->labels);
            return QUERN_FAIL(err, QUERN_EINVAL, "two outputs have the label %" PRId64, label);
        }
        memmove(network->labels, labels, count * sizeof *labels);
    }
    network->labelled = labels != NULL;
    return QUERN_OK;
}

bool quern_network_find_label(const quern_network *network, int64_t label, uint32_t *output)
{
    struct quern_label key = {label, 0};
    const struct quern_label *found = bsearch(&key, network->sorted, network->shape.info.outputs,
                                              sizeof key, quern_compare_int64);
    if (found) *output = found->output;
    return found != NULL;
}
