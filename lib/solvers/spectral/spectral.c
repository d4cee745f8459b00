/* Subspace iteration on A = P'P, for pairs P, from a random start, and one Rayleigh-Ritz step. */
#include "solvers/spectral/spectral.h"

#include "base/alloc.h"
#include "base/random.h"
#include "base/sizes.h"
#include "kernels/gemm.h"
#include "kernels/rows.h"
#include "model/factors.h"
#include "solvers/eigen.h"
#include "solvers/spectral/whiten.h"

#include <string.h>

enum {
    ITERATIONS = 4,
    STRIP = 64, /* columns that go through the pairs together, so that their rows stay in cache */
    PANEL = 32, /* rows of a Gram matrix that make a task */
    ROWS_PER_TASK = 512,
    PROBED_COLUMNS = 8
};

static const char PHASE[] = "finding factors";

/* An eigenvalue below this share of the largest is rounding error. */
static const float LEAST_VALUE = 1e-6F;

struct iteration {
    const struct quern_pairs_matrix *pairs;
    const struct quern_job *job;
    const struct quern_row_kernels *kernels;
    uint32_t items, rank;
    uint64_t seed;
    float *basis, *image; /* [items][rank]: X, and A X */
    float *strips[2];     /* by side: [count][STRIP] */
    float *gram, *change; /* [rank][rank] */
    /* Of the step in hand. */
    uint32_t column, width;
    const float *left, *right;
};

static quern_status draw_users(void *context, uint64_t first, uint64_t end, unsigned worker,
                               quern_error *err)
{
    const struct iteration *it = context;
    for (uint64_t user = first; user < end; user++) {
        struct quern_random random = quern_random_stream(it->seed + it->column, user);
        for (size_t k = 0; k < it->width; k++)
            it->strips[QUERN_USERS][user * STRIP + k] = (float)quern_random_uniform(&random) - .5F;
    }
    (void)worker, (void)err;
    return QUERN_OK;
}

static quern_status pack_items(void *context, uint64_t first, uint64_t end, unsigned worker,
                               quern_error *err)
{
    const struct iteration *it = context;
    for (uint64_t item = first; item < end; item++)
        memcpy(it->strips[QUERN_ITEMS] + item * STRIP, it->basis + item * it->rank + it->column,
               it->width * sizeof(float));
    (void)worker, (void)err;
    return QUERN_OK;
}

static void multiply_row(const struct iteration *it, quern_side side, uint64_t row, float *out)
{
    const struct quern_pair_rows *rows = &it->pairs->sides[side];
    const uint64_t start = rows->starts[row];
    const struct quern_picked picked = {it->strips[!side], STRIP, it->width, rows->others + start,
                                        rows->starts[row + 1] - start};
    memset(out, 0, it->width * sizeof *out);
    it->kernels->combine(&picked, rows->values + start, out);
}

static quern_status multiply_users(void *context, uint64_t first, uint64_t end, unsigned worker,
                                   quern_error *err)
{
    const struct iteration *it = context;
    for (uint64_t user = first; user < end; user++)
        multiply_row(it, QUERN_USERS, user, it->strips[QUERN_USERS] + user * STRIP);
    (void)worker, (void)err;
    return QUERN_OK;
}

static quern_status multiply_items(void *context, uint64_t first, uint64_t end, unsigned worker,
                                   quern_error *err)
{
    const struct iteration *it = context;
    for (uint64_t item = first; item < end; item++)
        multiply_row(it, QUERN_ITEMS, item, it->image + item * it->rank + it->column);
    (void)worker, (void)err;
    return QUERN_OK;
}

static quern_status over_rows(struct iteration *it, quern_side side, quern_range_fn range,
                              quern_error *err)
{
    return quern_job_ranges(it->job, PHASE, it->pairs->sides[side].count, ROWS_PER_TASK, range, it,
                            err);
}

/* image = A basis, or at the start the pairs' transpose times noise. */
static quern_status find_image(struct iteration *it, bool start, quern_error *err)
{
    for (it->column = 0; it->column < it->rank; it->column += STRIP) {
        it->width = (uint32_t)quern_min(STRIP, it->rank - it->column);
        if (!start) QUERN_CHECK(over_rows(it, QUERN_ITEMS, pack_items, err));
        QUERN_CHECK(over_rows(it, QUERN_USERS, start ? draw_users : multiply_users, err));
        QUERN_CHECK(over_rows(it, QUERN_ITEMS, multiply_items, err));
    }
    return QUERN_OK;
}

/* The unwanted eigenvalues lie between 0 and the least of the wanted. Centring them on 0 makes them
 * fade about twice as fast. */
static void shift_image(const struct iteration *it)
{
    const size_t total = (size_t)it->items * it->rank, probed = quern_min(PROBED_COLUMNS, it->rank);
    double least = 0;
    for (size_t at = it->rank - probed; at < total; at += it->rank)
        least += it->kernels->dot(it->basis + at, it->image + at, probed);
    if (it->rank > PROBED_COLUMNS)
        it->kernels->blend(1, it->image, (float)(-least / (double)probed / 2), it->basis, total,
                           it->image);
}

