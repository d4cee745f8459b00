/* What the users with a feature like, for users who have nothing but features. */
#include "solvers/neighbours/content.h"

#include "base/sizes.h"

#include <math.h>

enum { DEPTH = 256 }; /* of a user's newest likes */

/* Added to both sides of a ratio, so that it takes more than a few users to move it. */
static const float DOUBT = 10;

struct audiences {
    struct quern_pairs_matrix likes, tags;
    double total; /* of the likes */
};

static uint64_t bound(const void *context, uint32_t feature)
{
    const uint64_t *starts = ((const struct audiences *)context)->tags.sides[QUERN_USERS].starts;
    return (starts[feature + 1] - starts[feature]) * DEPTH;
}

static void add_row(const void *context, uint32_t feature, struct quern_row_sums *row)
{
    const struct audiences *all = context;
    const struct quern_pair_rows *features = &all->tags.sides[QUERN_USERS];
    const struct quern_pair_rows *users = &all->likes.sides[QUERN_USERS];
    const uint64_t *item_starts = all->likes.sides[QUERN_ITEMS].starts;
    uint64_t likes = 0;
    for (uint64_t at = features->starts[feature]; at < features->starts[feature + 1]; at++) {
        const uint32_t user = features->others[at];
        for (uint64_t k = users->starts[user]; k < users->starts[user + 1]; k++, likes++)
            quern_row_sums_add(row, users->others[k], 1);
    }
    size_t kept = 0;
    for (size_t k = 0; k < row->count; k++) {
        const uint32_t item = row->touched[k];
        const double share = (double)(item_starts[item + 1] - item_starts[item]) / all->total;
        const float lift = (row->sums[item] + DOUBT) / ((float)(share * (double)likes) + DOUBT);
        row->sums[item] = lift > 1 ? lift - 1 : 0;
        if (lift > 1) row->touched[kept++] = item;
    }
    row->count = kept;
}

quern_status quern_fans_find(struct quern_graph *graph, const struct quern_blend *blend,
                             const struct quern_graph *tags, const struct quern_events *histories,
                             const struct quern_job *job, quern_error *err)
{
    struct audiences all = {0};
    quern_status st;
    QUERN_TRY(quern_pairs_init(&all.likes, blend, histories, DEPTH, job, err));
    QUERN_TRY(quern_tags_matrix(&all.tags, tags, histories->users, NULL, job, err));
    all.total = (double)all.likes.sides[QUERN_USERS].starts[histories->users];
    const struct quern_graph_recipe recipe = {"comparing users' features",
                                              histories->item_count,
                                              QUERN_WIDE_GRAPH,
                                              all.likes.popularity,
                                              bound,
                                              add_row,
                                              &all,
                                              all.tags.sides[QUERN_USERS].count};
    if (recipe.features > 0) st = quern_graph_build(graph, &recipe, job, err);
done:
    quern_pairs_release(&all.likes);
    quern_pairs_release(&all.tags);
    return st;
}
