/* The layers that are convolved by Winograd's method, against the plain forward pass. */
#include "cnn/cases.h"

#include <stdio.h>
#include <stdlib.h>

enum { OUTPUTS = 3, FIRST_FILTER = 3, FILTERS = 6 };

/* The image has odd sizes, and more windows than one band. */
static quern_network *one_convolution(int filter, int padding, quern_precision precision)
{
    char config[256];
    (void)snprintf(config, sizeof config,
                   "LC=1; ht_input=15; wd_input=13; ch_input=[%d,19]; wd_pad_added=%d;"
                   "wd_filter=%d; strides=1; wd_subimage_pool=2; full_neurons=%d",
                   filter % 2 ? 17 : 16, padding, filter, OUTPUTS);
    return make_network(config, precision);
}

START_TEST(sums_are_those_of_a_plain_convolution)
{
    struct quern_random random = {1};
    quern_precision precision = _i % 2 ? QUERN_PRECISION_F32 : QUERN_PRECISION_F64;
    quern_network *network = one_convolution(FIRST_FILTER + _i / 2, _i % 3, precision);
    size_t parameters = quern_network_describe(network)->parameters;
    double *weights = random_values(&random, parameters), expected[OUTPUTS], got[OUTPUTS];
    double *pixels = random_values(&random, pixels_of(network));
    quern_samples samples = samples_of(pixels, 1);
    ASSERT_OK(quern_network_set_weights(network, weights, parameters, &err));
    plain_forward(network, quern_network_weights(network), pixels, expected);
    for (int set = 0; set < KERNEL_SETS; set++) {
        use_kernels(set);
        quern_evaluator *evaluator = make_evaluator(network, 0, 0, 1);
        ASSERT_OK(quern_evaluator_predict(evaluator, &samples, got, NULL, &err));
        assert_close("outputs", got, expected, OUTPUTS, _i % 2 ? 1e-5 : 1e-13);
        quern_evaluator_free(evaluator);
    }
    free(weights);
    free(pixels);
    quern_network_close(network);
}
END_TEST

/* Stripes make the two positions along them tie, whatever the rounding. Under stripes that are
 * blank, the sum is exactly the bias of 0. */
START_TEST(ties_and_zeros_are_exact)
{
    struct quern_random random = {2};
    size_t filter = FIRST_FILTER + (size_t)_i / 2, blank = filter;
    bool upright = _i % 2;
    quern_network *network = one_convolution((int)filter, 0, QUERN_PRECISION_F32);
    const quern_network_info *info = quern_network_describe(network);
    const quern_layer_info *layer = quern_network_layer(network, 0);
    size_t area = (size_t)info->height * info->width, plane = (size_t)layer->height * layer->width;
    double *stripes = random_values(&random, pixels_of(network)),
           *pixels = zeros(pixels_of(network));
    for (size_t i = 0; i < pixels_of(network); i++) {
        size_t stripe = upright ? i % info->width : i % area / info->width;
        if (stripe >= blank) pixels[i] = stripes[i - i % area + stripe];
    }
    quern_samples samples = samples_of(pixels, 1);
    for (int set = 0; set < KERNEL_SETS; set++) {
        use_kernels(set);
        quern_evaluator *evaluator = make_evaluator(network, 0, 0, 1);
        double *jacobian = whole_jacobian(evaluator, network, &samples, 0);
        size_t winners = 0, wrong = 0;
        for (size_t i = 0; i < layer->channels * plane; i++) {
            size_t y = i % plane / layer->width, x = i % layer->width;
            winners += jacobian[i] != 0;
            wrong += jacobian[i] != 0 && ((upright ? y : x) % 2 == 1 || (upright ? x : y) == 0);
        }
        ck_assert_uint_gt(winners, 0);
        ck_assert_uint_eq(wrong, 0);
        free(jacobian);
        quern_evaluator_free(evaluator);
    }
    free(stripes);
    free(pixels);
    quern_network_close(network);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, sums_are_those_of_a_plain_convolution, 0, 2 * FILTERS);
    tcase_add_loop_test(tests, ties_and_zeros_are_exact, 0, 2 * FILTERS);
}
