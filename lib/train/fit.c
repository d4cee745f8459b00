#include "train/fit.h"

#include "base/options.h"
#include "serve/place.h"
#include "solvers/defaults.h"
#include "train/checkpoint.h"
#include "train/validation.h"

#include <math.h>

struct fit {
    const struct quern_trainer *trainer;
    struct quern_run run;
    struct quern_validation *validation; /* NULL without validation data */
    struct quern_factors best;           /* a copy, while later epochs try to beat it */
    quern_train_result result;
    double last_checkpoint;
};

double quern_finishing_seconds(const struct quern_trainer *trainer,
                               const quern_train_options *settled)
{
    const double bytes =
        (double)quern_factors_bytes((uint32_t)settled->rank, trainer->problem.rows.count);
    const double seen = settled->keep_seen ? (double)trainer->problem.info->count : 0;
    return 0.01 + bytes * 5e-9 + seen * 40e-9;
}

static quern_status keep_best(struct fit *fit, quern_error *err)
{
    const struct quern_factors *factors = &fit->run.factors;
    if (!fit->best.rows[QUERN_USERS])
        QUERN_CHECK(quern_factors_alloc(&fit->best, factors->rank, factors->count, err));
    quern_factors_copy(&fit->best, factors);
    return QUERN_OK;
}

/* Only a kept epoch is saved, so a resumed run ends with the epoch that an unbroken one keeps. */
static quern_status save_if_due(struct fit *fit, quern_epoch *epoch, quern_error *err)
{
    const quern_train_options *settled = &fit->run.settled;
    const double now = quern_seconds();
    if (!settled->checkpoint || fit->result.kept_epoch != epoch->epoch ||
        epoch->epoch == (uint32_t)settled->epochs || now >= fit->run.deadline ||
        now - fit->last_checkpoint < settled->checkpoint_seconds)
        return QUERN_OK;
    quern_run_show(&fit->run);
    QUERN_CHECK(quern_checkpoint_save(fit->trainer, &fit->run, err));
    fit->last_checkpoint = quern_seconds();
    epoch->save = fit->last_checkpoint - now;
    return QUERN_OK;
}

static quern_status judge_epoch(struct fit *fit, quern_epoch *epoch, quern_error *err)
{
    quern_train_result *result = &fit->result;
    const double began = quern_seconds();
    result->epochs = epoch->epoch;
    if (fit->validation) {
        quern_run_show(&fit->run);
        QUERN_CHECK(quern_validation_loss(fit->validation, &fit->run, &fit->run.factors,
                                          &epoch->valid_loss, err));
    }
    const bool samples = fit->run.solver->samples;
    if (samples || !(epoch->valid_loss >= result->valid_loss)) { /* also when either is NAN */
        result->kept_epoch = epoch->epoch;
        if (epoch->updates > 0) result->train_loss = epoch->train_loss;
        result->valid_loss = epoch->valid_loss;
        if (fit->validation && !samples) QUERN_CHECK(keep_best(fit, err));
    }
    epoch->evaluate = quern_seconds() - began;
    return QUERN_OK;
}

static quern_status run_epochs(struct fit *fit, quern_error *err)
{
    struct quern_run *run = &fit->run;
    const struct quern_trainer *trainer = fit->trainer;
    const uint32_t wanted = (uint32_t)run->settled.epochs,
                   patience = (uint32_t)run->settled.patience;
    const double began = quern_seconds();
    quern_epoch epoch = {.epoch = run->epochs, .valid_loss = NAN};
    if (run->epochs > 0) QUERN_CHECK(judge_epoch(fit, &epoch, err));

    for (uint32_t planned = wanted; run->epochs < planned;) {
        QUERN_CHECK(quern_run_epoch(run, planned, &epoch, err));
        const bool cut_short = quern_seconds() >= run->deadline;
        QUERN_CHECK(judge_epoch(fit, &epoch, err));
        QUERN_CHECK(save_if_due(fit, &epoch, err));
        const double now = quern_seconds();
        epoch.seconds = now - trainer->began;
        QUERN_CALL_BACK(trainer, trainer->given.on_epoch, &epoch);
        if (patience > 0 && run->epochs - fit->result.kept_epoch >= patience &&
            run->epochs < planned) {
            fit->result.ending = QUERN_TRAIN_STOPPED_EARLY;
            break;
        }
        /* Planning fewer epochs lets the step reach its final value within the budget. */
        const double pace = (now - began) / (run->epochs - trainer->resumed_epochs);
        planned = (uint32_t)fmin(wanted, run->epochs + fmax(run->deadline - now, 0) / pace);
        fit->result.ending =
            planned < wanted || cut_short ? QUERN_TRAIN_OUT_OF_TIME : QUERN_TRAIN_FINISHED;
    }
    return QUERN_OK;
}

