/* Tangent kernels and per-sample gradients, against plain products of the whole Jacobian. */
#include "cnn/cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 7, OTHERS = 3, RANDOM_CASES = 8 };

/* Random configs seldom have layers this wide. The last has more samples than one strip. */
static const struct {
    const char *config;
    size_t count;
} wide_cases[] = {
    {"LC=2; ht_input=8; wd_input=6; ch_input=[1,32,8]; wd_pad_added=[1,1]; wd_filter=[3,3];"
     "strides=[1,1]; wd_subimage_pool=[1,2]; full_neurons=[6]",
     COUNT},
    {"LC=2; ht_input=4; wd_input=4; ch_input=[2,27,5]; wd_pad_added=[0,2]; wd_filter=[1,5];"
     "strides=[1,1]; wd_subimage_pool=[1,2]; full_neurons=[9,2]",
     COUNT},
    {"LC=2; ht_input=11; wd_input=10; ch_input=[3,16,48]; wd_pad_added=[1,1]; wd_filter=[3,2];"
     "strides=[2,1]; wd_subimage_pool=[2,2]; full_neurons=[2]",
     COUNT},
    {small_config, 35}};

struct problem {
    quern_network *network;
    quern_samples samples;
    size_t count, outputs, parameters;
    double *pixels, *targets, *jacobian;
};

static void make_problem(struct problem *p, int index, quern_precision precision)
{
    struct quern_random random = {(uint64_t)index + 1};
    char text[512];
    const char *config = text;
    p->count = COUNT;
    if (index < RANDOM_CASES) {
        random_config(&random, text, sizeof text);
    } else {
        config = wide_cases[index - RANDOM_CASES].config;
        p->count = wide_cases[index - RANDOM_CASES].count;
    }
    p->network = make_network(config, precision);
    p->outputs = quern_network_describe(p->network)->outputs;
    p->parameters = quern_network_describe(p->network)->parameters;
    p->pixels = random_values(&random, p->count * pixels_of(p->network));
    /* In a blank image every channel is cut off. */
    memset(p->pixels + pixels_of(p->network), 0, pixels_of(p->network) * sizeof *p->pixels);
    p->targets = random_values(&random, p->count * p->outputs);
    p->samples = samples_of(p->pixels, p->count);
    p->samples.targets = p->targets;
    use_kernels(0);
    quern_evaluator *evaluator = make_evaluator(p->network, 0, 0, 1);
    p->jacobian = whole_jacobian(evaluator, p->network, &p->samples, -1);
    quern_evaluator_free(evaluator);
}

static void free_problem(struct problem *p)
{
    free(p->pixels);
    free(p->targets);
    free(p->jacobian);
    quern_network_close(p->network);
}

/* Of all samples with the last `others`. */
static double *plain_kernel(const struct problem *p, size_t others, quern_kernel_kind kind)
{
    size_t rows = p->count * p->outputs, columns = others * p->outputs, n = p->parameters;
    double *kernel = zeros(rows * columns);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < columns; j++) {
            const double *a = p->jacobian + i * n, *b = p->jacobian + (rows - columns + j) * n;
            if (kind == QUERN_KERNEL_FULL)
                kernel[i * columns + j] = inner(a, b, n);
            else if (i % p->outputs == j % p->outputs)
                kernel[i / p->outputs * others + j / p->outputs] += inner(a, b, n);
        }
    }
    return kernel;
}

static void check_kernel(const struct problem *p, quern_evaluator *evaluator, size_t others,
                         quern_kernel_kind kind, const double *expected)
{
    quern_precision precision = quern_network_describe(p->network)->precision;
    size_t per_sample = others * (kind == QUERN_KERNEL_FULL ? p->outputs * p->outputs : 1);
    struct collector got = {precision, per_sample, 0, zeros(p->count * per_sample)};
    quern_samples last =
        samples_of(p->pixels + (p->count - others) * pixels_of(p->network), others);
    ASSERT_OK(quern_evaluator_kernel(evaluator, &p->samples, others < p->count ? &last : NULL, kind,
                                     collect, &got, &err));
    ck_assert_uint_eq(got.samples, p->count);
    assert_close("the kernel", got.values, expected, p->count * per_sample,
                 precision == QUERN_PRECISION_F64 ? 1e-12 : 1e-4);
    free(got.values);
}

START_TEST(kernels_are_products_of_the_jacobian)
{
    /* One sample at a time, some blocks, and all at once. */
    static const uint64_t budgets[KERNEL_SETS] = {1, 200 << 10, 1 << 20, 1 << 30};
    struct problem p;
    make_problem(&p, _i / 2, _i % 2 ? QUERN_PRECISION_F32 : QUERN_PRECISION_F64);
    for (int variant = 0; variant < 4; variant++) {
        quern_kernel_kind kind = variant % 2 ? QUERN_KERNEL_FULL : QUERN_KERNEL_TRACE;
        size_t others = variant / 2 ? OTHERS : p.count;
        double *expected = plain_kernel(&p, others, kind);
        for (int set = 0; set < KERNEL_SETS; set++) {
            quern_evaluator_options options;
            quern_evaluator *evaluator;
            quern_evaluator_options_init(&options, sizeof options);
            options.memory = budgets[(set + _i / 2) % KERNEL_SETS];
            options.threads = options.memory > 1 ? 1 + (unsigned)(set + variant) % 3 : 1;
            use_kernels(set);
            ASSERT_OK(quern_evaluator_create(p.network, &options, &evaluator, &err));
            check_kernel(&p, evaluator, others, kind, expected);
            quern_evaluator_free(evaluator);
        }
        free(expected);
    }
    free_problem(&p);
}
END_TEST

