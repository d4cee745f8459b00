#include "solvers/neighbours/pairs.h"

#include "base/alloc.h"
#include "base/sizes.h"

#include <math.h>

/* With powers of a half this would be the normalized adjacency matrix of graph filters. That makes
 * too much of users and items with a pair or two, which are mostly chance. */
static const float USER_POWER = -.3F, ITEM_POWER = -.4F;

float quern_item_damping(float popularity)
{
    return powf(fmaxf(popularity, 1), ITEM_POWER);
}

quern_status quern_pair_rows_alloc(struct quern_pair_rows *rows, uint32_t count, uint64_t total,
                                   quern_error *err)
{
    rows->count = count;
    QUERN_CHECK(QUERN_NEW(rows->starts, count + 1ULL, err));
    QUERN_CHECK(QUERN_NEW_ALIGNED(rows->others, total, err));
    return QUERN_NEW_ALIGNED(rows->values, total, err);
}

void quern_pair_rows_release(struct quern_pair_rows *rows)
{
    quern_free(rows->starts);
    quern_free(rows->others);
    quern_free(rows->values);
    quern_free(rows->places);
    *rows = (struct quern_pair_rows){0};
}

static uint64_t wanted_end(const struct quern_sparse_view *view, uint32_t row)
{
    return !view->wanted || view->wanted[row] ? view->ends[row] : view->starts[row];
}

quern_status quern_pair_rows_transpose(struct quern_pair_rows *to, struct quern_sparse_view from,
                                       const struct quern_job *job, quern_error *err)
{
    *to = (struct quern_pair_rows){.count = from.columns};
    QUERN_CHECK(QUERN_NEW(to->starts, to->count + 2ULL, err));
    /* A row's start lies one further on until its pairs are filed. */
    uint64_t *next = to->starts + 1;
    for (uint32_t row = 0; row < from.rows; row++)
        for (uint64_t at = from.starts[row], end = wanted_end(&from, row); at < end; at++)
            next[from.others[at] + 1]++;
    for (uint32_t column = 0; column < to->count; column++)
        next[column + 1] += next[column];
    QUERN_CHECK(QUERN_NEW_ALIGNED(to->others, next[to->count], err));
    QUERN_CHECK(from.values ? QUERN_NEW_ALIGNED(to->values, next[to->count], err)
                            : QUERN_NEW_ALIGNED(to->places, next[to->count], err));
    for (uint32_t row = 0; row < from.rows; row++) {
        const uint64_t start = from.starts[row], end = wanted_end(&from, row);
        QUERN_CHECK(quern_job_tick(job, "listing pairs", row, from.rows, err));
        for (uint64_t at = start; at < end; at++) {
            const uint64_t filed = next[from.others[at]]++;
            to->others[filed] = row;
            if (from.values)
                to->values[filed] = from.values[at];
            else
                to->places[filed] = (uint32_t)(at - start);
        }
    }
    return QUERN_OK;
}

/* Fills the user's row, but for the items' damping. */
static void list_user(struct quern_pairs_matrix *pairs, const struct quern_blend *blend,
                      const struct quern_events *histories, uint32_t user, size_t depth)
{
    struct quern_pair_rows *users = &pairs->sides[QUERN_USERS];
    const uint64_t start = users->starts[user];
    uint64_t end = start;
    float sum = 0;
    for (uint64_t at = histories->starts[user]; at < histories->ends[user] && end - start < depth;
         at++) {
        const uint32_t item = histories->items[at];
        const float strength = quern_blend_strength(blend, histories->amounts[at]);
        if (!(strength > 0)) continue;
        users->others[end] = item;
        users->values[end++] = strength;
        pairs->popularity[item] += strength;
        sum += strength;
    }
    users->starts[user + 1] = end;
    const float damping = powf(fmaxf(sum, 1), USER_POWER);
    for (uint64_t at = start; at < end; at++)
        users->values[at] *= damping;
}

quern_status quern_pairs_init(struct quern_pairs_matrix *pairs, const struct quern_blend *blend,
                              const struct quern_events *histories, size_t depth,
                              const struct quern_job *job, quern_error *err)
{
    struct quern_pair_rows *users = &pairs->sides[QUERN_USERS];
    const uint32_t items = histories->item_count;
    float *dampings = NULL;
    uint64_t total = 0;
    quern_status st;
    *pairs = (struct quern_pairs_matrix){0};
    for (uint32_t user = 0; user < histories->users; user++)
        total += quern_min(quern_events_length(histories, user), depth);
    QUERN_TRY(quern_pair_rows_alloc(users, histories->users, total, err));
    QUERN_TRY(QUERN_NEW(pairs->popularity, items, err));
    QUERN_TRY(QUERN_NEW(dampings, items, err));
    for (uint32_t user = 0; user < users->count; user++) {
        QUERN_TRY(quern_job_tick(job, "listing pairs", user, users->count, err));
        list_user(pairs, blend, histories, user, depth);
    }
    for (uint32_t item = 0; item < items; item++)
        dampings[item] = quern_item_damping(pairs->popularity[item]);
    for (uint64_t at = 0; at < users->starts[users->count]; at++)
        users->values[at] *= dampings[users->others[at]];
    st = quern_pair_rows_transpose(&pairs->sides[QUERN_ITEMS],
                                   quern_pair_rows_view(users, items, NULL), job, err);
done:
    quern_free(dampings);
    return st;
}

void quern_pairs_release(struct quern_pairs_matrix *pairs)
{
    for (int side = 0; side < 2; side++)
        quern_pair_rows_release(&pairs->sides[side]);
    quern_free(pairs->popularity);
    *pairs = (struct quern_pairs_matrix){0};
}
