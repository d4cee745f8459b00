/* What training learns: the stated objective's minimum, on any scale and with every loss. */
#include "training/planted.h"

#include "base/random.h"

#include "base/sizes.h"

#include <math.h>
#include <stdlib.h>

static const double scales[][2] = {{3, 1}, {0, 5}, {50, 20}, {0, 1e29}, {1e-29, 1e-30}};

START_TEST(defaults_reach_the_noise_on_any_scale)
{
    const struct planted data =
        plant((struct planting){.offset = scales[_i][0], .scale = scales[_i][1]});
    quern_train_options options = quick_options();
    options.search = true;
    quern_model *model = trained(data.train, &options);
    ck_assert_double_lt(measure(model, data.test).model.rmse / scales[_i][1], 1.1 * PLANTED_NOISE);
    quern_model_close(model);
    planted_free(data);
}
END_TEST

/* The largest derivative of model_spec.h's objective by any parameter, per rating of its id. */
static double steepest_derivative(const quern_model *model, const quern_ratings *data)
{
    enum { MOST_IDS = 200, MOST_RANK = 4 };
    static double sums[2][MOST_IDS][MOST_RANK + 1];
    const quern_model_info *info = quern_model_describe(model);
    const quern_model_spec *spec = info->spec;
    const uint32_t ids[2] = {info->users, info->items};
    const double root = sqrt(spec->scale);
    quern_model_rows rows[2];
    quern_ratings_cursor *cursor;
    quern_ratings_batch batch;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        ASSERT_OK(quern_model_view(model, side, 0, ids[side], &rows[side], &err));
    ASSERT_OK(quern_ratings_cursor_create(data, &cursor, &err));
    while (quern_ratings_cursor_next(cursor, &batch, &err) == QUERN_OK && batch.count > 0) {
        for (size_t k = 0; k < batch.count; k++) {
            const uint32_t at[2] = {batch.users[k],
                                    batch.items[k]}; /* the model keeps this order */
            float score;
            ASSERT_OK(quern_model_score_indices(model, &at[0], &at[1], 1, &score, &err));
            const double slope = (score - batch.values[k]) / spec->scale;
            for (int side = 0; side < 2; side++) {
                const float *other = rows[!side].factors + at[!side] * rows[!side].stride;
                sums[side][at[side]][MOST_RANK] += slope;
                for (uint32_t f = 0; f < spec->rank; f++)
                    sums[side][at[side]][f] += slope * other[f] / root;
            }
        }
    }
    quern_ratings_cursor_free(cursor);
    double steepest = 0;
    for (int side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < ids[side]; i++) {
            const double n = rows[side].counts[i], bias = rows[side].biases[i] / spec->scale;
            const double by_bias = sums[side][i][MOST_RANK] +
                                   (spec->bias_l2[side] * n + spec->bias_shrink[side]) * bias;
            steepest = fmax(steepest, fabs(by_bias) / n);
            for (uint32_t f = 0; f < spec->rank; f++) {
                const double p = rows[side].factors[i * rows[side].stride + f] / root;
                const double smooth =
                    (sums[side][i][f] + (spec->l2[side] * n + spec->shrink[side]) * p) / n;
                /* Steps leave a factor that belongs at 0 jittering about it. */
                steepest =
                    fmax(steepest, fabs(p) < 0.01 ? fabs(smooth) - spec->l1[side]
                                                  : fabs(smooth + copysign(spec->l1[side], p)));
            }
        }
    }
    return steepest;
}

START_TEST(training_ends_where_the_stated_objective_is_flat)
{
    const struct planted data =
        plant((struct planting){.users = 60, .items = 40, .offset = 40, .scale = 9});
    quern_train_options options = quick_options();
    options.rank = _i == 0 ? 0 : 3;
    options.solver = _i == 3 ? QUERN_SOLVER_ALS : QUERN_SOLVER_SGD;
    options.epochs = _i == 3 ? 60 : 1000;
    if (options.solver == QUERN_SOLVER_SGD) {
        options.decay = QUERN_DECAY_EXPONENTIAL;
        options.lr = 0.04;
        options.final_lr = 0.0003;
    }
    options.bias_rounds = 0;
    for (int side = 0; side < 2; side++) {
        options.l2[side] = options.rank > 0 ? 0.03 + 0.04 * side : 0;
        options.shrink[side] = options.rank > 0 ? 2 - side : 0;
        options.l1[side] = _i == 2 ? 0.03 + 0.02 * side : 0;
        options.bias_l2[side] = 0.2 - 0.1 * side;
        options.bias_shrink[side] = 3 + 5 * side;
    }
    quern_model *model = trained(data.train, &options);
    ck_assert_double_lt(steepest_derivative(model, data.train), 0.004);
    quern_model_close(model);
    planted_free(data);
}
END_TEST

