/* The derivatives of random networks, against a plain forward pass and against each other. */
#include "cnn/cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SHAPES = 48, MOST_SAMPLES = 11, MOST_OUTPUTS = 13, VALUES = MOST_SAMPLES * MOST_OUTPUTS };

/* Small enough that these seeds cross no kink of a ReLU or a pool. */
static const double STEP = 1e-8;

/* Shapes that chance would rarely give: long runs of winners, and rows of many vectors. */
static const char *const chosen_configs[] = {
    "LC=2; ht_input=14; wd_input=16; ch_input=[2,16,9]; wd_pad_added=[1,2]; wd_filter=[3,3];"
    "strides=[1,1]; wd_subimage_pool=[1,2]; full_neurons=[10];",
    "LC=3; ht_input=9; wd_input=8; ch_input=[3,33,18,5]; wd_pad_added=[1,2,3]; wd_filter=[3,4,5];"
    "strides=[1,1,2]; wd_subimage_pool=[2,2,2]; full_neurons=[6,7];",
    "LC=1; ht_input=17; wd_input=17; ch_input=[15,3]; wd_pad_added=[1]; wd_filter=[3];"
    "strides=[1]; wd_subimage_pool=[17]; full_neurons=[1];",
    /* Whole vectors of channels and small filters, for the kernels on quads. */
    "LC=2; ht_input=17; wd_input=14; ch_input=[3,16,48]; wd_pad_added=[1,1]; wd_filter=[3,2];"
    "strides=[2,1]; wd_subimage_pool=[2,2]; full_neurons=[3];",
    "LC=1; ht_input=9; wd_input=11; ch_input=[1,24]; wd_pad_added=[2]; wd_filter=[5];"
    "strides=[1]; wd_subimage_pool=[2]; full_neurons=[4];",
};

struct problem {
    char config[512];
    quern_network *network;
    size_t parameters, outputs, count;
    double *weights, *pixels, *v, *u;
    int64_t labels[MOST_SAMPLES];
    quern_samples samples;
};

static void make_problem(struct problem *p, int seed)
{
    struct quern_random random = quern_random_stream(1, (uint64_t)seed);
    if ((size_t)seed < sizeof chosen_configs / sizeof *chosen_configs)
        memcpy(p->config, chosen_configs[seed], strlen(chosen_configs[seed]) + 1);
    else
        random_config(&random, p->config, sizeof p->config);
    p->network = make_network(p->config, QUERN_PRECISION_F64);
    p->parameters = quern_network_describe(p->network)->parameters;
    p->outputs = quern_network_describe(p->network)->outputs;
    p->count = 1 + quern_random_below(&random, seed % 4 ? 3 : MOST_SAMPLES);
    p->weights = random_values(&random, p->parameters);
    for (size_t i = 0; i < p->parameters; i++)
        p->weights[i] = quern_network_weights(p->network)[i] + 0.05 * p->weights[i];
    ASSERT_OK(quern_network_set_weights(p->network, p->weights, p->parameters, &err));
    p->pixels = random_values(&random, p->count * pixels_of(p->network));
    p->v = random_values(&random, p->parameters);
    p->u = random_values(&random, p->count * p->outputs);
    for (size_t i = 0; i < p->count; i++)
        p->labels[i] = (int64_t)quern_random_below(&random, p->outputs);
    p->samples = samples_of(p->pixels, p->count);
    p->samples.labels = p->labels;
}

static void free_problem(struct problem *p)
{
    quern_network_close(p->network);
    free(p->weights);
    free(p->pixels);
    free(p->v);
    free(p->u);
}

/* The plain outputs at weights + step * v. */
static void outputs_at(const struct problem *p, double step, double *z)
{
    double *moved = zeros(p->parameters);
    for (size_t i = 0; i < p->parameters; i++)
        moved[i] = p->weights[i] + step * p->v[i];
    for (size_t i = 0; i < p->count; i++)
        plain_forward(p->network, moved, p->pixels + i * pixels_of(p->network), z + i * p->outputs);
    free(moved);
}

