#include "solvers/weights/objective.h"

#include <math.h>
#include <string.h>

static const float WIDTH = .12F;      /* of a slope on either side, as a share of the score */
static const float FLOOR_SHARE = .5F; /* of the usual score, which keeps that width above 0 */

/* An example's scores, and what its gradient needs again. */
struct pass {
    const struct quern_row_kernels *kernels;
    size_t count, kinds; /* candidates; trends and traits in use */
    float trends[QUERN_TRENDS][QUERN_CANDIDATES], traits[QUERN_TRENDS][QUERN_CANDIDATES];
    float gains[QUERN_CANDIDATES], personal[QUERN_CANDIDATES]; /* the score less the prior */
    float scores[QUERN_CANDIDATES], slopes[QUERN_CANDIDATES];
};

static struct quern_picked rows_of(const struct pass *pass, const float *rows, size_t count)
{
    return (struct quern_picked){rows, QUERN_CANDIDATES, pass->count, NULL, count};
}

static void score(struct pass *pass, const struct quern_weights_problem *problem,
                  const struct quern_item_facts *facts, const struct quern_example *example,
                  const union quern_weight_array *weights)
{
    const struct quern_blend_weights *named = &weights->named;
    float picked[QUERN_HISTORY_WEIGHTS];
    for (size_t j = 0; j < pass->count; j++) {
        for (size_t k = 0; k < pass->kinds; k++) {
            pass->trends[k][j] = facts[example->items[j]].trends[k];
            pass->traits[k][j] = facts[example->items[j]].traits[k];
        }
    }
    for (size_t k = 0; k < problem->column_count; k++)
        picked[k] = weights->all[problem->columns[k]];
    const struct quern_picked sums = rows_of(pass, example->sums, problem->column_count);
    const struct quern_picked traits = rows_of(pass, pass->traits[0], pass->kinds);
    const struct quern_picked trends = rows_of(pass, pass->trends[0], pass->kinds);
    const float scale = quern_blend_factor(named->user_powers, example->traits, QUERN_USER_TRAITS);
    memset(pass->gains, 0, sizeof pass->gains);
    memset(pass->personal, 0, sizeof pass->personal);
    pass->kernels->combine(&traits, named->gain_powers, pass->gains);
    pass->kernels->combine(&sums, picked, pass->personal);
    for (size_t j = 0; j < pass->count; j++) {
        pass->gains[j] = scale * quern_bounded_exp(pass->gains[j]);
        pass->scores[j] = pass->personal[j] *= pass->gains[j];
    }
    pass->kernels->combine(&trends, named->trends, pass->scores);
}

/* Returns the discounted gain, and sets pass->slopes to its derivative by each score. */
static float judge(struct pass *pass, size_t hits)
{
    const struct quern_row_kernels *kernels = pass->kernels;
    const float *scores = pass->scores, count = (float)pass->count;
    const float usual = sqrtf(kernels->dot(scores, scores, pass->count) / count) + 1e-15F;
    const float beyond = 1 / log2f(QUERN_CANDIDATES + 1); /* what leaving the candidates is worth */
    float gain = 0, by_usual = 0, steepness[QUERN_CANDIDATES];
    memset(pass->slopes, 0, pass->count * sizeof *pass->slopes);
    for (size_t hit = 0; hit < hits; hit++) {
        const float size = fabsf(scores[hit]) + FLOOR_SHARE * usual, per_score = 1 / (WIDTH * size);
        const struct quern_soft_count above =
            kernels->soft_count(scores, pass->count, scores[hit], per_score, steepness);
        const float rank = above.count + .5F, bits = log2f(1 + rank); /* it counts itself by half */
        const float by_rank = -(float)M_LOG2E / (bits * bits * (1 + rank));
        const float by_size = -by_rank * above.moment / size;
        gain += 1 / bits - beyond;
        kernels->blend(1, pass->slopes, by_rank * per_score, steepness, pass->count, pass->slopes);
        pass->slopes[hit] +=
            (scores[hit] < 0 ? -by_size : by_size) - by_rank * per_score * above.steepness;
        by_usual += FLOOR_SHARE * by_size;
    }
    kernels->blend(1, pass->slopes, by_usual / (usual * count), scores, pass->count, pass->slopes);
    return gain;
}

static union quern_weight_array differentiate(struct pass *pass,
                                              const struct quern_weights_problem *problem,
                                              const struct quern_example *example)
{
    const struct quern_picked sums = rows_of(pass, example->sums, problem->column_count);
    const struct quern_picked traits = rows_of(pass, pass->traits[0], pass->kinds);
    const struct quern_picked trends = rows_of(pass, pass->trends[0], pass->kinds);
    const float by_scale = pass->kernels->dot(pass->personal, pass->slopes, pass->count);
    union quern_weight_array slopes = {.all = {0}};
    float by_columns[QUERN_HISTORY_WEIGHTS];
    for (size_t j = 0; j < pass->count; j++) {
        pass->gains[j] *= pass->slopes[j];
        pass->personal[j] *= pass->slopes[j];
    }
    pass->kernels->dots(&sums, pass->gains, by_columns);
    pass->kernels->dots(&traits, pass->personal, slopes.named.gain_powers);
    pass->kernels->dots(&trends, pass->slopes, slopes.named.trends);
    for (size_t k = 0; k < problem->column_count; k++)
        slopes.all[problem->columns[k]] = by_columns[k];
    for (size_t k = 0; k < QUERN_USER_TRAITS; k++)
        slopes.named.user_powers[k] = by_scale * example->traits[k];
    return slopes;
}

float quern_example_gain(const struct quern_row_kernels *kernels,
                         const struct quern_weights_problem *problem,
                         const struct quern_item_facts *facts, const struct quern_example *example,
                         const union quern_weight_array *weights, float scale,
                         union quern_weight_array *gradient)
{
    struct pass pass;
    pass.kernels = kernels;
    pass.count = example->count;
    pass.kinds = problem->timed ? QUERN_TRENDS : 1;
    score(&pass, problem, facts, example, weights);
    const float gain = judge(&pass, example->hits) / example->ideal;
    if (!gradient) return gain;

    const union quern_weight_array own = differentiate(&pass, problem, example);
    kernels->blend(1, gradient->all, scale / example->ideal, own.all, QUERN_WEIGHTS, gradient->all);
    return gain;
}
