/* What a network holds. */
#ifndef QUERN_CNN_NETWORK_H
#define QUERN_CNN_NETWORK_H

#include "cnn/shape.h"

#include <quern/network_train.h>

#define QUERN_NETWORK_DEFAULT_MEMORY (UINT64_C(1) << 30)

/* Where training stands. All zero if there is no run; its count is info.iterations. */
struct quern_network_run {
    quern_optimizer optimizer;
    quern_network_loss loss;
    uint64_t planned; /* the number of the last iteration */
    uint64_t batches; /* SGD and Adam: steps so far */
    double damping;   /* Newton */
    double *latest;   /* [parameters]: the weights to go on from, which may not be the ones kept */
    double *moments;  /* [quern_moment_count()][parameters] */
};

/* A label with the output that stands for it. */
struct quern_label {
    int64_t label;
    uint32_t output;
};

struct quern_network {
    struct quern_shape shape;
    double *weights; /* each is exact in the network's precision */
    double scale;
    double *mean;
    uint64_t revision; /* rises when any of these three changes */
    bool labelled;
    int64_t *labels;            /* [outputs] */
    struct quern_label *sorted; /* [outputs], by label */
    struct quern_network_run run;
};

/* A network of this complete shape with zero weights and no preprocessing. */
quern_status quern_network_new(const struct quern_shape *shape, quern_network **out,
                               quern_error *err);

/* Rounds `weights` into the network, leaving its run alone. Returns false, changing nothing, if one
 * is not finite in its precision. */
bool quern_network_assign(quern_network *network, const double *weights);

/* The same for weights[first..end), which threads may do side by side. The caller raises the
 * revision afterwards. */
bool quern_network_assign_part(quern_network *network, const double *weights, size_t first,
                               size_t end);

/* Whether all `values` are finite in this precision. */
bool quern_finite_in(const double *values, size_t count, quern_precision precision);

/* The output that stands for `label` in a labelled network, or false. */
bool quern_network_find_label(const quern_network *network, int64_t label, uint32_t *output);

/* How many vectors an optimizer carries from step to step. */
static inline size_t quern_moment_count(quern_optimizer optimizer)
{
    return optimizer == QUERN_OPTIMIZER_ADAM ? 2 : optimizer == QUERN_OPTIMIZER_SGD;
}

/* Replaces the network's run by a new one from its weights. On failure the old one stays. */
quern_status quern_network_start_run(quern_network *network, quern_optimizer optimizer,
                                     quern_network_loss loss, quern_error *err);

static inline size_t quern_network_pixels(const quern_network *network)
{
    return quern_extent_values(quern_shape_input(&network->shape, 0));
}

#endif
