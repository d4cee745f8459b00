/* Every array of PyTorch's fixtures, in both precisions, with every kernel set. */
#include "cnn/cases.h"

#include <quern/npy.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char *const fixtures[] = {"tiny", "three-layers", "ties", "uneven", "wide"};
enum { FIXTURES = sizeof fixtures / sizeof *fixtures, SKIP = 77 };

static const char *fixture;
static double tolerance;

static const char *path_of(const char *name, const char *suffix)
{
    static char path[4096];
    const char *shared = getenv("QUERN_SHARED");
    (void)snprintf(path, sizeof path, "%s/cnn/fixtures/%s/%s%s", shared ? shared : ".", fixture,
                   name, suffix);
    return path;
}

static quern_status read_bytes(void *file, void *buffer, size_t capacity, size_t *got,
                               quern_error *error)
{
    (void)error;
    *got = fread(buffer, 1, capacity, file);
    return QUERN_OK;
}

static double *load(const char *name, size_t *count)
{
    quern_stream stream = {name, read_bytes, fopen(path_of(name, ".npy"), "rb")};
    quern_npy *npy;
    ck_assert_ptr_nonnull(stream.user);
    ASSERT_OK(quern_npy_open(&stream, &npy, &err));
    *count = quern_npy_describe(npy)->count;
    double *values = zeros(*count);
    ASSERT_OK(quern_npy_read(npy, values, *count, &err));
    quern_npy_close(npy);
    (void)fclose(stream.user);
    return values;
}

static void expect(const char *name, const double *got)
{
    size_t count;
    double *expected = load(name, &count);
    assert_close(path_of(name, ""), got, expected, count, tolerance);
    free(expected);
}

static void check_products(const quern_network *network, const quern_samples *samples,
                           quern_products products)
{
    quern_evaluator *evaluator = make_evaluator(network, QUERN_NETWORK_LOSS_SQUARED, products, 2);
    size_t parameters, outputs;
    double *v = load("v", &parameters), *u = load("u", &outputs),
           *out = zeros(parameters + outputs);
    ASSERT_OK(quern_evaluator_predict(evaluator, samples, out, NULL, &err));
    expect("outputs", out);
    ASSERT_OK(quern_evaluator_linearize(evaluator, samples, NULL, &err));
    ASSERT_OK(quern_evaluator_jv(evaluator, v, out, &err));
    expect("jv", out);
    ASSERT_OK(quern_evaluator_jtv(evaluator, u, out, &err));
    expect("jtu", out);
    ASSERT_OK(quern_evaluator_gauss_newton(evaluator, v, v, &err));
    expect("gauss-newton", v);
    free(v);
    free(u);
    free(out);
    quern_evaluator_free(evaluator);
}

static void check_jacobians(const quern_network *network, const quern_samples *samples)
{
    quern_evaluator *evaluator = make_evaluator(network, 0, 0, 2);
    for (int m = -1; m < (int)quern_network_describe(network)->layers; m++) {
        char name[32] = "jacobian";
        if (m >= 0) (void)snprintf(name, sizeof name, "layer-%d", m + 1);
        if (m < 0 && access(path_of(name, ".npy"), R_OK) != 0) continue;
        double *values = whole_jacobian(evaluator, network, samples, m);
        expect(name, values);
        free(values);
    }
    quern_evaluator_free(evaluator);
}

START_TEST(matches_pytorch)
{
    quern_precision precision = _i % 2 ? QUERN_PRECISION_F32 : QUERN_PRECISION_F64;
    size_t count;
    fixture = fixtures[_i / 2];
    tolerance = precision == QUERN_PRECISION_F32 ? 1e-5 : 1e-13;
    char *config = read_file(path_of("net", ".config"), &count);
    quern_network *network = make_network(config, precision);
    double *weights = load("weights", &count);
    ASSERT_OK(quern_network_set_weights(network, weights, count, &err));
    double *pixels = load("images", &count);
    quern_samples samples = samples_of(pixels, count / pixels_of(network));
    for (int set = 0; set < KERNEL_SETS; set++) {
        use_kernels(set);
        for (quern_products p = QUERN_PRODUCTS_STORED; p <= QUERN_PRODUCTS_RECOMPUTED; p++)
            check_products(network, &samples, p);
        check_jacobians(network, &samples);
    }
    free(pixels);
    free(weights);
    free(config);
    quern_network_close(network);
}
END_TEST

void test_suite(TCase *tests)
{
    fixture = fixtures[0];
    if (access(path_of("net", ".config"), R_OK) != 0) exit(SKIP);
    tcase_add_loop_test(tests, matches_pytorch, 0, 2 * FIXTURES);
}
