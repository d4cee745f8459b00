/* The prior of one side's rows: a Bayesian linear regression for each coordinate.
 *
 * A row's inputs are a constant, its activity, its features, and 1 / sqrt(n) for each of the n ids
 * that it is paired with. Inputs come in groups, whose weights share a precision. Rows without
 * ratings take no part. */
#ifndef QUERN_SOLVERS_GIBBS_PRIOR_H
#define QUERN_SOLVERS_GIBBS_PRIOR_H

#include "features/features.h"
#include "ratings/csr.h"
#include "solvers/gibbs/draws.h"

#include <string.h>

struct quern_side_features {
    const struct quern_feature_schema *schema;
    const struct quern_feature_rows *rows; /* by the side's indices */
};

/* The first inputs and the first groups. Then come the features, with a group for each of their
 * columns, and the paired ids with one group. */
enum { QUERN_INPUT_CONSTANT, QUERN_INPUT_ACTIVITY, QUERN_OWN_INPUTS };

struct quern_prior {
    uint32_t count, groups, rank;
    size_t width;
    const uint32_t *lengths; /* [count]: each row's ratings */
    const struct quern_csr
        *paired; /* the other side's ratings, or NULL to leave those inputs out */

    bool repeats; /* some pair has several ratings */
    float centre; /* the mean activity, which is taken from each */

    /* The inputs before the paired ids, by input. */
    uint32_t listed;
    uint64_t inputs; /* with the paired ids */
    uint64_t *starts;
    uint32_t *rows, *group_of;
    float *values;
    float *scales; /* [strips][2][count], for working in */
    float *parts;  /* [strips][count][QUERN_STRIP], likewise; NULL without features */

    /* The latest draw, in memory that is the caller's. */
    float *weights;          /* [strips][inputs][QUERN_STRIP] */
    float *means;            /* [strips][count][QUERN_STRIP]: the weights times each row's inputs */
    float *precisions;       /* [width] */
    float *group_precisions; /* [groups][width] */
    float *tightness;        /* [count]: multiplies the precisions for one row */

    /* Averages over the sweeps. */
    float *mean_weights;   /* [inputs][width] */
    float *mean_variances; /* [width] */
};

static inline float quern_activity(double ratings)
{
    return (float)(log(ratings) / 2);
}

/* Gathers a row's mean from the strips. */
static inline void quern_prior_mean(const struct quern_prior *prior, uint32_t row, float *mean)
{
    for (size_t first = 0; first < prior->width; first += QUERN_STRIP)
        memcpy(mean + first, prior->means + first * prior->count + (size_t)row * QUERN_STRIP,
               QUERN_STRIP * sizeof *mean);
}

/* Lists the inputs. `features` may be NULL. Release the prior after a failure too. */
quern_status quern_prior_init(struct quern_prior *prior, const struct quern_csr *own,
                              const struct quern_csr *paired,
                              const struct quern_side_features *features, uint32_t rank,
                              quern_error *err);
void quern_prior_release(struct quern_prior *prior);

/* Hands out consecutive parts of a block. With no block it only counts. */
struct quern_carver {
    float *block;
    uint64_t used;
};
float *quern_carve(struct quern_carver *carver, uint64_t count);

/* Gives a carver that has counted a zeroed block, which is also *block, for quern_free(). */
quern_status quern_carver_fill(struct quern_carver *carver, float **block, quern_error *err);

/* Points the prior's state into a block. */
void quern_prior_carve(struct quern_prior *prior, struct quern_carver *carver);

/* Sets that state, which was zeroed, for rows that spread about 0 with these variances. */
void quern_prior_start(struct quern_prior *prior, float of_factors, float of_biases);

/* Draws all that concerns strip `index` of the coordinates, given `rows`, [count][width]. Threads
 * may draw different strips. */
void quern_prior_draw(const struct quern_prior *prior, const float *rows,
                      const struct quern_manner *manner, size_t index, struct quern_dice *dice);

#endif
