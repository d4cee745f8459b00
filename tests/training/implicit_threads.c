/* Implicit ALS in the eigenbasis, against plain loops and the general row solver. */
#include "serving/fixture.h"

#include "base/sizes.h"
#include "kernels/als.h"
#include "solvers/als/implicit.h"
#include "solvers/eigen.h"

#include <math.h>
#include <string.h>

enum { MOST = 80 };

static void fill_randomly(float *values, size_t count, uint64_t seed)
{
    struct quern_random random = {seed};
    for (size_t i = 0; i < count; i++)
        values[i] = (float)quern_random_normal(&random);
}

static bool near(double a, double b, double tolerance)
{
    return fabs(a - b) <= tolerance * (1 + fabs(b));
}

/* Every kernel in turn. Each result goes to a row of `out`, and what is returned to the last. */
static void run_kernels(const struct quern_als_kernels *kernels, size_t width, size_t count,
                        float out[6][MOST])
{
    static const uint32_t rows[] = {3, 0, 6, 6, 1, 2, 5, 4, 0, 3, 1, 6, 2, 2, 4, 5, 1, 0, 3, 6};
    float matrix[7 * MOST], x[MOST], weights[MOST], targets[MOST], *returned = out[5];
    fill_randomly(matrix, QUERN_LENGTH(matrix), 1);
    fill_randomly(x, MOST, 2);
    fill_randomly(weights, MOST, 3);
    fill_randomly(targets, MOST, 4);
    for (uint64_t i = 0; i < 6; i++)
        fill_randomly(out[i], MOST, 5 + i);
    const struct quern_als_terms terms = {matrix, width, count, rows, weights, targets, rows, 7};
    returned[0] = kernels->gradient(&terms, x, out[0]);
    returned[1] = kernels->curvature(&terms, x, out[1]);
    returned[2] = kernels->curvature(&terms, x, NULL);
    returned[3] = kernels->multiply(weights, 9, x, width, out[2]);
    returned[4] = kernels->divide(weights, 9, x, width, out[3]);
    kernels->rotate(0.6F, -0.8F, out[3], out[4], width);
}

START_TEST(vector_kernels_match_the_plain_loops)
{
    float got[6][MOST], expected[6][MOST];
    for (enum quern_isa isa = QUERN_ISA_BASELINE; isa <= quern_isa_supported(); isa++) {
        for (size_t width = 16; width <= MOST; width += 16) {
            for (size_t count = 0; count <= 20; count += QUERN_ALS_TERMS) {
                run_kernels(QUERN_KERNELS_FOR(isa, quern_als), width, count, got);
                run_kernels(&quern_als_portable, width, count, expected);
                for (size_t i = 0; i < 6UL * MOST; i++)
                    EXPECT(near(got[i / MOST][i % MOST], expected[i / MOST][i % MOST], 2e-4));
            }
        }
    }
}
END_TEST

/* The Gram matrix of `count` random rows times `scale`, plus `ridge` on its diagonal. */
static const struct spectrum {
    uint32_t n, count;
    float scale, ridge;
} spectra[] = {{1, 3, 1, 0},  {2, 3, 1, 0},       {17, 40, 1, 0},     {MOST, MOST, 1, 0},
               {33, 2, 1, 0}, {20, 0, 1, 0},      {20, 0, 1, 3},      {20, 1, 1e-3F, 3},
               {64, 9, 1, 1}, {19, 30, 1e15F, 0}, {19, 30, 1e-15F, 0}};

START_TEST(eigenvectors_are_orthonormal_and_rebuild_the_matrix)
{
    const struct spectrum *spectrum = &spectra[_i];
    const size_t n = spectrum->n, stride = quern_factors_stride(spectrum->n);
    float rows[MOST * MOST], matrix[MOST * MOST] = {0}, copy[MOST * MOST], vectors[MOST * MOST];
    float values[MOST], largest = 0;
    fill_randomly(rows, QUERN_LENGTH(rows), 1);
    for (size_t i = 0; i < n * n; i++) {
        matrix[i] =
            quern_rows_portable.dot(rows + i / n * MOST, rows + i % n * MOST, spectrum->count) *
            spectrum->scale * spectrum->scale;
        if (i / n == i % n) matrix[i] += spectrum->ridge;
        copy[i] = matrix[i];
        largest = fmaxf(largest, matrix[i]);
    }
    quern_eigen(copy, spectrum->n, values, vectors);
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            double rebuilt = 0;
            for (size_t k = 0; k < n; k++)
                rebuilt += (double)values[k] * vectors[k * stride + i] * vectors[k * stride + j];
            EXPECT(fabs(rebuilt - matrix[i * n + j]) <= 1e-5 * largest);
            EXPECT(near(quern_rows_portable.dot(vectors + i * stride, vectors + j * stride, stride),
                        i == j, 1e-5));
        }
    }
}
END_TEST

