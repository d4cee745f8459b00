/* Splits and samples: each rating lands on one side, by the rule of the method. */
#include "ratings/sample.h"
#include "ratings/table.h"

#include <stdlib.h>
#include <string.h>

struct sides {
    struct table train, test;
};

static quern_ratings *build_with_repeats(const struct table *table, bool timed)
{
    quern_builder_options options = default_options();
    options.duplicates = QUERN_DUPLICATES_KEEP;
    options.timed = timed;
    return table_build(table, &options, NULL);
}

static quern_split_options options_for(quern_split_method method, double fraction)
{
    quern_split_options options;
    quern_split_options_init(&options, sizeof options);
    options.method = method;
    options.fraction = fraction;
    return options;
}

static bool take_if_next(const struct table *side, size_t *next, const struct row *row)
{
    const struct row *candidate = &side->rows[*next];
    const bool same = *next < side->count && same_pair(candidate, row) &&
                      candidate->value == row->value && candidate->time == row->time;
    *next += same;
    return same;
}

/* Also checks that the sides hold the table between them. */
static struct sides split(struct table *table, bool timed, quern_split_options options)
{
    quern_ratings *whole = build_with_repeats(table, timed), *train, *test;
    ASSERT_OK(quern_ratings_split(whole, &options, NULL, NULL, &train, &test, &err));
    ASSERT_OK(quern_ratings_verify(train, NULL, NULL, &err));
    ASSERT_OK(quern_ratings_verify(test, NULL, NULL, &err));
    const struct sides sides = {table_read(train), table_read(test)};
    size_t in_train = 0, in_test = 0;
    table_sort(table);
    for (const struct row *row = table->rows; row < table->rows + table->count; row++)
        if (!take_if_next(&sides.train, &in_train, row) &&
            !take_if_next(&sides.test, &in_test, row))
            ck_abort_msg("%s %s is on neither side", row->user, row->item);
    ck_assert_uint_eq(sides.train.count + sides.test.count, table->count);
    quern_ratings_close(whole);
    quern_ratings_close(train);
    quern_ratings_close(test);
    return sides;
}

static void free_all(struct table table, struct sides sides)
{
    table_free(table);
    table_free(sides.train);
    table_free(sides.test);
}

static size_t shared_pairs(const struct table *a, const struct table *b)
{
    size_t shared = 0;
    for (size_t j = 0; j < a->count; j++)
        for (size_t k = 0; k < b->count; k++)
            shared += same_pair(&a->rows[j], &b->rows[k]);
    return shared;
}

START_TEST(a_random_split_has_the_size_asked_for)
{
    static const struct {
        size_t rows;
        double fraction;
        size_t held;
    } cases[] = {{2, 0.1, 1}, {10, 0.1, 1}, {10, 0.99, 9}, {30000, 0.25, 7500}};
    struct table table = table_random(1, (struct table_shape){cases[_i].rows, 900000, 900000, 5});
    const struct sides sides =
        split(&table, false, options_for(QUERN_SPLIT_RANDOM, cases[_i].fraction));
    ck_assert_uint_eq(sides.test.count, cases[_i].held);
    free_all(table, sides);
}
END_TEST

START_TEST(a_random_split_keeps_pairs_whole_and_follows_its_seed)
{
    struct table table = table_random(2, (struct table_shape){2000, 40, 30, 5});
    quern_split_options options = options_for(QUERN_SPLIT_RANDOM, 0.2);
    const struct sides first = split(&table, false, options);
    options.seed++;
    const struct sides second = split(&table, false, options);
    ck_assert_uint_eq(shared_pairs(&first.train, &first.test), 0);
    ck_assert_int_lt(abs((int)first.test.count - 400), 20);
    ck_assert_uint_gt(shared_pairs(&first.test, &second.train), 200);
    free_all(table, first);
    free_all((struct table){0}, second);
}
END_TEST

START_TEST(a_time_split_puts_the_future_in_the_test_set)
{
    static const struct {
        int64_t tick;
        unsigned ticks;
        double fraction;
        size_t least, most;
    } cases[] = {{1, 4000000000, 0.1, 300, 300},
                 {INT64_MAX / 5, 11, 0.3, 700, 1100},
                 {1000000, 2, 0.001, 1400, 1600},
                 {1000000, 2, 0.999, 1400, 1600}};
    struct table table =
        table_random(3, (struct table_shape){3000, 900, 900, 5, cases[_i].tick, cases[_i].ticks});
    const struct sides sides =
        split(&table, true, options_for(QUERN_SPLIT_TIME, cases[_i].fraction));
    int64_t latest = INT64_MIN;
    for (size_t k = 0; k < sides.train.count; k++)
        if (sides.train.rows[k].time > latest) latest = sides.train.rows[k].time;
    for (size_t k = 0; k < sides.test.count; k++)
        ck_assert_int_gt(sides.test.rows[k].time, latest);
    ck_assert_uint_ge(sides.test.count, cases[_i].least);
    ck_assert_uint_le(sides.test.count, cases[_i].most);
    free_all(table, sides);
}
END_TEST

struct history {
    size_t items;
    int64_t earliest, latest;
};

static struct history history_of(const struct table *table, const char *user)
{
    struct history history = {0, INT64_MAX, INT64_MIN};
    for (const struct row *row = table->rows; row < table->rows + table->count; row++) {
        if (strcmp(row->user, user) != 0) continue;
        history.items += row == table->rows || !same_pair(row, row - 1);
        if (row->time < history.earliest) history.earliest = row->time;
        if (row->time > history.latest) history.latest = row->time;
    }
    return history;
}

