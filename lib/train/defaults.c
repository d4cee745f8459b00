#include "train/defaults.h"

#include "base/sizes.h"
#include "kernels/sgd.h"
#include "solvers/als/als.h"
#include "solvers/sgd/biases.h"
#include "train/checkpoint.h"
#include "train/options.h"
#include "train/screen.h"
#include "train/units.h"
#include "train/unused.h"

#include <inttypes.h>
#include <math.h>

enum { DEFAULT_RANK = 64 };

static double within(double value, double low, double high)
{
    return fmax(low, fmin(value, high));
}

static quern_status choose_loss(const struct quern_trainer *trainer, quern_train_options *options,
                                const quern_model_spec *earlier, quern_error *err)
{
    const quern_ratings_info *info = trainer->info;
    if (earlier && options->loss == QUERN_LOSS_AUTO) options->loss = earlier->loss;
    if (earlier && options->loss == earlier->loss && options->solver == QUERN_SOLVER_AUTO)
        options->solver = earlier->solver;
    if (options->loss == QUERN_LOSS_AUTO)
        options->loss = !info->implicit                       ? QUERN_LOSS_SQUARED
                        : options->solver == QUERN_SOLVER_SGD ? QUERN_LOSS_BPR
                                                              : QUERN_LOSS_CONFIDENCE;
    const bool needs_als = options->loss == QUERN_LOSS_CONFIDENCE;
    if (options->solver == QUERN_SOLVER_AUTO)
        options->solver = needs_als ? QUERN_SOLVER_ALS : QUERN_SOLVER_SGD;
    if (options->loss != QUERN_LOSS_SQUARED && needs_als != (options->solver == QUERN_SOLVER_ALS))
        return QUERN_FAIL(err, QUERN_EINVAL, "the %s loss needs --solver %s",
                          quern_loss_name(options->loss), needs_als ? "als" : "sgd");
    return QUERN_OK;
}

static quern_status choose_form(const struct quern_trainer *trainer, quern_train_options *options,
                                quern_error *err)
{
    const quern_loss loss = options->loss;
    const quern_ratings_info *info = trainer->info;
    if (options->loss == QUERN_LOSS_KL && (info->min < 0 || info->max == 0))
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "the kl loss needs values from 0 up, not all 0, and those of %s go from "
                          "%g to %g: choose another --loss",
                          quern_file_name(quern_ratings_file(trainer->data.ratings)), info->min,
                          info->max);
    const bool scores_are_values = !quern_loss_is_binary(loss) && !quern_loss_ranks(loss);
    /* Where clipping cannot keep KL's scores positive, the factors have to. */
    const bool needs_signs = loss == QUERN_LOSS_KL && trainer->info->min == 0;
    quern_settle_integer(&options->nonnegative, needs_signs && options->rank != 0);
    quern_settle_integer(&options->biases,
                         loss != QUERN_LOSS_CONFIDENCE && !(needs_signs && options->nonnegative));
    quern_settle_integer(&options->clip, scores_are_values);
    if (options->biases && loss == QUERN_LOSS_CONFIDENCE)
        return QUERN_FAIL(err, QUERN_EINVAL, "the confidence loss has no biases");
    if (options->biases && options->no_mean)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "biases are measured from the mean: leave out --biases or --no-mean");
    if (options->clip && !scores_are_values)
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "the scores of the %s loss are not values, so they cannot be clipped",
                          quern_loss_name(loss));
    if (options->rank == 0 && !options->biases)
        return QUERN_FAIL(err, QUERN_EINVAL, "with rank 0 and no biases there is nothing to train");
    if (options->solver == QUERN_SOLVER_SGD && options->lr == 0)
        return QUERN_FAIL(err, QUERN_EINVAL, "SGD needs a step (--lr) above 0");
    return quern_refuse_unused(&trainer->given, options, err);
}

/* Small sets get more epochs, as they cost little. */
static int32_t affordable_epochs(const quern_ratings_info *info, double least, double most)
{
    return (int32_t)within(40e6 / (double)info->count, least, most);
}

/* Factors grow from near 0, the strongest patterns first, so the sum of the steps restrains them as
 * a penalty would. Settles the step so that epochs * lr is `usual_sum`, up to `steepest`, and
 * returns how much the penalties should grow for a longer run than that. */
