/* The options of training: their defaults and their limits. */
#include "base/options.h"
#include "base/sizes.h"
#include "cnn/train.h"

#include <math.h>

static const quern_network_train_options defaults = {.size = sizeof defaults,
                                                     .seed = 1,
                                                     .cg_tolerance = 0.1,
                                                     .cg_steps = 250,
                                                     .damping = 1,
                                                     .damping_drop = 2.0 / 3,
                                                     .damping_boost = 1.5,
                                                     .sufficient_decrease = 1e-4,
                                                     .memory = QUERN_NETWORK_DEFAULT_MEMORY,
                                                     .batch_size = 128,
                                                     .momentum = 0.9,
                                                     .averaging = 0.25,
                                                     .checkpoint_seconds = 60};

enum { NEWTON_ITERATIONS = 100, EPOCHS = 10, IMAGES_PER_SAMPLE = 20 };

void quern_network_train_options_init(quern_network_train_options *options, size_t size)
{
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

quern_optimizer quern_network_optimizer(const quern_network *network)
{
    return network->run.optimizer;
}

/* Whether low <= value < high. */
static bool within(double value, double low, double high)
{
    return value >= low && value < high;
}

static quern_status check_limits(const quern_network_train_options *o, quern_error *err)
{
    const double any = (double)INFINITY;
    const struct {
        bool holds;
        const char *rule;
    } rules[] = {
        {(unsigned)o->optimizer <= QUERN_OPTIMIZER_ADAM, "the optimizer is unknown"},
        {(unsigned)o->loss <= QUERN_NETWORK_LOSS_CROSS_ENTROPY, "the loss is unknown"},
        {o->iterations <= UINT32_MAX, "a run has fewer than 2^32 iterations"},
        {o->c >= 0, "C must be positive"},
        {within(o->cg_tolerance, 0, 1), "CG's tolerance must be at least 0 and below 1"},
        {o->cg_steps > 0, "CG needs at least one step"},
        {within(o->damping, 0, any), "the damping must be finite and not negative"},
        {o->damping_drop > 0 && o->damping_drop <= 1,
         "the damping's drop must be above 0 and at most 1"},
        {within(o->damping_boost, 1, any), "the damping's boost must be finite and at least 1"},
        {within(o->sufficient_decrease, 0, 1),
         "the sufficient decrease must be at least 0 and below 1"},
        {o->batch_size > 0, "a batch needs at least one image"},
        {within(o->lr, 0, any), "the learning rate must be finite and positive"},
        {within(o->decay, 0, any), "the decay must be finite and not negative"},
        {within(o->momentum, 0, 1), "the momentum must be at least 0 and below 1"},
        {o->averaging >= 0 && o->averaging <= 1, "the averaging must be from 0 to 1"},
        {o->checkpoint_seconds >= 0, "the time between checkpoints must not be negative"},
    };
    for (size_t i = 0; i < QUERN_LENGTH(rules); i++)
        if (!rules[i].holds) return QUERN_FAIL(err, QUERN_EINVAL, "%s", rules[i].rule);
    return QUERN_OK;
}

/* Settles the optimizer and the loss, and so whether the network's run goes on. */
static void choose_method(quern_network_train_options *options, const struct quern_network_run *run)
{
    if (!options->optimizer)
        options->optimizer = run->optimizer ? run->optimizer : QUERN_OPTIMIZER_NEWTON;
    bool same = options->optimizer == run->optimizer;
    if (!options->loss && same) options->loss = run->loss;
    options->restart = options->restart || !same || options->loss != run->loss;
}

quern_status quern_training_choose(quern_network_train_options *options,
                                   const quern_network_train_options *given,
                                   const quern_network *network, const quern_images_info *images,
                                   quern_error *err)
{
    *options = defaults;
    QUERN_CHECK(quern_struct_load(options, sizeof *options, given, err));
    QUERN_CHECK(check_limits(options, err));
    choose_method(options, &network->run);

    bool newton = options->optimizer == QUERN_OPTIMIZER_NEWTON;
    uint64_t done = network->shape.info.iterations, planned = network->run.planned;
    if (!options->loss)
        options->loss = newton || images->targets ? QUERN_NETWORK_LOSS_SQUARED
                                                  : QUERN_NETWORK_LOSS_CROSS_ENTROPY;
    if (!options->iterations && !options->restart && done < planned)
        options->iterations = planned - done;
    if (!options->iterations) options->iterations = newton ? NEWTON_ITERATIONS : EPOCHS;
    if (options->c == 0) options->c = newton ? 0.01 : (double)INFINITY;
    if (options->lr == 0) options->lr = options->optimizer == QUERN_OPTIMIZER_ADAM ? 0.001 : 0.01;
    options->limit = options->limit ? quern_min(options->limit, images->count) : images->count;
    options->sample_size = options->sample_size ? quern_min(options->sample_size, options->limit)
                                                : quern_div_up(options->limit, IMAGES_PER_SAMPLE);
    return QUERN_OK;
}
