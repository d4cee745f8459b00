/* A pattern search: turn one knob up, or else down, for as long as that helps; then the next. */
#include "train/tune.h"

#include "base/sizes.h"
#include "solvers/defaults.h"
#include "train/fit.h"
#include "train/validation.h"

#include <math.h>
#include <string.h>

enum { MOST_TRIALS = 100, STAGES = 4, FOLDS = 10 };

enum knob { PENALTY, STEP, SHRINK, CONFIDENCE, RANK, EPOCHS, BIAS_SHRINK, KNOBS };

struct search {
    const struct quern_trainer *trainer;
    struct quern_sample sample;
    struct quern_validation *validation;
    quern_trial_fn on_trial;
    enum knob knobs; /* how many are turned */
    uint32_t trials, most_trials;
    quern_train_options best;
    double best_losses[STAGES]; /* after each quarter of its epochs */
    double best_seconds;
    double held_out; /* ratings */
    double tried[MOST_TRIALS][KNOBS];
};

static bool scale_pair(double pair[2], const double given[2], double factor)
{
    bool changed = false;
    for (int side = 0; side < 2; side++) {
        if (given[side] != QUERN_AUTO || pair[side] == 0) continue;
        pair[side] = quern_rounded(pair[side] * factor);
        changed = true;
    }
    return changed;
}

static bool scale_count(int32_t *count, int32_t given, double factor, int32_t least, int32_t most)
{
    const double scaled = round(*count * factor);
    if (given != QUERN_AUTO || scaled < least || scaled > most) return false;
    *count = (int32_t)scaled;
    return true;
}

/* Turns a knob `notches` up or down, unless the caller set it or it means nothing here. */
static bool turn(quern_train_options *options, const quern_train_options *given, enum knob knob,
                 double notches)
{
    const bool ranks = quern_loss_ranks(options->loss);
    const double twice = pow(2, notches), penalty = ranks ? twice : pow(1.5, notches);
    switch (knob) {
    case PENALTY: {
        const bool shrunk = scale_pair(options->shrink, given->shrink, penalty);
        return (scale_pair(options->l2, given->l2, penalty) || shrunk) && options->rank > 0;
    }
    case SHRINK: return options->rank > 0 && scale_pair(options->shrink, given->shrink, twice);
    case STEP:
        if (options->lr == 0 || given->lr != QUERN_AUTO) return false;
        options->lr = quern_rounded(options->lr * twice);
        if (given->final_lr == QUERN_AUTO)
            options->final_lr = quern_rounded(options->final_lr * twice);
        return true;
    case CONFIDENCE:
        options->confidence = quern_rounded(options->confidence * twice * twice);
        return options->confidence > 0 && given->confidence == QUERN_AUTO;
    case RANK: return scale_count(&options->rank, given->rank, notches > 0 ? 2 : 0.5, 4, 256);
    case EPOCHS: return scale_count(&options->epochs, given->epochs, notches > 0 ? 2 : 0.5, 4, 320);
    default: return options->biases && scale_pair(options->bias_shrink, given->bias_shrink, twice);
    }
}

/* Notes the options as tried, unless they, or ones that differ by rounding, have been. */
static bool is_new(struct search *search, const quern_train_options *options)
{
    const double point[KNOBS] = {options->l2[0] * 2 + options->l2[1],
                                 options->shrink[0] * 2 + options->shrink[1],
                                 options->lr,
                                 options->confidence,
                                 options->rank,
                                 options->epochs,
                                 options->bias_shrink[0] * 2 + options->bias_shrink[1]};
    for (uint32_t t = 0; t < search->trials; t++) {
        bool same = true;
        for (int k = 0; k < KNOBS; k++)
            same &= fabs(search->tried[t][k] - point[k]) <= 0.03 * point[k];
        if (same) return false;
    }
    memcpy(search->tried[search->trials], point, sizeof point);
    return true;
}

/* How much worse `loss` is than `other`, as a share of the figure that users see. NDCG is far
 * noisier than a mean loss, so its differences count for less. */
