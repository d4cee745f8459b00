#include "train/options.h"

#include "base/options.h"
#include "base/sizes.h"

#include <float.h>
#include <math.h>

void quern_train_options_init(quern_train_options *options, size_t size)
{
    const quern_train_options defaults = {
        .rank = QUERN_AUTO,
        .biases = QUERN_AUTO,
        .nonnegative = QUERN_AUTO,
        .clip = QUERN_AUTO,
        .threshold = NAN,
        .confidence = QUERN_AUTO,
        .l2 = {QUERN_AUTO, QUERN_AUTO},
        .shrink = {QUERN_AUTO, QUERN_AUTO},
        .l1 = {QUERN_AUTO, QUERN_AUTO},
        .bias_l2 = {QUERN_AUTO, QUERN_AUTO},
        .bias_shrink = {QUERN_AUTO, QUERN_AUTO},
        .epochs = QUERN_AUTO,
        .lr = QUERN_AUTO,
        .final_lr = QUERN_AUTO,
        .damping = QUERN_AUTO,
        .deviation = QUERN_AUTO,
        .bias_rounds = QUERN_AUTO,
        .rival_skew = QUERN_AUTO,
        .search = true,
        .seed = 1,
        .patience = QUERN_AUTO,
        .checkpoint_seconds = 60,
    };
    quern_struct_store(options, size, &defaults, sizeof defaults);
}

quern_status quern_train_options_check(const quern_train_options *options, quern_error *err)
{
    const double most = 1e30;
    const struct {
        const char *name;
        double value, min, max;
        bool may_be_auto;
    } ranges[] = {
        {"solver", options->solver, 0, QUERN_SOLVER_ALS, false},
        {"rank", options->rank, 0, QUERN_MAX_RANK, true},
        {"biases", options->biases, 0, 1, true},
        {"nonnegative", options->nonnegative, 0, 1, true},
        {"clip", options->clip, 0, 1, true},
        {"threshold", isnan(options->threshold) ? 0 : options->threshold, -FLT_MAX, FLT_MAX, false},
        {"confidence", options->confidence, 0, most, true},
        {"l2 of users", options->l2[QUERN_USERS], 0, most, true},
        {"l2 of items", options->l2[QUERN_ITEMS], 0, most, true},
        {"shrink of users", options->shrink[QUERN_USERS], 0, most, true},
        {"shrink of items", options->shrink[QUERN_ITEMS], 0, most, true},
        {"l1 of users", options->l1[QUERN_USERS], 0, most, true},
        {"l1 of items", options->l1[QUERN_ITEMS], 0, most, true},
        {"bias_l2 of users", options->bias_l2[QUERN_USERS], 0, most, true},
        {"bias_l2 of items", options->bias_l2[QUERN_ITEMS], 0, most, true},
        {"bias_shrink of users", options->bias_shrink[QUERN_USERS], 0, most, true},
        {"bias_shrink of items", options->bias_shrink[QUERN_ITEMS], 0, most, true},
        {"epochs", options->epochs, 1, INT32_MAX, true},
        {"lr", options->lr, 0, most, true},
        {"final_lr", options->final_lr, 0, most, true},
        {"decay", options->decay, 0, QUERN_DECAY_CONSTANT, false},
        {"damping", options->damping, 0, most, true},
        {"deviation", options->deviation, 0, most, true},
        {"bias_rounds", options->bias_rounds, 0, 1000, true},
        {"rival_skew", options->rival_skew, 0, QUERN_MAX_RIVAL_SKEW, true},
        {"schedule", options->schedule, 0, QUERN_SCHEDULE_STRATA, false},
        {"batch_size", options->batch_size, 0, QUERN_MAX_BATCH_SIZE, false},
        {"time_budget", options->time_budget, 0, INFINITY, false},
        {"patience", options->patience, 0, INT32_MAX, true},
        {"checkpoint_seconds", options->checkpoint_seconds, 0, INFINITY, false},
    };
    if (!quern_loss_name(options->loss))
        return QUERN_FAIL(err, QUERN_EINVAL, "the option loss is %d, which is no loss",
                          (int)options->loss);
    for (size_t i = 0; i < QUERN_LENGTH(ranges); i++) {
        const double value = ranges[i].value;
        if ((value >= ranges[i].min && value <= ranges[i].max) ||
            (ranges[i].may_be_auto && value == QUERN_AUTO))
            continue;
        return QUERN_FAIL(err, QUERN_EINVAL, "the option %s is %g, but must be from %g to %g",
                          ranges[i].name, value, ranges[i].min, ranges[i].max);
    }
    if (options->decay == QUERN_DECAY_EXPONENTIAL && options->final_lr == 0)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "an exponential decay cannot reach a step of 0: raise --final-lr");
    return QUERN_OK;
}

