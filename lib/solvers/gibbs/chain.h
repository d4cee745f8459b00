/* A Markov chain over a Bayesian factor model of standardized ratings. docs/ratings.md has the
 * model. A row is its factors, zeros up to `width`, and its bias in the last place.
 *
 * Every task has a random stream of its own and every sum a fixed order, so the result does not
 * depend on the threads. */
#ifndef QUERN_SOLVERS_GIBBS_CHAIN_H
#define QUERN_SOLVERS_GIBBS_CHAIN_H

#include "kernels/rows.h"
#include "model/posterior.h"
#include "solvers/gibbs/periods.h"
#include "solvers/gibbs/prior.h"

struct quern_chain_side {
    struct quern_csr ratings;
    struct quern_prior prior;
    uint32_t *task_starts; /* [tasks + 1]: rows that take about as long to draw */
    uint32_t tasks;

    /* The latest draw. */
    float *rows;       /* [count][width] */
    float *clarity;    /* [count]: divides the deviation of the noise in a row's ratings */
    float *deviations; /* [width]: of the prior */
    float *centre;     /* [width]: the mean of the rows, each counted once for each rating, */
    float *scatter;    /* [width]: and their variance */

    /* Averages over the sweeps. The bias of a mean row includes the product of its factors with the
     * other side's centre, as a drift of that centre would otherwise blur it. */
    float *mean_rows;  /* [count][width] */
    float *mean_noise; /* [count]: of 1 / clarity^2 */
    float *mean_doubt; /* [count]: of the variance that the row adds to a score */
};

struct quern_chain {
    /* The caller sets these, and each side's `ratings`. The chain comes to own them. */
    uint32_t rank;
    uint64_t seed;
    struct quern_periods periods;
    struct quern_chain_side sides[2];

    size_t width;
    uint64_t ratings;
    const struct quern_gibbs_kernels *kernels;
    const struct quern_row_kernels *row_kernels;
    struct quern_row_space *spaces; /* one for each worker */
    unsigned space_count;

    /* All that one sweep hands to the next lies in this block, where the float arrays point. */
    float *state;
    uint64_t state_count;
    float *variances, *mean_variances; /* by quern_variance */
    float *mean_overlap;               /* one number: of the product of the two centres */
    float *period_biases;              /* [periods]: the day's bias plus the sitting's */
    float *mean_period_biases;         /* [periods][2]: of that sum, and of the day's alone */
};

struct quern_sweep {
    uint32_t number; /* from 1 */
    struct quern_manner manner;
    const struct quern_scan *data; /* for its threads and its progress callback */
};

/* `features` are by side, and each may be NULL. Release the chain after a failure too. */
quern_status quern_chain_init(struct quern_chain *chain,
                              const struct quern_side_features *const features[2], unsigned threads,
                              quern_error *err);
void quern_chain_release(struct quern_chain *chain);

/* Draws everything once, and updates the averages. *error is the draw's mean squared error. */
quern_status quern_chain_sweep(struct quern_chain *chain, const struct quern_sweep *sweep,
                               double *error, quern_error *err);

/* From align.c. Turning all factors alike changes no score, so the chain wanders through such
 * turns, and averaging across them would shrink the factors. This turns the averages after it. */
quern_status quern_chain_align(struct quern_chain *chain, struct quern_workers *workers,
                               quern_error *err);

/* Random numbers for one task of one part of a sweep. */
static inline struct quern_dice quern_chain_dice(const struct quern_chain *chain, uint32_t sweep,
                                                 unsigned part, uint64_t task)
{
    const uint64_t seed = quern_random_stream(chain->seed, (uint64_t)sweep << 8 | part).state;
    return (struct quern_dice){.kernels = chain->kernels,
                               .random = quern_random_stream(seed, task)};
}

#endif
