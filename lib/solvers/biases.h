/* Biases by alternating exact solves, which give a run its start and the defaults their evidence.
 */
#ifndef QUERN_SOLVERS_BIASES_H
#define QUERN_SOLVERS_BIASES_H

#include "solvers/problem.h"

/* What a model of biases alone finds, in standardized targets. */
struct quern_bias_evidence {
    double shrink[2]; /* the variance of the noise over that of a side's true biases */
    double noise;     /* the deviation of what the biases leave */
};

/* Estimates those from the first `user_blocks`, by maximizing the evidence (empirical Bayes). */
quern_status quern_biases_study(const struct quern_problem *problem, uint32_t user_blocks,
                                struct quern_bias_evidence *out, quern_error *err);

/* Solves for the biases of the data's ids, starting from the values given. Those that come
 * from an earlier model stay as they are. */
quern_status quern_biases_solve(const struct quern_problem *problem,
                                const quern_train_options *settled, float *const biases[2],
                                quern_error *err);

#endif
