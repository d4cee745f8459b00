#include "solvers/sgd/negatives.h"

#include "solvers/row_solver.h"

#include <math.h>

static uint64_t tickets_for(const struct quern_rivals *rivals, double ratings)
{
    const quern_ratings_info *info = rivals->trainer->info;
    return (uint64_t)quern_tickets(rivals->skew, ratings, info->items, info->count);
}

quern_status quern_rivals_init(struct quern_rivals *rivals, const struct quern_trainer *trainer,
                               double skew, quern_error *err)
{
    const quern_ratings_info *info = trainer->info;
    const uint32_t *counts = trainer->counts[QUERN_ITEMS];
    const uint32_t *starts = trainer->grid.starts[QUERN_ITEMS];
    uint64_t total = 0;
    *rivals = (struct quern_rivals){.trainer = trainer, .skew = skew};
    for (uint32_t item = 0; item < info->items; item++)
        total += tickets_for(rivals, counts[item]);
    QUERN_CHECK(QUERN_NEW_ALIGNED(rivals->tickets, total, err));
    QUERN_CHECK(QUERN_NEW(rivals->block_starts, info->item_blocks + 1, err));
    uint32_t *next = rivals->tickets;
    for (uint32_t block = 0; block < info->item_blocks; block++) {
        for (uint32_t item = starts[block]; item < starts[block + 1]; item++)
            for (uint64_t left = tickets_for(rivals, counts[item]); left > 0; left--)
                *next++ = item;
        rivals->block_starts[block + 1] = (uint64_t)(next - rivals->tickets);
    }
    return QUERN_OK;
}

void quern_rivals_release(struct quern_rivals *rivals)
{
    quern_free(rivals->tickets);
    quern_free(rivals->block_starts);
}

double quern_rivals_expected(const struct quern_rivals *rivals, double ratings)
{
    const quern_ratings_info *info = rivals->trainer->info;
    return (double)info->count * (double)tickets_for(rivals, ratings) /
           (double)rivals->block_starts[info->item_blocks];
}

void quern_rivals_shift(const struct quern_rivals *rivals, float sign, float *biases)
{
    const uint32_t *counts = rivals->trainer->counts[QUERN_ITEMS];
    for (uint32_t item = 0; item < rivals->trainer->info->items; item++)
        biases[item] += sign * logf((float)tickets_for(rivals, counts[item]));
}

void quern_rivals_draw(const struct quern_rivals *rivals, const uint32_t *pair,
                       struct quern_random random, uint32_t count, uint32_t *out)
{
    const uint64_t *starts = rivals->block_starts;
    uint64_t first[2] = {0, 0}, size[2] = {starts[rivals->trainer->info->item_blocks], 0};
    for (int i = 0; pair && i < 2; i++) {
        first[i] = starts[pair[i]];
        size[i] = starts[pair[i] + 1] - first[i];
    }
    for (uint32_t k = 0; k < count; k++) {
        const uint64_t draw = quern_random_below(&random, size[0] + size[1]);
        out[k] = rivals->tickets[draw < size[0] ? first[0] + draw : first[1] + draw - size[0]];
    }
}
