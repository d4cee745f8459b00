/* Whether a run learned anything that its biases or a baseline do not know. */
#include "base/random.h"
#include "base/sizes.h"
#include "solvers/defaults.h"
#include "train/validation.h"

#include <math.h>
#include <string.h>

enum { FEWEST_RATINGS = 1000, JUDGED_RATINGS = 50000 };

/* Factors of rank 0 that score every pair as the mean, or for a ranking each item by its count. */
static quern_status baseline_loss(const struct quern_run *run, struct quern_validation *validation,
                                  double *loss, quern_error *err)
{
    const struct quern_problem *problem = &run->problem;
    struct quern_factors baseline;
    quern_status st;
    QUERN_TRY(quern_factors_alloc(&baseline, 0, run->factors.count, err));
    memset(baseline.biases[QUERN_USERS], 0, baseline.count[QUERN_USERS] * sizeof(float));
    const uint32_t *counts =
        run->settled.from ? problem->rows.ratings[QUERN_ITEMS] : problem->counts[QUERN_ITEMS];
    for (uint32_t item = 0; item < baseline.count[QUERN_ITEMS]; item++)
        baseline.biases[QUERN_ITEMS][item] = quern_loss_ranks(run->spec.loss)
                                                 ? (float)counts[item]
                                                 : (float)(run->spec.data_mean - run->spec.mean);
    st = quern_validation_loss(validation, run, &baseline, loss, err);
done:
    quern_factors_release(&baseline);
    return st;
}

/* Sets *equal to what the factors fail to beat by `margin`, if anything. */
static quern_status compare_losses(const struct quern_run *run, struct quern_validation *validation,
                                   double margin, const char **equal, quern_error *err)
{
    const bool ranks = quern_loss_ranks(run->spec.loss);
    struct quern_factors biases = run->factors;
    double loss, other;
    biases.rank = biases.stride = 0;
    QUERN_CHECK(quern_validation_loss(validation, run, &run->factors, &loss, err));
    if (run->spec.biases && run->spec.rank > 0) {
        QUERN_CHECK(quern_validation_loss(validation, run, &biases, &other, err));
        if (other > 0 && loss >= other * (1 - margin)) *equal = "its biases alone";
    }
    QUERN_CHECK(baseline_loss(run, validation, &other, err));
    if (other > 0 && loss >= other * (1 - margin)) *equal = ranks ? "popularity" : "the mean";
    return QUERN_OK;
}

struct duels {
    const struct quern_factors *factors;
    int64_t lead, count; /* wins less losses; all */
};

static float item_score(const struct quern_factors *factors, uint32_t user, uint32_t item)
{
    const float *p = quern_factors_row(factors, QUERN_USERS, user);
    const float *q = quern_factors_row(factors, QUERN_ITEMS, item);
    float score = factors->biases[QUERN_ITEMS][item];
    for (uint32_t f = 0; f < factors->rank; f++)
        score += p[f] * q[f];
    return score;
}

/* Two users each compare their own item with the other's. Any order that is the same for all
 * users, such as popularity, wins one of those duels and loses the other. */
static quern_status hold_duels(void *context, const struct quern_chunk *chunk, uint64_t index,
                               unsigned worker, quern_error *err)
{
    (void)worker, (void)err;
    struct duels *duels = context;
    struct quern_random random = quern_random_stream(0, index);
    for (uint32_t k = 0; k < chunk->count && duels->count < JUDGED_RATINGS; k++) {
        const uint32_t pair[2] = {k, (uint32_t)quern_random_below(&random, chunk->count)};
        if (chunk->values[k] <= 0 || chunk->values[pair[1]] <= 0) continue;
        for (int own = 0; own < 2; own++, duels->count++) {
            const uint32_t user = chunk->users[pair[own]];
            const float lead = item_score(duels->factors, user, chunk->items[pair[own]]) -
                               item_score(duels->factors, user, chunk->items[pair[!own]]);
            duels->lead += (lead > 0) - (lead < 0);
        }
    }
    return QUERN_OK;
}

