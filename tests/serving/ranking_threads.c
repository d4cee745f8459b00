/* Lists and metrics, against sorting every score. */
#include "serving/fixture.h"

#include "base/sizes.h"
#include "serve/top_n.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* More users than a block, and more items than two tiles. */
enum { USERS = 400, ITEMS = 530 };
static const struct shape shape = {.count = {USERS, ITEMS}, .density = 0.02};

static const struct scenario {
    uint32_t rank, top;
    bool coarse, implicit;
} scenarios[] = {{20, 10, false, false},
                 {19, 7, true, false},
                 {0, 3, true, false},
                 {3, 600, false, false},
                 {8, 10, false, true}};

struct world {
    const struct scenario *scenario;
    quern_ratings *data;
    quern_model *model;
    float *trained; /* a value_table() */
    quern_filter filter;
    quern_ranker *ranker;
    uint32_t lists; /* checked so far */
};

static struct world make_world(const struct scenario *scenario, bool keep_seen)
{
    struct world world = {.scenario = scenario, .data = random_ratings(shape)};
    quern_model_spec spec = (scenario->implicit ? implicit_spec : plain_spec)(scenario->rank);
    spec.mean = spec.data_mean = 0;
    struct quern_factors factors = random_factors(world.data, &spec, scenario->coarse);
    /* With no offset, two scores tie just when the keys behind them do. */
    memset(factors.biases[QUERN_USERS], 0, USERS * sizeof(float));
    world.model = model_of(world.data, &spec, &factors, keep_seen);
    world.trained = value_table(world.model, world.data);
    quern_filter_init(&world.filter, sizeof world.filter);
    ASSERT_OK(quern_ranker_create(world.model, 8, &world.ranker, &err));
    quern_factors_release(&factors);
    return world;
}

static void free_world(struct world *world)
{
    free(world->trained);
    quern_ranker_free(world->ranker);
    quern_model_close(world->model);
    quern_ratings_close(world->data);
}

static bool contains(const uint32_t *indices, size_t count, uint32_t index)
{
    for (size_t i = 0; i < count; i++)
        if (indices[i] == index) return true;
    return false;
}

/* Every item that the user may be offered, best first. */
static size_t plain_order(const struct world *world, uint32_t user, bool by_count,
                          quern_match order[ITEMS])
{
    const quern_filter *filter = &world->filter;
    const uint32_t *counts = all_rows(world->model, QUERN_ITEMS).counts;
    size_t count = 0;
    for (uint32_t item = 0; item < ITEMS; item++) {
        if ((user != QUERN_NO_INDEX && !isnan(world->trained[user * ITEMS + item])) ||
            (filter->candidates && !contains(filter->candidates, filter->candidate_count, item)) ||
            contains(filter->blocked, filter->blocked_count, item) ||
            counts[item] < filter->min_ratings)
            continue;
        float score = (float)counts[item];
        if (!by_count)
            ASSERT_OK(quern_model_score_indices(world->model, &user, &item, 1, &score, &err));
        order[count++] = (quern_match){item, score};
    }
    qsort(order, count, sizeof *order, quern_compare_matches);
    return count;
}

static void expect_list(const struct world *world, uint32_t user, const quern_match *matches,
                        size_t count)
{
    quern_match order[ITEMS];
    bool by_count = user == QUERN_NO_INDEX && world->scenario->implicit;
    EXPECT(count == quern_min(plain_order(world, user, by_count, order), world->scenario->top));
    for (size_t i = 0; i < count; i++)
        EXPECT(matches[i].index == order[i].index && matches[i].score == order[i].score);
}

static quern_status check_list(const quern_list *list, void *given, quern_error *error)
{
    struct world *world = given;
    uint32_t user;
    QUERN_CHECK(quern_model_find(world->model, QUERN_USERS, &list->id, 1, &user, error));
    EXPECT(list->known == (user != QUERN_NO_INDEX));
    expect_list(world, user, list->matches, list->count);
    world->lists++;
    if (!world->model->info.has_seen) return QUERN_OK;

    quern_match best[ITEMS];
    size_t count;
    QUERN_CHECK(quern_rank_user(world->ranker, list->id, &world->filter, world->scenario->top, best,
                                &count, error));
    EXPECT(count == list->count && memcmp(best, list->matches, count * sizeof *best) == 0);
    return QUERN_OK;
}

