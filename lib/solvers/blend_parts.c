#include "solvers/blend_parts.h"

#include "solvers/neighbours/neighbours.h"
#include "solvers/spectral/spectral.h"

quern_status quern_blend_parts_fit(struct quern_blend_parts *parts, const struct quern_blend *blend,
                                   struct quern_blend_shape shape,
                                   const struct quern_events *events,
                                   const struct quern_events *histories, uint64_t seed,
                                   const struct quern_job *job, quern_error *err)
{
    struct quern_pairs_matrix pairs;
    quern_status st;
    *parts = (struct quern_blend_parts){.rank = shape.rank, .stride = shape.rank};
    QUERN_TRY(quern_pairs_init(&pairs, blend, histories, shape.depth, job, err));
    if (shape.rank > 0)
        QUERN_TRY(quern_spectral_factors(&pairs, shape.rank, seed, job, &parts->factors, err));
    if (shape.widths[QUERN_NEIGHBOURS] > 0)
        QUERN_TRY(quern_neighbours_find(&parts->graphs[QUERN_NEIGHBOURS], &pairs,
                                        shape.widths[QUERN_NEIGHBOURS], job, err));
    if (shape.widths[QUERN_FOLLOWERS] > 0 && events->times)
        QUERN_TRY(quern_followers_find(&parts->graphs[QUERN_FOLLOWERS], blend, events,
                                       pairs.popularity, shape.widths[QUERN_FOLLOWERS], job, err));
done:
    if (st != QUERN_OK) quern_blend_parts_release(parts);
    quern_pairs_release(&pairs);
    return st;
}