/* Replaces *model by one that also has the ids that have only features, or by NULL on failure. */
static quern_status add_unrated(const struct quern_trainer *trainer, quern_model **model,
                                quern_error *err)
{
    const quern_features *const *features = trainer->given.features;
    const quern_fold_in_options options = {.features = {features[0], features[1]},
                                           .progress = trainer->problem.data.progress,
                                           .progress_user = trainer->problem.data.progress_user};
    if (!features[QUERN_USERS] && !features[QUERN_ITEMS]) return QUERN_OK;
    quern_model *rated = *model;
    const quern_status st =
        quern_place_by_features(rated, &options, model, &(quern_fold_in_report){0}, err);
    quern_model_close(rated);
    return st;
}

struct outputs {
    quern_model **model;
    quern_train_result *result;
};

static quern_status fit_once(const struct quern_trainer *trainer,
                             const quern_train_options *settled, void *context, quern_error *err)
{
    const struct outputs *out = context;
    const struct quern_sample everything = {0};
    struct fit fit = {.trainer = trainer,
                      .result = {.train_loss = NAN, .valid_loss = NAN},
                      .last_checkpoint = quern_seconds()};
    quern_status st;
    QUERN_TRY(
        quern_run_init(&fit.run, trainer->solver, &trainer->problem, settled, &everything, err));
    QUERN_TRY(quern_checkpoint_restore(trainer, &fit.run, err));
    fit.run.deadline = trainer->deadline - quern_finishing_seconds(trainer, settled);
    if (settled->valid)
        QUERN_TRY(quern_validation_create(trainer, settled->loss, trainer->valid, &everything,
                                          &fit.validation, err));
    QUERN_TRY(run_epochs(&fit, err));

    if (fit.result.kept_epoch < fit.result.epochs) quern_factors_copy(&fit.run.factors, &fit.best);
    /* Memory peaks while the model is built beside the factors, so let go of the rest first. */
    quern_factors_release(&fit.best);
    QUERN_TRY(quern_run_finish(&fit.run, err));
    QUERN_TRY(quern_judge_run(trainer, &fit.run, fit.validation,
                              fit.result.ending == QUERN_TRAIN_OUT_OF_TIME, err));
    quern_file_drop_pages(quern_ratings_file(trainer->problem.data.ratings));
    QUERN_TRY(quern_run_model(trainer, &fit.run, fit.result.kept_epoch, out->model, err));
    QUERN_TRY(add_unrated(trainer, out->model, err));
    if (out->result)
        quern_struct_store(out->result, out->result->size, &fit.result, sizeof fit.result);
done:
    quern_factors_release(&fit.best);
    quern_validation_free(fit.validation);
    quern_run_release(&fit.run);
    return st;
}

quern_status quern_fit(const struct quern_trainer *trainer, const quern_train_options *settled,
                       quern_model **out, quern_train_result *result, quern_error *err)
{
    return quern_with_restarts(trainer, *settled, fit_once, &(struct outputs){out, result}, err);
}

quern_status quern_with_restarts(const struct quern_trainer *trainer, quern_train_options settled,
                                 quern_attempt_fn attempt, void *context, quern_error *err)
{
    enum { MOST_RESTARTS = 4 };
    const bool step_is_ours = trainer->solver->takes_steps && trainer->given.lr == QUERN_AUTO &&
                              trainer->given.final_lr == QUERN_AUTO;
    for (int restarts = 0;; restarts++) {
        quern_error failure;
        QUERN_CALL_BACK(trainer, trainer->given.on_start, &settled);
        const quern_status st = attempt(trainer, &settled, context, &failure);
        if (st != QUERN_EDIVERGED || !step_is_ours || restarts == MOST_RESTARTS) {
            if (st != QUERN_OK && err) *err = failure;
            return st;
        }
        settled.lr = quern_rounded(settled.lr / 4);
        settled.final_lr = quern_rounded(settled.final_lr / 4);
    }
}
