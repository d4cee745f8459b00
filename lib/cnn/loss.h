/* The losses of one sample, with their derivatives by its `count` outputs z. */
#ifndef QUERN_CNN_LOSS_H
#define QUERN_CNN_LOSS_H

#include <quern/network_evaluator.h>

/* The index of the first largest value. */
size_t quern_first_largest(const double *z, size_t count);

/* Returns the loss, and replaces z by its gradient. */
double quern_output_loss(quern_network_loss loss, double *z, const double *targets, size_t count);

/* Multiplies v by the Hessian at z, which it overwrites. */
void quern_output_hessian(quern_network_loss loss, double *z, double *v, size_t count);

#endif