void quern_train_options_follow(quern_train_options *options, const quern_model_spec *spec)
{
    quern_settle_integer(&options->biases, spec->biases);
    quern_settle_integer(&options->nonnegative, spec->nonnegative);
    quern_settle_integer(&options->clip, spec->clip);
    quern_settle_real(&options->confidence, spec->confidence);
    if (options->biases)
        quern_settle_real(&options->rival_skew, fmin(spec->rival_skew, QUERN_MAX_RIVAL_SKEW));
    if (isnan(options->threshold)) options->threshold = spec->threshold;
    for (int side = 0; side < 2; side++) {
        quern_settle_real(&options->l2[side], spec->l2[side]);
        quern_settle_real(&options->shrink[side], spec->shrink[side]);
        quern_settle_real(&options->l1[side], spec->l1[side]);
        if (!spec->biases) continue; /* new ones get the usual penalties */
        quern_settle_real(&options->bias_l2[side], spec->bias_l2[side]);
        quern_settle_real(&options->bias_shrink[side], spec->bias_shrink[side]);
    }
}

quern_model_spec quern_train_spec(const struct quern_trainer *trainer,
                                  const quern_train_options *settled)
{
    const struct quern_units *units = &trainer->units;
    quern_model_spec spec = {.size = sizeof spec,
                             .rank = (uint32_t)settled->rank,
                             .loss = settled->loss,
                             .solver = settled->solver,
                             .biases = settled->biases,
                             .nonnegative = settled->nonnegative,
                             .clip = settled->clip,
                             .mean = units->mean,
                             .data_mean = units->data_mean,
                             .scale = units->scale,
                             .min = units->min,
                             .max = units->max,
                             .threshold = isnan(settled->threshold) ? 0 : settled->threshold,
                             .confidence = settled->confidence,
                             .rival_skew = settled->rival_skew,
                             .seed = settled->seed,
                             .ratings = trainer->info->count};
    for (int side = 0; side < 2; side++) {
        spec.l2[side] = settled->l2[side];
        spec.shrink[side] = settled->shrink[side];
        spec.l1[side] = settled->l1[side];
        spec.bias_l2[side] = settled->bias_l2[side];
        spec.bias_shrink[side] = settled->bias_shrink[side];
    }
    return spec;
}

bool quern_lower_step(const struct quern_trainer *trainer, quern_train_options *settled,
                      int restarts)
{
    enum { MOST_RESTARTS = 4 };
    if (trainer->given.lr != QUERN_AUTO || trainer->given.final_lr != QUERN_AUTO ||
        settled->solver != QUERN_SOLVER_SGD || restarts == MOST_RESTARTS)
        return false;
    settled->lr = quern_rounded(settled->lr / 4);
    settled->final_lr = quern_rounded(settled->final_lr / 4);
    return true;
}

double quern_rounded(double value)
{
    if (value == 0) return 0;
    const double digits = 2 - floor(log10(fabs(value))), power = pow(10, fabs(digits));
    return digits > 0 ? round(value * power) / power : round(value / power) * power;
}
