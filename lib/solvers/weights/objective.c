#include "solvers/weights/objective.h"

#include <math.h>
#include <string.h>

static const float WIDTH = .4F;       /* of a slope on either side, as a share of the score */
static const float FLOOR_SHARE = .5F; /* of the usual score, which keeps that width above 0 */

/* An example's scores, and what its gradient needs again. */
struct pass {
    const struct quern_row_kernels *kernels;
    size_t count, kinds; /* candidates; trends and traits in use */
    float trends[QUERN_TRENDS][QUERN_CANDIDATES], traits[QUERN_TRENDS][QUERN_CANDIDATES];
    float gains[2][QUERN_CANDIDATES], terms[2][QUERN_CANDIDATES]; /* of the history, of the prior */
    float scores[QUERN_CANDIDATES], slopes[QUERN_CANDIDATES];
};

static struct quern_picked rows_of(const struct pass *pass, const float *rows, size_t count)
{
    return (struct quern_picked){rows, QUERN_CANDIDATES, pass->count, NULL, count};
}

/* One of the two terms of a score: factor * exp(powers . traits) * (weights . rows). */
static void find_term(struct pass *pass, int term, struct quern_picked rows, const float *weights,
                      const float *powers, float factor)
{
    const struct quern_picked traits = rows_of(pass, pass->traits[0], pass->kinds);
    float *gains = pass->gains[term], *terms = pass->terms[term];
    memset(gains, 0, pass->count * sizeof *gains);
    memset(terms, 0, pass->count * sizeof *terms);
    pass->kernels->combine(&traits, powers, gains);
    pass->kernels->combine(&rows, weights, terms);
    for (size_t j = 0; j < pass->count; j++) {
        gains[j] = factor * quern_bounded_exp(gains[j]);
        terms[j] *= gains[j];
    }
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
    find_term(pass, 0, rows_of(pass, example->sums, problem->column_count), picked,
              named->gain_powers,
              quern_blend_factor(named->user_powers, example->traits, QUERN_USER_TRAITS));
    find_term(pass, 1, rows_of(pass, pass->trends[0], pass->kinds), named->trends,
              named->prior_powers, 1);
    pass->kernels->blend(1, pass->terms[0], 1, pass->terms[1], pass->count, pass->scores);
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

/* Sets the slopes by a term's weights and by its powers, and returns that by its factor's log. */
static float differentiate(struct pass *pass, int term, struct quern_picked rows, float *by_weights,
                           float *by_powers)
{
    const struct quern_picked traits = rows_of(pass, pass->traits[0], pass->kinds);
    float sum = 0;
    for (size_t j = 0; j < pass->count; j++) {
        pass->gains[term][j] *= pass->slopes[j];
        pass->terms[term][j] *= pass->slopes[j];
        sum += pass->terms[term][j];
    }
    pass->kernels->dots(&rows, pass->gains[term], by_weights);
    pass->kernels->dots(&traits, pass->terms[term], by_powers);
    return sum;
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

    union quern_weight_array own = {.all = {0}};
    float by_columns[QUERN_HISTORY_WEIGHTS];
    const float by_history =
        differentiate(&pass, 0, rows_of(&pass, example->sums, problem->column_count), by_columns,
                      own.named.gain_powers);
    differentiate(&pass, 1, rows_of(&pass, pass.trends[0], pass.kinds), own.named.trends,
                  own.named.prior_powers);
    for (size_t k = 0; k < problem->column_count; k++)
        own.all[problem->columns[k]] = by_columns[k];
    for (size_t k = 0; k < QUERN_USER_TRAITS; k++)
        own.named.user_powers[k] = by_history * example->traits[k];
    kernels->blend(1, gradient->all, scale / example->ideal, own.all, QUERN_WEIGHTS, gradient->all);
    return gain;
}