START_TEST(each_loss_beats_a_constant_by_its_own_measure)
{
    const struct planted data = plant((struct planting){.offset = 6});
    quern_train_options options = quick_options();
    options.loss = (quern_loss)_i;
    quern_model *model = trained(data.train, &options);
    const quern_value_metrics got = measure(model, data.test);
    if (_i <= QUERN_LOSS_KL) ck_assert_double_lt(got.model.mae, 0.45 * got.baseline.mae);
    if (_i == QUERN_LOSS_KL) ck_assert_double_lt(got.model.kl, 0.2 * got.baseline.kl);
    if (_i > QUERN_LOSS_KL) ck_assert_double_gt(got.model.accuracy, 0.83);
    if (_i == QUERN_LOSS_LOGISTIC) ck_assert_double_lt(got.model.log_loss, 0.4);
    quern_model_close(model);
    planted_free(data);
}
END_TEST

START_TEST(implicit_models_beat_popularity)
{
    const struct planted data =
        plant((struct planting){.users = 400, .items = 200, .implicit = true});
    quern_train_options options = quick_options();
    options.solver = _i == 0 ? QUERN_SOLVER_AUTO : QUERN_SOLVER_SGD;
    options.schedule = _i == 2 ? QUERN_SCHEDULE_STRATA : QUERN_SCHEDULE_HOGWILD;
    options.keep_seen = true;
    quern_model *model = trained(data.train, &options);
    quern_ranking_metrics got = {.size = sizeof got};
    ASSERT_OK(quern_eval_ranking(model, data.test, NULL, &got, &err));
    ck_assert_int_eq(quern_model_describe(model)->spec->loss,
                     _i == 0 ? QUERN_LOSS_CONFIDENCE : QUERN_LOSS_BPR);
    ck_assert_double_gt(got.model.ndcg, 1.4 * got.baseline.ndcg);
    quern_model_close(model);
    planted_free(data);
}
END_TEST

START_TEST(constraints_hold_and_still_learn)
{
    const struct planted data = plant((struct planting){.offset = 5});
    quern_train_options options = quick_options();
    options.nonnegative = _i != 2;
    options.biases = _i == 0;
    quern_model *model = trained(data.train, &options);
    quern_model_rows rows;
    ASSERT_OK(quern_model_view(model, QUERN_ITEMS, 0, 100, &rows, &err));
    int negative = 0, biased = 0;
    for (size_t i = 0; i < 100; i++) {
        biased += rows.biases[i] != 0;
        for (size_t f = 0; f < 8; f++)
            negative += rows.factors[i * rows.stride + f] < 0;
    }
    ck_assert((negative == 0) == options.nonnegative && (biased > 0) == options.biases);
    ck_assert_double_lt(measure(model, data.test).model.rmse, 1.7 * PLANTED_NOISE);
    quern_model_close(model);
    planted_free(data);
}
END_TEST

static quern_ratings *one_column(const float *values, size_t count, int64_t items)
{
    quern_builder *builder;
    quern_ratings *ratings;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    for (int64_t k = 0; k < (int64_t)count; k++) {
        const int64_t user = k / items, item = k % items;
        ASSERT_OK(quern_builder_add_integers(builder, &user, &item, &values[k], NULL, 1, &err));
    }
    ASSERT_OK(quern_builder_finish(builder, NULL, &ratings, NULL, &err));
    quern_builder_free(builder);
    return ratings;
}

