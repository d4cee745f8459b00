/* The builder against a plain list: what goes in comes out, under every policy. */
#include "base/sizes.h"
#include "ratings/builder/plan.h"
#include "ratings/table.h"
#include "ratings/tiles.h"

#include <float.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define DAY (86400 * INT64_C(1000000))

/* Between them: every width of every field, every tick, and tiles of several chunks. */
static const struct table_shape shapes[] = {
    {1, 1, 1, 1, 0, 0},
    {300, 1, 100000, 2, 1, 10},
    {300, 100000, 1, 16, 1000, 200},
    {2000, 40, 14, 17, 1000000, 60000},
    {5000, 900, 300, 256, DAY, 9000},
    {5000, 3000, 3000, 257, 999983, 4000000000},
    {40000, 2000, 900, 10, 0, 0},
    {40000, 2, 1, 100000, 7, 1000},
};

START_TEST(every_rating_comes_back)
{
    const struct table_shape shape = shapes[_i / 2];
    struct table table = table_random(1, shape);
    quern_builder_options options = default_options();
    options.duplicates = QUERN_DUPLICATES_KEEP;
    options.timed = shape.tick != 0;
    options.codec = _i % 2 ? QUERN_CODEC_LZ4 : QUERN_CODEC_NONE;
    quern_ratings *ratings = table_build(&table, &options, NULL);
    table_sort(&table);
    assert_holds(ratings, &table);
    ck_assert_int_eq(quern_ratings_describe(ratings)->codec, options.codec);
    ck_assert_int_eq(quern_ratings_describe(ratings)->distinct_values == 0, shape.values > 256);
    quern_ratings_close(ratings);
    table_free(table);
}
END_TEST

START_TEST(extreme_values_and_times_come_back)
{
    struct row rows[] = {
        {"a", "1", -FLT_MAX, INT64_MIN}, {"a", "2", -0.0F, -1},         {"a", "3", 0.0F, 0},
        {"b", "1", FLT_TRUE_MIN, 1},     {"b", "2", 1e-30F, INT64_MAX}, {"b", "3", FLT_MAX, 0}};
    const struct table table = {rows, QUERN_LENGTH(rows)};
    quern_builder_options options = default_options();
    options.timed = true;
    quern_ratings *ratings = table_build(&table, &options, NULL);
    assert_holds(ratings, &table);
    quern_ratings_close(ratings);
}
END_TEST

START_TEST(statistics_survive_a_large_offset)
{
    struct table table = table_random(2, (struct table_shape){20000, 500, 500, 9, 3, 100});
    double mean = 0, squares = 0;
    for (size_t k = 0; k < table.count; k++)
        mean += table.rows[k].value += 4e6F;
    mean /= (double)table.count;
    for (size_t k = 0; k < table.count; k++)
        squares += pow(table.rows[k].value - mean, 2);
    quern_builder_options options = default_options();
    options.duplicates = QUERN_DUPLICATES_KEEP;
    options.timed = true;
    quern_ratings *ratings = table_build(&table, &options, NULL);
    const quern_ratings_info *info = quern_ratings_describe(ratings);
    ck_assert_double_eq_tol(info->mean, mean, 1e-7);
    ck_assert_double_eq_tol(info->deviation, sqrt(squares / (double)table.count), 1e-7);
    ck_assert(info->min == 4e6F - 1 && info->max == 4e6F + 3 && info->distinct_values == 9);
    ck_assert(info->first_time == -15 && info->last_time == 282);
    quern_ratings_close(ratings);
    table_free(table);
}
END_TEST

static void merge_plainly(struct table *table, quern_duplicates policy)
{
    size_t kept = 0;
    table_sort(table);
    for (size_t first = 0, end; first < table->count; first = end) {
        struct row merged = table->rows[first];
        double sum = 0;
        for (end = first; end < table->count && same_pair(&merged, &table->rows[end]); end++) {
            sum += table->rows[end].value;
            if (table->rows[end].time >= merged.time) merged = table->rows[end];
        }
        if (policy == QUERN_DUPLICATES_SUM) merged.value = (float)sum;
        if (policy == QUERN_DUPLICATES_MEAN) merged.value = (float)(sum / (double)(end - first));
        table->rows[kept++] = merged;
    }
    table->count = kept;
}

