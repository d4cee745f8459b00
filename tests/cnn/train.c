/* The optimizers: against worked steps and a closed form, and how runs end and continue. */
#include "base/sizes.h"
#include "cnn/cases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ITERATIONS = 100 };

static quern_network_train_options options;
static quern_network_train_result result = {.size = sizeof result};
static quern_network_iteration history[MOST_ITERATIONS + 1];
static uint64_t cancel_in; /* the iteration whose progress cancels the run */
static uint64_t finished;

static bool remember(const quern_network_iteration *figures, void *user)
{
    (void)user;
    finished = figures->iteration;
    history[finished] = *figures;
    return true;
}

static bool cancel_midway(const quern_progress *progress, void *user)
{
    (void)user;
    return finished + 1 != cancel_in || progress->done < progress->total / 2;
}

static void choose(quern_optimizer optimizer, uint64_t iterations)
{
    quern_network_train_options_init(&options, sizeof options);
    options.optimizer = optimizer;
    options.iterations = iterations;
    options.threads = 2;
    options.batch_size = 16;
    options.on_iteration = remember;
    options.progress = cancel_midway;
}

static quern_status train(quern_network *network, const quern_images *images)
{
    finished = 0;
    return quern_network_train(network, images, &options, &result, &err);
}

static quern_network *fitted_network(const quern_images *images)
{
    quern_network *network = make_network(small_config, QUERN_PRECISION_F32);
    ASSERT_OK(quern_network_fit_preprocessing(network, images, NULL, NULL, &err));
    return network;
}

static double accuracy_on(const quern_network *network, const quern_images *images, double *loss)
{
    quern_evaluator *evaluator = make_evaluator(network, 0, 0, 2);
    quern_samples samples;
    double accuracy;
    quern_samples_init(&samples, sizeof samples, images);
    ASSERT_OK(quern_evaluator_loss(evaluator, &samples, loss, &accuracy, NULL, &err));
    quern_evaluator_free(evaluator);
    return accuracy;
}

/* Images of one pixel, with one target or a label each. */
static quern_images *points(const float *x, const float *targets, const int64_t *labels,
                            size_t count)
{
    quern_images_options shape;
    quern_images *images;
    quern_images_options_init(&shape, sizeof shape);
    shape.height = shape.width = 1;
    shape.targets = targets != NULL;
    shape.labelled = labels != NULL;
    ASSERT_OK(quern_images_create(&shape, x, labels, targets, count, &images, &err));
    return images;
}

/* z = w x + b from (0, 0), on (x, t) = (-1, 1) and (1, 5): the loss is (w - 2)^2 + (b - 3)^2. */
static quern_network *line(quern_images **images)
{
    quern_network *network = make_network(
        "LC=0; ht_input=1; wd_input=1; ch_input=1; full_neurons=1", QUERN_PRECISION_F64);
    ASSERT_OK(quern_network_set_weights(network, (double[]){0, 0}, 2, &err));
    *images = points((float[]){-1, 1}, (float[]){1, 5}, NULL, 2);
    return network;
}

static void finish(quern_network *network, quern_images *images)
{
    quern_network_close(network);
    quern_images_close(images);
}

/* The penalty is |weights|^2 / 2, so the Hessian is 3 I and the gradient at 0 is -(4, 6). */
START_TEST(newton_takes_the_damped_step_and_finds_the_minimum)
{
    quern_images *images;
    quern_network *network = line(&images);
    choose(QUERN_OPTIMIZER_NEWTON, 1);
    options.c = 0.5;
    options.sample_size = 2;
    ASSERT_OK(train(network, images));
    assert_close("one step", quern_network_weights(network), (double[]){1, 1.5}, 2, 1e-15);
    ck_assert(history[1].step == 1 && history[1].cg_steps == 1);
    ck_assert_double_eq_tol(history[1].objective, 3.25 + 3.25 / 2, 1e-14);
    ck_assert_double_eq_tol(history[1].gradient_norm, sqrt(3.25), 1e-14);
    ck_assert_double_eq_tol(history[1].ratio, 1, 1e-14);
    ck_assert_double_eq_tol(history[1].damping, 2.0 / 3, 1e-15);

    options.iterations = 50;
    ASSERT_OK(train(network, images));
    assert_close("minimum", quern_network_weights(network), (double[]){4.0 / 3, 2}, 2, 1e-7);
    ck_assert(result.ending == QUERN_NETWORK_NO_STEP || result.ending == QUERN_NETWORK_NO_DESCENT);
    finish(network, images);
}
END_TEST

