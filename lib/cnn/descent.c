/* One epoch of SGD with momentum, or of Adam (Kingma and Ba). */
#include "base/machine.h"
#include "base/sizes.h"
#include "cnn/evaluator.h"
#include "cnn/train.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

static const double ADAM_BETA2 = 0.999, ADAM_EPSILON = 1e-8;

/* Parameters that a thread updates at a time: few enough to stay in its cache. */
enum { SLICE = 4096 };

struct step {
    struct quern_training *training;
    double rate;
    double share; /* of the new weights in the epoch's result */
    atomic_bool overflowed;
};

/* Each turns part of the loss's gradient into the next weights, in place. */

static void step_sgd(struct quern_training *training, double rate, size_t first, size_t end)
{
    const double *weights = training->trial->weights;
    double *g = training->gradient, *velocity = training->run.moments;
    double momentum = training->options.momentum, penalty = training->penalty;
    for (size_t i = first; i < end; i++) {
        velocity[i] = momentum * velocity[i] - rate * (g[i] + penalty * weights[i]);
        g[i] = weights[i] + velocity[i];
    }
}

static void step_adam(struct quern_training *training, double rate, size_t first, size_t end)
{
    const double *weights = training->trial->weights;
    double *g = training->gradient;
    double *mean = training->run.moments, *square = mean + training->parameters;
    double beta1 = training->options.momentum, penalty = training->penalty;
    double steps = (double)training->run.batches + 1;
    double size = rate / (1 - pow(beta1, steps)), unbias = 1 / (1 - pow(ADAM_BETA2, steps));
    for (size_t i = first; i < end; i++) {
        double slope = g[i] + penalty * weights[i];
        mean[i] = beta1 * mean[i] + (1 - beta1) * slope;
        square[i] = ADAM_BETA2 * square[i] + (1 - ADAM_BETA2) * slope * slope;
        g[i] = weights[i] - size * mean[i] / (sqrt(square[i] * unbias) + ADAM_EPSILON);
    }
}

static quern_status step_slice(void *context, uint64_t slice, unsigned worker, quern_error *err)
{
    struct step *step = context;
    struct quern_training *training = step->training;
    size_t first = slice * SLICE, end = quern_min(first + SLICE, training->parameters);
    uint64_t mode = quern_float_mode_enter();
    (void)worker;
    (void)err;
    (training->options.optimizer == QUERN_OPTIMIZER_ADAM ? step_adam : step_sgd)(
        training, step->rate, first, end);
    if (!quern_network_assign_part(training->trial, training->gradient, first, end))
        step->overflowed = true;
    for (size_t i = first; step->share > 0 && i < end; i++)
        training->vectors[i] += step->share * training->trial->weights[i];
    quern_float_mode_restore(mode);
    return QUERN_OK;
}

/* Adds the batch's share to the epoch's figures, and takes a step. */
static quern_status train_batch(struct quern_training *training, const quern_samples *batch,
                                double share, quern_network_iteration *figures, quern_error *err)
{
    const quern_network_train_options *options = &training->options;
    double loss, accuracy;
    QUERN_CHECK(quern_evaluator_loss(training->evaluator, batch, &loss, &accuracy,
                                     training->gradient, err));
    figures->loss += loss * (double)batch->count;
    figures->accuracy += round(accuracy * (double)batch->count);
    figures->step = options->lr / (1 + options->decay * (double)training->run.batches);
    struct step step = {training, figures->step, share, false};
    QUERN_CHECK(quern_workers_for(training->evaluator->workers,
                                  quern_div_up(training->parameters, SLICE), step_slice, &step,
                                  err));
    training->trial->revision++;
    training->run.batches++;
    if (!isfinite(loss) || step.overflowed) return quern_training_diverged(err);
    return QUERN_OK;
}

static quern_status train_epoch(struct quern_training *training, quern_network_iteration *figures,
                                quern_error *err)
{
    quern_samples batch = training->samples;
    uint64_t count = batch.count, size = training->options.batch_size,
             batches = quern_div_up(count, size);
    uint64_t averaged = quern_max((uint64_t)(training->options.averaging * (double)batches), 1);
    quern_training_draw(training, figures->iteration, count);
    figures->loss = figures->accuracy = 0;
    for (uint64_t b = 0; b < batches; b++) {
        training->visited = b * size;
        batch.indices = training->order + b * size;
        batch.count = quern_min(size, count - b * size);
        double share = b + averaged >= batches ? 1 / (double)averaged : 0;
        QUERN_CHECK(train_batch(training, &batch, share, figures, err));
    }
    figures->loss /= (double)count;
    figures->accuracy /= (double)count;
    return QUERN_OK;
}

quern_status quern_descent_iterate(struct quern_training *training,
                                   quern_network_iteration *figures, quern_error *err)
{
    size_t bytes = training->parameters * sizeof(double);
    size_t moments = quern_moment_count(training->options.optimizer) * training->parameters;
    (void)quern_network_assign(training->trial, training->run.latest);
    memset(training->vectors, 0, bytes);
    QUERN_CHECK(train_epoch(training, figures, err));
    training->next = memcpy(training->gradient, training->trial->weights, bytes);
    if (!quern_network_assign(training->trial, training->vectors) ||
        !quern_finite_in(training->run.moments, moments, QUERN_PRECISION_F64))
        return quern_training_diverged(err);
    figures->objective = figures->loss + quern_training_penalty(training);
    return QUERN_OK;
}
