/* Rotating both sides' factors alike, which changes no score and no L2 penalty. */
#ifndef QUERN_SOLVERS_ALS_ROTATION_H
#define QUERN_SOLVERS_ALS_ROTATION_H

#include "base/workers.h"
#include "model/factors.h"

/* Rotates them so that the Gram matrix of `side` is diagonal, and stores that `diagonal`, which is
 * as wide as a row. The rank must be above 0. After a failure the factors are as they were. */
quern_status quern_rotate_factors(struct quern_factors *factors, quern_side side,
                                  struct quern_workers *workers, float *diagonal, quern_error *err);

#endif
