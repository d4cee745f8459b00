/* The squared loss and softmax cross-entropy. */
#include "cnn/loss.h"

#include <math.h>

size_t quern_first_largest(const double *z, size_t count)
{
    size_t best = 0;
    for (size_t k = 1; k < count; k++)
        if (z[k] > z[best]) best = k;
    return best;
}

/* Replaces z by log softmax(z), without overflow. */
static void log_softmax(double *z, size_t count)
{
    size_t best = quern_first_largest(z, count);
    double largest = z[best], others = 0;
    for (size_t k = 0; k < count; k++)
        if (k != best) others += exp(z[k] - largest);
    double log_sum = log1p(others);
    for (size_t k = 0; k < count; k++)
        z[k] = z[k] - largest - log_sum;
}

double quern_output_loss(quern_network_loss loss, double *z, const double *targets, size_t count)
{
    double value = 0, mass = 0;
    if (loss != QUERN_NETWORK_LOSS_CROSS_ENTROPY) {
        for (size_t k = 0; k < count; k++) {
            double error = z[k] - targets[k];
            value += error * error;
            z[k] = 2 * error;
        }
        return value;
    }
    log_softmax(z, count);
    for (size_t k = 0; k < count; k++) {
        value -= targets[k] * z[k];
        mass += targets[k];
    }
    for (size_t k = 0; k < count; k++)
        z[k] = mass * exp(z[k]) - targets[k];
    return value;
}

void quern_output_hessian(quern_network_loss loss, double *z, double *v, size_t count)
{
    if (loss != QUERN_NETWORK_LOSS_CROSS_ENTROPY) {
        for (size_t k = 0; k < count; k++)
            v[k] *= 2;
        return;
    }
    /* With p = softmax(z), the Hessian is diag(p) - p p'. */
    double mean = 0;
    log_softmax(z, count);
    for (size_t k = 0; k < count; k++) {
        z[k] = exp(z[k]);
        mean += z[k] * v[k];
    }
    for (size_t k = 0; k < count; k++)
        v[k] = z[k] * (v[k] - mean);
}
