/* The loop around an optimizer: validation, keeping the best weights, checkpoints and callbacks. */
#include "cnn/train.h"

#include "base/alloc.h"
#include "base/machine.h"
#include "base/options.h"
#include "base/random.h"
#include "base/sizes.h"
#include "cnn/samples.h"

#include <quern/output.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* SGD and Adam need not descend, so their weights are tried on some training images before they
 * are kept. Noise never multiplies that loss by BLOW_UP; a diverging run does. */
enum { PROBE_IMAGES = 256, BLOW_UP = 10 };

struct trainer {
    struct quern_training training;
    quern_network *network;
    quern_network_train_result result;
    uint64_t iteration; /* the one under way */
    bool validating;
    double probe_loss, kept_probe_loss; /* 0 for Newton */
    double began, saved;                /* clock times */
    uint64_t caller_mode;               /* of floating point, which callbacks run in */
};

quern_status quern_training_diverged(quern_error *err)
{
    return QUERN_FAIL(err, QUERN_EDIVERGED, "the loss or a weight is no longer finite");
}

void quern_training_draw(struct quern_training *training, uint64_t iteration, uint64_t count)
{
    struct quern_random random = quern_random_stream(training->options.seed, iteration);
    uint64_t *order = training->order, total = training->samples.count;
    for (uint64_t i = 0; i < total; i++)
        order[i] = i;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t j = i + quern_random_below(&random, total - i), drawn = order[j];
        order[j] = order[i];
        order[i] = drawn;
    }
}

double quern_training_penalty(const struct quern_training *training)
{
    const double *weights = training->trial->weights;
    if (training->penalty == 0) return 0;
    return training->penalty / 2 * quern_inner_product(weights, weights, training->parameters);
}

static quern_network_iteration blank_figures(uint64_t iteration, uint64_t planned)
{
    const double none = (double)NAN;
    return (quern_network_iteration){.size = sizeof(quern_network_iteration),
                                     .iteration = iteration,
                                     .planned = planned,
                                     .objective = none,
                                     .loss = none,
                                     .accuracy = none,
                                     .valid_loss = none,
                                     .valid_accuracy = none,
                                     .step = none,
                                     .gradient_norm = none,
                                     .damping = none,
                                     .ratio = none};
}

/* ---- Callbacks ---- */

/* Puts the evaluator's progress in terms of the run. */
static bool relay_progress(const quern_progress *inner, void *user)
{
    const struct trainer *trainer = user;
    const struct quern_training *training = &trainer->training;
    char phase[80];
    quern_progress progress = {phase, inner->done, inner->total};
    if (trainer->validating) {
        progress.phase = "validating";
    } else if (training->options.optimizer == QUERN_OPTIMIZER_NEWTON) {
        (void)snprintf(phase, sizeof phase, "in iteration %" PRIu64, trainer->iteration);
    } else {
        (void)snprintf(phase, sizeof phase, "in epoch %" PRIu64, trainer->iteration);
        progress.done += training->visited;
        progress.total = training->samples.count;
    }
    quern_float_mode_restore(trainer->caller_mode);
    bool go_on = training->options.progress(&progress, training->options.user);
    (void)quern_float_mode_enter();
    return go_on;
}

static quern_status announce(const struct trainer *trainer, const quern_network_iteration *figures,
                             quern_error *err)
{
    const quern_network_train_options *options = &trainer->training.options;
    if (!options->on_iteration) return QUERN_OK;
    quern_float_mode_restore(trainer->caller_mode);
    bool go_on = options->on_iteration(figures, options->user);
    (void)quern_float_mode_enter();
    if (go_on) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_ECANCELLED, "cancelled after iteration %" PRIu64,
                      figures->iteration);
}

/* ---- Setting up ---- */

/* Refuses now what would otherwise fail in the middle of the run. The `training` images give their
 * labels to a network that has none. */
static quern_status check_images(quern_network *network, const quern_images *images, bool training,
                                 quern_error *err)
{
    quern_samples samples;
    struct quern_source source;
    quern_samples_init(&samples, sizeof samples, images);
    QUERN_CHECK(quern_source_open(&source, &samples, network, true, err));
    if (training)
        QUERN_CHECK(
            quern_blame_batch(images, quern_network_adopt_labels(network, images, err), err));
    return quern_source_check_labels(&source, network, err);
}

static quern_status check_checkpoint(const char *path, quern_error *err)
{
    quern_output *output;
    if (!path) return QUERN_OK;
    QUERN_CHECK(quern_output_create(path, &output, err));
    quern_output_free(output);
    return QUERN_OK;
}

