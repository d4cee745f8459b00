/* Minimizing one row's objective: by conjugate gradients where it is quadratic, and otherwise by
 * accelerated proximal gradients. Neither forms a matrix, so a step is linear in the ratings. */
#include "solvers/row_solver.h"

#include "base/sizes.h"
#include "solvers/gibbs/learned.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    STRIP = 64,           /* rows that stay in L1 between being scored and being summed */
    VECTORS = 5,          /* the solution, and what either method needs besides */
    DESCENT_STEPS = 1000, /* to convergence, at most */
    DESCENTS_PER_STEP = 4 /* about as good as one conjugate step */
};

/* Both stop once the gradient has shrunk by this much. */
static const float TOLERANCE = 1e-5F;

/* One row's problem. Its vectors are standardized, and hold the factors and then the bias. */
struct problem {
    const struct quern_row_kernels *kernels;
    const struct quern_row_fit *fit;
    const struct quern_terms *terms;
    size_t rank, size;
    float unit; /* standardizes a fixed row */
    bool biased;
    float l2, bias_l2, l1;
    float *vectors[VECTORS];
};

static size_t vector_floats(uint32_t rank)
{
    return quern_round_up(rank + 1, 16);
}

quern_status quern_row_solver_init(struct quern_row_solver *solver, uint32_t rank, quern_error *err)
{
    *solver = (struct quern_row_solver){.kernels = quern_row_kernels_select(rank)};
    return QUERN_NEW_ALIGNED(solver->vectors, VECTORS * vector_floats(rank), err);
}

static void release_terms(struct quern_row_solver *solver)
{
    quern_free(solver->terms.others);
    quern_free(solver->terms.offsets);
    quern_free(solver->terms.targets);
    quern_free(solver->terms.weights);
    quern_free(solver->learned);
    solver->learned = NULL;
    solver->terms = (struct quern_terms){0};
    solver->capacity = 0;
}

void quern_row_solver_release(struct quern_row_solver *solver)
{
    release_terms(solver);
    quern_free(solver->vectors);
    solver->vectors = NULL;
}

quern_status quern_row_solvers_create(unsigned count, uint32_t rank, struct quern_row_solver **out,
                                      quern_error *err)
{
    QUERN_CHECK(QUERN_NEW(*out, count, err));
    for (unsigned i = 0; i < count; i++)
        QUERN_CHECK(quern_row_solver_init(*out + i, rank, err));
    return QUERN_OK;
}

void quern_row_solvers_free(struct quern_row_solver *solvers, unsigned count)
{
    for (unsigned i = 0; solvers && i < count; i++)
        quern_row_solver_release(&solvers[i]);
    quern_free(solvers);
}

quern_status quern_row_solver_reserve(struct quern_row_solver *solver, const quern_model_spec *spec,
                                      size_t ratings, quern_error *err)
{
    size_t needed = quern_terms_bound(spec, ratings);
    if (needed <= solver->capacity) return QUERN_OK;
    needed = quern_max(needed, 2 * solver->capacity);
    release_terms(solver);
    QUERN_CHECK(QUERN_NEW(solver->terms.others, needed, err));
    QUERN_CHECK(QUERN_NEW(solver->terms.offsets, needed, err));
    QUERN_CHECK(QUERN_NEW(solver->terms.targets, needed, err));
    QUERN_CHECK(QUERN_NEW(solver->terms.weights, needed, err));
    if (spec->solver == QUERN_SOLVER_GIBBS)
        QUERN_CHECK(
            QUERN_NEW_ALIGNED(solver->learned, quern_learned_floats(spec->rank, needed), err));
    solver->capacity = needed;
    return QUERN_OK;
}

static struct quern_picked strip_at(const struct quern_row_fit *fit,
                                    const struct quern_terms *terms, size_t first)
{
    return (struct quern_picked){fit->fixed.factors, fit->fixed.stride, fit->spec->rank,
                                 terms->others + first, quern_min(STRIP, terms->count - first)};
}

static struct quern_picked gram_rows(const struct quern_row_fit *fit)
{
    size_t rank = fit->spec->rank;
    return (struct quern_picked){fit->gram, rank, rank, NULL, rank};
}

