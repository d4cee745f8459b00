/* The smooth NDCG of one example, and its gradient.
 *
 * A held-out item's rank is a sum of steps, one for each candidate above it. Here each step is a
 * slope, whose width is a share of the item's own score, so scaling all scores changes nothing. */
#ifndef QUERN_SOLVERS_WEIGHTS_OBJECTIVE_H
#define QUERN_SOLVERS_WEIGHTS_OBJECTIVE_H

#include "kernels/rows.h"
#include "solvers/weights/weights.h"

/* Adds `scale` times the gradient to `gradient`, unless that is NULL. The example must have hits.
 */
float quern_example_gain(const struct quern_row_kernels *kernels,
                         const struct quern_weights_problem *problem,
                         const struct quern_item_facts *facts, const struct quern_example *example,
                         const union quern_weight_array *weights, float scale,
                         union quern_weight_array *gradient);

#endif
