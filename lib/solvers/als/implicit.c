/* Each row takes steps of conjugate gradients from where it is, preconditioned by the part of its
 * Hessian that is diagonal: the Gram matrix and the penalty. */
#include "solvers/als/implicit.h"

#include "base/sizes.h"
#include "kernels/als.h"
#include "solvers/als/rotation.h"

#include <float.h>
#include <string.h>

enum {
    WHOLE_VALUES = 256,       /* counts below this have their weights in a table */
    ROWS_AHEAD = 16,          /* how early a row's own ratings are prefetched */
    CACHED_BYTES = 128 << 10, /* of fixed rows, that stay in L2 from one pass to the next */
};

struct job {
    const struct quern_half_sweep *sweep;
    const struct quern_als_kernels *kernels;
    struct quern_row_solver *solvers; /* one for each worker, for its memory */
    float diagonal[QUERN_MAX_RANK];   /* of the Gram matrix */
    float noise; /* keeps the preconditioner from magnifying rounding when there is no penalty */
    float weights[WHOLE_VALUES];
};

/* One row's problem. */
struct problem {
    struct quern_als_terms terms;
    struct quern_csr_row next; /* the ratings that this thread is likely to need next */
    float penalty;
};

bool quern_implicit_fits(const quern_model_spec *spec)
{
    return quern_loss_traits(spec->loss)->all_pairs && spec->rank > 0 && !spec->biases &&
           spec->scale == 1 && !spec->nonnegative && spec->l1[QUERN_USERS] == 0 &&
           spec->l1[QUERN_ITEMS] == 0;
}

/* Sets the terms, and pads them to `count` with some that weigh nothing. */
static void fill_terms(const struct job *job, struct quern_csr_row rated, size_t count,
                       const struct quern_terms *terms)
{
    const float confidence = (float)job->sweep->spec->confidence, usual = job->weights[1];
    float *weights = terms->weights, *targets = terms->targets;
    memcpy(terms->others, rated.others, rated.count * sizeof *rated.others);
    for (size_t i = 0; !rated.values && i < count; i += QUERN_ALS_TERMS) {
        for (size_t j = 0; j < QUERN_ALS_TERMS; j++)
            weights[i + j] = usual;
        for (size_t j = 0; j < QUERN_ALS_TERMS; j++)
            targets[i + j] = 1 + usual;
    }
    for (size_t i = 0; rated.values && i < rated.count; i++) {
        const float value = rated.values[i];
        const bool listed = value >= 0 && value < WHOLE_VALUES && value == (float)(int)value;
        weights[i] = listed ? job->weights[(int)value] : confidence * quern_strength(value);
        targets[i] = value > 0 ? 1 + weights[i] : 0;
    }
    for (size_t i = rated.count; i < count; i++) {
        terms->others[i] = rated.others[0];
        weights[i] = targets[i] = 0;
    }
}

/* The terms for a pass. While the row's own ratings are in the cache, it fetches the next row's. */
static const struct quern_als_terms *for_pass(struct problem *p, bool first)
{
    struct quern_als_terms *terms = &p->terms;
    if (first || terms->count * terms->width * sizeof(float) > CACHED_BYTES) {
        const size_t ahead = quern_min(ROWS_AHEAD, terms->count);
        terms->soon = terms->rows + ahead;
        terms->soon_count = terms->count - ahead;
    } else {
        terms->soon = p->next.others;
        terms->soon_count = quern_min(p->next.count, terms->count);
        if (terms->soon_count > 0) p->next.others += terms->soon_count;
        p->next.count -= terms->soon_count;
    }
    return terms;
}