/* The trial is a copy of the network, which stays untouched until all has been checked. */
static quern_status make_trial(struct trainer *trainer, const quern_images *images,
                               quern_error *err)
{
    const quern_network *network = trainer->network;
    const quern_images *valid = trainer->training.options.valid;
    QUERN_CHECK(quern_network_new(&network->shape, &trainer->training.trial, err));
    quern_network *trial = trainer->training.trial;
    (void)quern_network_assign(trial, network->weights);
    QUERN_CHECK(quern_network_set_preprocessing(trial, network->scale, network->mean,
                                                quern_network_pixels(network), err));
    QUERN_CHECK(quern_network_set_labels(trial, quern_network_labels(network),
                                         network->shape.info.outputs, err));
    QUERN_CHECK(check_images(trial, images, true, err));
    return valid ? check_images(trial, valid, false, err) : QUERN_OK;
}

static quern_status allocate(struct trainer *trainer, quern_error *err)
{
    struct quern_training *training = &trainer->training;
    const quern_network_train_options *options = &training->options;
    size_t n = training->parameters, moments = quern_moment_count(options->optimizer);
    size_t vectors =
        options->optimizer == QUERN_OPTIMIZER_NEWTON ? QUERN_NEWTON_VECTORS : QUERN_DESCENT_VECTORS;
    quern_evaluator_options evaluating = {.size = sizeof evaluating,
                                          .loss = options->loss,
                                          .products = options->products,
                                          .memory = options->memory,
                                          .threads = options->threads,
                                          .progress = options->progress ? relay_progress : NULL,
                                          .progress_user = trainer};
    /* Also the gradient, the trial's weights, and the network's own and latest ones. */
    QUERN_CHECK(quern_require_memory(quern_mul(n, (vectors + 2 * moments + 4) * sizeof(double)),
                                     "training this network", err));
    QUERN_CHECK(QUERN_NEW(training->gradient, n, err));
    QUERN_CHECK(QUERN_NEW(training->vectors, vectors * n, err));
    QUERN_CHECK(QUERN_NEW(training->run.moments, moments * n, err));
    QUERN_CHECK(QUERN_NEW(training->order, training->samples.count, err));
    return quern_evaluator_create(training->trial, &evaluating, &training->evaluator, err);
}

static void copy_progress(struct quern_network_run *to, const struct quern_network_run *from,
                          size_t parameters)
{
    to->batches = from->batches;
    to->damping = from->damping;
    memcpy(to->moments, from->moments,
           quern_moment_count(to->optimizer) * parameters * sizeof(double));
}

static quern_status begin_run(struct trainer *trainer, quern_error *err)
{
    struct quern_training *training = &trainer->training;
    const quern_network_train_options *options = &training->options;
    quern_network *network = trainer->network;
    if (options->restart) {
        QUERN_CHECK(quern_network_start_run(network, options->optimizer, options->loss, err));
        network->run.damping = options->damping;
    }
    network->run.planned = network->shape.info.iterations + options->iterations;
    trainer->result.kept.planned = network->run.planned;
    training->run.optimizer = options->optimizer;
    training->run.latest = network->run.latest;
    copy_progress(&training->run, &network->run, training->parameters);
    (void)quern_network_assign(training->trial, network->run.latest);
    return quern_network_set_labels(network, quern_network_labels(training->trial),
                                    network->shape.info.outputs, err);
}

/* ---- Iterating ---- */

static quern_status probe(struct trainer *trainer, quern_error *err)
{
    struct quern_training *training = &trainer->training;
    quern_samples samples = training->samples;
    if (training->options.optimizer == QUERN_OPTIMIZER_NEWTON) return QUERN_OK;
    samples.count = quern_min(samples.count, PROBE_IMAGES);
    samples.indices = training->order;
    quern_training_draw(training, UINT64_MAX, samples.count);
    return quern_evaluator_loss(training->evaluator, &samples, &trainer->probe_loss, NULL, NULL,
                                err);
}

/* Measures the trial's weights. */
static quern_status validate(struct trainer *trainer, quern_network_iteration *figures,
                             quern_error *err)
{
    const struct quern_training *training = &trainer->training;
    quern_samples samples;
    quern_samples_init(&samples, sizeof samples, training->options.valid);
    trainer->validating = true;
    quern_status st = probe(trainer, err);
    if (st == QUERN_OK && samples.images)
        st = quern_evaluator_loss(training->evaluator, &samples, &figures->valid_loss,
                                  &figures->valid_accuracy, NULL, err);
    trainer->validating = false;
    return st;
}

