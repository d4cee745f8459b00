/* Every set of Gibbs kernels against the textbook's formulas in double precision. */
#include "support.h"

#include "kernels/gibbs.h"

#include <math.h>
#include <string.h>

enum { MOST_WIDTH = 48, MOST_RATINGS = 150, OTHERS = 40, NORMALS = MOST_WIDTH + QUERN_FEW_RATINGS };

#define FOR_EACH_SET(isa)                                                                          \
    for (enum quern_isa isa = QUERN_ISA_PORTABLE; (isa) <= quern_isa_supported(); (isa)++)

static float normal(struct quern_random *random)
{
    return (float)quern_random_normal(random);
}

START_TEST(normal_numbers_have_the_normal_distribution)
{
    enum { COUNT = 1 << 17 };
    static float plain[COUNT], numbers[COUNT];
    quern_gibbs_portable.normals(&(struct quern_random){7}, COUNT, plain);
    for (int step = -6; step <= 6; step++) {
        double below = 0, expected = erfc(-step / 2.0 / sqrt(2)) / 2;
        for (size_t i = 0; i < COUNT; i++)
            below += plain[i] < step / 2.0;
        ck_assert_double_eq_tol(below / COUNT, expected,
                                4 * sqrt(expected * (1 - expected) / COUNT));
    }
    double products = 0; /* of the two that share a radius */
    for (size_t i = 0; i < COUNT; i++)
        products += plain[i] * plain[i ^ QUERN_NORMAL_BLOCK / 2];
    ck_assert_double_eq_tol(products / COUNT, 0, 4 * sqrt(2.0 / COUNT));
    FOR_EACH_SET(isa)
    {
        QUERN_KERNELS_FOR(isa, quern_gibbs)->normals(&(struct quern_random){7}, COUNT, numbers);
        float worst = 0;
        for (size_t i = 0; i < COUNT; i++)
            worst = fmaxf(worst, fabsf(numbers[i] - plain[i]));
        ck_assert_float_lt(worst, 1e-4F);
    }
}
END_TEST

struct problem {
    float fixed[OTHERS * MOST_WIDTH], targets[MOST_RATINGS], roots[MOST_RATINGS];
    float prior_mean[MOST_WIDTH], prior_deviation[MOST_WIDTH];
    uint32_t others[MOST_RATINGS];
    struct quern_row_evidence row;
    /* The posterior's precision, and that times its mean. */
    double precision[MOST_WIDTH][MOST_WIDTH], pull[MOST_WIDTH];
};

enum { UNUSED = 5 }; /* a coordinate whose prior is exactly 0 */

static void make_problem(struct problem *p, size_t width, size_t count)
{
    struct quern_random random = {width * 1000 + count};
    memset(p, 0, sizeof *p);
    p->row = (struct quern_row_evidence){width,      count,    p->fixed,      p->others,
                                         p->targets, p->roots, p->prior_mean, p->prior_deviation};
    for (size_t i = 0; i < OTHERS * width; i++)
        p->fixed[i] = 0.5F * normal(&random);
    for (size_t k = 0; k < width; k++) {
        if (k == UNUSED) continue;
        p->prior_mean[k] = normal(&random);
        p->prior_deviation[k] = 0.2F + (float)quern_random_uniform(&random);
        p->precision[k][k] = pow(p->prior_deviation[k], -2);
        p->pull[k] = p->prior_mean[k] * p->precision[k][k];
    }
    for (size_t t = 0; t < count; t++) {
        p->others[t] = (uint32_t)quern_random_below(&random, OTHERS);
        p->targets[t] = normal(&random);
        p->roots[t] = 0.5F + (float)quern_random_uniform(&random);
        const float *other = p->fixed + p->others[t] * width;
        for (size_t i = 0; i < width; i++) {
            const double weighted = (i + 1 < width ? other[i] : 1) * pow(p->roots[t], 2);
            p->pull[i] += weighted * (p->targets[t] - other[width - 1]);
            for (size_t j = 0; j < width; j++)
                p->precision[i][j] += weighted * (j + 1 < width ? other[j] : 1);
        }
    }
}

