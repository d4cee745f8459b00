/* The calls that serve a blend agree with each other, and the long ones can be cancelled. */
#include "support.h"

#include "base/random.h"

#include <quern/quern.h>

#include <stdio.h>
#include <string.h>

enum { USERS = 40, ITEMS = 300, EVENTS = 25, TOP = 70 };

/* Each user goes along a stretch of the items, with some repeats. */
static quern_ratings *make_events(int users, int64_t start)
{
    struct quern_random random = quern_random_stream(5, (uint64_t)start);
    quern_builder_options options;
    quern_builder *builder;
    quern_ratings *events;
    quern_builder_options_init(&options, sizeof options);
    options.implicit = options.timed = true;
    options.duplicates = QUERN_DUPLICATES_KEEP;
    ASSERT_OK(quern_builder_create(&options, &builder, &err));
    for (int event = 0; event < users * EVENTS; event++) {
        const int user = event / EVENTS, step = event % EVENTS;
        const int item = (7 * user + step + (int)(9 * quern_random_uniform(&random))) % ITEMS;
        const int64_t time = start + 1000000LL * (step / 2 * USERS + user);
        char names[2][16];
        (void)snprintf(names[0], sizeof names[0], "u%d", user);
        (void)snprintf(names[1], sizeof names[1], "i%d", item);
        const quern_id ids[2] = {quern_id_of(names[0]), quern_id_of(names[1])};
        const float value = (float)(1 + event % 3);
        const quern_builder_rows rows = {
            .count = 1, .users = &ids[0], .items = &ids[1], .values = &value, .times = &time};
        ASSERT_OK(quern_builder_add_rows(builder, 0, 0, &rows, &err));
    }
    ASSERT_OK(quern_builder_finish(builder, NULL, &events, NULL, &err));
    quern_builder_free(builder);
    return events;
}

static quern_model *make_blend(int32_t rank, bool repeats)
{
    quern_ratings *events = make_events(USERS, 0);
    quern_train_options options;
    quern_model *model;
    quern_train_options_init(&options, sizeof options);
    options.purpose = QUERN_FOR_LISTS;
    options.rank = rank;
    options.repeats = repeats;
    ASSERT_OK(quern_train(events, &options, &model, NULL, &err));
    quern_ratings_close(events);
    return model;
}

struct comparison {
    const quern_model *model;
    quern_ranker *ranker;
    uint32_t lists;
};

static quern_status compare_list(const quern_list *list, void *user, quern_error *unused)
{
    struct comparison *with = user;
    quern_match best[TOP];
    uint32_t reasons[TOP], reason;
    size_t count;
    ck_assert(list->known);
    ASSERT_OK(quern_rank_user(with->ranker, list->id, NULL, TOP, best, &count, &err));
    ck_assert_uint_eq(count, TOP);
    ck_assert_uint_eq(list->count, TOP);
    ck_assert_mem_eq(best, list->matches, sizeof best);
    ASSERT_OK(quern_explain_user(with->model, list->id, best, TOP, reasons, &err));
    for (size_t k = 0; k < TOP; k += 3) {
        float score;
        ASSERT_OK(
            quern_model_score_indices(with->model, &with->lists, &best[k].index, 1, &score, &err));
        ck_assert_float_eq(score, best[k].score);
        ASSERT_OK(quern_explain_user(with->model, list->id, &best[k], 1, &reason, &err));
        ck_assert_uint_eq(reason, reasons[k]);
    }
    with->lists++;
    (void)unused;
    return QUERN_OK;
}

START_TEST(the_ranker_batches_and_pairs_agree)
{
    quern_model *model = make_blend(_i / 2 * 10, _i % 2);
    struct comparison with = {model};
    quern_list_options options;
    quern_list_options_init(&options, sizeof options);
    options.top = TOP;
    options.threads = 3;
    ASSERT_OK(quern_ranker_create(model, 0, &with.ranker, &err));
    ASSERT_OK(quern_recommend(model, NULL, 0, &options, compare_list, &with, &err));
    ck_assert_uint_eq(with.lists, USERS);
    quern_ranker_free(with.ranker);
    quern_model_close(model);
}
END_TEST

