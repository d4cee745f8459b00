/* Turning a chain's averages into a model. */
#ifndef QUERN_SOLVERS_GIBBS_SUMMARY_H
#define QUERN_SOLVERS_GIBBS_SUMMARY_H

#include "solvers/gibbs/chain.h"
#include "solvers/run.h"

/* Sets the run's factors, and the mean and penalties of its spec. */
void quern_chain_to_factors(const struct quern_chain *chain, struct quern_run *run);

/* Sets those and run->posterior, and uses the chain up. Each of `features` may be NULL. */
quern_status quern_chain_to_posterior(struct quern_chain *chain,
                                      const struct quern_side_features *const features[2],
                                      struct quern_run *run, quern_error *err);

#endif
