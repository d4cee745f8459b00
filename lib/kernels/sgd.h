/* Stochastic gradient steps on a factor model.
 *
 * A batch of ratings is scored and then applied: with several in flight, their sums share
 * instructions. Ratings come singly or in quads. A quad is four ratings of one user, whose row is
 * read, penalized and written once for all of them.
 *
 * Under the hogwild schedule, threads run `update` on the same rows without locks. A lost or mixed
 * write costs part of one step, and no index or pointer is ever written. */
#ifndef QUERN_KERNELS_SGD_H
#define QUERN_KERNELS_SGD_H

#include "kernels/isa.h"

#include <quern/model_spec.h>

enum { QUERN_QUAD_RATINGS = 4 };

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
    uint32_t stride, rank;       /* factors from `rank` on are 0 */
    uint32_t batch_size;
    uint32_t
        keep_period; /* a power of two: items' rows take their `keep` in one batch of so many */
    quern_loss loss;
    float mean, inverse_scale, threshold;
    float least_score; /* for the KL loss, which needs a positive one */
    float l1[2];       /* a step also moves each factor towards 0 by this times its rate */
    bool nonnegative;
    bool prefetch; /* the rows of single ratings too, and not only those of quads */
};

struct quern_sgd_ratings {
    uint32_t count;
    bool in_quads;         /* for `update`; then count and batch_size are multiples of 4 */
    uint32_t first_batch;  /* its number; items take their `keep` in the multiples of keep_period */
    const uint32_t *users; /* one for each rating, or for each quad */
    const uint32_t *items;
    const uint32_t *negatives; /* for BPR: the item that each should outrank */
    const float *values;
    float *slopes; /* scratch: [min(count, batch_size) + 16] */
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