START_TEST(degenerate_data_gives_its_own_values_back)
{
    static const struct {
        float value;
        size_t count;
        int64_t items;
    } cases[] = {{4, 1, 1}, {-2, 10, 10}, {0, 10, 1}, {3e38F, 10, 2}, {1e-30F, 2000, 40}};
    float values[2000], predicted;
    for (size_t k = 0; k < cases[_i].count; k++)
        values[k] = cases[_i].value;
    quern_ratings *data = one_column(values, cases[_i].count, cases[_i].items);
    quern_train_options options = quick_options();
    options.threads = 256;
    options.search = true;
    options.rank = _i == 0 ? QUERN_MAX_RANK : 3;
    quern_model *model = trained(data, &options);
    ASSERT_OK(quern_model_predict(model, quern_id_of("0"), quern_id_of("0"), &predicted, &err));
    ck_assert_float_eq(predicted, cases[_i].value);
    quern_model_close(model);
    quern_ratings_close(data);
}
END_TEST

START_TEST(a_long_tail_does_not_upset_the_defaults)
{
    static float counts[6000];
    for (size_t k = 0; k < QUERN_LENGTH(counts); k++) {
        const size_t user = k / 60, item = k % 60;
        counts[k] =
            floorf(expf(3 * sinf((float)user) + 3 * cosf((float)item) + 3 * sinf((float)(k * k))));
    }
    quern_ratings *data = one_column(counts, QUERN_LENGTH(counts), 60);
    quern_train_options options = quick_options();
    options.loss = _i == 0 ? QUERN_LOSS_SQUARED : QUERN_LOSS_KL;
    quern_model *model = trained(data, &options);
    const quern_value_metrics got = measure(model, data);
    if (_i == 0) ck_assert_double_lt(got.model.rmse, 0.9 * got.baseline.rmse);
    if (_i == 1) ck_assert_double_lt(got.model.kl, 0.6 * got.baseline.kl);
    quern_model_close(model);
    quern_ratings_close(data);
}
END_TEST

START_TEST(a_short_run_pays_less_penalty_than_its_model_records)
{
    const struct planted data = plant((struct planting){0});
    quern_train_options options = quick_options();
    quern_model *usual = trained(data.train, &options);
    options.epochs = 3;
    quern_model *eased = trained(data.train, &options);
    options.penalty_share = 1;
    quern_model *whole = trained(data.train, &options);
    ck_assert_double_lt(measure(eased, data.test).model.rmse, measure(whole, data.test).model.rmse);
    const quern_model_spec *spec = quern_model_describe(eased)->spec;
    ck_assert_double_eq(spec->l2[QUERN_ITEMS], quern_model_describe(usual)->spec->l2[QUERN_ITEMS]);

    options.penalty_share = QUERN_AUTO;
    options.l2[QUERN_USERS] = options.l2[QUERN_ITEMS] = spec->l2[QUERN_ITEMS];
    quern_model *given = trained(data.train, &options);
    ck_assert(same_bytes(given, whole));
    quern_model_close(usual);
    quern_model_close(eased);
    quern_model_close(whole);
    quern_model_close(given);
    planted_free(data);
}
END_TEST

/* Every user gives 2s and 4s equally often, so the right bias is 0. Steps of 0.3 would leave it
 * about 0.4 from there. */
START_TEST(a_large_step_leaves_busy_biases_near_their_mean)
{
    enum { IDS = 200 };
    quern_builder *builder;
    quern_ratings *data;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    for (int64_t user = 0; user < IDS; user++)
        for (int64_t item = 0; item < IDS; item++)
            ASSERT_OK(quern_builder_add_integers(
                builder, &user, &item, &(float){(user + item) % 2 ? 2 : 4}, NULL, 1, &err));
    ASSERT_OK(quern_builder_finish(builder, NULL, &data, NULL, &err));
    quern_train_options options = quick_options();
    options.rank = 0;
    options.lr = options.final_lr = 0.3;
    quern_model *model = trained(data, &options);
    ck_assert_double_lt(measure(model, data).model.rmse, 1.02);
    quern_model_close(model);
    quern_ratings_close(data);
    quern_builder_free(builder);
}
END_TEST

START_TEST(cross_validation_agrees_with_a_test_set)
{
    const struct planted data = plant((struct planting){0});
    const quern_train_options options = quick_options();
    double losses[10], mean = 0;
    ASSERT_OK(quern_cross_validate(data.train, &options, 10, losses, &err));
    for (int k = 0; k < 10; k++)
        mean += losses[k] / 10;
    quern_model *model = trained(data.train, &options);
    ck_assert_double_ne(losses[0], losses[1]);
    ck_assert_double_eq_tol(mean, measure(model, data.test).model.rmse, 0.02);
    ck_assert_double_gt(mean, 1.05 * measure(model, data.train).model.rmse);
    ASSERT_FAILS(quern_cross_validate(data.train, &options, 1, losses, &err), QUERN_EINVAL,
                 "folds");
    quern_model_close(model);
    planted_free(data);
}
END_TEST

