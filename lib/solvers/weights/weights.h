/* Learning the weights of a blend, by gradient ascent on a smooth form of NDCG. */
#ifndef QUERN_SOLVERS_WEIGHTS_WEIGHTS_H
#define QUERN_SOLVERS_WEIGHTS_WEIGHTS_H

#include "model/blend/blend.h"

#include <stddef.h>

/* Where a field lies when the weights are taken as one array. */
#define QUERN_WEIGHT(field) (offsetof(struct quern_blend_weights, field) / sizeof(float))

enum {
    QUERN_MOST_SETS = 3,
    QUERN_CANDIDATES = 256,                       /* for each list; the rest cannot reach its top */
    QUERN_HISTORY_WEIGHTS = QUERN_WEIGHT(trends), /* those before the trends */
    QUERN_LINEAR_WEIGHTS = QUERN_WEIGHT(gain_powers),
    QUERN_WEIGHTS = sizeof(struct quern_blend_weights) / sizeof(float)
};

union quern_weight_array {
    struct quern_blend_weights named;
    float all[QUERN_WEIGHTS];
};

/* A user's held-out list. */
struct quern_example {
    uint32_t items[QUERN_CANDIDATES]; /* the held-out ones first */
    uint32_t count, hits;
    float ideal; /* the discounted gain of a perfect list */
    float traits[QUERN_USER_TRAITS];
    int fold;    /* 0 or 1 */
    float *sums; /* [columns][QUERN_CANDIDATES]: what each weight multiplies; NULL without hits */
};

struct quern_examples {
    struct quern_example *examples;
    uint32_t count;
    const struct quern_item_facts *facts;
    double share; /* of the objective */
};

/* Weights that do not matter in a problem have no column, and stay at 0. */
struct quern_weights_problem {
    struct quern_examples sets[QUERN_MOST_SETS];
    size_t set_count;
    uint32_t columns[QUERN_HISTORY_WEIGHTS], column_count; /* the weights that the sums are for */
    bool timed;
    uint64_t seed;
};

/* Weights learned on each half of the examples, and how well they do on the other half. */
struct quern_weights_trial {
    union quern_weight_array halves[2]; /* halves[f] has not seen fold f */
    bool dropped[QUERN_WEIGHTS];        /* held at 0 */
    bool started;                       /* if not, learning starts from equal weights */
    double gains[2][QUERN_MOST_SETS];   /* by fold and set: its part of the mean smooth NDCG */
};

/* Measures the trial's weights, less the dropped ones, after improving them if `learn`. The result
 * does not depend on the number of threads. */
quern_status quern_weights_try(const struct quern_weights_problem *problem,
                               struct quern_weights_trial *trial, bool learn,
                               const struct quern_job *job, quern_error *err);

/* The share by which one trial is better than another in a fold, over all the sets. */
double quern_weights_lead(const struct quern_weights_problem *problem,
                          const struct quern_weights_trial *trial,
                          const struct quern_weights_trial *other, int fold);

/* The mean of a trial's halves; and that, improved on all the examples. */
struct quern_blend_weights quern_weights_mean(const struct quern_weights_trial *trial);
quern_status quern_weights_finish(const struct quern_weights_problem *problem,
                                  const struct quern_weights_trial *trial,
                                  const struct quern_job *job, struct quern_blend_weights *out,
                                  quern_error *err);

#endif
