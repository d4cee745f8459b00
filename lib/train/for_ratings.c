/* The recipe for ratings: Gibbs sampling, unless a held-out tenth shows that SGD does better. That
 * happens where the values are far from what the sampler's model assumes. */
#include "base/sizes.h"
#include "solvers/defaults.h"
#include "train/fit.h"
#include "train/options.h"
#include "train/recipes.h"
#include "train/tune.h"
#include "train/validation.h"

#include <math.h>

enum { FOLDS = 10, FEWEST_RATINGS = 1000, MOST_SWEEPS = 60, SWEEPS_PER_LOOK = 5 };

/* More than a search of SGD's options usually gains. */
static const double CLEAR_LEAD = 0.01;

/* Of a time budget, for each of the two trials. */
static const double BUDGET_SHARE = 1.0 / 6;

struct trials {
    const struct quern_trainer *trainer;
    struct quern_sample sample;
    struct quern_validation *validation;
};

/* Sets *loss to the held-out loss after the last epoch, or as soon as it is below `enough`. */
static quern_status try_solver(const struct trials *trials, const quern_train_options *settled,
                               uint32_t epochs, double enough, double *loss, quern_error *err)
{
    const struct quern_trainer *trainer = trials->trainer;
    const double deadline = quern_seconds() + (trainer->deadline - trainer->began) * BUDGET_SHARE;
    struct quern_run run;
    quern_status st;
    *loss = INFINITY;
    QUERN_TRY(quern_run_init(&run, quern_solver_table(settled->solver), &trainer->problem, settled,
                             &trials->sample, err));
    run.deadline = deadline;
    for (bool last = false; !last && !(*loss < enough);) {
        quern_epoch epoch;
        QUERN_TRY(quern_run_epoch(&run, epochs, &epoch, err));
        last = run.epochs == epochs || quern_seconds() >= deadline;
        if (!last && (enough == 0 || run.epochs % SWEEPS_PER_LOOK != 0)) continue;
        quern_run_show(&run);
        QUERN_TRY(quern_validation_loss(trials->validation, &run, &run.factors, loss, err));
    }
done:
    quern_run_release(&run);
    return st;
}

/* What plain training would use, but with a result that does not depend on the threads. */
static quern_status settle_plain(const struct quern_trainer *trainer,
                                 const quern_train_options *sampled, quern_train_options *plain,
                                 quern_error *err)
{
    *plain = trainer->given;
    plain->solver = QUERN_SOLVER_SGD;
    plain->schedule = QUERN_SCHEDULE_STRATA;
    plain->loss = sampled->loss;
    plain->biases = sampled->biases;
    plain->nonnegative = sampled->nonnegative;
    plain->clip = sampled->clip;
    QUERN_CHECK(
        quern_choose_defaults(quern_solver_table(plain->solver), &trainer->problem, plain, err));
    quern_clear_unused(plain);
    return QUERN_OK;
}

/* Replaces *settled by the options of plain training if those win by more than chance. */
static quern_status choose_solver(struct quern_trainer *trainer, quern_train_options *settled,
                                  quern_error *err)
{
    struct trials trials = {trainer, {.seed = settled->seed, .folds = FOLDS}};
    const double chance = 0.25 / sqrt((double)trainer->problem.info->count / FOLDS);
    quern_train_options plain;
    double by_sgd, by_gibbs;
    quern_status st;
    QUERN_CHECK(settle_plain(trainer, settled, &plain, err));
    QUERN_CHECK(quern_validation_create(trainer, settled->loss, NULL, &trials.sample,
                                        &trials.validation, err));
    st = try_solver(&trials, &plain, (uint32_t)plain.epochs, 0, &by_sgd, err);
    if (st == QUERN_OK)
        st = try_solver(&trials, settled,
                        (uint32_t)quern_min(MOST_SWEEPS, (uint32_t)settled->epochs),
                        by_sgd * (1 - CLEAR_LEAD), &by_gibbs, err);
    quern_validation_free(trials.validation);
    if (st == QUERN_EDIVERGED) return QUERN_OK; /* SGD's step was too large */
    if (st != QUERN_OK || !(by_sgd * (1 + chance) < by_gibbs)) return st;
    QUERN_WARN(trainer, QUERN_WARNING_PLAIN_MODEL, trainer->problem.data.ratings,
               "on a held-out tenth, SGD has an RMSE of %.4g and Gibbs sampling %.4g, so SGD makes "
               "the model, which has no spreads; `solver=gibbs` overrides this",
               by_sgd, by_gibbs);
    *settled = plain;
    trainer->solver = quern_solver_table(plain.solver);
    return quern_search_briefly(trainer, settled, err);
}

quern_status quern_train_for_ratings(struct quern_trainer *trainer, quern_model **out,
                                     quern_train_result *result, quern_error *err)
{
    quern_train_options *given = &trainer->given, settled;
    const bool is_free = given->solver == QUERN_SOLVER_AUTO && given->search && !given->from &&
                         !given->features[QUERN_USERS] && !given->features[QUERN_ITEMS];
    if (trainer->problem.info->implicit)
        return QUERN_FAIL(err, QUERN_EINPUT,
                          "%s has no ratings to predict, only what was chosen; use `purpose=lists`",
                          quern_problem_name(&trainer->problem));
    if ((given->solver && given->solver != QUERN_SOLVER_GIBBS) ||
        (given->loss && given->loss != QUERN_LOSS_SQUARED))
        return QUERN_FAIL(err, QUERN_EINVAL,
                          "`purpose=ratings` chooses the `solver` and the `loss`; leave them out");
    /* A checkpoint names the solver that was chosen. */
    if (!given->from || !quern_model_describe(given->from)->is_checkpoint)
        given->solver = QUERN_SOLVER_GIBBS;
    QUERN_CHECK(quern_settle_options(trainer, &settled, err));
    if (is_free && trainer->problem.info->count >= FEWEST_RATINGS)
        QUERN_CHECK(choose_solver(trainer, &settled, err));
    settled.purpose = QUERN_FOR_NOTHING; /* these options repeat the run without the trials */
    return quern_fit(trainer, &settled, out, result, err);
}
