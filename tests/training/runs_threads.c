/* How a run behaves: threads, stopping, failing, continuing and resuming. */
#include "training/planted.h"

#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

static const struct planting several_tiles = {.users = 700, .items = 300, .density = 0.3};

START_TEST(strata_gives_the_same_bytes_with_any_threads)
{
    struct planting planting = several_tiles;
    planting.implicit = _i > 0;
    if (planting.implicit) planting.users *= 4;
    const struct planted data = plant(planting);
    ck_assert_uint_ge(quern_ratings_describe(data.train)->item_blocks, 4);
    quern_train_options options = quick_options();
    options.schedule = QUERN_SCHEDULE_STRATA;
    options.solver = _i == 2 ? QUERN_SOLVER_ALS : QUERN_SOLVER_SGD;
    options.epochs = 3;
    options.search = _i == 0;
    quern_model *alone = trained(data.train, &options);
    for (options.threads = 2; options.threads <= 4; options.threads++) {
        options.seed = options.threads == 4 ? 2 : 1;
        quern_model *model = trained(data.train, &options);
        ck_assert(same_bytes(model, alone) == (options.seed == 1));
        quern_model_close(model);
    }
    quern_model_close(alone);
    planted_free(data);
}
END_TEST

struct job {
    const struct planted *data;
    uint32_t batch_size;
    quern_model *model;
};

static void *train_hogwild(void *argument)
{
    struct job *job = argument;
    quern_train_options options = quick_options();
    options.threads = 3;
    options.epochs = 12;
    options.batch_size = job->batch_size;
    (void)quern_train(job->data->train, &options, &job->model, NULL, NULL);
    return NULL;
}

START_TEST(two_hogwild_trainings_share_their_data)
{
    const struct planted data = plant(several_tiles);
    struct job jobs[2] = {{&data, 0, NULL}, {&data, 20, NULL}};
    pthread_t thread;
    ck_assert(pthread_create(&thread, NULL, train_hogwild, &jobs[0]) == 0);
    train_hogwild(&jobs[1]);
    pthread_join(thread, NULL);
    for (int i = 0; i < 2; i++) {
        ck_assert(jobs[i].model);
        ck_assert_double_lt(measure(jobs[i].model, data.test).model.rmse, 1.2 * PLANTED_NOISE);
        quern_model_close(jobs[i].model);
    }
    planted_free(data);
}
END_TEST

struct history {
    uint32_t epochs, cancel_after, starts;
    double losses[200];
    uint64_t updates;
    quern_train_options settled;
};

static void note_start(const quern_train_options *settled, void *user)
{
    struct history *history = user;
    history->starts++;
    history->settled = *settled;
}

static void note_epoch(const quern_epoch *epoch, void *user)
{
    struct history *history = user;
    history->epochs = epoch->epoch;
    history->losses[epoch->epoch - 1] = epoch->valid_loss;
    history->updates += epoch->updates;
}

static bool go_on(const quern_progress *progress, void *user)
{
    const struct history *history = user;
    ck_assert_uint_le(progress->done, progress->total);
    return history->cancel_after == 0 || history->epochs < history->cancel_after;
}

static quern_train_options watched_options(struct history *history)
{
    quern_train_options options = quick_options();
    options.progress = go_on;
    options.on_start = note_start;
    options.on_epoch = note_epoch;
    options.user = history;
    return options;
}

