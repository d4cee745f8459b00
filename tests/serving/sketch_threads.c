/* The ranker's 8-bit rows: they bound every product, and its lists stay exact. */
#include "serving/fixture.h"

#include "base/sizes.h"
#include "serve/sketch.h"
#include "serve/top_n.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { USERS = 12, ITEMS = 4 * QUERN_BAND + 77, TOP = 10, THREADS = 3, WIDEST = 70 };

static void check_kernels(const struct quern_byte_kernels *kernels, size_t width)
{
    struct quern_random random = {width};
    uint32_t bytes[(WIDEST + 3) / 4 * QUERN_STRIP];
    float row[WIDEST], x[WIDEST + 3] = {0}, steps[QUERN_STRIP];
    for (size_t i = 0; i < QUERN_STRIP; i++) {
        for (size_t k = 0; k < width; k++)
            row[k] = (float)quern_random_normal(&random) * (float)i;
        steps[i] = kernels->encode(row, width, 1e-9F, bytes + i);
        for (size_t k = 0; k < width; k++) {
            const int byte = (int)(bytes[k / 4 * QUERN_STRIP + i] >> k % 4 * 8 & 0xff);
            EXPECT(fabsf(row[k] / steps[i] - (float)(byte - 128)) <= 0.5001F);
            x[k] = row[k] / QUERN_STRIP * quern_byte_unit(k);
        }
    }
    const struct quern_strip strip = {bytes, (width + 3) / 4, steps, bytes};
    float got[QUERN_STRIP], expected[QUERN_STRIP];
    kernels->products(&strip, x, 7, got);
    quern_bytes_portable.products(&strip, x, 7, expected);
    for (size_t i = 0; i < QUERN_STRIP; i++)
        EXPECT(fabsf(got[i] - expected[i]) <= 0.01F * steps[i]);
}

START_TEST(kernels_round_to_nearest_and_match_the_plain_loops)
{
    for (enum quern_isa isa = QUERN_ISA_PORTABLE; isa <= quern_isa_supported(); isa++)
        for (size_t width = 1; width <= WIDEST; width++)
            check_kernels(QUERN_KERNELS_FOR(isa, quern_bytes), width);
}
END_TEST

static const struct scenario {
    uint32_t rank;
    bool coarse;
    float scales[2]; /* of the factors, by side */
} scenarios[] = {{64, false, {1, 1}},         {19, true, {1, 1}},
                 {1, false, {1, 1}},          {0, false, {1, 1}},
                 {7, false, {1e-14F, 1e14F}}, {7, false, {1e14F, 1e-17F}},
                 {7, false, {1e37F, 1e-25F}}, {7, false, {1e-30F, 1e30F}}};

static quern_model *model_for(const struct scenario *scenario)
{
    quern_ratings *data = random_ratings((struct shape){.count = {USERS, ITEMS}, .density = 0.01});
    quern_model_spec spec = plain_spec(scenario->rank);
    spec.mean = spec.data_mean = 0;
    struct quern_factors factors = random_factors(data, &spec, scenario->coarse);
    /* With no offset, two scores tie just when the keys behind them do. */
    memset(factors.biases[QUERN_USERS], 0, USERS * sizeof(float));
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < (size_t)factors.count[side] * factors.stride; i++)
            factors.rows[side][i] *= scenario->scales[side];
    quern_model *model = model_of(data, &spec, &factors, false);
    quern_factors_release(&factors);
    quern_ratings_close(data);
    return model;
}

START_TEST(bounds_hold_and_are_close)
{
    quern_model *model = model_for(&scenarios[_i]);
    struct quern_catalogue catalogue;
    ASSERT_OK(quern_catalogue_init(&catalogue, model, QUERN_ITEMS, false, NULL, &err));
    quern_catalogue_tighten(&catalogue);
    ASSERT_OK(quern_sketch_attach(&catalogue, &err));
    const float *user = all_rows(model, QUERN_USERS).factors;
    const quern_model_rows items = all_rows(model, QUERN_ITEMS);
    const float norm = quern_norm(model->kernels, user, catalogue.rank);
    struct quern_sketch_query query;
    ck_assert(quern_sketch_prepare(&catalogue, user, norm, &query));
    for (size_t first = 0; first < ITEMS; first += QUERN_STRIP) {
        float bounds[QUERN_STRIP];
        const bool at_once = quern_sketch_bound(&catalogue, &query, first, first, bounds);
        EXPECT(first < ITEMS / 2 || !at_once);
        EXPECT(quern_sketch_bound(&catalogue, &query, first, first, bounds));
        for (size_t at = first; at < quern_min(first + QUERN_STRIP, ITEMS); at++) {
            const float *row = items.factors + catalogue.members[at] * items.stride;
            const float gap =
                bounds[at - first] - quern_rows_portable.dot(user, row, catalogue.rank);
            EXPECT(gap >= 0 && gap <= 0.04F * norm * catalogue.norms[at] + 1e-9F);
        }
    }
    quern_catalogue_release(&catalogue);
    quern_model_close(model);
}
END_TEST

struct job {
    const quern_model *model;
    quern_match lists[USERS][TOP];
    bool failed;
};

static void *list_all(void *argument)
{
    struct job *job = argument;
    quern_ranker *ranker;
    job->failed = quern_ranker_create(job->model, 0, &ranker, NULL) != QUERN_OK;
    for (uint32_t user = 0; user < USERS && !job->failed; user++) {
        quern_id id;
        size_t count;
        job->failed =
            quern_model_id(job->model, QUERN_USERS, user, &id, NULL) != QUERN_OK ||
            quern_rank_user(ranker, id, NULL, TOP, job->lists[user], &count, NULL) != QUERN_OK;
    }
    quern_ranker_free(ranker);
    return NULL;
}

START_TEST(rankers_that_share_a_sketch_give_the_sorted_lists)
{
    quern_model *model = model_for(&scenarios[_i]);
    struct job jobs[THREADS];
    pthread_t threads[THREADS];
    for (int t = 0; t < THREADS; t++) {
        jobs[t] = (struct job){.model = model};
        ck_assert_int_eq(pthread_create(&threads[t], NULL, list_all, &jobs[t]), 0);
    }
    for (int t = 0; t < THREADS; t++)
        pthread_join(threads[t], NULL);
    static quern_match order[ITEMS];
    for (uint32_t user = 0; user < USERS; user++) {
        for (uint32_t item = 0; item < ITEMS; item++) {
            order[item].index = item;
            EXPECT(quern_model_score_indices(model, &user, &item, 1, &order[item].score, NULL) ==
                   QUERN_OK);
        }
        qsort(order, ITEMS, sizeof *order, quern_compare_matches);
        for (const struct job *job = jobs; job < jobs + THREADS; job++)
            for (size_t i = 0; i < TOP; i++)
                EXPECT(!job->failed && job->lists[user][i].index == order[i].index &&
                       job->lists[user][i].score == order[i].score);
    }
    quern_model_close(model);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_test(tests, kernels_round_to_nearest_and_match_the_plain_loops);
    tcase_add_loop_test(tests, bounds_hold_and_are_close, 0, 3);
    tcase_add_loop_test(tests, rankers_that_share_a_sketch_give_the_sorted_lists, 0,
                        (int)QUERN_LENGTH(scenarios));
}
