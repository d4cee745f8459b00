/* A made-up kind of model that uses all of model/kind.h, against sorting its every key. */
#include "serving/fixture.h"

#include "ratings/csr.h"
#include "serve/top_n.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { USERS = 60, ITEMS = 700, RANK = 9, TOP = 8 };

struct scratch {
    float vector[RANK], sparse[ITEMS];
    uint32_t touched[ITEMS];
};

static float gains[ITEMS];

static quern_status survey(const quern_model *model, quern_side side, struct quern_survey *made,
                           quern_error *error)
{
    made->gains = gains;
    (void)model, (void)side, (void)error;
    return QUERN_OK;
}

/* All of the query lies in the scratch memory, which the next one overwrites. */
static quern_status prepare_user(const quern_model *model, uint32_t user, void *given,
                                 struct quern_query *query, quern_error *error)
{
    struct scratch *scratch = given;
    struct quern_random random = quern_random_stream(user, 0);
    *query = (struct quern_query){.prior_weight = 0.3F * (float)(user % 7)};
    if (user == QUERN_NO_INDEX) return QUERN_OK;
    for (size_t k = 0; k < RANK; k++)
        scratch->vector[k] = user % 5 ? (float)quern_random_normal(&random) : 0;
    for (uint32_t item = 0; item < ITEMS; item++) {
        bool touched = quern_random_below(&random, 2);
        scratch->sparse[item] = touched ? (float)quern_random_normal(&random) : 0;
        if (touched) scratch->touched[query->touched_count++] = item;
    }
    query->known = true;
    query->vector = scratch->vector;
    query->sparse = scratch->sparse;
    query->touched = scratch->touched;
    (void)model, (void)error;
    return QUERN_OK;
}

static const struct quern_model_kind kind = {.survey = survey, .prepare_user = prepare_user};

static quern_model *made_up_model(const quern_ratings *data)
{
    quern_model *model = random_model(data, plain_spec(RANK), false, true);
    model->kind = &kind;
    model->scratch_bytes = sizeof(struct scratch);
    for (size_t i = 0; i < ITEMS; i++)
        gains[i] = (float)(i % 4) / 2;
    return model;
}

/* The user's unseen items but for `blocked`, best first. */
static size_t plain_order(const quern_model *model, uint32_t user, uint32_t blocked,
                          quern_match order[ITEMS])
{
    const quern_model_rows items = all_rows(model, QUERN_ITEMS);
    struct scratch scratch = {0};
    struct quern_query query;
    const uint32_t *seen;
    size_t seen_count, count = 0;
    ASSERT_OK(prepare_user(model, user, &scratch, &query, &err));
    ASSERT_OK(quern_model_seen(model, user, &seen, &seen_count, &err));
    for (uint32_t item = 0; item < ITEMS; item++) {
        double key =
            (double)query.prior_weight * items.biases[item] + gains[item] * scratch.sparse[item];
        for (size_t k = 0; k < RANK; k++)
            key += (double)scratch.vector[k] * items.factors[item * items.stride + k];
        if (item >= blocked &&
            !bsearch(&item, seen, seen_count, sizeof item, quern_compare_indices))
            order[count++] = (quern_match){item, (float)key};
    }
    qsort(order, count, sizeof *order, quern_compare_matches);
    return count;
}

struct lists {
    quern_model *model;
    quern_ranker *ranker;
    quern_filter filter;
    uint32_t next;
};

static quern_status check_list(const quern_list *list, void *given, quern_error *error)
{
    struct lists *lists = given;
    quern_match order[ITEMS], best[TOP];
    size_t count;
    plain_order(lists->model, lists->next++, (uint32_t)lists->filter.blocked_count, order);
    QUERN_CHECK(quern_rank_user(lists->ranker, list->id, &lists->filter, TOP, best, &count, error));
    EXPECT(list->count == TOP && count == TOP);
    for (size_t i = 0; i < TOP; i++) {
        EXPECT(best[i].index == order[i].index && fabsf(best[i].score - order[i].score) < 1e-5F);
        EXPECT(best[i].index == list->matches[i].index && best[i].score == list->matches[i].score);
    }
    return QUERN_OK;
}