START_TEST(early_stopping_keeps_the_best_epoch)
{
    const struct planted data = plant((struct planting){.density = 0.2});
    const struct planted strangers =
        plant((struct planting){.users = 210, .items = 104, .density = 0.2});
    struct history history = {0};
    quern_train_options options = watched_options(&history);
    quern_train_result result = {.size = sizeof result};
    quern_model *model;
    options.rank = 32;
    options.l2[0] = options.l2[1] = options.shrink[0] = options.shrink[1] = 0;
    options.epochs = 200;
    options.lr = 0.04;
    options.patience = 4;
    options.valid = _i == 0 ? data.test : strangers.test;
    ASSERT_OK(quern_train(data.train, &options, &model, &result, &err));
    ck_assert(result.ending == QUERN_TRAIN_STOPPED_EARLY && result.epochs == result.kept_epoch + 4);
    ck_assert_uint_eq(history.updates, result.epochs * quern_ratings_describe(data.train)->count);
    for (uint32_t i = 0; i < result.epochs; i++)
        ck_assert_double_ge(history.losses[i], result.valid_loss);
    ck_assert_double_eq_tol(measure(model, options.valid).model.rmse, result.valid_loss, 1e-6);
    ck_assert_uint_eq(quern_model_describe(model)->spec->epochs, result.kept_epoch);
    quern_model_close(model);
    planted_free(data);
    planted_free(strangers);
}
END_TEST

START_TEST(the_settled_options_repeat_the_run)
{
    const struct planted data = plant((struct planting){0});
    struct history history = {0};
    quern_train_options options = watched_options(&history);
    options.search = true;
    options.epochs = 5;
    options.solver = _i == 1 ? QUERN_SOLVER_ALS : QUERN_SOLVER_AUTO;
    options.loss = _i == 2 ? QUERN_LOSS_CONFIDENCE : _i == 3 ? QUERN_LOSS_BPR : QUERN_LOSS_AUTO;
    if (_i == 4) options.rank = 0;
    if (_i == 5) options.biases = 0;
    quern_model *first = trained(data.train, &options);
    options = history.settled;
    quern_model *second = trained(data.train, &options);
    ck_assert(same_bytes(first, second));
    quern_model_close(first);
    quern_model_close(second);
    planted_free(data);
}
END_TEST

START_TEST(a_resumed_run_gives_the_bytes_of_an_unbroken_one)
{
    const struct planted data = plant((struct planting){.implicit = _i >= 2, .density = 0.9});
    struct history history = {0};
    quern_train_options options = watched_options(&history);
    quern_model *checkpoint, *model;
    options.schedule = QUERN_SCHEDULE_STRATA;
    options.solver = _i == 3 ? QUERN_SOLVER_ALS : QUERN_SOLVER_SGD;
    options.valid = _i == 1 ? data.test : NULL;
    options.epochs = 7;
    options.seed = 9;
    options.keep_seen = true;
    quern_model *unbroken = trained(data.train, &options);

    history = (struct history){.cancel_after = 3};
    options.checkpoint = "run.qrn";
    options.checkpoint_seconds = 0;
    ASSERT_FAILS(quern_train(data.train, &options, &model, NULL, &err), QUERN_ECANCELLED, "cancel");
    ASSERT_OK(quern_model_open("run.qrn", NULL, &checkpoint, &err));
    ck_assert(!model && quern_model_describe(checkpoint)->spec->epochs == 3);

    quern_train_options_init(&options, sizeof options);
    options.from = checkpoint;
    options.valid = _i == 1 ? data.test : NULL;
    model = trained(data.train, &options);
    ck_assert(same_bytes(model, unbroken));
    quern_model_close(model);
    quern_model_close(checkpoint);
    quern_model_close(unbroken);
    planted_free(data);
}
END_TEST

START_TEST(continuing_keeps_old_ids_and_adds_new_ones)
{
    const struct planted old = plant((struct planting){0});
    const struct planted new = plant((struct planting){.first_user = 150, .items = 110});
    quern_train_options options = quick_options();
    quern_train_result result = {.size = sizeof result};
    options.keep_seen = true;
    quern_model *earlier = trained(old.train, &options), *model;
    options.keep_seen = false;
    options.from = earlier;
    options.drop_absent = _i == 1;
    options.valid = old.test;
    options.patience = 0;
    ASSERT_OK(quern_train(new.train, &options, &model, &result, &err));
    ck_assert_double_eq_tol(measure(model, old.test).model.rmse, result.valid_loss, 1e-6);
    quern_model_close(model);

    options.valid = NULL;
    model = trained(new.train, &options);
    ck_assert_uint_eq(quern_model_describe(model)->users, options.drop_absent ? 200 : 350);
    ck_assert_uint_eq(quern_model_describe(model)->items, 110);
    ck_assert(quern_model_describe(model)->has_seen);
    ck_assert_double_lt(measure(model, new.test).model.rmse, 1.25 * PLANTED_NOISE);
    if (!options.drop_absent)
        ck_assert_double_lt(measure(model, old.test).model.rmse, 1.25 * PLANTED_NOISE);
    quern_model_close(model);

    options.rank = 9;
    ASSERT_FAILS(quern_train(new.train, &options, &model, NULL, &err), QUERN_EINVAL, "has rank 8");
    quern_model_close(earlier);
    planted_free(old);
    planted_free(new);
}
END_TEST

