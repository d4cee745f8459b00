/* Finding one user's or item's factors and bias while the other side stays fixed: the step of
 * alternating least squares, and all of folding in. The objective is that of quern/model_spec.h. */
#ifndef QUERN_SOLVERS_ROW_SOLVER_H
#define QUERN_SOLVERS_ROW_SOLVER_H

#include "kernels/rows.h"
#include "model/spec.h"
#include "ratings/csr.h"

#include <quern/model.h>

#include <math.h>

/* Under the confidence loss a rating weighs 1 + confidence * strength. */
static inline float quern_strength(float value)
{
    float size = fabsf(value);
    /* log1pf() is several times slower, and needed only where the sum would lose digits. */
    return size >= 0.5F ? log2f(1 + size) : log1pf(size) * (float)M_LOG2E;
}

/* Under BPR an item with so many ratings is drawn as a negative sample in proportion to this. */
static inline double quern_tickets(double skew, double ratings, uint32_t items,
                                   uint64_t all_ratings)
{
    return 1 + floor(skew * ratings * items / fmax((double)all_ratings, 1));
}

enum { QUERN_DRAWS = 1024 };

/* A sample that stands for a side under BPR: items by their tickets, users by their ratings. */
struct quern_draws {
    quern_model_rows rows;
    uint32_t count;                /* of the rows */
    double total;                  /* of their tickets or ratings */
    uint32_t indices[QUERN_DRAWS]; /* rising, with repeats */
};
void quern_draws_fill(struct quern_draws *draws, const quern_model_spec *spec, quern_side side,
                      quern_model_rows rows, uint32_t count);

/* What the rows of one side are fitted to. */
struct quern_row_fit {
    const quern_model_spec *spec;
    quern_side side;
    quern_model_rows fixed;                    /* the other side */
    const float *gram;                         /* of `fixed`, for the confidence loss; else NULL */
    const struct quern_draws *draws[2];        /* by side, for BPR; a user needs only the items' */
    const struct quern_learned_prior *learned; /* for quern_learned_solve(); else NULL */
    unsigned steps; /* from the row as it is; 0 means from nothing to convergence */
};

/* Ratings as the row solver sees them, standardized. The row adds to the `offset` of each. */
struct quern_terms {
    size_t count;
    uint32_t *others;
    float *offsets, *targets, *weights;
};

/* One thread's working memory. */
struct quern_row_solver {
    const struct quern_row_kernels *kernels;
    struct quern_terms terms;
    size_t capacity; /* in terms */
    float *vectors;  /* room for five, each as wide as a padded row */
    float *learned;  /* for quern_learned_solve(), if the spec's solver is Gibbs */
    char gap[64];    /* so that no two of an array share a cache line */
};

/* Release the solver after a failure too. */
quern_status quern_row_solver_init(struct quern_row_solver *solver, uint32_t rank,
                                   quern_error *err);
void quern_row_solver_release(struct quern_row_solver *solver);

/* The same for an array of them, one for each thread. It may be NULL when it is freed. */
quern_status quern_row_solvers_create(unsigned count, uint32_t rank, struct quern_row_solver **out,
                                      quern_error *err);
void quern_row_solvers_free(struct quern_row_solver *solvers, unsigned count);

/* Makes room for a row with this many ratings. */
quern_status quern_row_solver_reserve(struct quern_row_solver *solver, const quern_model_spec *spec,
                                      size_t ratings, quern_error *err);

/* Allocates nothing, and calls no BLIS. Ratings whose `other` is QUERN_NO_INDEX are passed over,
 * and without values each is 1. Returns how many were used. */
size_t quern_solve_row(struct quern_row_solver *solver, const struct quern_row_fit *fit,
                       struct quern_csr_row rated, float *factors, float *bias);

/* The squared or confidence loss of the row that was just solved, without penalties. */
double quern_row_solver_loss(const struct quern_row_solver *solver,
                             const struct quern_row_fit *fit);

/* From terms.c: how many terms a row may need, and the terms. Returns the ratings used. */
size_t quern_terms_bound(const quern_model_spec *spec, size_t ratings);
size_t quern_terms_fill(struct quern_row_solver *solver, const struct quern_row_fit *fit,
                        struct quern_csr_row rated);

/* What BPR leaves out of the bias of an item with so many ratings. */
float quern_bias_shift(const struct quern_row_fit *fit, double ratings);

/* Replaces the standardized scores of terms [first, first + count) by their losses' slopes. */
void quern_terms_slopes(const struct quern_terms *terms, quern_loss loss, size_t first,
                        size_t count, float *scores);

#endif