START_TEST(repeats_give_the_file_that_clean_input_would)
{
    quern_builder_options options = default_options();
    options.duplicates = (quern_duplicates)(QUERN_DUPLICATES_LAST + _i / 2);
    options.timed = _i % 2;
    options.memory = 100000;
    struct table table = table_random(3, (struct table_shape){20000, 300, 200, 10, _i % 2, 4});
    quern_builder_report report = {.size = sizeof report};
    quern_ratings *merged = table_build(&table, &options, &report);
    merge_plainly(&table, options.duplicates);
    assert_holds(merged, &table);
    ck_assert(report.added == 20000 && report.policy == options.duplicates);
    ck_assert_uint_eq(report.repeats, 20000 - table.count);

    options.duplicates = QUERN_DUPLICATES_ERROR;
    ck_assert(quern_ratings_describe(merged)->merged == options.timed);
    options.merged = true;
    quern_ratings *clean = table_build(&table, &options, NULL);
    assert_same_bytes(merged, clean);
    quern_ratings_close(merged);
    quern_ratings_close(clean);
    table_free(table);
}
END_TEST

START_TEST(by_default_ratings_keep_the_last_and_counts_add_up)
{
    struct row rows[] = {{"a", "x", 5}, {"a", "x", 2}}, last = {"a", "x", 2}, sum = {"a", "x", 7};
    quern_builder_options options = default_options();
    options.implicit = _i;
    quern_ratings *ratings = table_build(&(struct table){rows, 2}, &options, NULL);
    assert_holds(ratings, &(struct table){_i ? &sum : &last, 1});
    ck_assert_int_eq(quern_ratings_describe(ratings)->implicit, _i);
    quern_ratings_close(ratings);
}
END_TEST

static void prune_plainly(struct table *table, size_t least_by_user, size_t least_by_item)
{
    for (size_t k = 0; k < table->count;) {
        size_t by_user = 0, by_item = 0;
        for (size_t j = 0; j < table->count; j++) {
            by_user += strcmp(table->rows[j].user, table->rows[k].user) == 0;
            by_item += strcmp(table->rows[j].item, table->rows[k].item) == 0;
        }
        if (by_user >= least_by_user && by_item >= least_by_item) {
            k++;
        } else {
            table->rows[k] = table->rows[--table->count];
            k = 0;
        }
    }
    table_sort(table);
}

START_TEST(minimum_counts_hold_for_all_that_remain)
{
    struct table table = table_random(4, (struct table_shape){400, 120, 90, 10, 0, 0});
    quern_builder_options options = default_options();
    quern_builder_report report = {.size = sizeof report};
    quern_ratings *whole = table_build(&table, &options, NULL);
    options.min_user_ratings = 4;
    options.min_item_ratings = 3;
    quern_ratings *core = table_build(&table, &options, &report);
    merge_plainly(&table, QUERN_DUPLICATES_LAST);
    prune_plainly(&table, 4, 3);
    assert_holds(core, &table);

    const quern_ratings_info *before = quern_ratings_describe(whole);
    const quern_ratings_info *after = quern_ratings_describe(core);
    ck_assert_uint_gt(report.dropped_ratings, 50);
    ck_assert_uint_eq(report.dropped_ratings, before->count - after->count);
    ck_assert_uint_eq(report.dropped_users, before->users - after->users);
    ck_assert_uint_eq(report.dropped_items, before->items - after->items);
    quern_ratings_close(whole);
    quern_ratings_close(core);
    table_free(table);
}
END_TEST

/* Each user shares an item with the next, and the last is tied to a core that stands. A pass over
 * the data for each link would not end. The second run has too little memory to list the core. */
