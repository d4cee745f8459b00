/* Gathering ratings into quads and packing those loses none, and invents none. */
#include "support.h"

#include "base/random.h"
#include "solvers/sgd/packed.h"
#include "solvers/sgd/quads.h"
#include "solvers/sgd/schedule.h"

#include <string.h>

enum { FIRST_USER = 70000, CHUNKS = 16, ROOM = QUERN_CHUNK_RATINGS + 64 };

/* Each rating has an item of its own, by which it is known again. */
static struct {
    uint32_t user, unseen;
    float value;
} given[CHUNKS * QUERN_CHUNK_RATINGS];

static void tick_off(struct quern_sgd_ratings ratings, struct quern_chunk *chunk)
{
    const uint32_t group = ratings.in_quads ? QUERN_QUAD_RATINGS : 1;
    for (uint32_t left = ratings.count; left > 0; left -= ratings.count) {
        struct quern_piece *piece;
        ratings.count = left < QUERN_CHUNK_RATINGS ? left : QUERN_CHUNK_RATINGS;
        ASSERT_OK(quern_piece_pack(&ratings, chunk, &piece, &err));
        const struct quern_sgd_ratings back = quern_piece_unpack(piece, chunk);
        ck_assert(back.count == ratings.count && back.in_quads == ratings.in_quads);
        for (uint32_t k = 0; k < back.count; k++) {
            const uint32_t item = back.items[k];
            if (item != ratings.items[k] || given[item].user != back.users[k / group] ||
                given[item].value != back.values[k] || given[item].unseen-- != 1)
                ck_abort_msg("the rating of item %u is wrong", item);
        }
        quern_pieces_free(piece);
        ratings.users += ratings.count / group;
        ratings.items += ratings.count;
        ratings.values += ratings.count;
    }
}

START_TEST(every_rating_comes_back_once)
{
    static uint32_t users[ROOM], items[ROOM], scratch[ROOM];
    static float values[ROOM];
    const uint32_t user_count = (uint32_t[]){1, 7, 1000, 100000}[_i % 4];
    const uint32_t starts[] = {FIRST_USER - 1, FIRST_USER, FIRST_USER + user_count};
    const struct quern_grid grid = {.blocks = {2, 1}, .starts = {starts}};
    struct quern_chunk chunk = {
        .users = users, .items = items, .values = values, .scratch = scratch};
    struct quern_random random = quern_random_stream(5, (uint64_t)_i);
    struct quern_quads quads;
    uint32_t added = 0, taken = 0;
    ASSERT_OK(quern_quads_init(&quads, &grid, &err));
    quads.first_user = FIRST_USER;
    for (int c = 0; c < CHUNKS; c++) {
        chunk.count = _i < 4 ? QUERN_CHUNK_RATINGS : (uint32_t)quern_random_below(&random, 300);
        for (uint32_t k = 0; k < chunk.count; k++, added++) {
            const double draw = quern_random_uniform(&random);
            users[k] = given[added].user =
                FIRST_USER + (uint32_t)((k + draw) * user_count / chunk.count);
            values[k] = given[added].value =
                _i % 3 ? (float)(added % 10 + 1) / 2 : (float)(draw - 0.5);
            items[k] = added;
            given[added].unseen = 1;
        }
        if (quern_quads_add(&quads, &chunk) && c < CHUNKS - 1) continue;
        struct quern_sgd_ratings whole, rest;
        quern_quads_take(&quads, &whole, &rest);
        ck_assert_uint_lt(rest.count, (uint64_t)QUERN_QUAD_RATINGS * user_count);
        tick_off(whole, &chunk);
        tick_off(rest, &chunk);
        taken += whole.count + rest.count;
    }
    ck_assert_uint_eq(taken, added);
    quern_quads_release(&quads);
}
END_TEST

START_TEST(cells_leave_a_column_for_every_worker)
{
    const quern_ratings_info info = {.count = 90000000, .users = 70000, .item_blocks = 64};
    quern_train_options options = {.loss = QUERN_LOSS_SQUARED, .rank = 16, .batch_size = 16};
    const unsigned workers = 1U << _i;
    ck_assert_uint_ge(64 / quern_cell_shape(&info, &options, workers, true).span, workers);
    options.schedule = QUERN_SCHEDULE_STRATA;
    const struct quern_cell_shape strata = quern_cell_shape(&info, &options, workers, _i % 2);
    ck_assert(strata.span == 1 && strata.joins && strata.is_kept == _i % 2);
    options.batch_size = 1;
    ck_assert(!quern_cell_shape(&info, &options, workers, true).joins);
}
END_TEST

void test_suite(TCase *tests)
{
    tcase_add_loop_test(tests, every_rating_comes_back_once, 0, 8);
    tcase_add_loop_test(tests, cells_leave_a_column_for_every_worker, 0, 7);
}
