/* Negative samples: the items that BPR sets against a user's own.
 *
 * Nearly all of a catalogue is so obscure that beating it teaches nothing, so popular items are
 * drawn more often. Scoring each item less the logarithm of its chance during an epoch leaves the
 * best scores what they are under uniform draws. */
#ifndef QUERN_SOLVERS_SGD_NEGATIVES_H
#define QUERN_SOLVERS_SGD_NEGATIVES_H

#include "base/random.h"
#include "solvers/problem.h"

struct quern_negatives {
    const struct quern_problem *problem;
    double skew;
    uint32_t *tickets;      /* each item once or more, in order */
    uint64_t *block_starts; /* [item blocks + 1]: each block's first ticket */
};

/* Release them after a failure too. */
quern_status quern_negatives_init(struct quern_negatives *negatives,
                                  const struct quern_problem *problem, double skew,
                                  quern_error *err);
void quern_negatives_release(struct quern_negatives *negatives);

/* How often in an epoch an item with so many ratings is drawn, on average. */
double quern_negatives_expected(const struct quern_negatives *negatives, double ratings);

/* Adds `sign` times the logarithm of each item's tickets to its bias. */
void quern_negatives_shift(const struct quern_negatives *negatives, float sign, float *biases);

/* Draws from two item blocks, or from all if `pair` is NULL. */
void quern_negatives_draw(const struct quern_negatives *negatives, const uint32_t *pair,
                          struct quern_random *random, uint32_t count, uint32_t *out);

#endif
