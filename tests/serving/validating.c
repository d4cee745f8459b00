/* The NDCG of training and the AUC of heavy users, against evaluating and against counting. */
#include "serving/fixture.h"

#include "eval/probe.h"
#include "ratings/scan.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Counts of 0 to 2, so sparse that some users and items have none above 0. */
static quern_ratings *sparse_counts(uint32_t users, uint32_t items, uint64_t seed)
{
    struct quern_random random = quern_random_stream(seed, 0);
    quern_builder_options options;
    quern_builder *builder;
    quern_ratings *ratings;
    quern_builder_options_init(&options, sizeof options);
    options.implicit = true;
    ASSERT_OK(quern_builder_create(&options, &builder, &err));
    for (uint32_t i = 0; i < 3 * users; i++) {
        char user[16], item[16];
        (void)snprintf(user, sizeof user, "u%u", (unsigned)quern_random_below(&random, users));
        (void)snprintf(item, sizeof item, "i%u", (unsigned)quern_random_below(&random, items));
        float value = (float)quern_random_below(&random, 3);
        EXPECT(quern_builder_add(builder, user, item, value, 0, NULL) == QUERN_OK);
    }
    ASSERT_OK(quern_builder_finish(builder, NULL, &ratings, NULL, &err));
    quern_builder_free(builder);
    return ratings;
}

static double evaluated(const quern_model *model, const quern_ratings *train,
                        const quern_ratings *test)
{
    quern_ranking_metrics metrics = {.size = sizeof metrics};
    quern_eval_options options;
    quern_eval_options_init(&options, sizeof options);
    options.exclude = train;
    ASSERT_OK(quern_eval_ranking(model, test, &options, &metrics, &err));
    ck_assert(metrics.model.ndcg > 0 && metrics.unknown_users > 0 && metrics.unknown_items > 0);
    return metrics.model.ndcg;
}

START_TEST(validation_reports_what_evaluating_the_model_gives)
{
    quern_ratings *before = sparse_counts(330, 160, 1), *train = sparse_counts(300, 150, 2);
    quern_ratings *valid = sparse_counts(360, 170, 3);
    quern_model *earlier = NULL, *model;
    quern_train_result result = {.size = sizeof result};
    quern_train_options options;
    quern_train_options_init(&options, sizeof options);
    options.loss = _i % 2 ? QUERN_LOSS_BPR : QUERN_LOSS_CONFIDENCE;
    options.rank = 4;
    options.epochs = 3;
    options.keep_seen = true;
    if (_i / 2) ASSERT_OK(quern_train(before, &options, &earlier, NULL, &err));
    options.from = earlier;
    options.valid = valid;
    ASSERT_OK(quern_train(train, &options, &model, &result, &err));
    ck_assert_double_eq_tol(1 - result.valid_loss, evaluated(model, train, valid), 1e-12);
    quern_model_close(model);
    quern_model_close(earlier);
    quern_ratings_close(before);
    quern_ratings_close(train);
    quern_ratings_close(valid);
}
END_TEST

struct copy {
    const quern_ratings *from;
    quern_builder *to;
};

static quern_status copy_chunk(void *context, const struct quern_chunk *chunk, uint64_t index,
                               unsigned worker, quern_error *error)
{
    const struct copy *copy = context;
    for (uint32_t k = 0; k < chunk->count; k++) {
        char names[2][16] = {"", ""};
        for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
            quern_id id;
            QUERN_CHECK(quern_ratings_id(copy->from, side,
                                         (side == QUERN_USERS ? chunk->users : chunk->items)[k],
                                         &id, error));
            memcpy(names[side], id.bytes, id.length);
        }
        QUERN_CHECK(quern_builder_add(copy->to, names[0], names[1], chunk->values[k], 0, error));
    }
    (void)index, (void)worker;
    return QUERN_OK;
}

/* The part that a sample keeps, as a file of its own. */
static quern_ratings *part_of(const quern_ratings *data, struct quern_sample sample)
{
    struct quern_scan scan = {.ratings = data, .sample = sample};
    struct copy copy = {.from = data};
    quern_builder_options options;
    quern_ratings *part;
    quern_builder_options_init(&options, sizeof options);
    options.implicit = true;
    ASSERT_OK(quern_builder_create(&options, &copy.to, &err));
    ASSERT_OK(quern_workers_create(1, 1, &scan.workers, &err));
    ASSERT_OK(quern_scan_run(&scan, "copying", copy_chunk, &copy, &err));
    ASSERT_OK(quern_builder_finish(copy.to, NULL, &part, NULL, &err));
    quern_builder_free(copy.to);
    quern_workers_free(scan.workers);
    return part;
}