static double plain_loss(const struct problem *p, quern_network_loss loss, const double *z)
{
    double sum = 0;
    for (size_t i = 0; i < p->count; i++, z += p->outputs) {
        double squares = 0, exponentials = 0;
        for (size_t k = 0; k < p->outputs; k++) {
            squares += pow(z[k] - (p->labels[i] == (int64_t)k), 2);
            exponentials += exp(z[k]);
        }
        sum += loss == QUERN_NETWORK_LOSS_SQUARED ? squares : log(exponentials) - z[p->labels[i]];
    }
    return sum / (double)p->count;
}

static void assert_near(double got, double expected, double tolerance)
{
    ck_assert_double_eq_tol(got, expected, tolerance * (1 + fabs(expected)));
}

/* The loss's second derivative along jv, for the curvature v' G v. */
static double plain_curvature(const struct problem *p, quern_network_loss loss, const double *z,
                              const double *jv)
{
    double step = 1e-3 / (1 + sqrt(inner(jv, jv, p->count * p->outputs))), up[VALUES], down[VALUES];
    for (size_t i = 0; i < p->count * p->outputs; i++) {
        up[i] = z[i] + step * jv[i];
        down[i] = z[i] - step * jv[i];
    }
    return (plain_loss(p, loss, up) - 2 * plain_loss(p, loss, z) + plain_loss(p, loss, down)) /
           (step * step);
}

START_TEST(agrees_with_finite_differences)
{
    struct problem p;
    double z[VALUES], up[VALUES], down[VALUES], got[VALUES], slope[VALUES], value;
    make_problem(&p, _i);
    outputs_at(&p, 0, z);
    outputs_at(&p, STEP, up);
    outputs_at(&p, -STEP, down);
    size_t values = p.count * p.outputs;
    for (size_t i = 0; i < values; i++)
        slope[i] = (up[i] - down[i]) / (2 * STEP);

    quern_network_loss loss =
        _i % 2 ? QUERN_NETWORK_LOSS_SQUARED : QUERN_NETWORK_LOSS_CROSS_ENTROPY;
    quern_evaluator *evaluator = make_evaluator(p.network, loss, 1 + (unsigned)_i % 3, 2);
    double *gradient = zeros(p.parameters);
    ASSERT_OK(quern_evaluator_predict(evaluator, &p.samples, got, NULL, &err));
    assert_close("outputs", got, z, values, 1e-12);
    ASSERT_OK(quern_evaluator_loss(evaluator, &p.samples, &value, NULL, gradient, &err));
    assert_near(value, plain_loss(&p, loss, z), 1e-12);
    assert_near(inner(gradient, p.v, p.parameters),
                (plain_loss(&p, loss, up) - plain_loss(&p, loss, down)) / (2 * STEP), 1e-5);
    ASSERT_OK(quern_evaluator_linearize(evaluator, &p.samples, NULL, &err));
    ASSERT_OK(quern_evaluator_jv(evaluator, p.v, got, &err));
    assert_close("J v", got, slope, values, 1e-5);
    ASSERT_OK(quern_evaluator_gauss_newton(evaluator, p.v, gradient, &err));
    assert_near(inner(gradient, p.v, p.parameters), plain_curvature(&p, loss, z, got), 1e-3);
    free(gradient);
    quern_evaluator_free(evaluator);
    free_problem(&p);
}
END_TEST

