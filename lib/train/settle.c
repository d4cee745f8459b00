/* From the options that were given to those that a run uses. */
#include "solvers/defaults.h"
#include "train/checkpoint.h"
#include "train/options.h"

#include <inttypes.h>
#include <math.h>

static quern_status choose_method(const quern_ratings_info *info, quern_train_options *options,
                                  const quern_model_spec *earlier, quern_error *err)
{
    if (earlier && options->loss == QUERN_LOSS_AUTO) options->loss = earlier->loss;
    if (earlier && options->loss == earlier->loss && options->solver == QUERN_SOLVER_AUTO)
        options->solver = earlier->solver;
    if (options->loss == QUERN_LOSS_AUTO)
        options->loss = !info->implicit   ? QUERN_LOSS_SQUARED
                        : options->solver ? quern_solver_table(options->solver)->implicit_loss
                                          : QUERN_LOSS_CONFIDENCE;
    const struct quern_loss_traits *loss = quern_loss_traits(options->loss);
    quern_solver usual = QUERN_SOLVER_AUTO + 1;
    while (!quern_solver_table(usual)->fits(loss))
        usual++;
    if (options->solver == QUERN_SOLVER_AUTO) options->solver = usual;
    if (quern_solver_table(options->solver)->fits(loss)) return QUERN_OK;
    return QUERN_FAIL(err, QUERN_EINVAL, "the %s loss needs `solver=%s`", loss->name,
                      quern_solver_name(usual));
}

/* Gives auto options the values that `spec` was trained with. */
static void follow(quern_train_options *options, const quern_model_spec *spec)
{
    quern_settle_integer(&options->biases, spec->biases);
    quern_settle_integer(&options->nonnegative, spec->nonnegative);
    quern_settle_integer(&options->clip, spec->clip);
    quern_settle_real(&options->confidence, spec->confidence);
    if (options->biases)
        quern_settle_real(&options->rival_skew, fmin(spec->rival_skew, QUERN_MAX_RIVAL_SKEW));
    if (isnan(options->threshold)) options->threshold = spec->threshold;
    for (int side = 0; side < 2 && !quern_solver_table(spec->solver)->samples; side++) {
        quern_settle_real(&options->l2[side], spec->l2[side]);
        quern_settle_real(&options->shrink[side], spec->shrink[side]);
        quern_settle_real(&options->l1[side], spec->l1[side]);
        if (!spec->biases) continue; /* new ones get the usual penalties */
        quern_settle_real(&options->bias_l2[side], spec->bias_l2[side]);
        quern_settle_real(&options->bias_shrink[side], spec->bias_shrink[side]);
    }
}

/* Which parts the model has, and what its factors and predictions are kept within. */
static quern_status choose_form(const struct quern_problem *problem, quern_train_options *options,
                                quern_error *err)
{
    const struct quern_loss_traits *loss = quern_loss_traits(options->loss);
    const quern_ratings_info *info = problem->info;
    if (loss->positive && (info->min < 0 || info->max == 0))
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "the %s loss needs values from 0 up, not all 0, and those of %s go from "
                          "%g to %g: choose another `loss`",
                          loss->name, quern_problem_name(problem), info->min, info->max);
    /* Where clipping cannot keep the scores positive, the factors have to. */
    const bool needs_signs = loss->positive && info->min == 0;
    quern_settle_integer(&options->nonnegative, needs_signs && options->rank != 0);
    quern_settle_integer(&options->biases,
                         !loss->all_pairs && !(needs_signs && options->nonnegative));
    quern_settle_integer(&options->clip, loss->target == QUERN_TARGET_VALUE);
    if (options->biases && loss->all_pairs)
        return QUERN_FAIL(err, QUERN_EINVAL, "the %s loss has no biases", loss->name);
    return QUERN_OK;
}

/* What is wrong with these options together, or NULL. */
static const char *conflict_in(const quern_train_options *given, const quern_train_options *settled)
{
    if (settled->biases && settled->no_mean)
        return "biases are measured from the mean: leave out `biases` or `no_mean`";
    if (!settled->biases && quern_solver_table(settled->solver)->samples)
        return "this solver always has `biases`";
    if (settled->rank == 0 && !settled->biases)
        return "with rank 0 and no biases there is nothing to train";
    if (given->decay == QUERN_DECAY_EXPONENTIAL && given->final_lr == 0)
        return "an exponential decay cannot reach a step of 0: raise `final_lr`";
    if (settled->decay == QUERN_DECAY_CONSTANT && given->final_lr != QUERN_AUTO &&
        given->final_lr != given->lr)
        return "`final_lr` would do nothing, as the step is constant";
    if (quern_loss_ranks(settled->loss) && given->bias_rounds > 1)
        return "`bias_rounds` would do nothing, as a ranking starts its biases in one round; give "
               "0 or 1";
    return NULL;
}

quern_status quern_settle_options(struct quern_trainer *trainer, quern_train_options *settled,
                                  quern_error *err)
{
    struct quern_problem *problem = &trainer->problem;
    const quern_model *from = trainer->given.from;
    const quern_model_spec *earlier = from ? quern_model_describe(from)->spec : NULL;
    *settled = trainer->given;
    QUERN_CHECK(quern_checkpoint_load(trainer, settled, err));
    QUERN_CHECK(choose_method(problem->info, settled, earlier, err));
    trainer->solver = quern_solver_table(settled->solver);
    if (earlier && trainer->solver->samples && trainer->resumed_epochs == 0)
        return QUERN_FAIL(
            err, QUERN_EINVAL,
            "`solver=%s` can resume its own checkpoints, but cannot continue %s; train "
            "afresh, fold the new ratings in, or use `solver=sgd`",
            quern_solver_name(settled->solver), quern_file_name(quern_model_file(from)));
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
    if (earlier) follow(settled, earlier);
    QUERN_CHECK(quern_screen_data(trainer, settled, err));
    QUERN_CHECK(choose_form(problem, settled, err));
    QUERN_CHECK(quern_refuse_unused(&trainer->given, settled, err));
    const char *conflict = conflict_in(&trainer->given, settled);
    if (conflict) return QUERN_FAIL(err, QUERN_EINVAL, "%s", conflict);
    QUERN_CHECK(quern_units_find(problem, settled, earlier, err));
    QUERN_CHECK(quern_choose_defaults(trainer->solver, problem, settled, err));
    quern_clear_unused(settled);
    return QUERN_OK;
}