/* One image's Gauss-Newton matrix is singular, so a barely damped step overshoots. */
START_TEST(newton_halves_a_step_that_is_too_long)
{
    quern_images *images;
    quern_network *network = line(&images);
    choose(QUERN_OPTIMIZER_NEWTON, 1);
    options.c = (double)INFINITY;
    options.damping = 1e-3;
    options.cg_tolerance = 1e-6;
    ASSERT_OK(train(network, images));
    ck_assert(history[1].step < 0.01 && history[1].objective < 13 && history[1].cg_steps == 2);

    ASSERT_OK(quern_network_set_weights(network, (double[]){2, 3}, 2, &err));
    ASSERT_OK(train(network, images));
    ck_assert(result.ending == QUERN_NETWORK_NO_DESCENT && result.kept.iteration == 0);
    finish(network, images);
}
END_TEST

START_TEST(sgd_follows_its_formula)
{
    quern_images *images;
    quern_network *network = line(&images);
    choose(QUERN_OPTIMIZER_SGD, 2);
    options.c = 0.5;
    options.lr = 0.1;
    options.decay = 1;
    options.momentum = 0.5;
    ASSERT_OK(train(network, images));
    /* w: 0.4 first, then 0.4 + 0.5 * 0.4 - 0.05 * (3 * 0.4 - 4). */
    assert_close("weights", quern_network_weights(network), (double[]){0.74, 1.11}, 2, 1e-15);
    ck_assert(history[1].loss == 13 && history[2].step == 0.05);
    finish(network, images);
}
END_TEST

START_TEST(adam_follows_its_formula)
{
    quern_images *images;
    quern_network *network = line(&images);
    choose(QUERN_OPTIMIZER_ADAM, 2);
    options.lr = 0.5;
    ASSERT_OK(train(network, images));
    /* The first step is the rate itself. The gradients for w are -4, then -3. */
    double mean = (0.9 * 4 + 3) / 1.9, square = (0.999 * 16 + 9) / 1.999;
    ck_assert_double_eq_tol(quern_network_weights(network)[0], 0.5 + 0.5 * mean / sqrt(square),
                            1e-7);
    ck_assert_int_eq(result.loss, QUERN_NETWORK_LOSS_SQUARED);
    finish(network, images);
}
END_TEST

/* All images are x = 0, t = 1, so each step halves the bias's error: 1/2, 3/4, 7/8, 15/16. */
START_TEST(an_epoch_ends_in_the_mean_of_its_last_steps)
{
    quern_images *images, *flat = points((float[4]){0}, (float[]){1, 1, 1, 1}, NULL, 4);
    quern_network *network = line(&images);
    choose(QUERN_OPTIMIZER_SGD, 1);
    options.batch_size = 1;
    options.lr = 0.25;
    options.momentum = 0;
    options.averaging = 0.5;
    ASSERT_OK(train(network, flat));
    ck_assert_double_eq(quern_network_weights(network)[1], (7.0 / 8 + 15.0 / 16) / 2);
    options.averaging = 0;
    ASSERT_OK(train(network, flat));
    ck_assert_double_eq(quern_network_weights(network)[1], 255.0 / 256);
    quern_images_close(flat);
    finish(network, images);
}
END_TEST

START_TEST(each_optimizer_learns_with_each_loss)
{
    quern_images *images = banded_images(200, 1), *unseen = banded_images(100, 2);
    quern_network *network = fitted_network(images);
    choose((quern_optimizer)(1 + _i / 2), 15);
    options.loss = (quern_network_loss)(1 + _i % 2);
    options.c = 1;
    if (options.optimizer == QUERN_OPTIMIZER_ADAM) options.lr = 0.01;
    ASSERT_OK(train(network, images));
    ck_assert(result.ending == QUERN_NETWORK_FINISHED && result.kept.iteration == 15);
    ck_assert_int_eq(quern_network_labels(network)[2], 20);
    ck_assert_double_ge(accuracy_on(network, unseen, NULL), 0.95);
    for (size_t i = 2; i <= 15 && options.optimizer == QUERN_OPTIMIZER_NEWTON; i++)
        ck_assert_double_lt(history[i].objective, history[i - 1].objective);
    quern_images_close(unseen);
    finish(network, images);
}
END_TEST

