/* Adam on batches of examples. A linear weight steps in proportion to its own size, as the sizes
 * that matter are orders of magnitude apart. */
#include "solvers/weights/weights.h"

#include "base/alloc.h"
#include "base/random.h"
#include "base/sizes.h"
#include "solvers/weights/objective.h"

#include <math.h>

enum { BATCH = 64, LEAST_STEPS = 40, MOST_STEPS = 400, MEASURED_EXAMPLES = 512, BOTH_FOLDS = -1 };

static const float LINEAR_STEP = .1F, POWER_STEP = .04F, MOST_POWER = 3;
/* The share of the gain that a power of 1 must earn. Without it Adam would move those on which the
 * examples say next to nothing as fast as any. */
static const float POWER_COST = .01F;
static const float FIRST_POWER = .25F; /* of popularity, which undoes part of the items' damping */

/* The examples of a set that a run learns from. */
struct pool {
    uint32_t *picks, count, batch;
    float scale; /* makes the gradient that of the set's relative gain */
};

struct run {
    const struct quern_weights_problem *problem;
    const struct quern_row_kernels *kernels;
    const bool *dropped;
    float sizes[QUERN_WEIGHTS]; /* of what each linear weight multiplies; 0 holds a weight at 0 */
    struct pool pools[QUERN_MOST_SETS];
    union quern_weight_array *weights;
};

static void measure_example(const struct run *run, const struct quern_examples *set,
                            const struct quern_example *example, double *sums)
{
    const struct quern_weights_problem *problem = run->problem;
    for (size_t k = 0; k < problem->column_count; k++) {
        const float *row = example->sums + k * QUERN_CANDIDATES;
        sums[problem->columns[k]] +=
            sqrtf(run->kernels->dot(row, row, example->count) / (float)example->count);
    }
    for (size_t k = 0; k < QUERN_TRENDS; k++) {
        float squares = 0;
        for (size_t j = 0; j < example->count; j++) {
            const float trend = set->facts[example->items[j]].trends[k];
            squares += trend * trend;
        }
        sums[QUERN_HISTORY_WEIGHTS + k] += sqrtf(squares / (float)example->count);
    }
}

static void measure(struct run *run)
{
    const struct quern_examples *set = &run->problem->sets[0];
    double sums[QUERN_LINEAR_WEIGHTS] = {0};
    unsigned measured = 0;
    for (uint32_t i = 0; i < set->count && measured < MEASURED_EXAMPLES; i++) {
        if (set->examples[i].hits == 0) continue;
        measure_example(run, set, &set->examples[i], sums);
        measured++;
    }
    for (size_t k = 0; k < QUERN_WEIGHTS; k++) {
        const double size = k < QUERN_LINEAR_WEIGHTS ? sums[k] / fmax(measured, 1) : 1;
        run->sizes[k] = run->dropped[k] || size < 1e-12 ? 0 : (float)size;
    }
}

/* Keeps the weights in range, with the sizes of the linear terms adding up to 1. */
static void constrain(const struct run *run)
{
    float *weights = run->weights->all, total = 0;
    for (size_t k = 0; k < QUERN_WEIGHTS; k++) {
        if (k >= QUERN_LINEAR_WEIGHTS)
            weights[k] = fmaxf(-MOST_POWER, fminf(weights[k], MOST_POWER));
        else if (k >= QUERN_WEIGHT(links))
            weights[k] = fmaxf(weights[k], 0);
        if (run->sizes[k] == 0 || !isfinite(weights[k])) weights[k] = 0;
        if (k < QUERN_LINEAR_WEIGHTS) total += fabsf(weights[k]) * run->sizes[k];
    }
    for (size_t k = 0; total > 0 && k < QUERN_LINEAR_WEIGHTS; k++)
        weights[k] /= total;
}

static void start(const struct run *run)
{
    *run->weights = (union quern_weight_array){.named.gain_powers = {FIRST_POWER}};
    for (size_t k = QUERN_WEIGHT(links); k < QUERN_LINEAR_WEIGHTS; k++)
        if (run->sizes[k] > 0) run->weights->all[k] = 1 / run->sizes[k];
}

/* The mean over the examples that are in `fold`, counting the others as 0. */
static double mean_gain(const struct run *run, const struct quern_examples *set, int fold,
                        uint32_t most)
{
    const uint32_t count = (uint32_t)quern_min(set->count, most);
    double sum = 0;
    for (const struct quern_example *at = set->examples; at < set->examples + count; at++)
        if (at->hits > 0 && (fold == BOTH_FOLDS || at->fold == fold))
            sum += quern_example_gain(run->kernels, run->problem, set->facts, at, run->weights, 0,
                                      NULL);
    return sum / fmax(count, 1);
}

static quern_status fill_pool(const struct run *run, const struct quern_examples *set, int unseen,
                              struct pool *pool, quern_error *err)
{
    uint32_t all = 0;
    QUERN_CHECK(QUERN_NEW(pool->picks, set->count, err));
    for (uint32_t i = 0; i < set->count; i++) {
        if (set->examples[i].fold == unseen) continue;
        all++;
        if (set->examples[i].hits > 0) pool->picks[pool->count++] = i;
    }
    if (pool->count == 0) return QUERN_OK;
    pool->batch = (uint32_t)ceil(BATCH * set->share);
    pool->scale = (float)(set->share * pool->count / all / pool->batch /
                          fmax(mean_gain(run, set, BOTH_FOLDS, MEASURED_EXAMPLES), 1e-3));
    return QUERN_OK;
}

