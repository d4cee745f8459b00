/* Solving for many rows of one side on several threads, as ALS and folding in both do. */
#ifndef QUERN_SOLVERS_HALF_SWEEP_H
#define QUERN_SOLVERS_HALF_SWEEP_H

#include "model/factors.h"
#include "solvers/bands.h"
#include "solvers/row_solver.h"

static inline quern_model_rows quern_rows_of(const struct quern_factors *factors, quern_side side,
                                             const uint32_t *counts)
{
    return (quern_model_rows){factors->rows[side], factors->stride, factors->biases[side], counts};
}

struct quern_half_sweep {
    /* The ratings, their side and which rows to solve. The first rows of the factors are its ids.
     */
    struct quern_csr_request ratings;
    const struct quern_csr *kept; /* as in quern_bands; only without `counts` */
    const quern_model_spec *spec;
    struct quern_factors *factors;
    /* By side, or NULL. With them, a rating counts only if its other row's count is above 0; a row
     * with no such rating is left alone, and any other has its count set. */
    uint32_t *counts[2];
    const struct quern_draws *draws[2]; /* these three as in quern_row_fit */
    const struct quern_learned_prior *learned;
    unsigned steps;
    const char *phase;
};

/* Holds a few million ratings at a time. The result does not depend on the number of threads. The
 * loss is that of quern_row_solver_loss(), and is added up only for items, if steps is not 0. */
quern_status quern_half_sweep(const struct quern_half_sweep *sweep, struct quern_workers *workers,
                              struct quern_swept *out, quern_error *err);

#endif