START_TEST(a_long_chain_of_rare_ids_falls_at_once)
{
    enum { LINKS = 50000, SIDE = 600 };
    quern_builder_options options = default_options();
    quern_builder_report report = {.size = sizeof report};
    struct table table = {calloc(2 * LINKS + SIDE * SIDE, sizeof(struct row)), 0};
    for (int k = 0; k < 2 * LINKS + SIDE * SIDE; k++) {
        struct row *row = &table.rows[table.count++];
        const int cell = k - 2 * LINKS;
        (void)snprintf(row->user, sizeof row->user, "%d", cell < 0 ? k / 2 : LINKS + cell / SIDE);
        (void)snprintf(row->item, sizeof row->item, "%d",
                       cell < 0 ? (k + 1) / 2 : LINKS + cell % SIDE);
        row->value = 1;
    }
    options.min_user_ratings = options.min_item_ratings = 2;
    if (_i == 1) options.memory = 8 << 20;
    quern_ratings *core = table_build(&table, &options, &report);
    ck_assert_uint_eq(quern_ratings_describe(core)->count, (uint64_t)SIDE * SIDE);
    ck_assert_uint_eq(report.dropped_users, LINKS);
    ck_assert_uint_eq(report.dropped_items, LINKS);
    quern_ratings_close(core);
    table_free(table);
}
END_TEST

START_TEST(ids_are_exact_bytes)
{
    static const char longest[QUERN_ID_MAX_LENGTH];
    const quern_id ids[] = {{NULL, 0},         {"\0", 1},       {"\0\0", 2},
                            {"7", 1},          {"77", 2},       {"777", 3},
                            {"007", 3},        {"7777", 4},     {"77777", 5},
                            {"1234567", 7},    {"12345678", 8}, {"12345679", 8},
                            {"a\tb\n\xff", 5}, {longest, 8},    {longest, sizeof longest}};
    const quern_builder_rows rows = {QUERN_LENGTH(ids), ids, ids, NULL, NULL};
    quern_builder *builder;
    quern_ratings *ratings;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    ASSERT_OK(quern_builder_add_rows(builder, 0, 0, &rows, &err));
    ASSERT_OK(quern_builder_finish(builder, "ids.qrn", &ratings, NULL, &err));
    ck_assert_uint_eq(quern_ratings_describe(ratings)->users, rows.count);
    uint32_t index;
    quern_id id;
    uint64_t count;
    for (size_t k = 0; k < rows.count; k++) {
        ASSERT_OK(quern_ratings_find(ratings, QUERN_ITEMS, ids[k], &index, &err));
        ASSERT_OK(quern_ratings_id(ratings, QUERN_ITEMS, index, &id, &err));
        ASSERT_OK(quern_ratings_count(ratings, QUERN_ITEMS, index, &count, &err));
        ck_assert(quern_id_compare(id, ids[k]) == 0 && count == 1);
    }
    ASSERT_OK(quern_ratings_find(ratings, QUERN_USERS, quern_id_of("07"), &index, &err));
    ck_assert_uint_eq(index, QUERN_NO_INDEX);
    ASSERT_FAILS(quern_ratings_id(ratings, QUERN_USERS, 15, &id, &err), QUERN_EINVAL, "index 15");
    ASSERT_FAILS(quern_ratings_count(ratings, QUERN_ITEMS, 15, &count, &err), QUERN_EINVAL, "item");
    ASSERT_FAILS(quern_ratings_id(ratings, (quern_side)2, 0, &id, &err), QUERN_EINVAL, "side");
    quern_ratings_close(ratings);
    quern_builder_free(builder);
}
END_TEST

START_TEST(integers_become_their_decimal_text)
{
    const int64_t users[] = {INT64_MIN, 0, 42}, items[] = {INT64_MAX, -7, 42};
    struct row expected[] = {
        {"-9223372036854775808", "9223372036854775807", 1}, {"0", "-7", 1}, {"42", "42", 1}};
    quern_builder *builder;
    quern_ratings *ratings;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    ASSERT_OK(quern_builder_add_integers(builder, users, items, NULL, NULL, 3, &err));
    ASSERT_OK(quern_builder_finish(builder, NULL, &ratings, NULL, &err));
    assert_holds(ratings, &(struct table){expected, 3});
    quern_ratings_close(ratings);
    quern_builder_free(builder);
}
END_TEST

