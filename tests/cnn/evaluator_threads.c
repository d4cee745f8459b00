/* An evaluator's promises beyond the arithmetic: samples, threads, budgets and failures. */
#include "cnn/cases.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 40, PARAMETERS = 363, OUTPUTS = 3, PIXELS = 36 };

static quern_network *network;
static quern_images *images;
static quern_samples all;
static quern_evaluator_options options;

static void set_up(void)
{
    network = make_network(small_config, QUERN_PRECISION_F64);
    images = banded_images(COUNT, 1);
    ASSERT_OK(quern_network_fit_preprocessing(network, images, NULL, NULL, &err));
    quern_samples_init(&all, sizeof all, images);
    quern_evaluator_options_init(&options, sizeof options);
    options.threads = 2;
}

static void tear_down(quern_evaluator *evaluator)
{
    quern_evaluator_free(evaluator);
    quern_images_close(images);
    quern_network_close(network);
}

static quern_evaluator *evaluator_with_options(void)
{
    quern_evaluator *evaluator;
    ASSERT_OK(quern_evaluator_create(network, &options, &evaluator, &err));
    return evaluator;
}

START_TEST(a_subset_of_a_batch_equals_the_same_images_in_memory)
{
    const uint64_t indices[] = {39, 0, 7, 7};
    uint8_t bytes[4 * PIXELS];
    float floats[4 * PIXELS];
    int64_t labels[4];
    double expected[PARAMETERS], got[PARAMETERS];
    set_up();
    ASSERT_OK(quern_network_set_labels(network, (int64_t[]){20, 7, 8}, OUTPUTS, &err));
    quern_evaluator *evaluator = evaluator_with_options();
    all.indices = indices;
    all.count = 4;
    ASSERT_OK(quern_evaluator_loss(evaluator, &all, NULL, NULL, expected, &err));
    ASSERT_OK(quern_images_gather(images, indices, 0, 4, QUERN_PIXEL_U8, bytes, &err));
    ASSERT_OK(quern_images_gather(images, indices, 0, 4, QUERN_PIXEL_F32, floats, &err));
    ASSERT_OK(quern_images_gather_labels(images, indices, 0, 4, labels, &err));

    quern_samples own = samples_of(NULL, 4);
    own.pixels = bytes;
    own.pixel_type = QUERN_PIXEL_U8;
    own.labels = labels;
    ASSERT_OK(quern_evaluator_loss(evaluator, &own, NULL, NULL, got, &err));
    assert_close("with labels", got, expected, PARAMETERS, 0);

    double accuracy;
    own.pixels = floats;
    own.pixel_type = QUERN_PIXEL_F32;
    own.labels = NULL;
    own.targets = (double[]){0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1};
    ASSERT_OK(quern_evaluator_loss(evaluator, &own, NULL, &accuracy, got, &err));
    assert_close("with targets", got, expected, PARAMETERS, 0);
    ck_assert(accuracy >= 0 && accuracy <= 1);
    own.targets = (double[]){0, 1, 0, 0, 1, 0, 0, 0, 1, 0, 0.5, 0.5};
    ASSERT_OK(quern_evaluator_loss(evaluator, &own, NULL, &accuracy, NULL, &err));
    ck_assert(isnan(accuracy));
    tear_down(evaluator);
}
END_TEST

static void *take_gradient(void *gradient)
{
    quern_evaluator *evaluator;
    if (quern_evaluator_create(network, &options, &evaluator, NULL) == QUERN_OK)
        (void)quern_evaluator_loss(evaluator, &all, NULL, NULL, gradient, NULL);
    quern_evaluator_free(evaluator);
    return NULL;
}

START_TEST(threads_change_only_the_rounding)
{
    double alone[PARAMETERS] = {0}, first[PARAMETERS] = {0}, second[PARAMETERS] = {0};
    pthread_t thread;
    set_up();
    options.threads = 1;
    take_gradient(alone);
    ck_assert_double_gt(inner(alone, alone, PARAMETERS), 0);
    options.threads = _i ? 64 : 3;
    ck_assert_int_eq(pthread_create(&thread, NULL, take_gradient, first), 0);
    take_gradient(second);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    assert_close("beside another evaluator", first, second, PARAMETERS, 0);
    assert_close("on several threads", first, alone, PARAMETERS, 1e-13);
    tear_down(NULL);
}
END_TEST

