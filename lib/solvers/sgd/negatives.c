#include "solvers/sgd/negatives.h"

#include "solvers/row_solver.h"

#include <math.h>

static uint64_t tickets_for(const struct quern_negatives *negatives, double ratings)
{
    const quern_ratings_info *info = negatives->problem->info;
    return (uint64_t)quern_tickets(negatives->skew, ratings, info->items, info->count);
}

quern_status quern_negatives_init(struct quern_negatives *negatives,
                                  const struct quern_problem *problem, double skew,
                                  quern_error *err)
{
    const quern_ratings_info *info = problem->info;
    const uint32_t *counts = problem->counts[QUERN_ITEMS];
    const uint32_t *starts = problem->grid.starts[QUERN_ITEMS];
    uint64_t total = 0;
    *negatives = (struct quern_negatives){.problem = problem, .skew = skew};
    for (uint32_t item = 0; item < info->items; item++)
        total += tickets_for(negatives, counts[item]);
    QUERN_CHECK(QUERN_NEW_ALIGNED(negatives->tickets, total, err));
    QUERN_CHECK(QUERN_NEW(negatives->block_starts, info->item_blocks + 1, err));
    uint32_t *next = negatives->tickets;
    for (uint32_t block = 0; block < info->item_blocks; block++) {
        for (uint32_t item = starts[block]; item < starts[block + 1]; item++)
            for (uint64_t left = tickets_for(negatives, counts[item]); left > 0; left--)
                *next++ = item;
        negatives->block_starts[block + 1] = (uint64_t)(next - negatives->tickets);
    }
    return QUERN_OK;
}

void quern_negatives_release(struct quern_negatives *negatives)
{
    quern_free(negatives->tickets);
    quern_free(negatives->block_starts);
}

double quern_negatives_expected(const struct quern_negatives *negatives, double ratings)
{
    const quern_ratings_info *info = negatives->problem->info;
    return (double)info->count * (double)tickets_for(negatives, ratings) /
           (double)negatives->block_starts[info->item_blocks];
}

void quern_negatives_shift(const struct quern_negatives *negatives, float sign, float *biases)
{
    const uint32_t *counts = negatives->problem->counts[QUERN_ITEMS];
    for (uint32_t item = 0; item < negatives->problem->info->items; item++)
        biases[item] += sign * logf((float)tickets_for(negatives, counts[item]));
}

void quern_negatives_draw(const struct quern_negatives *negatives, const uint32_t *pair,
                          struct quern_random *random, uint32_t count, uint32_t *out)
{
    const uint64_t *starts = negatives->block_starts;
    uint64_t first[2] = {0, 0}, size[2] = {starts[negatives->problem->info->item_blocks], 0};
    for (int i = 0; pair && i < 2; i++) {
        first[i] = starts[pair[i]];
        size[i] = starts[pair[i] + 1] - first[i];
    }
    for (uint32_t k = 0; k < count; k++) {
        const uint64_t draw = quern_random_below(random, size[0] + size[1]);
        out[k] = negatives->tickets[draw < size[0] ? first[0] + draw : first[1] + draw - size[0]];
    }
}
