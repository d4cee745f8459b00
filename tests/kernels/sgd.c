/* The SGD kernels: the plain one against worked cases and finite differences, and every vector one
 * against the plain one. */
#include "support.h"

#include "base/random.h"
#include "kernels/sgd.h"

#include <math.h>
#include <string.h>

enum { USERS = 23, ITEMS = 17, MOST_STRIDE = 144, MOST_RATINGS = 400 };

struct problem {
    float user_rows[USERS * MOST_STRIDE], item_rows[ITEMS * MOST_STRIDE];
    float biases[2][USERS];
    struct quern_step steps[2][USERS];
    uint32_t users[MOST_RATINGS], items[MOST_RATINGS], negatives[MOST_RATINGS];
    float values[MOST_RATINGS], slopes[MOST_RATINGS + 16];
    struct quern_sgd_model model;
    struct quern_sgd_ratings ratings;
};

static float between(struct quern_random *random, double low, double high)
{
    return (float)(low + (high - low) * quern_random_uniform(random));
}

static void make_problem(struct problem *problem, int seed, uint32_t batch_size)
{
    static const uint32_t ranks[] = {0, 1, 16, 20, 40, 64, 70, 128, 130};
    struct quern_random random = quern_random_stream(3, (uint64_t)seed);
    const uint32_t rank = ranks[seed % 9], stride = (rank + 15) / 16 * 16;
    const quern_loss loss = (quern_loss)(QUERN_LOSS_SQUARED + seed % 7);
    const uint64_t constraint = quern_random_below(&random, 6);
    memset(problem, 0, sizeof *problem);
    problem->model =
        (struct quern_sgd_model){.rows = {problem->user_rows, problem->item_rows},
                                 .biases = {problem->biases[0], problem->biases[1]},
                                 .steps = {problem->steps[0], problem->steps[1]},
                                 .stride = stride,
                                 .rank = rank,
                                 .keep_period = 1U << quern_random_below(&random, 3),
                                 .batch_size = batch_size,
                                 .loss = loss,
                                 .mean = loss <= QUERN_LOSS_KL ? 2 : 0.3F,
                                 .inverse_scale = 0.7F,
                                 .threshold = 2,
                                 .least_score = 0.01F,
                                 .l1 = {constraint == 0 ? 0.1F : 0, constraint == 1 ? 0.2F : 0},
                                 .nonnegative = constraint == 2,
                                 .prefetch = seed % 2};
    for (int side = 0; side < 2; side++) {
        for (uint32_t i = 0; i < (side == QUERN_USERS ? USERS : ITEMS); i++) {
            for (uint32_t f = 0; f < rank; f++)
                problem->model.rows[side][i * stride + f] = between(&random, -0.2, 0.2);
            problem->biases[side][i] = between(&random, -0.4, 0.4);
            problem->steps[side][i] = (struct quern_step){
                between(&random, 0, 0.02), between(&random, 0.99, 1), between(&random, 0, 0.02),
                between(&random, 0.99, 1), between(&random, -0.4, 0.4)};
        }
    }
    const bool in_quads = batch_size % 4 == 0 && quern_random_below(&random, 2);
    const uint32_t count =
        (uint32_t)quern_random_below(&random, MOST_RATINGS) & (in_quads ? ~3U : ~0U);
    for (uint32_t k = 0; k < count; k++) {
        problem->users[k] = k * USERS / count;
        problem->items[k] = (uint32_t)quern_random_below(&random, ITEMS);
        problem->negatives[k] = (uint32_t)quern_random_below(&random, ITEMS);
        problem->values[k] = (float)quern_random_below(&random, 5);
    }
    problem->ratings =
        (struct quern_sgd_ratings){.count = count,
                                   .in_quads = in_quads,
                                   .first_batch = (uint32_t)seed,
                                   .users = problem->users,
                                   .items = problem->items,
                                   .negatives = loss == QUERN_LOSS_BPR ? problem->negatives : NULL,
                                   .values = problem->values,
                                   .slopes = problem->slopes};
}

static void assert_close(const float *got, const float *expected, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!(fabsf(got[i] - expected[i]) < 1e-5F))
            ck_abort_msg("element %zu is %g, not %g", i, got[i], expected[i]);
}

START_TEST(one_step_is_as_worked_by_hand)
{
    float p[16] = {1, 2}, q[16] = {0.5F, -1}, slopes[17];
    struct quern_step user = {0.1F, 0.9F, 0.2F, 0.8F, 0.25F}, item = {0.01F, 1, 0, 0.5F, 0.5F};
    const uint32_t zero = 0;
    const float value = 5.25F;
    const struct quern_sgd_model model = {.rows = {p, q},
                                          .steps = {&user, &item},
                                          .stride = 16,
                                          .rank = 2,
                                          .keep_period = 1,
                                          .batch_size = 1,
                                          .loss = QUERN_LOSS_SQUARED,
                                          .mean = 2,
                                          .inverse_scale = 0.5F};
    const struct quern_sgd_ratings ratings = {
        .count = 1, .users = &zero, .items = &zero, .values = &value, .slopes = slopes};
    /* The score is 2 + 0.75 - 1.5, so the error is 4 and the slope 2. */
    ck_assert_double_eq(quern_sgd_portable.update(&model, &ratings), 2);
    assert_close(p, (const float[]){1, 1.6F, 0}, 3);
    assert_close(q, (const float[]){0.52F, -0.96F, 0}, 3);
    assert_close((const float[]){user.bias, item.bias}, (const float[]){0.6F, 0.25F}, 2);
}
END_TEST