static quern_list_options list_options(const struct world *world)
{
    quern_list_options options;
    quern_list_options_init(&options, sizeof options);
    options.top = world->scenario->top;
    options.filter = &world->filter;
    options.threads = 3;
    return options;
}

START_TEST(products_and_single_queries_give_the_sorted_lists)
{
    struct world world = make_world(&scenarios[_i], true);
    quern_list_options options = list_options(&world);
    ASSERT_OK(quern_recommend(world.model, NULL, 0, &options, check_list, &world, &err));
    ck_assert_uint_eq(world.lists, USERS);
    free_world(&world);
}
END_TEST

START_TEST(filters_apply_before_selection)
{
    struct world world = make_world(&scenarios[_i / 2], _i % 2);
    static const uint32_t candidates[] = {7, 500, 3, 7, QUERN_NO_INDEX, 280, 11, 12, 13, 14};
    static const uint32_t blocked[] = {QUERN_NO_INDEX, 280, 1, 2, 4};
    const quern_id users[] = {quern_id_of("u5"), quern_id_of("nobody"), quern_id_of("u399"),
                              quern_id_of("u5"), quern_id_of("u77")};
    quern_list_options options = list_options(&world);
    options.exclude = _i % 2 ? NULL : world.data;
    world.filter.blocked = blocked;
    world.filter.blocked_count = QUERN_LENGTH(blocked);
    world.filter.min_ratings = 9;
    ASSERT_OK(quern_recommend(world.model, users, 5, &options, check_list, &world, &err));
    world.filter.candidates = candidates;
    world.filter.candidate_count = QUERN_LENGTH(candidates);
    ASSERT_OK(quern_recommend(world.model, users, 3, &options, check_list, &world, &err));
    world.filter.candidate_count = 0;
    ASSERT_OK(quern_recommend(world.model, users, 5, &options, check_list, &world, &err));
    ck_assert_uint_eq(world.lists, 13);
    free_world(&world);
}
END_TEST

START_TEST(a_basket_ranks_as_its_folded_in_factors_do)
{
    struct world world = make_world(&scenarios[_i], false);
    const uint32_t items[9] = {4, QUERN_NO_INDEX, 300, 17};
    quern_basket basket = {items, NULL, 4};
    float factors[20], bias;
    quern_match from_basket[5], from_factors[5];
    size_t count;
    ASSERT_OK(quern_fold_in_user(world.ranker, &basket, factors, &bias, &err));
    ASSERT_OK(quern_rank_basket(world.ranker, &basket, NULL, 5, from_basket, &count, &err));
    world.filter.blocked = items;
    world.filter.blocked_count = 4;
    ASSERT_OK(quern_rank_factors(world.ranker, factors, bias, &world.filter, 5, from_factors,
                                 &count, &err));
    ck_assert_uint_eq(count, 5);
    ck_assert_mem_eq(from_basket, from_factors, sizeof from_basket);

    quern_match best[ITEMS];
    basket = (quern_basket){items + 1, NULL, 1};
    world.filter.blocked_count = 0;
    ASSERT_OK(
        quern_rank_basket(world.ranker, &basket, NULL, world.scenario->top, best, &count, &err));
    expect_list(&world, QUERN_NO_INDEX, best, count);
    basket = (quern_basket){items, NULL, 9};
    ASSERT_FAILS(quern_fold_in_user(world.ranker, &basket, factors, &bias, &err), QUERN_ELIMIT,
                 "made for 8");
    free_world(&world);
}
END_TEST

static double cosine(quern_model_rows rows, uint32_t rank, size_t a, size_t b)
{
    double ab = 0, aa = 0, bb = 0;
    for (size_t k = 0; k < rank; k++) {
        double x = rows.factors[a * rows.stride + k], y = rows.factors[b * rows.stride + k];
        ab += x * y;
        aa += x * x;
        bb += y * y;
    }
    return ab / sqrt(aa * bb);
}

struct neighbours {
    const quern_model *model;
    quern_side side;
    uint32_t next;
};

