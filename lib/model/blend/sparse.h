/* Adding up the links of a blend's file, for all items or for one. */
#ifndef QUERN_MODEL_BLEND_SPARSE_H
#define QUERN_MODEL_BLEND_SPARSE_H

#include "model/blend/file.h"

/* A query's sparse part, in a thread's scratch memory. */
struct quern_sparse {
    size_t *count;
    float *vector, *sums; /* [QUERN_BLEND_RANK], [items] */
    uint32_t *touched;    /* [items + 1] */
    bool *marked;         /* [items] */
};

/* Returns the new number of touched items. Links to items that do not exist are passed over. */
static inline size_t quern_sparse_scatter(struct quern_sparse sparse, size_t count,
                                          struct quern_stored_links links, float weight,
                                          uint32_t items)
{
    for (size_t k = 0; k < links.count; k++) {
        const uint32_t item = links.items[k];
        if (item >= items) continue;
        sparse.touched[count] = item;
        count += !sparse.marked[item];
        sparse.marked[item] = true;
        sparse.sums[item] += weight * links.weights[k];
    }
    return count;
}

/* Adds `weight` times the link from `row` to `item`, if there is one. */
static inline quern_status quern_blend_add_link(const quern_model *model,
                                                enum quern_graph_name graph, uint32_t row,
                                                uint32_t item, float weight, float *sum,
                                                quern_error *err)
{
    struct quern_stored_links links;
    size_t at = 0;
    QUERN_CHECK(quern_blend_links(model, graph, row, &links, err));
    for (size_t left = links.count; left > 1; left -= left / 2)
        at += links.items[at + left / 2] <= item ? left / 2 : 0;
    if (links.count > 0 && links.items[at] == item) *sum += weight * links.weights[at];
    return QUERN_OK;
}

#endif
