#include "solvers/neighbours/neighbours.h"

#include "base/alloc.h"

enum { WINDOW = 8 }; /* places on either side of an event */

static const float DECAY = .7F;    /* from one place to the next */
static const float BACKWARD = .3F; /* what came before says less about what comes next */

struct sequences {
    const struct quern_blend *blend;
    const struct quern_events *events;
    struct quern_pair_rows occurrences; /* of each item: a user, and a place in that row */
    float *dampings;                    /* [items] */
};

static uint64_t bound(const void *context, uint32_t item)
{
    const uint64_t *starts = ((const struct sequences *)context)->occurrences.starts;
    return (starts[item + 1] - starts[item]) * 2 * WINDOW;
}

/* That an event took place matters here, and not its size. */
static float liking(const struct sequences *all, uint64_t at)
{
    const float amount = all->events->amounts[at];
    if (all->blend->counts) return amount > 0 ? 1 : 0;
    return quern_blend_strength(all->blend, amount);
}

static void add_link(const struct sequences *all, uint64_t from, uint64_t to, float weight,
                     struct quern_row_sums *row)
{
    const int64_t *times = all->events->times;
    const uint32_t other = all->events->items[to];
    if (times[to] <= times[from]) weight *= times[to] < times[from] ? BACKWARD : (1 + BACKWARD) / 2;
    quern_row_sums_add(row, other, weight * liking(all, to) * all->dampings[other]);
}

static void add_row(const void *context, uint32_t item, struct quern_row_sums *row)
{
    const struct sequences *all = context;
    const struct quern_pair_rows *occurrences = &all->occurrences;
    for (uint64_t k = occurrences->starts[item]; k < occurrences->starts[item + 1]; k++) {
        const uint64_t start = all->events->starts[occurrences->others[k]];
        const uint64_t end = all->events->ends[occurrences->others[k]];
        const uint64_t at = start + occurrences->places[k];
        float weight = liking(all, at) * all->dampings[item];
        for (uint64_t distance = 1; distance <= WINDOW; distance++) {
            if (at >= start + distance) add_link(all, at, at - distance, weight, row);
            if (at + distance < end) add_link(all, at, at + distance, weight, row);
            weight *= DECAY;
        }
    }
}

quern_status quern_followers_find(struct quern_graph *graph, const struct quern_blend *blend,
                                  const struct quern_events *events, const float *popularity,
                                  uint32_t width, const struct quern_job *job, quern_error *err)
{
    struct sequences all = {blend, events};
    const struct quern_graph_recipe recipe = {
        "finding what follows what", events->item_count, width, popularity, bound, add_row, &all};
    const struct quern_sparse_view rows = {events->users, events->item_count, events->starts,
                                           events->ends, events->items};
    quern_status st;
    QUERN_TRY(QUERN_NEW(all.dampings, events->item_count, err));
    for (uint32_t item = 0; item < events->item_count; item++)
        all.dampings[item] = quern_item_damping(popularity[item]);
    QUERN_TRY(quern_pair_rows_transpose(&all.occurrences, rows, job, err));
    st = quern_graph_build(graph, &recipe, job, err);
done:
    quern_pair_rows_release(&all.occurrences);
    quern_free(all.dampings);
    return st;
}
