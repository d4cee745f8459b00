/* The Gram matrix of one side's factors, on several threads. */
#ifndef QUERN_SOLVERS_GRAM_H
#define QUERN_SOLVERS_GRAM_H

#include "base/workers.h"
#include "model/factors.h"

/* *gram is rank x rank, and does not depend on the number of threads. Free it after a failure
 * too. */
quern_status quern_side_gram(const struct quern_factors *factors, quern_side side,
                             struct quern_workers *workers, float **gram, quern_error *err);

#endif