START_TEST(a_refused_call_adds_nothing)
{
    static const char too_long[QUERN_ID_MAX_LENGTH + 1];
    const quern_id good[] = {{"a", 1}, {"b", 1}}, bad[] = {{"a", 1}, {too_long, sizeof too_long}};
    const float values[] = {1, NAN};
    const int64_t times[] = {1, 2};
    const struct {
        unsigned lane;
        quern_builder_rows rows;
        const char *words;
    } calls[] = {{0, {2, good, bad, NULL, NULL}, "longer than the limit"},
                 {0, {2, good, good, values, NULL}, "not finite"},
                 {0, {2, good, good, NULL, times}, "not timed"},
                 {9999, {2, good, good, NULL, NULL}, "no lane 9999"}};
    quern_builder *builder;
    quern_ratings *ratings;
    ASSERT_OK(quern_builder_create(NULL, &builder, &err));
    for (size_t k = 0; k < QUERN_LENGTH(calls); k++)
        ASSERT_FAILS(quern_builder_add_rows(builder, calls[k].lane, 0, &calls[k].rows, &err),
                     QUERN_EINVAL, calls[k].words);
    ASSERT_FAILS(quern_builder_finish(builder, NULL, NULL, NULL, &err), QUERN_EINVAL, "a path");
    ASSERT_FAILS(quern_builder_finish(builder, NULL, &ratings, NULL, &err), QUERN_EINPUT,
                 "no ratings");
    ASSERT_FAILS(quern_builder_add(builder, "a", "b", 1, 0, &err), QUERN_EINVAL, "only be freed");
    ASSERT_FAILS(quern_builder_finish(builder, NULL, &ratings, NULL, &err), QUERN_EINVAL,
                 "only be freed");
    quern_builder_free(builder);
}
END_TEST

START_TEST(unusable_options_are_refused_at_once)
{
    quern_builder *builder;
    quern_builder_options options = default_options();
    options.spill_directory = "absent";
    ASSERT_FAILS(quern_builder_create(&options, &builder, &err), QUERN_EIO, "file in absent");
    options.codec = (quern_codec)9;
    ASSERT_FAILS(quern_builder_create(&options, &builder, &err), QUERN_EINVAL, "not a codec");
    options.duplicates = (quern_duplicates)9;
    ASSERT_FAILS(quern_builder_create(&options, &builder, &err), QUERN_EINVAL, "not a policy");
    ck_assert_ptr_null(builder);
}
END_TEST

static bool refuse(const quern_progress *progress, void *user)
{
    (void)user;
    return strcmp(progress->phase, "writing ids") != 0;
}

START_TEST(a_failed_finish_leaves_the_old_file)
{
    static const struct {
        quern_builder_options options;
        quern_status status;
        const char *words;
    } cases[] = {
        {{.duplicates = QUERN_DUPLICATES_ERROR}, QUERN_EINPUT, "'ann' has 2 ratings of item 'x'"},
        {{.duplicates = QUERN_DUPLICATES_SUM}, QUERN_ELIMIT, "more than a float"},
        {{.min_user_ratings = 2}, QUERN_EINPUT, "no ratings are left"},
        {{.progress = refuse}, QUERN_ECANCELLED, "cancelled"}};
    struct row rows[] = {{"ann", "x", FLT_MAX}, {"bob", "x", 1}, {"ann", "x", FLT_MAX}};
    quern_builder_options options = cases[_i].options;
    options.size = sizeof options;
    quern_builder *builder;
    write_file("out.qrn", "old", 3);
    ASSERT_OK(quern_builder_create(&options, &builder, &err));
    table_add(&(struct table){rows, 3}, builder);
    ASSERT_FAILS(quern_builder_finish(builder, "out.qrn", NULL, NULL, &err), cases[_i].status,
                 cases[_i].words);
    quern_builder_free(builder);
    size_t size;
    char *left = read_file("out.qrn", &size);
    ck_assert_str_eq(left, "old");
    ck_assert_int_eq(count_files(), 1);
    free(left);
}
END_TEST