/* The precision times `x` must be `expected`. */
static void check_solution(const struct problem *p, const double *x, const double *expected)
{
    ck_assert(x[UNUSED] == 0);
    double worst = 0;
    for (size_t i = 0; i < p->row.width; i++) {
        double product = 0;
        for (size_t j = 0; j < p->row.width; j++)
            product += p->precision[i][j] * x[j];
        if (i != UNUSED && !(fabs(product - expected[i]) <= worst))
            worst = fabs(product - expected[i]);
    }
    ck_assert_double_lt(worst, 2e-3);
}

/* The noise is linear in the normal numbers, so unit vectors give its covariance exactly. */
static void check_posterior(const struct quern_gibbs_kernels *kernels, const struct problem *p)
{
    static float scratch[(MOST_WIDTH + QUERN_PACKED_ROWS + 2) * MOST_WIDTH];
    const size_t width = p->row.width;
    float mean[MOST_WIDTH] = {0}, noise[MOST_WIDTH];
    double covariance[MOST_WIDTH][MOST_WIDTH] = {{0}}, x[MOST_WIDTH] = {0};
    for (size_t unit = 0; unit < width + QUERN_FEW_RATINGS; unit++) {
        float normals[NORMALS] = {0};
        normals[unit] = 1;
        kernels->posterior(&p->row, normals, scratch, mean, noise);
        for (size_t i = 0; i < width; i++)
            for (size_t j = 0; j < width; j++)
                covariance[i][j] += (double)noise[i] * noise[j];
    }
    for (size_t i = 0; i < width; i++) {
        double identity[MOST_WIDTH] = {0};
        identity[i] = 1;
        check_solution(p, covariance[i], identity);
        x[i] = mean[i];
    }
    check_solution(p, x, p->pull);
}

START_TEST(a_row_has_the_mean_and_covariance_of_its_posterior)
{
    static const size_t counts[] = {0, 1, 7, 8, 9, 16, 17, 64, 65, MOST_RATINGS};
    static struct problem problem;
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        make_problem(&problem, (size_t)_i * QUERN_STRIP, counts[i]);
        FOR_EACH_SET(isa)
        {
            check_posterior(QUERN_KERNELS_FOR(isa, quern_gibbs), &problem);
        }
    }
}
END_TEST

START_TEST(the_regression_kernels_are_as_worked_by_hand)
{
    static const uint32_t rows[] = {0, 3, 2};
    static const float values[] = {1, 2, -1}, scales[] = {1, 9, 2, 0.5F};
    const struct quern_input_column column = {3, rows, _i ? values : NULL, scales};
    FOR_EACH_SET(isa)
    {
        const struct quern_gibbs_kernels *kernels = QUERN_KERNELS_FOR(isa, quern_gibbs);
        float strip[4][QUERN_STRIP], step[QUERN_STRIP], sum[QUERN_STRIP];
        for (int k = 0; k < QUERN_STRIP; k++) {
            step[k] = (float)k;
            for (int row = 0; row < 4; row++)
                strip[row][k] = (float)((row + 1) * k);
        }
        ck_assert_float_eq(kernels->correlate(&column, &strip[0][0], sum), _i ? 6 : 5.25F);
        kernels->subtract(&column, step, &strip[0][0]);
        for (int k = 0; k < QUERN_STRIP; k++) {
            ck_assert_float_eq(sum[k], (float)(_i ? -k : 9 * k));
            ck_assert_float_eq(strip[1][k], (float)(2 * k));
            ck_assert_float_eq(strip[2][k], (float)(_i ? 5 * k : k));
        }
    }
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, normal_numbers_have_the_normal_distribution);
    tcase_add_loop_test(tests, a_row_has_the_mean_and_covariance_of_its_posterior, 1, 4);
    tcase_add_loop_test(tests, the_regression_kernels_are_as_worked_by_hand, 0, 2);
}