enum derivative { GRADIENT, CURVATURE };

/* The gradient at x of all but the L1 penalty, or a quadratic objective's Hessian times x. */
static void derive(const struct problem *p, enum derivative kind, const float *x, float *out)
{
    const struct quern_row_kernels *kernels = p->kernels;
    const struct quern_terms *terms = p->terms;
    bool plain = !p->biased && p->unit == 1; /* as in all of implicit ALS */
    float bias_slope = 0;
    memset(out, 0, p->size * sizeof *out);
    for (size_t first = 0; first < terms->count; first += STRIP) {
        struct quern_picked rows = strip_at(p->fit, terms, first);
        float slopes[STRIP];
        kernels->dots(&rows, x, slopes);
        for (size_t i = 0; !plain && i < rows.count; i++)
            slopes[i] = slopes[i] * p->unit + x[p->rank];
        if (kind == GRADIENT) {
            quern_terms_slopes(terms, p->fit->spec->loss, first, rows.count, slopes);
        } else {
            for (size_t i = 0; i < rows.count; i++)
                slopes[i] *= terms->weights[first + i];
        }
        for (size_t i = 0; p->biased && i < rows.count; i++)
            bias_slope += slopes[i];
        kernels->combine(&rows, slopes, out);
    }
    if (p->fit->gram) {
        struct quern_picked gram = gram_rows(p->fit);
        kernels->combine(&gram, x, out);
    }
    kernels->blend(p->unit, out, p->l2, x, p->rank, out);
    out[p->rank] = bias_slope + p->bias_l2 * x[p->rank];
}

static void conjugate_gradients(const struct problem *p, size_t steps)
{
    const struct quern_row_kernels *kernels = p->kernels;
    float *x = p->vectors[0], *gradient = p->vectors[1], *direction = p->vectors[2];
    float *curved = p->vectors[3];
    derive(p, GRADIENT, x, gradient);
    memcpy(direction, gradient, p->size * sizeof *direction);
    float square = kernels->dot(gradient, gradient, p->size);
    float enough = square * TOLERANCE * TOLERANCE;
    for (size_t step = 0; step < steps && square > enough; step++) {
        derive(p, CURVATURE, direction, curved);
        float curvature = kernels->dot(direction, curved, p->size);
        if (!(curvature > FLT_MIN)) break;
        float length = square / curvature, before = square;
        kernels->blend(-length, direction, 1, x, p->size, x);
        kernels->blend(-length, curved, 1, gradient, p->size, gradient);
        square = kernels->dot(gradient, gradient, p->size);
        kernels->blend(1, gradient, square / before, direction, p->size, direction);
    }
}

/* Steps down `gradient`, then applies the L1 penalty and the bound. */
static void proximal_step(const struct problem *p, const float *from, const float *gradient,
                          float length, float *to)
{
    p->kernels->blend(1, from, -length, gradient, p->size, to);
    float pull = p->l1 * length;
    for (size_t k = 0; k < p->rank; k++) {
        if (to[k] > pull)
            to[k] -= pull;
        else
            to[k] = to[k] < -pull && !p->fit->spec->nonnegative ? to[k] + pull : 0;
    }
}

/* FISTA, restarted when momentum leads uphill. The step follows the curvature that it meets. */
static void descend(const struct problem *p, size_t steps)
{
    float *x = p->vectors[0], *ahead = p->vectors[1], *gradient = p->vectors[2];
    float *next = p->vectors[3], *next_gradient = p->vectors[4];
    double curvature = 1 + p->l2, enough = 0;
    float momentum_steps = 0;
    memcpy(ahead, x, p->size * sizeof *x);
    derive(p, GRADIENT, ahead, gradient);
    for (size_t step = 0; step < steps; step++) {
        proximal_step(p, ahead, gradient, (float)(1 / curvature), next);
        derive(p, GRADIENT, next, next_gradient);
        double square = 0, bend = 0, uphill = 0;
        for (size_t k = 0; k < p->size; k++) {
            double move = (double)next[k] - ahead[k];
            square += move * move;
            bend += move * (next_gradient[k] - gradient[k]);
            uphill += move * (x[k] - next[k]);
        }
        if (bend > curvature * square) {
            curvature = fmax(2 * curvature, bend / square);
            continue;
        }
        momentum_steps = uphill > 0 ? 0 : momentum_steps + 1;
        float momentum = momentum_steps / (momentum_steps + 3);
        p->kernels->blend(1 + momentum, next, -momentum, x, p->size, ahead);
        memcpy(x, next, p->size * sizeof *x);
        double slope = curvature * sqrt(square);
        if (slope <= enough) break;
        enough = fmax(enough, slope * TOLERANCE);
        curvature *= 0.9;
        derive(p, GRADIENT, ahead, gradient);
    }
}

