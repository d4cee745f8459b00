/* The public calls of quern/train.h. */
#include "base/options.h"
#include "train/fit.h"
#include "train/recipes.h"
#include "train/tune.h"
#include "train/validation.h"

#include <inttypes.h>
#include <math.h>

static quern_status train_as_given(struct quern_trainer *trainer, quern_model **out,
                                   quern_train_result *result, quern_error *err)
{
    quern_train_options settled;
    QUERN_CHECK(quern_settle_options(trainer, &settled, err));
    QUERN_CHECK(quern_search_briefly(trainer, &settled, err));
    return quern_fit(trainer, &settled, out, result, err);
}

static quern_recipe *const recipes[] = {[QUERN_FOR_NOTHING] = train_as_given,
                                        [QUERN_FOR_LISTS] = quern_train_for_lists,
                                        [QUERN_FOR_RATINGS] = quern_train_for_ratings};

quern_status quern_train(const quern_ratings *data, const quern_train_options *options,
                         quern_model **out, quern_train_result *result, quern_error *err)
{
    struct quern_trainer trainer;
    quern_status st;
    *out = NULL;
    QUERN_CHECK(quern_struct_check(result, err));
    QUERN_TRY(quern_trainer_open(&trainer, data, options, err));
    st = recipes[trainer.given.purpose](&trainer, out, result, err);
done:
    quern_trainer_close(&trainer);
    return st;
}

quern_status quern_tune(const quern_ratings *data, const quern_train_options *options,
                        quern_trial_fn on_trial, quern_model **out, quern_train_result *result,
                        quern_error *err)
{
    struct quern_trainer trainer;
    quern_train_options settled;
    quern_status st;
    *out = NULL;
    QUERN_CHECK(quern_struct_check(result, err));
    QUERN_TRY(quern_trainer_open(&trainer, data, options, err));
    if (trainer.given.purpose)
        QUERN_TRY(QUERN_FAIL(err, QUERN_EINVAL, "training with a `purpose` tunes itself"));
    if (trainer.given.from)
        QUERN_TRY(QUERN_FAIL(err, QUERN_EINVAL, "tuning cannot start from an earlier model"));
    QUERN_TRY(quern_settle_options(&trainer, &settled, err));
    if (trainer.solver->samples)
        QUERN_TRY(QUERN_FAIL(err, QUERN_EINVAL, "`solver=%s` has nothing to tune; train with it",
                             quern_solver_name(settled.solver)));
    QUERN_TRY(quern_search_fully(&trainer, &settled, on_trial, err));
    settled.valid = NULL; /* trials were judged by their last epoch */
    st = quern_fit(&trainer, &settled, out, result, err);
done:
    quern_trainer_close(&trainer);
    return st;
}

static quern_status validate_fold(const struct quern_trainer *trainer,
                                  const quern_train_options *settled,
                                  const struct quern_sample *sample, double *loss, quern_error *err)
{
    struct quern_validation *validation = NULL;
    struct quern_run run;
    quern_status st;
    QUERN_TRY(quern_run_init(&run, trainer->solver, &trainer->problem, settled, sample, err));
    while (run.epochs < (uint32_t)settled->epochs) {
        quern_epoch epoch;
        QUERN_TRY(quern_run_epoch(&run, (uint32_t)settled->epochs, &epoch, err));
    }
    QUERN_TRY(quern_run_finish(&run, err));
    QUERN_TRY(quern_validation_create(trainer, settled->loss, NULL, sample, &validation, err));
    QUERN_TRY(quern_validation_loss(validation, &run, &run.factors, loss, err));
    if (isnan(*loss))
        st = QUERN_FAIL(err, QUERN_EINPUT, "%s has too few ratings for %" PRIu32 " folds",
                        quern_problem_name(&trainer->problem), sample->folds);
done:
    quern_validation_free(validation);
    quern_run_release(&run);
    return st;
}

struct folds {
    uint32_t count;
    double *losses;
};

static quern_status validate_folds(const struct quern_trainer *trainer,
                                   const quern_train_options *settled, void *context,
                                   quern_error *err)
{
    const struct folds *folds = context;
    for (uint32_t fold = 0; fold < folds->count; fold++) {
        const struct quern_sample sample = {
            .seed = settled->seed, .folds = folds->count, .fold = fold};
        QUERN_CHECK(validate_fold(trainer, settled, &sample, &folds->losses[fold], err));
    }
    return QUERN_OK;
}

quern_status quern_cross_validate(const quern_ratings *data, const quern_train_options *options,
                                  uint32_t folds, double *losses, quern_error *err)
{
    struct quern_trainer trainer;
    const quern_train_options *given = &trainer.given;
    quern_train_options settled;
    quern_status st;
    if (folds < 2 || folds > QUERN_MAX_FOLDS)
        return QUERN_FAIL(err, QUERN_EINVAL, "cross-validation takes 2 to %d folds, not %" PRIu32,
                          QUERN_MAX_FOLDS, folds);
    QUERN_TRY(quern_trainer_open(&trainer, data, options, err));
    if (given->valid || given->from || given->checkpoint || given->time_budget > 0 ||
        given->purpose)
        QUERN_TRY(QUERN_FAIL(err, QUERN_EINVAL,
                             "cross-validation takes no validation data, earlier model, checkpoint "
                             "or time budget, and no purpose"));
    QUERN_TRY(quern_settle_options(&trainer, &settled, err));
    QUERN_TRY(quern_search_briefly(&trainer, &settled, err));
    st =
        quern_with_restarts(&trainer, settled, validate_folds, &(struct folds){folds, losses}, err);
done:
    quern_trainer_close(&trainer);
    return st;
}