static void assert_same_bytes(const quern_network *a, const quern_network *b)
{
    void *bytes[2];
    size_t sizes[2];
    ASSERT_OK(quern_network_save_memory(a, &bytes[0], &sizes[0], &err));
    ASSERT_OK(quern_network_save_memory(b, &bytes[1], &sizes[1], &err));
    ck_assert(sizes[0] == sizes[1] && memcmp(bytes[0], bytes[1], sizes[0]) == 0);
    quern_free(bytes[0]);
    quern_free(bytes[1]);
}

/* Six images overfit at once, so that the best weights are not the latest. */
START_TEST(a_broken_run_continues_to_the_same_bytes)
{
    quern_images *images = banded_images(_i % 2 ? 6 : 60, 1), *valid = banded_images(30, 2);
    quern_network *whole = fitted_network(images), *broken = fitted_network(images), *resumed;
    choose((quern_optimizer)(1 + _i / 2), 8);
    options.valid = _i % 2 ? valid : NULL;
    options.lr = 0.1;
    options.batch_size = 2;
    options.decay = 0.01;
    ASSERT_OK(train(whole, images));

    options.checkpoint = "checkpoint.qrn";
    options.checkpoint_seconds = 0;
    cancel_in = 6;
    ASSERT_FAILS(train(broken, images), QUERN_ECANCELLED, "cancelled");
    ck_assert_uint_eq(result.iterations, 5);
    ASSERT_OK(quern_network_open("checkpoint.qrn", NULL, &resumed, &err));
    assert_same_bytes(resumed, broken);

    cancel_in = options.iterations = 0;
    options.optimizer = QUERN_OPTIMIZER_AUTO;
    ASSERT_OK(train(resumed, images));
    ck_assert_uint_eq(result.iterations, 3);
    assert_same_bytes(resumed, whole);

    options.restart = true;
    options.iterations = 1;
    ASSERT_OK(train(resumed, images));
    ck_assert_uint_eq(quern_network_describe(resumed)->iterations, 1);
    quern_network_close(resumed);
    quern_network_close(broken);
    quern_images_close(valid);
    finish(whole, images);
}
END_TEST

/* On its way to (2, 3), the line passes the validation set's (1, 1.5). */
START_TEST(keeps_the_weights_that_validate_best)
{
    quern_images *images, *valid = points((float[]){-1, 1}, (float[]){0.5F, 2.5F}, NULL, 2);
    quern_network *network = line(&images);
    double loss;
    choose(QUERN_OPTIMIZER_SGD, 10);
    options.lr = 0.1;
    options.momentum = 0;
    options.valid = valid;
    ASSERT_OK(train(network, images));
    ck_assert(result.kept.iteration == 3 && history[3].best && !history[4].best);
    ck_assert_double_eq_tol(quern_network_weights(network)[0], 2 * (1 - pow(0.8, 3)), 1e-14);
    (void)accuracy_on(network, valid, &loss);
    ck_assert_double_eq(loss, result.kept.valid_loss);
    quern_images_close(valid);
    finish(network, images);
}
END_TEST

START_TEST(a_diverging_run_fails_with_finite_weights)
{
    quern_images *images = banded_images(16, 1);
    quern_network *network = fitted_network(images);
    double loss;
    choose(_i ? QUERN_OPTIMIZER_SGD : QUERN_OPTIMIZER_NEWTON, MOST_ITERATIONS);
    options.loss = QUERN_NETWORK_LOSS_SQUARED;
    options.lr = 1e4;
    if (!_i) ASSERT_OK(quern_network_set_preprocessing(network, 1e25, NULL, 0, &err));
    ASSERT_FAILS(train(network, images), QUERN_EDIVERGED, "no longer finite");
    (void)accuracy_on(network, images, &loss);
    ck_assert(isfinite(loss));
    finish(network, images);
}
END_TEST

/* With this rate each epoch multiplies the line's error by -9, so its loss is long finite. */
START_TEST(weights_that_blow_up_are_not_kept)
{
    quern_images *images;
    quern_network *network = line(&images);
    choose(QUERN_OPTIMIZER_SGD, 1);
    options.momentum = 0;
    options.lr = 0.25;
    ASSERT_OK(train(network, images));
    options.iterations = 5;
    options.lr = 5;
    ASSERT_OK(train(network, images));
    ck_assert(result.iterations == 5 && result.kept.iteration == 0 && history[6].loss > 1e8);
    assert_close("weights", quern_network_weights(network), (double[]){1, 1.5}, 2, 0);
    finish(network, images);
}
END_TEST

