/* The same ratings give the same bytes, whatever the threads, the lanes and the memory. */
#include "base/error.h"
#include "base/workers.h"
#include "ratings/table.h"

enum { PIECE = 700, CALL = 300, THREADS = 4 };

static const struct table_shape shape = {70000, 5000, 400, 10, 1, 3};

struct pouring {
    const struct table *table;
    quern_builder *builder;
};

/* Takes the pieces from last to first, so only their ordinals give the order of input. */
static quern_status pour_piece(void *context, uint64_t index, unsigned lane, quern_error *error)
{
    const struct pouring *pouring = context;
    const uint64_t ordinal = pouring->table->count / PIECE - 1 - index;
    const struct row *row = pouring->table->rows + ordinal * PIECE;
    quern_id users[CALL], items[CALL];
    float values[CALL];
    int64_t times[CALL];
    quern_builder_rows rows = {0, users, items, values, times};
    for (size_t k = 0; k < PIECE; k++, row++) {
        users[rows.count] = quern_id_of(row->user);
        items[rows.count] = quern_id_of(row->item);
        values[rows.count] = row->value;
        times[rows.count++] = row->time;
        if (rows.count < CALL && k + 1 < PIECE) continue;
        QUERN_CHECK(quern_builder_add_rows(pouring->builder, lane, ordinal, &rows, error));
        rows.count = 0;
    }
    return QUERN_OK;
}

static quern_ratings *build_on_threads(const struct table *table,
                                       const quern_builder_options *options,
                                       quern_builder_report *report)
{
    struct pouring pouring = {table, NULL};
    struct quern_workers *workers;
    quern_ratings *ratings;
    ASSERT_OK(quern_builder_create(options, &pouring.builder, &err));
    ASSERT_OK(quern_workers_create(THREADS, 0, &workers, &err));
    ASSERT_OK(quern_workers_for(workers, table->count / PIECE, pour_piece, &pouring, &err));
    ASSERT_OK(quern_builder_finish(pouring.builder, "out.qrn", &ratings, report, &err));
    quern_workers_free(workers);
    quern_builder_free(pouring.builder);
    return ratings;
}

START_TEST(building_is_repeatable)
{
    static const uint64_t limits[] = {1, 600000, 0};
    const struct table table = table_random(1, shape);
    quern_builder_options options = default_options();
    options.timed = true;
    options.threads = 1;
    options.duplicates = _i % 2 ? QUERN_DUPLICATES_KEEP : QUERN_DUPLICATES_LAST;
    options.min_user_ratings = _i / 2 ? 5 : 0;
    options.codec = _i % 2 ? QUERN_CODEC_LZ4 : QUERN_CODEC_NONE;
    quern_ratings *plain = table_build(&table, &options, NULL);
    options.threads = THREADS;
    options.spill_directory = ".";
    for (size_t k = 0; k < sizeof limits / sizeof *limits; k++) {
        quern_builder_report report = {.size = sizeof report};
        options.memory = limits[k];
        quern_ratings *ratings = build_on_threads(&table, &options, &report);
        assert_same_bytes(ratings, plain);
        ck_assert_int_eq(report.spilled_bytes > 0, options.memory > 0);
        ck_assert_uint_gt(report.repeats, 1000);
        ck_assert_int_eq(count_files(), 1);
        quern_ratings_close(ratings);
    }
    quern_ratings_close(plain);
    table_free(table);
}
END_TEST

START_TEST(splitting_is_repeatable)
{
    const struct table table = table_random(2, shape);
    quern_builder_options building = default_options();
    building.timed = true;
    building.duplicates = QUERN_DUPLICATES_KEEP;
    quern_ratings *whole = table_build(&table, &building, NULL), *plain[2], *spilled[2];
    quern_split_options options;
    quern_split_options_init(&options, sizeof options);
    options.method = (quern_split_method)_i;
    options.threads = 1;
    ASSERT_OK(quern_ratings_split(whole, &options, NULL, NULL, &plain[0], &plain[1], &err));
    options.threads = THREADS;
    options.memory = 200000;
    options.spill_directory = ".";
    ASSERT_OK(quern_ratings_split(whole, &options, "a", "b", &spilled[0], &spilled[1], &err));
    for (int set = 0; set < 2; set++) {
        assert_same_bytes(plain[set], spilled[set]);
        quern_ratings_close(plain[set]);
        quern_ratings_close(spilled[set]);
    }
    quern_ratings_close(whole);
    table_free(table);
}
END_TEST

START_TEST(many_threads_build_a_tiny_file)
{
    struct row row = {"a", "x", 3};
    quern_builder_options options = default_options();
    options.threads = 256;
    quern_ratings *ratings = table_build(&(struct table){&row, 1}, &options, NULL);
    assert_holds(ratings, &(struct table){&row, 1});
    quern_ratings_close(ratings);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, building_is_repeatable, 0, 4);
    tcase_add_loop_test(tests, splitting_is_repeatable, 0, 3);
    tcase_add_test(tests, many_threads_build_a_tiny_file);
}