START_TEST(a_linearization_outlives_the_weights)
{
    double v[PARAMETERS], before[PARAMETERS], after[PARAMETERS], loss, new_loss;
    set_up();
    options.products = (quern_products)_i;
    quern_evaluator *evaluator = evaluator_with_options();
    for (size_t i = 0; i < PARAMETERS; i++)
        v[i] = sin((double)i);
    ASSERT_FAILS(quern_evaluator_gauss_newton(evaluator, v, before, &err), QUERN_EINVAL,
                 "linearize");
    ASSERT_OK(quern_evaluator_linearize(evaluator, &all, NULL, &err));
    ASSERT_OK(quern_evaluator_gauss_newton(evaluator, v, before, &err));
    ASSERT_OK(quern_evaluator_loss(evaluator, &all, &loss, NULL, NULL, &err));

    ASSERT_OK(quern_network_set_weights(network, v, PARAMETERS, &err));
    ASSERT_OK(quern_network_set_preprocessing(network, 0.01, NULL, 0, &err));
    ASSERT_OK(quern_evaluator_loss(evaluator, &all, &new_loss, NULL, after, &err));
    ck_assert_double_ne(new_loss, loss);
    free(whole_jacobian(evaluator, network, &all, -1));
    ASSERT_OK(quern_evaluator_gauss_newton(evaluator, v, after, &err));
    assert_close("product", after, before, PARAMETERS, 0);
    tear_down(evaluator);
}
END_TEST

START_TEST(a_smaller_budget_keeps_less)
{
    quern_products last = QUERN_PRODUCTS_STORED, chosen;
    unsigned seen = 0;
    set_up();
    quern_network_close(network);
    network = make_network("LC=2; ht_input=6; wd_input=6; ch_input=[1,16,32]; wd_pad_added=[1,1];"
                           "wd_filter=[3,3]; strides=[1,1]; wd_subimage_pool=[2,1]; full_neurons=3",
                           QUERN_PRECISION_F32);
    for (options.memory = 1 << 20; options.memory > 1 << 17; options.memory -= options.memory / 8) {
        quern_evaluator *evaluator = evaluator_with_options();
        ASSERT_OK(quern_evaluator_linearize(evaluator, &all, &chosen, &err));
        ck_assert_int_ge(chosen, last);
        last = chosen;
        seen |= 1U << chosen;
        quern_evaluator_free(evaluator);
    }
    ck_assert_uint_eq(seen, 2 + 4 + 8);
    options.products = QUERN_PRODUCTS_STORED;
    quern_evaluator *evaluator = evaluator_with_options();
    ASSERT_FAILS(quern_evaluator_linearize(evaluator, &all, NULL, &err), QUERN_ENOMEM, "budget");
    tear_down(evaluator);
}
END_TEST

static quern_status refuse_the_third(uint64_t first, size_t count, const void *values, size_t bytes,
                                     void *calls, quern_error *error)
{
    (void)values;
    ck_assert(count == 3 && bytes <= options.memory && first == 3 * *(size_t *)calls);
    if (++*(size_t *)calls < 3) return QUERN_OK;
    *error = (quern_error){QUERN_EIO, "the sink is full"};
    return QUERN_EIO;
}

START_TEST(a_jacobian_comes_in_chunks_within_the_budget)
{
    size_t calls = 0;
    set_up();
    quern_evaluator *evaluator = evaluator_with_options();
    double *whole = whole_jacobian(evaluator, network, &all, -1);
    quern_evaluator_free(evaluator);
    options.memory = 4 * sizeof(double) * OUTPUTS * PARAMETERS - 1;
    evaluator = evaluator_with_options();
    ASSERT_FAILS(quern_evaluator_jacobian(evaluator, &all, refuse_the_third, &calls, &err),
                 QUERN_EIO, "the sink is full");
    double *chunked = whole_jacobian(evaluator, network, &all, -1);
    assert_close("J", chunked, whole, (size_t)COUNT * OUTPUTS * PARAMETERS, 1e-14);
    free(whole);
    free(chunked);
    tear_down(evaluator);
}
END_TEST

static bool cancel_if_asked(const quern_progress *progress, void *asked)
{
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    return !*(bool *)asked || progress->done < COUNT / 2;
}