/* Improves x, and returns its loss without the penalty. */
static double minimize(const struct job *job, const struct quern_row_solver *solver,
                       struct problem *p, float *x)
{
    const struct quern_als_kernels *kernels = job->kernels;
    const struct quern_row_kernels *rows = solver->kernels;
    const size_t width = p->terms.width;
    const float *diagonal = job->diagonal, shift = p->penalty + job->noise;
    float *gradient = solver->vectors, *direction = gradient + width, *other = direction + width;
    double twice = kernels->multiply(diagonal, p->penalty, x, width, gradient);
    twice += kernels->gradient(for_pass(p, true), x, gradient);
    float square = kernels->divide(diagonal, shift, gradient, width, direction);
    /* Beyond this the gradient is rounding error, and further steps can lead away again. */
    const float enough = fmaxf(1e-10F * square, FLT_MIN);
    for (unsigned left = job->sweep->steps; left-- > 0 && square > enough;) {
        /* The last step needs only a length, which takes half the work. */
        float curvature = kernels->multiply(diagonal, p->penalty, direction, width, other);
        curvature += kernels->curvature(for_pass(p, false), direction, left ? other : NULL);
        if (!(curvature > FLT_MIN)) break;
        const float length = square / curvature, before = square;
        rows->blend(-length, direction, 1, x, width, x);
        twice -= (double)length * square;
        if (left == 0) break;
        rows->blend(-length, other, 1, gradient, width, gradient);
        square = kernels->divide(diagonal, shift, gradient, width, other);
        rows->blend(1, other, square / before, direction, width, direction);
    }
    return (twice - (double)p->penalty * rows->dot(x, x, width)) / 2;
}

static quern_status solve_row(void *context, const struct quern_csr *csr, uint32_t index,
                              unsigned worker, struct quern_swept *sums, quern_error *err)
{
    const struct job *job = context;
    const quern_model_spec *spec = job->sweep->spec;
    const struct quern_factors *factors = job->sweep->factors;
    const quern_side side = job->sweep->ratings.side;
    const struct quern_csr_row rated = quern_csr_row(csr, index);
    struct quern_row_solver *solver = &job->solvers[worker];
    float *x = quern_factors_row(factors, side, index);
    sums->rows++;
    if (rated.count == 0) {
        memset(x, 0, factors->stride * sizeof *x);
        return QUERN_OK;
    }
    const size_t count = quern_round_up(rated.count, QUERN_ALS_TERMS);
    QUERN_CHECK(quern_row_solver_reserve(solver, spec, count, err));
    fill_terms(job, rated, count, &solver->terms);
    struct problem p = {.terms = {.matrix = factors->rows[quern_other_side(side)],
                                  .width = factors->stride,
                                  .count = count,
                                  .rows = solver->terms.others,
                                  .weights = solver->terms.weights,
                                  .targets = solver->terms.targets},
                        .next = quern_csr_row(csr, index + 1),
                        .penalty =
                            (float)(spec->l2[side] * (double)rated.count + spec->shrink[side])};
    sums->loss += minimize(job, solver, &p, x);
    sums->ratings += rated.count;
    return QUERN_OK;
}

quern_status quern_implicit_sweep(const struct quern_half_sweep *sweep,
                                  struct quern_workers *workers, struct quern_swept *out,
                                  quern_error *err)
{
    struct job job = {.sweep = sweep,
                      .kernels = QUERN_KERNELS_FOR(quern_isa_select(), quern_als),
                      .noise = FLT_MIN};
    const struct quern_bands bands = {&sweep->ratings, sweep->kept, sweep->phase, solve_row, &job};
    const unsigned threads = quern_workers_count(workers);
    quern_status st;
    QUERN_TRY(quern_row_solvers_create(threads, sweep->spec->rank, &job.solvers, err));
    QUERN_TRY(quern_rotate_factors(sweep->factors, quern_other_side(sweep->ratings.side), workers,
                                   job.diagonal, err));
    for (size_t k = 0; k < sweep->spec->rank; k++)
        job.noise = fmaxf(job.noise, 1e-4F * job.diagonal[k]);
    for (int value = 0; value < WHOLE_VALUES; value++)
        job.weights[value] = (float)sweep->spec->confidence * quern_strength((float)value);
    st = quern_bands_solve(&bands, workers, out, err);
done:
    quern_row_solvers_free(job.solvers, threads);
    return st;
}