START_TEST(continuing_on_another_scale_does_not_diverge)
{
    const struct planted stars = plant((struct planting){.offset = 3});
    const struct planted minutes = plant((struct planting){.offset = 240, .scale = 80});
    quern_train_options options = quick_options();
    quern_model *earlier = trained(stars.train, &options);
    options.from = earlier;
    quern_model *model = trained(minutes.train, &options);
    ck_assert_double_lt(measure(model, minutes.test).model.rmse, 80);
    quern_model_close(model);
    quern_model_close(earlier);
    planted_free(stars);
    planted_free(minutes);
}
END_TEST

START_TEST(divergence_fails_unless_the_step_was_ours_to_lower)
{
    const struct planted data = plant((struct planting){0});
    struct history history = {0};
    quern_train_options options = watched_options(&history);
    quern_model *model;
    options.lr = 50;
    ASSERT_FAILS(quern_train(data.train, &options, &model, NULL, &err), QUERN_EDIVERGED,
                 "diverged in epoch 1: use a smaller step");
    ck_assert(!model && history.starts == 1);

    options.lr = QUERN_AUTO;
    options.batch_size = QUERN_MAX_BATCH_SIZE; /* so stale that the usual step overshoots */
    options.deviation = 2;
    model = trained(data.train, &options);
    ck_assert_uint_gt(history.starts, 2);

    double losses[10];
    history.starts = 0;
    ASSERT_OK(quern_cross_validate(data.train, &options, 10, losses, &err));
    ck_assert_uint_gt(history.starts, 1);
    quern_model_close(model);
    planted_free(data);
}
END_TEST

START_TEST(a_spent_budget_still_gives_the_biases)
{
    const struct planted data = plant((struct planting){0});
    quern_train_options options = quick_options();
    quern_train_result result = {.size = sizeof result};
    quern_model *model;
    options.time_budget = 1e-9;
    options.epochs = INT32_MAX;
    ASSERT_OK(_i == 0 ? quern_train(data.train, &options, &model, &result, &err)
                      : quern_tune(data.train, &options, NULL, &model, &result, &err));
    const quern_value_metrics got = measure(model, data.test);
    ck_assert(result.ending == QUERN_TRAIN_OUT_OF_TIME && got.model.rmse < 0.9 * got.baseline.rmse);
    quern_model_close(model);
    planted_free(data);
}
END_TEST

static void check_callers_mode(const quern_epoch *epoch, void *user)
{
    (void)epoch;
    volatile float tiny = 1e-37F;
    ck_assert(tiny / 1000 > 0 && fegetround() == FE_UPWARD);
    ++*(int *)user;
}

START_TEST(the_callers_float_mode_is_kept_and_changes_nothing)
{
    const struct planted data = plant((struct planting){0});
    quern_train_options options = quick_options();
    int calls = 0;
    options.epochs = 2;
    quern_model *usual = trained(data.train, &options);
    options.on_epoch = check_callers_mode;
    options.user = &calls;
    fesetround(FE_UPWARD);
    quern_model *model = trained(data.train, &options);
    check_callers_mode(NULL, &calls);
    ck_assert(calls == 3 && same_bytes(model, usual));
    quern_model_close(model);
    quern_model_close(usual);
    planted_free(data);
}
END_TEST

