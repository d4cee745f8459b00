/* Keeping the heaviest links of each row of an items x items matrix that is never held whole. */
#ifndef QUERN_SOLVERS_NEIGHBOURS_GRAPH_H
#define QUERN_SOLVERS_NEIGHBOURS_GRAPH_H

#include "model/blend/parts.h"

/* The two widths that a graph can have. A wide row begins with the links of the narrow one. */
enum { QUERN_NARROW_GRAPH = 100, QUERN_WIDE_GRAPH = 300 };

/* Moves the `kept` heaviest links to the front, in no order. No weight may be NAN. */
void quern_links_select(struct quern_link *links, size_t count, size_t kept);

/* One row, as it is added up. */
struct quern_row_sums {
    float *sums;       /* [items] */
    uint32_t *touched; /* [items + 1] */
    size_t count;
};

/* The weight must not be negative. */
static inline void quern_row_sums_add(struct quern_row_sums *row, uint32_t item, float weight)
{
    const float before = row->sums[item];
    row->touched[row->count] = item;
    row->count += (size_t)(before == 0) & (size_t)(weight > 0);
    row->sums[item] = before + weight;
}

struct quern_graph_recipe {
    const char *phase;
    uint32_t items, width;
    const float *popularity; /* [items] */
    /* Room for a row's links, which need not exceed `width`; and adding them up. Threads call these
     * at once. */
    uint64_t (*bound)(const void *context, uint32_t item);
    void (*add_row)(const void *context, uint32_t item, struct quern_row_sums *row);
    const void *context;
    uint32_t features; /* if not 0, the rows are so many features, and not the items */
};

/* No item is linked to itself. The result does not depend on the number of threads. Release the
 * graph after a failure too. */
quern_status quern_graph_build(struct quern_graph *graph, const struct quern_graph_recipe *recipe,
                               const struct quern_job *job, quern_error *err);

#endif
