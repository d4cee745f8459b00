/* The rotation that takes the mean rows closest to the latest ones (orthogonal Procrustes). */
#include "base/sizes.h"
#include "solvers/gibbs/chain.h"

#include <string.h>

enum { PARTS = 8, BLOCK = 128, POLAR_STEPS = 25 };

/* Keeps directions that the rows do not use where they are. */
static const float INERTIA = 0.01F;

/* Matrices are [width][width]. */
struct job {
    const struct quern_chain *chain;
    float *crosses; /* one for each part of each side */
    float *turn;
};

/* out = row * matrix, but for the bias and the padding, which become 0. */
static void multiply(const struct quern_chain *chain, const float *row, const float *matrix,
                     float *out)
{
    const struct quern_picked lines = {matrix, chain->width, chain->width, NULL, chain->rank};
    memset(out, 0, chain->width * sizeof *out);
    chain->row_kernels->combine(&lines, row, out);
}

static quern_status cross_part(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const struct quern_chain *chain = job->chain;
    const struct quern_chain_side *side = &chain->sides[task / PARTS];
    const size_t width = chain->width, count = side->ratings.count, part = task % PARTS;
    const size_t end = (part + 1) * count / PARTS;
    for (size_t first = part * count / PARTS; first < end; first += BLOCK) {
        const struct quern_picked rows = {side->rows + first * width, width, width, NULL,
                                          quern_min(BLOCK, end - first)};
        for (size_t k = 0; k < chain->rank; k++) {
            float weights[BLOCK];
            for (size_t i = 0; i < rows.count; i++)
                weights[i] = (float)side->ratings.lengths[first + i] *
                             side->mean_rows[(first + i) * width + k];
            chain->row_kernels->combine(&rows, weights, job->crosses + (task * width + k) * width);
        }
    }
    (void)worker, (void)err;
    return QUERN_OK;
}

/* Both sides count alike, whatever the size of their factors. Scales the sum to a norm of 1. */
static void add_crosses(const struct job *job)
{
    const size_t width = job->chain->width, rank = job->chain->rank, size = width * width;
    const struct quern_row_kernels *kernels = job->chain->row_kernels;
    for (size_t side = 0; side < 2; side++) {
        float *sum = job->crosses + side * PARTS * size, trace = 0;
        for (size_t part = 1; part < PARTS; part++)
            kernels->blend(1, sum, 1, sum + part * size, size, sum);
        for (size_t k = 0; k < rank; k++)
            trace += sum[k * width + k];
        for (size_t k = 0; k < rank && trace > 0; k++)
            kernels->blend(1, job->turn + k * width, 1 / trace, sum + k * width, rank,
                           job->turn + k * width);
    }
    for (size_t k = 0; k < rank; k++)
        job->turn[k * width + k] += INERTIA / (float)rank;
    const float norm = sqrtf(kernels->dot(job->turn, job->turn, size));
    kernels->blend(1 / norm, job->turn, 0, job->turn, size, job->turn);
}

/* Newton and Schulz's iteration, X = (3I - XX') X / 2, takes all singular values to 1. */
static void orthogonalize(const struct job *job)
{
    const struct quern_chain *chain = job->chain;
    const size_t width = chain->width, size = chain->rank * width;
    const struct quern_picked lines = {job->turn, width, width, NULL, chain->rank};
    float *cubed = job->crosses, *products = cubed + size;
    for (int step = 0; step < POLAR_STEPS; step++) {
        for (size_t k = 0; k < chain->rank; k++) {
            chain->row_kernels->dots(&lines, job->turn + k * width, products);
            multiply(chain, products, job->turn, cubed + k * width);
        }
        chain->row_kernels->blend(1.5F, job->turn, -0.5F, cubed, size, job->turn);
    }
}

static void turn_rows(const struct job *job, float *rows, uint64_t first, uint64_t end)
{
    float turned[QUERN_MAX_RANK + QUERN_STRIP];
    for (uint64_t i = first; i < end; i++) {
        multiply(job->chain, rows + i * job->chain->width, job->turn, turned);
        memcpy(rows + i * job->chain->width, turned, job->chain->rank * sizeof *turned);
    }
}

static quern_status turn_part(void *context, uint64_t task, unsigned worker, quern_error *err)
{
    const struct job *job = context;
    const struct quern_chain_side *side = &job->chain->sides[task / PARTS];
    const uint64_t part = task % PARTS, rows = side->ratings.count, inputs = side->prior.inputs;
    turn_rows(job, side->mean_rows, part * rows / PARTS, (part + 1) * rows / PARTS);
    turn_rows(job, side->prior.mean_weights, part * inputs / PARTS, (part + 1) * inputs / PARTS);
    (void)worker, (void)err;
    return QUERN_OK;
}

quern_status quern_chain_align(struct quern_chain *chain, struct quern_workers *workers,
                               quern_error *err)
{
    const size_t size = chain->width * chain->width, tasks = 2 * (size_t)PARTS;
    struct job job = {.chain = chain};
    quern_status st;
    if (chain->rank == 0) return QUERN_OK;
    QUERN_CHECK(QUERN_NEW(job.crosses, (tasks + 1) * size, err));
    job.turn = job.crosses + tasks * size;
    QUERN_TRY(quern_workers_for(workers, tasks, cross_part, &job, err));
    add_crosses(&job);
    orthogonalize(&job);
    st = quern_workers_for(workers, tasks, turn_part, &job, err);
done:
    quern_free(job.crosses);
    return st;
}