/* Rows that depend on the id alone, and are of so few kinds that many scores tie. */
static struct quern_factors factors_by_id(const quern_ratings *data, const quern_model_spec *spec)
{
    struct quern_factors factors = random_factors(data, spec, true);
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        for (uint32_t i = 0; i < factors.count[side]; i++) {
            quern_id id;
            EXPECT(quern_ratings_id(data, side, i, &id, NULL) == QUERN_OK);
            for (uint32_t k = 0; k < spec->rank; k++)
                quern_factors_row(&factors, side, i)[k] = (float)(quern_id_hash(id) >> 8 * k & 7);
        }
    }
    return factors;
}

START_TEST(a_fold_scores_as_its_two_parts_do_in_files_of_their_own)
{
    const quern_model_spec spec = implicit_spec(2);
    quern_ratings *data = sparse_counts(400, 200, 4);
    struct quern_model_parts parts = {.data = data, .sample = {.seed = 7, .folds = 3}};
    quern_ratings *train = part_of(data, parts.sample);
    quern_ratings *test = part_of(data, (struct quern_sample){.seed = 7, .folds = 3, .only = true});
    struct quern_factors all = factors_by_id(data, &spec), some = factors_by_id(train, &spec);
    quern_model *model = model_of(train, &spec, &some, false);
    struct quern_probe *probe;
    double ndcg;
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++)
        ASSERT_OK(quern_ratings_counts(data, side, &parts.counts[side], &err));
    ASSERT_OK(quern_probe_create(&parts, NULL, 1, &probe, &err));
    ASSERT_OK(quern_probe_ndcg(probe, &spec, &all, &ndcg, &err));
    ck_assert_double_eq_tol(ndcg, evaluated(model, train, test), 1e-12);
    quern_probe_free(probe);
    quern_model_close(model);
    quern_factors_release(&all);
    quern_factors_release(&some);
    quern_ratings_close(test);
    quern_ratings_close(train);
    quern_ratings_close(data);
}
END_TEST

START_TEST(auc_of_a_heavy_user_is_the_share_of_pairs_in_order)
{
    enum { ITEMS = 9000 };
    quern_ratings *train = random_ratings((struct shape){.count = {1, ITEMS}});
    quern_ratings *test = random_ratings((struct shape){.count = {1, _i < 2 ? 100 : 700}});
    quern_model *model = random_model(train, plain_spec(5), _i % 2, false);
    float *held = value_table(model, test), *scores = calloc(ITEMS, sizeof *scores);
    const quern_model_rows user = all_rows(model, QUERN_USERS),
                           items = all_rows(model, QUERN_ITEMS);
    ck_assert_ptr_nonnull(scores);
    for (size_t i = 0; i < ITEMS; i++)
        scores[i] = model->kernels->dot(user.factors, items.factors + i * items.stride, 5) +
                    items.biases[i];
    double pairs = 0, in_order = 0;
    for (size_t i = 0; i < ITEMS; i++) {
        for (size_t j = 0; !isnan(held[i]) && j < ITEMS; j++) {
            pairs += isnan(held[j]) != 0;
            in_order += isnan(held[j]) && scores[i] > scores[j];
        }
    }
    quern_ranking_metrics metrics = {.size = sizeof metrics};
    ASSERT_OK(quern_eval_ranking(model, test, NULL, &metrics, &err));
    ck_assert_double_eq_tol(metrics.model.auc, in_order / pairs, 1e-12);
    free(held);
    free(scores);
    quern_model_close(model);
    quern_ratings_close(test);
    quern_ratings_close(train);
}
END_TEST

/* Release 1 gave a user whose counts were all 0 a count, and factors that had decayed. */
START_TEST(a_user_whose_factors_have_decayed_is_unknown)
{
    quern_ratings *data = spelled_ratings("ann tea 1 bob tea 1 bob jam 1");
    const quern_model_spec spec = implicit_spec(3);
    struct quern_factors factors = random_factors(data, &spec, true);
    uint32_t ann;
    ASSERT_OK(quern_ratings_find(data, QUERN_USERS, quern_id_of("ann"), &ann, &err));
    for (size_t k = 0; k < spec.rank; k++)
        quern_factors_row(&factors, QUERN_USERS, ann)[k] = 1e-21F;
    quern_model *model = model_of(data, &spec, &factors, false);
    quern_ranker *ranker;
    quern_match best[2];
    size_t count;
    ASSERT_OK(quern_ranker_create(model, 0, &ranker, &err));
    ASSERT_OK(quern_rank_user(ranker, quern_id_of("ann"), NULL, 2, best, &count, &err));
    ck_assert(count == 2 && best[0].score == 2 && best[1].score == 1);
    quern_ranker_free(ranker);
    quern_model_close(model);
    quern_factors_release(&factors);
    quern_ratings_close(data);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, validation_reports_what_evaluating_the_model_gives, 0, 4);
    tcase_add_test(tests, a_fold_scores_as_its_two_parts_do_in_files_of_their_own);
    tcase_add_loop_test(tests, auc_of_a_heavy_user_is_the_share_of_pairs_in_order, 0, 4);
    tcase_add_test(tests, a_user_whose_factors_have_decayed_is_unknown);
}