static double shortfall(const struct search *search, double loss, double other)
{
    if (quern_loss_ranks(search->best.loss)) return (loss - other) / (1 - other) / 25;
    return (loss - other) / other;
}

static quern_status run_trial(struct search *search, struct quern_run *run, double losses[STAGES],
                              quern_trial *trial, quern_error *err)
{
    const double hopeless = 0.02, overfitting = 0.003;
    /* About the standard error of the gap between two similar models on the held-out ratings. */
    const double noise = fmax(0.0002, 0.1 / sqrt(search->held_out));
    const uint32_t epochs = (uint32_t)run->settled.epochs;
    trial->outcome = QUERN_TRIAL_DROPPED;
    for (uint32_t stage = 0; stage < STAGES; stage++) {
        while (run->epochs < quern_div_up((uint64_t)epochs * (stage + 1), STAGES)) {
            quern_epoch epoch;
            if (quern_seconds() >= run->deadline) break;
            QUERN_CHECK(quern_run_epoch(run, epochs, &epoch, err));
        }
        if (stage == STAGES - 1) QUERN_CHECK(quern_run_finish(run, err));
        QUERN_CHECK(
            quern_validation_loss(search->validation, run, &run->factors, &trial->loss, err));
        losses[stage] = trial->loss;
        if (quern_seconds() >= run->deadline) return QUERN_OK;
        if (trial->number == 1 || stage == 0 || stage == STAGES - 1) continue;
        const double behind = shortfall(search, trial->loss, search->best_losses[stage]);
        if (behind > hopeless / stage ||
            (behind > 0 && shortfall(search, trial->loss, losses[stage - 1]) > overfitting))
            return QUERN_OK;
    }
    const bool better =
        isnan(search->best_losses[STAGES - 1])
            ? !isnan(trial->loss)
            : shortfall(search, trial->loss, search->best_losses[STAGES - 1]) < -noise;
    trial->outcome = better ? QUERN_TRIAL_BEST : QUERN_TRIAL_NO_BETTER;
    return QUERN_OK;
}

/* What must be left of the budget for a final run whose trial took `seconds`. */
static double final_seconds(const struct search *search, const quern_train_options *options,
                            double seconds)
{
    return 1.25 * seconds + quern_finishing_seconds(search->trainer, options);
}

/* Tries `options` if time allows, and adopts them if they are better. */
static quern_status try_options(struct search *search, const quern_train_options *options,
                                bool *adopted, quern_error *err)
{
    const struct quern_trainer *trainer = search->trainer;
    const quern_train_options *best = &search->best;
    const double began = quern_seconds(), left = trainer->deadline - began;
    const double expected = search->best_seconds * options->epochs / best->epochs *
                            (options->rank + 1.0) / (best->rank + 1.0);
    /* Whether it wins or loses, the final run must still fit. */
    const double allowed = fmin((left - final_seconds(search, options, 0)) / 2.25,
                                left - final_seconds(search, best, search->best_seconds));
    *adopted = false;
    if (search->trials == search->most_trials || expected >= allowed || !is_new(search, options))
        return QUERN_OK;

    quern_trial trial = {.size = sizeof trial, .number = ++search->trials, .options = options};
    double losses[STAGES];
    struct quern_run run;
    quern_error failure;
    quern_status st = quern_run_init(&run, trainer->solver, &trainer->problem, options,
                                     &search->sample, &failure);
    run.deadline = began + allowed;
    if (st == QUERN_OK) st = run_trial(search, &run, losses, &trial, &failure);
    trial.epochs = run.epochs;
    quern_run_release(&run);
    if (st == QUERN_EDIVERGED) {
        trial.outcome = QUERN_TRIAL_DIVERGED;
        trial.loss = NAN;
    } else if (st != QUERN_OK) {
        if (err) *err = failure;
        return st;
    }
    trial.seconds = quern_seconds() - began;
    QUERN_CALL_BACK(trainer, search->on_trial, &trial);
    *adopted = trial.outcome == QUERN_TRIAL_BEST;
    if (*adopted || trial.number == 1) search->best_seconds = trial.seconds;
    if (*adopted) {
        search->best = *options;
        memcpy(search->best_losses, losses, sizeof losses);
    }
    return QUERN_OK;
}

