/* SGD's step, and the penalties that go with it. */
#include "solvers/defaults.h"

#include "solvers/sgd/sgd.h"

#include <math.h>

enum { FEWEST_EPOCHS = 8 }; /* by default, for values */

static double within(double value, double low, double high)
{
    return fmax(low, fmin(value, high));
}

/* On the scale of a falling step. */
static double sum_of_steps(const quern_train_options *options)
{
    return options->lr * options->epochs * (options->decay == QUERN_DECAY_CONSTANT ? 2 : 1);
}

/* Factors grow from near 0, the strongest patterns first, so the sum of the steps restrains them as
 * a penalty would. Settles the step so that epochs * lr is `usual_sum`, up to `steepest`, and
 * returns how much the penalties should grow for a longer run than that. */
static double choose_step(quern_train_options *options, double usual_sum, double steepest)
{
    /* A run of very many epochs is often cut short, and must have learned something by then. */
    const double lr = fmin(usual_sum / fmin(options->epochs, 60), steepest);
    quern_settle_real(&options->lr, quern_rounded(options->from ? lr / 2 : lr));
    return within(sqrt(sum_of_steps(options) / usual_sum), 1, QUERN_FULL_GROWTH);
}

/* Full penalties would keep the factors of a short run from growing at all. Penalties that were
 * given, or come from an earlier model, are paid whole. */
static void choose_share(quern_train_options *options, double usual_sum)
{
    bool is_ours = !options->from;
    for (int side = 0; side < 2; side++)
        is_ours &= options->l2[side] == QUERN_AUTO && options->shrink[side] == QUERN_AUTO;
    const double share =
        fmax(sum_of_steps(options) / usual_sum, options->epochs / (double)FEWEST_EPOCHS);
    if (is_ours) quern_settle_real(&options->penalty_share, quern_rounded(fmin(share, 1)));
}

static quern_status choose_for_values(const struct quern_problem *problem,
                                      quern_train_options *options, quern_error *err)
{
    const struct quern_units *units = &problem->units;
    quern_settle_epochs(problem, options, FEWEST_EPOCHS, 20);
    /* Factors grow to fit the farthest value, and a step must stay small beside their square. */
    const double farthest =
        units->binary ? units->spread
                      : fmax(units->max - units->mean, units->mean - units->min) / units->scale;
    const double slope_size = units->curvature * units->spread;
    const double usual_sum = 0.8 / (slope_size * quern_freedom(options));
    const double growth = choose_step(options, usual_sum,
                                      fmin(0.09 / slope_size, 0.8 / (units->curvature * farthest)));
    choose_share(options, usual_sum);
    return quern_defaults_for_values(problem, options, growth, err);
}

static void choose_for_ranking(const struct quern_problem *problem, quern_train_options *options)
{
    quern_settle_integer(&options->bias_rounds, 1);
    quern_settle_real(&options->rival_skew, options->biases ? 4 : 0);
    quern_settle_epochs(problem, options, 15, 30);
    const double growth = choose_step(options, 3, 0.15);
    for (int side = 0; side < 2; side++) {
        quern_settle_real(&options->l2[side],
                          quern_rounded((options->rival_skew > 0 ? 0.025 : 0.01) * growth));
        quern_settle_real(&options->shrink[side], options->rival_skew > 0 ? 0.5 : 0);
        quern_settle_real(&options->bias_l2[side], 0.3);
    }
}

quern_status quern_sgd_defaults(const struct quern_problem *problem, quern_train_options *options,
                                quern_error *err)
{
    const bool ranks = quern_loss_ranks(options->loss);
    const double curvature = ranks ? 0.25 : problem->units.curvature;
    if (options->lr == 0) return QUERN_FAIL(err, QUERN_EINVAL, "SGD needs a step (`lr`) above 0");
    if (ranks)
        choose_for_ranking(problem, options);
    else
        QUERN_CHECK(choose_for_values(problem, options, err));
    const enum quern_isa isa = quern_isa_select();
    if (options->decay == QUERN_DECAY_AUTO) options->decay = QUERN_DECAY_LINEAR;
    if (options->decay == QUERN_DECAY_CONSTANT) options->final_lr = options->lr;
    /* In a short run, the step falls as if it would reach 0 half an epoch after the last. */
    const double fall = options->epochs > 1 ? fmin(2.0 * options->epochs - 1, 10) : 10;
    quern_settle_real(&options->final_lr, quern_rounded(options->lr / fall));
    quern_settle_real(&options->penalty_share, 1);
    quern_settle_real(&options->damping, 0.0015);
    /* A batch may be all one user's, and their steps together must not overshoot. */
    const double safe_batch = 1.6 / (options->lr * curvature);
    const uint32_t batch =
        (uint32_t)within(safe_batch, 1, QUERN_KERNELS_FOR(isa, quern_sgd)->batch_size);
    if (options->batch_size == 0)
        options->batch_size =
            batch < QUERN_QUAD_RATINGS ? batch : batch - batch % QUERN_QUAD_RATINGS;
    return QUERN_OK;
}
