/* Folding a row into a model that has a posterior: the row's mean under the model's own prior. */
#ifndef QUERN_SOLVERS_GIBBS_LEARNED_H
#define QUERN_SOLVERS_GIBBS_LEARNED_H

#include "features/features.h"
#include "solvers/row_solver.h"

/* A view of a model, which threads may share. */
struct quern_learned_prior {
    const quern_model *model;
    const struct quern_gibbs_kernels *kernels;
    const float *lines;
    uint32_t feature_count;
    const float *traits, *doubts; /* of the other side */

    /* The caller may set these. */
    const uint32_t *in_model; /* for each fixed row, where those are not the model's own */
    const struct quern_feature_rows *features; /* of the rows to solve, under the model's schema */
};

quern_status quern_learned_open(struct quern_learned_prior *prior, const quern_model *model,
                                quern_side side, quern_error *err);

/* The model's schema for a side, and features under it. QUERN_EINVAL if it has none. Release both
 * after a failure too. */
quern_status quern_learned_encode(const quern_model *model, quern_side side,
                                  const quern_features *features, struct quern_feature_rows *rows,
                                  quern_error *err);

/* The row of an id that has these features and no ratings. Its bias is never 0. */
void quern_learned_place(const struct quern_learned_prior *prior, struct quern_feature_row features,
                         float *factors, float *bias);

/* The floats of working memory that a row with so many ratings needs. */
uint64_t quern_learned_floats(uint32_t rank, size_t ratings);

struct quern_learned_row {
    uint32_t index; /* among the prior's features, or QUERN_NO_INDEX */
    bool is_placed; /* the row holds what features gave it, which stands in for them */
    struct quern_csr_row rated;
};

/* As quern_solve_row(), by fit->learned. */
size_t quern_learned_solve(const struct quern_row_solver *solver, const struct quern_row_fit *fit,
                           const struct quern_learned_row *row, float *factors, float *bias);

#endif