static struct problem pose(struct quern_row_solver *solver, const struct quern_row_fit *fit,
                           size_t ratings)
{
    const quern_model_spec *spec = fit->spec;
    quern_side side = fit->side;
    double n = (double)ratings;
    struct problem p = {.kernels = solver->kernels,
                        .fit = fit,
                        .terms = &solver->terms,
                        .rank = spec->rank,
                        .size = spec->rank + 1,
                        .unit = (float)(1 / sqrt(spec->scale)),
                        .biased = spec->biases,
                        .l2 = (float)(spec->l2[side] * n + spec->shrink[side]),
                        .bias_l2 = (float)(spec->bias_l2[side] * n + spec->bias_shrink[side]),
                        .l1 = (float)(spec->l1[side] * n)};
    for (size_t i = 0; i < VECTORS; i++)
        p.vectors[i] = solver->vectors + i * vector_floats(spec->rank);
    return p;
}

size_t quern_solve_row(struct quern_row_solver *solver, const struct quern_row_fit *fit,
                       struct quern_csr_row rated, float *factors, float *bias)
{
    const quern_model_spec *spec = fit->spec;
    size_t used = quern_terms_fill(solver, fit, rated);
    struct problem p = pose(solver, fit, used);
    const struct quern_loss_traits *loss = quern_loss_traits(spec->loss);
    bool free_threshold = loss->samples_negatives && fit->side == QUERN_USERS;
    if (free_threshold) {
        p.biased = true;
        p.bias_l2 = 0;
    }

    float *x = p.vectors[0];
    memset(x, 0, p.size * sizeof *x);
    if (fit->steps && used) {
        p.kernels->blend(p.unit, factors, 0, x, p.rank, x);
        if (p.biased) x[p.rank] = (float)(*bias / spec->scale);
    }
    if (!loss->slope && p.l1 == 0 && !spec->nonnegative)
        conjugate_gradients(&p, fit->steps ? fit->steps : 4 * p.size);
    else
        descend(&p, fit->steps ? (size_t)fit->steps * DESCENTS_PER_STEP : DESCENT_STEPS);

    p.kernels->blend((float)sqrt(spec->scale), x, 0, x, p.rank, factors);
    *bias = free_threshold ? 0 : (float)(x[p.rank] * spec->scale);
    if (loss->samples_negatives && fit->side == QUERN_ITEMS)
        *bias += quern_bias_shift(fit, (double)used);
    return used;
}

double quern_row_solver_loss(const struct quern_row_solver *solver, const struct quern_row_fit *fit)
{
    const struct quern_terms *terms = &solver->terms;
    size_t rank = fit->spec->rank;
    const float *x = solver->vectors;
    double unit = 1 / sqrt(fit->spec->scale), sum = 0;
    for (size_t first = 0; first < terms->count; first += STRIP) {
        struct quern_picked rows = strip_at(fit, terms, first);
        float products[STRIP];
        solver->kernels->dots(&rows, x, products);
        for (size_t i = 0; i < rows.count; i++) {
            double z = products[i] * unit + x[rank] + terms->offsets[first + i];
            double target = terms->targets[first + i], weight = terms->weights[first + i];
            sum += fit->gram ? (weight * z - 2 * target) * z + target : (z - target) * (z - target);
        }
    }
    if (fit->gram) {
        struct quern_picked gram = gram_rows(fit);
        float *product = solver->vectors + vector_floats(fit->spec->rank);
        solver->kernels->dots(&gram, x, product);
        sum += solver->kernels->dot(x, product, rank);
    }
    return sum / 2;
}