/* The longest panels come first. */
static quern_status gram_panel(void *context, uint64_t first, uint64_t end, unsigned worker,
                               quern_error *err)
{
    const struct iteration *it = context;
    const size_t rank = it->rank, row = rank - end;
    quern_gemm_f32(end - first, rank - first, it->items, 1, it->left + row, 1, rank, it->right,
                   rank, 1, 0, it->gram + row * rank, rank);
    (void)worker, (void)err;
    return QUERN_OK;
}

/* The lower triangle of left' right. */
static quern_status find_gram(struct iteration *it, const float *left, const float *right,
                              quern_error *err)
{
    it->left = left;
    it->right = right;
    return quern_job_ranges(it->job, PHASE, it->rank, quern_max(PANEL, it->rank / 4), gram_panel,
                            it, err);
}

static quern_status change_rows(void *context, uint64_t first, uint64_t end, unsigned worker,
                                quern_error *err)
{
    const struct iteration *it = context;
    const size_t rank = it->rank;
    quern_gemm_f32(end - first, rank, rank, 1, it->image + first * rank, rank, 1, it->change, 1,
                   rank, 0, it->basis + first * rank, rank);
    (void)worker, (void)err;
    return QUERN_OK;
}

/* basis = the image, made orthonormal. */
static quern_status orthonormalize(struct iteration *it, quern_error *err)
{
    QUERN_CHECK(find_gram(it, it->image, it->image, err));
    quern_whiten(it->gram, it->rank, it->change);
    return over_rows(it, QUERN_ITEMS, change_rows, err);
}

/* change = the Gram matrix's eigenvectors, largest eigenvalue first, and 0 beyond its rank. */
static quern_status find_eigenvectors(const struct iteration *it, quern_error *err)
{
    const size_t rank = it->rank, stride = quern_factors_stride(it->rank);
    float values[QUERN_MAX_RANK], least = 0, *vectors;
    QUERN_CHECK(QUERN_NEW_ALIGNED(vectors, rank * stride, err));
    for (size_t i = 0; i < rank; i++)
        for (size_t j = 0; j < i; j++)
            it->gram[j * rank + i] = it->gram[i * rank + j];
    quern_eigen(it->gram, it->rank, values, vectors);
    memset(it->change, 0, rank * rank * sizeof *it->change);
    for (size_t place = 0; place < rank; place++) {
        size_t best = 0;
        for (size_t i = 1; i < rank; i++)
            if (values[i] > values[best]) best = i;
        if (place == 0) least = LEAST_VALUE * values[best];
        if (values[best] <= least) break;
        memcpy(it->change + place * rank, vectors + best * stride, rank * sizeof *vectors);
        values[best] = 0;
    }
    quern_free(vectors);
    return QUERN_OK;
}

static quern_status iterate(struct iteration *it, quern_error *err)
{
    QUERN_CHECK(find_image(it, true, err));
    for (int step = 0; step < ITERATIONS; step++) {
        QUERN_CHECK(orthonormalize(it, err));
        QUERN_CHECK(find_image(it, false, err));
        shift_image(it);
    }
    QUERN_CHECK(orthonormalize(it, err));
    QUERN_CHECK(find_image(it, false, err));
    QUERN_CHECK(find_gram(it, it->basis, it->image, err));
    QUERN_CHECK(find_eigenvectors(it, err));
    float *basis = it->basis;
    it->basis = it->image;
    it->image = basis;
    return over_rows(it, QUERN_ITEMS, change_rows, err);
}

quern_status quern_spectral_factors(const struct quern_pairs_matrix *pairs, uint32_t rank,
                                    uint64_t seed, const struct quern_job *job, float **out,
                                    quern_error *err)
{
    struct iteration it = {
        pairs, job, quern_row_kernels_select(rank), pairs->sides[QUERN_ITEMS].count, rank, seed};
    const uint64_t floats = (uint64_t)it.items * rank;
    quern_status st;
    *out = NULL;
    QUERN_TRY(quern_require_memory(2 * floats * sizeof(float), PHASE, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(it.basis, floats, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(it.image, floats, err));
    for (int side = 0; side < 2; side++)
        QUERN_TRY(
            QUERN_NEW_ALIGNED(it.strips[side], (uint64_t)pairs->sides[side].count * STRIP, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(it.gram, (uint64_t)rank * rank, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(it.change, (uint64_t)rank * rank, err));
    QUERN_TRY(quern_gemm_reserve(quern_workers_count(job->workers), err));
    QUERN_TRY(iterate(&it, err));
    *out = it.basis;
    it.basis = NULL;
done:
    quern_free(it.basis);
    quern_free(it.image);
    quern_free(it.strips[QUERN_USERS]);
    quern_free(it.strips[QUERN_ITEMS]);
    quern_free(it.gram);
    quern_free(it.change);
    return st;
}
