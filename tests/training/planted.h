/* Ratings with a known signal, and measures of the models trained on them. */
#ifndef QUERN_TESTS_TRAINING_PLANTED_H
#define QUERN_TESTS_TRAINING_PLANTED_H

#include "support.h"

#include <quern/quern.h>

/* A value is offset + scale * (biases + a product of rank 2 + noise of deviation PLANTED_NOISE).
 * Zeroed fields mean 200 users, 100 items, half of all pairs, and a scale of 1. */
#define PLANTED_NOISE 0.3
struct planting {
    int users, items, first_user;
    double density, offset, scale;
    bool implicit; /* only the pairs with high values, each as 1 */
};

/* A tenth of the pairs are `test`. */
struct planted {
    quern_ratings *train, *test;
};
struct planted plant(struct planting planting);
void planted_free(struct planted planted);

/* One thread, no search and rank 8, so that tests are quick and repeatable. */
quern_train_options quick_options(void);

quern_model *trained(const quern_ratings *data, const quern_train_options *options);
quern_value_metrics measure(const quern_model *model, const quern_ratings *data);
bool same_bytes(const quern_model *a, const quern_model *b);

#endif