START_TEST(leaving_one_out_takes_the_latest_event_of_users_with_several)
{
    struct table table = table_random(4, (struct table_shape){700, 200, 12, 5, _i, 1000});
    const struct sides sides = split(&table, _i, options_for(QUERN_SPLIT_LEAVE_ONE_OUT, 0.5));
    ck_assert_int_eq(shared_pairs(&sides.train, &sides.test) > 0, _i);
    for (const struct row *row = table.rows; row < table.rows + table.count; row++) {
        const struct history all = history_of(&table, row->user);
        const struct history held = history_of(&sides.test, row->user);
        ck_assert_uint_eq(held.items, all.items > 1 || all.earliest < all.latest);
        ck_assert(held.items == 0 || held.earliest == all.latest);
    }
    free_all(table, sides);
}
END_TEST

START_TEST(an_impossible_split_writes_nothing)
{
    static const struct {
        quern_split_method method;
        bool timed;
        double fraction;
        const char *words;
    } cases[] = {{QUERN_SPLIT_RANDOM, false, 0.5, "only one pair"},
                 {QUERN_SPLIT_RANDOM, false, 1, "below 1"},
                 {QUERN_SPLIT_TIME, false, 0.5, "no times"},
                 {QUERN_SPLIT_TIME, true, 0.5, "the same time"},
                 {QUERN_SPLIT_LEAVE_ONE_OUT, true, 0.5, "no user has two items"},
                 {(quern_split_method)7, true, 0.5, "not a way to split"}};
    struct row rows[] = {{"a", "x", 1, 5}, {"a", "x", 2, 5}};
    quern_ratings *whole = build_with_repeats(&(struct table){rows, 2}, cases[_i].timed);
    quern_ratings *train = whole;
    const quern_split_options options = options_for(cases[_i].method, cases[_i].fraction);
    ASSERT_FAILS(quern_ratings_split(whole, &options, "a", "b", &train, NULL, &err),
                 _i == 1 || _i == 5 ? QUERN_EINVAL : QUERN_EINPUT, cases[_i].words);
    ck_assert_ptr_null(train);
    ASSERT_FAILS(quern_ratings_split(whole, NULL, "a", "a", NULL, NULL, &err), QUERN_EINVAL,
                 "both");
    ASSERT_FAILS(quern_ratings_split(whole, NULL, "a", NULL, NULL, NULL, &err), QUERN_EINVAL,
                 "path");
    ck_assert_int_eq(count_files(), 0);
    quern_ratings_close(whole);
}
END_TEST

static bool count_down(const quern_progress *progress, void *calls)
{
    (void)progress;
    return (*(int *)calls)-- > 0;
}

START_TEST(a_split_cancelled_at_any_point_writes_nothing)
{
    const struct table table = table_random(5, (struct table_shape){100, 20, 20, 5});
    quern_ratings *whole = build_with_repeats(&table, false);
    quern_split_options options = options_for(QUERN_SPLIT_RANDOM, 0.5);
    int allowed = 0, calls = 0;
    options.progress = count_down;
    options.progress_user = &calls;
    while (quern_ratings_split(whole, &options, "a", "b", NULL, NULL, &err) != QUERN_OK) {
        ck_assert_int_eq(err.status, QUERN_ECANCELLED);
        ck_assert_int_eq(count_files(), 0);
        calls = ++allowed;
    }
    ck_assert_int_gt(allowed, 10);
    ck_assert_int_eq(count_files(), 2);
    quern_ratings_close(whole);
    table_free(table);
}
END_TEST

START_TEST(the_folds_of_a_sample_share_out_the_ratings)
{
    enum { ROWS = 3000, FOLDS = 3 };
    const struct table table = table_random(6, (struct table_shape){ROWS, 300, 300, 5});
    quern_ratings *ratings = build_with_repeats(&table, false);
    struct quern_grid grid;
    struct quern_chunk chunk;
    uint32_t total = 0;
    ASSERT_OK(quern_ratings_grid(ratings, &grid, &err));
    ASSERT_OK(quern_chunk_init(&chunk, ratings, false, &err));
    for (uint32_t fold = 0; fold < FOLDS; fold++) {
        uint32_t counts[2];
        for (int only = 0; only < 2; only++) {
            ASSERT_OK(quern_chunk_decode(&chunk, ratings, &grid, 0, 0, &err));
            quern_sample_filter(&(struct quern_sample){9, FOLDS, fold, only}, &chunk);
            counts[only] = chunk.count;
        }
        ck_assert_uint_eq(counts[0] + counts[1], ROWS);
        ck_assert_int_lt(abs((int)counts[1] - ROWS / FOLDS), 120);
        total += counts[1];
    }
    ck_assert_uint_eq(total, ROWS);
    quern_chunk_release(&chunk);
    quern_ratings_close(ratings);
    table_free(table);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, a_random_split_has_the_size_asked_for, 0, 4);
    tcase_add_test(tests, a_random_split_keeps_pairs_whole_and_follows_its_seed);
    tcase_add_loop_test(tests, a_time_split_puts_the_future_in_the_test_set, 0, 4);
    tcase_add_loop_test(tests, leaving_one_out_takes_the_latest_event_of_users_with_several, 0, 2);
    tcase_add_loop_test(tests, an_impossible_split_writes_nothing, 0, 6);
    tcase_add_test(tests, a_split_cancelled_at_any_point_writes_nothing);
    tcase_add_test(tests, the_folds_of_a_sample_share_out_the_ratings);
}
