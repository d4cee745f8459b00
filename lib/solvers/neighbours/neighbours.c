#include "solvers/neighbours/neighbours.h"

static uint64_t bound(const void *context, uint32_t item)
{
    const struct quern_pair_rows *sides = context, *items = &sides[QUERN_ITEMS];
    const uint64_t *starts = sides[QUERN_USERS].starts;
    uint64_t total = 0;
    for (uint64_t at = items->starts[item];
         at < items->starts[item + 1] && total < QUERN_WIDE_GRAPH; at++)
        total += starts[items->others[at] + 1] - starts[items->others[at]] - 1;
    return total;
}

static void add_row(const void *context, uint32_t item, struct quern_row_sums *sums)
{
    const struct quern_pair_rows *sides = context;
    const struct quern_pair_rows users = sides[QUERN_USERS], items = sides[QUERN_ITEMS];
    struct quern_row_sums row = *sums;
    for (uint64_t at = items.starts[item]; at < items.starts[item + 1]; at++) {
        const float weight = items.values[at];
        const uint64_t first = users.starts[items.others[at]];
        const uint64_t end = users.starts[items.others[at] + 1];
        for (uint64_t k = first; k < end; k++)
            quern_row_sums_add(&row, users.others[k], weight * users.values[k]);
    }
    *sums = row;
}

quern_status quern_neighbours_find(struct quern_graph *graph,
                                   const struct quern_pairs_matrix *pairs, uint32_t width,
                                   const struct quern_job *job, quern_error *err)
{
    const struct quern_graph_recipe recipe = {"finding neighbours",
                                              pairs->sides[QUERN_ITEMS].count,
                                              width,
                                              pairs->popularity,
                                              bound,
                                              add_row,
                                              pairs->sides};
    return quern_graph_build(graph, &recipe, job, err);
}
