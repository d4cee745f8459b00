/* Folding in and ALS, against the objective written out in full. */
#include "serving/fixture.h"

#include "base/sizes.h"
#include "solvers/half_sweep.h"
#include "solvers/run.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RANK = 6 };

static double plain_loss(const quern_model_spec *spec, double value, double z)
{
    if (spec->loss == QUERN_LOSS_CONFIDENCE)
        return isnan(value) ? z * z / 2
                            : (1 + spec->confidence * log2(1 + value)) * (1 - z) * (1 - z) / 2;
    if (isnan(value)) return 0;
    double r = value / spec->scale, margin = value >= spec->threshold ? z : -z;
    switch (spec->loss) {
    case QUERN_LOSS_ABSOLUTE: return fabs(r - z);
    case QUERN_LOSS_KL: return r * log(r / z) - r + z;
    case QUERN_LOSS_LOGISTIC: return log1p(exp(-margin));
    case QUERN_LOSS_HINGE: return fmax(0, 1 - margin);
    case QUERN_LOSS_SQUARED_HINGE: return pow(fmax(0, 1 - margin), 2) / 2;
    default: return (r - z) * (r - z) / 2;
    }
}

/* The objective of quern/model_spec.h for one row, were it `x`: the factors, then the bias. */
static double objective(const quern_model *model, const float *values, quern_side side,
                        uint32_t index, const double x[RANK + 1])
{
    const quern_model_spec *spec = &model->spec;
    quern_model_rows fixed = all_rows(model, quern_other_side(side));
    size_t items = model->info.items;
    double sum = 0, n = 0;
    for (size_t other = 0; other < quern_model_ids(model, quern_other_side(side))->count; other++) {
        double value =
            side == QUERN_USERS ? values[index * items + other] : values[other * items + index];
        double z = spec->mean + x[RANK] + fixed.biases[other];
        for (size_t k = 0; k < RANK; k++)
            z += x[k] * fixed.factors[other * fixed.stride + k];
        sum += plain_loss(spec, value, z / spec->scale);
        n += !isnan(value);
    }
    for (size_t k = 0; k < RANK; k++)
        sum += (spec->l2[side] * n + spec->shrink[side]) * x[k] * x[k] / spec->scale / 2 +
               spec->l1[side] * n * fabs(x[k]) / sqrt(spec->scale);
    return sum +
           (spec->bias_l2[side] * n + spec->bias_shrink[side]) * pow(x[RANK] / spec->scale, 2) / 2;
}

/* The objective is convex, so a row is best if no nudge improves it. */
static void expect_best(const quern_model *model, const float *values, quern_side side,
                        uint32_t index, double slack)
{
    quern_model_rows rows = all_rows(model, side);
    struct quern_random random = {index};
    double x[RANK + 1] = {[RANK] = rows.biases[index]}, nudged[RANK + 1];
    for (size_t k = 0; k < RANK; k++) {
        x[k] = rows.factors[index * rows.stride + k];
        EXPECT(x[k] >= 0 || !model->spec.nonnegative);
    }
    double best = objective(model, values, side, index, x);
    for (size_t trial = 0; trial < 100; trial++) {
        memcpy(nudged, x, sizeof x);
        size_t k = trial % (RANK + (size_t)model->spec.biases);
        nudged[k] += quern_random_normal(&random) * (trial < 50 ? 0.01 : 0.2);
        if (k < RANK && model->spec.nonnegative) nudged[k] = fmax(nudged[k], 0);
        EXPECT(objective(model, values, side, index, nudged) > best - slack);
    }
}

static const struct variant {
    quern_loss loss;
    bool nonnegative;
    double l1, slack; /* kinks are rounded, which costs a little */
} variants[] = {
    {QUERN_LOSS_SQUARED, false, 0, 1e-6},    {QUERN_LOSS_SQUARED, true, 0, 1e-6},
    {QUERN_LOSS_SQUARED, false, 0.05, 1e-6}, {QUERN_LOSS_ABSOLUTE, false, 0, 0.02},
    {QUERN_LOSS_KL, true, 0, 1e-6},          {QUERN_LOSS_LOGISTIC, false, 0, 1e-6},
    {QUERN_LOSS_HINGE, false, 0, 0.05},      {QUERN_LOSS_SQUARED_HINGE, false, 0, 1e-6},
    {QUERN_LOSS_CONFIDENCE, false, 0, 1e-6}, {QUERN_LOSS_CONFIDENCE, true, 0.01, 1e-6},
};

static quern_model_spec spec_of(const struct variant *variant)
{
    quern_model_spec spec =
        variant->loss == QUERN_LOSS_CONFIDENCE ? implicit_spec(RANK) : plain_spec(RANK);
    spec.loss = variant->loss;
    spec.nonnegative = variant->nonnegative;
    spec.l1[QUERN_USERS] = spec.l1[QUERN_ITEMS] = variant->l1;
    if (quern_loss_is_binary(spec.loss)) {
        spec.mean = 0.2;
        spec.scale = 1;
    }
    return spec;
}