/* Factors always fit their own ratings a little, so these ask for a clearer gain. */
static quern_status judge_on_training(const struct quern_trainer *trainer,
                                      const struct quern_run *run, const char **equal,
                                      quern_error *err)
{
    const quern_ratings_info *info = run->problem.info;
    struct quern_trainer part = *trainer;
    part.problem.data.user_blocks = (uint32_t)quern_min(
        quern_div_up((uint64_t)JUDGED_RATINGS * info->user_blocks, info->count), info->user_blocks);
    if (quern_loss_ranks(run->spec.loss)) {
        struct duels duels = {.factors = &run->factors};
        part.problem.data.user_blocks = 1; /* and so one thread */
        QUERN_CHECK(quern_scan_run(&part.problem.data, "validating", hold_duels, &duels, err));
        if (100 * duels.lead < duels.count) *equal = "popularity";
        return QUERN_OK;
    }
    struct quern_validation *validation;
    QUERN_CHECK(quern_validation_create(&part, run->spec.loss, NULL, &run->problem.data.sample,
                                        &validation, err));
    const quern_status st = compare_losses(run, validation, 0.001, equal, err);
    quern_validation_free(validation);
    return st;
}

/* A number that is chosen from the data unless it is given. */
static bool is_suspect(const quern_option *option)
{
    return option->unset == QUERN_AUTO &&
           (option->width >= sizeof(double) || strcmp(option->name, "epochs") == 0);
}

/* Names the option that the caller set farthest from its default. */
static quern_status find_cause(const quern_train_options *given, const struct quern_run *run,
                               quern_error *cause, const char **name, quern_error *err)
{
    const double small = 1e-3; /* stands for 0 in a ratio */
    quern_train_options usual = run->settled;
    const quern_option *option;
    double farthest = log(2), values[2] = {QUERN_AUTO, QUERN_AUTO}, normals[2];
    for (size_t i = 0; (option = quern_train_option_at(i)); i++)
        if (is_suspect(option)) QUERN_CHECK(quern_train_option_set(&usual, option, values, err));
    QUERN_CHECK(quern_choose_defaults(run->solver, &run->problem, &usual, err));
    for (size_t i = 0; (option = quern_train_option_at(i)); i++) {
        quern_train_option_get(given, option, values);
        quern_train_option_get(&usual, option, normals);
        for (int side = 0; side < 2 && is_suspect(option); side++) {
            const double value = values[side], normal = normals[side];
            const double distance =
                fabs(log((value > 0 ? value : small) / (normal > 0 ? normal : small)));
            if (value == QUERN_AUTO || distance <= farthest) continue;
            farthest = distance;
            *name = option->name;
            quern_error_set(cause, QUERN_OK,
                            "the likely cause is `%s=%g`, whose default here is %g", option->name,
                            value, normal);
        }
    }
    return QUERN_OK;
}

quern_status quern_judge_run(const struct quern_trainer *trainer, const struct quern_run *run,
                             struct quern_validation *validation, bool out_of_time,
                             quern_error *err)
{
    const char *equal = NULL, *culprit = "";
    quern_error cause = {.message = "the data may hold too little for factors to learn"};
    if (!trainer->given.on_warning || trainer->problem.info->count < FEWEST_RATINGS ||
        (run->spec.rank == 0 && quern_loss_ranks(run->spec.loss))) /* that is popularity */
        return QUERN_OK;
    if (validation) QUERN_CHECK(compare_losses(run, validation, 0, &equal, err));
    const char *where = equal ? "validation" : "training";
    if (!equal) QUERN_CHECK(judge_on_training(trainer, run, &equal, err));
    if (!equal) return QUERN_OK;
    if (out_of_time)
        quern_error_set(&cause, QUERN_OK, "the likely cause is too short a `time_budget`");
    else
        QUERN_CHECK(find_cause(&trainer->given, run, &cause, &culprit, err));
    /* One epoch is a trial run, in which factors may or may not have left their start. */
    if (trainer->given.epochs == 1 && strcmp(culprit, "epochs") == 0) return QUERN_OK;
    QUERN_WARN(trainer, QUERN_WARNING_NO_GAIN, trainer->problem.data.ratings,
               "on the %s data, the model is no better than %s; %s", where, equal, cause.message);
    return QUERN_OK;
}