static quern_status check_neighbours(const quern_list *list, void *given, quern_error *error)
{
    struct neighbours *seen = given;
    quern_model_rows rows = all_rows(seen->model, seen->side);
    uint32_t own = seen->next++, rank = seen->model->spec.rank, better = 0;
    EXPECT(list->count == 10);
    for (size_t i = 0; i < list->count; i++) {
        quern_match match = list->matches[i];
        EXPECT(match.index != own && (i == 0 || match.score <= list->matches[i - 1].score));
        EXPECT(fabs(match.score - cosine(rows, rank, own, match.index)) < 1e-5);
    }
    for (uint32_t other = 0; other < quern_model_ids(seen->model, seen->side)->count; other++)
        better += other != own && cosine(rows, rank, own, other) > list->matches[9].score + 1e-5;
    EXPECT(better <= 9);
    (void)error;
    return QUERN_OK;
}

START_TEST(neighbours_have_the_highest_cosines)
{
    struct world world = make_world(&scenarios[0], false);
    struct neighbours seen = {world.model, (quern_side)_i, 0};
    ASSERT_OK(quern_similar(world.model, seen.side, NULL, 0, NULL, check_neighbours, &seen, &err));
    ck_assert_uint_eq(seen.next, _i == QUERN_USERS ? USERS : ITEMS);
    const quern_id ids[] = {id_at(world.model, seen.side, 0), quern_id_of("what")};
    seen.next = 0;
    ASSERT_FAILS(quern_similar(world.model, seen.side, ids, 2, NULL, check_neighbours, &seen, &err),
                 QUERN_ENOTFOUND, "'what'");
    ASSERT_OK(quern_similar(world.model, seen.side, ids, 1, NULL, check_neighbours, &seen, &err));
    free_world(&world);
}
END_TEST

START_TEST(bad_requests_and_cancelling_are_reported)
{
    struct world world = make_world(&scenarios[2], true);
    quern_list_options options = list_options(&world);
    ASSERT_FAILS(quern_similar(world.model, QUERN_ITEMS, NULL, 0, NULL, check_list, &world, &err),
                 QUERN_EINPUT, "no factors");
    options.progress = refuse;
    ASSERT_FAILS(quern_recommend(world.model, NULL, 0, &options, check_list, &world, &err),
                 QUERN_ECANCELLED, "ranking");
    const uint32_t beyond = ITEMS;
    world.filter.blocked = &beyond;
    world.filter.blocked_count = 1;
    ASSERT_FAILS(quern_recommend(world.model, NULL, 0, &options, check_list, &world, &err),
                 QUERN_EINVAL, "no item with index 530");
    free_world(&world);
}
END_TEST

struct server {
    const quern_model *model;
    pthread_t thread;
    quern_status status;
    quern_match best[10];
};

static void *serve(void *given)
{
    struct server *server = given;
    quern_ranker *ranker;
    size_t count;
    server->status = quern_ranker_create(server->model, 0, &ranker, NULL);
    if (server->status == QUERN_OK)
        server->status =
            quern_rank_user(ranker, quern_id_of("u9"), NULL, 10, server->best, &count, NULL);
    quern_ranker_free(ranker);
    return NULL;
}

START_TEST(threads_may_race_to_the_first_use)
{
    quern_ratings *data = random_ratings(shape);
    quern_model *model = random_model(data, implicit_spec(16), false, true);
    struct server servers[4];
    for (int i = 0; i < 4; i++) {
        servers[i].model = model;
        ck_assert_int_eq(pthread_create(&servers[i].thread, NULL, serve, &servers[i]), 0);
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(servers[i].thread, NULL);
        ck_assert_int_eq(servers[i].status, QUERN_OK);
        ck_assert_mem_eq(servers[i].best, servers[0].best, sizeof servers[0].best);
    }
    quern_model_close(model);
    quern_ratings_close(data);
}
END_TEST

/* ---- Metrics ---- */

/* Adds one user's figures, from the whole order with the relevant items last among equals. */
static void add_plain_figures(const struct world *world, const float *held, quern_match *order,
                              size_t count, quern_ranking_figures *sums, bool *listed)
{
    uint32_t top = world->scenario->top;
    double relevant = 0, found = 0, hits = 0, gain = 0, ideal = 0, precisions = 0;
    for (size_t i = 0; i < count; i++) {
        relevant += held[order[i].index] >= 3;
        listed[order[i].index] |= i < top;
    }
    for (size_t i = 0; i < count; i++) {
        if (!(held[order[i].index] >= 3)) continue;
        double ahead = 0, negatives = (double)count - relevant;
        for (size_t j = 0; j < count; j++)
            ahead += !(held[order[j].index] >= 3) && order[j].score >= order[i].score;
        double place = ahead + ++found;
        sums->auc += (1 - ahead / negatives) / relevant;
        sums->percentile_rank += (place - 1) / (double)(count - 1) / relevant;
        ideal += found <= top ? 1 / log2(found + 1) : 0;
        if (place > top) continue;
        gain += 1 / log2(place + 1);
        precisions += ++hits / place;
    }
    sums->precision += hits / top;
    sums->recall += hits / relevant;
    sums->ndcg += gain / ideal;
    sums->map += precisions / fmin(relevant, top);
    sums->hit_rate += hits > 0;
}

