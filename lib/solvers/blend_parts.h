/* Finding the factors and links of a blend, for training and for folding in. */
#ifndef QUERN_SOLVERS_BLEND_PARTS_H
#define QUERN_SOLVERS_BLEND_PARTS_H

#include "model/blend/parts.h"

/* The most of a user's newest likes that factors and neighbours are found from. */
enum { QUERN_BLEND_DEPTH = 1024 };

struct quern_blend_shape {
    uint32_t rank, depth, widths[QUERN_GRAPHS]; /* 0 leaves a part out */
};

/* What follows what is found from `events`, and the rest from `histories`. Leaves no parts if it
 * fails. */
quern_status quern_blend_parts_fit(struct quern_blend_parts *parts, const struct quern_blend *blend,
                                   struct quern_blend_shape shape,
                                   const struct quern_events *events,
                                   const struct quern_events *histories, uint64_t seed,
                                   const struct quern_job *job, quern_error *err);

#endif