static double choose_step(quern_train_options *options, double usual_sum, double steepest)
{
    if (options->solver == QUERN_SOLVER_ALS) return 1.7; /* it goes all the way */
    /* A run of very many epochs is often cut short, and must have learned something by then. */
    const double lr = fmin(usual_sum / fmin(options->epochs, 60), steepest);
    quern_settle_real(&options->lr, quern_rounded(options->from ? lr / 2 : lr));
    const double sum =
        options->lr * options->epochs * (options->decay == QUERN_DECAY_CONSTANT ? 2 : 1);
    return within(sqrt(sum / usual_sum), 1, 1.7);
}

/* Whether the file will not stay in memory. Solving for the items' biases jumps all over it. */
static bool is_streamed(const struct quern_trainer *trainer)
{
    size_t bytes;
    (void)quern_file_bytes(quern_ratings_file(trainer->data.ratings), &bytes);
    return trainer->given.drop_pages ||
           quern_require_memory(quern_mul(2, bytes), "the file", NULL) != QUERN_OK;
}

static quern_status choose_for_values(const struct quern_trainer *trainer,
                                      quern_train_options *options, quern_error *err)
{
    enum { STUDIED_RATINGS = 250000, MANY_RATINGS = 2000000 };
    const quern_ratings_info *info = trainer->info;
    const struct quern_units *units = &trainer->units;
    const uint64_t blocks =
        quern_div_up((uint64_t)STUDIED_RATINGS * info->user_blocks, info->count);
    struct quern_bias_evidence evidence;
    QUERN_CHECK(quern_biases_study(trainer, (uint32_t)quern_min(blocks, info->user_blocks),
                                   &evidence, err));
    if (is_streamed(trainer)) quern_settle_integer(&options->bias_rounds, 0);
    quern_settle_integer(&options->bias_rounds, info->count > MANY_RATINGS ? 1 : 4);
    quern_settle_integer(&options->epochs, affordable_epochs(info, 8, 20));

    /* Factors grow to fit the farthest value, and a step must stay small beside their square. */
    const double farthest =
        units->binary ? units->spread
                      : fmax(units->max - units->mean, units->mean - units->min) / units->scale;
    const double slope_size = units->curvature * units->spread;
    /* Factors of one sign have half the directions to grow in, and so half the noise to learn. */
    const double freedom = options->nonnegative ? 0.6 : 1;
    const double growth = choose_step(options, 0.8 / (slope_size * freedom),
                                      fmin(0.09 / slope_size, 0.8 / (units->curvature * farthest)));
    const double penalty = units->curvature * fmax(evidence.noise, 0.1) * freedom * growth;
    /* Where factors must supply the mean, shrinking a rare id's would drag its scores to 0. */
    const bool plain_product = units->mean == 0 && (options->nonnegative || options->no_mean) &&
                               !units->binary && info->mean > 0;
    for (int side = 0; side < 2; side++) {
        quern_settle_real(
            &options->l2[side],
            quern_rounded((plain_product && options->nonnegative ? 0.12 : 0.032) * penalty));
        quern_settle_real(&options->shrink[side],
                          quern_rounded((plain_product ? 0.4 : 4.7) * penalty));
        quern_settle_real(&options->bias_shrink[side],
                          quern_rounded(units->curvature * evidence.shrink[side]));
    }
    if (plain_product && options->rank > 0) /* so that scores start at the mean */
        quern_settle_real(&options->deviation,
                          quern_rounded(sqrt(info->mean / units->scale / (3.0 * options->rank))));
    return QUERN_OK;
}

static void choose_for_bpr(const quern_ratings_info *info, quern_train_options *options)
{
    quern_settle_integer(&options->bias_rounds, 1);
    quern_settle_real(&options->rival_skew, options->biases ? 4 : 0);
    quern_settle_integer(&options->epochs, affordable_epochs(info, 15, 30));
    const double growth = choose_step(options, 3, 0.15);
    for (int side = 0; side < 2; side++) {
        quern_settle_real(&options->l2[side],
                          quern_rounded((options->rival_skew > 0 ? 0.025 : 0.01) * growth));
        quern_settle_real(&options->shrink[side], options->rival_skew > 0 ? 0.5 : 0);
        quern_settle_real(&options->bias_l2[side], 0.3);
    }
}