START_TEST(folding_in_keeps_indices_and_ignores_threads)
{
    quern_model *model = make_blend(10, false), *folded[2];
    quern_ratings *later = make_events(USERS + 3, 1000000000);
    quern_fold_in_report report = {.size = sizeof report};
    quern_fold_in_options options;
    const void *bytes[2];
    size_t sizes[2];
    quern_fold_in_options_init(&options, sizeof options);
    for (unsigned i = 0; i < 2; i++) {
        options.threads = 1 + 2 * i;
        ASSERT_OK(quern_fold_in(model, later, &options, &folded[i], &report, &err));
        bytes[i] = quern_file_bytes(quern_model_file(folded[i]), &sizes[i]);
    }
    ck_assert(sizes[0] == sizes[1] && memcmp(bytes[0], bytes[1], sizes[0]) == 0);
    ck_assert_uint_eq(report.added[QUERN_USERS], 3);
    ck_assert_uint_eq(report.refitted[QUERN_USERS], USERS);
    ck_assert_uint_eq(report.events, quern_ratings_describe(later)->count);
    for (uint32_t item = 0, index; item < quern_model_describe(model)->items; item++) {
        quern_id id;
        ASSERT_OK(quern_model_id(model, QUERN_ITEMS, item, &id, &err));
        ASSERT_OK(quern_model_find(folded[0], QUERN_ITEMS, &id, 1, &index, &err));
        ck_assert_uint_eq(index, item);
    }
    quern_model_close(folded[0]);
    quern_model_close(folded[1]);
    quern_ratings_close(later);
    quern_model_close(model);
}
END_TEST

/* Cancels at the report that takes *left to 0. */
static bool count_down(const quern_progress *progress, void *left)
{
    (void)progress;
    return --*(long *)left > 0;
}

static quern_status ignore_list(const quern_list *list, void *user, quern_error *unused)
{
    (void)list, (void)user, (void)unused;
    return QUERN_OK;
}

enum { TRAINING, FOLDING_IN, COMPARING, LONG_CALLS };

static quern_status call_until(int call, const quern_model *model, const quern_ratings *events,
                               long *left)
{
    const quern_fold_in_options folding = {sizeof folding, .threads = 1, .progress = count_down,
                                           .progress_user = left};
    const quern_list_options listing = {sizeof listing, 5, .threads = 1, .progress = count_down,
                                        .progress_user = left};
    quern_train_options training;
    quern_model *made;
    if (call == COMPARING)
        return quern_similar(model, QUERN_ITEMS, NULL, 0, &listing, ignore_list, NULL, &err);
    quern_train_options_init(&training, sizeof training);
    training.purpose = QUERN_FOR_LISTS;
    training.hold_out = QUERN_HOLD_OUT_LAST;
    training.threads = 1;
    training.progress = count_down;
    training.user = left;
    const quern_status st = call == TRAINING
                                ? quern_train(events, &training, &made, NULL, &err)
                                : quern_fold_in(model, events, &folding, &made, NULL, &err);
    ck_assert((made != NULL) == (st == QUERN_OK));
    quern_model_close(made);
    return st;
}

START_TEST(long_calls_can_be_cancelled_throughout)
{
    quern_model *model = make_blend(4, false);
    quern_ratings *later = make_events(USERS / 2, 1000000000);
    long nth = 1;
    for (;; nth += 1 + nth / 4) {
        long left = nth;
        const quern_status st = call_until(_i, model, later, &left);
        ck_assert_int_eq(st, left > 0 ? QUERN_OK : QUERN_ECANCELLED);
        if (left > 0) break;
    }
    ck_assert_int_gt(nth, 3);
    quern_ratings_close(later);
    quern_model_close(model);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, the_ranker_batches_and_pairs_agree, 0, 4);
    tcase_add_test(tests, folding_in_keeps_indices_and_ignores_threads);
    tcase_add_loop_test(tests, long_calls_can_be_cancelled_throughout, 0, LONG_CALLS);
}