START_TEST(options_that_cannot_work_are_refused)
{
    const struct planted data = plant((struct planting){.users = 10, .items = 10});
    quern_train_options options = quick_options();
    quern_model *model;
    const char *words;
    switch (_i) {
    case 0: options.rank = 1025, words = "rank is 1025"; break;
    case 1: options.lr = NAN, words = "lr is nan"; break;
    case 2: options.l2[QUERN_ITEMS] = -0.5, words = "l2 of items"; break;
    case 3: options.loss = QUERN_LOSS_KL, words = "values from 0 up"; break;
    case 4: options.loss = QUERN_LOSS_HINGE, options.threshold = 99, words = "none at or"; break;
    case 5: options.loss = QUERN_LOSS_BPR, options.solver = QUERN_SOLVER_ALS, words = "sgd"; break;
    case 6: options.rank = options.biases = 0, words = "nothing to train"; break;
    case 7: options.loss = QUERN_LOSS_BPR, options.clip = 1, words = "clipped"; break;
    case 8: options.loss = QUERN_LOSS_BPR, options.threshold = 4, words = "`threshold`"; break;
    case 9: options.confidence = 40, words = "`confidence`"; break;
    case 10: options.decay = QUERN_DECAY_EXPONENTIAL, options.final_lr = 0, words = "reach"; break;
    case 11: options.lr = 0, words = "above 0"; break;
    case 12: options.drop_absent = true, words = "`from`"; break;
    default: options.solver = QUERN_SOLVER_ALS, options.lr = 1, words = "no steps"; break;
    }
    const quern_status status = _i == 3 || _i == 4 ? QUERN_EINPUT : QUERN_EINVAL;
    ASSERT_FAILS(quern_train(data.train, &options, &model, NULL, &err), status, words);
    planted_free(data);
}
END_TEST

START_TEST(a_result_without_a_size_is_refused)
{
    const struct planted data = plant((struct planting){.users = 10, .items = 10});
    quern_model *model = trained(data.train, NULL), *out;
    quern_builder *builder;
    quern_ratings *built;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    ASSERT_OK(quern_builder_add(builder, "user", "item", 1, 0, &err));
    const quern_status statuses[] = {
        quern_train(data.train, NULL, &out, &(quern_train_result){0}, &err),
        quern_tune(data.train, NULL, NULL, &out, &(quern_train_result){0}, &err),
        quern_fold_in(model, data.test, NULL, &out, &(quern_fold_in_report){0}, &err),
        quern_eval_values(model, data.test, NULL, &(quern_value_metrics){0}, &err),
        quern_eval_ranking(model, data.test, NULL, &(quern_ranking_metrics){0}, &err),
        quern_builder_finish(builder, NULL, &built, &(quern_builder_report){0}, &err)};
    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++)
        ck_assert_int_eq(statuses[i], QUERN_EINVAL);
    ck_assert(!out && !built && strstr(err.message, "no size"));
    quern_builder_free(builder);
    quern_model_close(model);
    planted_free(data);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, strata_gives_the_same_bytes_with_any_threads, 0, 3);
    tcase_add_test(tests, two_hogwild_trainings_share_their_data);
    tcase_add_loop_test(tests, early_stopping_keeps_the_best_epoch, 0, 2);
    tcase_add_loop_test(tests, the_settled_options_repeat_the_run, 0, 6);
    tcase_add_loop_test(tests, a_resumed_run_gives_the_bytes_of_an_unbroken_one, 0, 4);
    tcase_add_loop_test(tests, continuing_keeps_old_ids_and_adds_new_ones, 0, 2);
    tcase_add_test(tests, continuing_on_another_scale_does_not_diverge);
    tcase_add_test(tests, divergence_fails_unless_the_step_was_ours_to_lower);
    tcase_add_loop_test(tests, a_spent_budget_still_gives_the_biases, 0, 2);
    tcase_add_test(tests, the_callers_float_mode_is_kept_and_changes_nothing);
    tcase_add_loop_test(tests, options_that_cannot_work_are_refused, 0, 14);
    tcase_add_test(tests, a_result_without_a_size_is_refused);
}
