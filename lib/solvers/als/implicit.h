/* A half sweep of implicit ALS, in the eigenbasis of the fixed side's Gram matrix. There all the
 * pairs without a rating cost a row `rank` operations a step, and not rank^2. */
#ifndef QUERN_SOLVERS_ALS_IMPLICIT_H
#define QUERN_SOLVERS_ALS_IMPLICIT_H

#include "solvers/half_sweep.h"

/* Whether the spec has the confidence loss, and nothing that a rotation of the factors changes. */
bool quern_implicit_fits(const quern_model_spec *spec);

/* As quern_half_sweep() with some steps and no counts, but it rotates every row of both sides. */
quern_status quern_implicit_sweep(const struct quern_half_sweep *sweep,
                                  struct quern_workers *workers, struct quern_swept *out,
                                  quern_error *err);

#endif