START_TEST(folded_in_rows_minimize_the_objective)
{
    const struct variant *variant = &variants[_i / 2];
    quern_side side = (quern_side)(_i % 2);
    struct shape shape = {.count = {90, 100}, .density = 0.1};
    quern_ratings *old = random_ratings(shape);
    shape.first[side] = 1000;
    shape.count[side] = 5;
    shape.density = 0.7;
    quern_ratings *fresh = random_ratings(shape);
    quern_model *model = random_model(old, spec_of(variant), false, false), *folded;
    quern_fold_in_report report = {.size = sizeof report};
    ASSERT_OK(quern_fold_in(model, fresh, NULL, &folded, &report, &err));
    ck_assert(report.added[side] == 5 && report.added[quern_other_side(side)] == 0);

    float *values = value_table(folded, fresh);
    for (int i = 0; i < 5; i++) {
        char id[16];
        (void)snprintf(id, sizeof id, "%c%d", "ui"[side], 1000 + i);
        expect_best(folded, values, side, index_of(folded, side, id), variant->slack);
    }
    free(values);
    quern_model_close(folded);
    quern_model_close(model);
    quern_ratings_close(fresh);
    quern_ratings_close(old);
}
END_TEST

START_TEST(folding_in_changes_only_what_it_should)
{
    quern_ratings *old = random_ratings((struct shape){.count = {20, 20}, .density = 0.3});
    quern_ratings *fresh = spelled_ratings("ann i1 5 ann i2 1 ann tea 5 u3 tea 4 u3 i7 1 "
                                           "bob tea 1 cy jam 5");
    quern_model *model = random_model(old, plain_spec(RANK), false, true), *folded, *again;
    quern_fold_in_report report = {.size = sizeof report};
    quern_fold_in_options options;
    quern_fold_in_options_init(&options, sizeof options);
    options.threads = 1;
    ASSERT_OK(quern_fold_in(model, fresh, &options, &folded, &report, &err));
    ck_assert(report.added[QUERN_USERS] == 3 && report.added[QUERN_ITEMS] == 2);
    ck_assert(report.unsolved[QUERN_USERS] == 1 && report.unsolved[QUERN_ITEMS] == 1);
    ck_assert(report.kept[QUERN_USERS] == 1 && report.kept[QUERN_ITEMS] == 3);
    ck_assert_float_eq(predict(folded, "u3", "i7"), predict(model, "u3", "i7"));
    ck_assert_float_eq(predict(folded, "u11", "i12"), predict(model, "u11", "i12"));
    ck_assert_float_eq(predict(folded, "cy", "i4"), predict(model, "cy", "i4"));
    ck_assert_float_lt(predict(folded, "bob", "tea"), predict(folded, "stranger", "tea"));

    const uint32_t items[] = {index_of(model, QUERN_ITEMS, "i1"),
                              index_of(model, QUERN_ITEMS, "i2")};
    const quern_basket basket = {items, (const float[]){5, 1}, 2};
    quern_ranker *ranker;
    float factors[RANK], bias;
    ASSERT_OK(quern_ranker_create(model, 2, &ranker, &err));
    ASSERT_OK(quern_fold_in_user(ranker, &basket, factors, &bias, &err));
    ck_assert_float_eq_tol(
        bias, all_rows(folded, QUERN_USERS).biases[index_of(folded, QUERN_USERS, "ann")], 1e-5F);
    quern_ranker_free(ranker);

    options.threads = 3;
    ASSERT_OK(quern_fold_in(model, fresh, &options, &again, NULL, &err));
    assert_same_bytes(folded, again);
    quern_model_close(again);
    options.refit[QUERN_USERS] = true;
    ASSERT_OK(quern_fold_in(model, fresh, &options, &again, NULL, &err));
    ck_assert_float_lt(predict(again, "u3", "i7"), predict(model, "u3", "i7"));
    quern_model_close(again);

    options.threads = 1;
    options.progress = refuse;
    ASSERT_FAILS(quern_fold_in(model, fresh, &options, &again, NULL, &err), QUERN_ECANCELLED,
                 "folding in");
    quern_ratings *swapped = spelled_ratings("i1 u1 3");
    ASSERT_FAILS(quern_fold_in(model, swapped, NULL, &again, NULL, &err), QUERN_EINPUT, "columns");
    quern_ratings_close(swapped);
    quern_model_close(folded);
    quern_model_close(model);
    quern_ratings_close(fresh);
    quern_ratings_close(old);
}
END_TEST

/* Even users choose even items, and odd users odd ones. */
static quern_ratings *two_tastes(int64_t users, int64_t items)
{
    struct quern_random random = {3};
    quern_builder *builder;
    quern_ratings *ratings;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    for (int64_t user = 0; user < users; user++)
        for (int64_t item = user % 2; item < items; item += 2)
            if (quern_random_uniform(&random) < 0.6)
                ASSERT_OK(quern_builder_add_integers(builder, &user, &item, NULL, NULL, 1, &err));
    ASSERT_OK(quern_builder_finish(builder, NULL, &ratings, NULL, &err));
    quern_builder_free(builder);
    return ratings;
}

