/* Runs of the Gibbs solver: threads, checkpoints, budgets, cancelling and baskets. */
#include "training/planted.h"

static quern_train_options sampling(int32_t epochs)
{
    quern_train_options options = quick_options();
    options.solver = QUERN_SOLVER_GIBBS;
    options.epochs = epochs;
    return options;
}

START_TEST(it_nearly_reaches_the_noise_on_any_scale)
{
    const double scale = _i ? 1e6 : 1;
    const struct planted data = plant((struct planting){.offset = 3 * scale, .scale = scale});
    const quern_train_options options = sampling(40);
    quern_model *model = trained(data.train, &options);
    ck_assert_double_lt(measure(model, data.test).model.rmse, 1.09 * PLANTED_NOISE * scale);
    ASSERT_OK(quern_model_verify(model, NULL, NULL, &err));
    quern_model_close(model);
    planted_free(data);
}
END_TEST

START_TEST(threads_change_no_byte)
{
    const struct planted data = plant((struct planting){.users = 500});
    quern_train_options options = sampling(13);
    options.rank = 20;
    quern_model *alone = trained(data.train, &options);
    options.threads = 3;
    quern_model *together = trained(data.train, &options);
    options.seed++;
    quern_model *other = trained(data.train, &options);
    ck_assert(same_bytes(alone, together));
    ck_assert(!same_bytes(alone, other));
    quern_model_close(alone);
    quern_model_close(together);
    quern_model_close(other);
    planted_free(data);
}
END_TEST

static void count_epoch(const quern_epoch *epoch, void *user)
{
    *(uint32_t *)user = epoch->epoch;
}

static bool until_epoch_14(const quern_progress *progress, void *user)
{
    (void)progress;
    return *(uint32_t *)user < 14;
}

START_TEST(a_cancelled_run_resumes_to_the_same_bytes)
{
    const struct planted data = plant((struct planting){0});
    quern_train_options options = sampling(20);
    quern_model *whole = trained(data.train, &options), *model, *checkpoint;
    uint32_t epochs = 0;
    options.checkpoint = "run.qrn";
    options.checkpoint_seconds = 0;
    options.on_epoch = count_epoch;
    options.progress = until_epoch_14;
    options.user = &epochs;
    ASSERT_FAILS(quern_train(data.train, &options, &model, NULL, &err), QUERN_ECANCELLED, "");
    ck_assert_ptr_null(model);
    ck_assert_uint_eq(epochs, 14);
    ASSERT_OK(quern_model_open("run.qrn", NULL, &checkpoint, &err));
    ck_assert_double_lt(measure(checkpoint, data.test).model.rmse, 1.2 * PLANTED_NOISE);

    quern_train_options_init(&options, sizeof options);
    options.from = checkpoint;
    model = trained(data.train, &options);
    ck_assert(same_bytes(whole, model));
    quern_model_close(model);
    options.from = whole;
    ASSERT_FAILS(quern_train(data.train, &options, &model, NULL, &err), QUERN_EINVAL,
                 "cannot continue");
    quern_model_close(checkpoint);
    quern_model_close(whole);
    planted_free(data);
}
END_TEST

START_TEST(a_budget_ends_the_run_with_a_usable_model)
{
    const struct planted data = plant((struct planting){0});
    quern_train_options options = sampling(INT32_MAX);
    quern_train_result result = {.size = sizeof result};
    quern_model *model;
    options.time_budget = _i ? 0.2 : 1e-6;
    ASSERT_OK(quern_train(data.train, &options, &model, &result, &err));
    ck_assert_int_eq(result.ending, QUERN_TRAIN_OUT_OF_TIME);
    const quern_value_metrics metrics = measure(model, data.test);
    ck_assert_double_lt(metrics.model.rmse, metrics.baseline.rmse);
    quern_model_close(model);
    planted_free(data);
}
END_TEST

/* Users that the model lacks, and that the same planting gives ratings of its items. */
START_TEST(new_users_are_folded_in_as_well_as_trained)
{
    const struct planted old = plant((struct planting){.offset = 30, .scale = 10});
    const struct planted new =
        plant((struct planting){.first_user = 200, .offset = 30, .scale = 10});
    const quern_train_options options = sampling(40);
    quern_model *model = trained(old.train, &options), *folded;
    ASSERT_OK(quern_fold_in(model, new.train, NULL, &folded, NULL, &err));
    ck_assert_double_lt(measure(folded, new.test).model.rmse, 1.1 * 10 * PLANTED_NOISE);
    ck_assert_double_eq(measure(folded, old.test).model.rmse, measure(model, old.test).model.rmse);
    ASSERT_OK(quern_model_verify(folded, NULL, NULL, &err));
    quern_model_close(folded);
    quern_model_close(model);
    planted_free(old);
    planted_free(new);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, it_nearly_reaches_the_noise_on_any_scale, 0, 2);
    tcase_add_test(tests, threads_change_no_byte);
    tcase_add_test(tests, a_cancelled_run_resumes_to_the_same_bytes);
    tcase_add_loop_test(tests, a_budget_ends_the_run_with_a_usable_model, 0, 2);
    tcase_add_test(tests, new_users_are_folded_in_as_well_as_trained);
}