START_TEST(lists_follow_the_whole_key)
{
    quern_ratings *data = random_ratings((struct shape){.count = {USERS, ITEMS}, .density = 0.05});
    struct lists lists = {.model = made_up_model(data)};
    uint32_t all[ITEMS];
    quern_list_options options;
    for (uint32_t i = 0; i < ITEMS; i++)
        all[i] = i;
    quern_filter_init(&lists.filter, sizeof lists.filter);
    lists.filter.blocked = all;
    lists.filter.blocked_count = 200;
    lists.filter.candidates = _i ? all : NULL;
    lists.filter.candidate_count = _i ? ITEMS : 0;
    quern_list_options_init(&options, sizeof options);
    options.top = TOP;
    options.filter = &lists.filter;
    ASSERT_OK(quern_ranker_create(lists.model, 0, &lists.ranker, &err));
    ASSERT_OK(quern_recommend(lists.model, NULL, 0, &options, check_list, &lists, &err));
    ck_assert_uint_eq(lists.next, USERS);
    quern_ranker_free(lists.ranker);
    quern_model_close(lists.model);
    quern_ratings_close(data);
}
END_TEST

START_TEST(metrics_follow_the_whole_key)
{
    quern_ratings *data = random_ratings((struct shape){.count = {USERS, ITEMS}, .density = 0.05});
    quern_ratings *test = random_ratings(
        (struct shape){.count = {USERS, ITEMS}, .density = _i ? 0.6 : 0.05, .seed = 3});
    quern_model *model = made_up_model(data);
    float *held = value_table(model, test);
    double auc = 0, precision = 0;
    for (uint32_t user = 0; user < USERS; user++) {
        quern_match order[ITEMS];
        const size_t count = plain_order(model, user, 0, order);
        const float *own = held + (size_t)user * ITEMS;
        double relevant = 0, in_order = 0;
        for (size_t i = 0; i < count; i++) {
            if (isnan(own[order[i].index])) continue;
            size_t ahead = 0;
            for (size_t j = 0; j < count; j++) {
                if (!isnan(own[order[j].index])) continue;
                ahead += order[j].score >= order[i].score;
                in_order += order[j].score < order[i].score;
            }
            precision += (double)ahead + relevant++ < 10;
        }
        auc += in_order / (relevant * ((double)count - relevant));
    }
    quern_ranking_metrics metrics = {.size = sizeof metrics};
    ASSERT_OK(quern_eval_ranking(model, test, NULL, &metrics, &err));
    ck_assert_double_eq_tol(metrics.model.auc, auc / USERS, 1e-6);
    ck_assert_double_eq_tol(metrics.model.precision, precision / 10 / USERS, 1e-9);
    free(held);
    quern_model_close(model);
    quern_ratings_close(test);
    quern_ratings_close(data);
}
END_TEST

START_TEST(an_unknown_required_feature_is_from_a_newer_quern)
{
    struct quern_writer *writer;
    quern_file *file;
    size_t size;
    ASSERT_OK(quern_writer_create((quern_kind)_i, NULL, 0, &writer, &err));
    quern_writer_require(writer, 1U << 30);
    ASSERT_OK(quern_writer_finish(writer, &err));
    void *bytes = quern_writer_take(writer, &size);
    ASSERT_FAILS(quern_file_adopt(bytes, size, "next", &file, &err), QUERN_ENEWER, "a newer quern");
    ck_assert_ptr_nonnull(strstr(err.message, "features 0x40000000"));
    quern_writer_free(writer);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, lists_follow_the_whole_key, 0, 2);
    tcase_add_loop_test(tests, metrics_follow_the_whole_key, 0, 2);
    tcase_add_loop_test(tests, an_unknown_required_feature_is_from_a_newer_quern, 1,
                        QUERN_KIND_NETWORK + 1);
}
