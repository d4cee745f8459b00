#include "solvers/neighbours/graph.h"

#include "base/sizes.h"

#include <math.h>
#include <string.h>

enum { ITEMS_PER_TASK = 32 };

/* Blends lean toward popular items, so links to those are the likelier to matter. */
static const float FAVOUR_POWER = .15F;

struct space {
    struct quern_row_sums row;
    struct quern_link *choice; /* [items] */
};

struct building {
    const struct quern_graph_recipe *recipe;
    struct quern_graph *graph;
    uint32_t *lengths;
    float *favours;
    struct space *spaces; /* by worker */
};

/* Quickselect. Partitioning has no branch on the
 * weights, and sets equal ones apart, as a row may have thousands of them. */
void quern_links_select(struct quern_link *links, size_t count, size_t kept)
{
    while (kept > 0 && kept < count) {
        const float a = links[0].weight, b = links[count / 2].weight, c = links[count - 1].weight;
        const float least = a < b ? a : b, most = a < b ? b : a;
        const float pivot = c < least ? least : c > most ? most : c;
        size_t above = 0;
        for (size_t i = 0; i < count; i++) {
            const struct quern_link link = links[i];
            links[i] = links[above];
            links[above] = link;
            above += link.weight > pivot;
        }
        if (above >= kept) {
            count = above;
            continue;
        }
        size_t level = above;
        for (size_t i = above; i < count; i++) {
            const struct quern_link link = links[i];
            links[i] = links[level];
            links[level] = link;
            level += link.weight >= pivot;
        }
        if (level >= kept) return;
        links += level;
        count -= level;
        kept -= level;
    }
}

static quern_status build_rows(void *context, uint64_t first, uint64_t end, unsigned worker,
                               quern_error *err)
{
    const struct building *building = context;
    const struct quern_graph *graph = building->graph;
    struct quern_row_sums row = building->spaces[worker].row;
    struct quern_link *choice = building->spaces[worker].choice;
    for (uint32_t item = (uint32_t)first; item < end; item++) {
        size_t count = 0;
        row.count = 0;
        building->recipe->add_row(building->recipe->context, item, &row);
        for (size_t i = 0; i < row.count; i++) {
            const uint32_t other = row.touched[i];
            choice[count] = (struct quern_link){other, row.sums[other] * building->favours[other]};
            count += other != item || building->recipe->features > 0;
        }
        const size_t kept = quern_min(count, graph->starts[item + 1] - graph->starts[item]);
        quern_links_select(choice, count, kept);
        quern_links_select(choice, kept, QUERN_NARROW_GRAPH);
        for (size_t i = 0; i < kept; i++)
            graph->links[graph->starts[item] + i] =
                (struct quern_link){choice[i].item, row.sums[choice[i].item]};
        building->lengths[item] = (uint32_t)kept;
        for (size_t i = 0; i < row.count; i++)
            row.sums[row.touched[i]] = 0;
    }
    (void)err;
    return QUERN_OK;
}

static void close_gaps(struct quern_graph *graph, const uint32_t *lengths)
{
    uint64_t total = 0;
    for (uint32_t item = 0; item < graph->rows; item++) {
        memmove(graph->links + total, graph->links + graph->starts[item],
                lengths[item] * sizeof *graph->links);
        graph->starts[item] = total;
        total += lengths[item];
    }
    graph->starts[graph->rows] = total;
}

quern_status quern_graph_build(struct quern_graph *graph, const struct quern_graph_recipe *recipe,
                               const struct quern_job *job, quern_error *err)
{
    const uint32_t items = recipe->items, threads = quern_workers_count(job->workers);
    const uint32_t rows = recipe->features ? recipe->features : items;
    struct building building = {recipe, graph};
    quern_status st;
    *graph = (struct quern_graph){.rows = rows, .width = recipe->width};
    QUERN_TRY(QUERN_NEW(graph->starts, rows + 1ULL, err));
    QUERN_TRY(QUERN_NEW(building.lengths, rows, err));
    QUERN_TRY(QUERN_NEW(building.favours, items, err));
    for (uint32_t row = 0; row < rows; row++) {
        const uint64_t bound = quern_min(recipe->bound(recipe->context, row), items);
        graph->starts[row + 1] = graph->starts[row] + quern_min(bound, recipe->width);
    }
    /* A feature's link multiplies the item's trend, so it matters in proportion to that. */
    for (uint32_t item = 0; item < items; item++)
        building.favours[item] =
            powf(fmaxf(recipe->popularity[item], 1), recipe->features ? 1 : FAVOUR_POWER);
    QUERN_TRY(quern_require_memory(graph->starts[rows] * sizeof *graph->links, recipe->phase, err));
    QUERN_TRY(QUERN_NEW_ALIGNED(graph->links, graph->starts[rows], err));
    QUERN_TRY(QUERN_NEW(building.spaces, threads, err));
    for (struct space *space = building.spaces; space < building.spaces + threads; space++) {
        QUERN_TRY(QUERN_NEW(space->row.sums, items, err));
        QUERN_TRY(QUERN_NEW(space->row.touched, items + 1ULL, err));
        QUERN_TRY(QUERN_NEW(space->choice, items, err));
    }
    QUERN_TRY(
        quern_job_ranges(job, recipe->phase, rows, ITEMS_PER_TASK, build_rows, &building, err));
    close_gaps(graph, building.lengths);
done:
    for (uint32_t i = 0; building.spaces && i < threads; i++) {
        quern_free(building.spaces[i].row.sums);
        quern_free(building.spaces[i].row.touched);
        quern_free(building.spaces[i].choice);
    }
    quern_free(building.spaces);
    quern_free(building.favours);
    quern_free(building.lengths);
    return st;
}
