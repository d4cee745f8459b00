/* Stochastic gradient steps on a factor model.
 *
 * A batch of ratings is scored and then applied: with several in flight, their sums share
 * instructions. Ratings come sorted by user, so each hand of QUERN_HAND_BATCHES batches is dealt
 * out like cards, and one user's ratings seldom meet in a batch.
 *
 * Under the hogwild schedule, threads run `update` on the same rows without locks. A lost or mixed
 * write costs part of one step, and no index or pointer is ever written. */
#ifndef QUERN_KERNELS_SGD_H
#define QUERN_KERNELS_SGD_H

#include "kernels/isa.h"

#include <quern/model_spec.h>

enum { QUERN_HAND_BATCHES = 8 }; /* with fewer, one user's ratings meet in a batch more often */

/* For a slope g and the other side's row q:  p = keep p + rate g q,  b = bias_keep b + bias_rate g.
 */
struct quern_step {
    float rate, keep, bias_rate, bias_keep;
    float bias; /* lives here while an epoch runs, so that one address finds all five */
};

/* Arrays of two are indexed by quern_side. */
struct quern_sgd_model {
    float *rows[2];              /* [count][stride], stride being a multiple of 16 */
    float *biases[2];            /* for `score` */
    struct quern_step *steps[2]; /* for `update` */
    uint32_t stride;
    uint32_t batch_size;
    quern_loss loss;
    float mean, inverse_scale, threshold;
    float least_score; /* for the KL loss, which needs a positive one */
    float l1[2];       /* a step also moves each factor towards 0 by this times its rate */
    bool nonnegative;
    bool prefetch; /* rows are seldom in the cache */
};

struct quern_sgd_ratings {
    uint32_t count;
    const uint32_t *users, *items;
    const uint32_t *negatives; /* for BPR: the item that each should outrank */
    const float *values;
    float *slopes;          /* scratch: [min(count, batch_size) + 16] */
    uint32_t next_items[2]; /* the first and the end of the items to prefetch for the next call */
};

/* No KL slope is steeper, however far a score falls short. */
#define QUERN_STEEPEST_SLOPE 20.0F

struct quern_sgd_kernels {
    uint32_t batch_size; /* the smallest that runs at full speed */
    /* Takes a step for each rating, and returns the sum of their standardized losses. */
    double (*update)(const struct quern_sgd_model *model, const struct quern_sgd_ratings *ratings);
    /* `scores` has room for count + 16. */
    void (*score)(const struct quern_sgd_model *model, const struct quern_sgd_ratings *ratings,
                  float *scores);
};

QUERN_DECLARE_KERNELS(struct quern_sgd_kernels, quern_sgd);

static inline bool quern_sgd_is_constrained(const struct quern_sgd_model *model)
{
    return model->nonnegative || model->l1[QUERN_USERS] > 0 || model->l1[QUERN_ITEMS] > 0;
}

/* The standardized loss of one rating, and in *slope how fast it falls as the score rises. For BPR
 * `score` is the lead over the negative sample. */
float quern_sgd_loss(const struct quern_sgd_model *model, float score, float value, float *slope);

#endif
