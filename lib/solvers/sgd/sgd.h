/* What the files of the SGD solver share. */
#ifndef QUERN_SOLVERS_SGD_SGD_H
#define QUERN_SOLVERS_SGD_SGD_H

#include "solvers/run.h"

quern_status quern_sgd_defaults(const struct quern_problem *problem, quern_train_options *options,
                                quern_error *err);

#endif
