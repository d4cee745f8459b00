/* Networks and images for the tests, and a plain forward pass that shares no code with the library.
 */
#ifndef QUERN_TESTS_CNN_CASES_H
#define QUERN_TESTS_CNN_CASES_H

#include "base/random.h"
#include "support.h"

#include <quern/network_train.h>

/* 1x6x6 images, one convolution, then 8 and 3 neurons. */
extern const char small_config[];

quern_network *make_network(const char *config, quern_precision precision);
quern_evaluator *make_evaluator(const quern_network *network, quern_network_loss loss,
                                quern_products products, unsigned threads);

/* Makes new evaluators use kernel set `index`, from 0 to KERNEL_SETS - 1, or the nearest that this
 * CPU runs. */
enum { KERNEL_SETS = 4 };
void use_kernels(int index);

/* Writes a random config that works. */
void random_config(struct quern_random *random, char *text, size_t capacity);

/* The caller frees these. */
double *zeros(size_t count);
double *random_values(struct quern_random *random, size_t count);

/* `count` noisy 1x6x6 images with a bright band in one of three places, labelled 7, 8 and 20. */
quern_images *banded_images(size_t count, uint64_t seed);

size_t pixels_of(const quern_network *network);
quern_samples samples_of(const double *pixels, size_t count);

/* The outputs for one image, with these weights in place of the network's. */
void plain_forward(const quern_network *network, const double *weights, const double *image,
                   double *outputs);

/* A sink that appends a stream to the values of the collector that it is given. */
struct collector {
    quern_precision precision;
    size_t per_sample, samples;
    double *values;
};
quern_status collect(uint64_t first, size_t count, const void *values, size_t bytes, void *user,
                     quern_error *error);

/* All of J, or with a layer of 0 or more that layer's Jacobian. The caller frees it. */
double *whole_jacobian(quern_evaluator *evaluator, const quern_network *network,
                       const quern_samples *samples, int layer);

double inner(const double *a, const double *b, size_t count);

/* No difference may exceed `tolerance` times the largest expected value. */
void assert_close(const char *what, const double *got, const double *expected, size_t count,
                  double tolerance);

#endif