static union quern_weight_array batch_gradient(const struct run *run, struct quern_random *random)
{
    union quern_weight_array gradient = {.all = {0}};
    for (size_t s = 0; s < run->problem->set_count; s++) {
        const struct quern_examples *set = &run->problem->sets[s];
        const struct pool *pool = &run->pools[s];
        for (uint32_t i = 0; i < pool->batch; i++)
            quern_example_gain(run->kernels, run->problem, set->facts,
                               &set->examples[pool->picks[quern_random_below(random, pool->count)]],
                               run->weights, pool->scale, &gradient);
    }
    return gradient;
}

/* With few examples, few steps keep the weights near where they began. */
static void ascend(const struct run *run, struct quern_random random)
{
    const unsigned steps = (unsigned)quern_min(LEAST_STEPS + run->pools[0].count / 3, MOST_STEPS);
    float means[QUERN_WEIGHTS] = {0}, squares[QUERN_WEIGHTS] = {0}, terms = 0;
    for (size_t k = 0; k < QUERN_LINEAR_WEIGHTS; k++)
        terms += run->sizes[k] > 0 ? 1 : 0;
    for (unsigned step = 1; step <= steps; step++) {
        const union quern_weight_array gradient = batch_gradient(run, &random);
        const float pace = (1 - (float)step / (float)(steps + 1)) *
                           sqrtf(1 - powf(.98F, (float)step)) / (1 - powf(.9F, (float)step));
        for (size_t k = 0; k < QUERN_WEIGHTS; k++) {
            if (run->sizes[k] == 0) continue;
            float *weight = &run->weights->all[k], slope = gradient.all[k] / run->sizes[k];
            if (k > QUERN_WEIGHT(gain_powers)) slope -= 2 * POWER_COST * *weight;
            const float reach = k < QUERN_LINEAR_WEIGHTS
                                    ? LINEAR_STEP * (fabsf(*weight) + .3F / terms / run->sizes[k])
                                    : POWER_STEP;
            means[k] += .1F * (slope - means[k]);
            squares[k] += .02F * (slope * slope - squares[k]);
            *weight += pace * reach * means[k] / (sqrtf(squares[k]) + 1e-9F);
        }
        constrain(run);
    }
}

/* One or two runs, a task each. */
struct learning {
    const struct quern_weights_problem *problem;
    struct quern_weights_trial trial;
    bool learn, whole; /* the latter: there is one run, which sees both folds */
};

static quern_status run_fold(void *context, uint64_t fold, uint64_t end, unsigned worker,
                             quern_error *err)
{
    struct learning *learning = context;
    const struct quern_weights_problem *problem = learning->problem;
    const int unseen = learning->whole ? BOTH_FOLDS : (int)fold;
    union quern_weight_array weights = learning->trial.halves[fold];
    struct run run = {problem, quern_row_kernels_select(QUERN_CANDIDATES), learning->trial.dropped,
                      .weights = &weights};
    quern_status st = QUERN_OK;
    measure(&run);
    if (!learning->trial.started) start(&run);
    constrain(&run);
    for (size_t s = 0; learning->learn && s < problem->set_count; s++)
        QUERN_TRY(fill_pool(&run, &problem->sets[s], unseen, &run.pools[s], err));
    if (learning->learn) ascend(&run, quern_random_stream(problem->seed, fold));
    for (size_t s = 0; !learning->whole && s < problem->set_count; s++)
        learning->trial.gains[fold][s] = mean_gain(&run, &problem->sets[s], unseen, UINT32_MAX);
    learning->trial.halves[fold] = weights;
done:
    (void)end, (void)worker;
    for (size_t s = 0; s < QUERN_MOST_SETS; s++)
        quern_free(run.pools[s].picks);
    return st;
}

quern_status quern_weights_try(const struct quern_weights_problem *problem,
                               struct quern_weights_trial *trial, bool learn,
                               const struct quern_job *job, quern_error *err)
{
    struct learning learning = {problem, *trial, learn};
    QUERN_CHECK(quern_job_ranges(job, "weighing the parts", 2, 1, run_fold, &learning, err));
    *trial = learning.trial;
    trial->started = true;
    return QUERN_OK;
}

double quern_weights_lead(const struct quern_weights_problem *problem,
                          const struct quern_weights_trial *trial,
                          const struct quern_weights_trial *other, int fold)
{
    double lead = 0;
    for (size_t s = 0; s < problem->set_count; s++)
        lead += problem->sets[s].share * (trial->gains[fold][s] - other->gains[fold][s]) /
                fmax(other->gains[fold][s], 1e-6);
    return lead;
}

struct quern_blend_weights quern_weights_mean(const struct quern_weights_trial *trial)
{
    union quern_weight_array mean;
    for (size_t k = 0; k < QUERN_WEIGHTS; k++)
        mean.all[k] = (trial->halves[0].all[k] + trial->halves[1].all[k]) / 2;
    return mean.named;
}

quern_status quern_weights_finish(const struct quern_weights_problem *problem,
                                  const struct quern_weights_trial *trial,
                                  const struct quern_job *job, struct quern_blend_weights *out,
                                  quern_error *err)
{
    struct learning learning = {problem, *trial, .learn = true, .whole = true};
    learning.trial.halves[0].named = quern_weights_mean(trial);
    QUERN_CHECK(quern_job_ranges(job, "weighing the parts", 1, 1, run_fold, &learning, err));
    *out = learning.trial.halves[0].named;
    return QUERN_OK;
}