static void expect_figures(const struct world *world, const float *held, bool by_count,
                           const quern_ranking_figures *got, uint64_t got_users)
{
    quern_ranking_figures sums = {0};
    bool listed[ITEMS] = {false};
    double users = 0;
    for (uint32_t user = 0; user < USERS; user++, held += ITEMS) {
        quern_match order[ITEMS];
        size_t count = plain_order(world, user, by_count, order);
        bool any = false;
        for (size_t i = 0; i < count; i++)
            any |= held[order[i].index] >= 3;
        if (any) add_plain_figures(world, held, order, count, &sums, listed);
        users += any;
    }
    for (size_t item = 0; item < ITEMS; item++)
        sums.coverage += listed[item];
    ck_assert_double_eq(users, (double)got_users);
    ck_assert_double_eq_tol(got->precision, sums.precision / users, 1e-12);
    ck_assert_double_eq_tol(got->recall, sums.recall / users, 1e-12);
    ck_assert_double_eq_tol(got->ndcg, sums.ndcg / users, 1e-12);
    ck_assert_double_eq_tol(got->map, sums.map / users, 1e-12);
    ck_assert_double_eq_tol(got->hit_rate, sums.hit_rate / users, 1e-12);
    ck_assert_double_eq_tol(got->auc, sums.auc / users, 1e-12);
    ck_assert_double_eq_tol(got->percentile_rank, sums.percentile_rank / users, 1e-12);
    ck_assert_double_eq_tol(got->coverage, sums.coverage / ITEMS, 1e-12);
}

START_TEST(ranking_metrics_match_a_full_sort)
{
    struct world world = make_world(&scenarios[_i], _i % 2);
    quern_ratings *test =
        random_ratings((struct shape){.count = {USERS, ITEMS}, .density = 0.02, .seed = 5});
    float *held = value_table(world.model, test);
    quern_eval_options options;
    quern_eval_options_init(&options, sizeof options);
    options.threshold = 3;
    options.top = world.scenario->top;
    options.exclude = _i % 2 ? NULL : world.data;
    options.threads = 3;
    quern_ranking_metrics metrics = {.size = sizeof metrics}, quick = {.size = sizeof quick};
    ASSERT_OK(quern_eval_ranking(world.model, test, &options, &metrics, &err));
    expect_figures(&world, held, false, &metrics.model, metrics.users);
    expect_figures(&world, held, true, &metrics.baseline, metrics.users);

    options.whole_order = false;
    options.threads = 1;
    ASSERT_OK(quern_eval_ranking(world.model, test, &options, &quick, &err));
    ck_assert(quick.model.ndcg == metrics.model.ndcg && isnan(quick.model.auc));

    quern_value_metrics values = {.size = sizeof values};
    uint64_t overlap = 0;
    for (size_t i = 0; i < (size_t)USERS * ITEMS; i++)
        overlap += !isnan(held[i]) && !isnan(world.trained[i]);
    ASSERT_OK(quern_eval_values(world.model, test, &options, &values, &err));
    ck_assert(values.overlap == overlap && overlap > metrics.overlap && metrics.overlap > 0);
    free(held);
    quern_ratings_close(test);
    free_world(&world);
}
END_TEST

/* The example of docs/metrics.md: items a to f score 5, 4, 3, 3, 2 and 1 for everybody. */
static quern_model *worked_model(const quern_ratings *train, quern_model_spec spec)
{
    static const float scores[] = {5, 4, 3, 3, 2, 1};
    struct quern_factors factors = random_factors(train, &spec, false);
    for (uint32_t i = 0; i < 6; i++) {
        quern_id id;
        ASSERT_OK(quern_ratings_id(train, QUERN_ITEMS, i, &id, &err));
        factors.biases[QUERN_ITEMS][i] = scores[id.bytes[0] - 'a'] - 3;
    }
    factors.biases[QUERN_USERS][0] = factors.biases[QUERN_USERS][1] = 0;
    quern_model *model = model_of(train, &spec, &factors, true);
    quern_factors_release(&factors);
    return model;
}