struct outcome {
    struct quern_factors factors;
    struct quern_swept swept;
};

typedef quern_status (*sweep_fn)(const struct quern_half_sweep *, struct quern_workers *,
                                 struct quern_swept *, quern_error *);

/* One sweep over the items, from random factors. */
static struct outcome swept_by(sweep_fn run, struct quern_half_sweep sweep, unsigned threads)
{
    struct outcome outcome = {.factors = random_factors(sweep.ratings.data, sweep.spec, false)};
    struct quern_workers *workers;
    sweep.factors = &outcome.factors;
    sweep.ratings.side = QUERN_ITEMS;
    sweep.ratings.values = true;
    memset(outcome.factors.biases[QUERN_USERS], 0, outcome.factors.count[0] * sizeof(float));
    ASSERT_OK(quern_workers_create(threads, 0, &workers, &err));
    ASSERT_OK(run(&sweep, workers, &outcome.swept, &err));
    quern_workers_free(workers);
    return outcome;
}

static float score_of(const struct quern_factors *factors, uint32_t user, uint32_t item)
{
    return quern_rows_portable.dot(quern_factors_row(factors, QUERN_USERS, user),
                                   quern_factors_row(factors, QUERN_ITEMS, item), factors->stride);
}

START_TEST(enough_steps_reach_the_scores_and_loss_of_the_general_solver)
{
    static const uint32_t ranks[] = {1, 20, 64, 3};
    quern_ratings *data =
        _i < 3 ? random_ratings((struct shape){.count = {250, 70}, .density = 0.1})
               : spelled_ratings("a x 0 a y 2.5 b x -3 b z 1000 c y 1 c z 0.01 d x 255 d y 256");
    const quern_model_spec spec = implicit_spec(ranks[_i]);
    const struct quern_half_sweep sweep = {.ratings.data = data, .spec = &spec, .steps = 200};
    ck_assert(quern_implicit_fits(&spec));
    struct outcome got = swept_by(quern_implicit_sweep, sweep, 1);
    struct outcome expected = swept_by(quern_half_sweep, sweep, 1);
    for (uint32_t user = 0; user < got.factors.count[QUERN_USERS]; user++)
        for (uint32_t item = 0; item < got.factors.count[QUERN_ITEMS]; item++)
            EXPECT(near(score_of(&got.factors, user, item), score_of(&expected.factors, user, item),
                        5e-3));
    ck_assert_uint_eq(got.swept.ratings, expected.swept.ratings);
    ck_assert(near(got.swept.loss, expected.swept.loss, 1e-3));
    quern_factors_release(&got.factors);
    quern_factors_release(&expected.factors);
    quern_ratings_close(data);
}
END_TEST

START_TEST(neither_threads_nor_keeping_the_ratings_changes_a_byte)
{
    quern_ratings *data = random_ratings((struct shape){.count = {4500, 90}, .density = 0.05});
    const quern_model_spec spec = implicit_spec(20);
    struct quern_half_sweep sweep = {.ratings.data = data, .spec = &spec, .steps = 2};
    struct outcome alone = swept_by(quern_implicit_sweep, sweep, 1);
    const struct quern_csr_request request = {.data = data, .side = QUERN_ITEMS, .values = true};
    struct quern_workers *workers;
    struct quern_csr kept;
    ASSERT_OK(quern_workers_create(1, 0, &workers, &err));
    ASSERT_OK(quern_csr_gather(&kept, &request, workers, &err));
    for (unsigned threads = 2; threads <= 3; threads++, sweep.kept = &kept) {
        struct outcome other = swept_by(quern_implicit_sweep, sweep, threads);
        for (int side = 0; side < 2; side++)
            ck_assert_mem_eq(other.factors.rows[side], alone.factors.rows[side],
                             sizeof(float) * alone.factors.count[side] * alone.factors.stride);
        quern_factors_release(&other.factors);
    }
    quern_csr_release(&kept);
    quern_workers_free(workers);
    quern_factors_release(&alone.factors);
    quern_ratings_close(data);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, vector_kernels_match_the_plain_loops);
    tcase_add_loop_test(tests, eigenvectors_are_orthonormal_and_rebuild_the_matrix, 0,
                        (int)QUERN_LENGTH(spectra));
    tcase_add_loop_test(tests, enough_steps_reach_the_scores_and_loss_of_the_general_solver, 0, 4);
    tcase_add_test(tests, neither_threads_nor_keeping_the_ratings_changes_a_byte);
}