static quern_status follow_knob(struct search *search, enum knob knob, double notches,
                                bool *improved, quern_error *err)
{
    for (bool adopted = true; adopted; *improved |= adopted) {
        quern_train_options options = search->best;
        if (!turn(&options, &search->trainer->given, knob, notches)) break;
        QUERN_CHECK(try_options(search, &options, &adopted, err));
    }
    return QUERN_OK;
}

static quern_status explore(struct search *search, quern_error *err)
{
    const quern_train_options defaults = search->best;
    bool adopted;
    QUERN_CHECK(try_options(search, &defaults, &adopted, err));
    if (!adopted) return QUERN_OK; /* there is nothing to compare with */
    for (int halvings = 0; halvings < 2;) {
        const double notches = halvings == 0 ? 1 : 0.5;
        bool improved = false;
        for (enum knob knob = PENALTY; knob < search->knobs; knob++) {
            bool raised = false;
            QUERN_CHECK(follow_knob(search, knob, notches, &raised, err));
            if (!raised) QUERN_CHECK(follow_knob(search, knob, -notches, &improved, err));
            improved |= raised;
        }
        halvings += !improved;
    }
    return QUERN_OK;
}

static quern_status run_search(struct search *search, const quern_ratings *valid,
                               quern_train_options *settled, quern_error *err)
{
    bool any_free = false;
    for (enum knob knob = PENALTY; knob < search->knobs; knob++) {
        quern_train_options turned = *settled;
        any_free |= turn(&turned, &search->trainer->given, knob, 1);
    }
    if (!any_free && !search->on_trial) return QUERN_OK;
    if (!valid) search->sample = (struct quern_sample){.seed = settled->seed, .folds = FOLDS};
    search->held_out = valid ? (double)quern_ratings_describe(valid)->count
                             : (double)search->trainer->problem.info->count / FOLDS;
    search->best = *settled;
    search->best_losses[STAGES - 1] = NAN;
    QUERN_CHECK(quern_validation_create(search->trainer, settled->loss, valid, &search->sample,
                                        &search->validation, err));
    quern_status st = explore(search, err);
    quern_validation_free(search->validation);
    *settled = search->best;
    return st;
}

quern_status quern_search_briefly(const struct quern_trainer *trainer, quern_train_options *settled,
                                  quern_error *err)
{
    enum { FEWEST_RATINGS = 1000, MOST_RATINGS = 1500000, FEWEST_TRIALS = 3, ENOUGH_TRIALS = 10 };
    const double affordable_updates = 80e6; /* at rank 64 */
    const double ratings = (double)trainer->problem.info->count;
    const double trials = affordable_updates / (ratings * settled->epochs) /
                          fmax(settled->rank / 64.0, 1) / (quern_loss_ranks(settled->loss) ? 2 : 1);
    if (!settled->search || settled->from || !trainer->solver->is_worth_searching ||
        ratings < FEWEST_RATINGS || ratings > MOST_RATINGS || trials < FEWEST_TRIALS)
        return QUERN_OK;
    struct search search = {.trainer = trainer,
                            .knobs = STEP + 1,
                            .most_trials = (uint32_t)fmin(trials, ENOUGH_TRIALS)};
    return run_search(&search, NULL, settled, err);
}

quern_status quern_search_fully(const struct quern_trainer *trainer, quern_train_options *settled,
                                quern_trial_fn on_trial, quern_error *err)
{
    struct search search = {
        .trainer = trainer, .on_trial = on_trial, .knobs = KNOBS, .most_trials = MOST_TRIALS};
    return run_search(&search, trainer->valid, settled, err);
}