static const struct {
    int64_t given[2], first; /* `first` is -1 if they are refused */
} partial_labels[] = {{{0, 2}, 0}, {{1, 2}, 0}, {{1, 3}, 1}, {{0, 3}, -1}, {{-1, 1}, -1}};

START_TEST(a_set_may_lack_some_classes)
{
    quern_images *images = points((float[]){-1, 1}, NULL, partial_labels[_i].given, 2);
    quern_network *network = make_network(
        "LC=0; ht_input=1; wd_input=1; ch_input=1; full_neurons=3", QUERN_PRECISION_F32);
    choose(QUERN_OPTIMIZER_NEWTON, 1);
    if (partial_labels[_i].first < 0) {
        ASSERT_FAILS(train(network, images), QUERN_EINPUT, "2 distinct labels");
        ck_assert_ptr_null(quern_network_labels(network));
    } else {
        ASSERT_OK(train(network, images));
        ck_assert_int_eq(quern_network_labels(network)[0], partial_labels[_i].first);
    }
    finish(network, images);
}
END_TEST

START_TEST(pixels_of_any_range_are_scaled_and_centred)
{
    static const float largest[] = {200, 1, 16, 65535}, divisors[] = {255, 1, 16, 65535};
    quern_images *images;
    quern_network *network = line(&images);
    quern_images *ranged = points((float[]){0, largest[_i]}, NULL, NULL, 2);
    ASSERT_OK(quern_network_fit_preprocessing(network, ranged, NULL, NULL, &err));
    ck_assert_double_eq(quern_network_scale(network), 1 / (double)divisors[_i]);
    ck_assert_double_eq_tol(*quern_network_mean(network), largest[_i] / divisors[_i] / 2, 1e-7);
    quern_images_close(ranged);
    finish(network, images);
}
END_TEST

START_TEST(refuses_before_it_trains)
{
    quern_images *images, *other = banded_images(3, 1);
    quern_network *network = line(&images);
    choose(QUERN_OPTIMIZER_SGD, 1);
    ASSERT_FAILS(train(network, other), QUERN_EINPUT, "1x6x6");
    options.valid = other;
    ASSERT_FAILS(train(network, images), QUERN_EINPUT, "1x6x6");
    options.valid = NULL;
    options.momentum = 1;
    ASSERT_FAILS(train(network, images), QUERN_EINVAL, "momentum");
    options.c = (double)NAN;
    ASSERT_FAILS(train(network, images), QUERN_EINVAL, "C must be");
    ASSERT_FAILS(quern_network_train(network, images, NULL, &(quern_network_train_result){0}, &err),
                 QUERN_EINVAL, "no size");
    choose(QUERN_OPTIMIZER_SGD, 1);
    options.checkpoint = "missing/checkpoint.qrn";
    ASSERT_FAILS(train(network, images), QUERN_EIO, "missing");
    ck_assert_uint_eq(quern_network_describe(network)->iterations, 0);
    quern_images_close(other);
    finish(network, images);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, newton_takes_the_damped_step_and_finds_the_minimum);
    tcase_add_test(tests, newton_halves_a_step_that_is_too_long);
    tcase_add_test(tests, sgd_follows_its_formula);
    tcase_add_test(tests, adam_follows_its_formula);
    tcase_add_loop_test(tests, each_optimizer_learns_with_each_loss, 0, 6);
    tcase_add_loop_test(tests, a_broken_run_continues_to_the_same_bytes, 0, 6);
    tcase_add_test(tests, keeps_the_weights_that_validate_best);
    tcase_add_loop_test(tests, a_diverging_run_fails_with_finite_weights, 0, 2);
    tcase_add_loop_test(tests, a_set_may_lack_some_classes, 0, (int)QUERN_LENGTH(partial_labels));
    tcase_add_loop_test(tests, pixels_of_any_range_are_scaled_and_centred, 0, 4);
    tcase_add_test(tests, weights_that_blow_up_are_not_kept);
    tcase_add_test(tests, an_epoch_ends_in_the_mean_of_its_last_steps);
    tcase_add_test(tests, refuses_before_it_trains);
}