START_TEST(a_cancelled_call_leaves_no_trace)
{
    double expected[PARAMETERS], got[PARAMETERS];
    bool asked = false;
    set_up();
    options.progress = cancel_if_asked;
    options.progress_user = &asked;
    quern_evaluator *evaluator = evaluator_with_options();
    ck_assert_int_eq(fesetround(FE_UPWARD), 0);
    ASSERT_OK(quern_evaluator_loss(evaluator, &all, NULL, NULL, expected, &err));
    asked = true;
    ASSERT_FAILS(quern_evaluator_loss(evaluator, &all, NULL, NULL, got, &err), QUERN_ECANCELLED,
                 "cancelled");
    asked = false;
    ASSERT_OK(quern_evaluator_loss(evaluator, &all, NULL, NULL, got, &err));
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    assert_close("gradient", got, expected, PARAMETERS, 0);
    tear_down(evaluator);
}
END_TEST

/* Kernels read past the ends of rows, so nothing that overflowed may linger in scratch memory. */
START_TEST(an_overflow_shows_and_does_not_linger)
{
    double pixels[PIXELS], expected[PARAMETERS], got[PARAMETERS], loss;
    set_up();
    use_kernels(_i);
    quern_evaluator *evaluator = evaluator_with_options();
    ASSERT_OK(quern_evaluator_loss(evaluator, &all, NULL, NULL, expected, &err));
    for (size_t i = 0; i < PIXELS; i++)
        pixels[i] = 1e308;
    quern_samples huge = samples_of(pixels, 1);
    huge.labels = (int64_t[]){0};
    double scale = quern_network_scale(network);
    const double *mean = quern_network_mean(network);
    ASSERT_OK(quern_network_set_preprocessing(network, 10, mean, PIXELS, &err));
    ASSERT_OK(quern_evaluator_loss(evaluator, &huge, &loss, NULL, got, &err));
    ck_assert(!isfinite(loss));
    ASSERT_OK(quern_network_set_preprocessing(network, scale, mean, PIXELS, &err));
    ASSERT_OK(quern_evaluator_loss(evaluator, &all, NULL, NULL, got, &err));
    assert_close("gradient", got, expected, PARAMETERS, 0);
    tear_down(evaluator);
}
END_TEST

static void assert_refused(quern_evaluator *evaluator, quern_samples samples, quern_status status,
                           const char *words)
{
    ASSERT_FAILS(quern_evaluator_loss(evaluator, &samples, NULL, NULL, NULL, &err), status, words);
}

START_TEST(refuses_samples_that_do_not_suit)
{
    double pixels[PIXELS] = {0};
    set_up();
    quern_evaluator *evaluator = evaluator_with_options();
    quern_samples own = samples_of(pixels, 1), part = all;
    assert_refused(evaluator, samples_of(pixels, 0), QUERN_EINVAL, "no samples");
    assert_refused(evaluator, samples_of(NULL, 1), QUERN_EINVAL, "neither");
    assert_refused(evaluator, own, QUERN_EINPUT, "no labels or targets");
    own.labels = (int64_t[]){3};
    assert_refused(evaluator, own, QUERN_EINPUT,
                   "label 3, but the network's outputs stand for 0 to 2");
    own.targets = (double[]){0, (double)INFINITY, 0};
    assert_refused(evaluator, own, QUERN_EINVAL, "both");
    own.labels = NULL;
    assert_refused(evaluator, own, QUERN_EINVAL, "target that is not finite");
    pixels[5] = (double)NAN;
    assert_refused(evaluator, own, QUERN_EINVAL, "pixel that is not finite");
    part.first = 1;
    assert_refused(evaluator, part, QUERN_EINVAL, "do not fit");
    part.indices = (uint64_t[COUNT]){COUNT};
    assert_refused(evaluator, part, QUERN_EINVAL, "40");
    ASSERT_OK(quern_network_set_labels(network, (int64_t[]){7, 8, 9}, OUTPUTS, &err));
    assert_refused(evaluator, all, QUERN_EINPUT, "label 20");
    ASSERT_FAILS(quern_evaluator_layer_jacobian(evaluator, &all, 3, refuse_the_third, NULL, &err),
                 QUERN_EINVAL, "no such layer");
    tear_down(evaluator);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, a_subset_of_a_batch_equals_the_same_images_in_memory);
    tcase_add_loop_test(tests, threads_change_only_the_rounding, 0, 2);
    tcase_add_loop_test(tests, a_linearization_outlives_the_weights, 0, 4);
    tcase_add_test(tests, a_smaller_budget_keeps_less);
    tcase_add_test(tests, a_jacobian_comes_in_chunks_within_the_budget);
    tcase_add_test(tests, a_cancelled_call_leaves_no_trace);
    tcase_add_loop_test(tests, an_overflow_shows_and_does_not_linger, 0, KERNEL_SETS);
    tcase_add_test(tests, refuses_samples_that_do_not_suit);
}