static bool improves(const struct trainer *trainer, const quern_network_iteration *figures)
{
    const quern_network_iteration *kept = &trainer->result.kept;
    if (!trainer->training.options.valid)
        return !isgreater(trainer->probe_loss, BLOW_UP * fabs(trainer->kept_probe_loss));
    if (!isfinite(kept->valid_loss)) return true;
    if (!isfinite(figures->valid_loss)) return false;
    if (islessgreater(figures->valid_accuracy, kept->valid_accuracy))
        return figures->valid_accuracy > kept->valid_accuracy;
    return figures->valid_loss < kept->valid_loss;
}

/* Makes a finished iteration part of the network. */
static void commit(struct trainer *trainer, quern_network_iteration *figures)
{
    const struct quern_training *training = &trainer->training;
    quern_network *network = trainer->network;
    memcpy(network->run.latest, training->next, training->parameters * sizeof(double));
    copy_progress(&network->run, &training->run, training->parameters);
    network->shape.info.iterations = figures->iteration;
    trainer->result.iterations++;
    figures->seconds = quern_seconds() - trainer->began;
    figures->best = improves(trainer, figures);
    if (figures->best) {
        (void)quern_network_assign(network, training->trial->weights);
        trainer->result.kept = *figures;
        trainer->kept_probe_loss = trainer->probe_loss;
    }
}

static quern_status checkpoint(struct trainer *trainer, quern_error *err)
{
    const quern_network_train_options *options = &trainer->training.options;
    if (!options->checkpoint || quern_seconds() - trainer->saved < options->checkpoint_seconds)
        return QUERN_OK;
    QUERN_CHECK(quern_network_save(trainer->network, options->checkpoint, err));
    trainer->saved = quern_seconds();
    return QUERN_OK;
}

static quern_status iterate(struct trainer *trainer, quern_error *err)
{
    struct quern_training *training = &trainer->training;
    const quern_network *network = trainer->network;
    while (network->shape.info.iterations < network->run.planned) {
        trainer->iteration = network->shape.info.iterations + 1;
        quern_network_iteration figures = blank_figures(trainer->iteration, network->run.planned);
        QUERN_CHECK(training->options.optimizer == QUERN_OPTIMIZER_NEWTON
                        ? quern_newton_iterate(training, &figures, err)
                        : quern_descent_iterate(training, &figures, err));
        if (training->ending) break;
        QUERN_CHECK(validate(trainer, &figures, err));
        if (!isfinite(trainer->probe_loss)) return quern_training_diverged(err);
        commit(trainer, &figures);
        QUERN_CHECK(checkpoint(trainer, err));
        QUERN_CHECK(announce(trainer, &figures, err));
    }
    return QUERN_OK;
}

static quern_status train(struct trainer *trainer, const quern_images *images,
                          const quern_network_train_options *given, quern_error *err)
{
    struct quern_training *training = &trainer->training;
    QUERN_CHECK(quern_training_choose(&training->options, given, trainer->network,
                                      quern_images_describe(images), err));
    trainer->result.optimizer = training->options.optimizer;
    trainer->result.loss = training->options.loss;
    quern_samples_init(&training->samples, sizeof training->samples, images);
    training->samples.count = training->options.limit;
    training->parameters = trainer->network->shape.info.parameters;
    training->penalty = 1 / (training->options.c * (double)training->samples.count);
    QUERN_CHECK(make_trial(trainer, images, err));
    QUERN_CHECK(check_checkpoint(training->options.checkpoint, err));
    QUERN_CHECK(allocate(trainer, err));
    /* The weights that were given are the first to beat. */
    QUERN_CHECK(validate(trainer, &trainer->result.kept, err));
    trainer->kept_probe_loss = trainer->probe_loss;
    QUERN_CHECK(begin_run(trainer, err));
    return iterate(trainer, err);
}

quern_status quern_network_train(quern_network *network, const quern_images *images,
                                 const quern_network_train_options *options,
                                 quern_network_train_result *result, quern_error *err)
{
    QUERN_CHECK(quern_struct_check(result, err));
    struct trainer trainer = {.network = network, .caller_mode = quern_float_mode_enter()};
    struct quern_training *training = &trainer.training;
    trainer.result.kept = blank_figures(0, 0);
    trainer.began = trainer.saved = quern_seconds();
    quern_status st = train(&trainer, images, options, err);
    trainer.result.ending = training->ending;
    if (result) quern_struct_store(result, result->size, &trainer.result, sizeof trainer.result);
    quern_evaluator_free(training->evaluator);
    quern_network_close(training->trial);
    quern_free(training->gradient);
    quern_free(training->vectors);
    quern_free(training->run.moments);
    quern_free(training->order);
    quern_float_mode_restore(trainer.caller_mode);
    return st;
}
