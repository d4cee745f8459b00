/* The sparse parts of a blend. Release a graph after a failure too. */
#ifndef QUERN_SOLVERS_NEIGHBOURS_NEIGHBOURS_H
#define QUERN_SOLVERS_NEIGHBOURS_NEIGHBOURS_H

#include "solvers/neighbours/graph.h"
#include "solvers/neighbours/pairs.h"

/* Links items that have users in common: the heaviest entries of P'P, for pairs P. */
quern_status quern_neighbours_find(struct quern_graph *graph,
                                   const struct quern_pairs_matrix *pairs, uint32_t width,
                                   const struct quern_job *job, quern_error *err);

/* Links an item to those that come soon after it and, more weakly, soon before. The events must
 * have times. */
quern_status quern_followers_find(struct quern_graph *graph, const struct quern_blend *blend,
                                  const struct quern_events *events, const float *popularity,
                                  uint32_t width, const struct quern_job *job, quern_error *err);

#endif