START_TEST(bpr_fold_in_finds_the_taste)
{
    quern_ratings *old = two_tastes(40, 40);
    quern_ratings *fresh = spelled_ratings("ann 0 1 ann 2 1 ann 4 1 1 tea 1 3 tea 1 5 tea 1");
    quern_model_spec spec = implicit_spec(1);
    spec.loss = QUERN_LOSS_BPR;
    spec.biases = true;
    spec.rival_skew = 4;
    spec.ratings = quern_ratings_describe(old)->count;
    struct quern_factors factors = random_factors(old, &spec, false);
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        for (uint32_t i = 0; i < 40; i++) {
            quern_id id;
            ASSERT_OK(quern_ratings_id(old, side, i, &id, &err));
            *quern_factors_row(&factors, side, i) = id.bytes[id.length - 1] % 2 ? -1 : 1;
            factors.biases[side][i] = side == QUERN_ITEMS ? logf(5) : 0;
        }
    }
    quern_model *model = model_of(old, &spec, &factors, false), *folded;
    ASSERT_OK(quern_fold_in(model, fresh, NULL, &folded, NULL, &err));
    ck_assert_float_gt(predict(folded, "ann", "10"), predict(folded, "ann", "11") + 0.5F);
    ck_assert_float_gt(predict(folded, "7", "tea"), predict(folded, "8", "tea") + 0.5F);
    /* Three of twenty chose it, so it stays behind the items that twelve chose. */
    ck_assert_float_lt(predict(folded, "7", "tea"), predict(folded, "7", "9"));

    /* A value of 0 is no choice, as in training. */
    const uint32_t items[] = {index_of(model, QUERN_ITEMS, "0"), index_of(model, QUERN_ITEMS, "1")};
    const float values[] = {1, 0};
    float alone, with_zero, bias;
    quern_ranker *ranker;
    ASSERT_OK(quern_ranker_create(model, 2, &ranker, &err));
    ASSERT_OK(quern_fold_in_user(ranker, &(quern_basket){items, values, 1}, &alone, &bias, &err));
    ASSERT_OK(
        quern_fold_in_user(ranker, &(quern_basket){items, values, 2}, &with_zero, &bias, &err));
    ck_assert_float_gt(alone, 0);
    ck_assert_float_eq(with_zero, alone);
    quern_ranker_free(ranker);
    quern_model_close(folded);
    quern_model_close(model);
    quern_factors_release(&factors);
    quern_ratings_close(fresh);
    quern_ratings_close(old);
}
END_TEST

static quern_model *train(const quern_ratings *data, const quern_model_spec *spec, unsigned threads,
                          double *loss)
{
    struct quern_run run = {.problem = {.data.ratings = data, .info = quern_ratings_describe(data)},
                            .spec = *spec,
                            .factors = random_factors(data, spec, false)};
    quern_epoch report;
    ASSERT_OK(quern_workers_create(threads, 0, &run.problem.data.workers, &err));
    run.solver = &quern_als_solver;
    ASSERT_OK(quern_als_solver.start(&run, &err));
    for (int sweep = 0; sweep < 150; sweep++)
        ASSERT_OK(quern_als_solver.epoch(&run, &report, &err));
    *loss = report.train_loss;
    quern_model *model = model_of(data, spec, &run.factors, false);
    quern_workers_free(run.problem.data.workers);
    quern_run_release(&run);
    return model;
}

START_TEST(als_settles_where_no_row_can_improve)
{
    static const int chosen[] = {0, 1, 8, 9};
    quern_ratings *data = random_ratings((struct shape){.count = {70, 40}, .density = 0.3});
    quern_model_spec spec = spec_of(&variants[chosen[_i]]);
    double loss, expected = 0;
    quern_model *model = train(data, &spec, 1, &loss), *threaded = train(data, &spec, 2, &loss);
    assert_same_bytes(model, threaded);
    float *values = value_table(model, data);
    for (uint32_t i = 0; i < 10; i++) {
        expect_best(model, values, QUERN_USERS, i, 1e-3);
        expect_best(model, values, QUERN_ITEMS, i, 1e-3);
    }
    for (uint32_t i = 0; i < 70 * 40; i++)
        expected += plain_loss(&spec, values[i], plain_score(model, i / 40, i % 40) / spec.scale);
    ck_assert_double_eq_tol(loss, expected / (double)quern_ratings_describe(data)->count, 1e-5);
    free(values);
    quern_model_close(threaded);
    quern_model_close(model);
    quern_ratings_close(data);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, folded_in_rows_minimize_the_objective, 0,
                        2 * (int)QUERN_LENGTH(variants));
    tcase_add_test(tests, folding_in_changes_only_what_it_should);
    tcase_add_test(tests, bpr_fold_in_finds_the_taste);
    tcase_add_loop_test(tests, als_settles_where_no_row_can_improve, 0, 4);
}