START_TEST(a_full_spill_disk_ends_the_builder)
{
    static const int64_t ids[50000];
    quern_builder_options options = default_options();
    options.memory = 1;
    options.spill_directory = ".";
    quern_builder *builder;
    struct rlimit usual;
    ASSERT_OK(quern_builder_create(&options, &builder, &err));
    ck_assert(getrlimit(RLIMIT_FSIZE, &usual) == 0 && signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, usual.rlim_max});
    const quern_status st =
        quern_builder_add_integers(builder, ids, ids, NULL, NULL, QUERN_LENGTH(ids), &err);
    setrlimit(RLIMIT_FSIZE, &usual);
    ASSERT_FAILS(st, QUERN_EIO, "cannot write the temporary file");
    ASSERT_FAILS(quern_builder_finish(builder, "out.qrn", NULL, NULL, &err), QUERN_EINVAL,
                 "only be freed");
    ck_assert_int_eq(count_files(), 0);
    quern_builder_free(builder);
}
END_TEST

START_TEST(grids_suit_their_data)
{
    static const struct {
        uint64_t ratings;
        uint32_t ids[2], blocks[2];
    } cases[] = {{1, {1, 1}, {1, 1}},
                 {90000, {16000, 10000}, {12, 4}},
                 {9000000, {69878, 10677}, {64, 64}},
                 {90000000, {480189, 17770}, {384, 128}},
                 {45000000, {2000000, 500000}, {256, 128}},
                 {UINT64_C(1) << 40, {INT32_MAX, INT32_MAX}, {32768, 128}}};
    for (size_t k = 0; k < QUERN_LENGTH(cases); k++) {
        uint32_t blocks[2];
        quern_plan_shape(cases[k].ratings, cases[k].ids, blocks);
        ck_assert_uint_eq(blocks[QUERN_USERS], cases[k].blocks[QUERN_USERS]);
        ck_assert_uint_eq(blocks[QUERN_ITEMS], cases[k].blocks[QUERN_ITEMS]);
    }
}
END_TEST

START_TEST(blocks_weigh_the_same)
{
    const struct table table = table_random(5, (struct table_shape){40000, 9000, 900, 5, 0, 0});
    quern_ratings *ratings = table_build(&table, NULL, NULL);
    struct quern_grid grid;
    ASSERT_OK(quern_ratings_grid(ratings, &grid, &err));
    for (quern_side side = QUERN_USERS; side <= QUERN_ITEMS; side++) {
        const uint32_t *counts, *starts = grid.starts[side];
        const double even = (double)quern_ratings_describe(ratings)->count / grid.blocks[side];
        ASSERT_OK(quern_ratings_counts(ratings, side, &counts, &err));
        ck_assert_uint_gt(grid.blocks[side], 2);
        for (uint32_t block = 0; block < grid.blocks[side]; block++) {
            double load = 0;
            for (uint32_t i = starts[block]; i < starts[block + 1]; i++)
                load += counts[i];
            ck_assert_double_eq_tol(load, even, 2);
        }
    }
    quern_ratings_close(ratings);
    table_free(table);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, every_rating_comes_back, 0, 2 * QUERN_LENGTH(shapes));
    tcase_add_test(tests, extreme_values_and_times_come_back);
    tcase_add_test(tests, statistics_survive_a_large_offset);
    tcase_add_loop_test(tests, repeats_give_the_file_that_clean_input_would, 0, 6);
    tcase_add_loop_test(tests, by_default_ratings_keep_the_last_and_counts_add_up, 0, 2);
    tcase_add_test(tests, minimum_counts_hold_for_all_that_remain);
    tcase_add_loop_test(tests, a_long_chain_of_rare_ids_falls_at_once, 0, 2);
    tcase_add_test(tests, ids_are_exact_bytes);
    tcase_add_test(tests, integers_become_their_decimal_text);
    tcase_add_test(tests, a_refused_call_adds_nothing);
    tcase_add_test(tests, unusable_options_are_refused_at_once);
    tcase_add_loop_test(tests, a_failed_finish_leaves_the_old_file, 0, 4);
    tcase_add_test(tests, a_full_spill_disk_ends_the_builder);
    tcase_add_test(tests, grids_suit_their_data);
    tcase_add_test(tests, blocks_weigh_the_same);
}