START_TEST(a_quad_is_as_worked_by_hand)
{
    float p[16] = {2}, q[4][16] = {{1}, {1}, {-1}, {0}}, slopes[20];
    struct quern_step user = {0.1F, 0.8F, 0, 1, 0}, items[4];
    for (int i = 0; i < 4; i++)
        items[i] = (struct quern_step){0.1F, 0.5F, 0, 1, 0};
    const struct quern_sgd_model model = {.rows = {p, q[0]},
                                          .steps = {&user, items},
                                          .stride = 16,
                                          .rank = 1,
                                          .batch_size = 4,
                                          .keep_period = 2,
                                          .loss = QUERN_LOSS_SQUARED,
                                          .inverse_scale = 1};
    const struct quern_sgd_ratings ratings = {.count = 4,
                                              .in_quads = true,
                                              .first_batch = (uint32_t)_i,
                                              .users = (const uint32_t[]){0},
                                              .items = (const uint32_t[]){0, 1, 2, 3},
                                              .values = (const float[]){3, 4, -3, 1},
                                              .slopes = slopes};
    /* The slopes are 1, 2, -1 and 1. The user takes its keep four times. */
    ck_assert_double_eq(quern_sgd_portable.update(&model, &ratings), 3.5);
    assert_close(p, (const float[]){2 * 0.4096F + 0.1F * 4}, 1);
    assert_close(q[1], (const float[]){_i == 0 ? 0.9F : 1.4F}, 1);
}
END_TEST

START_TEST(each_slope_is_its_loss_falling)
{
    const struct quern_sgd_model model = {
        .loss = (quern_loss)_i, .inverse_scale = 0.5F, .threshold = 2, .least_score = 0.01F};
    for (int point = 0; point < 40; point++) {
        const float score = (_i == QUERN_LOSS_KL ? 0.55F : -2.45F) + 0.1F * (float)point;
        const float value = (float)(point % 4), h = 0.01F;
        float slope, unused;
        ck_assert(quern_sgd_loss(&model, score, value, &slope) >= 0);
        const float fall = quern_sgd_loss(&model, score - h, value, &unused) -
                           quern_sgd_loss(&model, score + h, value, &unused);
        const float standardized_h = _i <= QUERN_LOSS_KL ? h * model.inverse_scale : h;
        ck_assert_float_eq_tol(slope, fall / (2 * standardized_h), 2e-3F);
    }
}
END_TEST

START_TEST(vector_kernels_match_the_plain_one)
{
    static struct problem plain, vector;
    static float plain_scores[MOST_RATINGS + 16], vector_scores[MOST_RATINGS + 16];
    for (enum quern_isa isa = QUERN_ISA_BASELINE; isa <= quern_isa_supported(); isa++) {
        const struct quern_sgd_kernels *kernels = QUERN_KERNELS_FOR(isa, quern_sgd);
        const uint32_t batch_sizes[] = {kernels->batch_size, 1, 20, 1000};
        for (int seed = _i; seed < 252; seed += 7) {
            const uint32_t batch_size = batch_sizes[seed < 189 ? 0 : seed % 4];
            make_problem(&plain, seed, batch_size);
            make_problem(&vector, seed, batch_size);
            const double expected = quern_sgd_portable.update(&plain.model, &plain.ratings);
            ck_assert_double_eq_tol(kernels->update(&vector.model, &vector.ratings), expected,
                                    1e-5 * (1 + expected));
            assert_close(vector.user_rows, plain.user_rows, (size_t)USERS * MOST_STRIDE);
            assert_close(vector.item_rows, plain.item_rows, (size_t)ITEMS * MOST_STRIDE);
            for (int side = 0; side < 2; side++)
                for (int i = 0; i < USERS; i++)
                    assert_close(&vector.steps[side][i].bias, &plain.steps[side][i].bias, 1);
            quern_sgd_portable.score(&plain.model, &plain.ratings, plain_scores);
            kernels->score(&plain.model, &plain.ratings, vector_scores);
            assert_close(vector_scores, plain_scores, plain.ratings.count);
        }
    }
}
END_TEST

START_TEST(a_nan_reaches_the_loss)
{
    static struct problem problem;
    for (enum quern_isa isa = QUERN_ISA_PORTABLE; isa <= quern_isa_supported(); isa++) {
        make_problem(&problem, _i, 4);
        problem.ratings.count = 1;
        problem.ratings.in_quads = false;
        problem.values[0] = 1;
        problem.steps[QUERN_USERS][0].bias = NAN;
        ck_assert(
            isnan(QUERN_KERNELS_FOR(isa, quern_sgd)->update(&problem.model, &problem.ratings)));
    }
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, one_step_is_as_worked_by_hand);
    tcase_add_loop_test(tests, a_quad_is_as_worked_by_hand, 0, 2);
    tcase_add_loop_test(tests, each_slope_is_its_loss_falling, QUERN_LOSS_SQUARED,
                        QUERN_LOSS_BPR + 1);
    tcase_add_loop_test(tests, vector_kernels_match_the_plain_one, 0, 7);
    tcase_add_loop_test(tests, a_nan_reaches_the_loss, 0, 7);
}
