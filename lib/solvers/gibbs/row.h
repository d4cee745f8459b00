/* Drawing one user or item, given the other side. */
#ifndef QUERN_SOLVERS_GIBBS_ROW_H
#define QUERN_SOLVERS_GIBBS_ROW_H

#include "solvers/gibbs/chain.h"

/* One thread's working memory, in a block for quern_free(). */
struct quern_row_space {
    float *block;
    float *scratch, *normals, *prior_mean, *prior_deviation, *mean, *noise;
    float *targets, *roots, *errors, *pulls, *masses; /* for each rating of the longest row */
};

quern_status quern_row_space_init(struct quern_row_space *space, size_t width, size_t longest,
                                  quern_error *err);

struct quern_row_draw {
    const struct quern_chain *chain;
    quern_side side;
    const struct quern_manner *manner;
    const struct quern_row_space *space;
    struct quern_dice *dice;
};

/* What rows add up for the draws that concern them all. */
struct quern_row_sums {
    double errors;                   /* squared */
    double squares[QUERN_VARIANCES]; /* of the things that have these variances */
    float *moments; /* [2][width]: the rows and their squares, times their counts of ratings */
};

/* Draws a row that has ratings, its tightness and its clarity, and a user's biases for periods. */
void quern_row_draw(const struct quern_row_draw *draw, uint32_t index, struct quern_row_sums *sums);

#endif