struct trials {
    int count, dropped;
    double first, best;
};

static void note_trial(const quern_trial *trial, void *user)
{
    struct trials *trials = user;
    ck_assert_int_eq(trial->number, ++trials->count);
    ck_assert_int_eq(trial->options->epochs, 8);
    if (trial->number == 1) trials->first = trial->loss;
    if (trial->outcome == QUERN_TRIAL_BEST) trials->best = trial->loss;
    trials->dropped += trial->outcome == QUERN_TRIAL_DROPPED && trial->epochs < 8;
}

START_TEST(tuning_improves_what_is_open_and_drops_poor_trials)
{
    const struct planted data = plant((struct planting){0});
    struct trials trials = {0};
    quern_train_options options = quick_options();
    options.epochs = 8;
    options.user = &trials;
    quern_model *untuned = trained(data.train, &options), *tuned;
    ASSERT_OK(quern_tune(data.train, &options, note_trial, &tuned, NULL, &err));
    ck_assert(trials.count > 5 && trials.dropped > 0 && trials.best < trials.first);
    ck_assert_uint_eq(quern_model_describe(tuned)->spec->rank, 8);
    ck_assert_double_lt(measure(tuned, data.test).model.rmse,
                        measure(untuned, data.test).model.rmse);
    quern_model_close(tuned);
    quern_model_close(untuned);
    planted_free(data);
}
END_TEST

/* Pairs that are drawn evenly leave nothing to learn, so only a leak can beat chance. */
START_TEST(cross_validation_hides_held_out_popularity)
{
    enum { USERS = 2000, ITEMS = 2000, EACH = 4, FOLDS = 2 };
    struct quern_random random = quern_random_stream(3, 0);
    quern_builder *builder;
    quern_ratings *noise;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    for (int64_t k = 0; k < (int64_t)USERS * EACH; k++) {
        const int64_t user = k / EACH, item = (int64_t)quern_random_below(&random, ITEMS);
        ASSERT_OK(quern_builder_add_integers(builder, &user, &item, NULL, NULL, 1, &err));
    }
    ASSERT_OK(quern_builder_finish(builder, NULL, &noise, NULL, &err));
    quern_train_options options = quick_options();
    options.loss = QUERN_LOSS_BPR;
    options.rank = 0;
    options.epochs = 1;
    options.lr = 1e-6;
    double losses[FOLDS];
    ASSERT_OK(quern_cross_validate(noise, &options, FOLDS, losses, &err));
    const double chance = 0.003; /* about 2 of the items are relevant, and 10 are listed */
    ck_assert_double_lt(1 - (losses[0] + losses[1]) / 2, 1.6 * chance);
    quern_builder_free(builder);
    quern_ratings_close(noise);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, cross_validation_hides_held_out_popularity);
    tcase_add_loop_test(tests, defaults_reach_the_noise_on_any_scale, 0, QUERN_LENGTH(scales));
    tcase_add_loop_test(tests, training_ends_where_the_stated_objective_is_flat, 0, 4);
    tcase_add_loop_test(tests, each_loss_beats_a_constant_by_its_own_measure, QUERN_LOSS_SQUARED,
                        QUERN_LOSS_SQUARED_HINGE + 1);
    tcase_add_loop_test(tests, implicit_models_beat_popularity, 0, 3);
    tcase_add_loop_test(tests, constraints_hold_and_still_learn, 0, 3);
    tcase_add_loop_test(tests, degenerate_data_gives_its_own_values_back, 0, 5);
    tcase_add_loop_test(tests, a_long_tail_does_not_upset_the_defaults, 0, 2);
    tcase_add_test(tests, a_short_run_pays_less_penalty_than_its_model_records);
    tcase_add_test(tests, a_large_step_leaves_busy_biases_near_their_mean);
    tcase_add_test(tests, cross_validation_agrees_with_a_test_set);
    tcase_add_test(tests, tuning_improves_what_is_open_and_drops_poor_trials);
}
