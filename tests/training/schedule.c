/* The two schedules, with more workers than a test machine has cores. */
#include "support.h"
#include "training/simulation.h"

#include "base/random.h"

/* Sizes within a tenth of one another, but that column 0 has `hot` of all the ratings. */
static struct simulation run(quern_schedule schedule, uint32_t rows, uint32_t columns, double hot,
                             unsigned workers)
{
    static double sizes[192 * 64];
    struct quern_random random = quern_random_stream(rows, workers);
    for (uint32_t tile = 0; tile < rows * columns; tile++) {
        sizes[tile] = 0.95 + 0.1 * quern_random_uniform(&random);
        if (hot > 0 && tile % columns == 0) sizes[tile] *= hot / (1 - hot) * (columns - 1);
    }
    return simulate(schedule, rows, columns, sizes, workers);
}

START_TEST(every_tile_runs_once_and_strata_keep_their_order)
{
    const uint32_t columns = 1U << _i % 5, rows = columns * (1 + (uint32_t)_i % 3);
    const unsigned workers = 1 + (unsigned)_i * 7 % 20;
    const struct simulation strata = run(QUERN_SCHEDULE_STRATA, rows, columns, 0, workers);
    ck_assert(strata.each_once && strata.in_order && strata.contended == 0);
    ck_assert(run(QUERN_SCHEDULE_HOGWILD, rows, columns, 0, workers).each_once);
}
END_TEST

START_TEST(workers_stay_busy_apart_and_on_their_rows)
{
    const unsigned workers = 2U << _i;
    const struct simulation hogwild = run(QUERN_SCHEDULE_HOGWILD, 64, 64, 0, workers);
    const struct simulation strata = run(QUERN_SCHEDULE_STRATA, 64, 64, 0, workers);
    ck_assert_double_gt(hogwild.busy, 0.98);
    ck_assert_double_gt(hogwild.stays, 0.95);
    ck_assert_double_lt(hogwild.contended, workers < 64 ? 0.1 : 0.7);
    ck_assert_double_gt(strata.busy, 0.95);
    if (workers == 2) ck_assert_double_gt(strata.stays, 0.9);
}
END_TEST

START_TEST(hogwild_serves_64_workers_though_one_item_has_a_third)
{
    const uint32_t rows = _i == 0 ? 64 : 192;
    ck_assert_double_gt(run(QUERN_SCHEDULE_HOGWILD, rows, 64, 1.0 / 3, 64).busy, 0.95);
    /* What a schedule that keeps workers apart is bound to. */
    ck_assert_double_lt(run(QUERN_SCHEDULE_STRATA, rows, 64, 1.0 / 3, 64).busy, 3.1 / 64);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, every_tile_runs_once_and_strata_keep_their_order, 0, 15);
    tcase_add_loop_test(tests, workers_stay_busy_apart_and_on_their_rows, 0, 6);
    tcase_add_loop_test(tests, hogwild_serves_64_workers_though_one_item_has_a_third, 0, 2);
}