/* Compares each kind of product, and the full Jacobian, with what `jacobian` gives. */
static void check_against(const struct problem *p, const quern_network *network,
                          const double *jacobian, double tolerance)
{
    size_t rows = p->count * p->outputs;
    double jv[VALUES], *jtv = zeros(p->parameters), *got = zeros(p->parameters + rows);
    for (size_t r = 0; r < rows; r++) {
        jv[r] = inner(jacobian + r * p->parameters, p->v, p->parameters);
        for (size_t i = 0; i < p->parameters; i++)
            jtv[i] += jacobian[r * p->parameters + i] * p->u[r];
    }
    for (quern_products kind = QUERN_PRODUCTS_STORED; kind <= QUERN_PRODUCTS_MATRIX_FREE; kind++) {
        quern_evaluator *evaluator = make_evaluator(network, 0, kind, kind);
        ASSERT_OK(quern_evaluator_linearize(evaluator, &p->samples, NULL, &err));
        ASSERT_OK(quern_evaluator_jv(evaluator, p->v, got, &err));
        assert_close("J v", got, jv, rows, tolerance);
        double forward = inner(got, p->u, rows);
        ASSERT_OK(quern_evaluator_jtv(evaluator, p->u, got, &err));
        assert_close("J' u", got, jtv, p->parameters, tolerance);
        assert_near(inner(got, p->v, p->parameters), forward, 10 * tolerance);
        if (kind == QUERN_PRODUCTS_STORED) {
            double *full = whole_jacobian(evaluator, network, &p->samples, -1);
            assert_close("J", full, jacobian, rows * p->parameters, tolerance);
            free(full);
        }
        quern_evaluator_free(evaluator);
    }
    free(jtv);
    free(got);
}

/* Halves and whole numbers keep sums exact, so that pools tie and ReLUs sit at 0. */
static void coarsen(struct problem *p)
{
    for (size_t i = 0; i < p->parameters; i++)
        p->weights[i] = round(p->weights[i] * 2) / 2;
    for (size_t i = 0; i < p->count * pixels_of(p->network); i++)
        p->pixels[i] = round(p->pixels[i]);
    ASSERT_OK(quern_network_set_weights(p->network, p->weights, p->parameters, &err));
}

START_TEST(kernels_and_products_agree_and_are_adjoint)
{
    struct problem p;
    make_problem(&p, _i);
    if (_i % 3 == 2) coarsen(&p);
    quern_network *single = make_network(p.config, QUERN_PRECISION_F32);
    ASSERT_OK(quern_network_set_weights(single, p.weights, p.parameters, &err));
    use_kernels(0);
    quern_evaluator *portable = make_evaluator(p.network, 0, 0, 1);
    double *jacobian = whole_jacobian(portable, p.network, &p.samples, -1);
    for (int set = 0; set < KERNEL_SETS; set++) {
        use_kernels(set);
        check_against(&p, p.network, jacobian, 1e-11);
        check_against(&p, single, jacobian, 1e-4);
    }
    free(jacobian);
    quern_evaluator_free(portable);
    quern_network_close(single);
    free_problem(&p);
}
END_TEST

/* z = 5 max(relu(x)) over a 3x2 image whose last row no pool covers. */
START_TEST(first_maximum_wins_and_relu_is_flat_at_zero)
{
    const double weights[] = {1, 0, 5, 0};
    const double pixels[3][6] = {{2, 2, 2, 2, 9, 9}, {1, 3, 3, 0, 9, 9}, {0, -1, 0, 0, 9, 9}};
    const double expected[3][6] = {{5}, {0, 5}, {0}};
    use_kernels(_i);
    quern_network *network =
        make_network("LC=1; ht_input=3; wd_input=2; ch_input=[1,1]; wd_pad_added=0; wd_filter=1;"
                     "strides=1; wd_subimage_pool=2; full_neurons=1",
                     QUERN_PRECISION_F32);
    ASSERT_OK(quern_network_set_weights(network, weights, 4, &err));
    quern_evaluator *evaluator = make_evaluator(network, 0, 0, 1);
    quern_samples samples = samples_of((const double *)pixels, 3);
    double *got = whole_jacobian(evaluator, network, &samples, 0);
    assert_close("layer 1", got, (const double *)expected, 18, 0);
    free(got);
    quern_evaluator_free(evaluator);
    quern_network_close(network);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, agrees_with_finite_differences, 0, SHAPES);
    tcase_add_loop_test(tests, kernels_and_products_agree_and_are_adjoint, 0, SHAPES / 2);
    tcase_add_loop_test(tests, first_maximum_wins_and_relu_is_flat_at_zero, 0, KERNEL_SETS);
}