START_TEST(each_sample_has_its_own_gradient)
{
    quern_precision precision = _i % 2 ? QUERN_PRECISION_F32 : QUERN_PRECISION_F64;
    double tolerance = _i % 2 ? 1e-4 : 1e-12;
    struct problem p;
    make_problem(&p, _i / 2, precision);
    size_t n = p.parameters;
    double *expected = zeros(p.count * n), *norms = zeros(2 * p.count), *z = zeros(p.outputs);
    double *mean = zeros(2 * n);
    for (size_t i = 0; i < p.count; i++) {
        double *row = expected + i * n;
        plain_forward(p.network, quern_network_weights(p.network),
                      p.pixels + i * pixels_of(p.network), z);
        for (size_t r = i * p.outputs; r < (i + 1) * p.outputs; r++)
            for (size_t k = 0; k < n; k++)
                row[k] += 2 * (z[r % p.outputs] - p.targets[r]) * p.jacobian[r * n + k];
        norms[i] = sqrt(inner(row, row, n));
        for (size_t k = 0; k < n; k++)
            mean[k] += row[k] / (double)p.count;
    }
    for (int set = 0; set < KERNEL_SETS; set++) {
        use_kernels(set);
        quern_evaluator *evaluator = make_evaluator(p.network, 0, 0, 2);
        struct collector got = {precision, n, 0, zeros(p.count * n)};
        ASSERT_OK(quern_evaluator_gradients(evaluator, &p.samples, collect, &got, &err));
        assert_close("gradients", got.values, expected, p.count * n, tolerance);
        ASSERT_OK(quern_evaluator_gradient_norms(evaluator, &p.samples, norms + p.count, &err));
        assert_close("norms", norms + p.count, norms, p.count, tolerance);
        ASSERT_OK(quern_evaluator_loss(evaluator, &p.samples, NULL, NULL, mean + n, &err));
        assert_close("their mean", mean + n, mean, n, tolerance);
        free(got.values);
        quern_evaluator_free(evaluator);
    }
    free(expected);
    free(norms);
    free(mean);
    free(z);
    free_problem(&p);
}
END_TEST

/* The outputs are 60 and 0, so the second has the probability e^-60. */
START_TEST(a_tiny_gradient_has_a_norm)
{
    const double weights[] = {60, 0, 0, 0}, pixel = 1;
    const int64_t label = 0;
    double norm;
    quern_network *network = make_network(
        "LC=0; ht_input=1; wd_input=1; ch_input=[1]; full_neurons=2", QUERN_PRECISION_F32);
    ASSERT_OK(quern_network_set_weights(network, weights, 4, &err));
    quern_evaluator *evaluator = make_evaluator(network, QUERN_NETWORK_LOSS_CROSS_ENTROPY, 0, 1);
    quern_samples samples = samples_of(&pixel, 1);
    samples.labels = &label;
    ASSERT_OK(quern_evaluator_gradient_norms(evaluator, &samples, &norm, &err));
    ck_assert(norm > 1.4 * exp(-60) && norm < 2.1 * exp(-60));
    quern_evaluator_free(evaluator);
    quern_network_close(network);
}
END_TEST

static bool stop_midway(const quern_progress *progress, void *user)
{
    uint64_t *done = user;
    ck_assert(progress->done >= *done && progress->done <= progress->total);
    *done = progress->done;
    return 2 * progress->done < progress->total;
}

START_TEST(a_kernel_can_be_cancelled)
{
    struct problem p;
    quern_evaluator_options options;
    quern_evaluator *evaluator;
    uint64_t done = 0;
    make_problem(&p, RANDOM_CASES + 3, QUERN_PRECISION_F32);
    quern_evaluator_options_init(&options, sizeof options);
    options.memory = 200 << 10;
    options.threads = 2;
    options.progress = stop_midway;
    options.progress_user = &done;
    ASSERT_OK(quern_evaluator_create(p.network, &options, &evaluator, &err));
    struct collector got = {QUERN_PRECISION_F32, p.count, 0, NULL};
    ck_assert_int_eq(quern_evaluator_kernel(evaluator, &p.samples, NULL, 0, collect, &got, &err),
                     QUERN_EINVAL);
    ck_assert_int_eq(quern_evaluator_kernel(evaluator, &p.samples, NULL, QUERN_KERNEL_TRACE,
                                            collect, &got, &err),
                     QUERN_ECANCELLED);
    ck_assert_uint_gt(done, 0);
    quern_evaluator_free(evaluator);
    free_problem(&p);
}
END_TEST

void test_suite(TCase *tests)
{
    int cases = RANDOM_CASES + (int)(sizeof wide_cases / sizeof *wide_cases);
    tcase_add_loop_test(tests, kernels_are_products_of_the_jacobian, 0, 2 * cases);
    tcase_add_loop_test(tests, each_sample_has_its_own_gradient, 0, 2 * cases);
    tcase_add_test(tests, a_tiny_gradient_has_a_norm);
    tcase_add_test(tests, a_kernel_can_be_cancelled);
}