START_TEST(metrics_match_the_worked_case)
{
    quern_ratings *train = spelled_ratings("ann a 5 bob b 4 bob c 3 bob d 3 bob e 2 bob f 1");
    quern_ratings *test = spelled_ratings("ann b 5 ann c 4 ann z 1");
    quern_model_spec spec = plain_spec(0);
    spec.mean = spec.data_mean = 3;
    spec.loss = QUERN_LOSS_KL;
    quern_model *model = worked_model(train, spec);
    quern_eval_options options;
    quern_eval_options_init(&options, sizeof options);
    options.top = 3;
    quern_ranking_metrics ranking = {.size = sizeof ranking};
    ASSERT_OK(quern_eval_ranking(model, test, &options, &ranking, &err));
    ck_assert(ranking.users == 1 && ranking.relevant == 3 && ranking.unknown_items == 1);
    ck_assert_double_eq_tol(ranking.model.precision, 2.0 / 3, 1e-12);
    ck_assert_double_eq_tol(ranking.model.recall, 2.0 / 3, 1e-12);
    ck_assert_double_eq_tol(ranking.model.ndcg, 0.703918, 1e-6);
    ck_assert_double_eq_tol(ranking.model.map, 5.0 / 9, 1e-12);
    ck_assert_double_eq_tol(ranking.model.auc, 5.0 / 9, 1e-12);
    ck_assert_double_eq_tol(ranking.model.percentile_rank, 0.5, 1e-12);
    ck_assert_double_eq_tol(ranking.model.coverage, 0.5, 1e-12);
    ck_assert_double_eq(ranking.baseline.hit_rate, 0); /* every item ties */
    ASSERT_FAILS(quern_eval_ranking(model, train, NULL, &ranking, &err), QUERN_EINPUT, "held out");

    quern_value_metrics values = {.size = sizeof values};
    ASSERT_OK(quern_eval_values(model, test, NULL, &values, &err));
    ck_assert(values.ratings == 3 && values.unknown_items == 1 && values.unknown == 1);
    ck_assert_double_eq_tol(values.model.rmse, sqrt(2), 1e-12);
    ck_assert_double_eq_tol(values.model.mae, 4.0 / 3, 1e-12);
    ck_assert_double_eq_tol(values.baseline.rmse, sqrt(3), 1e-12);
    ck_assert_double_eq_tol(values.model.kl, (5 * log(1.25) + 4 * log(4.0 / 3) - log(3)) / 3,
                            1e-12);
    ck_assert(isnan(values.model.accuracy) && isnan(values.model.log_loss));
    quern_model_close(model);

    /* As log odds the scores are 1, 0 and 0, for two positives and a negative. */
    spec.loss = QUERN_LOSS_LOGISTIC;
    spec.mean = spec.data_mean = 0;
    spec.clip = false;
    model = worked_model(train, spec);
    ASSERT_OK(quern_eval_values(model, test, NULL, &values, &err));
    ck_assert_double_eq_tol(values.model.log_loss, (log1p(exp(-1)) + 2 * log(2)) / 3, 1e-12);
    ck_assert_double_eq_tol(values.model.accuracy, 2.0 / 3, 1e-12);
    ck_assert_double_eq_tol(values.baseline.log_loss, (2 * log(1.5) + log(3)) / 3, 1e-12);
    ck_assert(isnan(values.model.rmse));
    quern_model_close(model);
    quern_ratings_close(test);
    quern_ratings_close(train);
}
END_TEST

void test_suite(TCase *tests)
{
    const int count = (int)QUERN_LENGTH(scenarios);
    tcase_add_loop_test(tests, products_and_single_queries_give_the_sorted_lists, 0, count);
    tcase_add_loop_test(tests, filters_apply_before_selection, 0, 2 * count);
    tcase_add_loop_test(tests, a_basket_ranks_as_its_folded_in_factors_do, 0, count);
    tcase_add_loop_test(tests, neighbours_have_the_highest_cosines, 0, 2);
    tcase_add_test(tests, bad_requests_and_cancelling_are_reported);
    tcase_add_test(tests, threads_may_race_to_the_first_use);
    tcase_add_loop_test(tests, ranking_metrics_match_a_full_sort, 0, count);
    tcase_add_test(tests, metrics_match_the_worked_case);
}