static quern_status choose_for_confidence(const struct quern_trainer *trainer,
                                          quern_train_options *options, quern_error *err)
{
    struct quern_als_defaults suited;
    QUERN_CHECK(quern_als_choose(trainer->data.ratings, &suited, err));
    quern_settle_integer(&options->rank, suited.rank);
    quern_settle_integer(&options->epochs, suited.epochs);
    quern_settle_real(&options->confidence, quern_rounded(suited.confidence));
    quern_settle_real(&options->deviation, quern_rounded(suited.deviation));
    for (int side = 0; side < 2; side++) {
        quern_settle_real(&options->l2[side], quern_rounded(suited.l2));
        quern_settle_real(&options->shrink[side], quern_rounded(suited.shrink));
    }
    return QUERN_OK;
}

static void choose_the_rest(quern_train_options *options)
{
    for (int side = 0; side < 2; side++) {
        quern_settle_real(&options->shrink[side], 0);
        quern_settle_real(&options->l1[side], 0);
        quern_settle_real(&options->bias_l2[side], 0);
        quern_settle_real(&options->bias_shrink[side], 0);
    }
    quern_settle_real(&options->confidence, 0);
    quern_settle_real(&options->rival_skew, 0);
    quern_settle_integer(&options->bias_rounds, 0);
    quern_settle_real(&options->deviation, quern_rounded(0.16 / sqrt(fmax(options->rank, 1))));
    /* A falling step gains most at the end, so a pause in the middle is no reason to stop. */
    quern_settle_integer(&options->patience, (int32_t)fmax(3, options->epochs / 4.0));
}

static void choose_the_steps(quern_train_options *options, double curvature)
{
    const enum quern_isa isa = quern_isa_select();
    if (options->decay == QUERN_DECAY_AUTO) options->decay = QUERN_DECAY_LINEAR;
    if (options->decay == QUERN_DECAY_CONSTANT) options->final_lr = options->lr;
    quern_settle_real(&options->final_lr, quern_rounded(options->lr / 10));
    quern_settle_real(&options->damping, 0.0015);
    /* A batch may be all one user's, and their steps together must not overshoot. */
    const double safe_batch = 1.6 / (options->lr * curvature);
    if (options->batch_size == 0)
        options->batch_size =
            (uint32_t)within(safe_batch, 1, QUERN_KERNELS_FOR(isa, quern_sgd)->batch_size);
}

quern_status quern_settle_options(struct quern_trainer *trainer, quern_train_options *settled,
                                  quern_error *err)
{
    const quern_model *from = trainer->given.from;
    const quern_model_spec *earlier = from ? quern_model_describe(from)->spec : NULL;
    *settled = trainer->given;
    QUERN_CHECK(quern_checkpoint_load(trainer, settled, err));
    QUERN_CHECK(choose_loss(trainer, settled, earlier, err));
    if (earlier) {
        settled->keep_seen |= quern_model_describe(from)->has_seen;
        quern_settle_integer(&settled->rank, earlier->rank);
        if ((uint32_t)settled->rank != earlier->rank)
            return QUERN_FAIL(err, QUERN_EINVAL,
                              "%s has rank %" PRIu32 ", which continuing it cannot change",
                              quern_file_name(quern_model_file(from)), earlier->rank);
        if (earlier->loss != settled->loss) earlier = NULL;
    }
    if (settled->no_mean) quern_settle_integer(&settled->biases, 0);
    if (earlier) quern_train_options_follow(settled, earlier);
    QUERN_CHECK(quern_screen_data(trainer, settled, err));
    QUERN_CHECK(choose_form(trainer, settled, err));
    QUERN_CHECK(quern_units_find(trainer, settled, earlier, err));
    return quern_choose_defaults(trainer, settled, err);
}

quern_status quern_choose_defaults(const struct quern_trainer *trainer,
                                   quern_train_options *settled, quern_error *err)
{
    if (settled->loss == QUERN_LOSS_CONFIDENCE)
        QUERN_CHECK(choose_for_confidence(trainer, settled, err));
    quern_settle_integer(&settled->rank, DEFAULT_RANK);
    if (settled->loss == QUERN_LOSS_BPR) choose_for_bpr(trainer->info, settled);
    if (!quern_loss_ranks(settled->loss)) QUERN_CHECK(choose_for_values(trainer, settled, err));
    choose_the_rest(settled);
    if (settled->solver == QUERN_SOLVER_SGD)
        choose_the_steps(settled,
                         settled->loss == QUERN_LOSS_BPR ? 0.25 : trainer->units.curvature);
    quern_clear_unused(settled);
    return QUERN_OK;
}
