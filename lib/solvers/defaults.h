/* What the solvers share in choosing auto options from the data. docs/training.md gives the rules.
 */
#ifndef QUERN_SOLVERS_DEFAULTS_H
#define QUERN_SOLVERS_DEFAULTS_H

#include "solvers/solver.h"

/* Settles the solver's auto options, and then all others that it could use. The loss, the model's
 * form and the units must be settled. */
quern_status quern_choose_defaults(const struct quern_solver_table *solver,
                                   const struct quern_problem *problem,
                                   quern_train_options *options, quern_error *err);

/* The penalties and the start for a loss that does not rank. Those of the factors are multiplied by
 * `growth`: from 1 for a short run to QUERN_FULL_GROWTH for one that converges. */
#define QUERN_FULL_GROWTH 1.7
quern_status quern_defaults_for_values(const struct quern_problem *problem,
                                       quern_train_options *options, double growth,
                                       quern_error *err);

/* Small sets get more epochs, as they cost little. */
void quern_settle_epochs(const struct quern_problem *problem, quern_train_options *options,
                         double least, double most);

/* Factors of one sign have half the directions to grow in, and so half the noise to learn. */
static inline double quern_freedom(const quern_train_options *options)
{
    return options->nonnegative ? 0.6 : 1;
}

/* To three digits, so that the printed value is the one that was used. */
double quern_rounded(double value);

/* Each sets an option only if it is auto. */
static inline void quern_settle_real(double *option, double value)
{
    if (*option == QUERN_AUTO) *option = value;
}

static inline void quern_settle_integer(int32_t *option, int64_t value)
{
    if (*option == QUERN_AUTO) *option = (int32_t)value;
}

#endif
